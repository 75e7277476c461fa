package projections

import (
	"fmt"
	"strings"

	"tidemark/eventstore/event"
)

// threshold is a parameter with a named default, which its help states.
type threshold[T ~int64] struct {
	*Param
	standard T
}

func (t threshold[T]) of(q *Query) T {
	if value, given := q.thresholds[t.Param]; given {
		return T(value)
	}
	return t.standard
}

func newThreshold[T ~int64](name, kind, help string, standard T, parse func(string) (T, error)) threshold[T] {
	p := &Param{Name: name, Value: kind, Help: fmt.Sprintf("%s (default: %s)", help, strings.ReplaceAll(fmt.Sprint(standard), " ", ""))}
	p.set = func(q *Query, text string) error {
		value, err := parse(text)
		if q.thresholds == nil {
			q.thresholds = map[*Param]int64{}
		}
		q.thresholds[p] = int64(value)
		return err
	}
	return threshold[T]{p, standard}
}

func durationThreshold(name, help string, standard event.Duration) threshold[event.Duration] {
	return newThreshold(name, "DURATION", help, standard, event.ParseDuration)
}

func countThreshold(name, help string, standard int64) threshold[int64] {
	const most = 10_000 // keeps a multiple of any duration from overflowing
	return newThreshold(name, "N", help, standard, func(text string) (int64, error) {
		n, err := parseID(text)
		return min(n, most), err
	})
}
