package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// choice returns the place of a flag's value among those that it may have.
func choice(flag, value string, names []string) (int, error) {
	i := slices.Index(names, strings.ToLower(value))
	if i < 0 {
		return 0, usagef("--%s: %q is not one of %s", flag, value, strings.Join(names, ", "))
	}
	return i, nil
}

func completeWith(cmd *cobra.Command, flag string, choices []string) {
	// This fails only for a flag that does not exist.
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp))
}

// flagError makes wrong usage of an error in a flag's value. It returns nil for nil.
func flagError(flag string, err error) error {
	if err == nil {
		return nil
	}
	return usageError{fmt.Errorf("--%s: %w", flag, err)}
}

// namesFlag is names with commas between. Given again, it adds to them.
type namesFlag struct {
	names *string
}

func (f namesFlag) String() string { return *f.names }
func (f namesFlag) Type() string   { return "NAMES" }

func (f namesFlag) Set(text string) error {
	*f.names = strings.Trim(*f.names+","+text, ",")
	return nil
}

// perSource is a flag that is given once for all sources of its kind, or once for each in their order.
type perSource struct {
	flag   string
	values []string
}

func addPerSource(cmd *cobra.Command, flag, help string) *perSource {
	p := &perSource{flag: flag}
	cmd.Flags().StringArrayVar(&p.values, flag, nil, help)
	return p
}

// check takes the number of sources, and the flags that name them.
func (p *perSource) check(sources int, namedBy string) error {
	if len(p.values) <= 1 || len(p.values) == sources {
		return nil
	}
	return usagef("--%s is given %d times: give it once for all, or once for each %s, in the same order", p.flag, len(p.values), namedBy)
}

// of returns the value for the ith source, or "" if the flag is not given.
func (p *perSource) of(i int) string {
	if len(p.values) == 0 {
		return ""
	}
	return p.values[min(i, len(p.values)-1)]
}
