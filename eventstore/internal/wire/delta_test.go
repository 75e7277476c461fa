package wire

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"tidemark/internal/stencil"
)

func roundTrip(t *testing.T, base, target []byte) (delta []byte) {
	t.Helper()
	return roundTripOfTexts(t, stencil.Plain(base), stencil.Plain(target))
}

func roundTripOfTexts(t *testing.T, base, target stencil.Text) (delta []byte) {
	t.Helper()
	delta = new(Differ).Delta(base, target)
	got, err := AppendPatched(nil, base.AppendTo(nil), delta)
	if err != nil || !bytes.Equal(got, target.AppendTo(nil)) {
		t.Fatalf("from %q to %q gives %q: %v", base.AppendTo(nil), target.AppendTo(nil), got, err)
	}
	return delta
}

// The texts are so short and so alike that stencils are often equal, or differ only in their blanks.
func TestADeltaBetweenTextsWithStencilsGivesItsTarget(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	someBytes := func(n int32, choices ...byte) (data []byte) {
		for range n {
			data = append(data, choices[random.IntN(len(choices))])
		}
		return data
	}
	someText := func() stencil.Text {
		var blanks []stencil.Blank
		var end, own int32
		for range random.IntN(3) {
			blank := stencil.Blank{At: end + random.Int32N(2), Width: random.Int32N(3)}
			blanks = append(blanks, blank)
			end = blank.At + blank.Width
			own += blank.Width
		}
		return stencil.Text{Own: someBytes(own, 0, 1, 0x7f, 0x80), Stencil: stencil.New(someBytes(end+1, 0, 0, 0, 'a'), blanks...)}
	}
	shared := 0
	for range 50_000 {
		base, target := someText(), someText()
		roundTripOfTexts(t, base, target)
		if base.SharesStencil(target) && len(base.Own) > 0 {
			shared++
		}
	}
	if shared < 100 {
		t.Errorf("only %d pairs shared a stencil", shared)
	}
}

func TestADeltaGivesItsTarget(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		alphabet := []int{2, 10, 256}[random.IntN(3)]
		text := func(most int) []byte {
			data := make([]byte, random.IntN(most))
			for i := range data {
				data[i] = byte(random.IntN(alphabet))
			}
			return data
		}
		base := text(200)
		target := slices.Clone(base)
		for range random.IntN(4) {
			from := random.IntN(len(target) + 1)
			target = slices.Replace(target, from, min(len(target), from+random.IntN(12)), text(12)...)
		}
		roundTrip(t, base, target)
	}
}

func TestADeltaIsAboutAsLongAsWhatChanged(t *testing.T) {
	const states = `{"creating":0,"idle":3,"leaving":0,"running":7,"starting":0,"unusable":0}`
	const base = `{"at":"2026-03-01T10:05:00Z","dedicated":` + states + `,"spot":` + states + `}`
	for _, test := range []struct {
		old, changed string
		most         int
	}{
		{"", "", 0},
		{"10:05", "10:10", 4},
		{`"idle":3`, `"idle":12`, 5},
		{`"idle":3`, `"idle":0`, 3},
		{`"dedicated"`, `"error":"quota","dedicated"`, 19},
		{`"dedicated":` + states + ",", "", 12},
	} {
		delta := roundTrip(t, []byte(base), []byte(strings.Replace(base, test.old, test.changed, 1)))
		if len(delta) > test.most {
			t.Errorf("changing %s to %s takes %d bytes, want at most %d", test.old, test.changed, len(delta), test.most)
		}
	}
}

func FuzzDelta(f *testing.F) {
	f.Add([]byte(`{"idle":3,"running":7}`), []byte(`{"idle":12,"running":7}`))
	f.Fuzz(func(t *testing.T, base, other []byte) {
		roundTrip(t, base, other)
		_, _ = AppendPatched(nil, base, other) // any bytes may fail as a delta, but must not panic
	})
}
