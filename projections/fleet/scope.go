package fleet

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
)

// accountKey is an account of one system, in some spelling.
type accountKey struct {
	system  event.System
	account string
}

func compareAccounts(a, b accountKey) int {
	return cmp.Or(cmp.Compare(a.system, b.system), cmp.Compare(a.account, b.account))
}

func (k accountKey) shortName() string { return event.ShortAccount(k.system, k.account) }

// scopeLevel says how much of its scope a record names.
type scopeLevel int

const (
	fullScope scopeLevel = iota
	hostScope            // a Batch account's name and region, from a URL
	nameScope
	noScope
)

func (k accountKey) level() scopeLevel {
	switch {
	case k.account == "":
		return noScope
	case strings.Contains(k.account, "/"):
		return fullScope
	case k.shortName() != k.account:
		return hostScope
	}
	return nameScope
}

// Scope is what one list of pools covers, under all the spellings of its accounts.
type Scope struct {
	accountKey
	spellings   []eventstore.Account
	lastingName string
	shard       *scopeShard
	memory      scopeMemory
	// summary is nil until it is read.
	summary atomic.Pointer[profileSummary]
}

// System returns the scope's system.
func (s *Scope) System() event.System { return s.system }

// Account returns the fullest spelling of the scope.
func (s *Scope) Account() string { return s.account }

// LastingName returns a spelling that a fuller one does not change: the short name, unless another scope has that too.
func (s *Scope) LastingName() string { return s.lastingName }

// IsSpelled reports whether some record names the scope so.
func (s *Scope) IsSpelled(account string) bool {
	return slices.ContainsFunc(s.spellings, func(a eventstore.Account) bool { return a.Name == account })
}

// scopeShard is the scopes of one shard of accounts. Views in which the shard is the same share it.
type scopeShard struct {
	store  *eventstore.Store
	scopes map[accountKey]*Scope
	// fuller has the account that a partial spelling stands for, where only one fits.
	fuller map[accountKey]string
	// namesPools says that pools have been given their accounts by fuller.
	namesPools atomic.Bool
}

func newScopeShard(store *eventstore.Store, accounts []eventstore.Account) *scopeShard {
	s := &scopeShard{store: store, scopes: map[accountKey]*Scope{}, fuller: fullerSpellings(accounts)}
	var systemless []eventstore.Account
	for _, account := range accounts {
		if account.System == "" {
			systemless = append(systemless, account)
		} else {
			s.add(s.resolve(accountKey{account.System, account.Name}), account)
		}
	}
	// An empty list does not say which system it is of.
	for _, account := range systemless {
		var named []accountKey
		for key := range s.scopes {
			if key.system != "" && (key.account == account.Name || key.shortName() == account.Name) {
				named = append(named, key)
			}
		}
		if len(named) == 1 {
			s.add(named[0], account)
		}
	}
	s.giveLastingNames()
	return s
}

func (s *scopeShard) giveLastingNames() {
	namesakes := map[accountKey]int{}
	for key := range s.scopes {
		namesakes[accountKey{key.system, key.shortName()}]++
	}
	for key, scope := range s.scopes {
		scope.lastingName = key.shortName()
		if namesakes[accountKey{key.system, key.shortName()}] > 1 {
			scope.lastingName = key.account
		}
	}
}

func (s *scopeShard) add(key accountKey, spelling eventstore.Account) {
	key.account = event.ScopeOf(key.system, key.account)
	if s.scopes[key] == nil {
		s.scopes[key] = &Scope{accountKey: key, shard: s}
	}
	s.scopes[key].spellings = append(s.scopes[key].spellings, spelling)
}

func (s *scopeShard) resolve(key accountKey) accountKey {
	return accountKey{key.system, cmp.Or(s.fuller[key], key.account)}
}

// scopeOf returns the scope of a resolved account, or nil if nothing of it stands.
func (s *scopeShard) scopeOf(key accountKey) *Scope {
	return s.scopes[accountKey{key.system, event.ScopeOf(key.system, key.account)}]
}

// fullerSpellings joins the short name and the host of an account to its one full scope or, without that, to each other.
// Hosts of one name in several regions are several accounts.
func fullerSpellings(accounts []eventstore.Account) map[accountKey]string {
	byName := map[accountKey][noScope + 1][]string{}
	for _, account := range accounts {
		key := accountKey{account.System, account.Name}
		name := accountKey{key.system, key.shortName()}
		levels := byName[name]
		levels[key.level()] = append(levels[key.level()], key.account)
		byName[name] = levels
	}
	fuller := map[accountKey]string{}
	for name, levels := range byName {
		if len(levels[hostScope]) > 1 {
			continue
		}
		joined := name.account
		if len(levels[fullScope]) == 1 {
			joined = levels[fullScope][0]
		}
		for _, partial := range slices.Concat(levels[hostScope], levels[nameScope]) {
			fuller[accountKey{name.system, partial}] = joined
		}
	}
	return fuller
}

// scopeShard reads a shard of accounts, unless the fleet has it.
func (f *Fleet) scopeShard(shard eventstore.Shard) (*scopeShard, error) {
	slot := &f.scopeShards[shard-eventstore.Shards]
	s := slot.Load()
	if s != nil {
		return s, nil
	}
	accounts, err := f.view.Accounts(shard)
	if err != nil {
		return nil, err
	}
	slot.CompareAndSwap(nil, newScopeShard(f.reader.store, accounts))
	return slot.Load(), nil
}

// AccountOf returns the fullest spelling of a subject's account.
func (f *Fleet) AccountOf(subject *event.Subject) (string, error) {
	key := accountKey{subject.System, subject.Account}
	if key.level() == fullScope || key.level() == noScope {
		return key.account, nil
	}
	s, err := f.scopeShard(eventstore.AccountShardOf(key.system, key.account))
	if err != nil {
		return "", err
	}
	s.namesPools.Store(true)
	return s.resolve(key).account, nil
}

// renamesPools reports whether the pools that were listed with an earlier form of a shard would get other accounts in f.
func (f *Fleet) renamesPools(shard eventstore.Shard, earlier *scopeShard) (bool, error) {
	if earlier == nil || !earlier.namesPools.Load() {
		return false, nil
	}
	s, err := f.scopeShard(shard)
	if err != nil {
		return false, err
	}
	s.namesPools.Store(true)
	return !maps.Equal(s.fuller, earlier.fuller), nil
}

// ScopeOf returns a pool's scope.
func (f *Fleet) ScopeOf(p *Pool) (*Scope, error) {
	s, err := f.scopeShard(p.accountShard)
	if err != nil {
		return nil, err
	}
	found := s.scopeOf(p.accountKey())
	if found == nil {
		return nil, eventstore.ErrIndexDamaged
	}
	return found, nil
}

// Scopes returns all scopes, in order. One may have no pools, if all its lists were empty.
func (f *Fleet) Scopes() ([]*Scope, error) {
	var scopes []*Scope
	for shard := eventstore.Shard(eventstore.Shards); shard < eventstore.AllShards; shard++ {
		s, err := f.scopeShard(shard)
		if err != nil {
			return nil, err
		}
		scopes = slices.AppendSeq(scopes, maps.Values(s.scopes))
	}
	slices.SortFunc(scopes, func(a, b *Scope) int { return compareAccounts(a.accountKey, b.accountKey) })
	return scopes, nil
}
