package main

import (
	"cmp"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	"golang.org/x/term"

	"tidemark/internal/osfile"
	"tidemark/projections/output"
)

// destination is where a command's data goes, and in which format.
type destination struct {
	formatName, path string
	format           *output.Format
}

func addDestination(cmd *cobra.Command) *destination {
	d := &destination{}
	cmd.Flags().StringVar(&d.formatName, "format", "", "`NAME` of the format: "+strings.Join(output.Names(), ", ")+" (default: table)")
	cmd.Flags().StringVarP(&d.path, "output", "o", "", "write to `FILE`, whose extension picks the format")
	completeWith(cmd, "format", output.Names())
	return d
}

// check settles the format.
func (d *destination) check(a *app) error {
	if d.path == "-" {
		d.path = ""
	}
	if err := a.refuseStore(d.path); err != nil {
		return err
	}
	named := output.Named(d.formatName)
	implied := output.ForFile(d.path)
	switch {
	case d.formatName != "" && named == nil:
		return usagef("--format: %q is not one of %s", d.formatName, strings.Join(output.Names(), ", "))
	case implied != nil && (named == nil || named.Name == implied.Name):
		d.format = implied
	case named != nil:
		d.format = named
	case d.path != "":
		return usagef("-o: the extension of %q names no format; use .csv, .json, .jsonl, .arrow or .parquet, or add --format", d.path)
	default:
		d.format = output.Table
	}
	if d.path == "" && d.format.Binary && isTerminal(a.stdout) {
		return usagef("--format %s is binary: write it to a file with -o, or to a pipe", d.format.Name)
	}
	return nil
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// write gives produce the destination. A file appears only once it is whole.
func (d *destination) write(a *app, produce func(io.Writer) error) error {
	if d.path == "" {
		return produce(a.stdout)
	}
	info, err := os.Stat(d.path)
	if err == nil && !info.Mode().IsRegular() {
		device, err := os.OpenFile(d.path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return errors.Join(produce(device), device.Close())
	}
	return osfile.Replace(realPath(d.path), func(draft *os.File) error {
		file := &earlySyncer{file: draft}
		file.syncing.SetLimit(1)
		return cmp.Or(produce(file), file.syncing.Wait())
	})
}

// earlySyncer has the disk take a long file while it is being made, so that little is left to wait for at its end.
type earlySyncer struct {
	file     *os.File
	unsynced int
	syncing  errgroup.Group
}

func (s *earlySyncer) Write(p []byte) (int, error) {
	const worthSyncing = 8 << 20
	s.unsynced += len(p)
	if s.unsynced > worthSyncing && s.syncing.TryGo(s.file.Sync) {
		s.unsynced = 0
	}
	return s.file.Write(p)
}
