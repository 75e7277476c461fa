package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"tidemark/test/harness"
)

// configured returns the flags that a file and a command line set, or the error. The file's folder is spelled DIR.
func configured(t *testing.T, file, commandLine string) string {
	dir := t.TempDir()
	path := filepath.Join(dir, "tidemark.yaml")
	harness.Must(t, os.WriteFile(path, []byte(file), 0o600))
	cmd, args, err := (&app{}).root().Find(strings.Fields(commandLine))
	harness.Must(t, err)
	harness.Must(t, cmd.ParseFlags(append(args, "--config", path)))
	err = cmd.PreRunE(cmd, nil)
	if err != nil {
		return strings.TrimPrefix(err.Error(), path+": ")
	}
	var set []string
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if flag.Name != "config" && flag.Value.String() != flag.DefValue {
			set = append(set, flag.Name+"="+flag.Value.String())
		}
	})
	slices.Sort(set)
	return strings.ReplaceAll(strings.Join(set, " "), dir, "DIR")
}

func TestConfig(t *testing.T) {
	const hubsAndTopics = `
event-hub-secret-file: /shared
event-hub: [a, {event-hub: b, event-hub-secret-file: b.txt}]
kafka-topic: [{kafka-topic: t, kafka: "h:1", kafka-group: g}]`
	for _, test := range []struct{ file, commandLine, want string }{
		{"\ufeffpoll_every: 1m\r\nAzure-Subscription: 007\r\n", "serve", "azure-subscription=[007] poll-every=1m0s"},
		{"db: x.db\nlisten: :1\npoll-tasks: false", "poll", "db=DIR/x.db poll-tasks=false"},
		{"vertex: [{vertex: a/b, vertex-credentials-file: k}]\ndb: x", "poll --vertex c/d --db y", "db=y vertex=[c/d]"},
		{"only-account: [a, b]\nkeep-label: c,d", "serve", "keep-label=c,d only-account=a,b"},
		{"only-account: a", "poll --only-account b --only-account c", "only-account=b,c"},
		{hubsAndTopics, "poll", ""},
		{hubsAndTopics, "serve", "event-hub-secret-file=[/shared,DIR/b.txt] event-hub=[a,b] kafka-group=[,,g] kafka-topic=[t] kafka=[h:1]"},

		{"", "serve", "it is empty"},
		{"- a", "serve", `line 1: expected lines such as "flag: value"`},
		{"\nblob-secret: sig=hush", "serve", `line 2: blob-secret: there is no such flag; did you mean "blob-secret-file"?`},
		{"blob: a\nblob: b", "serve", "line 2: blob: it is given twice: put several values in one list"},
		{"blob: [{blob: a, secret: hush}]", "serve", "line 1: blob: line 1: secret: an entry here takes only blob, blob-secret-file"},
		{"blob: [{blob-secret-file: a}]", "serve", "line 1: blob: the entry in line 1 lacks the key blob"},
		{"azure-subscription:", "serve", "line 1: azure-subscription: it has no value"},
		{"poll-every: 5", "serve", "line 1: poll-every: the value is no duration"},
		{"listen: [a, b]", "serve", "line 1: listen: expected a single value"},
	} {
		got := configured(t, test.file, test.commandLine)
		if got != test.want {
			t.Errorf("%s with %q:\n got %s\nwant %s", test.commandLine, test.file, got, test.want)
		}
	}
}

func TestTheConfigOfTheDocs(t *testing.T) {
	page, err := os.ReadFile("../../docs/collecting.md")
	harness.Must(t, err)
	got := configured(t, string(regexp.MustCompile("(?s)```yaml\n(.*?)```").FindSubmatch(page)[1]), "serve")
	for _, want := range []string{"azure-credentials-file=[,DIR/other-tenant.json]", "secret-file=[DIR/west-hub.txt,DIR/east-hub.txt]"} {
		if !strings.Contains(got, want) {
			t.Errorf("no %s in %s", want, got)
		}
	}
}
