package acceptance

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"tidemark/internal/simulate"
	"tidemark/test/harness"
)

// expand reads "TIME KIND POOL [CURRENT/TARGET] [NAME=VALUE]...", where a size is "2" or, with
// Spot nodes, "2+1". The time "-" gives a bare body. For a poll, it also returns the poll's time.
// "TIME list REPLY, REPLY..." gives a complete list of pools.
func expand(tb testing.TB, line string) (record, polledAt string) {
	first, rest, _ := strings.Cut(line, " ")
	replies, isList := strings.CutPrefix(rest, "list ")
	switch {
	case strings.HasPrefix(line, "{") || strings.HasPrefix(line, "["):
		return line, ""
	case strings.HasPrefix(rest, "{") || strings.HasPrefix(rest, "["):
		return rest, first
	case isList:
		var members []string
		for reply := range strings.SplitSeq(replies, ", ") {
			member, _ := expand(tb, first+" "+reply)
			members = append(members, member)
		}
		return "[" + strings.Join(members, ",") + "]", first
	}
	words := strings.Fields(line)
	at, kind, pool := words[0], words[1], words[2]
	if kind == "task" || kind == "job" {
		return expandTask(tb, words), ""
	}
	named := map[string]string{}
	var counts string
	for _, word := range words[3:] {
		name, value, isNamed := strings.Cut(word, "=")
		if isNamed {
			named[name] = value
			continue
		}
		current, target, _ := strings.Cut(word, "/")
		for _, part := range [][2]string{{"current", current}, {"target", target}} {
			dedicated, spot, _ := strings.Cut(part[1], "+")
			if dedicated != "" {
				counts += fmt.Sprintf(`,"%sDedicatedNodes":%s,"%[1]sLowPriorityNodes":%[3]s`, part[0], dedicated, cmp.Or(spot, "0"))
			}
		}
	}
	account := cmp.Or(named["account"], "main")
	body := `{"id":` + strconv.Quote(pool) + counts + `,"enableAutoScale":` + cmp.Or(named["auto"], "false")
	body += `,"isAutoPool":` + cmp.Or(named["autopool"], "false")
	if named["created"] != "" {
		body += `,"creationTime":` + strconv.Quote(named["created"])
	}
	var operation string
	switch kind {
	case "start":
		operation = "PoolResizeStartEvent"
	case "complete":
		operation = "PoolResizeCompleteEvent"
		body += fmt.Sprintf(`,"startTime":%q,"endTime":%q,"resultCode":%q`,
			named["from"], cmp.Or(named["to"], at), cmp.Or(named["result"], "Success"))
	case "create":
		operation = "PoolCreateEvent"
		body += fmt.Sprintf(`,"vmSize":%q,"resizeTimeout":%q,"taskSlotsPerNode":%q`, named["vm"], named["timeout"], named["slots"])
	case "deleting":
		operation = "PoolDeleteStartEvent"
	case "deleted":
		operation = "PoolDeleteCompleteEvent"
		body += fmt.Sprintf(`,"startTime":%q,"endTime":%q`, cmp.Or(named["from"], at), at)
	case "evaluate":
		operation = "PoolAutoScaleEvent"
		body += fmt.Sprintf(`,"timestamp":%q,"results":"$TargetDedicatedNodes=%s;$TargetLowPriorityNodes=0","error":{"code":%q}`,
			at, named["target"], named["error"])
	case "steady", "resizing", "stopping":
		body += fmt.Sprintf(`,"url":"https://%s.%s.batch.azure.com/pools/%s","state":"active","allocationState":%q,`+
			`"allocationStateTransitionTime":%q,"vmSize":%q,"resizeErrors":[{"code":%q}],"taskSlotsPerNode":%q,%s}`,
			account, cmp.Or(named["region"], "westus"), pool, kind, cmp.Or(named["since"], at), named["vm"], named["error"],
			named["slots"], metadata(named))
		return body, at
	case "nodes":
		states := map[bool]string{}
		for name, count := range named {
			state, spot := strings.CutPrefix(name, "spot_")
			states[spot] += fmt.Sprintf(`,%q:%s`, state, count)
		}
		return fmt.Sprintf(`{"poolId":%q,"dedicated":{"offline":0%s},"lowPriority":{"offline":0%s}}`, pool, states[false], states[true]), at
	default:
		tb.Fatalf("unknown kind in %q", line)
	}
	if at == "-" {
		return body + "}", ""
	}
	logged, err := time.Parse(time.RFC3339, at)
	harness.Must(tb, err)
	return simulate.Envelope(simulate.BatchAccount(cmp.Or(named["group"], "rg"), account), operation, logged, body+"}"), ""
}

