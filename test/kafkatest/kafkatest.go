// Package kafkatest runs a Kafka broker on loopback, with SASL PLAIN over TLS as Event Hubs has it, for tests and benchmarks.
package kafkatest

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"tidemark/internal/simulate"
)

// Hub is the name of the broker's one topic, and Key the secret in its connection string.
const (
	Hub = "batch-logs"
	Key = "not-a-real-key"
)

// Broker keeps its messages and offsets in a folder, so that it can be stopped and started again.
type Broker struct {
	dir        string
	port       int
	partitions int32
	tls        *tls.Config
	cluster    *kfake.Cluster
}

// Start runs a broker, and writes the files that Flags names into dir.
func Start(dir string, partitions int32) (*Broker, error) {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(24 * time.Hour)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		return nil, err
	}
	authority, roots := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), x509.NewCertPool()
	roots.AppendCertsFromPEM(authority)
	free, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, err
	}
	b := &Broker{
		dir: dir, port: free.Addr().(*net.TCPAddr).Port, partitions: partitions,
		tls: &tls.Config{RootCAs: roots, Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: private}}},
	}
	return b, errors.Join(free.Close(), os.WriteFile(b.path("ca.pem"), authority, 0o600), os.WriteFile(b.path("hub.txt"), []byte(b.connection()), 0o600), b.Resume())
}

func (b *Broker) path(name string) string { return filepath.Join(b.dir, name) }

func (b *Broker) connection() string {
	return fmt.Sprintf("Endpoint=sb://127.0.0.1:%d/;SharedAccessKeyName=listen;SharedAccessKey=%s", b.port, Key)
}

// Flags point Tidemark at the broker.
func (b *Broker) Flags() []string {
	return []string{"--event-hub", Hub, "--event-hub-secret-file", b.path("hub.txt"), "--kafka-ca", b.path("ca.pem")}
}

// Resume starts the broker after Stop.
func (b *Broker) Resume() (err error) {
	b.cluster, err = kfake.NewCluster(kfake.Ports(b.port), kfake.DataDir(b.path("data")), kfake.SeedTopics(b.partitions, Hub),
		kfake.TLS(b.tls), kfake.EnableSASL(), kfake.Superuser("PLAIN", "$ConnectionString", b.connection()))
	return err
}

// Stop cuts every connection.
func (b *Broker) Stop() { b.cluster.Close() }

// Client returns one that is signed in.
func (b *Broker) Client() (*kgo.Client, error) {
	return kgo.NewClient(kgo.SeedBrokers(b.cluster.ListenAddrs()...), kgo.DialTLSConfig(b.tls),
		kgo.SASL(plain.Auth{User: "$ConnectionString", Pass: b.connection()}.AsMechanism()),
		kgo.DefaultProduceTopic(Hub), kgo.RecordPartitioner(kgo.RoundRobinPartitioner()), kgo.ProducerBatchCompression(kgo.NoCompression()))
}

// Send produces messages, with no key, over all partitions.
func (b *Broker) Send(ctx context.Context, messages ...string) error {
	client, err := b.Client()
	if err != nil {
		return err
	}
	defer client.Close()
	records := make([]*kgo.Record, len(messages))
	for i, message := range messages {
		records[i] = kgo.StringRecord(message)
	}
	return client.ProduceSync(ctx, records...).FirstErr()
}

// Messages wraps lines as Azure Monitor sends them, so many to a message.
func Messages(lines []simulate.Line, each int) (messages []string) {
	for chunk := range slices.Chunk(lines, each) {
		records := make([]string, len(chunk))
		for i, line := range chunk {
			records[i] = line.String()
		}
		messages = append(messages, `{"records": [`+strings.Join(records, ",")+"]}")
	}
	return messages
}
