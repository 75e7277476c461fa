// Package hpc reads the jobs of HPC Pack, and the cores that they held. A job is a pool, and a cluster is an account.
package hpc

import (
	"cmp"
	"errors"
	"math/bits"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"tidemark/eventstore/event"
	"tidemark/ingest/record"
)

// System declares HPC Pack.
var System = record.System{
	Name: event.HPC,
	Forms: []record.Form{
		{Matches: isAllocation, Read: readAllocation},
		{Matches: isPropertyList, Read: readPropertyList},
		{Matches: isJob, Read: readJob},
	},
}

var (
	fValue         = record.Named("Value")
	fOwner         = record.Named("Owner")
	fParentJob     = record.Named("ParentJobId", "TaskId")
	fUnitType      = record.Named("UnitType")
	fTargetCount   = record.Named("TargetResourceCount")
	fAllocation    = record.Named("CurrentAllocation")
	fAutoCalculate = []*record.Field{record.Named("AutoCalculateMin"), record.Named("AutoCalculateMax")}
	fChangeTime    = record.Named("ChangeTime")
	fJobCreated    = record.Optional("CreateTime", "SubmitTime")
	fOtherJobTimes = []*record.Field{record.Named("SubmitTime"), record.Named("CreateTime"), record.StartTime, record.EndTime}
	fEnded         = []*record.Field{record.EndTime, fChangeTime}
	fCoreID        = record.Named("UniqueCoreID")
	fNodeName      = record.Named("NodeName")
)

// sizeRange is the fields that bound a job's size in one unit.
type sizeRange struct {
	min, max *record.Field
}

var (
	coreRange   = sizeRange{record.Named("MinCores"), record.Named("MaxCores")}
	nodeRange   = sizeRange{record.Named("MinNodes"), record.Named("MaxNodes")}
	socketRange = sizeRange{record.Named("MinSockets"), record.Named("MaxSockets")}
	// A job of GPUs keeps its range in the fields for sockets.
	rangesByUnit = map[string]sizeRange{"core": coreRange, "node": nodeRange, "socket": socketRange, "gpu": socketRange}
	// units are in the order of JobUnitType.
	units = []string{"core", "socket", "node", "gpu"}
	// HPC Pack has both spellings of the last.
	endStates = []string{"finished", "failed", "canceled", "cancelled"}
	// jobStates are in the order of the bits of JobState.
	jobStates = []string{
		"configuring", "submitted", "validating", "externalvalidation", "queued", "running",
		"finishing", "finished", "failed", "canceled", "canceling",
	}
)

func isPropertyList(o *record.Object) bool {
	return o.HasList(record.Properties) && o.Child(record.Properties).Has(record.Name)
}

func readPropertyList(r *record.Reader, o *record.Object) {
	readJob(r, o.FromPairs(record.Properties, record.Name, fValue))
}

func isJob(o *record.Object) bool {
	return o.Has(fUnitType, fTargetCount, fAllocation, coreRange.min, nodeRange.min) ||
		o.Has(fOwner) && o.Has(record.State) && o.Has(record.ID)
}

func readJob(r *record.Reader, job *record.Object) {
	if job.Has(fParentJob) {
		return // a task
	}
	state := readState(job)
	var settings record.Settings
	settings.Text("job_state", state)

	allocation := job.Count(fAllocation)
	ended := slices.Contains(endStates, state)
	var since event.Time
	switch {
	case !allocation.Known(): // ChangeTime does not date an allocation
		since = readChangeTime(r, job)
	case ended:
		since = readEndTime(r, job)
	}
	e := r.Snapshot(since, "an HPC job")
	e.Current.Total = allocation
	e.Status = event.Steady
	if ended {
		e.Status = event.Deleted
		if since != 0 {
			e.Seen = 0 // so every poll that lists the job gives the same event, which is stored once
		}
	}
	e.Target.Total = job.Count(fTargetCount)
	if e.Target.Total == event.CountOf(0) {
		e.Target.Total = event.None
	}
	e.Extra.Definition = readDefinition(r, job)
	e.Extra.Definition.Settings = settings
	e.Extra.Created = job.Time(fJobCreated)
	id := cmp.Or(readID(job, record.ID), readID(job, record.JobID))
	r.EmitMember(event.Subject{System: event.HPC, Pool: id}, &e, job.Kept())
}

