package eventstore

import (
	"tidemark/eventstore/event"
	"tidemark/eventstore/internal/log"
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

	// brought has the events that it stored or repeated since it was last retracted. Saved summaries lack it.
	brought []Range
}

// RecordedRejection is a rejection with its source and the time of its noting.
type RecordedRejection struct {
	Rejection
	Source     string
	RecordedAt event.Time
}

// Imports returns the view's imports, oldest first.
func (v *View) Imports() ([]*ImportSummary, error) {
	saved, err := v.savedImports()
	if err != nil {
		return nil, err
	}
	all, err := v.importsAfter(saved, nil)
	return all.Imports, err
}

// importsAfter adds the rest of the view's rows to the summaries of its first ones, which it changes.
// It also gives those rows to held, unless that is nil.
func (v *View) importsAfter(earlier importsUpTo, held *holds) (importsUpTo, error) {
	imports := earlier.Imports
	byID := map[int64]*ImportSummary{}
	for _, summary := range imports {
		byID[summary.ID] = summary
	}
	mark, err := log.EachHeaderSince(v.store.reads, earlier.Mark, v.Rows(), func(e *log.Entry) error {
		if e.Kind == log.Removal {
			return nil
		}
		note, err := e.ReadNote()
		summary := byID[e.Import]
		if summary == nil {
			summary = &ImportSummary{ID: e.Import, Origin: e.Source, Options: note.Options, StartedAt: e.RecordedAt, EndedAt: e.RecordedAt}
			byID[e.Import] = summary
			imports = append(imports, summary)
		}
		summary.add(e, &note, v.Position())
		if held != nil {
			held.add(e, &note)
		}
		return err
	})
	return importsUpTo{Mark: mark, Imports: imports}, v.store.recordDamage(err)
}

func (s *ImportSummary) add(e *log.Entry, note *log.Note, upTo int64) {
	if e.Kind == log.Retraction {
		s.RetractedAt = e.RecordedAt
		s.Reason = note.Reason
		s.Withdrawn += note.Withdrawn.Count()
		s.brought = nil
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
	for _, run := range note.Repeated {
		s.brought = append(s.brought, run.Positions())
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
	s.brought = append(s.brought, stored)
}
