package main

import (
	"fmt"

	"github.com/spf13/cobra"
)

// These check a command's arguments. Cobra's own checks call a stray one an unknown command, and do not say which is missing.

func noArguments(cmd *cobra.Command, args []string) error {
	switch {
	case len(args) == 0:
		return nil
	case cmd.HasSubCommands():
		return cobra.NoArgs(cmd, args)
	case cmd.GroupID == groupAsk && cmd.Flags().Lookup("pool") != nil:
		return fmt.Errorf("%s takes no argument: if %q is a pool, name it with --pool", cmd.Name(), args[0])
	}
	return strayArgument(cmd, args[0])
}

func optionalArgument(cmd *cobra.Command, args []string) error {
	if len(args) > 1 {
		return strayArgument(cmd, args[1])
	}
	return nil
}

func oneArgument(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return fmt.Errorf("an argument is missing: the command is %s", cmd.UseLine())
	}
	return optionalArgument(cmd, args)
}

func strayArgument(cmd *cobra.Command, argument string) error {
	return fmt.Errorf("%q is an argument too many: the command is %s", argument, cmd.UseLine())
}
