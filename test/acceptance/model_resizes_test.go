package acceptance

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
)

// pairs gives, for the index of a start or a complete event among the pool's observations, that of its other half.
// repeats are the undated starts that count as one with another.
func (p *modelPool) pairs() (partner map[int]int, repeats []int) {
	var starts, completes []int
	for i, o := range p.observations {
		switch o.kind {
		case resizeStart:
			starts = append(starts, i)
		case resizeComplete:
			completes = append(completes, i)
		}
	}
	partner = p.pairDated(starts, completes)
	starts = slices.DeleteFunc(starts, func(i int) bool { return !p.observations[i].at.IsZero() })
	return partner, p.pairUndated(starts, completes, partner)
}

func (p *modelPool) pairDated(starts, completes []int) map[int]int {
	type candidate struct {
		start, complete int
		distance        time.Duration
	}
	var equal, unequal []candidate
	for _, i := range starts {
		for _, j := range completes {
			start, complete := &p.observations[i], &p.observations[j]
			c := candidate{i, j, start.at.Truncate(time.Millisecond).Sub(complete.began).Abs()}
			switch {
			case c.distance > time.Minute || start.at.Sub(complete.at) > 5*time.Second:
			case start.target == complete.target:
				equal = append(equal, c)
			default:
				unequal = append(unequal, c)
			}
		}
	}
	partner := map[int]int{}
	for _, candidates := range [][]candidate{equal, unequal} {
		slices.SortFunc(candidates, func(a, b candidate) int { return cmp.Compare(a.distance, b.distance) })
		for _, c := range candidates {
			_, startTaken := partner[c.start]
			_, completeTaken := partner[c.complete]
			if !startTaken && !completeTaken {
				partner[c.start], partner[c.complete] = c.complete, c.start
			}
		}
	}
	return partner
}

// pairUndated adds to partner, and returns the starts that only repeat another.
func (p *modelPool) pairUndated(starts, completes []int, partner map[int]int) (repeats []int) {
	isTaken := func(complete int) bool {
		_, taken := partner[complete]
		return taken
	}
	free := slices.DeleteFunc(slices.Clone(completes), isTaken)
	type wait struct {
		fact
		complete int
	}
	const none = -1
	waits := map[wait]bool{}
	// join has a start wait for a complete event. The first to do so takes it.
	join := func(start, complete int) {
		w := wait{p.observations[start].fact, complete}
		switch {
		case waits[w]:
			repeats = append(repeats, start)
		case complete != none && !isTaken(complete):
			partner[start], partner[complete] = complete, start
		}
		waits[w] = true
	}

	var withoutNext, waiting []int
	for _, i := range slices.Backward(starts) {
		next := slices.IndexFunc(free, func(j int) bool { return j > i && p.observations[j].target == p.observations[i].target })
		if next >= 0 {
			join(i, free[next])
		} else {
			withoutNext = append(withoutNext, i)
		}
	}
	for _, i := range slices.Backward(withoutNext) {
		start, own := p.observations[i], none
		for _, j := range free {
			if p.observations[j].target == start.target && p.observations[j].load == start.load {
				own = j
			}
		}
		last := lastIndex(p.observations[:i], func(o observation) bool { return o.kind == resizeComplete })
		if own != none && (!isTaken(own) || own == last && waits[wait{start.fact, own}]) {
			join(i, own)
		} else {
			waiting = append(waiting, i)
		}
	}
	for _, i := range slices.Backward(waiting) {
		join(i, none)
	}
	return repeats
}

type modelResize struct {
	start, complete *observation
	// startedAt is zero for an undated start without its complete event.
	startedAt time.Time
	outcome   string
}

// resizes returns the pool's logged resizes by their start, the undated ones last.
func (p *modelPool) resizes() []modelResize {
	var dated, undated []modelResize
	partner, repeats := p.pairs()
	timeline, history := p.timeline(), p.history(p.scope.newest(time.Time{}))
	for i := range p.observations {
		o := &p.observations[i]
		other, paired := partner[i]
		switch {
		case o.kind == resizeComplete:
			r := modelResize{complete: o, startedAt: o.began, outcome: "succeeded"}
			if paired {
				r.start = &p.observations[other]
			}
			if o.failed {
				r.outcome = "failed"
			}
			dated = append(dated, r)
		case o.kind != resizeStart || paired || slices.Contains(repeats, i):
		case o.at.IsZero():
			undated = append(undated, modelResize{start: o, outcome: outcomeOfUndated(p.observations[i+1:])})
		default:
			dated = append(dated, modelResize{start: o, startedAt: o.at, outcome: outcomeOfStart(o.at, timeline, history)})
		}
	}
	slices.SortFunc(dated, func(a, b modelResize) int { return a.startedAt.Compare(b.startedAt) })
	return append(dated, undated...)
}

func (o observation) givesSize() bool {
	return o.counted || o.kind == deleteComplete
}

func outcomeOfStart(at time.Time, timeline []observation, history []stretch) string {
	switch {
	case slices.ContainsFunc(timeline, func(o observation) bool { return o.kind == resizeComplete && !o.began.After(at) && o.at.After(at) }):
		return "superseded"
	case slices.ContainsFunc(timeline, func(o observation) bool { return o.givesSize() && o.at.After(at) }):
		return "unknown"
	case slices.ContainsFunc(history, func(s stretch) bool { return s.From.After(at) && (s.lapsed || s.status == "deleted") }):
		return "unknown"
	}
	return "in_progress"
}

func outcomeOfUndated(storedLater []observation) string {
	if slices.ContainsFunc(storedLater, observation.givesSize) {
		return "unknown"
	}
	return "in_progress"
}

const resizeColumns = "pool started_at outcome from_dedicated from_spot ended_at duration_ms to_dedicated to_spot"

func (m model) resizes() (lines []string) {
	for _, pool := range m.pools {
		for _, r := range pool.resizes() {
			started, from, end := "-", "- -", "- - - -"
			if !r.startedAt.IsZero() {
				started = stamp(r.startedAt)
			}
			if r.start != nil {
				from = fmt.Sprint(r.start.current.Dedicated, r.start.current.Spot)
			}
			c := r.complete
			if c != nil {
				end = fmt.Sprintf("%s %d %d %d", stamp(c.at), c.at.Sub(c.began).Milliseconds(), c.current.Dedicated, c.current.Spot)
			}
			lines = append(lines, strings.Join([]string{pool.name, started, r.outcome, from, end}, " "))
		}
	}
	return lines
}

const durationColumns = "count failed p50_ms p95_ms p99_ms max_ms"

// durations is for all pools together.
func (m model) durations(from, to time.Time) []string {
	var failed int
	var millis []int64
	for _, pool := range m.pools {
		for _, o := range pool.observations {
			switch {
			case o.kind != resizeComplete || o.began.Before(from) || !o.began.Before(to):
			case o.failed:
				failed++
			default:
				millis = append(millis, o.at.Sub(o.began).Milliseconds())
			}
		}
	}
	if failed+len(millis) == 0 {
		return nil
	}
	line := fmt.Sprint(failed+len(millis), failed)
	slices.Sort(millis)
	for _, percent := range []int{50, 95, 99, 100} {
		value := "-"
		for i := len(millis) - 1; i >= 0 && (i+1)*100 >= percent*len(millis); i-- {
			value = fmt.Sprint(millis[i])
		}
		line += " " + value
	}
	return []string{line}
}
