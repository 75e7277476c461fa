package history

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"tidemark/eventstore/event"
)

// sweeper walks the timeline once, and keeps the state.
type sweeper struct {
	*History
	state State
	// at and position are those of the moment in hand.
	at       event.Time
	position int64
	// sizedAt and sizedBy are those of the last report of a size.
	sizedAt event.Time
	sizedBy int64
	// open has the index plus one of the spell of each kind that has not ended.
	open [spellKinds]int
	// cores counts the cores that a job holds on each machine. It is nil without allocations.
	cores     map[string]int64
	coresHeld int64
}

var zeroSize = event.Split(event.CountOf(0), event.CountOf(0))

// noDefinitions is shared by the many pools of which only resizes are known.
var noDefinitions = []Definition{{}}

func (f *fold) sweep() {
	s := sweeper{History: f.history}
	reused := cap(s.Points) > 0 // then its spare room serves the next fold
	s.Definitions, s.Points = noDefinitions, slices.Grow(s.Points, len(f.moments))
	for i := range f.moments {
		m := &f.moments[i]
		if m.step == stepNothing {
			continue
		}
		e := &f.events[m.event]
		// Moments are sorted by the millisecond, so the digits below it could run backwards.
		s.at, s.position = max(s.at, m.at), e.Position
		if news := s.apply(m.step, e); s.commit(m.step) || news {
			s.FirstEventAt, s.LastEventAt = cmp.Or(s.FirstEventAt, s.at), s.at
		}
	}
	if !reused && cap(s.Points) > 2*len(s.Points) {
		s.Points = slices.Clone(s.Points)
	}
	if f.pending != none {
		e := &f.events[f.pending]
		s.revive()
		s.state.Current, s.state.Target, s.state.Status = e.Current, e.Target, event.Resizing
		s.state.Autoscale = cmp.Or(e.Autoscale, s.state.Autoscale)
		s.Pending = &Point{}
		s.Pending.set(&s.state, e.Position)
	}
}

// commit adds a point if the state has changed, and reports whether it has.
func (s *sweeper) commit(what step) bool {
	n := len(s.Points)
	if n > 0 && s.Points[n-1].State == s.state || n == 0 && what == stepEvaluate && s.state == (State{}) {
		return false
	}
	if n > 0 && s.Points[n-1].At.Milli() == s.at.Milli() {
		// The state before lasted no time.
		if n > 1 && s.Points[n-2].State == s.state {
			s.Points = s.Points[:n-1]
		} else {
			s.Points[n-1].set(&s.state, s.position)
		}
		return true
	}
	s.Points = s.Points[:n+1] // there is room for one per moment
	p := &s.Points[n]
	p.At, p.Low, p.High, p.OpenAt = s.at, 0, 0, 0
	p.set(&s.state, s.position)
	return true
}

func (p *Point) set(state *State, position int64) {
	p.State, p.Event, p.Short = *state, position, state.Current.ShortOf(state.Target)
}

// apply changes the state. It reports whether the moment is news even if the state stays.
func (s *sweeper) apply(what step, e *event.Event) (news bool) {
	switch what {
	case stepStart:
		s.report(e, event.Resizing)
	case stepComplete:
		s.report(e, event.Steady)
		if e.Result.Code == event.Success {
			s.end(StandingError)
		}
	case stepCreate:
		s.create(e)
	case stepDeleting:
		if s.state.Status != event.Deleted {
			s.state.Status = event.Deleting
		}
	case stepDeleted:
		s.state.Current, s.state.Target = zeroSize, zeroSize
		s.deleted()
	case stepEvaluate:
		s.evaluate(e)
		return e.Kind == event.Autoscale
	case stepSnapshot:
		s.snapshot(e)
		return e.At != e.Seen || e.Began != 0
	case stepReading:
		return s.reading(e)
	case stepHold, stepRelease:
		s.allocate(extraOf(e).Node, what)
	}
	return true
}

// revive begins a new life for a name that is used again.
func (s *sweeper) revive() {
	if s.state.Status == event.Deleted {
		s.state = State{Current: s.state.Current}
	}
}

func (s *sweeper) deleted() {
	s.state.Status, s.state.Used = event.Deleted, min(s.state.Used, event.CountOf(0))
	s.sizedAt, s.sizedBy = s.at, s.position
	for kind := range spellKinds {
		s.end(kind)
	}
}

