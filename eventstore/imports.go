package eventstore

import (
	"cmp"
	"slices"

	"tidemark/eventstore/event"
	"tidemark/eventstore/internal/log"
	"tidemark/internal/codec"
)

// ImportSummary is what the log says of one import.
type ImportSummary struct {
	ID                                      int64
	Origin, Options                         string
	StartedAt, EndedAt                      event.Time
	Accepted, Duplicates, Skipped, Rejected int64
	// Positions spans the events that it stored. Those of other imports may lie between.
	Positions  Range
	Rejections []RecordedRejection

	RetractedAt event.Time
	Reason      string
	Withdrawn   int64
	// Retraction is the position of its last retraction, or 0.
	Retraction int64
}

// RecordedRejection is a rejection with its source and the time of its noting.
type RecordedRejection struct {
	Rejection
	Source     string
	RecordedAt event.Time
}

// Imports returns the view's imports, oldest first.
func (v *View) Imports() ([]*ImportSummary, error) {
	list := &importList{upTo: v.Position()}
	_, err := v.gather(list)
	summaries := make([]*ImportSummary, len(list.summaries))
	for i := range summaries {
		summaries[i] = &list.summaries[i]
	}
	return summaries, err
}

// importList is the digest that has the imports' summaries, in the order of their numbers.
type importList struct {
	summaries []ImportSummary
	// upTo is the position of the view, which may lie within its last row.
	upTo int64
}

func (*importList) series() string { return "imports/1" }

func (l *importList) reset() { l.summaries = nil }

func (l *importList) add(e *log.Entry, note *log.Note) {
	i, found := slices.BinarySearchFunc(l.summaries, e.Import, func(s ImportSummary, id int64) int { return cmp.Compare(s.ID, id) })
	if !found {
		opened := ImportSummary{ID: e.Import, Origin: e.Source, Options: note.Options, StartedAt: e.RecordedAt, EndedAt: e.RecordedAt}
		l.summaries = slices.Insert(l.summaries, i, opened)
	}
	l.summaries[i].add(e, note, l.upTo)
}

func (l *importList) describe(c *codec.Codec) {
	codec.List(c, &l.summaries, func(s, previous *ImportSummary) {
		codec.Delta(c, &s.ID, previous.ID)
		codec.Text(c, &s.Origin)
		codec.Text(c, &s.Options)
		codec.Delta(c, &s.StartedAt, previous.StartedAt)
		codec.Delta(c, &s.EndedAt, s.StartedAt)
		codec.Delta(c, &s.Positions[0], previous.Positions[1])
		codec.Delta(c, &s.Positions[1], s.Positions[0])
		for _, n := range []*int64{&s.Accepted, &s.Duplicates, &s.Skipped, &s.Rejected, &s.Withdrawn, &s.Retraction} {
			codec.Int(c, n)
		}
		codec.Int(c, &s.RetractedAt)
		codec.Text(c, &s.Reason)
		codec.List(c, &s.Rejections, func(r, _ *RecordedRejection) {
			codec.Int(c, &r.Line)
			codec.Text(c, &r.Cause)
			codec.Text(c, &r.Source)
			codec.Delta(c, &r.RecordedAt, s.StartedAt)
		})
	})
}

func (s *ImportSummary) add(e *log.Entry, note *log.Note, upTo int64) {
	if e.Kind == log.Retraction {
		s.RetractedAt = e.RecordedAt
		s.Reason = note.Reason
		s.Withdrawn += note.Withdrawn.Count()
		s.Retraction = e.Position
		return
	}
	s.EndedAt = e.RecordedAt
	s.Duplicates += note.Duplicates
	s.Skipped += note.Skipped
	s.Rejected += note.Rejected
	for _, r := range note.Rejections {
		s.Rejections = append(s.Rejections, RecordedRejection{r, e.Source, e.RecordedAt})
	}
	if e.Count == 0 {
		return
	}
	stored := Range{e.Positions()[0], min(e.Position, upTo)}
	if s.Accepted == 0 {
		s.Positions[0] = stored[0]
	}
	s.Positions[1] = stored[1]
	s.Accepted += stored[1] - stored[0] + 1
}
