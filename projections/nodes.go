package projections

import (
	"tidemark/eventstore/event"
	"tidemark/projections/fleet"
	"tidemark/projections/history"
)

// NodesQuestion asks for the polls' counts of nodes by state.
type NodesQuestion struct {
	Filter
	Window
	// Step, if set, keeps one reading of each bucket: the one with the most nodes and, of those, the fewest running.
	Step event.Duration
}

// NodesRow is the part of a reading that has one priority.
type NodesRow struct {
	Pool    *fleet.Folded
	Reading *history.Reading
	Part    *event.Reading
}

// Nodes gives each pool's readings in order of time.
func (v *View) Nodes(question NodesQuestion) (*Answer[NodesRow], error) {
	q := v.newQuery(question.Filter, question.Window)
	source, err := perPool(q, q.need(history.Everything), func(dst []NodesRow, f *fleet.Folded) ([]NodesRow, error) {
		first := f.ReadingAt(q.From-1) + 1
		end := max(first, f.ReadingAt(q.To-1)+1)
		for readings := f.Readings[first:end]; len(readings) > 0; {
			var reading *history.Reading
			reading, readings = takeReading(readings, question.Step)
			for i := range reading.Parts {
				dst = append(dst, NodesRow{Pool: f, Reading: reading, Part: &reading.Parts[i]})
			}
		}
		return dst, nil
	})
	return newAnswer(q, source, err)
}

// takeReading returns the reading that stands for the first bucket, and the readings after that bucket.
func takeReading(readings []history.Reading, step event.Duration) (best *history.Reading, rest []history.Reading) {
	best = &readings[0]
	rest = readings[1:]
	if step == 0 {
		return best, rest
	}
	bucket := bucketOf(best.At, step)
	for ; len(rest) > 0 && rest[0].At < bucket.Until; rest = rest[1:] {
		if outranks(rest[0].Sum(), best.Sum()) {
			best = &rest[0]
		}
	}
	return best, rest
}

func outranks(a, b event.StateCounts) bool {
	if a.Total() != b.Total() {
		return a.Total() > b.Total()
	}
	return a[event.Running] < b[event.Running]
}
