package tables

import "tidemark/projections"

// Weight says how much memory and time an answer may take.
type Weight int

// The weights of a request.
const (
	// Light is a few pools, or a short page.
	Light Weight = iota
	// Heavy is any number of events, a bounded part of which is in memory at a time.
	Heavy
	// Huge also holds very many buckets, or one very long history, at once.
	Huge
)

const (
	// lightRows is the number of events and buckets that a light request may have.
	lightRows = 32 << 10
	// hugeEvents is the number of events whose history takes about 100 MB.
	hugeEvents = 600_000
)

// Weigh judges a request without reading any event. limit is the rows of a page, or 0 for all.
func (t *Table) Weigh(r *Request, limit int) Weight {
	var buckets int64
	if r.Step != 0 {
		buckets = r.View.LikelyBuckets(r.Window, r.Step)
	}
	if buckets > projections.ManyBuckets {
		return Huge
	}
	if t.isLight != nil && t.isLight(r, limit) {
		return Light
	}
	events := r.View.MostEvents(r.Filter)
	namesPools := r.Filter.NamesPools()
	if t.readsTasks && namesPools {
		events += r.View.MostTaskEvents(r.Filter)
	}
	switch {
	case namesPools && events > hugeEvents:
		return Huge
	case r.withdrawn: // the pools' weights need not count those events
		return Heavy
	case buckets > 0 && !namesPools:
		return Heavy
	case events+buckets*int64(len(r.Filter.Pools)) > lightRows:
		return Heavy
	}
	return Light
}

func always(*Request, int) bool { return true }

func inThePresent(r *Request, _ int) bool { return !r.isPast }
