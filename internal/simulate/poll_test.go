package simulate

import (
	"encoding/json"
	"strings"
	"testing"
	"time"
)

func TestAFullPollCountsEveryNodeOnce(t *testing.T) {
	start := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	account := Account{Seed: 1, Period: Period{start, start.Add(3 * day)}, AutoscalePools: 5, Lasting: true, PollEvery: 10 * time.Minute}
	for poll := range account.EachPoll() {
		var pools []struct{ CurrentDedicatedNodes int }
		var counts []struct{ Dedicated map[string]int }
		decoder := json.NewDecoder(strings.NewReader(poll.Full()))
		if decoder.Decode(&pools) != nil || decoder.Decode(&counts) != nil || len(pools) != 6 || len(counts) != 6 {
			t.Fatalf("not two lists of six pools: %s", poll.Full())
		}
		for i, pool := range pools {
			states := counts[i].Dedicated
			sum := states["running"] + states["idle"] + states["starting"] + states["leavingPool"]
			if sum != pool.CurrentDedicatedNodes || sum != states["total"] || states["running"] < 0 {
				t.Fatalf("a pool of %d nodes has %v", pool.CurrentDedicatedNodes, states)
			}
		}
	}
}
