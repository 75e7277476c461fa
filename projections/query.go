package projections

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
	"tidemark/projections/fleet"
	"tidemark/projections/history"
	"tidemark/projections/table"
)

// Query is a checked request, and the view that answers it.
type Query struct {
	// Now is the present or, as known at some time, that time.
	Now event.Time
	// Pools and Accounts are in lower case.
	Pools, Accounts []string
	// From is 0 and To is Forever unless they are given.
	// To and At are no later than Now, and askedTo is To as it was given.
	From, To, At event.Time
	askedTo      event.Time
	// asOf is the time as of which silences are judged, if that is later than a scope's newest record.
	asOf      event.Time
	Step      event.Duration
	Positions eventstore.Ranges
	Import    int64
	// Sort is a column, after a minus sign for descending order. total counts the rows once they are sorted.
	Sort  string
	total int
	// chosen has the values of each choiceParam.
	chosen     map[string][]string
	thresholds map[*Param]int64
	// omits names the columns that this answer does not have.
	omits map[string]bool

	ctx    context.Context //nolint:containedctx // a Query lives for one request
	reader *Reader
	view   *eventstore.View
	fleet  *fleet.Fleet

	mu      sync.Mutex
	remarks []string
}

// wants reports whether a choiceParam lets a value through.
func (q *Query) wants(p *Param, value string) bool {
	chosen := q.chosen[p.Name]
	return chosen == nil || slices.Contains(chosen, value)
}

func (q *Query) omit(columns ...string) {
	if q.omits == nil {
		q.omits = map[string]bool{}
	}
	for _, name := range columns {
		q.omits[name] = true
	}
}

func (q *Query) remark(format string, args ...any) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if text := fmt.Sprintf(format, args...); !slices.Contains(q.remarks, text) {
		q.remarks = append(q.remarks, text)
	}
}

