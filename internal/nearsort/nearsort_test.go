package nearsort

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestStableAgreesWithTheLibrary(t *testing.T) {
	type item struct {
		milli          int64
		rank, position int
	}
	compare := func(a, b *item) int { return cmp.Or(cmp.Compare(a.milli, b.milli), cmp.Compare(a.rank, b.rank)) }
	random := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		// The lists range from ordered to shuffled, and from all ties to times that fill an integer.
		step := random.Int64N(3)
		jitter := int64(1) << random.IntN(62)
		list := make([]item, random.IntN(300))
		for i := range list {
			list[i] = item{milli: int64(i)*step + random.Int64N(jitter), rank: random.IntN(3), position: i}
		}
		want := slices.Clone(list)
		slices.SortStableFunc(want, func(a, b item) int { return compare(&a, &b) })
		Stable(list, func(it *item) int64 { return it.milli }, compare)
		if !slices.Equal(list, want) {
			t.Fatalf("got %v, want %v", list, want)
		}
	}
}
