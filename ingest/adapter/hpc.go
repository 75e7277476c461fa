package adapter

import (
	"cmp"
	"errors"
	"math/bits"
	"strconv"
	"strings"

	"github.com/go-faster/jx"

	"tidemark/eventstore/event"
)

var (
	fValue         = named("Value")
	fOwner         = named("Owner")
	fParentJob     = named("ParentJobId", "TaskId")
	fUnitType      = named("UnitType")
	fTargetCount   = named("TargetResourceCount")
	fAllocation    = named("CurrentAllocation")
	fAutoCalculate = []*field{named("AutoCalculateMin"), named("AutoCalculateMax")}
	fChangeTime    = named("ChangeTime")
	fJobCreated    = named("CreateTime", "SubmitTime")
	fOtherJobTimes = []*field{named("SubmitTime"), named("CreateTime"), fStartTime, fEndTime}
	fCoreID        = named("UniqueCoreID")
	fNodeName      = named("NodeName")
)

// jobUnits are in the order of HPC Pack's JobUnitType. A job of GPUs keeps its range in the fields for sockets.
var (
	jobUnitNames = []string{"core", "socket", "node", "gpu"}
	jobRanges    = map[string][2]*field{
		"core": {named("MinCores"), named("MaxCores")}, "node": {named("MinNodes"), named("MaxNodes")},
		"socket": {named("MinSockets"), named("MaxSockets")}, "gpu": {named("MinSockets"), named("MaxSockets")},
	}
	// jobStates are in the order of the bits of JobState.
	jobStates = []string{"configuring", "submitted", "validating", "externalvalidation", "queued", "running", "finishing", "finished", "failed", "canceled", "canceling"}
)

var hpcForms = []form{
	{matches: func(o *object) bool { return o.has(fCoreID) && o.has(fStartTime, fJobID) }, read: readAllocation},
	{matches: isPropertyList, read: func(r *Reader, o *object) { readJob(r, fromProperties(o)) }},
	{
		matches: func(o *object) bool {
			return o.has(fUnitType, fTargetCount, fAllocation, jobRanges["core"][0], jobRanges["node"][0]) || o.has(fOwner) && o.has(fState) && o.has(fID)
		},
		read: readJob,
	},
}

func isPropertyList(o *object) bool {
	list := o.find(fProperties)
	return !list.absent() && list.bytes()[0] == '[' && o.child(fProperties).has(fName)
}

// fromProperties turns [{"Name": …, "Value": …}] into an object.
func fromProperties(o *object) *object {
	var e jx.Encoder
	e.ObjStart()
	for _, property := range o.children(fProperties) {
		if v := property.find(fValue); !v.absent() {
			e.FieldStart(property.text(fName))
			e.Raw(v.json())
		}
	}
	e.ObjEnd()
	job, err := o.r.scanWhole(e.Bytes(), o.r.listed)
	if err != nil {
		o.r.keep(err)
		return o.r.newObject()
	}
	return job
}

func readJob(r *Reader, job *object) {
	if job.has(fParentJob) {
		return // a task
	}
	state := job.word(fState)
	if n, err := strconv.ParseUint(state, 10, len(jobStates)); err == nil && n > 0 {
		state = jobStates[bits.Len64(n)-1]
	}
	var s settings
	s.text("job_state", state)

	allocation := job.count(fAllocation)
	e := r.snapshot(jobChanged(job, allocation.Known()), "an HPC job")
	e.Current.Total, e.Status = allocation, event.Steady
	if state == "finished" || state == "failed" || state == "canceled" || state == "cancelled" { // HPC Pack has both
		e.Status = event.Deleted
	}
	if e.Target.Total = job.count(fTargetCount); e.Target.Total == event.CountOf(0) {
		e.Target.Total = event.None
	}
	e.Extra.Definition = jobDefinition(job)
	e.Extra.Definition.Settings = s
	e.Extra.Created = job.optionalTime(fJobCreated)
	r.emitMember(event.Subject{System: event.HPC, Pool: cmp.Or(job.number(fID), job.number(fJobID))}, &e, job.kept())
}

// number reads an id that is a number, which a data frame may have saved as 42.0.
func (o *object) number(f *field) string { return strings.TrimSuffix(o.text(f), ".0") }

// jobChanged returns when the job took the form that the export shows, or 0 if only the poll can date it.
// ChangeTime does not date an allocation. It is in the server's own date format; where that
// stays in doubt, the poll's time serves, which is later but never wrong.
func jobChanged(job *object, allocated bool) event.Time {
	r := job.r
	if allocated {
		return 0
	}
	if given := r.given; given.Order == 0 {
		for _, f := range fOtherJobTimes {
			_, _ = job.tryTime(f, 0) // only for what they show of the date order
		}
		settled := *given
		settled.Order, r.given = r.Evidence, &settled
		defer func() { r.given = given }()
	}
	changed, err := job.tryTime(fChangeTime, 0)
	if polled := r.given.At; polled != 0 && (errors.Is(err, ErrDateOrder) || changed > polled) {
		return 0
	} else if errors.Is(err, ErrDateOrder) {
		r.fail("%w, or the time of the poll with --at", err)
	}
	r.keep(err)
	return changed
}

func jobDefinition(job *object) event.Definition {
	d := event.Definition{Capped: true}
	unit := strings.TrimSuffix(job.enum(fUnitType, jobUnitNames), "s")
	bounds, known := jobRanges[unit]
	switch {
	case unit == "":
		return d
	case !known:
		job.r.fail("UnitType is %s, not Core, Socket, Node or Gpu", quote(job.text(fUnitType)))
		return d
	}
	d.Unit, d.Min, d.Max = unit+"s", job.count(bounds[0]), job.count(bounds[1])
	for _, f := range fAutoCalculate {
		if job.flag(f) == event.Yes {
			d.Min, d.Max = event.None, event.None
		}
	}
	return d
}

// readAllocation reads a row of AllocationHistoryView: one core, from when a job got it until it gave it back.
func readAllocation(r *Reader, row *object) {
	r.row = true
	e := event.Event{Kind: event.Allocation, At: row.requiredTime(fStartTime), Extra: &event.Extra{Token: row.number(fCoreID), Node: row.word(fNodeName)}}
	if end := row.time(fEndTime); end != 0 {
		if e.Began, e.At = e.At, end; end < e.Began {
			r.fail("EndTime %s is before StartTime %s", end, e.Began)
		}
	}
	r.emit(event.Subject{System: event.HPC, Pool: row.number(fJobID)}, &e, row.nonEmpty())
}
