package prune

import (
	"cmp"
	"context"
	"maps"
	"reflect"
	"slices"
	"sync"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
	"tidemark/projections"
	"tidemark/projections/coverage"
	"tidemark/projections/finding"
	"tidemark/projections/fleet"
	"tidemark/projections/history"
)

const (
	// sampleStep is how far apart the events of a long episode may be. It is below the time for which a poll is believed.
	sampleStep = 30 * event.Minute
	// deletedStays is how long before the horizon a pool must have been deleted to be forgotten. Until then, tables list it as deleted.
	deletedStays = 31 * event.Day
	// manyEvents is the number of a pool's old events from which the user is told that they stay.
	manyEvents = 200
)

// poolPlan is the work on one pool.
type poolPlan struct {
	*scopePlan
	pool *fleet.Pool
	// events are in the order of their arrival. old has the dated ones before the cut, in order of time.
	events []event.Event
	old    []*event.Event
	// lastOfSpellings has a position for each spelling of the pool, and anchors those of the single old events that stay.
	lastOfSpellings []int64
	anchors         map[int64]bool
	truth           *history.History
}

func (s *scopePlan) readPool(pool *fleet.Pool) (*poolPlan, error) {
	bySpelling, err := pool.EventsBySpelling()
	if err != nil {
		return nil, err
	}
	p := &poolPlan{scopePlan: s, pool: pool, events: slices.Concat(bySpelling...)}
	for _, events := range bySpelling {
		p.lastOfSpellings = append(p.lastOfSpellings, events[len(events)-1].Position)
	}
	if err := s.fleet.View().SortByArrival(p.events); err != nil {
		return nil, err
	}
	for i := range p.events {
		if p.events[i].At != 0 && p.events[i].Newest() < s.cut {
			p.old = append(p.old, &p.events[i])
		}
	}
	slices.SortStableFunc(p.old, func(a, b *event.Event) int { return cmp.Compare(a.Newest(), b.Newest()) })
	p.truth = fold(slices.Clone(p.events), s.whole)
	return p, nil
}

func fold(events []event.Event, scope *coverage.Scope) *history.History {
	h := new(history.History)
	h.Fold(events, scope, history.Everything)
	return h
}

// survivors returns the pools that were not deleted for good long before the cut. All events of the others go.
func (s *scopePlan) survivors(ctx context.Context, pools []*fleet.Pool) ([]*fleet.Pool, error) {
	var mu sync.Mutex
	gone := map[*fleet.Pool]bool{}
	err := fleet.EachPool(ctx, pools, func(pool *fleet.Pool) error {
		p, err := s.readPool(pool)
		if err != nil {
			return err
		}
		mu.Lock()
		defer mu.Unlock()
		present := p.truth.StateAt(0)
		longAgo := min(s.cut.Add(-deletedStays), s.sizesFrom)
		gone[pool] = present != nil && present.Status == event.Deleted && max(present.At, p.truth.LastSeenAt) < longAgo
		if !gone[pool] && len(p.old) > 0 {
			s.pinAfter(p.old[len(p.old)-1].Newest())
		}
		return nil
	})
	return slices.DeleteFunc(pools, func(pool *fleet.Pool) bool { return gone[pool] }), err
}

// planPools notes in fates which of the pools' events stay.
func (s *scopePlan) planPools(
	ctx context.Context, pools []*fleet.Pool, thinned *coverage.Scope, fates map[int64]eventstore.Fate,
) (lasting []LastingPool, err error) {
	var mu sync.Mutex
	err = fleet.EachPool(ctx, pools, func(pool *fleet.Pool) error {
		p, err := s.readPool(pool)
		if err != nil {
			return err
		}
		kept, err := p.fewestEvents(thinned)
		mu.Lock()
		defer mu.Unlock()
		for position := range kept {
			fates[position] = eventstore.Stays
		}
		if len(kept) >= manyEvents {
			lasting = append(lasting, LastingPool{Name: pool.Spelling(), Events: len(kept)})
		}
		return err
	})
	slices.SortFunc(lasting, func(a, b LastingPool) int { return cmp.Compare(a.Name, b.Name) })
	return lasting, err
}

// fewestEvents returns the positions of old events that give the same history from the horizon on as all do.
// It tries the anchors with ever more of the last events, each time also with samples of the time since those anchors.
func (p *poolPlan) fewestEvents(thinned *coverage.Scope) (map[int64]bool, error) {
	want := p.findings(p.truth)
	since := p.addAnchors(want)
	samples := p.samplesSince(min(since, p.sizesFrom))
	sameWork, err := p.tasks.pools[p.pool].checkAgainst(p.truth)
	if err != nil {
		return nil, err
	}
	for count := 2; ; count *= 2 {
		kept := p.withLast(count)
		for range 2 {
			h := fold(slices.DeleteFunc(slices.Clone(p.events), func(e event.Event) bool {
				return e.Newest() < p.cut && !kept[e.Position]
			}), thinned)
			sameHistory := h.SameFrom(p.horizon, p.truth) && samePointsFrom(p.sizesFrom, h, p.truth)
			if sameHistory && reflect.DeepEqual(p.findings(h), want) && sameWork(h) {
				return kept, nil
			}
			before := len(kept)
			maps.Copy(kept, samples)
			if len(kept) == before {
				break
			}
		}
		if count > len(p.old) {
			return nil, errTooThin
		}
	}
}

