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
	return func(at time.Time) simulate.Line {
		p := some()
		resize := simulate.Resize{Pool: &simulate.Pool{Name: p.Pool, Account: p.Account}, Start: at, End: at.Add(time.Minute)}
		return simulate.Line{Resize: &resize, Complete: true, Logged: resize.End}
	}
}

func (b *bench) single() {
	full, empty := b.scratchStore(), b.path("empty.db")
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
	one, many := posts/took[0].time.Seconds(), posts/took[1].time.Seconds()
	fmt.Printf("| %d clients posting single events | %.0f a second | one client: %.0f a second | %.1f× |\n", clients, many, one, many/one)
	servers[0].stop()
	servers[1].stop()

	piped := func(store string) func() cost {
		return func() cost {
			line, cmd := newEvent(someDay()), b.command(store, "ingest", "-")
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
	b.seed++
	input := b.generate("second.jsonl", b.events, b.pools, "JSON Lines")
	b.seed--
	s, ask := b.serve(store), b.poolQuestions(store)
	defer s.stop()
	loaded := make(chan cost, 1)
	go func() { loaded <- run(b.command(store, "ingest", input)) }()
	var costs []cost
	for len(loaded) == 0 {
		costs = append(costs, s.ask(ask()...))
		time.Sleep(2 * time.Millisecond)
	}
	slices.SortFunc(costs, func(a, b cost) int { return int(a.time - b.time) })
	note("One pool during a bulk load", "p50 %s, p99 %s, of %d", costs[len(costs)/2], costs[len(costs)*99/100], len(costs))
	remove(input)
}

// kafka times a server from its start, with the broker on the same cores.
func (b *bench) kafka() {
	lines := fleet(b.seed, b.events/4, b.pools)
	distinct := map[simulate.Line]bool{}
	for _, line := range lines {
		line.Delivered = time.Time{}
		distinct[line] = true
	}
	for _, partitions := range []int32{1, 4} {
		store, broker := b.path("kafka.db"), must(kafkatest.Start(must(os.MkdirTemp(b.dir, "broker")), partitions))
		check(broker.Send(context.Background(), kafkatest.Messages(lines, 100)...))
		remove(store)
		start := time.Now()
		s := b.serve(store, broker.Flags()...)
		await := func(position int) {
			for s.position() < position {
				time.Sleep(2 * time.Millisecond)
			}
		}
		await(len(distinct))
		rate := float64(len(lines)) / time.Since(start).Seconds()

		newEvent, sent := b.newEvents(store), 0
		latency := alternate(quickRuns, func() cost {
			start := time.Now()
			check(broker.Send(context.Background(), newEvent(start).String()))
			sent++
			await(len(distinct) + sent)
			return cost{time: time.Since(start)}
		})
		note(fmt.Sprintf("Kafka, %d partitions: a backlog of 100-record messages; then one new event", partitions), "%.0f events a second; visible in %s", rate, latency[0])
		s.stop()
		broker.Stop()
	}
}
