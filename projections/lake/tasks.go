package lake

import (
	"context"
	"maps"
	"slices"

	"tidemark/eventstore/event"
	"tidemark/projections"
	"tidemark/projections/coverage"
	"tidemark/projections/tables"
)

// draftByMonth is draftTable for a table of tasks. It asks for each month apart, which bounds its memory,
// and only for those that may have changed.
func (e *export) draftByMonth(ctx context.Context, t exported) error {
	hasTasks, err := e.view.HasTasks()
	if err != nil || !hasTasks {
		return err
	}
	windows := monthWindows(e.next.monthsOf(tables.Events))
	changed := e.monthsOfChangedTasks(windows)
	for _, window := range windows {
		if !changed.reaches(window) && e.keepFilesIn(t, window) {
			continue
		}
		if err := e.draftAnswer(ctx, t, question{window: window}, nil); err != nil {
			return err
		}
	}
	return nil
}

// monthWindows returns a window for each month from the first of some to the last. The outer ends are open.
func monthWindows(months []event.Time) []projections.Window {
	windows := []projections.Window{{}}
	if len(months) == 0 {
		return windows
	}
	for end := coverage.MonthOf(months[0]).Until; end <= months[len(months)-1]; end = coverage.MonthOf(end).Until {
		windows[len(windows)-1].To = end
		windows = append(windows, projections.Window{From: end})
	}
	return windows
}

// monthsOf returns, in order, the dated months of a table's files.
func (m *manifest) monthsOf(t *tables.Table) []event.Time {
	files := m.filesOf(t)
	delete(files, undated)
	return slices.Sorted(maps.Keys(files))
}

// monthsOfChangedTasks adds to those of changes the months whose sizes have changed, since those bound the tasks that never ended.
// If the windows are not cut as they were, any month may differ.
func (e *export) monthsOfChangedTasks(windows []projections.Window) monthSet {
	if e.changes.tasks == nil || monthWindows(e.old.monthsOf(tables.Events))[0] != windows[0] {
		return nil
	}
	changed := maps.Clone(e.changes.tasks)
	for _, path := range slices.Concat(e.old.paths(), e.next.paths()) {
		if tableOfPath(path) == tables.Sizes.Name && e.old.Files[path] != e.next.Files[path] {
			changed[monthOfPath(path)] = true
		}
	}
	return changed
}

// reaches reports whether one of the months lies in a window or next to it. A month is longer than any task is believed.
func (s monthSet) reaches(w projections.Window) bool {
	for month := range s {
		if month == undated || coverage.MonthOf(month).Until >= w.From && (w.To == 0 || month <= w.To) {
			return true
		}
	}
	return s == nil
}

// keepFilesIn lists the old files of a window in the next manifest, unless one of them is lost.
func (e *export) keepFilesIn(t exported, w projections.Window) bool {
	kept := map[string]file{}
	for month, path := range e.old.filesOf(t.Table) {
		old := e.old.Files[path]
		if old.Rows == 0 || month < w.From || w.To != 0 && month >= w.To {
			continue
		}
		if !e.isIntact(path) {
			return false
		}
		kept[path] = old
	}
	maps.Copy(e.next.Files, kept)
	return true
}
