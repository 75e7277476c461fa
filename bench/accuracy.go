package main

import (
	"encoding/json"
	"fmt"
	"time"

	"tidemark/internal/simulate"
)

// accuracy loads a month of three accounts that are collected in different ways, and compares usage with what their pools really had.
func (b *bench) accuracy() {
	start := time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC)
	june := simulate.Period{From: start, To: start.Add(month)}
	outage := simulate.Period{From: start.Add(15 * day), To: start.Add(17 * day)}
	for i, collection := range []struct {
		name    string
		account simulate.Account
	}{
		{"log and polls", simulate.Account{Log: true, PollEvery: 5 * time.Minute}},
		{"polls only", simulate.Account{PollEvery: 5 * time.Minute}},
		{"log only, with a gap of two days", simulate.Account{Log: true, LogGaps: []simulate.Period{outage}}},
	} {
		account := collection.account
		account.Seed = b.seed + uint64(i)
		account.Name = fmt.Sprint("account", i)
		account.Period = june
		account.AutoscalePools = 8
		account.FixedPools = 8
		account.AutoPoolsPerDay = 30
		account.LostShare = 0.005
		b.judgeUsage("A month of "+collection.name, account.Simulate())
	}
}

// usageRow has the columns of usage that say how right it is.
type usageRow struct {
	Hours   float64 `json:"node_hours"`
	Low     float64 `json:"node_hours_low"`
	High    float64 `json:"node_hours_high"`
	Covered float64 `json:"covered"`
}

func (b *bench) judgeUsage(work string, simulated *simulate.Run) {
	inputs := b.path("month")
	store := b.path("accuracy.db")
	check(simulated.Write(inputs))
	defer remove(inputs)
	period := simulated.Period
	from := period.From.Format(time.RFC3339)
	to := period.To.Format(time.RFC3339)
	usage := []string{"usage", "--by", "account", "--format", "json", "--from", from, "--to", to}
	costs := alternate(b.runs,
		func() cost {
			remove(store)
			return run(b.command(store, "ingest", inputs, "--at", "name"))
		},
		func() cost { return run(b.command(store, usage...)) })

	var rows []usageRow
	check(json.Unmarshal(must(b.command(store, usage...).Output()), &rows))
	if len(rows) != 1 {
		check(fmt.Errorf("%s: usage has %d rows for one account", work, len(rows)))
	}
	got := rows[0]
	truth := simulated.Truth().NodeHours(period)
	knowable := simulated.Knowable().NodeHours(simulated.Covered(period)...)
	verdict := "within"
	if knowable < got.Low || knowable > got.High {
		verdict = "OUTSIDE"
	}
	// The simulation has made this process large, and a child's peak memory counts its parent's.
	load := cost{time: costs[0].time}
	ask := cost{time: costs[1].time}
	row(work,
		fmt.Sprintf("load %s, `usage` %s; %.0f node-hours, `covered` %.3f", load, ask, got.Hours, got.Covered),
		fmt.Sprintf("the truth: %.0f; what can be known of the covered time: %.0f, %s the bounds of %.0f and %.0f",
			truth, knowable, verdict, got.Low, got.High),
		fmt.Sprintf("error %+.2f%%", 100*(got.Hours/truth-1)))
}
