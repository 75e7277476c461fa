// Package projections answers questions from a store.
//
// Each table is declared once, with its parameters and columns; the subcommands, the routes,
// the OpenAPI document and the reference page all follow from Tables.
package projections

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
	"tidemark/eventstore/price"
	"tidemark/projections/fleet"
	"tidemark/projections/history"
	"tidemark/projections/table"
)

// Table is one kind of answer.
type Table struct {
	Name string
	// Summary is a phrase, and About a few sentences.
	Summary, About string
	Params         []*Param
	// Priced says that the table has more to say if the Reader has Prices.
	Priced bool
	// Shapes are tried in order; the last has no condition.
	Shapes []Shape
}

// Shape is one set of columns that a table can have.
type Shape struct {
	// When says in words what applies checks.
	When    string
	applies func(*Query) bool
	// Fields has every column, also those that only some groupings give.
	Fields []table.Field
	open   func(*Query) (*table.Rows, error)
}

// shapeOf declares a shape from its columns and the source of its rows.
func shapeOf[R any](columns func() []table.Column[R], source func(*Query) (table.Source[R], error)) Shape {
	all := columns()
	return Shape{Fields: table.Fields(all), open: func(q *Query) (*table.Rows, error) {
		rows, err := source(q)
		if err != nil {
			return nil, err
		}
		columns := slices.DeleteFunc(slices.Clone(all), func(c table.Column[R]) bool { return q.omits[c.Name] })
		if name, descending := strings.CutPrefix(q.Sort, "-"); q.Sort != "" {
			i := slices.IndexFunc(columns, func(c table.Column[R]) bool { return c.Name == name && c.Kind.Sortable() })
			if i < 0 {
				return nil, &ParamError{sortParam.Name, fmt.Sprintf("this table cannot be sorted by %q", name)}
			}
			if rows, q.total, err = table.Sorted(q.ctx, rows, columns[i], descending); err != nil {
				return nil, err
			}
		}
		return table.New(columns, rows), nil
	}}
}

func (s Shape) when(words string, applies func(*Query) bool) Shape {
	s.When, s.applies = words, applies
	return s
}

// Tables lists every table.
var Tables = []*Table{poolsTable, stateTable, sizesTable, totalsTable, nodesTable, resizesTable, durationsTable, usageTable, findingsTable, coverageTable, Explain, eventsTable, importsTable, rejectionsTable}

// TableNamed returns the table of that name, or nil.
func TableNamed(name string) *Table {
	if i := slices.IndexFunc(Tables, func(t *Table) bool { return t.Name == name }); i >= 0 {
		return Tables[i]
	}
	return nil
}

// Config tunes a Reader. The zero value suits a single question.
type Config struct {
	// KeepEvents bounds what stays in memory between questions: the histories of so many events, or five times as many unfolded.
	KeepEvents int64
	// Prices is nil if there are none.
	Prices price.List
}

// Reader answers questions. It is safe for concurrent use, and sees the writes of every process.
type Reader struct {
	store  *eventstore.Store
	config Config
	fleets *fleet.Reader
}

// NewReader returns a Reader of store.
func NewReader(store *eventstore.Store, config Config) *Reader {
	return &Reader{store: store, config: config, fleets: fleet.NewReader(store, config.KeepEvents)}
}

// Anchor fixes the log and the clock that an answer rests on, so that all its pages agree.
type Anchor struct {
	Rows     int64      `json:"n"`
	Position int64      `json:"p"`
	Now      event.Time `json:"t"`
}

// Answer is a table's rows for one request.
type Answer struct {
	*table.Rows
	Anchor Anchor
	query  *Query
}

// Notes returns what the asker should know beside the rows. It is complete once those are computed.
func (a *Answer) Notes() []string { return a.query.notes() }

// Total returns the number of rows on all pages, which is known only for a sorted answer.
func (a *Answer) Total() (rows int, known bool) { return a.query.total, a.query.Sort != "" }

// Priced reports whether the Reader has prices.
func (r *Reader) Priced() bool { return r.config.Prices != nil }