// report takes the counts and status that an event gives.
func (s *sweeper) report(e *event.Event, status event.Status) {
	s.revive()
	if now, before := e.Current.Total, s.state.Current.Total; now.Known() {
		if before.Known() && now != before {
			s.checkExplained(e, before)
		}
		s.sizedAt, s.sizedBy = s.at, s.position
	}
	s.state.Current, s.state.Target = s.state.Current.Updated(e.Current), s.state.Target.Updated(e.Target)
	if s.state.Autoscale = cmp.Or(e.Autoscale, s.state.Autoscale); e.Autoscale == event.No {
		s.end(EvaluationError)
	}
	// Batch empties a pool that it is deleting with an ordinary resize.
	emptying := s.state.Status == event.Deleting && e.Kind != event.Snapshot && (e.Kind == event.ResizeComplete || e.Target == zeroSize)
	if status != 0 && !emptying {
		s.state.Status = status
	}
}

// checkExplained notes a steady pool that turns up with another size. A complete event explains
// its own size, and a reply in mid-resize may show part of the change.
func (s *sweeper) checkExplained(e *event.Event, before event.Count) {
	atRest := e.Kind == event.ResizeStart || e.Kind == event.Snapshot && e.Status == event.Steady && e.Began != 0
	if s.state.Status != event.Steady || !atRest {
		return
	}
	// A poll can date the end of a resize just before its complete event does.
	for _, r := range s.ResizesIn(max(1, s.sizedAt), s.at) {
		if r.End > s.at.Add(-pairSpan) && e.Kind == event.Snapshot {
			return
		}
	}
	s.Spells = append(s.Spells, Spell{
		Kind: UnexplainedChange, Since: s.sizedAt, Until: s.at, Events: []int64{s.sizedBy, s.position}, From: before, To: e.Current.Total,
	})
}

// create can be logged just after the start of the pool's first resize, which it must not undo.
func (s *sweeper) create(e *event.Event) {
	if s.state.Status == event.Deleting {
		s.state = State{} // the end of the deletion was lost
	}
	if s.revive(); s.state.Status != event.Resizing {
		s.state.Target, s.state.Status = s.state.Target.Updated(e.Target), event.Steady
	}
	s.state.Autoscale = cmp.Or(e.Autoscale, s.state.Autoscale)
	s.define(extraOf(e))
}

func (s *sweeper) evaluate(e *event.Event) {
	run := event.Evaluation{Target: e.Target, Error: e.Result}
	if e.Kind == event.Snapshot {
		run = e.Extra.Evaluation
	}
	if s.state.Status == event.Deleted {
		return
	}
	if run.Error.Code != "" {
		s.extend(EvaluationError).Error = run.Error
	} else {
		s.end(EvaluationError)
	}
	// The last run that a first reply mentions is no reason to give the pool an earlier state.
	if e.Kind == event.Autoscale || len(s.Points) > 0 {
		s.state.Target, s.state.Autoscale = s.state.Target.Updated(run.Target), event.Yes
	}
}

func (s *sweeper) snapshot(e *event.Event) {
	x := extraOf(e)
	if s.state.Status == event.Deleted && e.Status == 0 && e.Current.Total == 0 {
		return // a late count of nodes does not bring the pool back
	}
	if e.Status != event.Deleted {
		s.revive()
	} else {
		s.state.Status = 0
	}
	s.define(x)
	target := s.state.Target
	s.report(e, e.Status)
	s.state.Used = cmp.Or(x.Used, s.state.Used)

	if d, wanted := &s.Definitions[s.state.Definition], e.Target.Total; d.Capped && wanted != 0 {
		if wanted.Known() && (d.Min.Known() && wanted < d.Min || d.Max.Known() && wanted > d.Max) {
			s.state.Target = target
			s.extend(TargetRefused).To = wanted
		} else {
			s.end(TargetRefused)
		}
	}
	switch {
	case e.Status == event.Deleted:
		if s.state.Current.Total.Known() {
			s.state.Current = event.Size{Total: event.CountOf(0)}
		}
		s.deleted()
	case e.Result.Code != "":
		s.extend(StandingError).Error = e.Result
	case e.Status != 0:
		s.end(StandingError)
	}
}

// reading reports whether the counts differ from those before.
func (s *sweeper) reading(e *event.Event) bool {
	parts := e.Extra.Readings
	if parts[0].Priority == 0 {
		parts = slices.Clone(parts)
		parts[0].Priority = s.Definitions[s.state.Definition].Priority
	}
	next := Reading{At: s.at, Event: s.position, Parts: parts}
	n := len(s.Readings)
	s.Readings = append(s.Readings, next)
	return n == 0 || s.Readings[n-1].Sum() != next.Sum()
}

