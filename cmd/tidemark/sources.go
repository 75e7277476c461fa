package main

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"tidemark/ingest"
	"tidemark/ingest/live"
)

// appendNew leaves out a source that was named before, so that it is read once.
func appendNew[Source live.Source](sources []Source, source Source) []Source {
	if slices.ContainsFunc(sources, func(other Source) bool { return other.Name() == source.Name() }) {
		return sources
	}
	return append(sources, source)
}

func (a *app) runners(sources []live.Source, pipeline *ingest.Pipeline, options ingest.Options) (runners []*live.Runner) {
	for _, source := range sources {
		runners = append(runners, live.NewRunner(source, pipeline, options, a.warn))
	}
	return runners
}

func (a *app) warn(line string) { a.say("tidemark: %s", line) }

// runSources reads each source once or, with follow, until ctx ends or the store fails.
func runSources(ctx context.Context, runners []*live.Runner, follow bool) (ingest.Summary, error) {
	group, ctx := errgroup.WithContext(ctx)
	for _, r := range runners {
		group.Go(func() error {
			if follow {
				return r.Follow(ctx, live.EndWithStore)
			}
			return r.Once(ctx)
		})
	}
	err := group.Wait()
	return summaryOf(runners), err
}

func summaryOf(runners []*live.Runner) (summary ingest.Summary) {
	for _, runner := range runners {
		summary.Add(runner.Summary())
	}
	return summary
}
