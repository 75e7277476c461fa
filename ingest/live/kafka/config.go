package kafka

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"time"

	"github.com/IBM/sarama"

	"tidemark/ingest/live/internal/connstring"
)

// Config names a topic.
type Config struct {
	Brokers      []string
	Topic, Group string
	// With a User, the connection uses SASL PLAIN, and so always TLS.
	User, Password string
	TLS            bool
	// Authorities, in PEM, replace the system's and imply TLS.
	Authorities []byte
}

// ForEventHub points the configuration at the Kafka endpoint of an event hub.
func (c *Config) ForEventHub(hub, connection string) error {
	endpoint, err := url.Parse(connstring.Value(connection, "Endpoint"))
	if err != nil || endpoint.Hostname() == "" {
		return errors.New("the connection string has no Endpoint=sb://NAMESPACE.servicebus.windows.net")
	}
	entity := connstring.Value(connection, "EntityPath")
	if entity != "" && entity != hub {
		return fmt.Errorf("the connection string is for the hub %q", entity)
	}
	c.Brokers = []string{net.JoinHostPort(endpoint.Hostname(), cmp.Or(endpoint.Port(), "9093"))}
	c.Topic = hub
	c.User = "$ConnectionString"
	c.Password = connection
	return nil
}

func (c *Config) clientConfig() (*sarama.Config, error) {
	config := sarama.NewConfig()
	config.ClientID = "tidemark"
	// Event Hubs speaks Kafka 1.0 and later, and Kafka 4 nothing before 2.1.
	config.Version = sarama.V2_1_0_0
	config.Consumer.Offsets.Initial = sarama.OffsetOldest
	config.Consumer.Return.Errors = true
	config.Metadata.Full = false
	config.Metadata.AllowAutoTopicCreation = false
	// The Runner retries with its own back-off, and tells the operator.
	config.Metadata.Retry.Max = 1
	config.Net.DialTimeout = 10 * time.Second
	// Azure closes a connection that is idle for four minutes.
	config.Metadata.RefreshFrequency = 3 * time.Minute
	config.Net.KeepAlive = 30 * time.Second

	if c.User != "" {
		config.Net.SASL.Enable = true
		config.Net.SASL.User = c.User
		config.Net.SASL.Password = c.Password
	}
	if c.TLS || c.User != "" || c.Authorities != nil {
		config.Net.TLS.Enable = true
		config.Net.TLS.Config = &tls.Config{MinVersion: tls.VersionTLS12}
	}
	if c.Authorities != nil {
		roots := x509.NewCertPool()
		if !roots.AppendCertsFromPEM(c.Authorities) {
			return nil, errors.New("the file of authorities holds no PEM certificate")
		}
		config.Net.TLS.Config.RootCAs = roots
	}
	return config, config.Validate()
}
