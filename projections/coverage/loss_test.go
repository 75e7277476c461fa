package coverage_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
	"tidemark/projections/coverage"
)

// Records and marks come every few minutes, so the losses are the only gaps, whatever lies within them.
func TestALogIsCoveredExactlyOutsideItsLosses(t *testing.T) {
	const start = event.Time(20_000 * event.Day)
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		minutes := func(upTo int) event.Duration { return event.Duration(random.IntN(upTo)) * event.Minute }
		var contacts []eventstore.Contact
		var lost []coverage.Span
		at := start
		for position := int64(1); position <= 60; position++ {
			contact := event.Contact{Kind: event.LogContact, At: at, Since: at}
			kind := random.IntN(8)
			switch {
			case position > 1 && kind == 0:
				contact.Kind = event.LossContact
				contact.Since = at.Add(-minutes(60))
				lost = append(lost, coverage.Span{Since: contact.Since, Until: at})
			case kind < 4:
				contact.Kind = event.CaughtUpContact
			}
			contacts = append(contacts, eventstore.Contact{Contact: contact, Position: position})
			at = at.Add(minutes(10))
		}
		want := coverage.Union(lost).Outside(coverage.Span{Since: start, Until: event.Forever})

		random.Shuffle(len(contacts), func(i, j int) { contacts[i], contacts[j] = contacts[j], contacts[i] })
		whole := coverage.Of(nil, contacts)
		if !slices.Equal(whole.Covered, want) {
			t.Fatalf("seed %d: covered %v, want %v", seed, whole.Covered, want)
		}
		for _, checkpoint := range coverage.Checkpoints(nil, contacts, 7, event.Forever) {
			rest := slices.DeleteFunc(slices.Clone(contacts), func(c eventstore.Contact) bool { return c.At < checkpoint.At })
			resumed := coverage.Of(checkpoint, rest)
			if !slices.Equal(resumed.Log.Gaps, whole.Log.Gaps) {
				t.Fatalf("seed %d: from %s the gaps are %v, not %v", seed, checkpoint.At, resumed.Log.Gaps, whole.Log.Gaps)
			}
		}
	}
}
