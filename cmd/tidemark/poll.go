package main

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/spf13/cobra"

	"tidemark/eventstore"
	"tidemark/ingest"
	"tidemark/ingest/live"
	"tidemark/ingest/live/poll"
)

func (a *app) pollCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "poll",
		Short:   "Ask Azure and Vertex AI for their pools, once",
		GroupID: groupLoad,
		Args:    noArguments,
		Long: wrapped("Make one round over the Batch accounts, Azure ML workspaces and Synapse workspaces of each subscription, " +
			"and over each location of Vertex AI. It only reads. If some calls fail, the rest is stored, and the exit status is 1. " +
			`"tidemark serve" takes the same flags, and keeps polling.`),
		Example: "  tidemark poll --azure-subscription 00000000-0000-0000-0000-000000000000\n" +
			"  tidemark poll --vertex my-project/us-central1",
	}
	cmd.Flags().SortFlags = false
	polls := addPollFlags(cmd)
	var options ingest.Options
	cmd.Flags().Var(namesFlag{&options.OnlyAccount}, "only-account",
		"poll only these accounts of a subscription, with commas between: full scopes, short names or globs of those")
	cmd.Flags().Var(namesFlag{&options.KeepLabel}, "keep-label", ingest.KeepLabelHelp)
	format := addReportFormat(cmd)
	addConfigFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		sources, err := polls.build()
		if err != nil {
			return err
		}
		if len(sources) == 0 {
			return usagef("name what to poll with --azure-subscription, --vertex or --config")
		}
		return a.withPipeline(func(store *eventstore.Store, pipeline *ingest.Pipeline) error {
			defer a.storePeriods(cmd.Context(), store)
			summary, failure := pollOnce(cmd.Context(), a.pollRunners(sources, pipeline, options))
			if failure == nil && summary.Accepted+summary.Duplicates == 0 {
				a.warn(poll.NoAccounts)
			}
			err := a.reportLoad(summary, nil, format)
			return cmp.Or(cmd.Context().Err(), failure, err)
		})
	}
	return cmd
}

// pollOnce lets no source's failure stop another.
func pollOnce(ctx context.Context, runners []*live.Runner) (ingest.Summary, error) {
	failures := make([]error, len(runners))
	var running sync.WaitGroup
	for i, runner := range runners {
		running.Go(func() { failures[i] = runner.Once(ctx) })
	}
	running.Wait()
	return summaryOf(runners), errors.Join(failures...)
}

func (a *app) pollRunners(sources []*poll.Source, pipeline *ingest.Pipeline, options ingest.Options) (runners []*live.Runner) {
	for _, source := range sources {
		runners = append(runners, source.NewRunner(pipeline, options, a.warn))
	}
	return runners
}
