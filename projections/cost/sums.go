// Package cost adds up a pool's node time, and prices it.
//
// Sums know nothing of prices, so those of a day can be stored and serve every price list.
package cost

import (
	"math/bits"

	"tidemark/eventstore/event"
	"tidemark/internal/codec"
	"tidemark/projections/coverage"
)

// Sum is node-microseconds, or money times microseconds. It is null until something is added.
type Sum struct {
	Value float64
	Known bool
}

// Add makes the sum known.
func (s *Sum) Add(value float64) {
	s.Value += value
	s.Known = true
}

func (s *Sum) addCount(count event.Count, span float64) {
	if count.Known() {
		s.Add(float64(count.Int()) * span)
	}
}

func (s *Sum) addScaled(other Sum, factor float64) {
	if other.Known {
		s.Add(other.Value * factor)
	}
}

// Plus returns the sum of the two, which is known if either is.
func (s Sum) Plus(other Sum) Sum {
	s.addScaled(other, 1)
	return s
}

// Minus returns the difference of the two, which is known if either is.
func (s Sum) Minus(other Sum) Sum {
	s.addScaled(other, -1)
	return s
}

// Times returns a multiple of the sum.
func (s Sum) Times(factor float64) Sum { return Sum{Value: s.Value * factor, Known: s.Known} }

// Hourly returns the sum in hours, or in money. Rounding never makes it negative.
func (s Sum) Hourly() (value float64, known bool) {
	return max(0, s.Value) / float64(event.Hour), s.Known
}

// The indexes of Sums.Time, after those of the node states.
const (
	Nodes = int(event.NodeStates) + iota
	Assumed
	// Below and Above are how far the bounds lie from Nodes.
	Below
	Above
	Dedicated
	Spot
	Short
	// WatchedSpot is the part of Spot for which a reading holds. Preemptions counts each as an hour, so that Hourly gives their number.
	WatchedSpot
	Preemptions
	// Lapsed is the part of Above in which the pool had lapsed.
	Lapsed
	measures
)

// Billable is the time of nodes of one priority or, once it is priced, their cost.
type Billable struct {
	// Billed leaves out pre-empted and deallocated nodes. Below and Above are how far the bounds lie from it.
	Billed, Below, Above, Idle, Unusable Sum
}

const billableParts = 5

func (b *Billable) part(index int) *Sum {
	return [billableParts]*Sum{&b.Billed, &b.Below, &b.Above, &b.Idle, &b.Unusable}[index]
}

// IsZero reports whether there were no nodes, even at the high bound.
func (b *Billable) IsZero() bool { return b.Billed.Value == 0 && b.Above.Value == 0 }

func (b *Billable) addScaled(other *Billable, factor float64) {
	for i := range billableParts {
		b.part(i).addScaled(*other.part(i), factor)
	}
}

// Sums is what a pool used in some time.
type Sums struct {
	Time [measures]Sum
	// ByPriority is indexed by event.Dedicated and event.Spot.
	ByPriority [event.Spot + 1]Billable
	Peak       event.Count
	// Uncovered is when the pool was there and nothing bounds its size, in any order.
	Uncovered []coverage.Span
}

// Merge adds other sums.
func (s *Sums) Merge(other *Sums) {
	for i := range s.Time {
		s.Time[i].addScaled(other.Time[i], 1)
	}
	for priority := event.Dedicated; priority <= event.Spot; priority++ {
		s.ByPriority[priority].addScaled(&other.ByPriority[priority], 1)
	}
	s.Peak = max(s.Peak, other.Peak)
	s.Uncovered = append(s.Uncovered, other.Uncovered...)
}

// sumCount is the number of sums in a Sums.
const sumCount = measures + 2*billableParts

// at returns one of them.
func (s *Sums) at(index int) *Sum {
	if index < measures {
		return &s.Time[index]
	}
	index -= measures
	return s.ByPriority[int(event.Dedicated)+index/billableParts].part(index % billableParts)
}

// sumSet has a bit for each index of a sum.
type sumSet uint32

// sets returns the sums that are known, and those of them that are not 0. Most are neither.
func (s *Sums) sets() (known, filled sumSet) {
	for i := range sumCount {
		sum := s.at(i)
		if sum.Known {
			known |= 1 << i
		}
		if sum.Value != 0 {
			filled |= 1 << i
		}
	}
	return known, filled
}

// each yields the indexes in ascending order.
func (set sumSet) each(yield func(index int) bool) {
	for set != 0 && yield(bits.TrailingZeros32(uint32(set))) {
		set &= set - 1
	}
}

// Describe is for package codec.
func (s *Sums) Describe(c *codec.Codec) {
	var known, filled sumSet
	if c.Reading() {
		*s = Sums{}
	} else {
		known, filled = s.sets()
	}
	codec.Int(c, &known)
	codec.Int(c, &filled)
	if (known|filled)>>sumCount != 0 {
		c.Fail()
		return
	}
	for i := range known.each {
		s.at(i).Known = true
	}
	for i := range filled.each {
		codec.Float(c, &s.at(i).Value)
	}
	codec.Int(c, &s.Peak)
	coverage.DescribeSpans(c, &s.Uncovered)
}
