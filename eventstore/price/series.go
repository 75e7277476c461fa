package price

import (
	"cmp"
	"slices"

	"tidemark/eventstore/event"
)

// series is the list prices of one selector, in one currency and in the order of their starts. Azure keeps no history,
// so the first also serves for all earlier times.
type series []listPrice

type listPrice struct {
	Statement
	// since is the midnight from which it holds.
	since event.Time
}

// with adds a price that was fetched later than the others. One in another currency begins the series anew.
func (s series) with(statement Statement) series {
	rule := &statement.Document
	s = slices.DeleteFunc(s, func(p listPrice) bool { return p.Document.Currency != rule.Currency })
	if s.endsWith(rule) {
		return s
	}
	added := listPrice{statement, rule.From.Truncate(event.Day)}
	if len(s) > 0 {
		// A price can change and keep its effective date, as one in another currency does with the dollar.
		// It then holds from its fetch, and so does the next if it claims to have begun before that.
		last := &s[len(s)-1]
		if last.Document.From <= rule.From && added.since <= last.since {
			added.since = max(last.since, statement.At.Truncate(event.Day))
		}
	}
	i, found := slices.BinarySearchFunc(s, added.since, func(p listPrice, since event.Time) int { return cmp.Compare(p.since, since) })
	if found {
		s[i] = added
		return s
	}
	return slices.Insert(s, i, added)
}

func (s series) endsWith(rule *Rule) bool {
	return len(s) > 0 && s[len(s)-1].Document.Price == rule.Price && s[len(s)-1].Document.Currency == rule.Currency
}

func (s series) rateAt(at event.Time) (rate Rate, until event.Time) {
	i := 0
	for i+1 < len(s) && s[i+1].since <= at {
		i++
	}
	until = event.Forever
	if i+1 < len(s) {
		until = s[i+1].since
	}
	fetched := s[i].At
	if at < fetched {
		until = min(until, fetched)
	}
	return Rate{Price: s[i].Document.Price, Currency: s[i].Document.Currency, Known: true, IsList: true, Backdated: at < fetched}, until
}

// statements returns the prices, each with the time for which it holds.
func (s series) statements() []Statement {
	statements := make([]Statement, len(s))
	for i := range s {
		statements[i] = s[i].Statement
		statements[i].Document.From = s[i].since
		if i+1 < len(s) {
			statements[i].Document.Until = s[i+1].since
		}
	}
	return statements
}
