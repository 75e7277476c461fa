package ingest

import (
	"cmp"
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
	lister     lister
}

// queue hands a parsed piece to the log, with whatever it settles. Pieces call it in their order.
func (s *source) queue(p *parsed, end *ending) (receipts []*eventstore.Receipt) {
	g := &s.gathered
	g.pieces++
	g.release(p)
	g.lister.follow(p)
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
		if last { // half a list would be a wrong count
			g.census.Close(p.add)
			b.Offsets = append(b.Offsets, end.places...)
		}
		if p.logged != nil {
			s.load.feed.logs.note(b, p.logged)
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
			g.release(p)
		}
		g.waiting = nil
	}
	if end != nil {
		g.lister.close(p, whole)
	}
	submit(p, whole)
	return receipts
}

// release adds a piece's held events to its batch, or to the census. The lister must not have followed the piece yet.
func (g *gathered) release(p *parsed) {
	for i := range p.held {
		held := &p.held[i]
		if held.Unscoped {
			held.Subject.Account = cmp.Or(g.lister.accounts[held.Subject.System], held.Subject.Account)
		}
		switch {
		case !p.wants(&held.Found):
		case held.Node != nil:
			g.census.Add(&held.Found, held.line, p.add)
		default:
			p.add(&held.Found, held.line)
		}
	}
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
		s.gathered.lister.addFault()
		s.load.update(func(summary *Summary) { summary.Unrecognised++ })
	}
}
