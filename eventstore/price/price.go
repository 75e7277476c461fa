// Package price holds a list of hourly prices and finds the one for a node.
package price

import (
	"path"
	"slices"
	"strings"

	"tidemark/eventstore/event"
)

// Node is what a price can depend on.
type Node struct {
	System                             event.System
	Account, Pool, VMSize, Accelerator string
	Accelerators                       int64
	Priority                           event.Priority
}

// List is a price list, in the order of its file.
type List []Rule

// Rule gives the hourly price of the nodes that it selects.
type Rule struct {
	Selector
	// The price is in force from From, and before Until.
	From, Until event.Time
	Price       float64
}

// Selector says which nodes a price is for. Its patterns are in lower case, and a zero field matches everything.
type Selector struct {
	System                event.System
	Account, Pool, VMSize string
	// PoolOrSize is from a file that has one column for both.
	PoolOrSize string
	// Cluster is an account in HPC Pack, and a pool elsewhere.
	Cluster string
	// Accelerator is a result of NormalAccelerator, or NoAccelerator.
	Accelerator  string
	Accelerators int64
	Priority     event.Priority
}

// Hourly returns the price at a time, and when it may next change (event.Forever if never).
// Of the rows in force the most specific wins, then the one that began last, then the first.
func (l List) Hourly(node Node, at event.Time) (price float64, until event.Time, known bool) {
	node.Pool = strings.ToLower(node.Pool)
	node.VMSize = strings.ToLower(node.VMSize)
	node.Accelerator = NormalAccelerator(node.Accelerator)

	until = event.Forever
	var best *Rule
	var bestRank rank
	for i := range l {
		r := &l[i]
		if r.Until <= at {
			continue
		}
		rank := r.rank(&node)
		if slices.Contains(rank[:], mismatch) {
			continue
		}
		if r.From > at {
			until = min(until, r.From)
			continue
		}
		order := slices.Compare(rank[:], bestRank[:])
		if best == nil || order > 0 || order == 0 && r.From > best.From {
			best = r
			bestRank = rank
		}
	}
	if best == nil {
		return 0, until, false
	}
	return best.Price, min(until, best.Until), true
}

// ChangesOnlyAtMidnight reports whether each price holds for whole days in UTC.
func (l List) ChangesOnlyAtMidnight() bool {
	isMidnight := func(t event.Time) bool { return t == event.Forever || t%event.Time(event.Day) == 0 }
	return !slices.ContainsFunc(l, func(r Rule) bool { return !isMidnight(r.From) || !isMidnight(r.Until) })
}

// fit says how closely a pattern matches a name.
type fit int

const (
	mismatch fit = iota - 1
	anything
	byGlob
	byShortName
	exact
)

// rank has the fit of each part of a selector, the weightiest first.
type rank [7]fit

func (s *Selector) rank(node *Node) rank {
	pool := fitName(s.Pool, node.Pool)
	account := fitAccount(s.Account, node)
	size := fitName(s.VMSize, node.VMSize)
	if node.System == event.HPC {
		account = both(account, fitAccount(s.Cluster, node))
	} else {
		pool = both(pool, fitName(s.Cluster, node.Pool))
	}
	asPool := fitName(s.PoolOrSize, node.Pool)
	if asPool == mismatch {
		size = both(size, fitName(s.PoolOrSize, node.VMSize))
	} else {
		pool = both(pool, asPool)
	}
	return rank{
		pool,
		account,
		fitAccelerator(s.Accelerator, node.Accelerator),
		fitValue(s.Accelerators, node.Accelerators),
		size,
		fitValue(s.Priority, node.Priority),
		fitValue(s.System, node.System),
	}
}

// both is the fit of two patterns for the same name.
func both(a, b fit) fit {
	if a == mismatch || b == mismatch {
		return mismatch
	}
	return max(a, b)
}

func fitValue[T comparable](wanted, actual T) fit {
	var unset T
	switch wanted {
	case unset:
		return anything
	case actual:
		return exact
	}
	return mismatch
}

func fitName(pattern, name string) fit {
	switch {
	case pattern == "":
		return anything
	case pattern == name:
		return exact
	case name == "" || !strings.ContainsAny(pattern, "*?["):
		return mismatch
	}
	// A star also matches the slashes of a scope.
	matched, _ := path.Match(strings.ReplaceAll(pattern, "/", "\x00"), strings.ReplaceAll(name, "/", "\x00"))
	if matched {
		return byGlob
	}
	return mismatch
}

func fitAccount(pattern string, node *Node) fit {
	if pattern == "" {
		return anything
	}
	whole := fitName(pattern, node.Account)
	if whole == exact {
		return exact
	}
	short := event.ShortAccount(node.System, node.Account)
	// Two full scopes, or two hosts, that differ are two accounts. Across forms only the short names can be compared.
	otherForm := short == node.Account || strings.Contains(pattern, "/") != strings.Contains(node.Account, "/")
	if otherForm && short != "" && event.ShortAccount(node.System, pattern) == short {
		return byShortName
	}
	scope := event.ScopeOf(node.System, node.Account)
	return max(whole, min(fitName(pattern, short), byShortName), min(fitName(pattern, scope), byGlob))
}

// NoAccelerator is the pattern for a node that has none.
const NoAccelerator = "none"

func fitAccelerator(pattern, name string) fit {
	if pattern == NoAccelerator && name == "" {
		return exact
	}
	return fitName(pattern, name)
}

var separators = strings.NewReplacer(" ", "", "-", "", "_", "")

// NormalAccelerator makes NVIDIA_TESLA_T4, nvidia-tesla-t4 and T4 the same.
func NormalAccelerator(name string) string {
	name = separators.Replace(strings.ToLower(name))
	for _, brand := range []string{"nvidia", "tesla"} {
		rest := strings.TrimPrefix(name, brand)
		if rest != "" {
			name = rest
		}
	}
	return name
}
