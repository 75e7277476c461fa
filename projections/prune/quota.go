package prune

import (
	"cmp"
	"context"
	"reflect"
	"slices"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
	"tidemark/projections"
	"tidemark/projections/finding"
	"tidemark/projections/history"
)

// A finding about quotas rests on the sizes of all an account's pools since it began, and on a pause before that.

// quotaStarts returns the time from which sizes must stay, for each scope with such a finding from the horizon on.
func quotaStarts(ctx context.Context, store *eventstore.Store, horizon event.Time) (map[event.Subject]event.Time, error) {
	view, err := projections.NewReader(store, projections.Config{}).Present()
	if err != nil {
		return nil, err
	}
	pause := projections.DefaultThresholds().HabitPause
	findings, err := view.Findings(projections.FindingsQuestion{
		Window: projections.Window{From: horizon},
		Kinds:  kindsThat(func(k *finding.Kind) bool { return k.NeedsQuotas }),
	})
	if err != nil {
		return nil, err
	}
	starts := map[event.Subject]event.Time{}
	err = findings.Each(ctx, func(row *projections.FindingRow) {
		starts[row.Subject] = min(cmp.Or(starts[row.Subject], horizon), row.Since.Add(-pause))
	})
	return starts, err
}

// samePointsFrom reports whether two histories have the same states and definitions from a time on.
func samePointsFrom(t event.Time, a, b *history.History) bool {
	return slices.EqualFunc(a.Points[max(0, a.PointAt(t)):], b.Points[max(0, b.PointAt(t)):], func(x, y history.Point) bool {
		sameDefinition := reflect.DeepEqual(a.Definitions[x.Definition], b.Definitions[y.Definition])
		x.Definition = y.Definition
		return sameDefinition && x.State == y.State && max(x.At, t) == max(y.At, t)
	})
}
