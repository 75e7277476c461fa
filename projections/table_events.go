package projections

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
	"tidemark/projections/fleet"
	"tidemark/projections/table"
)

var (
	positionParam = &Param{Name: "position", Value: "N", Help: "only these positions, such as 12,40-45", Many: true, set: func(q *Query, value string) error {
		for part := range strings.SplitSeq(value, ",") {
			firstText, lastText, isRange := strings.Cut(strings.TrimSpace(part), "-")
			if !isRange {
				lastText = firstText
			}
			first, err1 := parseID(firstText)
			last, err2 := parseID(lastText)
			if err1 != nil || err2 != nil || last < first {
				return fmt.Errorf("%q is not a position or a range such as 40-45", part)
			}
			q.Positions = q.Positions.With(eventstore.Range{first, last})
		}
		return nil
	}}
	importParam = &Param{Name: "import", Value: "N", Help: "only this import", set: func(q *Query, value string) (err error) {
		q.Import, err = parseID(value)
		return err
	}}
	recordsParam   = choiceParam("records", "whether to give the stored records (default: yes)", []string{"yes", "no"})
	withdrawnParam = choiceParam("standing", "standing events (the default), withdrawn ones, or both; withdrawn also shows the retractions", []string{"standing", "withdrawn"})
)

func parseID(text string) (int64, error) {
	id, err := strconv.ParseInt(text, 10, 62)
	if err != nil || id < 1 {
		return 0, fmt.Errorf("%q is not a number from 1 up", text)
	}
	return id, nil
}

var eventsTable = &Table{
	Name:    "events",
	Summary: "the stored events themselves, as evidence",
	About: "One row per event, in the order of the log. Each row that is read is checked against its hash: " +
		"where the log is damaged, the other events are still given, and then the damage is reported.",
	Params: withFilters(fromParam, toParam, positionParam, importParam, withdrawnParam, recordsParam),
	Shapes: []Shape{shapeOf(eventsColumns, eventsRows)},
}

type eventsRow struct {
	eventstore.Record
	withdrawn bool
}

// eventBatchRows keeps a batch's text within Arrow's 2 GiB, at 1 MiB a record.
const eventBatchRows = 1024

func eventsRows(q *Query) (table.Source[eventsRow], error) {
	if !q.wants(recordsParam, "yes") {
		q.omit("record")
	}
	e := &eventReader{q: q, pools: map[event.Subject]*fleet.Folded{}}
	rows, err := e.rowsToRead()
	return table.Source[eventsRow]{
		Units: len(rows), BatchRows: eventBatchRows,
		Append: func(dst []eventsRow, unit int) ([]eventsRow, error) { return e.append(dst, rows[unit]) },
		Done: func() error {
			slices.SortFunc(e.damages, func(a, b *eventstore.Damage) int { return cmp.Compare(a.Row, b.Row) })
			return e.damages.Err()
		},
	}, err
}

// eventReader reads events from the log, and names each by the pool that it belongs to.
type eventReader struct {
	q *Query

	mu      sync.Mutex
	pools   map[event.Subject]*fleet.Folded
	damages eventstore.Damages
	// noIndex is set where the log is too damaged to rebuild one. Events then keep the scope that they name.
	noIndex bool
}

func (e *eventReader) wants(standing string) bool {
	chosen := e.q.chosen[withdrawnParam.Name]
	return slices.Contains(chosen, standing) || chosen == nil && standing == "standing"
}

func isDamage(err error) bool {
	var one *eventstore.Damage
	var many eventstore.Damages
	return errors.As(err, &one) || errors.As(err, &many)
}

// rowsToRead narrows the log down by the positions, or by the events of a few pools.
func (e *eventReader) rowsToRead() ([]int64, error) {
	const maxLookedUp = 256 << 10
	q := e.q
	if q.Positions != nil {
		return q.view.RowsWith(q.Positions)
	}
	everything := slices.Collect(q.view.RowsFrom(1))
	if q.Pools == nil || e.wants("withdrawn") {
		return everything, nil
	}
	pools, err := q.pools()
	var positions []int64
	for _, p := range pools {
		if len(positions)+int(p.Weight()) > maxLookedUp {
			return everything, nil
		}
		err = cmp.Or(err, p.WithEvents(q.selects, func(events []event.Event, _ string) error {
			for i := range events {
				if q.inWindow(events[i].At) {
					positions = append(positions, events[i].Position)
				}
			}
			return nil
		}))
	}
	if isDamage(err) {
		return everything, nil
	} else if err != nil {
		return nil, err
	}
	return q.view.RowsWith(eventstore.RangesOf(positions))
}

