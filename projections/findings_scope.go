package projections

import (
	"slices"

	"tidemark/eventstore/event"
	"tidemark/projections/finding"
	"tidemark/projections/fleet"
	"tidemark/projections/quota"
)

// appendScopeFindings adds the findings about the selected pools' scopes.
// A question about certain pools has none.
func (q *findingsQuery) appendScopeFindings(dst []FindingRow) ([]FindingRow, error) {
	if q.Filter.Pools != nil {
		return dst, nil
	}
	scopes, members, err := q.poolsByScope()
	if err != nil {
		return dst, err
	}
	for _, s := range scopes {
		collected, err := s.Coverage()
		if err != nil {
			return dst, err
		}
		checked := finding.Scope{Scope: collected, Thresholds: q.thresholds, HasPools: func() (has bool) {
			has, err = q.anyExists(members[s])
			return has
		}}
		checked.Quotas, err = q.quotasOf(s, members[s], collected.Newest)
		if err != nil {
			return dst, err
		}
		found := finding.FindInScope(checked, q.kinds, q.now)
		if err != nil {
			return dst, err
		}
		subject := findingSubject{
			Subject:      event.Subject{System: s.System(), Account: s.Account()},
			idAccount:    s.LastingName(),
			confirmedAt:  q.now, // it is the clock that shows a silence to last
			scopeHeardAt: collected.Newest,
		}
		dst = q.appendWanted(dst, subject, found)
	}
	return dst, nil
}

// quotasOf returns the use of a scope's quotas, if any are known. For what lasts at present, it goes back only as far as that does.
func (q *findingsQuery) quotasOf(s *fleet.Scope, pools []*fleet.Pool, newest event.Time) ([]quota.Use, error) {
	if !slices.ContainsFunc(q.kinds, func(k *finding.Kind) bool { return k.NeedsQuotas }) {
		return nil, nil
	}
	limits, err := limitsOf(s)
	if err != nil || len(limits) == 0 {
		return nil, err
	}
	var from event.Time
	if q.onlyAsksNow() {
		from = min(newest, q.now)
	}
	for back := q.thresholds.HabitPause + event.Day; ; back *= 4 {
		uses, err := q.coresOf(s, pools, limits, from)
		if err != nil || from == 0 || finding.NearQuotaSince(uses, q.thresholds).Sub(from) > q.thresholds.HabitPause {
			return uses, err
		}
		from = max(0, from.Add(-back))
	}
}

// anyExists reports whether one of the pools is not deleted.
func (q *findingsQuery) anyExists(pools []*fleet.Pool) (bool, error) {
	for _, p := range pools {
		folded, err := q.fleet.Fold(p, needAt(0))
		if err != nil {
			return false, err
		}
		// A deletion that had begun is over by the time that a feed is overdue.
		point := folded.StateAt(0)
		if point != nil && point.Status != event.Deleted && point.Status != event.Deleting {
			return true, nil
		}
	}
	return false, nil
}
