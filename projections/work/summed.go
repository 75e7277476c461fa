package work

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"tidemark/eventstore/event"
	"tidemark/projections/coverage"
)

// SummedQuarter is what stays of a pool's pruned tasks, for a quarter of an hour. An event of the kind TaskSums has those of a day.
// The members are part of the store's format.
type SummedQuarter struct {
	Start event.Time `json:"start"`
	// Busy is the node time in which those tasks ran, and none of the tasks that stayed.
	Busy event.Duration `json:"busy,omitempty"`
	// Jobs is by their names.
	Jobs map[string]*SummedJob `json:"jobs"`
}

// SummedJob is one job's part of a SummedQuarter.
type SummedJob struct {
	SlotTime event.Duration `json:"slot_time,omitempty"`
	// The rest is of the tasks that were last heard of in the quarter. First and Last bound what is known of them.
	First    event.Time `json:"first,omitempty"`
	Last     event.Time `json:"last,omitempty"`
	Ended    int64      `json:"ended,omitempty"`
	Failed   int64      `json:"failed,omitempty"`
	Unended  int64      `json:"unended,omitempty"`
	HasSlots bool       `json:"has_slots,omitempty"`
	// Waits has those that are known, from which any window's percentiles follow.
	Waits []int64 `json:"waits,omitempty"`
}

// Share returns the part of one of the quarter's times that falls in a window, as if it were spread evenly.
func (q *SummedQuarter) Share(time event.Duration, window coverage.Span) event.Duration {
	within := coverage.Span{Since: q.Start, Until: q.Start.Add(QuarterHour)}.Within(window).Length()
	return event.Duration(float64(time) * (float64(within) / float64(QuarterHour)))
}

// ReadSums returns the quarters of some events of the kind TaskSums.
func ReadSums(events []event.TaskEvent) (quarters []SummedQuarter, err error) {
	for i := range events {
		var day []SummedQuarter
		if err := json.Unmarshal([]byte(events[i].Sums), &day); err != nil {
			return nil, fmt.Errorf("the sums of tasks at position %d cannot be read: %w", events[i].Position, err)
		}
		quarters = append(quarters, day...)
	}
	return quarters, nil
}

// AddSummed takes what stays of pruned tasks.
func (a *Adder) AddSummed(quarters []SummedQuarter) {
	for i := range quarters {
		q := &quarters[i]
		for name, job := range q.Jobs {
			slotTime := q.Share(job.SlotTime, a.window)
			if slotTime > 0 {
				entryOf(a.jobs, name).addTo(q.Start, slotTime)
				a.extra.addTo(q.Start, 0)
			}
		}
		busy := q.Share(q.Busy, a.window)
		if busy > 0 {
			a.extra.addTo(q.Start, busy)
		}
	}
}

// Summer sums up those of a pool's tasks that are pruned.
type Summer struct {
	// A node's busy time is shared by its tasks. So that of the pruned ones is what all have, less what the kept ones have.
	all, kept *Adder
	quarters  map[event.Time]*SummedQuarter
}

// NewSummer returns one for tasks that are pruned before a time.
func NewSummer(before event.Time) *Summer {
	window := coverage.Span{Until: before}
	return &Summer{all: NewAdder(window), kept: NewAdder(window), quarters: map[event.Time]*SummedQuarter{}}
}

// Add takes each of the pool's tasks.
func (s *Summer) Add(t *Task, isPruned bool) {
	s.all.Add(t)
	if !isPruned {
		s.kept.Add(t)
		return
	}
	job := entryOf(s.quarter(quarterOf(t.LastHeard)).Jobs, t.Job)
	job.First = min(cmp.Or(job.First, event.Forever), cmp.Or(t.Submitted, t.At()))
	job.Last = max(job.Last, t.LastHeard)
	job.HasSlots = job.HasSlots || t.Slots.Known()
	if t.Ended == 0 {
		job.Unended++
		return
	}
	job.Ended++
	if t.Outcome == Failed {
		job.Failed++
	}
	wait, isKnown := t.Wait()
	if isKnown {
		job.Waits = append(job.Waits, int64(wait))
	}
}

func (s *Summer) quarter(start event.Time) *SummedQuarter {
	if s.quarters[start] == nil {
		s.quarters[start] = &SummedQuarter{Start: start, Jobs: map[string]*SummedJob{}}
	}
	return s.quarters[start]
}

// Events returns the sums, as one event for each day. It may be called once.
func (s *Summer) Events() (events []event.Event) {
	s.addTimes(s.all.Quarters(), 1)
	s.addTimes(s.kept.Quarters(), -1)
	days := map[event.Time][]*SummedQuarter{}
	for _, start := range slices.Sorted(maps.Keys(s.quarters)) {
		q := s.quarters[start]
		maps.DeleteFunc(q.Jobs, func(_ string, job *SummedJob) bool { return job.SlotTime == 0 && job.Last == 0 })
		if len(q.Jobs) > 0 {
			day := start.Truncate(event.Day)
			days[day] = append(days[day], q)
		}
	}
	for _, day := range slices.Sorted(maps.Keys(days)) {
		text, _ := json.Marshal(days[day]) // numbers and texts always marshal
		events = append(events, event.Event{Kind: event.TaskSums, At: day, Extra: &event.Extra{Task: &event.Task{Sums: string(text)}}})
	}
	return events
}

func (s *Summer) addTimes(quarters Quarters, sign event.Duration) {
	for _, q := range quarters {
		summed := s.quarter(q.Start)
		summed.Busy += sign * q.Busy
		for _, job := range q.Jobs {
			entryOf(summed.Jobs, job.Job).SlotTime += sign * job.Slots
		}
	}
}
