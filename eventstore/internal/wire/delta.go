package wire

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"tidemark/internal/stencil"
)

// A delta turns a base into a target. It is a run of edits, each of which keeps some bytes of the base and then replaces some.
// What is left of the base after the last edit is kept, so the delta between equal texts is empty.
//
// An edit that keeps the length stores the difference of the new bytes from the old. A time that advances
// by the same step then gives the same edit again and again, which compresses well.

// Differ makes deltas. It reuses its memory, so it serves one goroutine.
type Differ struct {
	delta, base, target []byte
}

// Delta returns the one from base to target, which lasts until the next call.
func (d *Differ) Delta(base, target stencil.Text) []byte {
	if base.SharesStencil(target) {
		d.delta = appendEditsOfBlanks(d.delta[:0], base.Stencil.Blanks(), base.Own, target.Own)
	} else {
		d.delta = appendEdits(d.delta[:0], base.Whole(&d.base), target.Whole(&d.target))
	}
	return d.delta
}

func appendEdits(dst, base, target []byte) []byte {
	for {
		kept := commonPrefix(base, target)
		base = base[kept:]
		target = target[kept:]
		if len(base) == 0 && len(target) == 0 {
			return dst
		}
		removed, added := nextMatch(base, target)
		if removed == added {
			dst = appendOverwrite(dst, kept, base, target[:added])
		} else {
			dst = AppendNumber(dst, kept)
			dst = AppendNumber(dst, added<<1|1)
			dst = AppendNumber(dst, removed)
			dst = append(dst, target[:added]...)
		}
		base = base[removed:]
		target = target[added:]
	}
}

// appendEditsOfBlanks takes what two texts have in the same blanks.
func appendEditsOfBlanks(dst []byte, blanks []stencil.Blank, base, target []byte) []byte {
	edited := 0
	for _, blank := range blanks {
		end := int(blank.Width)
		for end > 0 && base[end-1] == target[end-1] {
			end--
		}
		if end > 0 {
			start := commonPrefix(base, target)
			dst = appendOverwrite(dst, int(blank.At)+start-edited, base[start:], target[start:end])
			edited = int(blank.At) + end
		}
		base = base[blank.Width:]
		target = target[blank.Width:]
	}
	return dst
}

// appendOverwrite appends an edit that keeps some bytes, and then puts added in the place of as many of the rest of the base.
func appendOverwrite(dst []byte, kept int, rest, added []byte) []byte {
	dst = AppendNumber(dst, kept)
	dst = AppendNumber(dst, len(added)<<1)
	return appendDifference(dst, added, rest)
}

// AppendPatched appends to dst the target of a delta from base.
func AppendPatched(dst, base, delta []byte) ([]byte, error) {
	edits := NewReader(delta)
	old := NewReader(base)
	for edits.More() {
		dst = append(dst, old.Take(edits.Number())...)
		header := edits.Number()
		added := header >> 1
		if header&1 == 1 {
			old.Take(edits.Number())
			dst = append(dst, edits.Take(added)...)
			continue
		}
		replaced := old.Take(added)
		differences := edits.Take(added)
		if len(replaced) == len(differences) {
			dst = appendSum(dst, replaced, differences)
		}
	}
	if edits.failed || old.failed {
		return dst, ErrMalformed
	}
	return append(dst, old.Rest()...), nil
}

// appendDifference appends a less b. As in a varint, the low seven bits of each byte are a digit, the least significant first.
// The top bits are XORed.
func appendDifference(dst, a, b []byte) []byte {
	var borrow byte
	for i := range a {
		digit := a[i]&0x7f - b[i]&0x7f - borrow
		borrow = digit >> 7
		dst = append(dst, digit&0x7f|(a[i]^b[i])&0x80)
	}
	return dst
}

// appendSum reverses appendDifference.
func appendSum(dst, a, b []byte) []byte {
	var carry byte
	for i := range a {
		digit := a[i]&0x7f + b[i]&0x7f + carry
		carry = digit >> 7
		dst = append(dst, digit&0x7f|(a[i]^b[i])&0x80)
	}
	return dst
}

func commonPrefix(a, b []byte) (n int) {
	const stride, word = 64, 8
	end := min(len(a), len(b))
	for n+stride <= end && bytes.Equal(a[n:n+stride], b[n:n+stride]) {
		n += stride
	}
	for ; n+word <= end; n += word {
		differing := binary.LittleEndian.Uint64(a[n:]) ^ binary.LittleEndian.Uint64(b[n:])
		if differing != 0 {
			return n + bits.TrailingZeros64(differing)/8
		}
	}
	for n < end && a[n] == b[n] {
		n++
	}
	return n
}

// nextMatch returns how many bytes of base and of target come before the two agree again. They must differ at their start.
// The searches are bounded, so that a delta takes time in proportion to its texts.
func nextMatch(base, target []byte) (removed, added int) {
	const (
		maxOverwritten, shortMatch = 24, 4
		maxRemoved, longMatch      = 1024, 8
	)
	// Most changes overwrite a time or a count with another of the same length.
	for n := 1; n <= maxOverwritten && n+shortMatch <= min(len(base), len(target)); n++ {
		if binary.LittleEndian.Uint32(base[n:]) == binary.LittleEndian.Uint32(target[n:]) {
			return n, n
		}
	}
	// Records repeat themselves, so the search looks near before it looks far.
	for added = 0; added+longMatch <= len(target); added += 1 + added/2 {
		near := base[:min(len(base), 2*longMatch*(added+1), maxRemoved)]
		removed = bytes.Index(near, target[added:added+longMatch])
		if removed < 0 {
			continue
		}
		for removed > 0 && added > 0 && base[removed-1] == target[added-1] {
			removed--
			added--
		}
		return removed, added
	}
	return len(base), len(target)
}
