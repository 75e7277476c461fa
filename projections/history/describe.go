package history

import (
	"slices"

	"tidemark/eventstore/event"
	"tidemark/internal/codec"
)

// How periods are stored. None of it is part of the store's format: a period of another version is made anew.

// Describe is for package codec. It is for the history of a period that has ended.
func (h *History) Describe(c *codec.Codec) { h.DescribeTo(c, Everything) }

// DescribeTo is Describe for a reader that needs only some depth.
// When it reads, it reuses the memory of what h was before.
func (h *History) DescribeTo(c *codec.Codec, depth Depth) {
	if c.Reading() {
		h.reset()
	}
	h.describeSizes(c)
	if c.Reading() {
		h.listTimings()
		h.listMarks()
	}
	if depth >= Doubts {
		h.describeDoubts(c)
	}
	if depth == Everything {
		h.describeObservations(c)
	} else {
		c.SkipRest()
	}
}

func (h *History) describeSizes(c *codec.Codec) {
	for _, t := range []*event.Time{
		&h.Since, &h.ClosedAt, &h.FirstEventAt, &h.LastEventAt, &h.LastSeenAt,
		&h.Earlier.Resize, &h.Earlier.Growth, &h.Earlier.Success, &h.Earlier.Failure, &h.Earlier.Usable,
		&h.Earlier.LongIdle, &h.Earlier.IdleSince,
	} {
		codec.Int(c, t)
	}
	codec.List(c, &h.Definitions, func(d, _ *Definition) { d.Describe(c) })
	codec.List(c, &h.Remarks, func(r, _ *Remark) {
		codec.Text(c, &r.Deallocation)
		codec.Text(c, &r.ErrorCode)
		codec.Text(c, &r.Message)
	})
	codec.List(c, &h.Points, func(p, previous *Point) {
		codec.Delta(c, &p.At, previous.At)
		codec.Delta(c, &p.Event, previous.Event)
		codec.Int(c, &p.Short)
		p.describe(c)
	})
	codec.List(c, &h.Resizes, func(r, previous *Resize) { r.describe(c, previous) })
	codec.List(c, &h.Episodes, func(e, _ *Episode) { e.describe(c) })
}

func (h *History) describeDoubts(c *codec.Codec) {
	codec.List(c, &h.Doubts, func(d, previous *Doubt) {
		d.Describe(c, previous.Until)
		describeSize(c, &d.Low)
		describeSize(c, &d.High)
		codec.Delta(c, &d.Point, previous.Point)
		codec.Bool(c, &d.Assumed)
		codec.Bool(c, &d.Uncovered)
	})
}

func (h *History) describeObservations(c *codec.Codec) {
	codec.List(c, &h.Readings, func(r, previous *Reading) { r.describe(c, previous) })
	codec.Rising(c, &h.newsAt)
	codec.Rising(c, &h.repeatsAt)
}

// Describe is for package codec.
func (d *Definition) Describe(c *codec.Codec) {
	codec.Int(c, &d.Min)
	codec.Int(c, &d.Max)
	codec.Text(c, &d.Unit)
	codec.Bool(c, &d.Configured)
	codec.Bool(c, &d.Capped)
	codec.Text(c, &d.VMSize)
	codec.Int(c, &d.Priority)
	codec.Int(c, &d.Timeout)
	codec.Int(c, &d.Interval)
	codec.Text(c, &d.Formula)
	codec.Text(c, &d.Details)
	codec.List(c, &d.Settings, func(s, _ *event.Setting) {
		codec.Text(c, &s.Name)
		codec.Text(c, &s.JSON)
	})
}

func describeSize(c *codec.Codec, s *event.Size) {
	codec.Int(c, &s.Total)
	codec.Int(c, &s.Dedicated)
	codec.Int(c, &s.Spot)
}

func describeResult(c *codec.Codec, r *event.Result) {
	codec.Text(c, &r.Code)
	codec.Text(c, &r.Message)
}

func (s *State) describe(c *codec.Codec) {
	describeSize(c, &s.Current)
	describeSize(c, &s.Target)
	codec.Int(c, &s.Used)
	codec.Int(c, &s.LastSize)
	codec.Int(c, &s.Definition)
	codec.Int(c, &s.Status)
	codec.Int(c, &s.Autoscale)
}

// describeNear is for a time or a position that is unknown, or near base.
func describeNear[T ~int64](c *codec.Codec, value *T, base T) {
	if codec.Present(c, *value != 0) {
		codec.Delta(c, value, base)
	}
}

