package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"tidemark/eventstore"
	"tidemark/ingest"
	"tidemark/projections/tables"
)

func (a *app) ingestCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "ingest PATH... | -",
		Short:   "Load files, folders or standard input",
		GroupID: groupLoad,
		Long: wrapped("Load events and polls from files, folders or standard input (-). " +
			"The form of each is recognised, and loading it again adds nothing. " +
			"A bad record is reported with its file, line and cause, and those around it are stored; the exit status is then 3, " +
			"as it is for a reply that says it is partial. For empty input it is 1."),
		Example: "  tidemark ingest insights-logs-servicelog/\n" +
			"  az batch pool node-counts list | tidemark ingest - --account mybatch\n" +
			"  tidemark ingest --follow --event-hub batch-logs --event-hub-secret-file hub.txt",
	}
	cmd.Flags().SortFlags = false
	options := addIngestOptions(cmd)
	format := addReportFormat(cmd)
	follow := cmd.Flags().Bool("follow", false, "keep loading what is new, until interrupted")
	sources := addSourceFlags(cmd)
	remote := addServerFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		server, err := remote.client()
		if err != nil {
			return err
		}
		var watched []string
		if *follow && !slices.Equal(paths, []string{stdinName}) { // standard input is followed anyway
			watched = paths
			paths = nil
		}
		wanted, err := sources.build(watched, a.storePath(), *follow)
		err = cmp.Or(err, options.Check())
		if err != nil {
			return err
		}
		switch {
		case len(paths) == 0 && len(wanted) == 0:
			return usagef("name the files or folders to load, - for standard input, or a live source")
		case len(paths) > 0 && len(wanted) > 0:
			return usagef("load the paths and the live source with a command each")
		case len(wanted) > 0 && server != nil:
			return usagef("--follow and live sources run where the store is: give them to that machine's serve")
		}
		// A mistyped path must not leave half a load, or a new store, behind.
		for _, path := range paths {
			_, err := os.Stat(path)
			if err != nil && path != stdinName {
				return fmt.Errorf("%s: %w", path, errors.Unwrap(err))
			}
		}
		if server != nil {
			return remote.withAdvice(a.loadOnServer(cmd.Context(), server, paths, *options, format))
		}
		return a.withPipeline(func(store *eventstore.Store, pipeline *ingest.Pipeline) error {
			defer a.storePeriods(cmd.Context(), store)
			if *follow {
				defer a.keepPeriods(cmd.Context(), store, newReader(store))()
			}
			if len(wanted) > 0 {
				summary, err := runSources(cmd.Context(), a.runners(wanted, pipeline, *options), *follow)
				return a.reportLoad(summary, err, format)
			}
			summary, err := a.load(cmd.Context(), pipeline, paths, *options)
			return a.reportLoad(summary, err, format)
		})
	}
	return cmd
}

func addIngestOptions(cmd *cobra.Command) *ingest.Options {
	options := &ingest.Options{}
	for _, option := range options.Fields() {
		if option.Value == &options.OnlyAccount || option.Value == &options.KeepLabel {
			cmd.Flags().Var(namesFlag{option.Value}, tables.FlagName(option.Name), option.Help)
			continue
		}
		cmd.Flags().StringVar(option.Value, tables.FlagName(option.Name), "", option.Help)
	}
	for _, option := range options.Switches() {
		cmd.Flags().BoolVar(option.On, option.Name, false, option.Help)
	}
	return options
}

// withPipeline runs use on the store, which it creates if there is none, and a pipeline into it.
func (a *app) withPipeline(use func(*eventstore.Store, *ingest.Pipeline) error) error {
	return a.withStore(eventstore.OpenOrCreate, func(store *eventstore.Store) error {
		pipeline := ingest.NewPipeline(store)
		pipeline.Version = version()
		return use(store, pipeline)
	})
}

func (a *app) load(ctx context.Context, pipeline *ingest.Pipeline, paths []string, options ingest.Options) (ingest.Summary, error) {
	load, err := pipeline.Begin(ctx, originOf(paths), options)
	if err != nil {
		return ingest.Summary{}, err
	}
	defer a.showProgress(load, paths)()
	err = a.readInputs(load, paths)
	summary, storeErr := load.Finish()
	return summary, cmp.Or(storeErr, err)
}

// readInputs hands the load each run of paths at once, so that the files of a shell's glob are read in parallel.
func (a *app) readInputs(load *ingest.Load, paths []string) error {
	at := slices.Index(paths, stdinName)
	if at < 0 {
		return load.ReadPath(paths...)
	}
	err := load.ReadPath(paths[:at]...)
	if err == nil {
		err = load.ReadStream("stdin", a.stdin)
	}
	if err != nil {
		return err
	}
	return a.readInputs(load, paths[at+1:])
}

// originOf names an import, briefly even if a shell has expanded a glob.
func originOf(paths []string) string {
	const shown = 3
	if len(paths) == 1 && paths[0] == stdinName {
		return "stdin"
	}
	origin := strings.Join(paths[:min(len(paths), shown)], " ")
	if len(paths) > shown {
		origin += fmt.Sprintf(" and %d more", len(paths)-shown)
	}
	return origin
}

// maxShownRejections keeps the summary of a million bad lines on one screen.
const maxShownRejections = 20

// reportLoad says how far a load got, also if it then failed.
func (a *app) reportLoad(s ingest.Summary, failure error, format *reportFormat) error {
	shown := s.Rejections[:min(len(s.Rejections), maxShownRejections)]
	for _, rejection := range shown {
		a.say("%s", rejection)
	}
	more := s.Rejected - int64(len(shown))
	if more > 0 {
		a.say("… and %s", counted(more, "more rejected record"))
	}
	passedOver := s.PassedOverFiles[:min(len(s.PassedOverFiles), maxShownRejections)]
	for _, notice := range slices.Concat(passedOver, s.Partial, s.Warnings) {
		a.say("%s", notice)
	}
	if s.UnchangedIncomplete > 0 {
		a.say(`%s had a partial reply or rejected records, which "tidemark rejections" lists`, counted(s.UnchangedIncomplete, "unchanged file"))
	}
	if err := report(a, format, s, describeLoad(s)); err != nil {
		return cmp.Or(failure, err)
	}
	stored := counted(s.Accepted, "event")
	switch {
	case errors.Is(failure, context.Canceled):
		return fmt.Errorf("interrupted after storing %s; the same command loads the rest", stored)
	case failure != nil:
		return fmt.Errorf("%w\nstopped after storing %s; once that is mended, the same command loads the rest", failure, stored)
	case s.Unrecognised > 0 && s.Unrecognised == s.Rejected && s.Accepted+s.Duplicates+s.Skipped == 0:
		return exitStatus(exitFailed)
	case s.Incomplete():
		return exitStatus(exitRejected)
	}
	return nil
}

func describeLoad(s ingest.Summary) string {
	parts := []string{counted(s.Accepted, "event") + " accepted"}
	add := func(n int64, noun, rest string) {
		if n > 0 {
			parts = append(parts, counted(n, noun)+rest)
		}
	}
	add(s.Duplicates, "duplicate", "")
	add(s.Skipped, "record", " of other kinds skipped")
	add(s.Rejected, "record", " rejected")
	add(s.Unchanged, "file", " unchanged")
	add(s.PassedOver, "file", " with no pool data passed over")
	if s.Import == 0 {
		return strings.Join(parts, ", ") + "."
	}
	return fmt.Sprintf("%s (import %d, position %d).", strings.Join(parts, ", "), s.Import, s.Position)
}
