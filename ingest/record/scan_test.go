package record

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"
)

func oneOf(random *rand.Rand, choices ...string) string { return choices[random.IntN(len(choices))] }

// randomObject repeats keys, and the starts of long ones, as a Reader's tree of keys must cope with.
func randomObject(random *rand.Rand, depth int) (text string, values []string) {
	space := func() string { return oneOf(random, "", "", "", " ", "\r\n\t  ") }
	var members []string
	for range random.IntN(5) {
		plain := `"` + strings.Repeat("é", random.IntN(3)) + strings.Repeat("x", 1+random.IntN(40)) + `"`
		value := oneOf(random, "0", "7", "1234567890", "-1", "1.5", "1e3", "true", "false", "null",
			`""`, `"a\"b"`, `"\\"`, `" !#\u00e9\n"`, `[1,{"a":"}"}]`, plain)
		if depth < 2 && random.IntN(6) == 0 {
			value, _ = randomObject(random, depth+1)
		}
		key := oneOf(random, "id", "properties", "i", `\u0069d`, strings.Repeat("k", 26+random.IntN(8))+oneOf(random, "a", "b"))
		members = append(members, space()+`"`+key+`"`+space()+":"+space()+value+space())
		values = append(values, value)
	}
	return "{" + strings.Join(members, ",") + space() + "}", values
}

func mustScan(t *testing.T, r *Reader, text string) *Object {
	t.Helper()
	r.reset()
	o, err := r.scanWhole([]byte(text), &r.keys.records)
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return o
}

func TestScanFindsEachValueWhateverItMetBefore(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	r := NewReader(nil)
	for range 20_000 {
		text, values := randomObject(random, 0)
		o := mustScan(t, r, text)
		if o.Len() != len(values) {
			t.Fatalf("%s has %d values", text, o.Len())
		}
		for i, want := range values {
			got := value{o, i}.json()
			isPlain := o.members[i].kind == plainString
			if string(got) != want || isPlain != strings.HasSuffix(want, `x"`) {
				t.Fatalf("%s: value %d is %s, of kind %d", text, i, got, o.members[i].kind)
			}
		}
	}
}

func TestScanAcceptsJustWhatTheLibraryDoes(t *testing.T) {
	const replacements = "\x00\t\n\x1f !\"#\\/,:{}[]0019-+.eEuatn\x7f\x80\xa2\xdc"
	random := rand.New(rand.NewPCG(3, 4))
	r := NewReader(nil)
	for range 100_000 {
		text, _ := randomObject(random, 0)
		damaged := []byte(text)
		damaged[1+random.IntN(len(text)-1)] = replacements[random.IntN(len(replacements))]
		if random.IntN(10) == 0 {
			damaged = damaged[:random.IntN(len(text))]
		}
		r.reset()
		_, err := r.scanWhole(damaged, &r.keys.records)
		if (err == nil) != json.Valid(damaged) {
			t.Fatalf("%q gives %v", damaged, err)
		}
	}
}

func TestKeptHasTheMembersThatWereReadWhateverTheSpacing(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	r := NewReader(nil)
	for range 20_000 {
		text, values := randomObject(random, 0)
		o := mustScan(t, r, text)
		var want []string
		for i, valueText := range values {
			if random.IntN(4) > 0 {
				o.members[i].read = true
				want = append(want, `"`+o.layout.keys[i].name+`":`+valueText)
			}
		}
		got := string(o.Kept())
		if got != "{"+strings.Join(want, ",")+"}" {
			t.Fatalf("of %s, %s is kept, and not %s", text, got, want)
		}
	}
}
