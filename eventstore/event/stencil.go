package event

import (
	"math/bits"

	"tidemark/internal/stencil"
)

// The polls of a quiet pool differ only in Seen, in EvaluatedAt and, if they have no Began, in At.
// So their facts can share a stencil, whose blanks are the numbers that hold those times.

// blankNumbers returns those of a snapshot, in the order of its fact. The last is left out if there was no evaluation.
func blankNumbers(e *Event) (numbers [4]uint64, count int) {
	numbers = [...]uint64{packFine(e.At, e.Began, e.Seen), uint64(e.At.Milli()), nearTime(e.Seen, e.At), uint64(e.EvaluatedAt.Milli())}
	if numbers[3] == 0 {
		return numbers, 3
	}
	return numbers, 4
}

func widthOf(number uint64) int32 { return int32(bits.Len64(number|1)+6) / 7 }

// StencilOf returns that of a snapshot which has a Seen and an Extra.
func StencilOf(e *Event) *stencil.Stencil {
	const usualBytes = 256
	numbers, count := blankNumbers(e)
	var blanks [len(numbers)]stencil.Blank
	w := make(writer, 0, usualBytes+len(e.Extra.Definition.Formula))
	addBlank := func(i int) {
		blanks[i] = stencil.Blank{At: int32(len(w)), Width: widthOf(numbers[i])}
		w = w.number(numbers[i])
	}
	addBlank(0)
	addBlank(1)
	w = w.number(packKind(e)).beforeSeen(e)
	addBlank(2)
	w = w.extraHead(e.Extra)
	addBlank(3)
	return stencil.New(w.extraTail(e.Extra).trimmed(0), blanks[:count]...)
}

// Fits reports whether a snapshot's times fit the stencil of an earlier one, from which it differs in nothing else.
func Fits(e *Event, s *stencil.Stencil) bool {
	numbers, count := blankNumbers(e)
	if len(s.Blanks()) != count {
		return false
	}
	for i, blank := range s.Blanks() {
		if widthOf(numbers[i]) != blank.Width {
			return false
		}
	}
	return true
}

// AppendBlanks appends what fills the blanks of a stencil that the snapshot fits.
func AppendBlanks(dst []byte, e *Event) []byte {
	numbers, count := blankNumbers(e)
	for _, number := range numbers[:count] {
		dst = writer(dst).number(number)
	}
	return dst
}