func (r *Resize) describe(c *codec.Codec, previous *Resize) {
	codec.Delta(c, &r.At, previous.At)
	describeNear(c, &r.Start, r.At)
	describeNear(c, &r.End, r.At)
	describeNear(c, &r.Ready, r.At)
	lastEvent := max(previous.StartEvent, previous.CompleteEvent)
	describeNear(c, &r.StartEvent, lastEvent)
	describeNear(c, &r.CompleteEvent, lastEvent)
	describeSize(c, &r.From)
	describeSize(c, &r.Target)
	describeSize(c, &r.To)
	codec.Int(c, &r.Definition)
	codec.Int(c, &r.Outcome)
	codec.Bool(c, &r.Polled)
	codec.Int(c, &r.Autoscale)
	codec.Int(c, &r.Trigger)
	codec.Int(c, &r.Remark)
}

func (r *Reading) describe(c *codec.Codec, previous *Reading) {
	codec.Delta(c, &r.At, previous.At)
	codec.Delta(c, &r.Event, previous.Event)
	differs := !c.Reading() && (r.Error != nil || r.outdated || r.gone || !slices.Equal(r.Parts, previous.Parts))
	if !codec.Present(c, differs) {
		if c.Reading() {
			r.Parts = previous.Parts
		}
		return
	}
	codec.Bool(c, &r.outdated)
	codec.Bool(c, &r.gone)
	codec.List(c, &r.Parts, func(part, _ *event.Reading) {
		codec.Int(c, &part.Priority)
		for state := range part.States {
			codec.Int(c, &part.States[state])
		}
		codec.Int(c, &part.Deallocated)
		describeNear(c, &part.UsableSince, r.At)
		codec.Text(c, &part.Native)
	})
	if codec.Present(c, r.Error != nil) {
		if c.Reading() {
			r.Error = new(event.Result)
		}
		describeResult(c, r.Error)
	}
}

func (s *Episode) describe(c *codec.Codec) {
	codec.Int(c, &s.Kind)
	codec.Int(c, &s.Since)
	codec.Int(c, &s.Until)
	codec.Rising(c, &s.Events)
	describeResult(c, &s.Error)
	codec.Int(c, &s.From)
	codec.Int(c, &s.To)
	codec.List(c, &s.reports, func(r, _ *episodeReport) {
		codec.Int(c, &r.at)
		describeResult(c, &r.error)
		codec.Int(c, &r.refused)
	})
}

// Describe is for package codec.
func (closing *Closing) Describe(c *codec.Codec) {
	closing.carried.Describe(c)
	closing.sweep.describe(c)
	describeEvent(c, &closing.polls.reply)
	describeSize(c, &closing.follow.size)
	describeSize(c, &closing.follow.target)
	codec.Bool(c, &closing.follow.hasPrevious)
	describeResult(c, &closing.follow.previousError)
	for _, t := range []*event.Time{
		&closing.polls.evaluated, &closing.polls.polledAt, &closing.follow.observedAt,
		&closing.limits.logged, &closing.limits.polled, &closing.limits.readyBy,
	} {
		codec.Int(c, t)
	}
}

// describe leaves out what a pool that is at rest does not have.
func (s *sweepState) describe(c *codec.Codec) {
	s.state.describe(c)
	for _, t := range []*event.Time{&s.firstObservedAt, &s.deletingSince, &s.observedAt, &s.sizedAt, &s.unloggedUntil} {
		codec.Int(c, t)
	}
	for _, flag := range []*bool{&s.autoPool, &s.hasRun, &s.provisioning, &s.endWasInferred} {
		codec.Bool(c, flag)
	}
	s.polls.describe(c)
	s.evaluations.describe(c)
	describeSize(c, &s.counted)
	codec.Int(c, &s.observedBy)
	codec.Int(c, &s.sizedBy)
	codec.Rising(c, &s.lackedAt)
}

func (turns *cadence) describe(c *codec.Codec) {
	codec.Int(c, &turns.last)
	codec.Int(c, &turns.count)
	for i := range turns.intervals {
		codec.Int(c, &turns.intervals[i])
	}
}

func describeEvent(c *codec.Codec, e *event.Event) {
	if !codec.Present(c, e.Kind != 0) {
		return
	}
	var fact string
	if !c.Reading() {
		fact = string(event.Encode(nil, e))
	}
	codec.Text(c, &fact)
	if c.Reading() && event.Fact(fact).Decode(e) != nil {
		c.Fail()
	}
}
