package rank

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestSelectNthAgreesWithSorting(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 3000 {
		values := make([]int64, 1+random.IntN(200))
		spread := int64(1) << random.IntN(40)
		for i := range values {
			values[i] = random.Int64N(spread)
		}
		sorted := slices.Sorted(slices.Values(values))
		n := random.IntN(len(values))
		got := selectNth(values, n)
		if got != sorted[n] || values[n] != got || slices.Max(values[:n+1]) > slices.Min(values[n:]) {
			t.Fatalf("rank %d is %d, want %d, leaving %v", n, got, sorted[n], values)
		}
	}
}
