package batch

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"tidemark/eventstore/event"
	"tidemark/ingest/record"
)

var (
	fFormula      = record.Named("formula")
	fResults      = record.Optional("results")
	fErrorCode    = record.Named("error_code")
	fErrorMessage = record.Named("error_message")
)

var decisionsByResults = record.NewCache[event.Decision]()

// readDecision reads a run of the autoscale formula, from an event or from a pool reply.
func readDecision(o *record.Object) event.Decision {
	failure := o.Child(record.Error).Result()
	if o.Has(fErrorCode) {
		failure = event.Result{Code: o.FreeText(fErrorCode), Message: o.FreeText(fErrorMessage)}
	}
	if failure.Code != "" {
		return event.Decision{Error: failure}
	}
	results := o.Bytes(fResults)
	return decisionsByResults.Get(o, results, func() event.Decision { return parseResults(string(results)) })
}

var deallocationOptions = []string{"requeue", "terminate", "taskcompletion", "retaineddata"}

// parseResults reads "$TargetDedicatedNodes=2;$NodeDeallocationOption=requeue;…".
func parseResults(results string) event.Decision {
	var dedicated, spot event.Count
	var deallocation string
	for assignment := range strings.SplitSeq(strings.ToLower(results), ";") {
		name, value, _ := strings.Cut(assignment, "=")
		value = strings.TrimSpace(value)
		switch strings.TrimSpace(name) {
		case "$targetdedicatednodes", "$targetdedicated":
			dedicated = parseTarget(value, dedicated)
		case "$targetlowprioritynodes":
			spot = parseTarget(value, spot)
		case "$nodedeallocationoption":
			if slices.Contains(deallocationOptions, value) {
				deallocation = value
			}
		}
	}
	return event.Decision{Target: event.Split(dedicated, spot), Deallocation: deallocation}
}

// parseTarget rounds down, since formulas compute in floating point.
func parseTarget(text string, fallback event.Count) event.Count {
	n, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(n) {
		return fallback
	}
	return event.CountOf(int64(min(max(n, 0), event.MaxCount)))
}
