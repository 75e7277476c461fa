package tables

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"time"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
	"tidemark/internal/suggest"
	"tidemark/projections"
	"tidemark/projections/autoscale/formula"
	"tidemark/projections/finding"
	"tidemark/projections/history"
	"tidemark/projections/work"
)

// Request is a view, and the values of a table's parameters. A value that is not given is zero.
type Request struct {
	View   *projections.View
	Filter projections.Filter
	Window projections.Window
	At     event.Time
	Step   event.Duration
	// Sort is a column, after a minus sign for descending order.
	Sort string
	// CutAtMonths begins a row of sizes with each month.
	CutAtMonths bool
	// No parameter sets these. The lake does: the first two for events, and OmitCosts for jobs and findings.
	ByPollTime, OmitFacts, OmitCosts bool
	// ForTerminal says that a person reads the rows, and their notes.
	ForTerminal bool
	// Progress, if set, is told what a long question is doing, and "" at its end. It is called from several goroutines.
	Progress func(status string)

	// now is the time from which a span ago counts.
	now event.Time
	// isPast says that the view is not the present one, whose histories a server keeps.
	isPast bool

	by []string
	// labelColumns has the keys of --by label:KEY, as their columns spell them.
	labelColumns []string
	labels       projections.LabelFilter
	zone         *time.Location
	thresholds   *finding.Thresholds

	statuses []event.Status
	formula  *formula.Formula
	interval event.Duration
	maxWait  *event.Duration

	outcomes   []history.Outcome
	directions []history.Direction

	jobs         []string
	taskTypes    []event.TaskType
	taskOutcomes []work.Outcome

	kinds        []*finding.Kind
	severities   []finding.Severity
	open, closed bool

	positions                   eventstore.Ranges
	importID                    int64
	standing, withdrawn         bool
	withRecords, withoutRecords bool
}

// Parse reads the declared parameters, and takes the view that they ask for.
// If anchor is not nil it takes that view instead. A fault in the parameters is a projections.ParamError.
func Parse(reader *projections.Reader, declared []*Param, params url.Values, anchor *projections.Anchor) (*Request, error) {
	view, err := reader.Present()
	if err != nil {
		return nil, err
	}
	present := view.Log
	if anchor != nil {
		view, err = viewAtAnchor(view, *anchor)
	} else if knownAt := params.Get(KnownAtParam.Name); knownAt != "" {
		view, err = viewKnownAt(view, knownAt)
	}
	if err != nil {
		return nil, err
	}
	r := &Request{View: view, now: view.Now, isPast: view.Log != present}
	if err := r.parse(declared, params); err != nil {
		return r, err
	}
	return r, r.checkHorizon(declared)
}

// Check returns the error that Parse would, as far as that needs no store.
func Check(declared []*Param, params url.Values) error {
	r := &Request{now: event.Now()}
	return r.parse(declared, params)
}

func (r *Request) parse(declared []*Param, params url.Values) error {
	var names []string
	for _, p := range declared {
		names = append(names, p.Name)
		if err := p.apply(r, params[p.Name]); err != nil {
			return p.fault(err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(params)) {
		if !slices.Contains(names, name) {
			return &projections.ParamError{Param: name, Problem: "there is no such parameter here" + suggest.DidYouMean(name, names)}
		}
	}
	if r.Window.To != 0 && r.Window.From > r.Window.To {
		return fromParam.fault(fmt.Errorf("%s is after the end of the window, %s", r.Window.From, r.Window.To))
	}
	return nil
}

func viewAtAnchor(present *projections.View, anchor projections.Anchor) (*projections.View, error) {
	view, err := present.AtAnchor(anchor)
	if errors.Is(err, eventstore.ErrFuturePosition) {
		return nil, &projections.ParamError{Param: "cursor", Problem: "it is not of this store"}
	}
	return view, err
}

func viewKnownAt(present *projections.View, knownAt string) (*projections.View, error) {
	position, at, err := parseKnownAt(knownAt, present.Now)
	if err != nil {
		return nil, KnownAtParam.fault(err)
	}
	if at != 0 {
		return present.AtTime(at)
	}
	view, err := present.AtPosition(position)
	if errors.Is(err, eventstore.ErrFuturePosition) {
		return nil, KnownAtParam.fault(err)
	}
	return view, err
}

// parseKnownAt returns a time or, if that is 0, a position.
func parseKnownAt(text string, now event.Time) (position int64, at event.Time, err error) {
	position, err = strconv.ParseInt(text, 10, 64)
	if err == nil && position >= 0 {
		return position, 0, nil
	}
	at, err = event.ParseTime(text, now)
	if err != nil {
		return 0, 0, fmt.Errorf("%w, nor a position", err)
	}
	return 0, at, nil
}
