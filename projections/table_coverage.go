package projections

import (
	"tidemark/eventstore/event"
	"tidemark/projections/coverage"
	"tidemark/projections/fleet"
	"tidemark/projections/table"
)

var coverageTable = &Table{
	Name:    "coverage",
	Summary: "when each account's log and polls were being collected, and the gaps",
	About: "One row per scope, feed and stretch, from the feed's first record on. A gap is a silence far outside the feed's habit. " +
		"The window ends by default at the store's newest event or poll.",
	Params: withFilters(fromParam, toParam),
	Shapes: []Shape{shapeOf(coverageColumns, coverageRows)},
}

type coverageRow struct {
	*fleet.Scope
	feed string
	coverage.Span
	isGap       bool
	lastHeardAt event.Time
	events      []int64
}

func coverageRows(q *Query) (table.Source[coverageRow], error) {
	end, err := q.end()
	if err != nil {
		return table.Source[coverageRow]{}, err
	}
	scopes, err := q.scopes()
	return table.Source[coverageRow]{Units: len(scopes), Append: func(dst []coverageRow, unit int) ([]coverageRow, error) {
		collected, err := scopes[unit].Coverage()
		if err != nil {
			return dst, err
		}
		for _, feed := range collected.AsOf(end).Feeds() {
			for _, row := range stretchesOf(feed, end) {
				if row, inWindow := q.cutStretch(row, feed); inWindow {
					row.Scope = scopes[unit]
					dst = append(dst, row)
				}
			}
		}
		return dst, nil
	}}, err
}

// stretchesOf gives a lone record between two gaps a stretch of no length.
func stretchesOf(feed *coverage.Feed, end event.Time) (rows []coverageRow) {
	since := feed.First
	for _, gap := range feed.Gaps {
		covered := coverageRow{feed: feed.Name, Span: coverage.Span{Since: since, Until: gap.Since}, lastHeardAt: gap.Since}
		silent := coverageRow{feed: feed.Name, Span: gap.Span, isGap: true, lastHeardAt: gap.Since, events: gap.Events()}
		rows = append(rows, covered, silent)
		since = gap.Until
	}
	if feed.Stopped() {
		return rows
	}
	return append(rows, coverageRow{feed: feed.Name, Span: coverage.Span{Since: since, Until: max(since, end)}, lastHeardAt: feed.Last})
}

// cutStretch cuts a row at the edges of the window, and takes out of it what came later.
func (q *Query) cutStretch(row coverageRow, feed *coverage.Feed) (_ coverageRow, inWindow bool) {
	if row.Since >= q.To || row.Until <= q.From && row.Since < q.From {
		return row, false
	}
	if row.Until > q.To && row.isGap {
		row.events = row.events[:1]
	}
	if row.lastHeardAt >= q.To {
		row.lastHeardAt = feed.LastTurn(q.To - 1)
	}
	row.Span = row.Within(coverage.Span{Since: q.From, Until: q.To})
	return row, true
}

func coverageColumns() []table.Column[coverageRow] {
	type row = coverageRow
	return []table.Column[row]{
		table.Texts("system", "batch, aml, vertex, synapse or hpc", func(r *row) string { return string(r.System()) }).Shown(),
		table.Texts("account", "the scope: a Batch account, a workspace, a Vertex AI project and location, or an HPC cluster",
			func(r *row) string { return r.Account() }).As(table.Account).Shown(),
		table.Texts("feed", "log or polls", func(r *row) string { return r.feed }).Shown(),
		table.Times("since", "when the stretch began, or the window did", func(r *row) event.Time { return r.Since }).Shown(),
		table.Times("until", "when it ended, or the window did; null for a gap that lasts", func(r *row) event.Time { return r.Until }).Shown(),
		table.Texts("status", "covered or gap", func(r *row) string {
			if r.isGap {
				return "gap"
			}
			return "covered"
		}).Shown(),
		table.Integers("duration_ms", "from since to until", func(r *row) (int64, bool) {
			return r.Length().Milliseconds(), r.Until != event.Forever
		}).As(table.Millis).Shown(),
		table.Times("last_heard_at", "time of the feed's last record in or before the stretch", func(r *row) event.Time { return r.lastHeardAt }),
		table.Lists("events", "positions of the records on either side of a gap", table.Positions, func(r *row) []int64 { return r.events }),
	}
}
