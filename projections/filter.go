package projections

import (
	"path"
	"slices"
	"strings"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
	"tidemark/internal/suggest"
	"tidemark/projections/fleet"
)

// Filter selects pools. A pool must match one entry of each list that is not empty. Case does not matter.
type Filter struct {
	Systems []event.System
	// Accounts are short names, scopes, their abbreviations or globs.
	// After an equals sign, a scope must be exactly as the tables show it, and may be empty.
	Accounts []string
	// Pools are names or globs.
	Pools []string
}

func (f *Filter) normalized() Filter {
	normal := Filter{Systems: f.Systems}
	for _, account := range f.Accounts {
		normal.Accounts = append(normal.Accounts, event.NormalAccount(account))
	}
	for _, pattern := range f.Pools {
		normal.Pools = append(normal.Pools, strings.ToLower(pattern))
	}
	return normal
}

func (f *Filter) selectsAll() bool {
	return len(f.Systems) == 0 && len(f.Accounts) == 0 && len(f.Pools) == 0
}

// NamesPools reports whether the filter selects pools by plain names, and so only a few.
func (f *Filter) NamesPools() bool { return f.Pools != nil && !slices.ContainsFunc(f.Pools, isGlob) }

func (f *Filter) selects(p *fleet.Pool) bool {
	return wanted(f.Systems, p.System) && f.selectsName(p.Key()) && f.selectsAccountOf(p)
}

// selectsName takes a name in lower case.
func (f *Filter) selectsName(name string) bool {
	return f.Pools == nil || slices.ContainsFunc(f.Pools, func(pattern string) bool { return matchName(pattern, name) })
}

func (f *Filter) selectsAccountOf(p *fleet.Pool) bool {
	return f.Accounts == nil || slices.ContainsFunc(f.Accounts, func(account string) bool { return inAccount(p, account) })
}

func isGlob(pattern string) bool { return strings.ContainsAny(pattern, `*?[\`) }

// plainNames returns the names of all pools that the filter can select, or nil if it can select any.
func (f *Filter) plainNames() []string {
	if !f.NamesPools() {
		return nil
	}
	return f.Pools
}

// matchName reports whether a name in lower case is, or matches, a pattern.
func matchName(pattern, name string) bool {
	if pattern == name {
		return true
	}
	// To path.Match a slash is a separator, which no wildcard crosses.
	matched, _ := path.Match(strings.ReplaceAll(pattern, "/", "\x00"), strings.ReplaceAll(name, "/", "\x00"))
	return matched
}

func matchesAny(pattern string, pools []*fleet.Pool) bool {
	return slices.ContainsFunc(pools, func(p *fleet.Pool) bool { return matchName(pattern, p.Key()) })
}

// inAccount reports whether account names the pool's scope: as the tables show it, as one of its records spells it, or by its short name.
func inAccount(p *fleet.Pool, account string) bool {
	exact, isExact := strings.CutPrefix(account, "=")
	if isExact {
		return p.Account == exact
	}
	if p.Account == account || p.ShortAccount() == account || event.ScopeOf(p.System, p.Account) == account {
		return true
	}
	if isGlob(account) {
		return matchAccount(account, p)
	}
	if strings.HasSuffix(account, "/"+p.ShortAccount()) && slices.Contains(event.Abbreviations(p.Account), account) {
		return true
	}
	return !p.Ambiguous && strings.Contains(account, ".") && p.IsSpelled(account)
}

// matchAccount tries a glob on the whole scope only if it has a slash. Else "pro*" would match all that is under projects/.
func matchAccount(pattern string, p *fleet.Pool) bool {
	if strings.Contains(pattern, "/") {
		return matchName(pattern, p.Account) || matchName(pattern, event.ScopeOf(p.System, p.Account))
	}
	return matchName(pattern, p.ShortAccount()) || matchName(pattern, p.Account[strings.LastIndexByte(p.Account, '/')+1:])
}

// pools returns the pools that the filter selects, in order. The caller must not change the list.
func (q *query) pools() ([]*fleet.Pool, error) {
	if q.selectsAll() {
		return q.fleet.All()
	}
	pools, err := q.candidates()
	if err != nil {
		return nil, err
	}
	pools = slices.DeleteFunc(pools, func(p *fleet.Pool) bool { return !q.selects(p) })
	unmatched := func(pattern string) bool { return !matchesAny(pattern, pools) }
	if len(pools) == 0 || slices.ContainsFunc(q.Filter.Pools, unmatched) {
		return pools, q.noteUnknownNames()
	}
	return pools, nil
}

// candidates returns a new list, in order, that has at least the selected pools. Plain names need only their own shards.
func (q *query) candidates() ([]*fleet.Pool, error) {
	if !q.NamesPools() {
		all, err := q.fleet.All()
		return slices.Clone(all), err
	}
	var pools []*fleet.Pool
	for _, name := range q.Filter.Pools {
		inShard, err := q.fleet.InShard(eventstore.ShardOf(name))
		if err != nil {
			return nil, err
		}
		pools = append(pools, inShard...)
	}
	slices.SortFunc(pools, fleet.Compare)
	return slices.Compact(pools), nil
}

// noteUnknownNames notes each name in the filter that matches no pool or account at all.
func (q *query) noteUnknownNames() error {
	all, err := q.fleet.All()
	if err != nil {
		return err
	}
	var names, accounts []string
	for _, p := range all {
		names = append(names, p.Spelling())
		accounts = append(accounts, p.ShortAccount())
	}
	accounts = slices.Compact(accounts)
	for _, pattern := range q.Filter.Pools {
		if !matchesAny(pattern, all) {
			q.note("no pool matches %q%s", pattern, suggest.DidYouMean(pattern, names))
		}
	}
	for _, account := range q.Accounts {
		if !slices.ContainsFunc(all, func(p *fleet.Pool) bool { return inAccount(p, account) }) {
			q.note("no account matches %q%s", account, suggest.DidYouMean(account, accounts))
		}
	}
	return nil
}

// scopes returns, in order, the scopes of the selected pools and those that the filter names.
func (q *query) scopes() ([]*fleet.Scope, error) {
	scopes, err := q.fleet.Scopes()
	if err != nil || q.selectsAll() {
		return scopes, err
	}
	pools, err := q.pools()
	if err != nil {
		return nil, err
	}
	hasSelectedPool := map[*fleet.Scope]bool{}
	for _, p := range pools {
		scope, err := q.fleet.ScopeOf(p)
		if err != nil {
			return nil, err
		}
		hasSelectedPool[scope] = true
	}
	return slices.DeleteFunc(scopes, func(s *fleet.Scope) bool { return !hasSelectedPool[s] && !q.namesScope(s) }), nil
}

// namesScope reports whether the filter selects a scope even if that has no pools.
func (f *Filter) namesScope(s *fleet.Scope) bool {
	if f.Pools != nil {
		return false
	}
	anyPool := fleet.Unstored(event.Subject{System: s.System(), Account: s.Account()})
	return f.selects(anyPool) || slices.ContainsFunc(f.Accounts, s.IsSpelled)
}