// Present returns the view that a question would be answered from now.
func (r *Reader) Present() (*eventstore.View, error) {
	present, err := r.fleets.Present()
	if err != nil {
		return nil, err
	}
	return present.View(), nil
}

// View returns the view that the parameter known_at picks, or the present one.
func (r *Reader) View(ctx context.Context, params url.Values) (*eventstore.View, error) {
	q, err := r.prepare(ctx, []*Param{knownAtParam}, params, nil)
	if err != nil {
		return nil, err
	}
	return q.view, nil
}

// Warm reads and folds as much as the Reader keeps, so that the first question is as quick as the next.
func (r *Reader) Warm(ctx context.Context) error {
	q, err := r.prepare(ctx, nil, nil, nil)
	if err != nil {
		return err
	}
	errFull := errors.New("the budget is spent")
	source, err := perPool(q, history.Everything, func(dst []struct{}, f *fleet.Folded) ([]struct{}, error) {
		if !f.IsKept() {
			return dst, errFull
		}
		return dst, nil
	})
	if err == nil {
		err = table.Each(ctx, source, func([]struct{}) {})
	}
	if errors.Is(err, errFull) {
		return nil
	}
	return err
}

// Ask checks a request, and prepares its answer. anchor is nil but for a later page.
// A fault in the request is a ParamError.
func (r *Reader) Ask(ctx context.Context, t *Table, params url.Values, anchor *Anchor) (*Answer, error) {
	q, err := r.prepare(ctx, t.Params, params, anchor)
	if err != nil {
		return nil, err
	}
	shape := t.Shapes[slices.IndexFunc(t.Shapes, func(s Shape) bool { return s.applies == nil || s.applies(q) })]
	rows, err := shape.open(q)
	if err != nil {
		return nil, err
	}
	return &Answer{Rows: rows, Anchor: Anchor{q.view.Rows(), q.view.Position(), q.Now}, query: q}, nil
}

// Check returns the ParamError that Ask would, as far as that needs no store.
func Check(declared []*Param, params url.Values) error {
	return (&Query{Now: event.Now()}).parse(declared, params)
}

func (r *Reader) prepare(ctx context.Context, declared []*Param, params url.Values, anchor *Anchor) (*Query, error) {
	present, err := r.fleets.Present()
	if err != nil {
		return nil, err
	}
	q := &Query{ctx: ctx, reader: r, view: present.View(), Now: event.Now()}
	if anchor != nil {
		q.Now = anchor.Now
		if q.view, err = q.view.AtRow(anchor.Rows, anchor.Position); errors.Is(err, eventstore.ErrFuturePosition) {
			err = &ParamError{"cursor", "it is not of this store"}
		}
	} else if knownAt := params.Get(knownAtParam.Name); knownAt != "" {
		err = q.goBack(knownAt)
	}
	if err != nil {
		return nil, err
	}
	if q.fleet, err = present.At(q.view); err != nil {
		return nil, err
	}
	return q, q.parse(declared, params)
}

// goBack moves the view and the clock to a position or a time.
func (q *Query) goBack(knownAt string) error {
	position, at, err := parseKnownAt(knownAt, q.Now)
	switch {
	case err != nil:
		return &ParamError{knownAtParam.Name, err.Error()}
	case at != 0:
		q.Now = at
		q.view, err = q.view.AtTime(at)
		return err
	}
	view, err := q.view.AtPosition(position)
	if errors.Is(err, eventstore.ErrFuturePosition) {
		return &ParamError{knownAtParam.Name, err.Error()}
	} else if err != nil {
		return err
	}
	q.view, q.Now = view, max(1, view.RecordedAt())
	return nil
}

func parseKnownAt(text string, now event.Time) (position int64, at event.Time, err error) {
	if position, err = strconv.ParseInt(text, 10, 64); err == nil && position >= 0 {
		return position, 0, nil
	}
	if at, err = event.ParseTime(text, now); err != nil {
		return 0, 0, fmt.Errorf("%w, nor a position", err)
	}
	return 0, at, nil
}
