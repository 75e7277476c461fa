package price

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
)

// Statement is a rule, and when it was stated. Its position is 0 if the rule is not stored.
type Statement = eventstore.Statement[Rule]

// Append stores prices as one import.
func Append(ctx context.Context, store *eventstore.Store, origin, options string, list List) (eventstore.Stored, error) {
	statements := eventstore.StatementImport[Rule]{Kind: event.Price, Origin: origin, Options: options, Documents: list}
	return eventstore.AppendStatements(ctx, store, statements)
}

// Cache gives the book of each view of one store.
type Cache = eventstore.StatementCache[Rule, *Book]

// NewCache returns a cache of books in which the given prices, if any, outrank those of the store.
func NewCache(given List) *Cache {
	return &Cache{Kind: event.Price, Build: func(stored []Statement) *Book { return NewBook(stored, given) }}
}

// Book is the prices in force. It is safe for concurrent use.
type Book struct {
	// given has the user's prices for one run, which outrank the stored ones. ownStatements has both, latest load first.
	given, stored List
	ownStatements []Statement
	// series has the list prices.
	series       map[Selector]series
	listCurrency string
}

// NewBook takes statements in the order in which they were made.
func NewBook(stored []Statement, given List) *Book {
	now := event.Now() // one for all, so that they keep their order
	var unstored []Statement
	for _, rule := range given {
		unstored = append(unstored, Statement{At: now, Document: rule})
	}
	b := &Book{series: map[Selector]series{}}
	for _, s := range slices.Concat(stored, unstored) {
		if s.Document.IsList {
			b.series[s.Document.Selector] = b.series[s.Document.Selector].with(s)
			b.listCurrency = s.Document.Currency
		}
	}
	b.given = b.addOwn(unstored)
	b.stored = b.addOwn(stored)
	return b
}

// addOwn adds the user's prices among some statements to ownStatements, and returns their rules.
// The latest load comes first, so that it replaces rules of the same key, and wins among equals.
func (b *Book) addOwn(statements []Statement) (list List) {
	latestFirst := func(x, y Statement) int { return cmp.Or(cmp.Compare(y.At, x.At), cmp.Compare(y.Import, x.Import)) }
	seen := map[Key]bool{}
	for _, s := range slices.SortedStableFunc(slices.Values(statements), latestFirst) {
		if !s.Document.IsList && !seen[s.Document.Key()] {
			seen[s.Document.Key()] = true
			list = append(list, s.Document)
			b.ownStatements = append(b.ownStatements, s)
		}
	}
	return list
}

// Empty reports whether the book has no prices.
func (b *Book) Empty() bool { return len(b.ownStatements) == 0 && len(b.series) == 0 }

// ListCurrency returns the currency of the latest list price, or "".
func (b *Book) ListCurrency() string { return b.listCurrency }

// IsNew reports whether a list price would change the book.
func (b *Book) IsNew(rule *Rule) bool { return !b.series[rule.Selector].endsWith(rule) }

// SplitDays returns, in order, the starts of the days in UTC within which a rate may change.
func (b *Book) SplitDays() []event.Time {
	days := map[event.Time]bool{}
	add := func(change event.Time) {
		day := change.Truncate(event.Day)
		if change != event.Forever && change != day {
			days[day] = true
		}
	}
	for _, s := range b.ownStatements {
		add(s.Document.From)
		add(s.Document.Until)
	}
	for _, listed := range b.series {
		for i := range listed {
			add(listed[i].At)
		}
	}
	return slices.Sorted(maps.Keys(days))
}

// Statements returns the rules in force: the user's, latest load first, and then the list prices in the order of their nodes.
func (b *Book) Statements() []Statement {
	statements := slices.Clone(b.ownStatements)
	for _, selector := range slices.SortedFunc(maps.Keys(b.series), compareListed) {
		statements = append(statements, b.series[selector].statements()...)
	}
	return statements
}

func compareListed(a, b Selector) int {
	return cmp.Or(a.Machine().Compare(b.Machine()), cmp.Compare(a.PriorityName(), b.PriorityName()))
}

// Rate is what a node costs an hour or, if that is not Known, what is missing.
type Rate struct {
	Price    float64
	Currency string
	Known    bool
	// IsList marks a list price, and Backdated one that is used for a time before it was fetched.
	IsList, Backdated bool
	Missing           Missing
}

// Rate returns a node's price at a time, and when that may next change (event.Forever if never).
func (b *Book) Rate(node Node, at event.Time) (rate Rate, until event.Time) {
	node = node.normalized()
	until = event.Forever
	for _, list := range []List{b.given, b.stored} {
		rule, changes := list.find(&node, at)
		until = min(until, changes)
		if rule != nil {
			return Rate{Price: rule.Price, Currency: rule.Currency, Known: true}, until
		}
	}
	listed := b.seriesOf(&node)
	if listed == nil {
		return Rate{Missing: b.missing(&node)}, until
	}
	rate, changes := listed.rateAt(at)
	return rate, min(until, changes)
}

// seriesOf returns a node's list prices, or nil. Where a size has no Low Priority meter, every account pays Spot.
func (b *Book) seriesOf(node *Node) series {
	if !node.System.Traits().HasListPrices {
		return nil
	}
	selector := Selector{VMSize: node.VMSize, Region: node.Region, OS: node.OS, Priority: node.Priority}
	low := selector
	low.LowPriority = true
	if !node.PaysSpot && b.series[low] != nil {
		return b.series[low]
	}
	return b.series[selector]
}
