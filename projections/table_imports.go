package projections

import (
	"slices"
	"strings"
	"unicode/utf8"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
	"tidemark/projections/table"
)

var importsTable = &Table{
	Name:    "imports",
	Summary: "every load: when, from where, and its counts",
	About:   "One row per import. A wrong one can be withdrawn with retract, which erases nothing.",
	Params:  []*Param{importParam, sortParam, knownAtParam},
	Shapes: []Shape{shapeOf(importsColumns, func(q *Query) (table.Source[*eventstore.ImportSummary], error) {
		loads, err := q.loads()
		return table.Of(loads), err
	})},
}

var rejectionsTable = &Table{
	Name:    "rejections",
	Summary: "the records that could not be read, with their place and cause",
	About:   "One row per rejected record, for the first 1,000 of each file or message. The imports table counts them all.",
	Params:  []*Param{importParam, sortParam, knownAtParam},
	Shapes:  []Shape{shapeOf(rejectionsColumns, rejectionsRows)},
}

func (q *Query) loads() ([]*eventstore.ImportSummary, error) {
	loads, err := q.view.Imports()
	return slices.DeleteFunc(loads, func(l *eventstore.ImportSummary) bool { return q.Import != 0 && l.ID != q.Import }), err
}

// validText mends a file's name, which can be any bytes.
func validText(text string) string {
	if utf8.ValidString(text) { // several times quicker
		return text
	}
	return strings.ToValidUTF8(text, "\ufffd")
}

func importsColumns() []table.Column[*eventstore.ImportSummary] {
	type row = *eventstore.ImportSummary
	return []table.Column[row]{
		table.IDs("import", "its number", func(r *row) int64 { return (*r).ID }).Shown(),
		table.Times("recorded_at", "when it began", func(r *row) event.Time { return (*r).StartedAt }).Shown(),
		table.Times("ended_at", "when its last batch was stored", func(r *row) event.Time { return (*r).EndedAt }),
		table.Texts("source", "where it came from", func(r *row) string { return validText((*r).Origin) }).Shown(),
		table.Texts("options", "what was supplied with it, such as --account", func(r *row) string { return validText((*r).Options) }).Shown(),
		table.Totals("accepted", "events stored", func(r *row) int64 { return (*r).Accepted }).Shown(),
		table.Totals("duplicates", "events that were stored already", func(r *row) int64 { return (*r).Duplicates }).Shown(),
		table.Totals("skipped", "records of other kinds", func(r *row) int64 { return (*r).Skipped }).Shown(),
		table.Totals("rejected", "records that could not be read", func(r *row) int64 { return (*r).Rejected }).Shown(),
		table.IDs("first_position", "of the first event that it stored", func(r *row) int64 { return (*r).Positions[0] }),
		table.IDs("last_position", "of the last event that it stored", func(r *row) int64 { return (*r).Positions[1] }),
		table.Times("retracted_at", "when it was retracted", func(r *row) event.Time { return (*r).RetractedAt }).Shown(),
		table.Texts("reason", "why it was retracted", func(r *row) string { return (*r).Reason }).Shown(),
		table.Integers("withdrawn", "events that its retraction withdrew", func(r *row) (int64, bool) { return (*r).Withdrawn, (*r).RetractedAt != 0 }),
	}
}

type rejectionsRow struct {
	importID int64
	eventstore.RecordedRejection
}

func rejectionsRows(q *Query) (table.Source[rejectionsRow], error) {
	loads, err := q.loads()
	var rows []rejectionsRow
	for _, load := range loads {
		for _, rejection := range load.Rejections {
			rows = append(rows, rejectionsRow{load.ID, rejection})
		}
	}
	return table.Of(rows), err
}

func rejectionsColumns() []table.Column[rejectionsRow] {
	type row = rejectionsRow
	return []table.Column[row]{
		table.IDs("import", "the import that met it", func(r *row) int64 { return r.importID }).Shown(),
		table.Times("recorded_at", "when that was", func(r *row) event.Time { return r.RecordedAt }).Shown(),
		table.Texts("source", "the file, blob or message", func(r *row) string { return validText(r.Source) }).Shown(),
		table.IDs("line", "the line there", func(r *row) int64 { return r.Line }).Shown(),
		table.Texts("cause", "what is wrong with it", func(r *row) string { return r.Cause }).Shown(),
	}
}
