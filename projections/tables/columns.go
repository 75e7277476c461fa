package tables

import (
	"slices"
	"strings"
	"unicode/utf8"

	"tidemark/eventstore/event"
	"tidemark/projections"
	"tidemark/projections/fleet"
	"tidemark/projections/table"
)

// This file has the columns that several tables share.

const systemDoc = "batch, aml, vertex, synapse or hpc"

func nameColumns[R any](system, account, pool func(*R) string) []table.Column[R] {
	return []table.Column[R]{
		table.Texts("system", systemDoc, system).Shown(),
		table.Texts("account", "the pool's scope in lower case, as fully as its records name it", account).As(table.Account).Shown(),
		table.Texts("pool", "the pool's name; for HPC Pack, the job's id", pool).Shown(),
	}
}

func poolColumns[R any](pool func(*R) *fleet.Folded) []table.Column[R] {
	return nameColumns(
		func(r *R) string { return string(pool(r).System) },
		func(r *R) string { return pool(r).Account },
		func(r *R) string { return pool(r).Name },
	)
}

func subjectColumns[R any](subject func(*R) *event.Subject) []table.Column[R] {
	return nameColumns(
		func(r *R) string { return string(subject(r).System) },
		func(r *R) string { return subject(r).Account },
		func(r *R) string { return subject(r).Pool },
	)
}

// stateOf gives the columns of the pool's state that a row of type R holds.
type stateOf[R any] func(*R) projections.PoolState

func (state stateOf[R]) names() []table.Column[R] {
	return poolColumns(func(r *R) *fleet.Folded { return state(r).Pool })
}

func (state stateOf[R]) status() table.Column[R] {
	return table.Texts("status", "steady, resizing, stopping, deleting, deleted, failed (to provision) or unknown (it has lapsed)",
		func(r *R) string { return state(r).Point.Status.String() })
}

func (state stateOf[R]) size() table.Column[R] {
	return table.Counts("size", "the current size, in the unit", func(r *R) event.Count { return state(r).Point.Current.Total }).Shown()
}

func (state stateOf[R]) lastSize() table.Column[R] {
	return table.Counts("last_size", "the last known size, where that has lapsed",
		func(r *R) event.Count { return state(r).Point.LastSize }).Shown().After("size")
}

func (state stateOf[R]) sizeKind(r *R) string {
	if state(r).Definition().Configured {
		return "configured"
	}
	return "observed"
}

func (state stateOf[R]) formula() table.Column[R] {
	return table.Texts("formula", "the autoscale formula, as a poll showed it", func(r *R) string { return state(r).Definition().Formula })
}

func (state stateOf[R]) vmSize() table.Column[R] {
	return table.Texts("vm_size", "the VM size, machine type or node size", func(r *R) string { return state(r).Definition().VMSize })
}

func (state stateOf[R]) details() table.Column[R] {
	return table.Texts("details", "settings that have no column of their own",
		func(r *R) string { return state(r).Definition().Details }).As(table.JSON)
}

// counts are the size, and then its parts and its target.
func (state stateOf[R]) counts() []table.Column[R] {
	return []table.Column[R]{
		state.size(),
		table.Counts("dedicated", "dedicated nodes", func(r *R) event.Count { return state(r).Point.Current.Dedicated }).Shown(),
		table.Counts("spot", "Spot (low-priority) nodes", func(r *R) event.Count { return state(r).Point.Current.Spot }).Shown(),
		table.Counts("target", "the wanted size; for an HPC job, its cap", func(r *R) event.Count { return state(r).Point.Target.Total }).Shown(),
		table.Counts("target_dedicated", "wanted dedicated nodes", func(r *R) event.Count { return state(r).Point.Target.Dedicated }),
		table.Counts("target_spot", "wanted Spot nodes", func(r *R) event.Count { return state(r).Point.Target.Spot }),
		table.Counts("used", "Vertex AI replicas in use", func(r *R) event.Count { return state(r).Point.Used }).Shown(),
		table.Texts("unit", "nodes or, for an HPC job, cores, sockets or gpus", func(r *R) string { return state(r).Unit() }),
		table.Texts("size_kind", "observed, or configured where the size is only a setting", state.sizeKind),
	}
}

func (state stateOf[R]) definition() []table.Column[R] {
	return []table.Column[R]{
		table.Counts("min", "the least size that is allowed", func(r *R) event.Count { return state(r).Definition().Min }).Shown(),
		table.Counts("max", "the greatest size that is allowed", func(r *R) event.Count { return state(r).Definition().Max }).Shown(),
		state.vmSize(),
		state.details(),
	}
}

// nodeStateColumns has a column for each state. The terminal shows those in shown or, if it is empty, all.
func nodeStateColumns[R any](counts func(*R) *event.StateCounts, shown ...event.NodeState) []table.Column[R] {
	var columns []table.Column[R]
	for state := range event.NodeStates {
		column := table.Counts(state.String(), "nodes in the state "+state.String(), func(r *R) event.Count { return counts(r)[state] })
		column.Brief = shown == nil || slices.Contains(shown, state)
		columns = append(columns, column)
	}
	return columns
}

func extentColumns[R any](size func(*R) *projections.Extent) []table.Column[R] {
	return []table.Column[R]{
		table.Counts("min", "the least size in the bucket", func(r *R) event.Count { return size(r).Min }).Shown(),
		table.Numbers("mean", "the mean size, weighted by time", func(r *R) (float64, bool) { return size(r).Mean() }).Shown(),
		table.Counts("max", "the greatest size in the bucket", func(r *R) event.Count { return size(r).Max }).As(table.Size).Shown(),
	}
}

func millisColumn[R any](name, doc string, get func(*R) (event.Duration, bool)) table.Column[R] {
	return table.Integers(name, doc, func(r *R) (int64, bool) {
		length, known := get(r)
		return length.Milliseconds(), known
	}).As(table.Millis)
}

// validText mends text that can be any bytes, such as a file's name.
func validText(text string) string {
	if utf8.ValidString(text) { // several times quicker
		return text
	}
	return strings.ToValidUTF8(text, "\ufffd")
}