func (s *sweeper) allocate(node string, what step) {
	if s.cores == nil {
		s.cores = map[string]int64{}
	}
	change := int64(-1)
	if what == stepHold {
		change = 1
		s.revive()
	}
	s.coresHeld += change
	if s.cores[node] += change; s.cores[node] == 0 {
		delete(s.cores, node)
	}
	if s.state.Status == event.Deleted {
		return
	}
	s.state.Status = event.Steady
	if s.Definitions[s.state.Definition].Unit == "" {
		s.define(&event.Extra{Definition: event.Definition{Unit: "cores", Capped: true}})
	}
	s.sizeFromCores()
}

// sizeFromCores gives a job its size in its own unit. Cores do not tell sockets or GPUs.
func (s *sweeper) sizeFromCores() {
	switch _, unnamed := s.cores[""]; {
	case s.Definitions[s.state.Definition].Unit == "cores":
		s.state.Current = event.Size{Total: event.CountOf(max(0, s.coresHeld))}
	case s.Definitions[s.state.Definition].Unit == "nodes" && !unnamed:
		s.state.Current = event.Size{Total: event.CountOf(int64(len(s.cores)))}
	}
}

// define adds what an event says of the pool's set-up.
func (s *sweeper) define(x *event.Extra) {
	old := s.Definitions[s.state.Definition].Definition
	d := x.Definition
	if !x.Whole {
		d = event.Definition{
			Min: cmp.Or(d.Min, old.Min), Max: cmp.Or(d.Max, old.Max), Unit: cmp.Or(d.Unit, old.Unit),
			Configured: d.Configured || old.Configured, Capped: d.Capped || old.Capped,
			VMSize: cmp.Or(d.VMSize, old.VMSize), Priority: cmp.Or(d.Priority, old.Priority),
			Timeout: cmp.Or(d.Timeout, old.Timeout), Interval: cmp.Or(d.Interval, old.Interval),
			Settings: mergeSettings(old.Settings, d.Settings),
		}
	}
	if strings.EqualFold(d.VMSize, old.VMSize) {
		d.VMSize = old.VMSize // Azure's APIs differ in its case
	}
	if reflect.DeepEqual(&d, &old) {
		return
	}
	s.state.Definition = int32(len(s.Definitions))
	s.Definitions = append(s.Definitions, Definition{d, detailsOf(&d)})
	if old.Unit != "" && d.Unit != old.Unit {
		s.state.Current, s.state.Target = event.Size{}, event.Size{} // they were in the old unit
		if s.cores != nil {
			s.sizeFromCores()
		}
	}
}

func mergeSettings(old, update []event.Setting) []event.Setting {
	if len(update) == 0 {
		return old
	}
	merged := slices.Concat(update, old)
	slices.SortStableFunc(merged, func(a, b event.Setting) int { return cmp.Compare(a.Name, b.Name) })
	return slices.CompactFunc(merged, func(a, b event.Setting) bool { return a.Name == b.Name })
}

// detailsOf writes the settings as a JSON object. Their names need no escaping.
func detailsOf(d *event.Definition) string {
	var members []string
	for _, setting := range d.Settings {
		members = append(members, `"`+setting.Name+`":`+setting.JSON)
	}
	if members == nil {
		return ""
	}
	return "{" + strings.Join(members, ",") + "}"
}

// MaxEvidence bounds the positions that are kept to prove one thing: the first ones and the last.
const MaxEvidence = 20

// AddEvidence appends positions to a list that stays within MaxEvidence.
func AddEvidence(list []int64, positions ...int64) []int64 {
	for _, position := range positions {
		if position != 0 && !slices.Contains(list, position) {
			list = append(list[:min(len(list), MaxEvidence-1)], position)
		}
	}
	return list
}

// extend adds the moment in hand to the open spell of a kind, or opens one.
func (s *sweeper) extend(kind SpellKind) *Spell {
	if s.open[kind] == 0 {
		s.Spells = append(s.Spells, Spell{Kind: kind, Since: s.at})
		s.open[kind] = len(s.Spells)
	}
	spell := &s.Spells[s.open[kind]-1]
	spell.Events = AddEvidence(spell.Events, s.position)
	return spell
}

func (s *sweeper) end(kind SpellKind) {
	if s.open[kind] != 0 {
		s.Spells[s.open[kind]-1].Until, s.open[kind] = s.at, 0
	}
}
