package finding

import (
	"cmp"
	"fmt"
	"strings"

	"tidemark/eventstore/event"
)

// Nodes says a count with its noun.
func Nodes(count event.Count) string { return Amount(count, "") }

// Amount says a count with its unit, which is nodes if it is empty.
func Amount(count event.Count, unit string) string {
	unit = cmp.Or(unit, "nodes")
	switch {
	case !count.Known():
		return "an unknown number of " + unit
	case count.Int() == 1:
		return "1 " + strings.TrimSuffix(unit, "s")
	}
	return fmt.Sprintf("%d %s", count.Int(), unit)
}

// Clock says a time.
func Clock(t event.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") }

// because ends a sentence with its cause, if one is known.
func because(cause string) string {
	if cause == "" {
		return "."
	}
	return ": " + cause + "."
}

// Cause says an error by its code and message, or "" if it has neither.
func Cause(code, message string) string {
	message = strings.TrimRight(message, ". ")
	if code != "" && message != "" {
		return code + " (" + message + ")"
	}
	return code + message
}

// Tasks says a count with its noun.
func Tasks(count int64) string { return Amount(event.CountOf(count), "tasks") }
