package ranges

import (
	"slices"
	"testing"
)

func TestRangesAgreeWithSets(t *testing.T) {
	const universe = 7
	rangesOf := func(set int) Set {
		var positions []int64
		for bit := range universe {
			if set>>bit&1 == 1 {
				positions = append(positions, int64(bit+1))
			}
		}
		return Of(positions)
	}
	for a := range 1 << universe {
		for b := range 1 << universe {
			if got, want := rangesOf(a).Without(rangesOf(b)), rangesOf(a&^b); !slices.Equal(got, want) {
				t.Fatalf("%v without %v is %v", rangesOf(a), rangesOf(b), got)
			}
		}
		for bit := range universe {
			if rangesOf(a).Contains(int64(bit+1)) != (a>>bit&1 == 1) {
				t.Fatalf("%v is wrong about %d", rangesOf(a), bit+1)
			}
		}
	}
}

func TestAppendLosesNoNumberInAnyOrder(t *testing.T) {
	var list []Range
	for _, r := range []Range{{5, 6}, {7, 7}, {1, 2}, {9, 9}, {3, 3}} {
		list = Append(list, r)
	}
	want := []Range{{5, 7}, {1, 2}, {9, 9}, {3, 3}}
	if !slices.Equal(list, want) {
		t.Errorf("got %v, want %v", list, want)
	}
}
