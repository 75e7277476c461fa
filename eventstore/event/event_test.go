package event

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"tidemark/internal/stencil"
)

func randomEvent(random *rand.Rand) Event {
	sometimes := func() bool { return random.IntN(2) == 0 }
	count := func() Count { return []Count{0, None, CountOf(0), CountOf(random.Int64N(MaxCount))}[random.IntN(4)] }
	text := func() string { return []string{"", Success, "requeue", "größe\x00x", "a"}[random.IntN(5)] }
	moment := func() Time { return Time(random.Int64N(1<<55)) * Time(random.IntN(2)) }
	size := func() Size {
		if sometimes() {
			return Size{Total: count()}
		}
		return Split(count(), count())
	}
	e := Event{
		At: moment(), Began: moment(), Seen: moment(), Current: size(), Target: size(), Kind: Kind(1 + random.IntN(int(Loss))),
		Status: Status(random.IntN(int(Deleted) + 1)), Autoscale: Flag(random.IntN(3)), Deallocation: text(), Result: Result{text(), text()},
		AutoPool: sometimes(), Logged: sometimes(),
	}
	if sometimes() {
		e.Extra = &Extra{Token: "t" + text(), Node: text(), Whole: sometimes(), Used: count(), Definition: Definition{
			Min: count(), Max: count(), Unit: text(), Configured: sometimes(), Capped: sometimes(), VMSize: text(), Timeout: Duration(moment()),
		}}
		e.Extra.Created, e.Extra.Provisioning = moment()/1000*1000, Provisioning(random.IntN(3))
		e.Extra.Definition.Formula, e.Extra.NodeError = text(), Result{text(), text()}
		for range random.IntN(3) {
			e.Extra.Definition.Settings = append(e.Extra.Definition.Settings, Setting{"name", text()})
			reading := Reading{Priority: Priority(random.IntN(3)), States: StateCounts{Idle: count(), Other: count()}, Native: text()}
			e.Extra.Readings = append(e.Extra.Readings, reading)
			e.EvaluatedAt = moment().WholeMilli()
			e.Extra.Decision = Decision{Target: size(), Error: Result{text(), text()}, Deallocation: text()}
		}
	}
	return e
}

func TestEncodingRoundTrips(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20_000 {
		want := randomEvent(random)
		var got Event
		if err := Fact(Encode(nil, &want)).Decode(&got); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %+v %+v (%v)\nwant %+v %+v", got, got.Extra, err, want, want.Extra)
		}
	}
}

func TestADecoderSharesOnlyWhatIsEqual(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	var decoder Decoder
	var want, got []Event
	for i := range 5000 {
		e := randomEvent(random)
		if i > 2 && random.IntN(2) == 0 {
			earlier := &want[i-1-random.IntN(2)]
			e.Extra = earlier.Extra
			e.EvaluatedAt = (earlier.EvaluatedAt / 2).WholeMilli()
		}
		var decoded Event
		if err := decoder.Decode(Encode(nil, &e), &decoded); err != nil {
			t.Fatal(err)
		}
		if i > 0 && e.Extra == want[i-1].Extra && decoded.Extra != got[i-1].Extra {
			t.Fatalf("event %d does not share the Extra of the one before", i)
		}
		want = append(want, e)
		got = append(got, decoded)
	}
	if !reflect.DeepEqual(got, want) {
		t.Error("the events differ from those that were encoded")
	}
}

func TestAFilledStencilIsTheFact(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	var fits, misfits int
	for range 5000 {
		e := randomEvent(random)
		if e.Extra == nil || e.Extra.Task != nil {
			continue
		}
		e.Kind = Snapshot
		e.Seen = e.At + 1 + Time(random.Int64N(int64(Hour)))
		earlier := StencilOf(&e)
		e.Seen += Time(random.Int64N(int64(Hour)))
		e.EvaluatedAt = e.Seen.WholeMilli() * Time(random.IntN(2))
		if e.Began == 0 && random.IntN(2) == 0 {
			e.At = e.Seen
		}
		fact := stencil.Text{Own: AppendBlanks(nil, &e), Stencil: earlier}
		if Fits(&e, earlier) {
			fits++
		} else {
			misfits++
			fact.Stencil = StencilOf(&e)
		}
		got, want := fact.AppendTo(nil), Encode(nil, &e)
		if !bytes.Equal(got, want) {
			t.Fatalf("%+v fills its stencil as %x, not %x", e, got, want)
		}
	}
	if min(fits, misfits) < 100 {
		t.Errorf("%d events fit an earlier stencil, and %d do not", fits, misfits)
	}
}

