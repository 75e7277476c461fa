package projections

import (
	"cmp"
	"slices"
	"sort"
	"sync/atomic"

	"tidemark/eventstore/event"
	"tidemark/projections/coverage"
	"tidemark/projections/fleet"
	"tidemark/projections/history"
	"tidemark/projections/quota"
	"tidemark/projections/table"
)

// QuotaQuestion asks how many cores each account's pools held at once.
type QuotaQuestion struct {
	Filter
	Window
}

// QuotaRow is the cores of one priority in a VM family, or in a whole account.
type QuotaRow struct {
	// Subject has no pool.
	event.Subject
	quota.Key
	// Limit is the last that was polled by the window's end or, with none, the first. LimitAt is the time of that poll.
	Limit   event.Count
	LimitAt event.Time
	// Peak and Wanted are unknown if only nodes of unknown cores were there.
	Peak, Wanted, Last event.Count
	PeakAt             event.Time
	Uncounted          int64
}

// Quota gives each account's rows.
func (v *View) Quota(question QuotaQuestion) (*Answer[QuotaRow], error) {
	q := v.newQuery(question.Filter, question.Window)
	scopes, members, err := q.poolsByScope()
	if q.Filter.Pools != nil {
		q.note("only the cores of the selected pools are counted, and the limits are for all of an account's")
	}
	var lacks quotaLacks
	appendScope := func(dst []QuotaRow, unit int) ([]QuotaRow, error) {
		return q.appendQuotas(dst, scopes[unit], members[scopes[unit]], &lacks)
	}
	done := func() error {
		lacks.note(q)
		return nil
	}
	return newAnswer(q, table.Source[QuotaRow]{Units: len(scopes), Append: appendScope, Done: done}, err)
}

// quotaLacks is what some account lacks. It is noted only at the end, so that the notes have a fixed order.
type quotaLacks struct {
	cores, limits atomic.Bool
}

func (l *quotaLacks) note(q *query) {
	if l.cores.Load() {
		q.note("the cores of some nodes are not known, so a peak may be higher: poll their pools and their region's VM sizes")
	}
	if l.limits.Load() {
		q.note("some accounts have no known limits: those come from a Batch account's own reply, unless its subscription's apply")
	}
}

func (q *query) appendQuotas(dst []QuotaRow, s *fleet.Scope, pools []*fleet.Pool, lacks *quotaLacks) ([]QuotaRow, error) {
	limits, err := limitsOf(s)
	if err != nil {
		return dst, err
	}
	uses, err := q.coresOf(s, pools, nil, q.From)
	var last quota.Limits
	for i := range limits {
		if i == 0 || limits[i].At < q.To {
			last = limits[i]
		}
	}
	for i := range uses {
		row := quotaRowOf(&uses[i])
		row.Subject = event.Subject{System: s.System(), Account: s.Account()}
		row.Limit = last.Cores[row.Key]
		if row.Limit.Known() {
			row.LimitAt = last.At
		}
		if row.Uncounted > 0 {
			lacks.cores.Store(true)
		}
		dst = append(dst, row)
	}
	if len(uses) > 0 && len(last.Cores) == 0 {
		lacks.limits.Store(true)
	}
	return dst, err
}

func quotaRowOf(use *quota.Use) QuotaRow {
	row := QuotaRow{Key: use.Key}
	var peak, wanted, last int64
	for _, level := range use.Levels {
		if level.Cores > peak {
			peak = level.Cores
			row.PeakAt = level.At
		}
		wanted = max(wanted, level.Wanted)
		last = level.Cores
		row.Uncounted = max(row.Uncounted, level.Uncounted)
	}
	if wanted > 0 {
		row.Peak = event.CountOf(peak)
		row.Wanted = event.CountOf(wanted)
		row.Last = event.CountOf(last)
	}
	return row
}

// poolsByScope returns the scopes of the selected pools, in order, and the selected pools of each.
func (q *query) poolsByScope() (scopes []*fleet.Scope, members map[*fleet.Scope][]*fleet.Pool, err error) {
	pools, err := q.pools()
	if err != nil {
		return nil, nil, err
	}
	members = map[*fleet.Scope][]*fleet.Pool{}
	for len(pools) > 0 {
		s, err := q.fleet.ScopeOf(pools[0])
		if err != nil {
			return nil, nil, err
		}
		first := pools[0]
		ofAccount := sort.Search(len(pools), func(i int) bool { return pools[i].Account != first.Account || pools[i].System != first.System })
		if members[s] == nil {
			scopes = append(scopes, s)
		}
		members[s] = append(members[s], pools[:ofAccount]...)
		pools = pools[ofAccount:]
	}
	return scopes, members, nil
}

// coresOf adds up some pools of a scope, from a time to the end of the window.
func (q *query) coresOf(s *fleet.Scope, pools []*fleet.Pool, limits []quota.Limits, from event.Time) ([]quota.Use, error) {
	if s.System().Traits().UnitVaries {
		return nil, nil // such a pool is a share of machines, and has none of its own
	}
	tally := quota.NewTally(coverage.Span{Since: from, Until: q.To})
	need := q.need(history.Sizes)
	need.From = from
	need.Soon = func(p *fleet.Pool) bool {
		_, isMember := slices.BinarySearchFunc(pools, p, fleet.Compare)
		return isMember
	}
	for _, p := range pools {
		f, err := q.fleet.Fold(p, need)
		if err == nil {
			err = tally.Add(f.History, s.VMSize)
		}
		if err != nil {
			return nil, err
		}
	}
	return tally.Uses(limits), nil
}

// limitsOf returns the quotas of a scope after each reply that spoke of them. A reply leaves standing what it does not give.
func limitsOf(s *fleet.Scope) (limits []quota.Limits, err error) {
	profiles, err := s.Profiles()
	var account event.AccountProfile
	for _, p := range profiles {
		if p.AllocationMode == "" && p.DedicatedCores == nil && p.SpotCores == nil && p.FamilyCores == nil {
			continue
		}
		account.AllocationMode = cmp.Or(p.AllocationMode, account.AllocationMode)
		account.DedicatedCores = cmp.Or(p.DedicatedCores, account.DedicatedCores)
		account.SpotCores = cmp.Or(p.SpotCores, account.SpotCores)
		account.FamiliesEnforced = cmp.Or(p.FamiliesEnforced, account.FamiliesEnforced)
		if p.FamilyCores != nil {
			account.FamilyCores = p.FamilyCores
		}
		limits = append(limits, quota.Limits{At: p.At, Event: p.Position, Cores: quotasInForce(&account)})
	}
	return limits, err
}

func quotasInForce(account *event.AccountProfile) map[quota.Key]event.Count {
	if account.AllocationMode == event.UserSubscription {
		return nil
	}
	cores := map[quota.Key]event.Count{}
	for priority, limit := range map[event.Priority]*int64{event.Dedicated: account.DedicatedCores, event.Spot: account.SpotCores} {
		if limit != nil {
			cores[quota.Key{Priority: priority}] = event.CountOf(*limit)
		}
	}
	for family, limit := range account.FamilyCores {
		name := fleet.FamilyKey(family)
		if name != "" && (account.FamiliesEnforced == nil || *account.FamiliesEnforced) {
			cores[quota.Key{Family: name, Priority: event.Dedicated}] = event.CountOf(limit)
		}
	}
	return cores
}
