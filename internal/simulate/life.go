package simulate

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"
)

// Life is what one pool did from its creation to its deletion. A later pool of the same name is another Life.
type Life struct {
	*Pool
	Created time.Time
	// Deletion is the zero Period for a pool that outlasts the simulation.
	Deletion Period
	// Resizes do not overlap. A deletion's is the last, and is not logged.
	Resizes     []Resize
	Evaluations []Evaluation
	// Interval is the time between evaluations.
	Interval time.Duration
	// Steps are the true size, which is 0 before the first.
	Steps []Step
}

// Evaluation is one run of a pool's autoscale formula.
type Evaluation struct {
	At     time.Time
	Target Nodes
}

// Step is a size that holds from a time until the next step.
type Step struct {
	At   time.Time
	Size Nodes
}

// lastUpTo returns the last of some items in order of time that is not after t, or the zero value.
func lastUpTo[T any](items []T, t time.Time, timeOf func(T) time.Time) (last T) {
	n, _ := slices.BinarySearchFunc(items, t.Add(time.Nanosecond), func(item T, t time.Time) int { return timeOf(item).Compare(t) })
	if n > 0 {
		last = items[n-1]
	}
	return last
}

// SizeAt returns the pool's true size.
func (l *Life) SizeAt(t time.Time) Nodes {
	return lastUpTo(l.Steps, t, func(s Step) time.Time { return s.At }).Size
}

// Exists reports whether a list of pools at t would have this one.
func (l *Life) Exists(t time.Time) bool {
	return !t.Before(l.Created) && (l.Deletion.To.IsZero() || t.Before(l.Deletion.To))
}

const (
	// warmUp is how long the pools run before the collection begins.
	warmUp        = 2 * day
	resizeTimeout = 15 * time.Minute
	// The working hours of an office.
	opens, closes = 8, 18
)

// generator draws the lives of an account's pools.
type generator struct {
	Account
	random *rand.Rand
}

func (a Account) lives() []*Life {
	g := generator{a, rand.New(rand.NewPCG(a.Seed, 3))}
	begin := a.Period.From.Add(-warmUp)

	// One pool is never resized or deleted, so no list is empty and the log never names it.
	standing := g.create(Pool{Name: "standing"}, begin)
	g.resize(standing, begin.Add(time.Second), Nodes{Dedicated: 2})
	lives := []*Life{standing}

	for i := range a.AutoscalePools {
		lives = append(lives, g.succession(Pool{Name: fmt.Sprint("scaling-", i), Autoscale: true}, i > 0, g.autoscale)...)
	}
	for i := range a.FixedPools {
		lives = append(lives, g.succession(Pool{Name: fmt.Sprint("fixed-", i)}, i > 0, g.resizeByHand)...)
	}
	for i := range a.AutoPoolsPerDay * int(a.Period.To.Sub(begin)/day) {
		created := g.whenOpen(begin.Add(g.between(0, a.Period.To.Sub(begin))))
		life := g.create(Pool{Name: fmt.Sprintf("job-%04d", i), Auto: true}, created)
		g.resize(life, created.Add(2*time.Second), g.someSize(24))
		g.remove(life, created.Add(min(g.around(50*time.Minute), 5*time.Hour)))
		lives = append(lives, life)
	}
	return lives
}

// succession returns the pools that have one name in turn. If they are mortal, most are deleted.
func (g generator) succession(pool Pool, mortal bool, play func(life *Life, until time.Time)) (lives []*Life) {
	end := g.Period.To
	span := end.Sub(g.Period.From)
	created := g.whenOpen(g.Period.From.Add(-g.between(day, warmUp)))
	for created.Before(end) {
		life := g.create(pool, created)
		lives = append(lives, life)
		until := g.whenOpen(created.Add(day + g.around(span)))
		if !mortal || g.Lasting || until.After(end) {
			play(life, end)
			break
		}
		play(life, until)
		g.remove(life, until)
		pauses := []time.Duration{2 * time.Minute, 3 * time.Hour, span}
		created = g.whenOpen(life.Deletion.To.Add(5*time.Second + g.around(pauses[g.random.IntN(len(pauses))])))
	}
	return lives
}

func (g generator) create(pool Pool, at time.Time) *Life {
	pool.Account = BatchAccount("compute", g.Name)
	return &Life{Pool: &pool, Created: at}
}

