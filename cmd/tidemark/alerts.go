package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"tidemark/projections/alert"
	"tidemark/projections/finding"
)

// alertFlags are those of serve that say where alerts go.
type alertFlags struct {
	cmd              *cobra.Command
	url              *secret
	severity, format string
}

func addAlertFlags(cmd *cobra.Command) *alertFlags {
	f := &alertFlags{cmd: cmd, url: addSecret(cmd, "alert-url", "the URL to which findings are posted when they open and close")}
	formats := alertFormatNames()
	cmd.Flags().StringVar(&f.severity, "alert-on", finding.Critical.String(), "post findings of this `SEVERITY` or worse")
	cmd.Flags().StringVar(&f.format, "alert-format", formats[0], "`NAME` of the alerts' format: "+strings.Join(formats, ", "))
	completeWith(cmd, "alert-on", finding.SeverityNames)
	completeWith(cmd, "alert-format", formats)
	return f
}

func alertFormatNames() []string {
	var names []string
	for _, format := range alert.Formats {
		names = append(names, format.Name)
	}
	return names
}

// receiver returns nil if no alerts are wanted.
func (f *alertFlags) receiver() (*alert.Receiver, error) {
	severity, err := choice("alert-on", f.severity, finding.SeverityNames)
	if err != nil {
		return nil, err
	}
	format, err := choice("alert-format", f.format, alertFormatNames())
	if err != nil {
		return nil, err
	}
	config := alert.Config{Format: alert.Formats[format], Least: finding.Severity(severity)}
	read := f.url.read
	if f.cmd.Flags().Changed("alert-on") || f.cmd.Flags().Changed("alert-format") || f.cmd.Flags().Changed(f.url.flag) {
		read = f.url.require
	}
	err = read(&config.URL)
	if err != nil || config.URL == "" {
		return nil, err
	}
	receiver, err := alert.NewReceiver(config)
	if err != nil {
		return nil, fmt.Errorf("--%s or %s: %w", f.url.flag, f.url.variable, err)
	}
	return receiver, nil
}
