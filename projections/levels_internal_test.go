package projections

import (
	"math/rand/v2"
	"testing"

	"tidemark/eventstore/event"
)

func TestLevelsEqualTheSumAtEachTime(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, steps := range []int{1, 2, 20, 300, 3000} {
		// The times are far apart, with clusters and ties, so that the sort goes down several digits.
		timeOf := func(tick int) event.Time { return event.Time(1 + tick/50*1e9 + tick%50) }
		var want [1000]int64
		var parts [3]levels
		for range steps {
			from := random.IntN(len(want) - 1)
			to := from + 1 + random.IntN(len(want)-1-from)
			size := random.Int64N(4)
			parts[random.IntN(len(parts))].add(timeOf(from), timeOf(to), size)
			for tick := from; tick < to; tick++ {
				want[tick] += size
			}
		}
		var all levels
		for i := range parts {
			all.merge(&parts[i])
		}
		var got [len(want)]int64
		for at, level := range all.each {
			for tick := len(got) - 1; tick >= 0 && timeOf(tick) >= at; tick-- {
				got[tick] = level
			}
		}
		if got != want {
			t.Errorf("with %d steps, the levels are\n%v, want\n%v", steps, got, want)
		}
	}
}
