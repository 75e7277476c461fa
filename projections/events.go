package projections

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"sync"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
	"tidemark/projections/fleet"
	"tidemark/projections/table"
)

// EventsQuestion asks for stored events. Its window may run past the present, and has undated events only if both ends are open.
type EventsQuestion struct {
	Filter
	Window
	// Positions and Import select all if they are zero.
	Positions eventstore.Ranges
	Import    int64
	// Standing and Withdrawn select those events; retractions count as withdrawn. With neither, the standing ones are given.
	Standing, Withdrawn bool
	// ByPollTime has the window select a poll by its own time, and not by the transition that it shows.
	ByPollTime bool
	// OmitRecords leaves out the stored texts, which are most of the work.
	OmitRecords bool
	// NewestFirst reverses the order.
	NewestFirst bool
}

// SelectsAll reports whether the question is about every standing event, and no other.
func (q *EventsQuestion) SelectsAll() bool {
	return q.selectsAll() && q.isAllTime() && q.Positions == nil && q.Import == 0 && !q.Withdrawn
}

func (q *EventsQuestion) isAllTime() bool {
	return q.From == 0 && (q.To == 0 || q.To == event.Forever)
}

// EventRow is an event, whose Subject is as it is stored.
type EventRow struct {
	*eventstore.Record
	// Owner names its pool as the other tables do.
	Owner     *event.Subject
	Withdrawn bool
}

// eventBatchRows keeps a batch's text within Arrow's 2 GiB, at 1 MiB a record.
const eventBatchRows = 1024

// Events gives events in the order of the log. Where that is damaged, it gives the others, and the damage as the error at the end.
func (v *View) Events(question EventsQuestion) (*Answer[EventRow], error) {
	question.Standing = question.Standing || !question.Withdrawn
	question.To = cmp.Or(question.To, event.Forever)
	q := v.newQuery(question.Filter, question.Window)
	e := &eventReader{query: q, question: question, owners: map[event.Subject]*shownOwner{}}
	logRows, positions, err := e.search()
	if err != nil {
		return nil, err
	}
	e.records = v.Log.NewRecordReader(eventstore.Detail(!question.OmitRecords), positions)
	answer := &Answer[EventRow]{Source: e.sourceOf(logRows), query: q}
	if question.SelectsAll() {
		count, known := v.Log.StandingEvents()
		answer.Count = int(count)
		answer.Counted = known
	}
	return answer, nil
}

// sourceOf makes a unit of each row of the log. A cursor goes by the row's number, since later loads change which rows are read.
func (e *eventReader) sourceOf(logRows []int64) table.Source[EventRow] {
	source := table.Source[EventRow]{
		Units:     len(logRows),
		UnitIDs:   logRows,
		BatchRows: eventBatchRows,
		TextBytes: func(r *EventRow) int { return len(r.Text) },
		Append:    func(dst []EventRow, unit int) ([]EventRow, error) { return e.appendEvents(dst, logRows[unit]) },
		Done:      e.damage,
	}
	if !e.question.NewestFirst {
		return source
	}
	slices.Reverse(logRows)
	source.UnitIDs = make([]int64, len(logRows))
	for unit, logRow := range logRows {
		source.UnitIDs[unit] = e.query.Log.Rows() - logRow
	}
	return source
}

// eventReader reads the events of one question from the log.
type eventReader struct {
	query    *query
	question EventsQuestion
	records  *eventstore.RecordReader

	mu      sync.Mutex
	owners  map[event.Subject]*shownOwner
	damages eventstore.Damages
	// noIndex is set where the log is too damaged to rebuild one. Events then keep the scope that they name.
	noIndex bool
}

// shownOwner is what the rows of one subject have in common.
type shownOwner struct {
	subject    event.Subject
	isSelected bool
}

func (e *eventReader) damage() error {
	slices.SortFunc(e.damages, func(a, b *eventstore.Damage) int { return cmp.Compare(a.Row, b.Row) })
	// A sorted page reads the row of its cursor twice.
	e.damages = slices.CompactFunc(e.damages, func(a, b *eventstore.Damage) bool { return *a == *b })
	return e.damages.Err()
}

func isDamage(err error) bool {
	var one *eventstore.Damage
	var many eventstore.Damages
	return errors.As(err, &one) || errors.As(err, &many)
}

// search returns the rows of the log that may hold a wanted event and, where they are known, the positions of those events.
// Without a sound index it gives all rows, so that a damaged log is still read.
func (e *eventReader) search() (logRows []int64, positions eventstore.Ranges, err error) {
	log := e.query.Log
	if e.question.Positions != nil {
		logRows, err = log.RowsWith(e.question.Positions)
		return logRows, e.question.Positions, err
	}
	logRows, positions, err = e.searchIndex()
	if isDamage(err) {
		return slices.Collect(log.RowsFrom(1)), nil, nil
	}
	return logRows, positions, err
}