func (q *Query) notes() []string {
	if damage, _ := q.reader.store.KnownDamage(); len(damage) > 0 {
		q.remark("%v (restore a backup, then run verify)", damage[0])
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	return slices.Clone(q.remarks)
}

// end returns where a window ends that sums over time, and has silences judged as of then.
func (q *Query) end() (event.Time, error) {
	if q.To != event.Forever {
		return q.To, nil
	}
	newest, err := q.view.Newest()
	q.asOf = min(newest, q.Now)
	return q.asOf, err
}

// endOfBuckets is end for a table in which the newest event must show, although it has not lasted any time yet.
func (q *Query) endOfBuckets() (event.Time, error) {
	end, err := q.end()
	if q.To == event.Forever && end != 0 {
		end = end.Add(event.Millisecond)
	}
	return end, err
}

// lastMoment returns the last time in the window, or Forever.
func (q *Query) lastMoment() event.Time {
	if q.To == event.Forever {
		return event.Forever
	}
	return max(1, q.To-1)
}

func (q *Query) filtered() bool {
	return q.Pools != nil || q.Accounts != nil || q.chosen[systemParam.Name] != nil
}

func isGlob(pattern string) bool { return strings.ContainsAny(pattern, `*?[\`) }

// matchName reports whether a name in lower case is, or matches, a pattern.
func matchName(pattern, name string) bool {
	if pattern == name {
		return true
	}
	// To path.Match a slash is a separator, which no wildcard crosses.
	matched, _ := path.Match(strings.ReplaceAll(pattern, "/", "\x00"), strings.ReplaceAll(name, "/", "\x00"))
	return matched
}

func (q *Query) selects(p *fleet.Pool) bool {
	return q.wants(systemParam, string(p.System)) &&
		(q.Pools == nil || slices.ContainsFunc(q.Pools, func(pattern string) bool { return matchName(pattern, p.Key()) })) &&
		(q.Accounts == nil || slices.ContainsFunc(q.Accounts, func(account string) bool { return inAccount(p, account) }))
}

// inAccount takes a scope as the tables show it, as any of the pool's records wrote it, or by its short name.
// After an equals sign, it takes only the first, which may be empty.
func inAccount(p *fleet.Pool, account string) bool {
	if exact, isExact := strings.CutPrefix(account, "="); isExact {
		return p.Account == exact
	}
	if p.Account == account || p.ShortAccount() == account || event.ScopeOf(p.System, p.Account) == account {
		return true
	}
	return !p.Ambiguous && strings.Contains(account, ".") && p.IsSpelled(account)
}

// pools returns the pools that the filters select, in order. Plain names need only their own shards.
func (q *Query) pools() (pools []*fleet.Pool, err error) {
	if q.Pools == nil || slices.ContainsFunc(q.Pools, isGlob) {
		if pools, err = q.fleet.All(); err != nil || !q.filtered() {
			return pools, err
		}
		pools = slices.Clone(pools)
	} else {
		for _, name := range q.Pools {
			s, err := q.fleet.InShard(eventstore.ShardOf(name))
			if err != nil {
				return nil, err
			}
			pools = append(pools, s...)
		}
		slices.SortFunc(pools, fleet.Compare)
		pools = slices.Compact(pools)
	}
	pools = slices.DeleteFunc(pools, func(p *fleet.Pool) bool { return !q.selects(p) })
	if len(pools) == 0 || len(q.Pools) > 1 {
		return pools, q.suggest(pools)
	}
	return pools, nil
}

// suggest remarks on each name that matches no pool or account at all.
func (q *Query) suggest(selected []*fleet.Pool) error {
	matchesNone := func(pattern string, pools []*fleet.Pool) bool {
		return !slices.ContainsFunc(pools, func(p *fleet.Pool) bool { return matchName(pattern, p.Key()) })
	}
	if len(selected) > 0 && !slices.ContainsFunc(q.Pools, func(pattern string) bool { return matchesNone(pattern, selected) }) {
		return nil
	}
	all, err := q.fleet.All()
	if err != nil {
		return err
	}
	var names, accounts []string
	for _, p := range all {
		names = append(names, p.Spelling())
		if short := p.ShortAccount(); len(accounts) == 0 || accounts[len(accounts)-1] != short {
			accounts = append(accounts, short)
		}
	}
	for _, pattern := range q.Pools {
		if matchesNone(pattern, all) {
			q.remark("no pool matches %q%s", pattern, didYouMean(pattern, names))
		}
	}
	for _, account := range q.Accounts {
		if !slices.ContainsFunc(all, func(p *fleet.Pool) bool { return inAccount(p, account) }) {
			q.remark("no account matches %q%s", account, didYouMean(account, accounts))
		}
	}
	return nil
}

// poolColumns are the ones that rows begin with.
func poolColumns[R any](pool func(*R) *fleet.Folded) []table.Column[R] {
	return nameColumns(func(r *R) string { return string(pool(r).System) }, func(r *R) string { return pool(r).Account }, func(r *R) string { return pool(r).Name })
}

func subjectColumns[R any](subject func(*R) *event.Subject) []table.Column[R] {
	return nameColumns(func(r *R) string { return string(subject(r).System) }, func(r *R) string { return subject(r).Account }, func(r *R) string { return subject(r).Pool })
}

func nameColumns[R any](system, account, pool func(*R) string) []table.Column[R] {
	return []table.Column[R]{
		table.Texts("system", "batch, aml, vertex, synapse or hpc", system).Shown(),
		table.Texts("account", "the pool's scope in lower case, as fully as its records name it", account).As(table.Account).Shown(),
		table.Texts("pool", "the pool's name; for HPC Pack, the job's id", pool).Shown(),
	}
}

// need returns what the question wants of each history.
func (q *Query) need(depth history.Depth) fleet.Need {
	return fleet.Need{Depth: depth, To: event.Forever, AsOf: q.asOf}
}

// scopes returns those that the filters select, in order.
func (q *Query) scopes() ([]*fleet.Scope, error) {
	ofSelectedPool := map[*fleet.Scope]bool{}
	if q.filtered() {
		pools, err := q.pools()
		if err != nil {
			return nil, err
		}
		for _, p := range pools {
			s, err := q.fleet.ScopeOf(p)
			if err != nil {
				return nil, err
			}
			ofSelectedPool[s] = true
		}
	}
	scopes, err := q.fleet.Scopes()
	return slices.DeleteFunc(scopes, func(s *fleet.Scope) bool {
		named := q.selects(fleet.Unstored(event.Subject{System: s.System(), Account: s.Account()})) || slices.ContainsFunc(q.Accounts, s.IsSpelled)
		return !ofSelectedPool[s] && (q.Pools != nil || !named)
	}), err
}
