package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/mod/sumdb/note"

	"tidemark/eventstore"
)

func (a *app) verifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify [PROOF]",
		Short: "Check the log against its hashes, and the projections against the log",
		Long: wrapped("Hash the whole log again, and compare the stored projections with a rebuild. " +
			"If either is damaged, name the first bad position and exit with status 1. " +
			"With a checkpoint, also expose a log that was cut short, or rewritten with fresh hashes. " +
			"It lists what was erased or pruned, and why. Given a file from prove, it checks only that, and needs no store."),
		Example: "  tidemark verify --checkpoint march.checkpoint --key audit.key.pub",
		GroupID: groupAudit,
		Args:    optionalArgument,
	}
	checkpointPath := cmd.Flags().String("checkpoint", "", "`FILE` with a checkpoint that the log must extend")
	keyPath := cmd.Flags().String("key", "", "`FILE` with the public key that must have signed the checkpoint")
	format := addReportFormat(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 {
			return a.verifyProof(args[0], *checkpointPath, *keyPath, format)
		}
		var earlier *eventstore.Checkpoint
		if cmd.Flags().Changed("checkpoint") {
			checkpoint, err := a.readCheckpoint(*checkpointPath, *keyPath)
			if err != nil {
				return err
			}
			earlier = &checkpoint
		} else if *keyPath != "" {
			return usagef("--key needs --checkpoint")
		}
		return a.withStore(eventstore.Open, func(store *eventstore.Store) error {
			checkpoint, err := store.Verify(cmd.Context(), earlier)
			if err == nil {
				err = newReader(store).Verify(cmd.Context())
			}
			if errors.Is(err, eventstore.ErrIndexDamaged) {
				return fmt.Errorf("%w\nthe log itself matches its hashes: run \"tidemark rebuild\"", err)
			}
			if err != nil {
				return err
			}
			sentence := fmt.Sprintf("Verified %s up to position %d, and the projections.", counted(checkpoint.Size, "row"), checkpoint.Position)
			switch {
			case earlier == nil:
			case earlier.Position == 0:
				sentence += fmt.Sprintf(" The log extends the checkpoint of %s.", counted(earlier.Size, "row"))
			default:
				sentence += fmt.Sprintf(" The log extends the checkpoint at position %d.", earlier.Position)
			}
			return a.reportVerified(store, checkpoint, sentence, format)
		})
	}
	return cmd
}

// verifyReport is what verify prints as JSON.
type verifyReport struct {
	eventstore.Checkpoint
	Removals []eventstore.Removal `json:"removals,omitempty"`
}

func (a *app) reportVerified(store *eventstore.Store, checkpoint eventstore.Checkpoint, sentence string, format *reportFormat) error {
	view, err := store.Present(nil)
	if err != nil {
		return err
	}
	removals, err := view.Removals()
	if err != nil {
		return err
	}
	for i := range removals {
		sentence += "\n" + describeRemoval(&removals[i])
	}
	if len(removals) > 0 {
		sentence += fmt.Sprintf("\nOnly a checkpoint from position %d on vouches for what is left of the rows that were rewritten.",
			removals[len(removals)-1].Position)
	}
	return report(a, format, verifyReport{checkpoint, removals}, sentence)
}

func (a *app) readCheckpoint(path, keyPath string) (eventstore.Checkpoint, error) {
	text, err := readCheckpointText(path)
	if err != nil {
		return eventstore.Checkpoint{}, err
	}
	checkpoint, err := a.openCheckpoint(text, keyPath)
	if err != nil {
		return checkpoint, fmt.Errorf("%s: %w", path, err)
	}
	return checkpoint, nil
}

// readCheckpointText reads either form that the checkpoint command prints, and returns its note.
func readCheckpointText(path string) (string, error) {
	text, err := readText(path)
	if err != nil {
		return "", fmt.Errorf("%s: %w", path, cmp.Or(errors.Unwrap(err), err))
	}
	if !strings.HasPrefix(text, "{") {
		return text + "\n", nil
	}
	var asJSON checkpointReport
	if err := json.Unmarshal([]byte(text), &asJSON); err != nil {
		return "", fmt.Errorf("%s: %w", path, err)
	}
	if !strings.HasPrefix(asJSON.Note, asJSON.String()) {
		return "", fmt.Errorf("%s: its fields disagree with its note", path)
	}
	return asJSON.Note, nil
}

// openCheckpoint checks a note's signature, if a key is given, and reads it.
func (a *app) openCheckpoint(text, keyPath string) (none eventstore.Checkpoint, err error) {
	if keyPath == "" {
		if strings.Contains(text, "\n\n") {
			a.say("tidemark: the checkpoint's signature is not checked: give the public key with --key")
		}
		return eventstore.ParseCheckpoint(text)
	}
	verifier, err := readKey(keyPath, note.NewVerifier, "public")
	if err != nil {
		return none, err
	}
	signed, err := note.Open([]byte(text), note.VerifierList(verifier))
	if err != nil {
		return none, errors.New("it has no valid signature by that key")
	}
	return eventstore.ParseCheckpoint(signed.Text)
}
