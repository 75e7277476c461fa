package adapter

import (
	"cmp"
	"net/url"
	"slices"
	"strings"

	"tidemark/eventstore/event"
)

var (
	fURL                    = named("url")
	fMetadata               = named("odata.metadata")
	fCreationTime           = named("creationTime")
	fStateTransition        = named("stateTransitionTime")
	fProvisioningTransition = named("provisioningStateTransitionTime")
	fResizeStatus           = named("resizeOperationStatus")
	fFixedScale             = named("fixedScale")
	fAutoScaleRun           = named("autoScaleRun")
	fEvaluationInterval     = named("autoScaleEvaluationInterval", "evaluationInterval")
	fTaskSlots              = named("taskSlotsPerNode", "maxTasksPerNode")
	fDedicated              = named("dedicated")
	fLowPriority            = named("lowPriority")
	fIsDedicated            = named("isDedicated")
	fAutoScaleFormula       = named("autoScaleFormula")
	fResizeError            = named("resizeError")
	fStartTaskInfo          = named("startTaskInfo")
	fFailureInfo            = named("failureInfo")
	// fOldCounts marks a reply from before Spot nodes existed.
	fOldCounts = named("currentDedicated", "targetDedicated")
)

var batchPollForms = []form{
	{matches: func(o *object) bool { return len(o.members) == 0 && o.r.given.Context != "" }, read: readEmptyList},
	{matches: func(o *object) bool { return o.says(fURL, "/jobs/") || o.says(fURL, "/jobschedules/") }, read: skip},
	{matches: func(o *object) bool { return o.child(fDedicated).isObject() || o.child(fLowPriority).isObject() }, read: readNodeCounts},
	{
		matches: func(o *object) bool {
			return o.says(fURL, "/nodes/") || o.listedAs("nodes") || o.has(fIsDedicated) && o.has(fState)
		},
		read: readListedNode,
	},
	{
		matches: func(o *object) bool {
			return o.says(fType, "batchaccounts/pools") || o.says(fID, "/batchaccounts/") && o.says(fID, "/pools/")
		},
		read: func(r *Reader, o *object) {
			readBatchPool(r, armSubject(event.Batch, o, "pools"), o, o.childOrSelf(fProperties))
		},
	},
	{
		matches: func(o *object) bool {
			return o.says(fURL, "/pools/") || o.listedAs("pools") || o.has(fAllocationState, fAllocationTransition) ||
				o.has(fState, fCreationTime) && o.has(fVMSize, fCurrentDedicated, fTargetDedicated)
		},
		read: func(r *Reader, o *object) {
			subject := restSubject(o)
			subject.Pool = cmp.Or(o.text(fPoolID), subject.Pool)
			readBatchPool(r, subject, o, o)
		},
	},
}

func (o *object) isObject() bool { return o.layout != &noKeys }

// listedAs reports whether the reply's odata.metadata says that it holds the given kind of thing.
func (o *object) listedAs(kind string) bool {
	_, fragment, _ := strings.Cut(o.r.given.Context, "#")
	return strings.EqualFold(fragment, kind) || o.says(fMetadata, "#"+kind+"/")
}

// restSubject takes the account, and perhaps the pool, from the URLs of a REST reply.
// The account is their host or, in the portal's copy of a reply, the start of an ARM id.
func restSubject(o *object) event.Subject {
	const accounts = "/batchaccounts/"
	subject := event.Subject{System: event.Batch}
	address, err := url.Parse(cmp.Or(o.text(fURL), o.text(fMetadata), o.r.given.Context))
	if err != nil {
		return subject
	}
	subject.Account = strings.ToLower(address.Hostname())
	path := validText(address.Path)
	start := strings.Index(strings.Map(asciiLower, path), accounts)
	if start >= 0 {
		name, _, _ := strings.Cut(path[start+len(accounts):], "/")
		end := start + len(accounts) + len(name)
		subject.Account, path = event.NormalAccount(path[:end]), path[end:]
	}
	parts := strings.Split(path, "/")
	if len(parts) > 2 && strings.EqualFold(parts[1], "pools") {
		subject.Pool = parts[2]
	}
	return subject
}

func batchDefinition(pool *object, timeout, interval event.Duration) event.Definition {
	var s settings
	s.count("task_slots", pool.count(fTaskSlots))
	s.seconds("resize_timeout_seconds", timeout)
	s.seconds("autoscale_interval_seconds", interval)
	return event.Definition{VMSize: pool.text(fVMSize), Timeout: timeout, Interval: interval, Settings: s.sorted()}
}

