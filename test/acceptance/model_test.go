package acceptance

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"tidemark/internal/simulate"
)

// model is the rules of docs/meanings.md and docs/silence.md for Batch, written as plainly as can be and
// sharing no code with the product. This file turns loads into observations; the other model files answer from those.
type model struct {
	pools  []*modelPool
	scopes map[string]*modelScope
}

// modelPool has the distinct observations of one name in one account, in the order in which they were loaded.
type modelPool struct {
	name         string
	scope        *modelScope
	observations []observation
}

// kind is in the order of observations of equal time.
type kind int

const (
	resizeComplete kind = iota
	deleteComplete
	create
	evaluation
	resizeStart
	// transition is a poll's content, dated from the transition that it is the first to show.
	transition
	poll
	deleteStart
)

var kindOf = map[simulate.Operation]kind{
	simulate.ResizeComplete: resizeComplete, simulate.DeleteComplete: deleteComplete, simulate.Create: create,
	simulate.Autoscale: evaluation, simulate.ResizeStart: resizeStart, simulate.DeleteStart: deleteStart,
}

// fact is what a record says. Records with equal facts are one event.
type fact struct {
	kind kind
	// at is zero in an undated start.
	at time.Time
	// began is a complete event's startTime, or a poll's transition time.
	began time.Time
	// created is given by polls and by a create event.
	created                      time.Time
	current, target              simulate.Nodes
	deallocation                 string
	failed, resizing, deleting   bool
	autoscale, autoPool, counted bool
}

type observation struct {
	fact
	// load is the first that brought it.
	load int
}

func (o observation) logged() bool {
	return o.kind != poll && o.kind != transition
}

func factOf(r simulate.Record) fact {
	f := fact{kind: kindOf[r.Operation], at: r.At.Truncate(time.Microsecond), began: r.Began, target: r.Target}
	f.autoscale, f.autoPool = r.Autoscale, r.Auto && f.kind != deleteStart && f.kind != deleteComplete
	switch f.kind {
	case create:
		f.created = f.at
	case resizeStart:
		f.counted = true
		f.current = r.Resize.From
		f.deallocation = r.Resize.Deallocation()
	case resizeComplete:
		f.counted = true
		f.current = r.Resize.To
		f.failed = r.Resize.Error != ""
	}
	return f
}

func factOfReply(r simulate.Reply, at time.Time) fact {
	return fact{
		kind: poll, at: at, began: r.Transition, created: r.Created, counted: true, current: r.Current, target: r.Target,
		failed: r.Error != "", resizing: r.Resizing, deleting: r.Deleting, autoscale: r.Autoscale,
	}
}

func shortName(account string) string { return account[strings.LastIndexByte(account, '/')+1:] }

// modelOf takes the standing loads in their order.
func modelOf(loads ...delivery) model {
	m := model{scopes: map[string]*modelScope{}}
	pools := map[[2]string]*modelPool{}
	observe := func(load int, pool *simulate.Pool, f fact) {
		key := [2]string{strings.ToLower(pool.Account), pool.Name}
		if pools[key] == nil {
			pools[key] = &modelPool{name: pool.Name, scope: m.scope(shortName(pool.Account))}
		}
		pools[key].add(load, f)
	}
	for i, load := range loads {
		for _, record := range load.records {
			f := factOf(record)
			if load.undated && f.kind == resizeStart {
				f.at = time.Time{}
			}
			observe(i, record.Pool, f)
		}
		for _, p := range load.polls {
			if p.Complete {
				scope := m.scope(p.Account)
				scope.lists = append(scope.lists, p.At)
			}
			for _, reply := range p.Replies {
				observe(i, reply.Pool, factOfReply(reply, p.At))
			}
		}
	}
	byName := func(a, b [2]string) int { return cmp.Or(cmp.Compare(a[0], b[0]), cmp.Compare(a[1], b[1])) }
	for _, key := range slices.SortedFunc(maps.Keys(pools), byName) {
		m.pools = append(m.pools, pools[key])
		pools[key].scope.hear(pools[key].observations)
	}
	return m
}

func (m model) scope(account string) *modelScope {
	if m.scopes[account] == nil {
		m.scopes[account] = &modelScope{log: feed{isLog: true}}
	}
	return m.scopes[account]
}

// add stores a fact unless the pool has it. An undated start is always stored, as it is from a pipe.
func (p *modelPool) add(load int, f fact) {
	if f.at.IsZero() || !slices.ContainsFunc(p.observations, func(o observation) bool { return o.at.Equal(f.at) && o.fact == f }) {
		p.observations = append(p.observations, observation{f, load})
	}
}

// timeline returns the pool's dated observations by the time from which they count.
func (p *modelPool) timeline() (timeline []observation) {
	partner, _ := p.pairs()
	for i, o := range p.observations {
		complete, paired := partner[i]
		if paired && o.kind == resizeStart {
			o.at = p.observations[complete].began
		}
		if !o.at.IsZero() {
			timeline = append(timeline, o)
		}
	}
	sortByTime(timeline)

	shown := map[time.Time]bool{}
	for _, o := range slices.Clone(timeline) {
		if o.kind == poll && !shown[o.began] {
			shown[o.began] = true
			o.kind, o.at = transition, o.began
			timeline = append(timeline, o)
		}
	}
	sortByTime(timeline)

	return timeline
}

func sortByTime(observations []observation) {
	slices.SortStableFunc(observations, func(a, b observation) int { return cmp.Or(a.at.Compare(b.at), cmp.Compare(a.kind, b.kind)) })
}

func stamp(t time.Time) string { return t.UTC().Truncate(time.Microsecond).Format(time.RFC3339Nano) }
