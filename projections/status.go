package projections

import (
	"sync/atomic"

	"tidemark/eventstore/event"
)

// StatusFilter selects pools by their status.
type StatusFilter struct {
	// Statuses is empty for all.
	Statuses []event.Status
	// OmitDeleted leaves out the deleted pools, and notes how many there are.
	OmitDeleted bool
}

// selectByStatus returns the test of one query's pools. Any goroutine may call that, once for each pool.
func (q *query) selectByStatus(filter StatusFilter) func(event.Status) bool {
	var omitted atomic.Int64
	q.noteAtEnd = func() { q.noteOmitted(omitted.Load()) }
	return func(status event.Status) bool {
		if filter.OmitDeleted && status == event.Deleted {
			omitted.Add(1)
			return false
		}
		return wanted(filter.Statuses, status)
	}
}

func (q *query) noteOmitted(pools int64) {
	switch {
	case pools == 1:
		q.note("1 deleted pool is left out; --status all shows it")
	case pools > 1:
		q.note("%d deleted pools are left out; --status all shows them", pools)
	}
}