// readBatchPool reads a pool as REST, ARM or az gives it. ARM keeps in blocks what REST has beside the counts.
func readBatchPool(r *Reader, subject event.Subject, whole, pool *object) {
	resize, scale := pool.childOrSelf(fResizeStatus), pool.child(fScaleSettings)
	fixed, auto := scale.child(fFixedScale), scale.child(fAutoScale)

	status, transition := allocationStatus(pool), pool.time(fAllocationTransition)
	since := transition
	if pool.word(fState) == "deleting" || pool.word(fProvisioningState) == "deleting" {
		status, since = event.Deleting, max(transition, pool.time(fStateTransition), pool.time(fProvisioningTransition))
	}
	e := r.snapshot(since, "a pool reply without allocationStateTransitionTime")
	e.Status, e.Began = status, transition
	e.Deallocation = resize.word(fDeallocation)
	e.Result = cmp.Or(firstError(resize.children(fErrors)), firstError(resize.optionalChildren(fResizeError)))
	e.Extra.Created = pool.optionalTime(fCreationTime)
	size := event.Split
	if pool.has(fOldCounts) {
		size = sizeWithSpot
	}
	e.Current = size(pool.count(fCurrentDedicated), pool.count(fCurrentSpot))
	e.Target = size(
		cmp.Or(resize.count(fTargetDedicated), fixed.count(fTargetDedicated)),
		cmp.Or(resize.count(fTargetSpot), fixed.count(fTargetSpot)))
	if e.Autoscale = pool.flag(fEnableAutoScale); fixed.isObject() || auto.isObject() {
		e.Autoscale = event.FlagOf(auto.isObject())
	}
	e.Extra.Definition = batchDefinition(pool,
		cmp.Or(fixed.span(fResizeTimeout, event.Millisecond), resize.span(fResizeTimeout, event.Millisecond)),
		cmp.Or(pool.span(fEvaluationInterval, event.Millisecond), auto.span(fEvaluationInterval, event.Millisecond)))
	if e.Autoscale != event.No { // a pool keeps its formula and last run after autoscale is switched off
		run := pool.child(fAutoScaleRun)
		e.Extra.Evaluation = readEvaluation(run)
		run.cleaned(fResults, asMessage) // they repeat the formula's strings
		e.Extra.Definition.Formula = cmp.Or(pool.cleaned(fAutoScaleFormula, asFormula), auto.cleaned(fFormula, asFormula))
	}
	r.emitMember(subject, &e, whole.kept())
}

func readNodeCounts(r *Reader, o *object) {
	subject := restSubject(o)
	subject.Pool = o.text(fPoolID)
	e := r.snapshot(0, "a count of nodes")
	for priority, f := range []*field{event.Dedicated: fDedicated, event.Spot: fLowPriority} {
		if f == nil || !o.child(f).isObject() {
			continue
		}
		counts, native := o.child(f), nativeCounts{}
		for i := range counts.members {
			v := value{counts, i}
			if m := v.member(); m.kind != absentValue && m.kind < objectValue {
				m.read = true
				native[v.key().normal] += counts.parseCount(v.key().quoted, v.bytes(), v.isString()).Int()
			}
		}
		e.Extra.Readings = append(e.Extra.Readings, native.reading(event.Priority(priority)))
	}
	r.emit(subject, &e, o.kept())
}

// readListedNode passes one node on to the census.
func readListedNode(r *Reader, o *object) {
	if o.says(fMetadata, "@element") {
		return // one node, fetched alone, says nothing of how many there are
	}
	node := &Node{id: o.text(fID), state: normalKey(o.text(fState)), since: o.time(fStateTransition), priority: event.Dedicated}
	if o.flag(fIsDedicated) == event.No {
		node.priority = event.Spot
	}
	if node.state == "" {
		r.fail("state is missing")
	}
	node.errors = nodeErrors(o)
	r.emitNode(restSubject(o), node)
}

// nodeErrors leaves out the errors' details, which quote command lines.
func nodeErrors(node *object) (results []event.Result) {
	failures := node.optionalChildren(fErrors)
	for _, task := range node.optionalChildren(fStartTaskInfo) {
		failures = append(failures, task.optionalChildren(fFailureInfo)...)
	}
	for _, failure := range failures {
		result := failure.briefResult()
		if result.Code != "" && !slices.Contains(results, result) {
			results = append(results, result)
		}
	}
	return results
}

// readEmptyList notes an empty list of pools. It counts no nodes, if it is told whose list that is.
func readEmptyList(r *Reader, o *object) {
	if o.listedAs("pools") {
		subject := restSubject(o)
		r.noteReply(&subject)
		r.Reply.NoPools = true
	}
	if o.listedAs("nodes") && r.given.Pool != "" {
		r.emitNode(restSubject(o), &Node{})
	}
}

func (r *Reader) emitNode(subject event.Subject, node *Node) {
	e := r.snapshot(0, "a list of nodes")
	if r.emit(subject, &e, nil); r.err == nil {
		r.found[len(r.found)-1].Node = node
	}
}
