package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"tidemark/eventstore"
	"tidemark/projections/output"
)

// proofFile is what prove writes. Event is there for the reader: verify works it out from Proof again.
type proofFile struct {
	Event      eventstore.Logged `json:"event"`
	Checkpoint string            `json:"checkpoint"`
	Proof      *eventstore.Proof `json:"proof"`
}

func (a *app) proveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "prove --position N",
		Short: "Write an event with the proof that the log has it",
		Long: wrapped("Write an event with its inclusion proof, which verify checks against a checkpoint with no store at hand. " +
			"The file also reveals the other events of the same row of the log, that row's source and rejections, " +
			"and the earlier poll that it is stored as a difference from, if any."),
		Example: "  tidemark prove --position 617 --checkpoint march.checkpoint > 617.proof\n" +
			"  tidemark verify 617.proof --checkpoint march.checkpoint --key audit.key.pub",
		GroupID: groupAudit,
		Args:    noArguments,
	}
	position := cmd.Flags().Int64("position", 0, "the event's position `N`")
	checkpointPath := cmd.Flags().String("checkpoint", "", "prove it against the checkpoint in `FILE` (default: the present one)")
	keyPath := cmd.Flags().String("key", "", "sign the present checkpoint with the private key in `FILE`")
	cmd.MarkFlagsMutuallyExclusive("checkpoint", "key")
	cmd.RunE = func(*cobra.Command, []string) error {
		if *position < 1 {
			return usagef(`--position: give that of an event; "tidemark events" lists them`)
		}
		return a.withStore(eventstore.Open, func(store *eventstore.Store) error {
			view, err := store.Present(nil)
			if err != nil {
				return err
			}
			text, err := checkpointToProve(view, *checkpointPath, *keyPath)
			if err != nil {
				return err
			}
			return a.prove(view, *position, text)
		})
	}
	return cmd
}

func checkpointToProve(view *eventstore.View, path, keyPath string) (string, error) {
	if path != "" {
		return readCheckpointText(path)
	}
	checkpoint, err := view.Checkpoint()
	if err != nil {
		return "", err
	}
	return sign(checkpoint.String(), keyPath)
}

func (a *app) prove(view *eventstore.View, position int64, checkpointText string) error {
	checkpoint, err := eventstore.ParseCheckpoint(checkpointText)
	if err != nil {
		return fmt.Errorf("--checkpoint: %w", err)
	}
	proof, err := view.Prove(position, checkpoint)
	if err != nil {
		return err
	}
	proven, others, err := proof.Check(checkpoint)
	if err != nil {
		return err
	}
	a.say("The proof also reveals %s of the same row of the log, and that row's source and rejections.", counted(int64(others), "other event"))
	if view.Withdrawn(position) {
		a.say("A retraction has withdrawn this event, which the proof does not show.")
	}
	encoder := json.NewEncoder(a.stdout)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(proofFile{Event: proven, Checkpoint: checkpointText, Proof: proof})
}

// verifyProof checks a file of prove against a checkpoint or, if that path is empty, against the signed one in the file.
func (a *app) verifyProof(path, checkpointPath, keyPath string, format *reportFormat) error {
	if checkpointPath == "" && keyPath == "" {
		return usagef("a proof shows nothing by itself: give the --checkpoint that you trust, or the --key that signed the one in it")
	}
	text, err := readText(path)
	if err != nil {
		return err
	}
	var file proofFile
	if json.Unmarshal([]byte(text), &file) != nil || file.Proof == nil {
		return fmt.Errorf("%s is not a proof from prove", path)
	}
	if checkpointPath != "" {
		file.Checkpoint, err = readCheckpointText(checkpointPath)
	}
	if err != nil {
		return err
	}
	checkpoint, err := a.openCheckpoint(file.Checkpoint, keyPath)
	if err != nil {
		return fmt.Errorf("%s: %w", cmp.Or(checkpointPath, "the checkpoint in "+path), err)
	}
	proven, _, err := file.Proof.Check(checkpoint)
	if err != nil {
		return err
	}
	if !sameAsJSON(&proven, &file.Event) {
		return errors.New("the event that the file shows is not the one that it proves")
	}
	sentence := fmt.Sprintf("Verified: the checkpoint of %s has this %s at position %d.\n%s",
		counted(checkpoint.Size, "row"), proven.Kind, proven.Position, output.Printable(proven.Record))
	if file.Proof.Removal != nil {
		sentence += "\nIts row was rewritten by an erasure or a pruning, so it is proven as of that, and not as it was loaded."
	}
	return report(a, format, proven, sentence)
}

// sameAsJSON compares an event with one that was read from JSON, which cannot hold bytes that are not UTF-8.
func sameAsJSON(proven, read *eventstore.Logged) bool {
	var asRead eventstore.Logged
	text, err := json.Marshal(proven)
	return err == nil && json.Unmarshal(text, &asRead) == nil && asRead == *read
}
