package main

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"tidemark/eventstore"
)

// release is the version. The Makefile reads it from here, and the changelog's first heading has it too.
const release = "0.2.0"

// version adds the commit to the release, if the build knows it, since rules can change between releases too.
// Another version reads unchanged files again, and checks every file of a lake.
func version() string {
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return release
	}
	for _, setting := range info.Settings {
		if setting.Key == "vcs.revision" {
			return fmt.Sprintf("%s+%.7s", release, setting.Value)
		}
	}
	return release
}

func (a *app) versionCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "version", Short: "Print the version, and the store format that it writes", Args: noArguments}
	format := addReportFormat(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		about := struct {
			Version string `json:"version"`
			Format  int    `json:"store_format"`
			Go      string `json:"go"`
		}{version(), eventstore.FormatVersion, runtime.Version()}
		return report(a, format, about, fmt.Sprintf("tidemark %s (store format %d, %s)", about.Version, about.Format, about.Go))
	}
	return cmd
}
