//go:build e2e

package e2e

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/sas"
	"github.com/hamba/avro/v2/ocf"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"golang.org/x/sync/errgroup"

	"tidemark/internal/simulate"
	"tidemark/test/harness"
	"tidemark/test/kafkatest"
)

// expectSameAs compares a store with a plain load of the lines, and checks that it holds no secret.
func expectSameAs(t *testing.T, dir string, lines []simulate.Line, secret string) {
	t.Helper()
	tables := func(dir string) (rows []string) {
		for _, table := range []string{"pools", "sizes", "resizes", "usage"} {
			rows = append(rows, harness.WithoutEvidence(table, ask(t, dir, table))...)
		}
		return append(rows, fmt.Sprint(len(ask(t, dir, "events", "--records", "no"))))
	}
	harness.Same(t, "tables", tables(dir), tables(loaded(t, lines)))
	tidemark(t, dir, "verify")
	expectInNoFile(t, dir, secret)
}

func distinct(lines []simulate.Line) int {
	seen := map[string]bool{}
	for _, line := range lines {
		seen[line.String()] = true
	}
	return len(seen)
}

func TestEventHubsThroughKillsAndAnOutage(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	lines := fleetLines(2, 60_000, 80)
	broker, err := kafkatest.Start(t.TempDir(), 3)
	must(t, err)
	defer func() { broker.Stop() }()
	messages := kafkatest.Messages(lines, 50)
	third := len(messages) / 3
	must(t, broker.Send(t.Context(), slices.Concat(messages[:5], []string{`{"records": [{"cut`}, messages[5:third])...))

	// A new group starts at the oldest message. Tidemark is killed as soon as it has stored some.
	server := serve(t, dir, broker.Flags()...)
	harness.Eventually(t, "a first event", func() bool { return server.status(t).Position > 0 })
	server.stop(syscall.SIGKILL)
	tidemark(t, dir, "backup", "early.db")

	server = serve(t, dir, broker.Flags()...)
	must(t, broker.Send(t.Context(), messages[third:2*third]...))
	harness.Eventually(t, "the second third", func() bool { return server.status(t).Position > len(lines)/2 })
	broker.Stop()
	harness.Eventually(t, "a failure", func() bool {
		return strings.Contains(server.get(t, "/metrics"), `batch-logs"} 1`) && server.status(t).Sources[0].Failing
	})
	must(t, broker.Resume())
	must(t, broker.Send(t.Context(), messages[2*third:]...))
	caughtUp := func() bool {
		s := server.status(t)
		return s.Position == distinct(lines) && !s.Sources[0].Failing && s.Sources[0].Backlog == 0
	}
	harness.Eventually(t, "catching up", caughtUp)
	said := server.get(t, "/metrics") + server.get(t, "/api/v1/status")
	server.stop(syscall.SIGTERM)
	if strings.Contains(said+server.output(), kafkatest.Key) || !strings.Contains(server.output(), "works again") {
		t.Error(said, server.output())
	}
	expectSameAs(t, dir, lines, kafkatest.Key)
	rejections := ask(t, dir, "rejections")
	imports := ask(t, dir, "imports")
	if len(rejections) != 1 || !strings.Contains(rejections[0]["source"], "@") || len(imports) > 2 {
		t.Errorf("rejections %v, imports %v", rejections, imports)
	}

	// The group's offsets are now ahead of the backup, whose own place counts.
	must(t, os.Rename(filepath.Join(dir, "early.db"), filepath.Join(dir, "tidemark.db")))
	server = serve(t, dir, broker.Flags()...)
	harness.Eventually(t, "catching up from the backup", caughtUp)
}

func TestTwoHubsOfOneNamespaceHaveAGroupEach(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	lines := fleetLines(2, 2_000, 10)
	broker, err := kafkatest.Start(t.TempDir(), 2)
	must(t, err)
	defer broker.Stop()
	must(t, broker.AddHub("second"))
	client, err := broker.Client()
	must(t, err)
	defer client.Close()
	for i, message := range kafkatest.Messages(lines, 100) {
		record := &kgo.Record{Topic: []string{kafkatest.Hub, "second"}[i%2], Value: []byte(message)}
		must(t, client.ProduceSync(t.Context(), record).FirstErr())
	}

	server := serve(t, dir, append(broker.Flags(), "--event-hub", "second")...)
	harness.Eventually(t, "both hubs", func() bool { return server.status(t).Position == distinct(lines) })
	server.stop(syscall.SIGTERM)
	groups := map[string]bool{}
	for _, join := range broker.Requests(kmsg.JoinGroup) {
		groups[join.Group] = true
	}
	if len(groups) != 2 || strings.Contains(server.output(), "failing") {
		t.Error(groups, server.output())
	}
	expectSameAs(t, dir, lines, kafkatest.Key)
}

