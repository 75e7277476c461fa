package main

import (
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"
)

// crowdQuestions returns 31 questions of the kinds that take most memory.
func crowdQuestions(position int, pool string) []string {
	year := "&from=" + spelled(fleetStart) + "&to=" + spelled(fleetStart.Add(360*day))
	questions := []string{
		"events?sort=-at&limit=10",
		"events?sort=record&limit=100000",
		"events?format=parquet",
		"events?limit=100000",
		"resizes?sort=-duration_ms&format=arrow",
		"sizes?sort=-size&limit=1000",
		"sizes?step=32s&format=arrow&pool=" + pool + year,
		"sizes?step=32s&limit=10" + year,
		"totals?step=32s&format=arrow" + year,
		"totals?",
		"findings?sort=-since",
		"usage?by=day,pool&sort=-node_hours",
		"durations?by=day,account",
		"explain?format=csv",
		"pools?sort=-size",
	}
	past := []string{"state?", "totals?", "resizes?sort=-started_at&", "durations?by=system&"}
	for i := range 16 {
		questions = append(questions, fmt.Sprintf("%sknown_at=%d", past[i%len(past)], position-(i+1)*position/100))
	}
	return questions
}

// crowd sends heavy questions all at once to a server whose cache is full. One more client asks light ones, scrapes and loads meanwhile.
func (b *bench) crowd() {
	store := b.scratchStore()
	pool := b.somePools(store)().Pool
	late := b.newEvents(store)
	s := b.serve(store)
	s.ask("pools")
	get := func(path string) cost { return s.do(http.MethodGet, path, "", io.Discard) }

	start := time.Now()
	var heavy sync.WaitGroup
	for _, question := range crowdQuestions(s.status().Position, pool) {
		heavy.Go(func() { get("/api/v1/" + question) })
	}
	done := make(chan struct{})
	go func() {
		heavy.Wait()
		close(done)
	}()
	var light []cost
	for !isClosed(done, time.Second) {
		light = append(light, s.ask("explain", "--pool", pool), get("/api/v1/events?sort=-position&limit=10"), get("/healthz"))
		light = append(light, s.post(late(someDay()).String()))
		get("/metrics")
	}
	all := cost{time: time.Since(start), memory: s.stop()}
	note("31 heavy questions at once, and the server's peak", "%s", all)
	if len(light) > 0 {
		note("Light questions, `/healthz` and loads meanwhile", "%s; the slowest %s", median(light), percentile(light, 100))
	}
}

// isClosed waits for a channel to be closed, but no longer than given.
func isClosed(done <-chan struct{}, wait time.Duration) bool {
	select {
	case <-done:
		return true
	case <-time.After(wait):
		return false
	}
}