func TestEachWordOfTheVocabularyIsStoredAsItsIndex(t *testing.T) {
	for i, word := range vocabulary {
		if got := writer(nil).text(word); len(got) != 1 || int(got[0]) != i {
			t.Errorf("%q is stored as %v", word, got)
		}
	}
}

func TestAFieldWithAnUnknownTagIsPassedOver(t *testing.T) {
	want := Event{Kind: Snapshot, At: 1000, Extra: &Extra{Created: 1000}}
	var got Event
	fact := Fact(writer(Encode(nil, &want)).taggedText(99, "later"))
	if err := fact.Decode(&got); err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v %+v (%v)", got, got.Extra, err)
	}
}

func TestACutOffOrOverlongNumberIsMalformed(t *testing.T) {
	const start = "\x00\x01\x05" // a resize start in the first millisecond, up to its size
	for fact, want := range map[string]error{
		start + "\x81\x01": nil,
		start + "\x81":     ErrMalformed,
		start + strings.Repeat("\x81", 10) + "\x01": ErrMalformed,
	} {
		if err := Fact(fact).Decode(new(Event)); !errors.Is(err, want) {
			t.Errorf("%q gives %v, want %v", fact, err, want)
		}
	}
}

func FuzzDecode(f *testing.F) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 20 {
		e := randomEvent(random)
		f.Add(Encode(nil, &e))
	}
	f.Fuzz(func(t *testing.T, fact []byte) {
		var e Event
		if Fact(fact).Decode(&e) == nil && e.Kind.String() == "" {
			t.Errorf("decoded the nameless kind %d", e.Kind)
		}
	})
}

func TestParseTime(t *testing.T) {
	now, _ := ParseTime("2026-03-10T00:00:00Z", 0)
	for text, want := range map[string]string{
		"2019-08-22T20:59:13.5698778Z": "2019-08-22T20:59:13.569877Z",
		"2019-08-22 20:50:59.522":      "2019-08-22T20:50:59.522Z",
		"2026-03-01T05:10:00+02:00":    "2026-03-01T03:10:00Z",
		"2026-03-01 05:10:00 +0200":    "2026-03-01T03:10:00Z",
		"2026-03-01 03:10:00 UTC":      "2026-03-01T03:10:00Z",
		"2026-03-01t03:10z":            "2026-03-01T03:10:00Z",
		"20260301T031000Z":             "2026-03-01T03:10:00Z",
		"2026-03-01":                   "2026-03-01T00:00:00Z",
		"7d":                           "2026-03-03T00:00:00Z",
		"-1h30m":                       "2026-03-09T22:30:00Z",
		"now":                          "2026-03-10T00:00:00Z",
		"99999999w":                    "1970-01-01T00:00:00.000001Z",
		"2026-02-30":                   "",
		"03/04/2026":                   "",
		"7":                            "",
	} {
		got, err := ParseTime(text, now)
		if (err != nil) != (want == "") || err == nil && got.String() != want {
			t.Errorf("%q gives %s, %v; want %q", text, got, err, want)
		}
	}
}

func TestDurationsReadAsPeopleSayThem(t *testing.T) {
	for d, want := range map[Duration]string{
		0: "0s", 420 * Millisecond: "420ms", 152441 * Millisecond: "2m 32s", Hour: "1h", 50 * Hour: "2d 2h",
	} {
		if d.String() != want {
			t.Errorf("%d gives %s, want %s", int64(d), d, want)
		}
	}
}

func FuzzParseTime(f *testing.F) {
	for _, text := range []string{"2026-03-01T03:10:00.5+01:00", "2026-03-01 03:10", "2026-03", "90m", "yesterday"} {
		f.Add(text)
	}
	const now = Time(1_800_000_000 * Second)
	f.Fuzz(func(t *testing.T, text string) {
		parsed, err := ParseTime(text, now)
		if err != nil {
			return
		}
		if again, err := ParseTime(parsed.String(), now); err != nil || again != parsed {
			t.Errorf("%q is %s, which reads back as %s, %v", text, parsed, again, err)
		}
	})
}
