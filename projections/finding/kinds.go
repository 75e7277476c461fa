package finding

// Kinds lists every check.
var Kinds = []*Kind{
	{
		Name: "stuck", Severity: Critical, check: (*checker).stuck,
		When: "a resize outlasts its timeout by more than late_logs",
		Next: "See whether the pool is still resizing; if it is not, its complete event has not arrived.",
	}, {
		Name: "failed_repeatedly", Severity: Critical, check: (*checker).failedRepeatedly,
		When: "failures resizes in a row fail",
		Next: "Check the account's core quota, the subnet's free addresses and the region's capacity for this VM size.",
	}, {
		Name: "short_of_target", Severity: Warning, check: (*checker).shortOfTarget,
		When: "a pool is steady below its target for short_for, even after Success",
		Next: "Check the pool's resize errors and the core quota, then resize again or lower the target.",
	}, {
		Name: "autoscale_stalled", Severity: Critical, check: (*checker).autoscaleStalled,
		When: "an autoscaling pool is below its target after an error, with no new attempt for stalled_intervals evaluations",
		Next: "Mend the cause of the error, then change the target or enable autoscale again to make it retry.",
	}, {
		Name: "never_usable", Severity: Critical, NeedsReadings: true, check: (*checker).neverUsable,
		When: "growths growths in a row bring no node to idle or running",
		Next: "Check the start task, the image and the nodes' own errors.",
	}, {
		Name: "flapping", Severity: Warning, check: (*checker).flapping,
		When: "the direction reverses reversals times within flap_window",
		Next: "Sample over a longer time in the autoscale formula, or wait longer before scaling down.",
	}, {
		Name: "slow", Severity: Info, check: (*checker).slow,
		When: "a resize takes slow_factor times the median of the pool's last 50 in that direction, and slow_margin more than it",
		Next: "Compare with other pools at that time; when shrinking, check the deallocation option.",
	}, {
		Name: "missing_start", Severity: Info, check: (*checker).missingStart,
		When: "a complete event has no start event, late_logs after it",
		Next: "Load the log of the time before it.",
	}, {
		Name: "missing_complete", Severity: Info, check: (*checker).missingComplete,
		When: "a start event has no complete event, though a later event gives the size",
		Next: "Load the log of the time after it.",
	}, {
		Name: "unexplained_change", Severity: Info, check: (*checker).unexplainedChange,
		When: "the size moves with no resize",
		Next: "Load the log of that time, or poll more often.",
	}, {
		Name: "idle_nodes", Severity: Warning, NeedsReadings: true, check: (*checker).idleNodes,
		When: "readings show idle nodes for idle_for; habit_times of those, each within habit_pause of the last, are one finding",
		Next: "Lower the target or the minimum, or let the pool scale down sooner.",
	}, {
		Name: "unusable_nodes", Severity: Warning, NeedsReadings: true, check: (*checker).unusableNodes,
		When: "a reading shows unusable nodes, which are still billed",
		Next: "Read the nodes' errors and start task output, then reimage or remove them.",
	}, {
		Name: "preempted", Severity: Info, NeedsReadings: true, check: (*checker).preempted,
		When: "a reading shows pre-empted nodes",
		Next: "If the work cannot wait, add dedicated nodes or choose another VM size or region.",
	}, {
		Name: "outside_bounds", Severity: Warning, check: (*checker).outsideBounds,
		When: "a steady size lies outside the pool's own range",
		Next: "Check whether the range was just changed, and the quota if the size is below it.",
	}, {
		Name: "target_out_of_range", Severity: Warning, check: (*checker).targetOutOfRange,
		When: "an HPC job's TargetResourceCount lies outside its range, and so changes nothing",
		Next: "Set a target within the job's range, or 0 for none.",
	}, {
		Name: "autoscale_error", Severity: Warning, check: (*checker).autoscaleError,
		When: "the autoscale formula fails to evaluate",
		Next: "Evaluate the formula by hand; a formula that lacks samples needs a fallback for that.",
	}, {
		Name: "state_sum_mismatch", Severity: Info, NeedsReadings: true, check: (*checker).stateSumMismatch,
		When: "the node states of a steady pool do not add up to its size",
		Next: "Poll the pool and its nodes together, and check that the list of nodes was whole.",
	}, {
		Name: "ambiguous_pool", Severity: Warning, outlastsLapse: true, check: (*checker).ambiguous,
		When: "records name only a part of their scope, and several pools match it",
		Next: "Retract their import, and load it again with the full scope in --account.",
	}, {
		Name: "stuck_preparing", Severity: Warning, NeedsReadings: true, check: (*checker).stuckPreparing,
		When: "readings show preparing nodes for preparing_for, while the pool does not grow",
		Next: "Check the start task, the image and application packages, and the nodes' own errors.",
	}, {
		Name: "provisioning_failed", Severity: Critical, check: (*checker).provisioningFailed,
		When: "a Vertex AI resource or an Azure ML cluster could not be provisioned",
		Next: "Mend the cause, which is often a quota or the region's capacity, then delete it and make it again.",
	}, {
		Name: "unconfirmed", Severity: Warning, check: (*checker).unconfirmed,
		When: "a pool that had nodes, or was to get some, lapses",
		Next: `Poll the account's list of pools. If you know when the pool went, record that with "tidemark end".`,
	}, {
		Name: "collection_gap", Severity: Warning, checkScope: collectionGaps,
		When: "a scope had a gap that no other feed covers",
		Next: "Load the log or the polls of that time, if they exist anywhere.",
	}, {
		Name: "collection_stopped", Severity: Critical, checkScope: collectionStopped,
		When: "a scope that was heard regularly, and has a pool that is not deleted, is overdue on all its feeds by the clock",
		Next: "Check the job or the diagnostic setting that collects it, and its credentials.",
	}, {
		Name: "work_waiting", Severity: Warning, NeedsTasks: true, check: (*checker).workWaiting,
		When: "tasks wait for wait_for while the pool gains no node",
		Next: "Mend any error in the message, which is often a quota; else raise the target, the maximum or the formula's cap.",
	}, {
		Name: "empty_slots", Severity: Warning, NeedsTasks: true, check: (*checker).emptySlots,
		When: "on a day with tasks, empty_percent of the slots are empty, and that wastes empty_hours",
		Next: "Ask for a node for each $TaskSlotsPerNode tasks and not for each task, pack the nodes, or choose a smaller VM size.",
	}, {
		Name: "tasks_requeued", Severity: Warning, NeedsTasks: true, check: (*checker).tasksRequeued,
		When: "a shrink requeues running tasks; those of a day are one finding",
		Next: "Shrink with the deallocation option taskcompletion; in a formula, set $NodeDeallocationOption.",
	}, {
		Name: "task_too_large", Severity: Warning, NeedsTasks: true, check: (*checker).taskTooLarge,
		When: "a task needs more slots than a node has",
		Next: "Delete the task, which may keep the pool up, and submit it with fewer requiredSlots or to a pool with more slots.",
	}, {
		Name: "near_quota", Severity: Warning, NeedsQuotas: true, checkScope: nearQuota,
		When: "an account's pools hold quota_percent of a quota of cores, for a VM family or for all",
		Next: `Ask Azure for a higher quota, or move pools to another VM family; "tidemark quota" shows the room in each.`,
	},
}