// readState also reads a state as PowerShell's JSON gives it: a number in which that state's bit is set.
func readState(job *record.Object) string {
	state := job.Word(record.State)
	flags, err := strconv.ParseUint(state, 10, len(jobStates))
	if err == nil && flags > 0 {
		return jobStates[bits.Len64(flags)-1]
	}
	return state
}

// readID reads an id that is a number, which a data frame may have saved as 42.0.
func readID(o *record.Object, f *record.Field) string { return strings.TrimSuffix(o.Text(f), ".0") }

// readChangeTime returns when the job took the form that the export shows, or 0 if only the poll can date it.
// The time is in the server's own date format. Where that stays in doubt, the poll's time serves, which is later but never wrong.
func readChangeTime(r *record.Reader, job *record.Object) event.Time {
	changed, err := job.TryTimeLike(fChangeTime, fOtherJobTimes)
	inDoubt := errors.Is(err, record.ErrDateOrder)
	polled := r.Given().At
	switch {
	case polled != 0 && (inDoubt || changed > polled):
		return 0
	case inDoubt:
		r.Failf("%w, or the time of the poll with --at", err)
	default:
		r.Check(err)
	}
	return changed
}

// hasZone matches a time that cannot be the server's local time.
var hasZone = regexp.MustCompile(`Date\(|Z$|:\d\d(\.\d+)? ?[+-]\d\d:?\d\d$`)

// readEndTime returns when a job ended, or 0 if only the poll can date that. A local time could put the end before the job's last polls.
func readEndTime(r *record.Reader, job *record.Object) event.Time {
	polled := r.Given().At
	for _, f := range fEnded {
		if !hasZone.Match(job.Bytes(f)) {
			continue
		}
		ended, err := job.TryTime(f, 0)
		if err == nil && ended != 0 && (polled == 0 || ended <= polled) {
			return ended
		}
	}
	return 0
}

func readDefinition(r *record.Reader, job *record.Object) event.Definition {
	d := event.Definition{Capped: true}
	unit := strings.TrimSuffix(job.Enum(fUnitType, units), "s")
	if unit == "" {
		return d
	}
	bounds, known := rangesByUnit[unit]
	if !known {
		r.Failf("UnitType is %s, not Core, Socket, Node or Gpu", record.Quote(job.Text(fUnitType)))
		return d
	}
	d.Unit = unit + "s"
	d.Min = job.Count(bounds.min)
	d.Max = job.Count(bounds.max)
	for _, f := range fAutoCalculate {
		if job.Flag(f) == event.Yes {
			d.Min = event.None
			d.Max = event.None
		}
	}
	return d
}

func isAllocation(o *record.Object) bool {
	return o.Has(fCoreID) && o.Has(record.StartTime, record.JobID)
}

// readAllocation reads a row of AllocationHistoryView: one core, from when a job got it until it gave it back.
func readAllocation(r *record.Reader, row *record.Object) {
	r.ReadAsRow()
	start := row.RequiredTime(record.StartTime)
	e := event.Event{Kind: event.Allocation, At: start}
	e.Extra = &event.Extra{Token: readID(row, fCoreID), Node: row.Word(fNodeName)}
	end := row.Time(record.EndTime)
	if end != 0 {
		e.Began = start
		e.At = end
	}
	if e.At < e.Began {
		r.Failf("EndTime %s is before StartTime %s", end, start)
	}
	r.Emit(event.Subject{System: event.HPC, Pool: readID(row, record.JobID)}, &e, row.NonEmpty())
}
