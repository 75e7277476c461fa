package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/url"
	"strings"

	"github.com/spf13/cobra"

	"tidemark/projections"
	"tidemark/projections/output"
)

// asProse makes the pool an argument, and prints the terminal's table as sentences.
func (a *app) asProse(cmd *cobra.Command, q *question) {
	cmd.Use, cmd.Args = cmd.Use+" POOL", cobra.MaximumNArgs(1)
	cmd.Example = "  tidemark explain render --at 2026-03-01T03:10:00Z"
	cmd.PreRunE = func(_ *cobra.Command, args []string) error {
		if q.params["pool"] = append(q.params["pool"], args...); len(q.params["pool"]) == 0 {
			return usagef("name the pool to explain")
		}
		return nil
	}
	asTable := q.give
	q.give = func(ctx context.Context, reader *projections.Reader) error {
		if q.to.format != output.Table {
			return asTable(ctx, reader)
		}
		return q.to.write(a, func(w io.Writer) error { return a.explain(ctx, w, reader, q.params) })
	}
}

type poolName struct{ System, Account, Pool string }

func (a *app) explain(ctx context.Context, w io.Writer, reader *projections.Reader, params url.Values) error {
	charts, err := chartsOf(ctx, reader, params)
	if err != nil {
		return err
	}
	answer, err := reader.Ask(ctx, projections.Explain, params, nil)
	if err != nil {
		return err
	}
	var text strings.Builder
	var current poolName
	err = projections.EachRow(ctx, answer, 0, func(row struct {
		poolName
		Statement string
		Events    json.RawMessage
	}) {
		if row.poolName != current {
			current = row.poolName
			scope := strings.TrimSpace(row.System + " " + row.Account)
			fmt.Fprintf(&text, "\n%s  %s\n%s\n\n", output.Printable(row.Pool), charts[current], output.Printable(scope))
		}
		statement := output.Printable(row.Statement)
		if positions := strings.Trim(string(row.Events), "[]"); positions != "" {
			statement += " [events:" + positions + "]" // one word, so that it stays on one line
		}
		fmt.Fprintf(&text, "- %s\n", strings.NewReplacer("\n", "\n  ", "[events:", "[events ").Replace(wrapped(statement)))
	})
	switch {
	case err != nil:
		return err
	case text.Len() == 0:
		return errors.New(cmp.Or(strings.Join(answer.Notes(), "\n"), "no pool matches"))
	}
	for _, note := range answer.Notes() {
		a.say("tidemark: %s", note)
	}
	_, err = io.WriteString(w, text.String()[1:])
	return err
}

// chartsOf draws the history of each pool that is explained, up to the time in question.
func chartsOf(ctx context.Context, reader *projections.Reader, params url.Values) (map[poolName]string, error) {
	window := maps.Clone(params)
	if window.Has("at") {
		window["to"] = window["at"]
	}
	window.Del("at")
	window.Del("sort")
	answer, err := reader.Ask(ctx, projections.TableNamed("pools"), window, nil)
	if err != nil {
		return nil, err
	}
	charts := map[poolName]string{}
	return charts, projections.EachRow(ctx, answer, 0, func(row struct {
		poolName
		Chart []*int64
	}) {
		sizes := make([]int64, len(row.Chart))
		for i, size := range row.Chart {
			if sizes[i] = -1; size != nil {
				sizes[i] = *size
			}
		}
		charts[row.poolName] = output.Sparkline(sizes)
	})
}
