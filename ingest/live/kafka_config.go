package live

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
	"github.com/ThreeDotsLabs/watermill-kafka/v3/pkg/kafka"
)

// KafkaConfig names a topic.
type KafkaConfig struct {
	Brokers      []string
	Topic, Group string
	// With a User, the connection uses SASL PLAIN, and so always TLS.
	User, Password string
	TLS            bool
	// Authorities, in PEM, replace the system's and imply TLS.
	Authorities []byte
}

// ForEventHub points the configuration at the Kafka endpoint of an event hub.
func (c *KafkaConfig) ForEventHub(hub, connection string) error {
	endpoint, err := url.Parse(connectionValue(connection, "Endpoint"))
	if err != nil || endpoint.Hostname() == "" {
		return errors.New("the connection string has no Endpoint=sb://NAMESPACE.servicebus.windows.net")
	}
	if entity := connectionValue(connection, "EntityPath"); entity != "" && entity != hub {
		return fmt.Errorf("the connection string is for the hub %q", entity)
	}
	c.Brokers = []string{net.JoinHostPort(endpoint.Hostname(), cmp.Or(endpoint.Port(), "9093"))}
	c.Topic, c.User, c.Password = hub, "$ConnectionString", connection
	return nil
}

func (c *KafkaConfig) sarama() (*sarama.Config, error) {
	config := kafka.DefaultSaramaSubscriberConfig()
	config.ClientID = "tidemark"
	// Event Hubs speaks Kafka 1.0 and later, and Kafka 4 nothing before 2.1.
	config.Version = sarama.V2_1_0_0
	config.Consumer.Offsets.Initial = sarama.OffsetOldest
	config.Metadata.Full, config.Metadata.AllowAutoTopicCreation, config.Metadata.Retry.Max = false, false, 1
	// Azure closes a connection that is idle for four minutes.
	config.Metadata.RefreshFrequency, config.Net.KeepAlive, config.Net.DialTimeout = 3*time.Minute, 30*time.Second, 10*time.Second

	if c.User != "" {
		config.Net.SASL.Enable, config.Net.SASL.User, config.Net.SASL.Password = true, c.User, c.Password
	}
	if config.Net.TLS.Enable = c.TLS || c.User != "" || c.Authorities != nil; config.Net.TLS.Enable {
		config.Net.TLS.Config = &tls.Config{MinVersion: tls.VersionTLS12}
	}
	if c.Authorities != nil {
		config.Net.TLS.Config.RootCAs = x509.NewCertPool()
		if !config.Net.TLS.Config.RootCAs.AppendCertsFromPEM(c.Authorities) {
			return nil, errors.New("the file of authorities holds no PEM certificate")
		}
	}
	return config, config.Validate()
}