// searchIndex goes by the selected pools if they have few enough events, and otherwise by the window.
func (e *eventReader) searchIndex() (logRows []int64, positions eventstore.Ranges, err error) {
	log := e.query.Log
	q := &e.question
	if q.Pools != nil && !q.ByPollTime {
		positions, err = e.positionsOfPools()
		if err == nil {
			logRows, err = log.RowsWith(positions)
			return logRows, positions, err
		}
		if !errors.Is(err, eventstore.ErrTooManyEvents) {
			return nil, nil, err
		}
	}
	switch {
	case q.isAllTime():
		return slices.Collect(log.RowsFrom(1)), nil, nil
	case q.ByPollTime:
		logRows, err = log.RowsBetween(q.From, q.To)
	default:
		logRows, err = log.RowsAt(q.From, q.To)
	}
	return logRows, nil, err
}

// fewEvents are always worth looking up in the index. It is a variable for the sake of tests.
var fewEvents int64 = 256 << 10

// positionsOfPools gives at least those of the selected pools' events and tasks in the window.
func (e *eventReader) positionsOfPools() (eventstore.Ranges, error) {
	q := e.query
	positions, err := q.Log.PositionsOf(eventstore.PoolSearch{
		Names:   q.plainNames(),
		Selects: func(pool string) bool { return q.selectsName(strings.ToLower(pool)) },
		From:    e.question.From,
		To:      e.question.To,
		// Beyond that, nearly every row has one of them.
		MostEvents: max(fewEvents, q.Log.Position()/4),
	})
	if err != nil {
		return nil, err
	}
	_, err = q.pools() // for its notes on names that match nothing
	return positions, err
}

func (q *EventsQuestion) inWindow(e *event.Event) bool {
	t := e.At
	if q.ByPollTime {
		t = e.Newest()
	}
	if t == 0 {
		return q.isAllTime()
	}
	return q.From <= t && t < q.To
}

// wants applies all of the question that needs no look-up of the record's pool.
func (e *eventReader) wants(r *eventstore.Record) bool {
	q := &e.question
	withdrawn := r.Retraction || e.query.Log.Withdrawn(r.Position)
	switch {
	case withdrawn && !q.Withdrawn, !withdrawn && !q.Standing:
		return false
	case !q.inWindow(&r.Event):
		return false
	case q.Import != 0 && r.Import != q.Import:
		return false
	case q.Positions != nil && !q.Positions.Contains(r.Position):
		return false
	case r.Retraction:
		return e.query.selectsAll()
	case len(q.Pools) > 0:
		return r.Pool != "" && e.query.selectsName(strings.ToLower(r.Pool))
	}
	return true
}

// appendEvents adds the wanted events of one row of the log.
func (e *eventReader) appendEvents(dst []EventRow, logRow int64) ([]EventRow, error) {
	records, err := e.records.Records(logRow, e.wants)
	if e.question.NewestFirst {
		slices.Reverse(records)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if err := e.damages.Collect(err); err != nil {
		return dst, err
	}
	dst = slices.Grow(dst, len(records))
	for i := range records {
		r := &records[i]
		row := EventRow{Record: r, Owner: &r.Subject, Withdrawn: e.query.Log.Withdrawn(r.Position)}
		if r.Retraction {
			dst = append(dst, row)
			continue
		}
		own, err := e.ownerOf(r.Subject)
		if err != nil {
			return dst, err
		}
		if own.isSelected {
			row.Owner = &own.subject
			dst = append(dst, row)
		}
	}
	return dst, nil
}

// ownerOf needs the lock.
func (e *eventReader) ownerOf(subject event.Subject) (*shownOwner, error) {
	shown := e.owners[subject]
	if shown != nil {
		return shown, nil
	}
	own, err := e.lookUp(subject)
	if err != nil {
		return nil, err
	}
	shown = &shownOwner{subject: own.subject(subject.System), isSelected: e.query.selects(own.pool)}
	e.owners[subject] = shown
	return shown, nil
}

// lookUp is lookUpOwner for a log that may be damaged.
func (e *eventReader) lookUp(subject event.Subject) (owner, error) {
	asNamed := owner{pool: fleet.Unstored(subject), name: subject.Pool}
	if e.noIndex {
		return asNamed, nil
	}
	own, err := lookUpOwner(e.query.fleet, subject)
	if !isDamage(err) {
		return own, err
	}
	e.noIndex = true
	// Most damage is reported with its row. This also covers rows that are missing from the end.
	var damage *eventstore.Damage
	if errors.As(err, &damage) {
		e.damages = append(e.damages, damage)
	}
	return asNamed, nil
}
