package simulate

import (
	"testing"
	"time"
)

// The pool grows to 10 at hour 1, to 30 at hour 2, and shrinks to 20 at hour 3. Each resize begins a minute before that.
func TestKnowableLeavesOutOnlyWhatNoRecordGives(t *testing.T) {
	hour := func(n int) time.Time { return time.Date(2026, 3, 2, n, 0, 0, 0, time.UTC) }
	life := &Life{Pool: &Pool{Name: "web"}, Created: hour(0)}
	var size Nodes
	for i, nodes := range []int{10, 30, 20} {
		to := Nodes{Dedicated: nodes}
		end := hour(i + 1)
		life.Resizes = append(life.Resizes, Resize{Pool: life.Pool, Start: end.Add(-time.Minute), End: end, From: size, Target: to, To: to})
		life.Steps = append(life.Steps, Step{end, to})
		size = to
	}
	start := func(i int) Record { return Line{Resize: &life.Resizes[i]}.Record() }
	complete := func(i int) Record { return Line{Resize: &life.Resizes[i], Complete: true}.Record() }

	for _, c := range []struct {
		name    string
		records []Record
		want    float64
	}{
		{"no record", nil, 0},
		{"never heard of again", []Record{complete(0)}, 10 + 10 + 10},
		{"an unheard peak", []Record{complete(0), complete(2)}, 10 + 20 + 20},
		{"a peak that a target gives", []Record{start(1), complete(2)}, 10 + 30 + 20},
		{"a peak that the next start gives", []Record{complete(0), start(2)}, 10 + 30 + 20},
	} {
		run := Run{Account: Account{Period: Period{hour(0), hour(4)}}, Lives: []*Life{life}, Records: c.records}
		truth, knowable := run.Truth().NodeHours(run.Period), run.Knowable().NodeHours(run.Period)
		if truth != 60 || knowable != c.want {
			t.Errorf("%s: the truth is %v and %v can be known, want 60 and %v", c.name, truth, knowable, c.want)
		}
	}
}
