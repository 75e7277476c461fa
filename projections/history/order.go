package history

import (
	"bytes"
	"cmp"
	"math/bits"
	"slices"
	"sort"
	"sync"

	"tidemark/eventstore/event"
)

// fold is the working state of Fold. Events are referred to by their index.
type fold struct {
	history *History
	events  []event.Event
	// moments is the timeline: first one per dated event, then moved and added to by the later steps.
	moments []moment
	// starts, completes and snapshots index moments, as sortEvents left them.
	starts, completes, snapshots []int32
	allocations, undated         []int32 // these index events
	// partner gives each paired event the other of its pair, and every other event none.
	partner []int32

	candidates []candidate
	polled     []polledResize
	// polledErrors are the steady snapshots that show an error.
	polledErrors []*event.Event
	// unfinished has, for each resize with no end, the moment that next gave the size.
	unfinished  []bound
	pending     int32
	skipRemarks bool
}

const none = -1

// moment is one step of the timeline.
type moment struct {
	at    event.Time
	milli int64
	event int32
	// rank orders moments of equal time and step.
	rank int32
	step step
}

// step says what a moment does. Its order is that of event.Kind, with room for what events imply.
type step uint8

const (
	stepComplete step = iota + 1
	stepDeleted
	stepCreate
	stepEvaluate
	stepStart
	stepSnapshot
	stepRelease
	stepHold
	stepReading
	stepDeleting
	stepNothing // a moment that turned out to change nothing
)

var stepOfKind = [...]step{
	event.ResizeComplete: stepComplete, event.DeleteComplete: stepDeleted, event.Create: stepCreate, event.Autoscale: stepEvaluate,
	event.ResizeStart: stepStart, event.Snapshot: stepSnapshot, event.Allocation: stepHold, event.DeleteStart: stepDeleting,
}

var foldPool = sync.Pool{New: func() any { return new(fold) }}

func newFold(h *History, events []event.Event) *fold {
	f := foldPool.Get().(*fold)
	*f = fold{
		history: h, events: events, pending: none,
		moments: slices.Grow(f.moments[:0], len(events)), starts: f.starts[:0], completes: f.completes[:0], candidates: f.candidates[:0],
		partner: slices.Grow(f.partner[:0], len(events))[:len(events)],
	}
	for i := range f.partner {
		f.partner[i] = none
	}
	return f
}

func (f *fold) recycle() {
	f.history, f.events, f.polledErrors = nil, nil, nil
	foldPool.Put(f)
}

func (m *moment) moveTo(at event.Time) { m.at, m.milli = at, at.Milli() }

func (f *fold) addMoment(at event.Time, s step, index int32) {
	f.moments = append(f.moments, moment{})
	m := &f.moments[len(f.moments)-1]
	m.at, m.milli, m.event, m.rank, m.step = at, at.Milli(), index, int32(len(f.moments)-1), s
}

// eventAt returns the event of the moment with the given index.
func (f *fold) eventAt(moment int32) *event.Event { return &f.events[f.moments[moment].event] }

// sortEvents puts the dated events in their fixed order, and keeps one of each set of equal ones.
func (f *fold) sortEvents() {
	for i := range f.events {
		e := &f.events[i]
		f.history.LastSeenAt = max(f.history.LastSeenAt, e.Newest())
		if e.At == 0 {
			f.undated = append(f.undated, int32(i))
		} else {
			f.addMoment(e.At, stepOfKind[e.Kind], int32(i))
		}
	}
	tie := func(a, b *moment) int {
		if a.step != b.step {
			return cmp.Compare(a.step, b.step)
		}
		return compareValues(&f.events[a.event], &f.events[b.event])
	}
	sortNearlySorted(f.moments, milliOfMoment, func(a, b *moment) int {
		if a.milli != b.milli {
			return cmp.Compare(a.milli, b.milli)
		}
		return cmp.Or(tie(a, b), cmp.Compare(f.events[a.event].Position, f.events[b.event].Position))
	})

	distinct := f.moments[:0]
	for i := range f.moments {
		m, index := &f.moments[i], int32(len(distinct))
		if index > 0 && distinct[index-1].milli == m.milli && tie(&distinct[index-1], m) == 0 {
			continue
		}
		switch m.step {
		case stepStart:
			f.starts = append(f.starts, index)
		case stepComplete:
			f.completes = append(f.completes, index)
		case stepSnapshot:
			f.snapshots = append(f.snapshots, index)
		case stepHold:
			f.allocations = append(f.allocations, m.event)
			continue
		}
		distinct = append(distinct, *m)
		distinct[index].rank = index
	}
	f.moments = distinct
}

// compareValues orders events of one kind and time. It gives 0 only for the same event.
func compareValues(a, b *event.Event) int {
	if c := cmp.Or(
		cmp.Compare(a.Seen.Milli(), b.Seen.Milli()), cmp.Compare(a.Began.Milli(), b.Began.Milli()),
		cmp.Compare(a.Current.Total, b.Current.Total), cmp.Compare(a.Target.Total, b.Target.Total),
	); c != 0 {
		return c
	}
	return bytes.Compare(event.Fact(event.Encode(nil, a)).Identity(), event.Fact(event.Encode(nil, b)).Identity())
}

func compareMoments(a, b *moment) int {
	if a.milli != b.milli {
		return cmp.Compare(a.milli, b.milli)
	}
	return cmp.Or(cmp.Compare(a.step, b.step), cmp.Compare(a.rank, b.rank))
}

// sortNearlySorted is stable. It takes linear time for a list that is nearly in order, as logs are.
// compare must order first by milli, which is a time in milliseconds.
func sortNearlySorted[T any](list []T, milli func(*T) int64, compare func(a, b *T) int) {
	if insertionSort(list, compare, 2*len(list)+16) {
		return
	}
	// Sorting plain integers is several times faster. Each is a time, then the index of its item.
	indexBits := bits.Len(uint(len(list)))
	keys := make([]uint64, len(list))
	first, last := milli(&list[0]), milli(&list[0])
	for i := range list {
		first, last = min(first, milli(&list[i])), max(last, milli(&list[i]))
	}
	coarser := max(0, bits.Len64(uint64(last-first))+indexBits-64)
	for i := range list {
		keys[i] = uint64(milli(&list[i])-first)>>coarser<<indexBits | uint64(i)
	}
	slices.Sort(keys)
	unsorted := slices.Clone(list)
	for i, key := range keys {
		list[i] = unsorted[key&(1<<indexBits-1)]
	}
	if !insertionSort(list, compare, 8*len(list)) { // for the ties
		sort.SliceStable(list, func(a, b int) bool { return compare(&list[a], &list[b]) < 0 })
	}
}

// insertionSort gives up after so many swaps.
func insertionSort[T any](list []T, compare func(a, b *T) int, swaps int) (sorted bool) {
	for i := 1; i < len(list); i++ {
		for j := i; j > 0 && compare(&list[j-1], &list[j]) > 0; j-- {
			list[j-1], list[j] = list[j], list[j-1]
			if swaps--; swaps < 0 {
				return false
			}
		}
	}
	return true
}

func milliOfMoment(m *moment) int64 { return m.milli }