// autoscale evaluates a formula at every interval. Its result changes now and then, but not during a resize.
func (g generator) autoscale(life *Life, until time.Time) {
	life.Interval = time.Duration(1+g.random.IntN(3)) * 5 * time.Minute
	limit := 8 << g.random.IntN(4)
	var target Nodes
	for at := life.Created.Add(10 * time.Second); at.Before(until); at = at.Add(life.Interval) {
		steady := at.After(life.steadySince())
		if steady && g.random.IntN(8) == 0 {
			target = g.someSize(limit)
			if g.random.IntN(5) == 0 {
				target = Nodes{}
			}
		}
		life.Evaluations = append(life.Evaluations, Evaluation{at, target})
		if steady && target != life.SizeAt(at) {
			g.resize(life, at.Add(g.between(2*time.Second, 6*time.Second)), target)
		}
	}
}

// resizeByHand gives a pool its first nodes, and then resizes it every few hours, every few days or never.
func (g generator) resizeByHand(life *Life, until time.Time) {
	pauses := []time.Duration{3 * time.Hour, 3 * time.Hour, 2 * day, 1000 * day}
	pause := pauses[g.random.IntN(len(pauses))]
	for at := life.Created.Add(2 * time.Second); at.Before(until); {
		g.resize(life, at, g.someSize(16))
		at = g.whenOpen(life.steadySince().Add(10*time.Second + g.around(pause)))
	}
}

// steadySince returns the end of the last resize so far.
func (l *Life) steadySince() time.Time {
	if len(l.Resizes) == 0 {
		return l.Created
	}
	return l.Resizes[len(l.Resizes)-1].End
}

// resize moves a steady pool towards a target. A growth may time out with only some of its nodes.
func (g generator) resize(life *Life, start time.Time, target Nodes) {
	took := time.Duration(math.Exp(0.5*g.random.NormFloat64()) * float64(100*time.Second))
	r := Resize{Pool: life.Pool, Start: start, From: life.SizeAt(start), Target: target, To: target}
	wanted := target.Dedicated - r.From.Dedicated
	if wanted > 0 && g.random.Float64() < failedShare {
		took = resizeTimeout
		r.To.Dedicated = r.From.Dedicated + g.random.IntN(wanted)
		r.Error = TimeoutMessage
	}
	r.End = start.Add(min(10*time.Second+took, resizeTimeout)).Truncate(time.Millisecond)
	life.Resizes = append(life.Resizes, r)

	// Nodes come and go in a few groups, at times that no event gives.
	const groups = 3
	at := start
	for group := 1; group <= groups; group++ {
		at = at.Add(g.between(0, r.End.Sub(at)))
		size := Nodes{
			Dedicated: r.From.Dedicated + (r.To.Dedicated-r.From.Dedicated)*group/groups,
			Spot:      r.From.Spot + (r.To.Spot-r.From.Spot)*group/groups,
		}
		life.Steps = append(life.Steps, Step{at, size})
	}
}

// remove deletes a pool at the given time, or as soon after it as the pool is steady.
func (g generator) remove(life *Life, at time.Time) {
	earliest := life.steadySince().Add(5 * time.Second)
	if at.Before(earliest) {
		at = earliest
	}
	g.resize(life, at, Nodes{})
	drain := &life.Resizes[len(life.Resizes)-1]
	drain.StartLost = true
	drain.CompleteLost = true
	life.Deletion = Period{drain.Start, drain.End}
}

// someSize has at least one node, and Spot nodes half of the time.
func (g generator) someSize(limit int) Nodes {
	return Nodes{Dedicated: 1 + g.random.IntN(limit), Spot: g.random.IntN(limit) * g.random.IntN(2)}
}

// between is uniform, in whole milliseconds as Batch's times are.
func (g generator) between(least, most time.Duration) time.Duration {
	return (least + time.Duration(g.random.Float64()*float64(most-least))).Truncate(time.Millisecond)
}

// around is exponential.
func (g generator) around(mean time.Duration) time.Duration {
	return time.Duration(g.random.ExpFloat64() * float64(mean)).Truncate(time.Millisecond)
}

// whenOpen returns t if anyone is at work then, or else some time of the next working day.
func (g generator) whenOpen(t time.Time) time.Time {
	if g.Office == nil || isWorkingTime(t.In(g.Office)) {
		return t
	}
	for !isWorkingTime(t.In(g.Office)) {
		t = t.Add(time.Hour)
	}
	return t.Add(g.between(0, (closes-opens-1)*time.Hour))
}

func isWorkingTime(t time.Time) bool {
	return t.Weekday() != time.Saturday && t.Weekday() != time.Sunday && t.Hour() >= opens && t.Hour() < closes
}
