package adapter

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"tidemark/eventstore/event"
)

func oneOf(random *rand.Rand, choices ...string) string { return choices[random.IntN(len(choices))] }

// randomObject repeats keys, and the starts of long ones, as a Reader's tree of keys must cope with.
func randomObject(random *rand.Rand, depth int) (text string, values []string) {
	space := func() string { return oneOf(random, "", "", "", " ", "\r\n\t  ") }
	var members []string
	for range random.IntN(5) {
		value := oneOf(random, "0", "7", "12345678", "123456789", "-1", "1.5", "true", "false", "null", `""`, `"a\"b"`, `"\\"`, `[1,{"a":"}"}]`,
			`"`+strings.Repeat("é", random.IntN(3))+strings.Repeat("x", 1+random.IntN(40))+`"`)
		if depth < 2 && random.IntN(6) == 0 {
			value, _ = randomObject(random, depth+1)
		}
		key := oneOf(random, "id", "properties", "i", `\u0069d`, strings.Repeat("k", 26+random.IntN(8))+oneOf(random, "a", "b"))
		members, values = append(members, space()+`"`+key+`"`+space()+":"+space()+value+space()), append(values, value)
	}
	return "{" + strings.Join(members, ",") + space() + "}", values
}

func TestScanFindsEachValueWhateverItMetBefore(t *testing.T) {
	random, r, start := rand.New(rand.NewPCG(1, 2)), NewReader(), &keyNode{}
	for range 20_000 {
		text, values := randomObject(random, 0)
		r.objectsUsed = 0
		o, err := r.scanWhole([]byte(text), start)
		if err != nil || len(o.members) != len(values) {
			t.Fatalf("%s: %v", text, err)
		}
		for i, want := range values {
			if got := (value{o, i}).json(); string(got) != want {
				t.Fatalf("%s: value %d is %s", text, i, got)
			}
			if isPlain := strings.HasSuffix(want, `x"`); isPlain != (o.members[i].kind == plainString) {
				t.Fatalf("%s: value %d is of kind %d", text, i, o.members[i].kind)
			}
		}

		// What lies past the end is read too, and must not count: here it is the rest of the object.
		cut := []byte(text)[:random.IntN(len(text))]
		if _, err := r.scanWhole(append([]byte(text), make([]byte, 2*leadBytes)...)[:len(cut)], start); err == nil && !json.Valid(cut) {
			t.Fatalf("%s passes", cut)
		}
	}
}

func TestUTCClockAgreesWithTheLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 50_000 {
		text := fmt.Appendf(nil, "1970-01-01T%02d:%02d:%02d%sZ", random.IntN(26), random.IntN(62), random.IntN(62), oneOf(random, "", ".5", ".123", ".1234567", ".123456789"))
		if random.IntN(3) == 0 {
			text[len("1970-01-01T")+random.IntN(len("15:04:05"))] = oneOf(random, "/", ":", ";", "0", "9", " ", "\xba")[0]
		}
		want, err := time.Parse("2006-01-02T15:04:05Z", string(text))
		if got, ok := utcClock(text); ok != (err == nil) || ok && got != event.Duration(want.UnixMicro()) {
			t.Fatalf("%q gives %d, %v; the library gives %v, %v", text, got, ok, want, err)
		}
	}
}