// taskOperations has the shorthand's kinds of task event. Its kinds of reply are the states themselves.
var taskOperations = map[string]string{
	"start": "TaskStartEvent", "complete": "TaskCompleteEvent", "fail": "TaskFailEvent", "requeue": "TaskRequeueEvent",
	"unplaced": "TaskScheduleFailEvent",
}

// expandTask reads "TIME task KIND POOL JOB/TASK [NAME=VALUE]..." and "TIME job STATE POOL JOB [NAME=VALUE]...".
func expandTask(tb testing.TB, words []string) string {
	at, kind, pool := words[0], words[2], words[3]
	job, task, _ := strings.Cut(words[4], "/")
	named := map[string]string{"node": "n1", "slots": "1", "nodes": "1", "retries": "0", "requeues": "0", "exit": "0", "needs": ""}
	for _, word := range words[5:] {
		name, value, _ := strings.Cut(word, "=")
		named[name] = value
	}
	created := cmp.Or(named["created"], at)
	reply := fmt.Sprintf(`"creationTime":%q,"state":%q,"stateTransitionTime":%q,"commandLine":"SECRET"`, created, kind, at)
	address := "https://main.westus.batch.azure.com/jobs/" + job
	if words[1] == "job" {
		return fmt.Sprintf(`{"id":%q,"url":%q,%s,"poolInfo":{"poolId":%q},%s}`, job, address, reply, pool, metadata(named))
	}
	execution := `"retryCount":` + named["retries"]
	switch kind {
	case "complete", "fail", "requeue", "completed":
		execution += fmt.Sprintf(`,"requeueCount":%s,"exitCode":%s,"startTime":%q,"endTime":%q`,
			named["requeues"], named["exit"], named["from"], at)
	case "running":
		execution += fmt.Sprintf(`,"requeueCount":%s,"startTime":%q`, named["requeues"], at)
	case "active":
		execution += `,"requeueCount":` + named["requeues"]
		pool = ""
	}
	body := fmt.Sprintf(`"id":%q,"requiredSlots":%s,"multiInstanceSettings":{"numberOfInstances":%s},"executionInfo":{%s},`+
		`"nodeInfo":{"poolId":%q,"nodeId":%q}`, task, named["slots"], named["nodes"], execution, pool, named["node"])
	if taskOperations[kind] == "" {
		needs := strings.Trim(fmt.Sprintf("%q", strings.Fields(named["needs"])), "[]")
		return fmt.Sprintf(`{%s,"url":"%s/tasks/%s",%s,"dependsOn":{"taskIds":[%s]}}`, body, address, task, reply, needs)
	}
	logged, err := time.Parse(time.RFC3339, at)
	harness.Must(tb, err)
	body = fmt.Sprintf(`{"jobId":%q,%s,"schedulingError":{"code":%q}}`, job, body, named["error"])
	return simulate.Envelope(simulate.BatchAccount("rg", "main"), taskOperations[kind], logged, body)
}

// metadata spells the member of a reply that has the shorthand's team and owner.
func metadata(named map[string]string) string {
	return fmt.Sprintf(`"metadata":[{"name":"Team","value":%q},{"name":"owner","value":%q}]`, named["team"], named["owner"])
}
