package history

import (
	"bytes"
	"cmp"
	"slices"

	"tidemark/eventstore/event"
)

// The store drops only exact repeats. Two exports of one event can differ by a column, and two releases
// by what they read, so the fold also makes one event of those that agree in all that both report.

// compareValues orders events of one kind and time, so that forms of the same event are neighbours.
func compareValues(a, b *event.Event) int {
	if a.Seen.Milli() != b.Seen.Milli() {
		return cmp.Compare(a.Seen, b.Seen)
	}
	order := cmp.Or(
		cmp.Compare(a.Began.Milli(), b.Began.Milli()),
		cmp.Compare(a.Current.Dedicated, b.Current.Dedicated), cmp.Compare(a.Target.Dedicated, b.Target.Dedicated),
		cmp.Compare(a.Current.Total, b.Current.Total), cmp.Compare(a.Target.Total, b.Target.Total),
		cmp.Compare(len(extraOf(a).Readings), len(extraOf(b).Readings)),
	)
	if order != 0 {
		return order
	}
	return bytes.Compare(event.Fact(event.Encode(nil, a)).Identity(), event.Fact(event.Encode(nil, b)).Identity())
}

// sameEvent takes events of one kind and time.
func sameEvent(a, b *event.Event) bool {
	if a.Seen.Milli() != b.Seen.Milli() || a.Began.Milli() != b.Began.Milli() || a.Status != b.Status ||
		!agree(a.Result.Code, b.Result.Code) || !agree(a.Autoscale, b.Autoscale) {
		return false
	}
	x, y := extraOf(a), extraOf(b)
	if a.Kind != event.Snapshot {
		return sameLoggedSize(a.Current, b.Current) && sameLoggedSize(a.Target, b.Target) && x.Token == y.Token
	}
	d, other := x.Definition, y.Definition
	if !settingsAgree(d.Settings, other.Settings) {
		return false
	}
	d.Formula = ""
	other.Formula = ""
	d.Settings = nil
	other.Settings = nil
	return !a.Current.Contradicts(b.Current) && !a.Target.Contradicts(b.Target) && x.Used == y.Used &&
		a.EvaluatedAt == b.EvaluatedAt && sameDefinition(&d, &other) && slices.Equal(x.Readings, y.Readings)
}

// settingsAgree passes over labels, since loads of one poll may have kept different ones.
func settingsAgree(a, b []event.Setting) bool {
	return !slices.ContainsFunc(a, func(mine event.Setting) bool {
		differs := func(theirs event.Setting) bool { return theirs.Name == mine.Name && theirs.JSON != mine.JSON }
		return !isLabels(mine) && slices.ContainsFunc(b, differs)
	})
}

func agree[T comparable](a, b T) bool {
	var unreported T
	return a == b || a == unreported || b == unreported
}

// sameLoggedSize allows for a Spot count that is 0 only because its column is missing.
func sameLoggedSize(a, b event.Size) bool {
	return agree(a.Dedicated, b.Dedicated) && agree(a.Spot.Int(), b.Spot.Int())
}

// absorb adds to e what only another form of the same event reports.
func absorb(e, other *event.Event) {
	e.Position = min(e.Position, other.Position)
	e.Current = fuller(e.Current, other.Current)
	e.Target = fuller(e.Target, other.Target)
	e.Autoscale = cmp.Or(e.Autoscale, other.Autoscale)
	e.AutoPool = e.AutoPool || other.AutoPool
	e.Logged = e.Logged || other.Logged
	e.Deallocation = cmp.Or(e.Deallocation, other.Deallocation)
	e.Result = fullerResult(e.Result, other.Result)
	if e.Extra == nil || other.Extra == nil {
		e.Extra = cmp.Or(e.Extra, other.Extra)
		return
	}
	x, y := *e.Extra, other.Extra // a copy, since events may share theirs
	e.Extra = &x
	theirs := Definition{Definition: y.Definition}
	mine := Definition{Definition: x.Definition}
	x.Definition = updatedDefinition(y.Definition, x.Definition)
	if len(theirs.Labels()) > len(mine.Labels()) {
		x.Definition.Settings = mergeSettings(mine.Settings, theirs.Settings)
	}
	x.Created = cmp.Or(x.Created, y.Created)
	x.Provisioning = cmp.Or(x.Provisioning, y.Provisioning)
	x.NodeError = fullerResult(x.NodeError, y.NodeError)
	x.Decision.Error = fullerResult(x.Decision.Error, y.Decision.Error)
	x.Decision.Deallocation = cmp.Or(x.Decision.Deallocation, y.Decision.Deallocation)
}

func fuller(a, b event.Size) event.Size {
	if a.Dedicated == 0 && a.Spot == 0 && b.Dedicated == 0 && b.Spot == 0 {
		return event.Size{Total: max(a.Total, b.Total)}
	}
	return event.Split(max(a.Dedicated, b.Dedicated), max(a.Spot, b.Spot))
}

func fullerResult(a, b event.Result) event.Result {
	return event.Result{Code: cmp.Or(a.Code, b.Code), Message: longer(a.Message, b.Message)}
}

func longer(a, b string) string {
	if len(b) > len(a) {
		return b
	}
	return a
}
