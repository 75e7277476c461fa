package main

import (
	"bytes"
	"cmp"
	"fmt"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"time"
)

// Short work is run more often than -runs says, for a steady median.
const (
	quickRuns = 21
	manyRuns  = 101
)

// cost is what some work took.
type cost struct {
	time time.Duration
	// memory is the peak resident size in bytes, if the work was a process.
	memory int64
}

func (c cost) then(next cost) cost { return cost{c.time + next.time, max(c.memory, next.memory)} }

func (c cost) String() string {
	text := fmt.Sprintf("%.2f s", c.time.Seconds())
	if c.time < time.Second-time.Millisecond {
		text = fmt.Sprintf("%.3g ms", c.time.Seconds()*1000)
	}
	if c.memory > 0 {
		text += ", " + megabytes(c.memory)
	}
	return text
}

// run times a process. Its output is discarded, unless the caller has set a Stdout.
func run(cmd *exec.Cmd) cost {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	start := time.Now()
	err := cmd.Run()
	took := time.Since(start)
	if err != nil {
		check(fmt.Errorf("%s: %w\n%s", cmd, err, &stderr))
	}
	return cost{time: took, memory: peakMemory(cmd)}
}

// peakMemory is that of a process which has ended. It is never less than this process's own peak, so this one must stay small.
func peakMemory(cmd *exec.Cmd) int64 {
	peak := cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS == "linux" {
		return peak * 1024
	}
	return peak
}

func (b *bench) command(store string, args ...string) *exec.Cmd {
	return exec.Command(b.tidemark, append([]string{"--db", store}, args...)...)
}

func (b *bench) duckdb(args ...string) *exec.Cmd {
	return exec.Command(filepath.Join(b.tools, "duckdb"), append([]string{"-bail"}, args...)...)
}

// median takes the median of the times and that of the memories, which may be from different runs.
func median(costs []cost) cost {
	var times []time.Duration
	var memories []int64
	for _, c := range costs {
		times = append(times, c.time)
		memories = append(memories, c.memory)
	}
	slices.Sort(times)
	slices.Sort(memories)
	return cost{time: times[len(costs)/2], memory: memories[len(costs)/2]}
}

// alternate runs the sides in turn, so that a slow spell of the machine falls on all, and returns the median of each.
func alternate(runs int, sides ...func() cost) []cost {
	return alternateWhile(func(done int) bool { return done < runs }, sides)
}

// percentile returns the cost whose time so many of a hundred do not exceed.
func percentile(costs []cost, percent int) cost {
	slices.SortFunc(costs, func(a, b cost) int { return cmp.Compare(a.time, b.time) })
	return costs[(len(costs)-1)*percent/100]
}

// alternateBriefly is for work that may be short or long. After -runs runs, it goes on only while they have taken little time.
func (b *bench) alternateBriefly(sides ...func() cost) []cost {
	deadline := time.Now().Add(3 * time.Second)
	more := func(done int) bool {
		return done < b.runs || done < b.mostRuns() && time.Now().Before(deadline)
	}
	return alternateWhile(more, sides)
}

// mostRuns bounds the runs of alternateBriefly.
func (b *bench) mostRuns() int { return max(b.runs, quickRuns) }

func alternateWhile(more func(done int) bool, sides []func() cost) []cost {
	costs := make([][]cost, len(sides))
	for done := 0; more(done); done++ {
		for i, side := range sides {
			costs[i] = append(costs[i], side())
		}
	}
	medians := make([]cost, len(sides))
	for i := range sides {
		medians[i] = median(costs[i])
	}
	return medians
}