// The account and key of Azurite are made up for this test.
const azuriteKey = "bm90LWEtcmVhbC1rZXk="

type azurite struct {
	*process
	dir, port string
}

func (a *azurite) resume(t *testing.T) {
	cmd := exec.Command(filepath.Join(root, "e2e", "node_modules", ".bin", "azurite-blob"),
		"--blobHost", "127.0.0.1", "--blobPort", a.port, "--location", a.dir, "--silent", "--skipApiVersionCheck", "--disableTelemetry")
	cmd.Env = append(os.Environ(), "AZURITE_ACCOUNTS=logs:"+azuriteKey)
	a.process = start(t, cmd, true)
}

func TestBlobsThroughKillsAndAnOutage(t *testing.T) {
	t.Parallel()
	free, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	_, port, _ := net.SplitHostPort(free.Addr().String())
	must(t, free.Close())
	storage := &azurite{dir: t.TempDir(), port: port}
	storage.resume(t)
	connection := "DefaultEndpointsProtocol=http;AccountName=logs;AccountKey=" + azuriteKey + ";BlobEndpoint=" + storage.address + "/logs"
	client, err := container.NewClientFromConnectionString(connection, "insights-logs-servicelog", nil)
	must(t, err)
	_, err = client.Create(t.Context(), nil)
	must(t, err)

	// Each hour's blob gets its first part now, up to the middle of a line, and the rest later.
	dir := t.TempDir()
	lines := fleetLines(3, 12_000, 30)
	hours := slices.Collect(slices.Chunk(lines[200:], 100))
	writeParts := func(first bool) {
		var writing errgroup.Group
		writing.SetLimit(4)
		for hour, chunk := range hours {
			text := textOf(t, chunk)
			blob := client.NewAppendBlobClient(fmt.Sprintf("resourceId=/A/y=2026/h=%03d/PT1H.json", hour))
			writing.Go(func() (err error) {
				part := text[len(text)/2:]
				if first {
					part = text[:len(text)/2]
					_, err = blob.Create(t.Context(), nil)
				}
				if err == nil {
					_, err = blob.AppendBlock(t.Context(), streaming.NopCloser(bytes.NewReader(part)), nil)
				}
				return err
			})
		}
		must(t, writing.Wait())
	}
	writeParts(true)
	var capture bytes.Buffer
	encoder, err := ocf.NewEncoder(`{"type":"record","name":"EventData","fields":[{"name":"Body","type":["null","bytes"]}]}`, &capture)
	must(t, err)
	must(t, encoder.Encode(map[string]any{"Body": []byte(kafkatest.Messages(lines[:200], 200)[0])}))
	must(t, encoder.Close())
	_, err = client.NewBlockBlobClient("capture/0/2026/01/01/00/00/00.avro").UploadBuffer(t.Context(), capture.Bytes(), nil)
	must(t, err)

	write(t, dir, "connection.txt", connection)
	flags := []string{"--blob", "insights-logs-servicelog", "--blob-secret-file", "connection.txt", "--interval", "100ms"}
	server := serve(t, dir, flags...)
	harness.Eventually(t, "a first event", func() bool { return server.status(t).Position > 0 })
	server.stop(syscall.SIGKILL)

	server = serve(t, dir, flags...)
	storage.stop(syscall.SIGTERM)
	harness.Eventually(t, "a failure", func() bool { return server.status(t).Sources[0].Failing })
	storage.resume(t)
	writeParts(false)
	harness.Eventually(t, "catching up", func() bool { return server.status(t).Position == distinct(lines) })
	server.stop(syscall.SIGTERM)
	expectSameAs(t, dir, lines, azuriteKey)
	rejections := ask(t, dir, "rejections")
	if len(rejections) > 0 {
		t.Errorf("half-written lines were rejected: %v", rejections)
	}

	// A one-off backfill with a SAS, which then finds nothing new.
	signed, err := client.GetSASURL(sas.ContainerPermissions{Read: true, List: true}, time.Now().Add(time.Hour), nil)
	must(t, err)
	location, token, _ := strings.Cut(signed, "?")
	dir = t.TempDir()
	write(t, dir, "sas.txt", token)
	backfill := []string{"ingest", "--blob", location, "--blob-secret-file", "sas.txt", "--format", "json"}
	tidemark(t, dir, backfill...)
	again := tidemark(t, dir, backfill...)
	if !strings.HasPrefix(again, `{"accepted":0,"duplicates":0,`) {
		t.Error(again)
	}
	expectSameAs(t, dir, lines, "sig=")

	storage.stop(syscall.SIGKILL)
	said, status := attempt(t, dir, binary, backfill...)
	if status == 0 || strings.Contains(said, "sig=") {
		t.Errorf("status %d: %s", status, said)
	}
}