// withLast returns the anchors, so many of the last old events, and the undated starts that came with or after those.
func (p *poolPlan) withLast(count int) map[int64]bool {
	kept := maps.Clone(p.anchors)
	last := lastOf(p.old, count)
	for _, e := range last {
		kept[e.Position] = true
	}
	reached := count > len(p.old)
	for i := range p.events {
		e := &p.events[i]
		reached = reached || e.At != 0 && e.Newest() >= last[0].Newest()
		if reached && e.At == 0 {
			kept[e.Position] = true
		}
	}
	return kept
}

// findings returns those that reach the horizon, as they were then and as they are now.
func (p *poolPlan) findings(h *history.History) []finding.Finding {
	thresholds := projections.DefaultThresholds()
	found := slices.Concat(
		finding.Find(finding.Pool{History: h.UpTo(p.horizon)}, finding.Kinds, thresholds, p.horizon),
		finding.Find(finding.Pool{History: h}, finding.Kinds, thresholds, p.now),
	)
	return append([]finding.Finding{}, p.reachingHorizon(found)...) // none must equal none
}

// eventForm tells apart the events of a pool that say different things of it.
type eventForm struct {
	kind                event.Kind
	logged, countsNodes bool
}

func formOf(e *event.Event) eventForm {
	return eventForm{kind: e.Kind, logged: e.Logged, countsNodes: e.Extra != nil && len(e.Extra.Readings) > 0}
}

// addAnchors adds the events that the state and the findings at the horizon are likely to rest on.
// It returns when the first of those began.
func (p *poolPlan) addAnchors(findings []finding.Finding) (since event.Time) {
	lastOfForm := map[eventForm]int64{}
	for _, e := range p.old {
		lastOfForm[formOf(e)] = e.Position
	}
	positions := slices.Collect(maps.Values(lastOfForm))
	// The first event dates the pool and spells its name. A start has its exact time from its complete event.
	if len(p.old) > 0 {
		positions = append(positions, p.old[0].Position)
	}
	if len(p.truth.Resizes) > 0 && p.truth.Resizes[0].At == p.truth.FirstEventAt {
		positions = append(positions, p.truth.Resizes[0].Events()...)
	}
	if len(p.truth.Points) > 0 {
		positions = append(positions, p.truth.Points[0].Event)
	}
	since = p.cut
	points := p.truth.Points[:p.truth.PointAt(p.horizon)+1]
	for _, point := range lastOf(points, 1) {
		positions = append(positions, point.Event)
		since = min(since, point.At)
	}
	var redefined []int64
	for i := range points {
		if points[i].Definition != 0 && (i == 0 || points[i].Definition != points[i-1].Definition) {
			redefined = append(redefined, points[i].Event)
		}
	}
	const definitions = 4 // one event may give only a part of one
	positions = append(positions, lastOf(redefined, definitions)...)
	for i := range findings {
		positions = append(positions, findings[i].Events...)
		since = min(since, findings[i].Since)
	}
	positions = append(positions, p.samplesOfSlow(findings)...)
	wanted := eventstore.RangesOf(append(positions, p.lastOfSpellings...))
	p.anchors = map[int64]bool{}
	for i := range p.events {
		if p.events[i].Newest() < p.cut && wanted.Contains(p.events[i].Position) {
			p.anchors[p.events[i].Position] = true
		}
	}
	return since
}

// samplesOfSlow returns the events of enough old resizes that a slow one is found at once, and not only after some later ones.
func (p *poolPlan) samplesOfSlow(findings []finding.Finding) (positions []int64) {
	if !slices.ContainsFunc(findings, func(f finding.Finding) bool { return f.Name == "slow" }) {
		return nil
	}
	for _, direction := range []history.Direction{history.Up, history.Down} {
		successes := finding.Successes(p.truth.ResizesIn(1, p.cut), direction)
		for _, r := range lastOf(successes, int(projections.DefaultThresholds().SlowSamples)) {
			positions = append(positions, r.Events()...)
		}
	}
	return positions
}

// samplesSince returns enough of the old events from a time on to show that the pool was watched throughout:
// those around the start, one of each form in every step, each change of state, and each count of nodes that is the highest yet.
func (p *poolPlan) samplesSince(since event.Time) map[int64]bool {
	changes := map[int64]bool{}
	for _, point := range p.truth.Points[max(0, p.truth.PointAt(since)):] {
		changes[point.Event] = true
	}
	var highest event.StateCounts
	for _, reading := range p.truth.Readings[max(0, p.truth.ReadingAt(since)):] {
		for state, count := range reading.Sum() {
			changes[reading.Event] = changes[reading.Event] || count > highest[state]
			highest[state] = max(highest[state], count)
		}
	}
	samples := map[int64]bool{}
	previous := map[eventForm]*event.Event{}
	sampledAt := map[eventForm]event.Time{}
	for _, e := range p.old {
		form := formOf(e)
		before := previous[form]
		if before != nil && e.Newest() >= since && e.Newest().Sub(sampledAt[form]) > sampleStep {
			samples[before.Position] = true
			sampledAt[form] = before.Newest()
		}
		if changes[e.Position] {
			samples[e.Position] = true
		}
		previous[form] = e
	}
	return samples
}
