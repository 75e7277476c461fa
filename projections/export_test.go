package projections

import "testing"

// SetFewEvents lets a pool of few events count as too large to look up, until the test ends.
func SetFewEvents(t *testing.T, events int64) {
	usual := fewEvents
	fewEvents = events
	t.Cleanup(func() { fewEvents = usual })
}
