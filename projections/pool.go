package projections

import (
	"cmp"
	"slices"
	"strings"
	"sync/atomic"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
	"tidemark/projections/history"
)

// Pool is the streams that belong to one pool.
type Pool struct {
	System  event.System
	Account string
	// key is the name in lower case.
	key string
	// Ambiguous says that the records name only a part of their scope, which several pools match.
	Ambiguous bool

	streams []*eventstore.Stream
	weight  int64
	shelf   *shelf
	// A Reader may keep the history or, failing that, the events.
	folded      atomic.Pointer[Folded]
	keepsEvents atomic.Bool
}

// Folded is a pool with its history.
type Folded struct {
	*Pool
	// Name is spelled as the earliest event spells it.
	Name string
	*history.History
	// first is the position of the first event that was stored.
	first int64
}

func newFolded() *Folded { return &Folded{History: new(history.History)} }

func comparePools(a, b *Pool) int {
	if a.Account != b.Account || a.System != b.System {
		return cmp.Or(cmp.Compare(a.System, b.System), cmp.Compare(a.Account, b.Account))
	}
	return cmp.Compare(a.key, b.key)
}

// scopeLevel says how much of its scope a record names.
type scopeLevel int

const (
	fullScope scopeLevel = iota
	hostScope            // a Batch account's name and region, from a URL
	nameScope
	noScope
)

func levelOf(s event.Subject) scopeLevel {
	switch {
	case s.Account == "":
		return noScope
	case strings.Contains(s.Account, "/"):
		return fullScope
	case event.ShortAccount(s.System, s.Account) != s.Account:
		return hostScope
	}
	return nameScope
}

// resolve groups a shard's streams into pools.
func resolve(streams []eventstore.Stream) []*Pool {
	own := make([]Pool, len(streams))
	byName := make([]*Pool, len(streams))
	refs := make([]*eventstore.Stream, len(streams))
	for i := range streams {
		s := &streams[i]
		refs[i], byName[i] = s, &own[i]
		own[i] = Pool{System: s.System, Account: s.Account, key: strings.ToLower(s.Pool), streams: refs[i : i+1 : i+1], weight: s.Weight}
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
	return pools
}

func (p *Pool) level() scopeLevel { return levelOf(p.streams[0].Subject) }

func (p *Pool) shortAccount() string { return event.ShortAccount(p.System, p.Account) }

func (p *Pool) absorb(other *Pool) {
	p.streams, p.weight = append(p.streams, other.streams...), p.weight+other.weight
}

// joinScopes merges pools of one name, which are sorted with the fullest scopes first.
// A partial scope joins the one pool that it matches; if it matches several, it stands apart.
func joinScopes(named []*Pool) []*Pool {
	if len(named) == 1 && named[0].level() != hostScope {
		return named
	}
	var scopes []*Pool
	hosts := map[string]int{} // how many regions have an account of each name
	for _, p := range named {
		if n := len(scopes); n > 0 && scopes[n-1].Account == p.Account {
			scopes[n-1].absorb(p) // another spelling of the name
			continue
		}
		if scopes = append(scopes, p); p.level() == hostScope {
			hosts[p.shortAccount()]++
		}
	}
	var pools []*Pool
	for _, p := range scopes {
		var matches []*Pool
		if p.level() != fullScope {
			for _, fuller := range pools {
				if fuller.level() < p.level() && (p.level() == noScope || fuller.shortAccount() == p.shortAccount()) {
					matches = append(matches, fuller)
				}
			}
		}
		rivalHosts := p.level() == hostScope && hosts[p.shortAccount()] > 1
		if len(matches) == 1 && !rivalHosts {
			matches[0].absorb(p)
			continue
		}
		if p.Ambiguous = len(matches) > 0; p.level() == hostScope && !rivalHosts && !p.Ambiguous {
			p.Account = p.shortAccount()
		}
		pools = append(pools, p)
	}
	return pools
}
