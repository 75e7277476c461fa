package fleet_test

import (
	"math/rand/v2"
	"time"

	"tidemark/eventstore/event"
)

// chaos makes the events of one account, whose pools do all that pools can, at every pace, with records lost at random.
type chaos struct {
	*rand.Rand
	now   event.Time
	pools []*chaosPool
	// Each feed is off until its time.
	logOffUntil, pollsOffUntil event.Time
	events                     []subjectEvent
}

type subjectEvent struct {
	pool string
	event.Event
}

type chaosPool struct {
	name                       string
	created, since, evaluated  event.Time
	status                     event.Status
	size, target, usable, idle int64
	failure                    event.Result
	vmSize                     string
}

var march1 = event.TimeOf(time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC))

func chaosEvents(random *rand.Rand, steps int) []subjectEvent {
	c := &chaos{Rand: random, now: march1, pools: []*chaosPool{{name: "a"}, {name: "b"}, {name: "c"}}}
	switch c.IntN(4) {
	case 0:
		c.logOffUntil = event.Forever
	case 1:
		c.pollsOffUntil = event.Forever
	}
	for range steps {
		c.now = c.now.Add(c.pause())
		if c.oneIn(150) {
			c.logOffUntil = max(c.logOffUntil, c.now.Add(c.upTo(event.Day)))
		}
		if c.oneIn(150) {
			c.pollsOffUntil = max(c.pollsOffUntil, c.now.Add(c.upTo(event.Day)))
		}
		if c.oneIn(200) {
			loss := event.Event{Kind: event.Loss, At: c.now, Began: c.now.Add(-c.upTo(event.Day))}
			c.events = append(c.events, subjectEvent{"", loss})
		}
		if c.oneIn(2) {
			c.poll()
		} else {
			c.act(c.pools[c.IntN(len(c.pools))])
		}
	}
	return c.events
}

func (c *chaos) oneIn(n int) bool { return c.IntN(n) == 0 }

func (c *chaos) upTo(d event.Duration) event.Duration { return 1 + event.Duration(c.Int64N(int64(d))) }

func (c *chaos) pause() event.Duration {
	switch {
	case c.oneIn(300):
		return c.upTo(10 * event.Day)
	case c.oneIn(40):
		return c.upTo(3 * event.Hour)
	case c.oneIn(4):
		return c.upTo(20 * event.Second)
	}
	return c.upTo(8 * event.Minute)
}

func nodes(n int64) event.Size { return event.Split(event.CountOf(n), event.CountOf(0)) }

func (c *chaos) log(p *chaosPool, e event.Event) {
	if c.now >= c.logOffUntil && !c.oneIn(20) {
		c.events = append(c.events, subjectEvent{p.name, e})
	}
}

func (c *chaos) act(p *chaosPool) {
	switch {
	case p.status == 0:
		*p = chaosPool{name: p.name, created: c.now, since: c.now, status: event.Steady, vmSize: []string{"small", "large"}[c.IntN(2)]}
		definition := event.Definition{VMSize: p.vmSize}
		c.log(p, event.Event{Kind: event.Create, At: c.now, Target: nodes(0), AutoPool: c.oneIn(3), Extra: &event.Extra{Definition: definition}})
	case p.status == event.Deleting:
		p.status = 0
		c.log(p, event.Event{Kind: event.DeleteComplete, At: c.now, Began: p.since})
	case p.status == event.Resizing:
		c.finishResize(p)
	case c.oneIn(60):
		p.status, p.since = event.Deleting, c.now
		c.log(p, event.Event{Kind: event.DeleteStart, At: c.now})
	case c.oneIn(200):
		c.events = append(c.events, subjectEvent{p.name, event.Event{Kind: event.End, At: c.now}})
	case c.oneIn(3):
		p.status, p.since = event.Resizing, c.now
		p.target = c.Int64N(6)
		logged := c.now.Add(c.upTo(2 * event.Second))
		c.log(p, event.Event{Kind: event.ResizeStart, At: logged, Current: nodes(p.size), Target: nodes(p.target), Autoscale: event.Yes})
	default:
		p.evaluated = c.now
		e := event.Event{Kind: event.Autoscale, At: c.now, Target: nodes(p.target)}
		if c.oneIn(8) {
			e.Target, e.Result = event.Size{}, event.Result{Code: "BadFormula"}
		}
		c.log(p, e)
	}
}

func (c *chaos) finishResize(p *chaosPool) {
	result := event.Result{Code: event.Success}
	p.size, p.failure = p.target, event.Result{}
	if p.target > 0 && c.oneIn(4) {
		result.Code, p.failure.Code = event.Failure, "OverQuota"
		p.size--
	}
	c.log(p, event.Event{
		Kind: event.ResizeComplete, At: c.now, Began: p.since, Current: nodes(p.size), Target: nodes(p.target), Result: result,
	})
	p.status, p.since = event.Steady, c.now
}

func (c *chaos) poll() {
	if c.now < c.pollsOffUntil {
		return
	}
	for _, p := range c.pools {
		if p.status != 0 && !c.oneIn(100) {
			c.pollPool(p)
		}
	}
	if !c.oneIn(10) {
		c.events = append(c.events, subjectEvent{"", event.Event{Kind: event.List, At: c.now, Began: c.now, Seen: c.now}})
	}
}

func (c *chaos) pollPool(p *chaosPool) {
	extra := &event.Extra{Created: p.created.WholeMilli(), Definition: event.Definition{VMSize: p.vmSize}}
	extra.Decision = event.Decision{Target: nodes(p.target)}
	if c.oneIn(30) {
		extra.Created = 0
	}
	c.events = append(c.events, subjectEvent{p.name, event.Event{
		Kind: event.Snapshot, At: p.since, Began: p.since, Seen: c.now, Status: p.status,
		Current: nodes(p.size), Target: nodes(p.target), Result: p.failure, EvaluatedAt: p.evaluated.WholeMilli(), Extra: extra,
	}})
	if c.oneIn(5) {
		return
	}
	if c.oneIn(2) {
		p.usable = p.size
		if c.oneIn(6) {
			p.usable = 0
		}
		p.idle = c.Int64N(2)
	}
	p.usable = min(p.usable, p.size)
	idle := min(p.idle, p.usable)
	states := event.StateCounts{
		event.Idle: event.CountOf(idle), event.Running: event.CountOf(p.usable - idle), event.Preparing: event.CountOf(p.size - p.usable),
	}
	if c.oneIn(40) {
		states[event.Preempted] = event.CountOf(1)
	}
	counts := &event.Extra{Readings: []event.Reading{{Priority: event.Dedicated, States: states}}}
	c.events = append(c.events, subjectEvent{p.name, event.Event{Kind: event.Snapshot, At: c.now, Seen: c.now, Extra: counts}})
}
