package main

import (
	"crypto/rand"
	"errors"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/mod/sumdb/note"

	"tidemark/eventstore"
)

func (a *app) keygenCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "keygen FILE",
		Short:   "Make a key pair for signing checkpoints",
		Long:    "Write a new private key to FILE, and its public key to FILE.pub.",
		GroupID: groupAudit,
		Args:    oneArgument,
	}
	name := cmd.Flags().String("name", "", "`NAME` of the signer, as signatures show it (default: the store's name, or tidemark)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !cmd.Flags().Changed("name") {
			*name = a.defaultKeyName()
		}
		private, public, err := note.GenerateKey(rand.Reader, *name)
		if err != nil {
			return err
		}
		_, err = note.NewSigner(private)
		if err != nil {
			return usagef("--name: it cannot be empty, or have a space or a plus sign")
		}
		if err := writeNew(args[0], private, 0o600); err != nil {
			return err
		}
		if err := writeNew(args[0]+".pub", public, 0o644); err != nil {
			return errors.Join(err, os.Remove(args[0]))
		}
		a.say("Wrote the private key to %s, and the public one to %[1]s.pub.", args[0])
		return nil
	}
	return cmd
}

// defaultKeyName is the first line of the store's checkpoints, as C2SP advises. A key may also be made where no store is.
func (a *app) defaultKeyName() string {
	name := "tidemark"
	_ = a.withStore(eventstore.Open, func(store *eventstore.Store) error {
		checkpoint, err := presentCheckpoint(store)
		if err == nil && checkpoint.Size > 0 {
			name = checkpoint.Origin
		}
		return err
	})
	return name
}
