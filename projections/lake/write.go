package lake

import (
	"context"
	"errors"
	"maps"
	"os"

	"github.com/apache/arrow/go/v15/arrow"

	"tidemark/eventstore/event"
	"tidemark/projections"
	"tidemark/projections/output"
	"tidemark/projections/table"
	"tidemark/projections/tables"
)

// question is the part of a table that a pass asks for.
type question struct {
	window projections.Window
	// firstMonth leaves out the rows of the months before it.
	firstMonth event.Time
}

// draftTable keeps the old files that cannot have changed, and goes over the rows of the others.
func (e *export) draftTable(ctx context.Context, t exported) error {
	// likely has the months that are written at once. Any other is written only after its digest has turned out to differ.
	var likely monthSet
	if t.monthColumn != "" {
		likely = maps.Clone(e.changes.events)
	}
	firstMonth := e.changes.histories
	oldFiles := e.old.filesOf(t.Table)
	for month, path := range oldFiles {
		if likely != nil && !e.isIntact(path) {
			likely[month] = true
			firstMonth = min(firstMonth, month)
		}
	}

	questions := []question{{}}
	isSettled := func(event.Time) bool { return false }
	switch {
	case t.reach == ownMonth:
		questions = nil
		for _, window := range likely.windows(e.view.Now) {
			questions = append(questions, question{window: window})
		}
		isSettled = func(month event.Time) bool { return !likely.has(month) }
	case t.reach == laterMonths && firstMonth != undated:
		// The window begins just before the month, since its first rows also show the pools that went long ago.
		questions = []question{{window: projections.Window{From: firstMonth - 1}, firstMonth: firstMonth}}
		isSettled = func(month event.Time) bool { return month < firstMonth }
	}
	for month, path := range oldFiles {
		if isSettled(month) && e.old.Files[path].Rows > 0 {
			e.next.Files[path] = e.old.Files[path]
		}
	}
	for _, q := range questions {
		if err := e.draftAnswer(ctx, t, q, likely); err != nil {
			return err
		}
	}
	return nil
}

// draftAnswer goes over the rows of a question until the next manifest has each of their months.
func (e *export) draftAnswer(ctx context.Context, t exported, q question, toWrite monthSet) error {
	for {
		p, err := e.newPass(ctx, t, q, toWrite)
		if err != nil {
			return err
		}
		toWrite, err = p.run(ctx)
		if err != nil || len(toWrite) == 0 {
			return err
		}
	}
}

func (e *export) draftEmptyFile(ctx context.Context, t exported) error {
	p, err := e.newPass(ctx, t, question{}, nil)
	if err != nil {
		return err
	}
	defer p.closeDrafts()
	if _, err := p.partOf(undated); err != nil {
		return err
	}
	_, err = p.finish()
	return err
}

// maxDrafts bounds the files that are open at once, each with a row group in memory. More take another pass.
const maxDrafts = 36

// pass is one reading of a table's rows. It digests each month that the next manifest lacks, and writes those in toWrite.
type pass struct {
	*export
	question
	table   exported
	rows    *table.Rows
	toWrite monthSet
	parts   map[event.Time]*part
	drafts  int
}

// part is the rows of one month.
type part struct {
	digest digest
	// draft and writer are nil if the rows are only digested.
	draft  *os.File
	writer *output.Writer
}

func (e *export) newPass(ctx context.Context, t exported, q question, toWrite monthSet) (*pass, error) {
	// Sizes are cut, so that each month has every pool that existed in it.
	// Costs are left out, since a new price would change every month.
	request := &tables.Request{View: e.view, Window: q.window, CutAtMonths: true, ByPollTime: true, OmitFacts: true, OmitCosts: true}
	answer, err := t.Answer(ctx, request)
	if err != nil {
		return nil, err
	}
	return &pass{export: e, question: q, table: t, rows: answer.Rows, toWrite: toWrite, parts: map[event.Time]*part{}}, nil
}

// run returns the months that differ from the old files, and that it did not write.
func (p *pass) run(ctx context.Context) (monthSet, error) {
	defer p.closeDrafts()
	listed := p.next.filesOf(p.table.Table)
	var months monthFinder
	split := table.Split{
		Column: p.table.monthColumn,
		PartOf: months.monthOf,
		Wants:  func(month event.Time) bool { return month >= p.firstMonth && listed[month] == "" },
	}
	if err := p.rows.Split(ctx, split, p.add); err != nil {
		return nil, err
	}
	return p.finish()
}

func (p *pass) add(month event.Time, record arrow.Record) error {
	part, err := p.partOf(month)
	if err != nil {
		return err
	}
	part.digest.add(record)
	if part.writer == nil {
		return nil
	}
	return part.writer.Write(record)
}

// partOf returns a month's part, which it begins if this is its first use.
func (p *pass) partOf(month event.Time) (*part, error) {
	if p.parts[month] != nil {
		return p.parts[month], nil
	}
	begun := &part{}
	p.parts[month] = begun
	if !p.toWrite.has(month) || p.drafts == maxDrafts {
		return begun, nil
	}
	p.drafts++
	var err error
	begun.draft, err = os.Create(p.draftOf(p.pathOf(p.table, month)))
	if err != nil {
		return nil, err
	}
	begun.writer, err = output.Parquet.NewWriter(begun.draft, p.rows)
	return begun, err
}

// finish lists each part that is unchanged or written in the next manifest, and returns the months of the others.
func (p *pass) finish() (unwritten monthSet, err error) {
	unwritten = monthSet{}
	for month, part := range p.parts {
		path := p.pathOf(p.table, month)
		old := p.old.Files[path]
		switch {
		case old.Digest == part.digest.String() && p.isIntact(path):
			p.next.Files[path] = old
		case part.writer == nil:
			unwritten[month] = true
		default:
			p.next.Files[path], err = part.finishDraft()
			if err != nil {
				return nil, err
			}
			p.drafted = append(p.drafted, path)
		}
	}
	return unwritten, nil
}

func (p *part) finishDraft() (file, error) {
	if err := errors.Join(p.writer.Close(), p.draft.Sync()); err != nil {
		return file{}, err
	}
	info, err := p.draft.Stat()
	if err != nil {
		return file{}, err
	}
	return file{Rows: p.digest.rows, Bytes: info.Size(), Digest: p.digest.String()}, nil
}

func (p *pass) closeDrafts() {
	for _, part := range p.parts {
		if part.draft != nil {
			_ = part.draft.Close() // a draft that is used has been synced
		}
	}
}
