package simulate

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"
)

// Operation is the name of an event in Batch's log.
type Operation string

// The events of a pool.
const (
	Create         Operation = "PoolCreateEvent"
	Autoscale      Operation = "PoolAutoScaleEvent"
	ResizeStart    Operation = "PoolResizeStartEvent"
	ResizeComplete Operation = "PoolResizeCompleteEvent"
	DeleteStart    Operation = "PoolDeleteStartEvent"
	DeleteComplete Operation = "PoolDeleteCompleteEvent"
)

// vmSize is that of every pool of an Account.
const vmSize = "standard_d8s_v5"

// Record is any event of a log, before it is spelled out.
type Record struct {
	*Pool
	Operation Operation
	// At is the time that the record gives its event: the body's if it has one, or else the envelope's.
	At time.Time
	// Began is the startTime of a complete event.
	Began  time.Time
	Target Nodes
	// Resize is set in the events of one.
	Resize            *Resize
	Logged, Delivered time.Time
}

// Record returns the line in the form that all events have.
func (l Line) Record() Record {
	r := Record{Pool: l.Pool, Operation: ResizeStart, At: l.Logged, Target: l.Target, Resize: l.Resize}
	r.Logged = l.Logged
	r.Delivered = l.Delivered
	if l.Complete {
		r.Operation = ResizeComplete
		r.Began = l.Start
		r.At = l.End
	}
	return r
}

// Body returns the event without its envelope.
func (r Record) Body() string {
	switch r.Operation {
	case Create:
		return fmt.Sprintf(`{"id":%q,"vmSize":%q,"resizeTimeout":"%d","targetDedicatedNodes":%d,"targetLowPriorityNodes":%d,`+
			`"enableAutoScale":%t,"isAutoPool":%t}`,
			r.Name, vmSize, resizeTimeout.Milliseconds(), r.Target.Dedicated, r.Target.Spot, r.Autoscale, r.Auto)
	case Autoscale:
		return fmt.Sprintf(`{"id":%q,"timestamp":%q,"results":%q,"error":{"code":"","message":""}}`, r.Name, iso(r.At), results(r.Target))
	case DeleteStart:
		return fmt.Sprintf(`{"id":%q}`, r.Name)
	case DeleteComplete:
		return fmt.Sprintf(`{"id":%q,"startTime":%q,"endTime":%q}`, r.Name, r.Began.UTC().Format(bodyTime), r.At.UTC().Format(bodyTime))
	}
	return Line{Resize: r.Resize, Complete: r.Operation == ResizeComplete}.Body()
}

// String returns the record as Azure writes it, without its newline.
func (r Record) String() string { return Envelope(r.Account, string(r.Operation), r.Logged, r.Body()) }

// results spells a target as an autoscale formula's results.
func results(target Nodes) string {
	return fmt.Sprintf("$TargetDedicatedNodes=%d;$TargetLowPriorityNodes=%d;$NodeDeallocationOption=requeue", target.Dedicated, target.Spot)
}

// events returns all that Batch logs of a pool, each with the time at which it happened.
func (l *Life) events() []Record {
	create := Record{Pool: l.Pool, Operation: Create, At: l.Created}
	if !l.Autoscale && len(l.Resizes) > 0 {
		create.Target = l.Resizes[0].Target
	}
	events := []Record{create}
	for _, e := range l.Evaluations {
		events = append(events, Record{Pool: l.Pool, Operation: Autoscale, At: e.At, Target: e.Target})
	}
	for i := range l.Resizes {
		r := &l.Resizes[i]
		if !r.StartLost {
			events = append(events, Line{Resize: r, Logged: r.Start}.Record())
		}
		if !r.CompleteLost {
			events = append(events, Line{Resize: r, Complete: true}.Record())
		}
	}
	if !l.Deletion.To.IsZero() {
		events = append(events,
			Record{Pool: l.Pool, Operation: DeleteStart, At: l.Deletion.From},
			Record{Pool: l.Pool, Operation: DeleteComplete, At: l.Deletion.To, Began: l.Deletion.From})
	}
	return events
}

func (r *Run) collectLog(random *rand.Rand) (records []Record) {
	for _, life := range r.Lives {
		for _, record := range life.events() {
			logged, deliveries := deliver(random, record.At)
			if random.Float64() < r.LostShare || !r.collects(record.At, r.LogGaps) {
				continue
			}
			record.Logged = logged
			if slices.Contains([]Operation{Create, ResizeStart, DeleteStart}, record.Operation) {
				record.At = logged
			}
			for _, delivered := range deliveries {
				record.Delivered = delivered
				records = append(records, record)
			}
		}
	}
	slices.SortFunc(records, func(a, b Record) int { return a.Delivered.Compare(b.Delivered) })
	return records
}
