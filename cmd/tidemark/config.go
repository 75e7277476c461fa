package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	"tidemark/internal/suggest"
)

// sourceKind is a flag that names sources, with the flags that each of those may have a value of its own for.
type sourceKind struct {
	flag string
	own  []string
}

// sourceKinds are in the order in which a flag that two kinds share counts their sources.
var sourceKinds = []sourceKind{
	{"azure-subscription", []string{"azure-credentials-file", "azure-endpoint"}},
	{"vertex", []string{"vertex-credentials-file", "vertex-endpoint"}},
	{"blob", []string{"blob-secret-file"}},
	{"event-hub", []string{"event-hub-secret-file", "kafka-group", "kafka-ca"}},
	{"kafka-topic", []string{"kafka", "kafka-user", "kafka-password-file", "kafka-group", "kafka-ca"}},
}

// addConfigFlag lets a file give the command's other flags.
func addConfigFlag(cmd *cobra.Command) {
	path := cmd.Flags().String("config", "", "YAML `FILE` with these flags' names as its keys, in which each source can have its own secret")
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if !cmd.Flags().Changed("config") {
			return nil
		}
		text, err := readLines(*path)
		if err != nil {
			return fmt.Errorf("--config: %w", err)
		}
		file := config{cmd: cmd, folder: filepath.Dir(*path), entries: map[string][]sourceEntry{}}
		err = file.apply(text)
		if err != nil {
			return usagef("%s: %w", *path, err)
		}
		return nil
	}
}

// config sets a command's flags from a file. The command line outranks it. Its errors quote no value, which may be a misplaced secret.
type config struct {
	cmd *cobra.Command
	// folder is where the file's relative paths begin.
	folder string
	// entries are the file's sources, by the flag that names them.
	entries map[string][]sourceEntry
}

// sourceEntry has the values that one source has of its own, by flag.
type sourceEntry map[string]string

func (c *config) apply(text string) error {
	var document yaml.Node
	err := yaml.Unmarshal([]byte(text), &document)
	if err != nil {
		return err
	}
	if len(document.Content) == 0 {
		return errors.New("it is empty")
	}
	err = eachKey(document.Content[0], c.set)
	if err != nil {
		return err
	}
	return c.spreadOwnValues()
}

// eachKey visits a mapping's members, whose keys may be spelled as flags or with underscores.
func eachKey(mapping *yaml.Node, visit func(name string, value *yaml.Node) error) error {
	if mapping.Kind != yaml.MappingNode {
		return fmt.Errorf("line %d: expected lines such as \"flag: value\"", mapping.Line)
	}
	seen := map[string]bool{}
	for pair := range slices.Chunk(mapping.Content, 2) {
		name := strings.ReplaceAll(strings.TrimPrefix(strings.ToLower(pair[0].Value), "--"), "_", "-")
		err := errors.New("it is given twice: put several values in one list")
		if !seen[name] {
			err = visit(name, resolved(pair[1]))
		}
		if err != nil {
			return fmt.Errorf("line %d: %.40s: %w", pair[0].Line, name, err)
		}
		seen[name] = true
	}
	return nil
}

func resolved(node *yaml.Node) *yaml.Node { return cmp.Or(node.Alias, node) }

func (c *config) set(name string, value *yaml.Node) error {
	flag := c.cmd.Flags().Lookup(name)
	known := c.knownFlags()
	switch {
	case !slices.Contains(known, name):
		return errors.New("there is no such flag" + suggest.DidYouMean(name, known))
	case flag == nil || flag.Changed:
		return nil // it is another command's, or on the command line
	}
	items := []*yaml.Node{value}
	switch flag.Value.(type) {
	case pflag.SliceValue, namesFlag: // these can be repeated
		if value.Kind == yaml.SequenceNode {
			items = value.Content
		}
	}
	for _, item := range items {
		text, err := c.readItem(flag, resolved(item))
		if err != nil {
			return err
		}
		if c.cmd.Flags().Set(name, text) != nil {
			return fmt.Errorf("the value is no %s", flag.Value.Type())
		}
	}
	return nil
}

// knownFlags are those of all commands that take a file, so that one file serves them all.
func (c *config) knownFlags() []string {
	names := []string{"db"}
	for _, cmd := range c.cmd.Root().Commands() {
		if cmd.Flags().Lookup("config") != nil {
			cmd.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "config" || name == "help" })
}

// readItem returns one value of a flag. If that names a source, it notes the source's entry.
func (c *config) readItem(flag *pflag.Flag, item *yaml.Node) (string, error) {
	i := slices.IndexFunc(sourceKinds, func(kind sourceKind) bool { return kind.flag == flag.Name })
	if i < 0 {
		return c.readValue(flag, item)
	}
	entry := sourceEntry{}
	c.entries[flag.Name] = append(c.entries[flag.Name], entry)
	if item.Kind != yaml.MappingNode {
		return c.readValue(flag, item)
	}
	allowed := append([]string{flag.Name}, sourceKinds[i].own...)
	err := eachKey(item, func(name string, value *yaml.Node) (err error) {
		if !slices.Contains(allowed, name) {
			return errors.New("an entry here takes only " + strings.Join(allowed, ", "))
		}
		entry[name], err = c.readValue(c.cmd.Flags().Lookup(name), value)
		return err
	})
	if err == nil && entry[flag.Name] == "" {
		err = fmt.Errorf("the entry in line %d lacks the key %s", item.Line, flag.Name)
	}
	return entry[flag.Name], err
}

func (c *config) readValue(flag *pflag.Flag, node *yaml.Node) (string, error) {
	switch {
	case node.Kind != yaml.ScalarNode:
		return "", errors.New("expected a single value")
	case node.Value == "" || node.Tag == "!!null":
		return "", errors.New("it has no value")
	}
	placeholder, _ := pflag.UnquoteUsage(flag)
	if slices.Contains([]string{"FILE", "FOLDER", "PATH"}, placeholder) && !filepath.IsAbs(node.Value) {
		return filepath.Join(c.folder, node.Value), nil
	}
	return node.Value, nil
}

// spreadOwnValues gives a flag that some entry has a value for each source, in their order. Those without one get the shared value.
func (c *config) spreadOwnValues() error {
	entriesByFlag := map[string][]sourceEntry{}
	for _, kind := range sourceKinds {
		named, _ := c.cmd.Flags().GetStringArray(kind.flag) // none, if the command lacks the flag
		entries := make([]sourceEntry, len(named))
		copy(entries, c.entries[kind.flag])
		for _, name := range kind.own {
			entriesByFlag[name] = append(entriesByFlag[name], entries...)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(entriesByFlag)) {
		entries := entriesByFlag[name]
		if !slices.ContainsFunc(entries, func(entry sourceEntry) bool { return entry[name] != "" }) {
			continue
		}
		flag := c.cmd.Flags().Lookup(name).Value.(pflag.SliceValue)
		shared := perSource{values: flag.GetSlice()}
		if len(shared.values) > 1 {
			return fmt.Errorf("%s: where an entry has its own, give at most one for all the others", name)
		}
		var values []string
		for _, entry := range entries {
			values = append(values, cmp.Or(entry[name], shared.of(0)))
		}
		err := flag.Replace(values)
		if err != nil {
			return err
		}
	}
	return nil
}
