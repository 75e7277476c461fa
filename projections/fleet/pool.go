package fleet

import (
	"cmp"
	"slices"
	"strings"
	"sync/atomic"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
	"tidemark/projections/cost"
	"tidemark/projections/coverage"
	"tidemark/projections/history"
)

// Pool is the streams that belong to one pool.
type Pool struct {
	System  event.System
	Account string
	// key is the name in lower case.
	key string
	// name is set only in a pool that has no streams.
	name string
	// Ambiguous says that the records name only a part of their scope, which several pools match.
	Ambiguous bool

	streams      []*eventstore.Stream
	weight       int64
	home         *shardPools
	accountShard eventstore.Shard
	// entry is set while the cache has its history.
	entry atomic.Pointer[cacheEntry]
}

// Folded is a pool with its history.
type Folded struct {
	*Pool
	// Name is spelled as the earliest event spells it.
	Name string
	*history.History
	// Scope is nil for a pool that is not stored. The history holds for as long as the scope's shard stays the same.
	Scope    *Scope
	Coverage *coverage.Scope
	// Before has the periods before History, if a Need asked for Sums.
	Before []Part
	// Subtotals are those of the history that the cache has, if any.
	Subtotals cost.Subtotals
	// First is the position of the first event that was stored.
	First int64
}

// with returns the pool with another form of its history.
func (f *Folded) with(h *history.History) *Folded {
	if h == f.History {
		return f
	}
	other := *f
	other.History = h
	return &other
}

// UpTo returns what had happened by t, unless that is Forever.
func (f *Folded) UpTo(t event.Time) *Folded {
	if t == event.Forever {
		return f
	}
	return f.with(f.History.UpTo(t))
}

// UnitOf returns what a size counts under a definition.
func (f *Folded) UnitOf(d *history.Definition) string {
	if d.Unit != "" || f.System.Traits().UnitVaries {
		return d.Unit
	}
	return "nodes"
}

// Subject names the pool as a new event of it should.
func (f *Folded) Subject() event.Subject {
	return event.Subject{System: f.System, Account: f.Account, Pool: f.Name}
}

// Compare gives pools their fixed order.
func Compare(a, b *Pool) int {
	if a.Account != b.Account || a.System != b.System {
		return cmp.Or(cmp.Compare(a.System, b.System), cmp.Compare(a.Account, b.Account))
	}
	return cmp.Compare(a.key, b.key)
}

// resolve groups a shard's streams into pools.
func (f *Fleet) resolve(streams []eventstore.Stream) ([]*Pool, error) {
	own := make([]Pool, len(streams))
	byName := make([]*Pool, 0, len(streams))
	refs := make([]*eventstore.Stream, len(streams))
	for i := range streams {
		s := &streams[i]
		account, err := f.AccountOf(&s.Subject)
		if err != nil {
			return nil, err
		}
		refs[i] = s
		own[i] = Pool{
			System: s.System, Account: account, key: strings.ToLower(s.Pool), streams: refs[i : i+1 : i+1], weight: s.Weight,
			accountShard: eventstore.AccountShardOf(s.System, account),
		}
		byName = append(byName, &own[i])
	}
	slices.SortFunc(byName, func(a, b *Pool) int {
		if a.key != b.key {
			return cmp.Compare(a.key, b.key)
		}
		return cmp.Or(cmp.Compare(a.System, b.System), cmp.Compare(a.level(), b.level()), cmp.Compare(a.Account, b.Account))
	})
	pools := byName[:0]
	for first, end := 0, 0; first < len(byName); first = end {
		for end < len(byName) && byName[end].key == byName[first].key && byName[end].System == byName[first].System {
			end++
		}
		pools = append(pools, joinScopes(byName[first:end])...)
	}
	return pools, nil
}

func (p *Pool) accountKey() accountKey { return accountKey{p.System, p.Account} }

func (p *Pool) level() scopeLevel { return p.accountKey().level() }

// Key returns the pool's name in lower case.
func (p *Pool) Key() string { return p.key }

// Weight is at least the number of the pool's events.
func (p *Pool) Weight() int64 { return p.weight }

// Spelling returns the pool's name as one of its records spells it.
func (p *Pool) Spelling() string {
	if !p.IsStored() {
		return p.name
	}
	return p.streams[0].Pool
}

// IsStored is false for a pool of which no pool event stands, such as one that only its tasks name.
func (p *Pool) IsStored() bool { return len(p.streams) > 0 }

// Holds reports whether the events of a subject are the pool's.
func (p *Pool) Holds(subject event.Subject) bool {
	return slices.ContainsFunc(p.streams, func(s *eventstore.Stream) bool { return s.Subject == subject })
}

// IsSpelled reports whether one of the pool's records names its account so.
func (p *Pool) IsSpelled(account string) bool {
	return slices.ContainsFunc(p.streams, func(s *eventstore.Stream) bool { return s.Account == account })
}

// Unstored returns a pool for a subject of which no event stands. Its history is empty.
func Unstored(subject event.Subject) *Pool {
	return &Pool{System: subject.System, Account: subject.Account, key: strings.ToLower(subject.Pool), name: subject.Pool}
}

// ShortAccount returns the account's own name.
func (p *Pool) ShortAccount() string { return event.ShortAccount(p.System, p.Account) }

func (p *Pool) absorb(other *Pool) {
	p.streams = append(p.streams, other.streams...)
	p.weight += other.weight
}

// joinScopes merges pools of one name, which are sorted with the fullest scopes first.
// A partial scope that fits several accounts joins the one pool that it matches; if it matches several, it stands apart.
func joinScopes(named []*Pool) []*Pool {
	if len(named) == 1 {
		return named
	}
	var scopes []*Pool
	hosts := map[string]int{} // how many regions have an account of each name
	for _, p := range named {
		n := len(scopes)
		if n > 0 && scopes[n-1].Account == p.Account {
			scopes[n-1].absorb(p) // another spelling of the name or the account
			continue
		}
		scopes = append(scopes, p)
		if p.level() == hostScope {
			hosts[p.ShortAccount()]++
		}
	}
	var pools []*Pool
	for _, p := range scopes {
		var matches []*Pool
		if p.level() != fullScope {
			for _, fuller := range pools {
				if fuller.level() < p.level() && (p.level() == noScope || fuller.ShortAccount() == p.ShortAccount()) {
					matches = append(matches, fuller)
				}
			}
		}
		rivalHosts := p.level() == hostScope && hosts[p.ShortAccount()] > 1
		if len(matches) == 1 && !rivalHosts {
			matches[0].absorb(p)
			continue
		}
		p.Ambiguous = len(matches) > 0
		pools = append(pools, p)
	}
	return pools
}

// HasSeveralSpellings reports whether the pool's records differ in how they spell its name.
func (p *Pool) HasSeveralSpellings() bool {
	return slices.ContainsFunc(p.streams, func(s *eventstore.Stream) bool { return s.Pool != p.Spelling() })
}
