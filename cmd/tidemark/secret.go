package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
)

// secret comes from a file or the environment, never from the command line, which other users can see.
type secret struct {
	path, flag, variable string
}

func addSecret(cmd *cobra.Command, name, what string) *secret {
	s := secretNamed(name)
	cmd.Flags().StringVar(&s.path, s.flag, "", s.help(what))
	return &s
}

func secretNamed(name string) secret {
	return secret{flag: name + "-file", variable: "TIDEMARK_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))}
}

func (s *secret) help(what string) string {
	return fmt.Sprintf("`FILE` with %s (default: $%s)", what, s.variable)
}

// sourceSecrets are those of several sources of one kind.
type sourceSecrets struct {
	name  string
	paths *perSource
}

func addSourceSecrets(cmd *cobra.Command, name, what string) sourceSecrets {
	s := secretNamed(name)
	return sourceSecrets{name: name, paths: addPerSource(cmd, s.flag, s.help(what))}
}

// of returns the secret of the ith source.
func (s sourceSecrets) of(i int) *secret {
	one := secretNamed(s.name)
	one.path = s.paths.of(i)
	return &one
}

// read leaves into empty if the secret is not given. Its errors do not name the file, which may be the secret itself, misplaced.
func (s *secret) read(into *string) (err error) {
	if s.path == "" {
		*into = strings.TrimSpace(os.Getenv(s.variable))
		return nil
	}
	*into, err = readText(s.path)
	if err != nil {
		return fmt.Errorf("--%s: %w", s.flag, cmp.Or(errors.Unwrap(err), err))
	}
	if *into == "" {
		return fmt.Errorf("--%s: the file is empty", s.flag)
	}
	return nil
}

// require is read for a secret that must be given.
func (s *secret) require(into *string) error {
	err := s.read(into)
	if err != nil || *into != "" {
		return err
	}
	return usagef("set %s, or give --%s", s.variable, s.flag)
}
