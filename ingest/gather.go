package ingest

import (
	"path"
	"slices"
	"strings"

	"tidemark/eventstore"
	"tidemark/ingest/adapter"
)

// gathered is what can only be decided with a whole input in view.
type gathered struct {
	recognised bool
	unknown    string
	pieces     int
	explained  int
	waiting    []*piece
	census     adapter.Census
}

// queue hands a parsed piece to the log, with whatever it settles. Pieces call it in their order.
func (s *source) queue(p *parsed, end *ending) (receipts []*eventstore.Receipt) {
	g := &s.gathered
	g.pieces++
	g.recognised = g.recognised || p.recognised
	if g.unknown == "" {
		g.unknown = p.unknown
	}
	if len(p.waiting.spans) > 0 {
		g.waiting = append(g.waiting, p.waiting)
	} else {
		p.waiting.recycle()
	}
	s.order.Or(uint32(p.evidence))

	submit := func(p *parsed, last bool) {
		b := p.batch
		count := func(found *adapter.Found, line int64) { b.Add(&found.Subject, &found.Event, found.Record, line) }
		for i := range p.nodes {
			g.census.Add(&p.nodes[i].Found, p.nodes[i].line, count)
		}
		if last { // half a list would be a wrong count
			g.census.Close(count)
			b.Places = end.places
		}
		b.Rejections = b.Rejections[:min(len(b.Rejections), maxExplained-g.explained)]
		if g.explained += len(b.Rejections); !b.Empty() {
			receipts = append(receipts, s.load.append(b))
		}
	}
	whole := end != nil && end.whole
	if whole && !g.recognised {
		s.judgeUnrecognised(p, end.found)
	}
	if whole || adapter.DateOrder(s.order.Load()).Settled() {
		for _, pc := range g.waiting {
			submit(p, false)
			p = pc.parseInto(&parsed{})
		}
		g.waiting = nil
	}
	submit(p, whole)
	return receipts
}

// dataExtensions mark the files of a folder that are meant to be read, so that finding nothing in one is an error.
var dataExtensions = []string{".json", ".jsonl", ".ndjson", ".csv", ".tsv", ".yaml", ".yml", ".xml", ".avro", ".gz", ".zst", ".tfstate"}

// judgeUnrecognised passes over, or rejects, an input in which no record was of a known kind.
func (s *source) judgeUnrecognised(p *parsed, found string) {
	b := p.batch
	if found == "" {
		found = s.gathered.unknown
	}
	switch {
	case s.InFolder && s.gathered.pieces == 1 && !slices.Contains(dataExtensions, strings.ToLower(path.Ext(s.Name))):
		b.Skipped, b.Rejected, b.Rejections = 0, 0, nil
		s.load.update(func(summary *Summary) { summary.PassedOver++ })
	case found != "" && s.LinesBefore == 0:
		b.Skipped = 0
		p.Reject(0, "nothing in it is a pool event or snapshot of a known system: found "+found)
		s.load.update(func(summary *Summary) { summary.Unrecognised++ })
	}
}
