package main

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"tidemark/internal/simulate"
	"tidemark/test/kafkatest"
)

// clients is how many post at once.
const clients = 16

// newEvents returns a function that makes the complete event of a resize at a time, in one of a store's pools.
func (b *bench) newEvents(store string) func(time.Time) simulate.Line {
	some := b.somePools(store)
	return func(at time.Time) simulate.Line { return some().resizedAt(at) }
}

// resizedAt returns the complete event of a resize that began at the given time and took a minute.
func (p pool) resizedAt(start time.Time) simulate.Line {
	resize := simulate.Resize{Pool: &simulate.Pool{Name: p.Pool, Account: p.Account}, Start: start, End: start.Add(time.Minute)}
	return simulate.Line{Resize: &resize, Complete: true, Logged: resize.End}
}

// deepPool asks a server about one pool with a very long past, each time just after a new event of it.
func (b *bench) deepPool() {
	deep := b.askAfterEvents(b.events)
	shallow := b.askAfterEvents(b.events / 100)
	other := fmt.Sprintf("a pool of %d", b.events/100)
	growth(fmt.Sprintf("A pool of %d events: post a new one", b.events), deep[0], other, shallow[0])
	growth("There, `state` over HTTP just after it, and the server's memory", deep[1], other, shallow[1])
}

// askAfterEvents returns the cost of an event for a pool that has so many, and that of the question after it.
func (b *bench) askAfterEvents(events int) []cost {
	store := b.path("deep.db")
	b.loadOurs(store, b.logOf("deep.jsonl", b.fleet(events, 1), jsonLines))
	defer remove(b.path("deep."))

	p := b.poolsOf(store, "*")[0]
	s := b.serve(store)
	at := s.status().NewestAt
	costs := alternate(quickRuns,
		func() cost {
			at = at.Add(2 * time.Minute)
			return s.post(p.resizedAt(at).String())
		},
		func() cost { return s.ask("state", "--pool", p.Pool) })
	costs[1].memory = s.stop()
	return costs
}

func (b *bench) single() {
	full := b.scratchStore()
	empty := b.path("empty.db")
	remove(empty)
	newEvent := b.newEvents(full)
	servers := []*server{b.serve(full), b.serve(empty)}
	for _, when := range []struct {
		name string
		time func() time.Time
	}{{"new", time.Now}, {"late", someDay}} {
		posted := func(s *server) func() cost {
			return func() cost {
				line := newEvent(when.time())
				return s.post(line.String()).then(s.ask("state", "--pool", line.Name))
			}
		}
		costs := alternate(manyRuns, posted(servers[0]), posted(servers[1]))
		compare("One "+when.name+" event over HTTP, durable and visible", costs[0], "into an empty store", costs[1])
	}

	const posts = 3200
	postAll := func(clients int) cost {
		bodies := make([]string, posts)
		for i := range bodies {
			bodies[i] = newEvent(time.Now()).String()
		}
		var posting sync.WaitGroup
		start := time.Now()
		for share := range slices.Chunk(bodies, posts/clients) {
			posting.Go(func() {
				for _, body := range share {
					servers[0].post(body)
				}
			})
		}
		posting.Wait()
		return cost{time: time.Since(start)}
	}
	took := alternate(b.runs, func() cost { return postAll(1) }, func() cost { return postAll(clients) })
	one := posts / took[0].time.Seconds()
	many := posts / took[1].time.Seconds()
	row(fmt.Sprintf("%d clients posting single events", clients), fmt.Sprintf("%.0f a second", many),
		fmt.Sprintf("one client: %.0f a second", one), fmt.Sprintf("%.1f×", many/one))
	servers[0].stop()
	servers[1].stop()

	piped := func(store string) func() cost {
		return func() cost {
			line := newEvent(someDay())
			cmd := b.command(store, "ingest", "-")
			cmd.Stdin = strings.NewReader(line.String())
			return run(cmd).then(run(b.command(store, "state", "--pool", line.Name)))
		}
	}
	costs := alternate(quickRuns, piped(full), piped(empty))
	compare("One late event from the command line, durable and visible", costs[0], "into an empty store", costs[1])
}

// duringLoad asks a server about single pools while another process loads as much again into its store.
func (b *bench) duringLoad() {
	store := b.scratchStore()
	second := b.fleet(b.events, b.pools)
	second.Seed++
	input := b.logOf("second.jsonl", second, jsonLines)
	ask := b.poolQuestions(store)
	s := b.serve(store)
	defer s.stop()
	loaded := make(chan cost, 1)
	go func() { loaded <- run(b.command(store, "ingest", input)) }()
	var costs []cost
	for len(loaded) == 0 {
		costs = append(costs, s.ask(ask()...))
		time.Sleep(2 * time.Millisecond)
	}
	note("One pool during a bulk load", "p50 %s, p99 %s, of %d", percentile(costs, 50), percentile(costs, 99), len(costs))
	remove(input)
}

// kafka times a server from its start, with the broker on the same cores.
func (b *bench) kafka() {
	lines := linesOf(b.fleet(b.events/4, b.pools))
	distinct := map[simulate.Line]bool{}
	for _, line := range lines {
		line.Delivered = time.Time{}
		distinct[line] = true
	}
	for _, partitions := range []int32{1, 4} {
		store := b.path("kafka.db")
		broker := must(kafkatest.Start(must(os.MkdirTemp(b.dir, "broker")), partitions))
		check(broker.Send(context.Background(), kafkatest.Messages(lines, 100)...))
		remove(store)
		start := time.Now()
		s := b.serve(store, broker.Flags()...)
		s.await(len(distinct))
		rate := float64(len(lines)) / time.Since(start).Seconds()

		newEvent := b.newEvents(store)
		sent := 0
		latency := alternate(quickRuns, func() cost {
			start := time.Now()
			check(broker.Send(context.Background(), newEvent(start).String()))
			sent++
			s.await(len(distinct) + sent)
			return cost{time: time.Since(start)}
		})
		work := fmt.Sprintf("Kafka, %d partitions: a backlog of 100-record messages; then one new event", partitions)
		note(work, "%.0f events a second; visible in %s", rate, latency[0])
		s.stop()
		broker.Stop()
	}
}
