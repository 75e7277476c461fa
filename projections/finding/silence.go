package finding

import (
	"cmp"
	"fmt"
	"slices"

	"tidemark/eventstore/event"
	"tidemark/projections/coverage"
	"tidemark/projections/quota"
)

func (c *checker) unconfirmed() {
	for i := 1; i < len(c.Points); i++ {
		p, before := &c.Points[i], &c.Points[i-1]
		if p.Status != event.Lapsed {
			continue
		}
		had := "had " + Amount(p.LastSize, c.Definitions[p.Definition].Unit)
		switch {
		case p.LastSize.Int() > 0:
		case before.Target.Total.Int() > 0 && !c.Definitions[p.Definition].Capped:
			had = "was to get " + Nodes(before.Target.Total)
		default:
			continue
		}
		c.raise(p.At, c.Until(i), []int64{p.Event}, "The pool was last heard of at %s, when it %s. From %s on, its hours are not counted.",
			Clock(c.LastSeenBy(p.At)), had, Clock(p.At))
	}
}

// closeAtLapses ends each finding at the pool's next lapse, since nothing shows that it went on.
func (c *checker) closeAtLapses() {
	var lapses []event.Time
	for i := range c.Points {
		if c.Points[i].Status == event.Lapsed {
			lapses = append(lapses, c.Points[i].At)
		}
	}
	for i := range c.found {
		f := &c.found[i]
		next, _ := slices.BinarySearch(lapses, f.Since+1)
		if next < len(lapses) && !f.outlastsLapse {
			f.Until = min(cmp.Or(f.Until, event.Forever), lapses[next])
		}
	}
}

// Scope is what the checks of a whole account look at.
type Scope struct {
	*coverage.Scope
	// HasPools reports whether it has a pool that is not deleted. It is called only where that matters.
	HasPools func() bool
	// Quotas is empty if no limit is known.
	Quotas []quota.Use
	*Thresholds
}

// FindInScope returns the findings of the given kinds about a scope up to now.
func FindInScope(scope Scope, kinds []*Kind, now event.Time) (found []Finding) {
	for _, kind := range kinds {
		if kind.checkScope == nil {
			continue
		}
		for _, f := range kind.checkScope(scope, now) {
			f.Kind = kind
			f.Next = kind.Next
			found = append(found, f)
		}
	}
	return found
}

func collectionGaps(scope Scope, now event.Time) (found []Finding) {
	for _, gap := range scope.Gaps() {
		switch {
		case gap.Since >= now || gap.Until == event.Forever:
		case gap.Until > now:
			found = append(found, Finding{Since: gap.Since, Events: gap.Events()[:1], Message: silentSince(gap.Since)})
		default:
			message := fmt.Sprintf("Nothing was collected for %s, so what the pools did then is not known.", gap.Length())
			found = append(found, Finding{Since: gap.Since, Until: gap.Until, Events: gap.Events(), Message: message})
		}
	}
	return found
}

func silentSince(t event.Time) string { return "Nothing has been collected since " + Clock(t) + "." }

func collectionStopped(scope Scope, now event.Time) []Finding {
	var regular bool
	var last int64
	for _, feed := range scope.Feeds() {
		if feed.Last == scope.Newest {
			last = feed.LastEvent
		}
		if !feed.HasHabit {
			continue
		}
		regular = true
		if now <= feed.OverdueAt || now.Sub(scope.Newest) <= feed.OverdueAt.Sub(feed.Last) {
			return nil
		}
	}
	if !regular || !scope.HasPools() {
		return nil
	}
	return []Finding{{Since: scope.Newest, Events: []int64{last}, Message: silentSince(scope.Newest)}}
}
