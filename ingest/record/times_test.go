package record

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"tidemark/eventstore/event"
)

func TestParseUTCAgreesWithTheLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	var last date
	for range 100_000 {
		day := fmt.Sprintf("%d-%02d-%02d", 1960+random.IntN(200), random.IntN(14), random.IntN(33))
		if random.IntN(2) == 0 {
			day = "2026-03-01"
		}
		clock := fmt.Sprintf("%02d:%02d:%02d", random.IntN(26), random.IntN(62), random.IntN(62))
		text := []byte(day + "T" + clock + oneOf(random, "", ".", ".5", ".123", ".1234567", ".123456789") + "Z")
		if random.IntN(3) == 0 {
			text[random.IntN(len(text)-1)] = oneOf(random, "/", ":", ";", "0", "9", "\xba")[0]
		}
		want, err := time.Parse("2006-01-02T15:04:05Z", string(text))
		isValid := err == nil && want.Year() >= firstYear && want.Year() <= lastYear
		got, ok := parseUTC(text, &last)
		if ok != isValid || ok && got != event.TimeOf(want) {
			t.Fatalf("%q gives %v, %v; the library gives %v, %v", text, got, ok, want, err)
		}
	}
}
