package simulate

import (
	"slices"
	"time"
)

// Truth is the size of some pools over time, as one level for each stretch in which a pool keeps its size.
type Truth []Level

// Level is a pool's total size during a period.
type Level struct {
	Period
	Pool  string
	Nodes int
}

// NodeHours adds up the levels within the periods, which must not overlap.
func (t Truth) NodeHours(periods ...Period) (hours float64) {
	for _, level := range t {
		for _, period := range periods {
			hours += float64(level.Nodes) * level.Overlap(period).Hours()
		}
	}
	return hours
}

// Truth returns what all pools really had.
func (r *Run) Truth() (truth Truth) {
	for _, life := range r.Lives {
		truth = append(truth, life.truth(r.Period.To)...)
	}
	return truth
}

func (l *Life) truth(end time.Time) (truth Truth) {
	for i, step := range l.Steps {
		until := end
		if i+1 < len(l.Steps) {
			until = l.Steps[i+1].At
		}
		truth = append(truth, Level{Period{step.At, until}, l.Name, step.Size.Total()})
	}
	return truth
}

// sighting is a record or a reply that gives a pool's count of nodes.
type sighting struct {
	at    time.Time
	nodes int
}

// Knowable returns the truth without what no bounds can include: a size that a pool had between two resizes, that no
// record gives as a count or as the target of a resize, and that lies outside the counts before and after it.
// The pool is held within those counts, of which a missing one is 0. So this leaves out a pool of which no count came,
// a growth in a pool that is never heard of again, and unheard resizes that cancel out.
func (r *Run) Knowable() (truth Truth) {
	sightings := r.sightings()
	for _, life := range r.Lives {
		levels := life.truth(r.Period.To)
		seen := sightings[life.Pool]
		for i, resize := range life.Resizes {
			// The first sighting from the resize's start on gives its result or its target, unless it comes after the next has begun.
			next, _ := slices.BinarySearchFunc(seen, resize.Start, func(s sighting, t time.Time) int { return s.at.Compare(t) })
			before := sighting{at: life.Created}
			after := sighting{at: r.Period.To}
			if next > 0 {
				before = seen[next-1]
			}
			if next < len(seen) {
				after = seen[next]
				if i+1 == len(life.Resizes) || !after.at.After(life.Resizes[i+1].Start) {
					continue
				}
			}
			least := min(before.nodes, after.nodes)
			most := max(before.nodes, after.nodes)
			if resize.To.Total() < least || resize.To.Total() > most {
				levels.clamp(Period{before.at, after.at}, least, most)
			}
		}
		truth = append(truth, levels...)
	}
	return truth
}

// clamp holds the levels that begin in a period between two sizes.
func (t Truth) clamp(period Period, least, most int) {
	for i, level := range t {
		if period.Contains(level.From) {
			t[i].Nodes = min(max(level.Nodes, least), most)
		}
	}
}

// sightings returns each pool's in order of time.
func (r *Run) sightings() map[*Pool][]sighting {
	seen := map[*Pool][]sighting{}
	for _, record := range r.Records {
		switch record.Operation {
		case ResizeStart:
			seen[record.Pool] = append(seen[record.Pool], sighting{record.Resize.Start, record.Resize.From.Total()})
		case ResizeComplete:
			seen[record.Pool] = append(seen[record.Pool], sighting{record.Resize.End, record.Resize.To.Total()})
		}
	}
	for _, poll := range r.Polls {
		for _, reply := range poll.Replies {
			seen[reply.Pool] = append(seen[reply.Pool], sighting{poll.At, reply.Current.Total()})
		}
	}
	for _, sightings := range seen {
		slices.SortFunc(sightings, func(a, b sighting) int { return a.at.Compare(b.at) })
	}
	return seen
}

// Feed is when the records of a log, or polls, came.
type Feed struct {
	// First is the time of the first record, or the end of the run if none came.
	First time.Time
	// Gaps run from the last record before each outage to the first after it.
	Gaps []Period
}

// LogFeed returns the feed of the log.
func (r *Run) LogFeed() Feed {
	var times []time.Time
	for _, record := range r.Records {
		times = append(times, record.At)
	}
	return r.feed(times, r.LogGaps)
}

// PollFeed returns the feed of the polls.
func (r *Run) PollFeed() Feed {
	var times []time.Time
	for _, poll := range r.Polls {
		times = append(times, poll.At)
	}
	return r.feed(times, r.PollGaps)
}

func (r *Run) feed(times []time.Time, outages []Period) Feed {
	times = append(times, r.Period.To)
	slices.SortFunc(times, time.Time.Compare)
	feed := Feed{First: times[0]}
	for i := 1; i < len(times); i++ {
		silence := Period{times[i-1], times[i]}
		if slices.ContainsFunc(outages, func(outage Period) bool { return 2*silence.Overlap(outage) > outage.To.Sub(outage.From) }) {
			feed.Gaps = append(feed.Gaps, silence)
		}
	}
	return feed
}

func (f Feed) covers(t time.Time) bool {
	return !t.Before(f.First) && !slices.ContainsFunc(f.Gaps, func(gap Period) bool { return gap.Contains(t) })
}

// Covered returns the parts of a window in which the log or the polls were running.
func (r *Run) Covered(window Period) (covered []Period) {
	log, polls := r.LogFeed(), r.PollFeed()
	edges := []time.Time{window.From, window.To, log.First, polls.First}
	for _, gap := range slices.Concat(log.Gaps, polls.Gaps) {
		edges = append(edges, gap.From, gap.To)
	}
	slices.SortFunc(edges, time.Time.Compare)
	for i, edge := range edges[:len(edges)-1] {
		if window.Contains(edge) && (log.covers(edge) || polls.covers(edge)) {
			covered = append(covered, Period{edge, edges[i+1]})
		}
	}
	return covered
}
