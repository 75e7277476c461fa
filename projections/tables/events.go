package tables

import (
	"context"
	"fmt"
	"strings"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
	"tidemark/projections"
	"tidemark/projections/table"
)

// Events is the log itself.
var Events = &Table{
	Name:    "events",
	Summary: "the stored events themselves, as evidence",
	About: "One row per event, in the order of the log. Each row that is read is checked against its hash: " +
		"where the log is damaged, the other events are still given, and then the damage is reported.",
	Params:     withFilters(fromParam, toParam, positionParam, importParam, standingParam, recordsParam),
	Shapes:     []Shape{shapeOf(eventsColumns(), askEvents).omitting(eventsOmits)},
	Audit:      true,
	Followable: true,
	isLight:    eventsAreLight,
}

var positionParam = &Param{
	Name: "position", Value: "N", Many: true,
	Help: "only these positions, such as 12,40-45",
	set: func(r *Request, value string) error {
		positions, err := ParsePositions(value)
		r.positions = eventstore.Union(append(r.positions, positions...))
		return err
	},
}

// ParsePositions reads positions and ranges with commas between, such as 12,40-45.
func ParsePositions(list string) (eventstore.Ranges, error) {
	var all []eventstore.Range
	for text := range strings.SplitSeq(list, ",") {
		positions, ok := parseRange(strings.TrimSpace(text))
		if !ok {
			return nil, fmt.Errorf("%q is not a position or a range such as 40-45", text)
		}
		all = append(all, positions)
	}
	return eventstore.Union(all), nil
}

func parseRange(text string) (positions eventstore.Range, ok bool) {
	firstText, lastText, isRange := strings.Cut(text, "-")
	if !isRange {
		lastText = firstText
	}
	first, firstErr := parseID(firstText)
	last, lastErr := parseID(lastText)
	return eventstore.Range{first, last}, firstErr == nil && lastErr == nil && first <= last
}

var standingParam = pairParam("standing", "standing events (the default), withdrawn ones, or both; withdrawn also shows the retractions",
	"standing", "withdrawn", func(r *Request) [2]*bool { return [2]*bool{&r.standing, &r.withdrawn} })

var recordsParam = pairParam("records", "whether to give the stored records and facts (default: yes)",
	"yes", "no", func(r *Request) [2]*bool { return [2]*bool{&r.withRecords, &r.withoutRecords} })

func (r *Request) omitsRecords() bool { return r.withoutRecords && !r.withRecords }

func askEvents(_ context.Context, r *Request) (*projections.Answer[projections.EventRow], error) {
	return r.View.Events(r.eventsQuestion())
}

// sortsByPosition reports whether events come in the order of the log or in its reverse, neither of which takes sorting.
func (r *Request) sortsByPosition() bool { return r.Sort == "position" || r.Sort == "-position" }

// eventsAreLight is true of a few positions, and of a short page that is a stretch of the log.
func eventsAreLight(r *Request, limit int) bool {
	const fewEvents = 10_000
	question := r.eventsQuestion()
	if question.Positions != nil {
		return question.Positions.Count() <= fewEvents
	}
	isStretch := question.SelectsAll() && (r.Sort == "" || r.sortsByPosition())
	return isStretch && limit > 0 && limit <= fewEvents
}

func (r *Request) eventsQuestion() projections.EventsQuestion {
	return projections.EventsQuestion{
		Filter:      r.Filter,
		Window:      r.Window,
		Positions:   r.positions,
		Import:      r.importID,
		Standing:    r.standing,
		Withdrawn:   r.withdrawn,
		ByPollTime:  r.ByPollTime,
		OmitRecords: r.omitsRecords(),
		NewestFirst: r.Sort == "-position",
	}
}

func eventsOmits(r *Request) []string {
	switch {
	case r.omitsRecords():
		return []string{"record", "fact"}
	case r.OmitFacts:
		return []string{"fact"}
	}
	return nil
}

func eventsColumns() []table.Column[projections.EventRow] {
	type row = projections.EventRow
	const kinds = "resize_start, resize_complete, create, delete_start, delete_complete, autoscale, snapshot, allocation, list, end, " +
		"task_wait, task_start, task_requeue, task_end, job_active, job_end, task_sums, heard, caught_up, loss, price, profile, poll_failure, " +
		"retraction or removal"
	return append(subjectColumns(func(r *row) *event.Subject { return r.Owner }),
		table.IDs("position", "its place in the log", func(r *row) int64 { return r.Position }).Shown(),
		table.Times("at", "when it happened; null for an undated start",
			func(r *row) event.Time { return r.At }).SplitBy(func(r *row) event.Time { return r.Newest() }).Shown(),
		table.Times("seen_at", "the poll's own time", func(r *row) event.Time { return r.Seen }),
		table.Times("recorded_at", "when the log took it", func(r *row) event.Time { return r.RecordedAt }),
		table.Texts("kind", kinds, func(r *row) string { return r.KindName() }).Shown(),
		table.Counts("size", "the size that it reports", func(r *row) event.Count { return r.Current.Total }).Shown(),
		table.Counts("target", "the target that it reports", func(r *row) event.Count { return r.Target.Total }).Shown(),
		table.Texts("source", "the file or stream that it came from", func(r *row) string { return validText(r.Source) }).Shown(),
		table.IDs("line", "its line there", func(r *row) int64 { return r.Line }).Shown(),
		table.IDs("import", "the import that stored it", func(r *row) int64 { return r.Import }),
		table.Flags("withdrawn", "whether a retraction has withdrawn it", func(r *row) event.Flag { return event.FlagOf(r.Withdrawn) }),
		table.Texts("record", "what was stored, as JSON text", func(r *row) string { return validText(r.Text) }),
		table.Texts("fact", "the event as it is stored, from which ingest loads it again", portableEvent),
	)
}

func portableEvent(r *projections.EventRow) string {
	if r.Retraction {
		return ""
	}
	return event.Portable(&r.Subject, &r.Event)
}
