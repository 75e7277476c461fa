package main

import (
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// timeWatch has a server follow the folder that the store was loaded from.
func (s *mixedStore) timeWatch() {
	arrive := func() cost {
		start := time.Now()
		before := s.server.status().Position
		poll := s.nextPoll()
		check(os.Rename(poll, filepath.Join(s.fleet.Path, filepath.Base(poll))))
		s.server.await(before + 1)
		return cost{time: time.Since(start)}
	}
	begin := func() cost {
		start := time.Now()
		s.server = s.bench.serve(s.path, "--watch", s.fleet.Path, "--at", "name")
		arrive()
		return cost{time: time.Since(start)}
	}
	work := fmt.Sprintf("There, `serve --watch` on its %d files", len(namesIn(s.fleet.Path)))
	first := begin()
	first.memory = s.stop()
	note(work+": the first start, which reads them all, until a new poll shows", "%s", first)

	again := begin()
	later := s.bench.alternateBriefly(arrive)[0]
	const idle = 10 * time.Second
	used := s.server.processorTime()
	time.Sleep(idle)
	share := (s.server.processorTime() - used).Seconds() / idle.Seconds()
	again.memory = s.stop()
	note("The same after a restart; one more poll; idle", "%s; %s; %.1f%% of a core", again, later, 100*share)
}
