package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"tidemark/eventstore"
	"tidemark/ingest"
	"tidemark/internal/simulate"
	"tidemark/projections/output"
	"tidemark/projections/tables"
)

func (a *app) demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Try Tidemark on a simulated fleet",
		Long: wrapped("Write the logs and polls of a simulated fleet into a new temporary folder, load them into a store there, " +
			"and show a few answers. With --db, the store is made at that path instead, but only if nothing is there."),
		GroupID: groupLoad,
		Args:    noArguments,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.demo(cmd.Context()) },
	}
}

func (a *app) demo(ctx context.Context) error {
	dir, err := os.MkdirTemp("", "tidemark-demo-")
	if err != nil {
		return err
	}
	_, err = os.Lstat(a.db)
	if a.db != "" && !errors.Is(err, fs.ErrNotExist) {
		a.say("%s exists, so the demo leaves it alone and makes a store of its own.", a.db)
		a.db = ""
	}
	a.db = cmp.Or(a.db, filepath.Join(dir, "demo.db"))
	inputs := filepath.Join(dir, "inputs")
	pricesPath := filepath.Join(dir, "prices.csv")
	labelsPath := filepath.Join(dir, "labels.csv")
	err = errors.Join(
		simulate.WriteDemo(inputs, time.Now()),
		os.WriteFile(pricesPath, []byte(simulate.DemoPrices), 0o600),
		os.WriteFile(labelsPath, []byte(simulate.DemoLabels), 0o600))
	if err != nil {
		return err
	}
	return a.withPipeline(func(store *eventstore.Store, pipeline *ingest.Pipeline) error {
		summary, err := a.load(ctx, pipeline, []string{inputs}, ingest.Options{At: "name"})
		if err != nil || summary.Rejected > 0 {
			return a.reportLoad(summary, err, &reportFormat{})
		}
		fmt.Fprintf(a.stdout, "A simulated week of a fleet is in %s\n\n", dir)
		fmt.Fprintf(a.stdout, "$ tidemark ingest %s --at name\n%s\n", inputs, describeLoad(summary))

		fmt.Fprintf(a.stdout, "\n$ tidemark prices load %s\n", pricesPath)
		if err := a.loadPrices(ctx, pricesPath, "", &reportFormat{}); err != nil {
			return err
		}
		fmt.Fprintf(a.stdout, "\n$ tidemark labels load %s\n", labelsPath)
		if err := a.loadLabels(ctx, labelsPath, &reportFormat{}); err != nil {
			return err
		}

		reader := newReader(store)
		for _, example := range demoQuestions {
			words := strings.Fields(example.command)
			t := tables.Named(words[0])
			fmt.Fprintf(a.stdout, "\n%s\n$ tidemark %s\n", example.ask, example.command)
			params := url.Values{}
			for i := 1; i < len(words); i += 2 {
				params.Add(strings.TrimPrefix(words[i], "--"), words[i+1])
			}
			err := a.answer(ctx, reader, &question{table: t, params: params, to: &destination{format: output.Table}})
			if err != nil {
				return err
			}
		}
		_, err = fmt.Fprintf(a.stdout, demoNext, a.db, os.Args[0])
		return err
	})
}

var demoQuestions = []struct{ ask, command string }{
	{"Which pools are there?", "pools"},
	{"How big was a pool two days ago?", "state --pool render-cpu --at 2d"},
	{"How long do resizes take?", "durations --by system,direction"},
	{"Why is render-gpu short of its target?", "explain --pool render-gpu"},
	{"Was the collection running all week?", "coverage --system vertex"},
	{"Why is the size of trial unknown?", "explain --pool trial"},
	{"What did the week cost, and how much of that was idle?", "usage --by system"},
	{"And for each team?", "usage --by label:team --system batch"},
	{"How long did the last jobs wait?", "jobs --from 2d"},
	{"Would another formula have cost less?", "advise --pool workflows"},
}

const demoNext = `
Try next:
  %[2]s --db %[1]s findings --status open
  %[2]s --db %[1]s serve
Then load your own:
  %[2]s ingest FOLDER
`
