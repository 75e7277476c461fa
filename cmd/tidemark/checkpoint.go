package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/mod/sumdb/note"

	"tidemark/eventstore"
)

// checkpointReport is a checkpoint as JSON. Note is its text form, with any signature.
type checkpointReport struct {
	eventstore.Checkpoint
	Note string `json:"note"`
}

func (a *app) checkpointCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "checkpoint",
		Short: "Print the log's size and Merkle root",
		Long: wrapped("Print a checkpoint in the form of c2sp.org/tlog-checkpoint: " +
			"the store's name, the number of rows in its log, their Merkle root, and the last position. " +
			"Keep the output where those who can write the store cannot: " +
			"verify --checkpoint then proves that the log has only grown since."),
		Example: "  tidemark checkpoint --key audit.key > march.checkpoint",
		GroupID: groupAudit,
		Args:    noArguments,
	}
	keyPath := cmd.Flags().String("key", "", "sign with the private key in `FILE`, from keygen")
	format := addReportFormat(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		return a.withStore(eventstore.Open, func(store *eventstore.Store) error {
			checkpoint, err := presentCheckpoint(store)
			if err != nil {
				return err
			}
			text, err := sign(checkpoint.String(), *keyPath)
			if err != nil {
				return err
			}
			if isTerminal(a.stderr) {
				a.say("The checkpoint of %s: %s, up to position %d.", checkpoint.Origin, counted(checkpoint.Size, "row"), checkpoint.Position)
			}
			return report(a, format, checkpointReport{checkpoint, text}, strings.TrimSuffix(text, "\n"))
		})
	}
	return cmd
}

func presentCheckpoint(store *eventstore.Store) (eventstore.Checkpoint, error) {
	view, err := store.Present(nil)
	if err != nil {
		return eventstore.Checkpoint{}, err
	}
	return view.Checkpoint()
}

func readKey[Key any](path string, parse func(string) (Key, error), kind string) (key Key, err error) {
	text, err := readText(path)
	if err != nil {
		return key, err
	}
	key, err = parse(text)
	if err != nil {
		return key, fmt.Errorf("%s does not hold a %s key from keygen", path, kind)
	}
	return key, nil
}

func sign(text, keyPath string) (string, error) {
	if keyPath == "" {
		return text, nil
	}
	signer, err := readKey(keyPath, note.NewSigner, "private")
	if err != nil {
		return "", err
	}
	signed, err := note.Sign(&note.Note{Text: text}, signer)
	return string(signed), err
}