// inWindow holds for an unknown time only if there is no window.
func (q *Query) inWindow(t event.Time) bool {
	return t >= q.From && t < q.askedTo && (t != 0 || q.askedTo == event.Forever)
}

func (e *eventReader) append(dst []eventsRow, row int64) ([]eventsRow, error) {
	q := e.q
	var lookupErr error
	local := map[event.Subject]*fleet.Folded{}
	records, err := q.view.Records(row, eventstore.Detail(!q.omits["record"]), func(r *eventstore.Record) bool {
		standing := "standing"
		if r.Retraction || q.view.Withdrawn(r.Position) {
			standing = "withdrawn"
		}
		if !e.wants(standing) || !q.inWindow(r.At) || q.Import != 0 && r.Import != q.Import || q.Positions != nil && !q.Positions.Contains(r.Position) {
			return false
		}
		if r.Retraction {
			return !q.filtered()
		}
		if q.Pools != nil && r.Pool == "" || q.Pools != nil && !slices.ContainsFunc(q.Pools, func(pattern string) bool { return matchName(pattern, strings.ToLower(r.Pool)) }) {
			return false
		}
		pool := local[r.Subject]
		if pool == nil {
			var err error
			pool, err = e.poolOf(r.Subject)
			local[r.Subject], lookupErr = pool, cmp.Or(lookupErr, err)
		}
		r.Account, r.Pool = pool.Account, pool.Name
		return !q.filtered() || q.selects(pool.Pool)
	})
	dst = slices.Grow(dst, len(records))
	for i := range records {
		dst = append(dst, eventsRow{records[i], q.view.Withdrawn(records[i].Position)})
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	return dst, cmp.Or(e.damages.Collect(err), lookupErr)
}

// poolOf returns the pool, without its history, that a subject's events belong to. It never returns nil.
func (e *eventReader) poolOf(subject event.Subject) (*fleet.Folded, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if known := e.pools[subject]; known != nil {
		return known, nil
	}
	alone := &fleet.Folded{Pool: fleet.Unstored(subject), Name: subject.Pool}
	e.pools[subject] = alone
	if e.noIndex {
		return alone, nil
	}
	s, err := e.q.fleet.InShard(eventstore.ShardOf(subject.Pool))
	if err == nil && subject.Pool == "" {
		alone.Account, err = e.q.fleet.AccountOf(&subject)
	}
	for i := 0; err == nil && i < len(s); i++ {
		p := s[i]
		if !p.Holds(subject) {
			continue
		}
		if alone.Pool = p; p.HasSeveralSpellings() {
			err = p.WithEvents(func(*fleet.Pool) bool { return false }, func(_ []event.Event, name string) error {
				alone.Name = name
				return nil
			})
		}
	}
	if e.noIndex = isDamage(err); e.noIndex {
		// Most damage is reported with its row. This also covers rows that are missing from the end.
		if cut := (*eventstore.Damage)(nil); errors.As(err, &cut) {
			e.damages = append(e.damages, cut)
		}
		return alone, nil
	}
	return alone, err
}

func eventsColumns() []table.Column[eventsRow] {
	type row = eventsRow
	return append(subjectColumns(func(r *row) *event.Subject { return &r.Subject }),
		table.IDs("position", "its place in the log", func(r *row) int64 { return r.Position }).Shown(),
		table.Times("at", "when it happened; null for an undated start", func(r *row) event.Time { return r.At }).Shown(),
		table.Times("seen_at", "the poll's own time", func(r *row) event.Time { return r.Seen }),
		table.Times("recorded_at", "when the log took it", func(r *row) event.Time { return r.RecordedAt }),
		table.Texts("kind", "resize_start, resize_complete, create, delete_start, delete_complete, autoscale, snapshot, allocation, list, end, caught_up or retraction", func(r *row) string { return r.KindName() }).Shown(),
		table.Counts("size", "the size that it reports", func(r *row) event.Count { return r.Current.Total }).Shown(),
		table.Counts("target", "the target that it reports", func(r *row) event.Count { return r.Target.Total }).Shown(),
		table.Texts("source", "the file or stream that it came from", func(r *row) string { return validText(r.Source) }).Shown(),
		table.IDs("line", "its line there", func(r *row) int64 { return r.Line }).Shown(),
		table.IDs("import", "the import that stored it", func(r *row) int64 { return r.Import }),
		table.Flags("withdrawn", "whether a retraction has withdrawn it", func(r *row) event.Flag { return event.FlagOf(r.withdrawn) }),
		table.Texts("record", "what was stored, as JSON text", func(r *row) string { return validText(r.Text) }),
	)
}
