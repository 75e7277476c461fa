package projections

import "testing"

// SetMaxLookedUp lets a pool of few events count as too large to look up, until the test ends.
func SetMaxLookedUp(t *testing.T, events int64) {
	usual := fewEvents
	fewEvents = events
	t.Cleanup(func() { fewEvents = usual })
}
