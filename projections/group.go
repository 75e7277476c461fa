package projections

import (
	"cmp"
	"strings"
	"time"

	"tidemark/eventstore/event"
	"tidemark/projections/coverage"
	"tidemark/projections/fleet"
	"tidemark/projections/history"
)

// Grouping says what the rows of a sum are told apart by.
type Grouping struct {
	// Pool implies System and Account.
	System, Account, Pool          bool
	VMSize, Direction, Step        bool
	Day, Week, Month               bool
	Subscription, Region, VMFamily bool
	// Job and Priority are only for usage.
	Job, Priority bool
	// Labels are keys, as event.LabelKey spells them.
	Labels []string
	// Zone is that of days, weeks and months. It is nil for UTC, and its offsets must be whole quarters of an hour.
	Zone *time.Location
}

// GroupKey has the values that a Grouping asks for; the others stay zero.
type GroupKey struct {
	event.Subject
	// VMSize is in lower case.
	VMSize, Unit string
	Direction    history.Direction
	Step         ResizeStep
	// Day, Week and Month are their starts.
	Day, Week, Month                    event.Time
	Subscription, Region, VMFamily, Job string
	Priority                            event.Priority
	// labels has the value of each of the grouping's Labels, with labelEnd after it.
	labels string
}

const labelEnd = "\x00"

// Label returns the value of one of the grouping's Labels, or "".
func (k *GroupKey) Label(index int) string { return strings.Split(k.labels, labelEnd)[index] }

// start returns when the key's day, week and month begin to hold together, which tells them from all others.
func (k *GroupKey) start() event.Time { return max(k.Day, k.Week, k.Month) }

func compareKeys(a, b *GroupKey) int {
	return cmp.Or(
		cmp.Compare(a.System, b.System),
		cmp.Compare(a.Account, b.Account),
		cmp.Compare(a.Pool, b.Pool),
		cmp.Compare(a.Subscription, b.Subscription),
		cmp.Compare(a.Region, b.Region),
		cmp.Compare(a.labels, b.labels),
		cmp.Compare(a.Job, b.Job),
		cmp.Compare(a.VMFamily, b.VMFamily),
		cmp.Compare(a.VMSize, b.VMSize),
		cmp.Compare(a.Priority, b.Priority),
		cmp.Compare(a.Month, b.Month),
		cmp.Compare(a.Week, b.Week),
		cmp.Compare(a.Day, b.Day),
		cmp.Compare(a.Direction, b.Direction),
		a.Step.compare(b.Step),
		cmp.Compare(a.Unit, b.Unit),
	)
}

func (g *Grouping) byTime() bool { return g.Day || g.Week || g.Month }

// keyOf returns the part of a key that all of a pool's rows share.
func (g *Grouping) keyOf(f *fleet.Folded) (key GroupKey) {
	if g.Pool {
		key.Subject = f.Subject()
	}
	if g.System {
		key.System = f.System
	}
	if g.Account {
		key.Account = f.Account
	}
	if g.Subscription {
		key.Subscription = subscriptionOf(f.Account)
	}
	return key
}

// calendarPeriod is the day, the week and the month of a key, and the time that they share.
type calendarPeriod struct {
	coverage.Span
	day, week, month event.Time
}

func (g *Grouping) periodAt(t event.Time) calendarPeriod {
	p := calendarPeriod{Span: coverage.Span{Until: event.Forever}}
	if g.Day {
		day := dayIn(t, g.Zone)
		p.day = day.Since
		p.Span = p.Within(day)
	}
	if g.Week {
		week := weekIn(t, g.Zone)
		p.week = week.Since
		p.Span = p.Within(week)
	}
	if g.Month {
		month := monthIn(t, g.Zone)
		p.month = month.Since
		p.Span = p.Within(month)
	}
	return p
}
