package acceptance

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"tidemark/internal/simulate"
)

// model is the rules of docs/meanings.md for resize events, written as plainly as can be and
// sharing no code with the product. It has each pool's distinct events.
type model map[*simulate.Pool][]fact

type fact struct {
	complete, failed bool
	// at is the envelope's time for a start, and endTime for a complete.
	at, began       time.Time
	current, target simulate.Nodes
}

func modelOf(lines []simulate.Line) model {
	m := model{}
	for _, l := range lines {
		f := fact{at: l.Logged, current: l.From, target: l.Target}
		if l.Complete {
			f = fact{complete: true, failed: l.Error != "", at: l.End, began: l.Start, current: l.To, target: l.Target}
		}
		if !slices.Contains(m[l.Pool], f) {
			m[l.Pool] = append(m[l.Pool], f)
		}
	}
	return m
}

func (m model) pools() []*simulate.Pool {
	return slices.SortedFunc(maps.Keys(m), func(a, b *simulate.Pool) int {
		return cmp.Or(cmp.Compare(strings.ToLower(a.Account), strings.ToLower(b.Account)), cmp.Compare(a.Name, b.Name))
	})
}

type modelResize struct {
	start, complete *fact
	startedAt       time.Time
	outcome         string
}

// fold returns a pool's resizes by their start, and its events by the time from which they count.
func (m model) fold(pool *simulate.Pool) (resizes []modelResize, timeline []fact) {
	timeline = slices.Clone(m[pool])
	type pair struct{ start, complete *fact }
	var pairs []pair
	distance := func(p pair) time.Duration { return p.start.at.Truncate(time.Millisecond).Sub(p.complete.began).Abs() }
	for i := range timeline {
		for j := range timeline {
			p := pair{&timeline[i], &timeline[j]}
			if !p.start.complete && p.complete.complete && distance(p) <= time.Minute && p.start.at.Sub(p.complete.at) <= 5*time.Second {
				pairs = append(pairs, p)
			}
		}
	}
	unequal := func(p pair) int { return map[bool]int{true: 1}[p.start.target != p.complete.target] }
	slices.SortFunc(pairs, func(a, b pair) int { return cmp.Or(unequal(a)-unequal(b), cmp.Compare(distance(a), distance(b))) })
	partner := map[*fact]*fact{}
	for _, p := range pairs {
		if partner[p.start] == nil && partner[p.complete] == nil {
			partner[p.start], partner[p.complete] = p.complete, p.start
		}
	}
	for f, other := range partner {
		if !f.complete {
			f.at = other.began
		}
	}

	for i := range timeline {
		f := &timeline[i]
		switch {
		case f.complete:
			resizes = append(resizes, modelResize{partner[f], f, f.began, map[bool]string{false: "succeeded", true: "failed"}[f.failed]})
		case partner[f] != nil:
		case slices.ContainsFunc(timeline, func(c fact) bool { return c.complete && !c.began.After(f.at) && c.at.After(f.at) }):
			resizes = append(resizes, modelResize{f, nil, f.at, "superseded"})
		case slices.ContainsFunc(timeline, func(other fact) bool { return other.at.After(f.at) }):
			resizes = append(resizes, modelResize{f, nil, f.at, "unknown"})
		default:
			resizes = append(resizes, modelResize{f, nil, f.at, "in_progress"})
		}
	}
	slices.SortFunc(resizes, func(a, b modelResize) int { return a.startedAt.Compare(b.startedAt) })
	return resizes, slices.SortedFunc(slices.Values(timeline), func(a, b fact) int { return a.at.Compare(b.at) })
}

func stamp(t time.Time) string { return t.UTC().Truncate(time.Microsecond).Format(time.RFC3339Nano) }

const resizeColumns = "pool started_at outcome from_dedicated from_spot ended_at duration_ms to_dedicated to_spot"

func (m model) resizes() (lines []string) {
	for _, pool := range m.pools() {
		resizes, _ := m.fold(pool)
		for _, r := range resizes {
			from, end := "- -", "- - - -"
			if r.start != nil {
				from = fmt.Sprint(r.start.current.Dedicated, r.start.current.Spot)
			}
			if c := r.complete; c != nil {
				end = fmt.Sprintf("%s %d %d %d", stamp(c.at), c.at.Sub(c.began).Milliseconds(), c.current.Dedicated, c.current.Spot)
			}
			lines = append(lines, strings.Join([]string{pool.Name, stamp(r.startedAt), r.outcome, from, end}, " "))
		}
	}
	return lines
}

const stateColumns = "pool status dedicated spot target_dedicated target_spot"

func (m model) stateAt(t time.Time) (lines []string) {
	for _, pool := range m.pools() {
		_, timeline := m.fold(pool)
		if past := slices.DeleteFunc(timeline, func(f fact) bool { return f.at.After(t) }); len(past) > 0 {
			f := past[len(past)-1]
			status := map[bool]string{false: "resizing", true: "steady"}[f.complete]
			lines = append(lines, fmt.Sprintf("%s %s %d %d %d %d", pool.Name, status, f.current.Dedicated, f.current.Spot, f.target.Dedicated, f.target.Spot))
		}
	}
	return lines
}

const durationColumns = "count failed p50_ms p95_ms p99_ms max_ms"

// durations is for all pools together.
func (m model) durations(from, to time.Time) []string {
	var count, failed int
	var millis []int64
	for _, facts := range m {
		for _, f := range facts {
			if !f.complete || f.began.Before(from) || !f.began.Before(to) {
				continue
			}
			if count++; f.failed {
				failed++
			} else {
				millis = append(millis, f.at.Sub(f.began).Milliseconds())
			}
		}
	}
	if count == 0 {
		return nil
	}
	line := fmt.Sprint(count, failed)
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

// nodeHours is for all pools together.
func (m model) nodeHours(from, to time.Time) (hours float64) {
	for pool := range m {
		_, timeline := m.fold(pool)
		for i, f := range timeline {
			since, until := f.at, to
			if since.Before(from) {
				since = from
			}
			if i+1 < len(timeline) && timeline[i+1].at.Before(to) {
				until = timeline[i+1].at
			}
			hours += float64(f.current.Dedicated+f.current.Spot) * max(0, until.Sub(since).Hours())
		}
	}
	return hours
}
