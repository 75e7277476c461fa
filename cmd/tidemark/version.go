package main

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"tidemark/eventstore"
)

// release is set by the Makefile.
var release string

func version() string {
	if info, ok := debug.ReadBuildInfo(); release == "" && ok {
		return info.Main.Version
	}
	return release
}

func (a *app) versionCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "version", Short: "Print the version, and the store format that it writes", Args: cobra.NoArgs}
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
