package eventstore

import (
	"cmp"
	"iter"
	"slices"

	"tidemark/eventstore/internal/log"
	"tidemark/eventstore/internal/ranges"
	"tidemark/internal/codec"
)

// claims is the digest that says which events each import stands for: those that it stored, repeated or holds.
type claims struct {
	// imports are in the order of their numbers, and the other lists in that of the log.
	imports []importClaim
	repeats []repeatClaim
	holds   []holdClaim
	// retracted has the events that were stored by an import before its retraction.
	retracted []Range
}

type importClaim struct {
	id int64
	// openedIn is its first row, and beganAt the position before it. retractedIn is the row of its last retraction, or 0.
	openedIn, beganAt, retractedIn int64
	// stored has the events that it has stored since then.
	stored []Range
}

// claimRow is a row of the log in which an import claims events that were stored before.
type claimRow struct {
	seq, importID int64
}

type repeatClaim struct {
	claimRow
	log.RepeatRun
}

type holdClaim struct {
	claimRow
	log.Hold
}

func (v *View) claims() (*claims, error) {
	all := new(claims)
	_, err := v.gather(all)
	return all, err
}

func (*claims) series() string { return "claims/1" }

func (cs *claims) reset() { *cs = claims{} }

func (cs *claims) search(importID int64) (index int, found bool) {
	return slices.BinarySearchFunc(cs.imports, importID, func(c importClaim, id int64) int { return cmp.Compare(c.id, id) })
}

func (cs *claims) add(e *log.Entry, note *log.Note) {
	i, found := cs.search(e.Import)
	if !found {
		cs.imports = slices.Insert(cs.imports, i, importClaim{id: e.Import, openedIn: e.Seq, beganAt: e.Position - e.Count})
	}
	claim := &cs.imports[i]
	if e.Kind == log.Retraction {
		cs.retracted = append(cs.retracted, claim.stored...)
		claim.stored = nil
		claim.retractedIn = e.Seq
		return
	}
	if e.Count > 0 {
		claim.stored = ranges.Append(claim.stored, e.Positions())
	}
	row := claimRow{seq: e.Seq, importID: e.Import}
	for _, run := range note.Repeated {
		cs.repeats = append(cs.repeats, repeatClaim{row, run})
	}
	if note.Hold != nil {
		cs.holds = append(cs.holds, holdClaim{row, *note.Hold})
	}
}

// importOf returns the import of a row.
func (cs *claims) importOf(row claimRow) *importClaim {
	i, _ := cs.search(row.importID)
	return &cs.imports[i]
}

// stands reports whether a row's import has not been retracted since.
func (cs *claims) stands(row claimRow) bool { return row.seq > cs.importOf(row).retractedIn }

// broughtBy returns the events that the wanted imports stand for.
func (cs *claims) broughtBy(wanted func(importID int64) bool) Ranges {
	var brought []Range
	for i := range cs.imports {
		if wanted(cs.imports[i].id) {
			brought = append(brought, cs.imports[i].stored...)
		}
	}
	for _, repeat := range cs.repeats {
		if wanted(repeat.importID) && cs.stands(repeat.claimRow) {
			brought = append(brought, repeat.Positions())
		}
	}
	for _, held := range cs.standingHolds(wanted) {
		brought = append(brought, held...)
	}
	return ranges.Union(brought)
}

// standingHolds yields the holds that are not retracted and whose import is wanted, each with its events.
// It may leave out what an earlier of those has too, so that a long series costs only its differences.
func (cs *claims) standingHolds(wanted func(importID int64) bool) iter.Seq2[claimRow, Ranges] {
	return func(yield func(claimRow, Ranges) bool) {
		passed := map[int64]*log.Hold{} // the rows that were not yielded
		for i := range cs.holds {
			hold := &cs.holds[i]
			if !wanted(hold.importID) || !cs.stands(hold.claimRow) {
				passed[hold.seq] = &hold.Hold
				continue
			}
			if !yield(hold.claimRow, resolve(&hold.Hold, passed)) {
				return
			}
		}
	}
}

// resolve applies a hold's difference to those of its bases, as far back as they are among the given rows.
func resolve(hold *log.Hold, bases map[int64]*log.Hold) Ranges {
	var chain []*log.Hold
	for ; hold != nil && len(chain) <= len(bases); hold = bases[hold.Base] { // a damaged base must not lead round in a circle
		chain = append(chain, hold)
	}
	var held []Range
	for _, difference := range slices.Backward(chain) {
		if len(difference.Drop) > 0 {
			held = ranges.Union(held).Without(difference.Drop)
		}
		held = append(held, difference.Add...)
	}
	return ranges.Union(held)
}

func (cs *claims) describe(c *codec.Codec) {
	codec.List(c, &cs.imports, func(claim, previous *importClaim) {
		codec.Delta(c, &claim.id, previous.id)
		codec.Delta(c, &claim.openedIn, previous.openedIn)
		codec.Delta(c, &claim.beganAt, previous.beganAt)
		codec.Int(c, &claim.retractedIn)
		describeRanges(c, &claim.stored, claim.beganAt)
	})
	codec.List(c, &cs.repeats, func(repeat, previous *repeatClaim) {
		repeat.describe(c, previous.claimRow)
		for i := range repeat.RepeatRun {
			codec.Delta(c, &repeat.RepeatRun[i], previous.RepeatRun[i])
		}
	})
	codec.List(c, &cs.holds, func(hold, previous *holdClaim) {
		hold.describe(c, previous.claimRow)
		codec.Int(c, &hold.Base)
		describeRanges(c, &hold.Drop, 0)
		describeRanges(c, &hold.Add, 0)
	})
	describeRanges(c, &cs.retracted, 0)
}

func (row *claimRow) describe(c *codec.Codec, previous claimRow) {
	codec.Delta(c, &row.seq, previous.seq)
	codec.Delta(c, &row.importID, previous.importID)
}

// describeRanges is for ranges that mostly rise from a position.
func describeRanges[S ~[]Range](c *codec.Codec, list *S, from int64) {
	codec.List(c, list, func(r, previous *Range) {
		codec.Delta(c, &r[0], max(from, previous[1]))
		codec.Delta(c, &r[1], r[0])
	})
}
