package main

import (
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"time"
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
	if ms := c.time.Seconds() * 1000; ms < 1000 {
		text = fmt.Sprintf("%.3g ms", ms)
	}
	if c.memory > 0 {
		text += ", " + megabytes(c.memory)
	}
	return text
}

func megabytes(n int64) string { return fmt.Sprintf("%d MB", (n+5e5)/1e6) }

// run times a process, whose output it discards.
func run(cmd *exec.Cmd) cost {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	start := time.Now()
	if err := cmd.Run(); err != nil {
		check(fmt.Errorf("%s: %w\n%s", cmd, err, &stderr))
	}
	c := cost{time.Since(start), cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss}
	if runtime.GOOS == "linux" {
		c.memory *= 1024
	}
	return c
}

func (b *bench) command(store string, args ...string) *exec.Cmd {
	return exec.Command(b.tidemark, append([]string{"--db", store}, args...)...)
}

func (b *bench) duckdb(args ...string) *exec.Cmd {
	return exec.Command(filepath.Join(b.tools, "duckdb"), append([]string{"-bail"}, args...)...)
}

func median(costs []cost) cost {
	middle := func(key func(cost) int64) cost {
		return slices.SortedFunc(slices.Values(costs), func(a, b cost) int { return cmp.Compare(key(a), key(b)) })[len(costs)/2]
	}
	return cost{middle(func(c cost) int64 { return int64(c.time) }).time, middle(func(c cost) int64 { return c.memory }).memory}
}

// alternate runs the sides in turn, so that a slow spell of the machine falls on all, and returns the median of each.
func alternate(runs int, sides ...func() cost) []cost {
	costs := make([][]cost, len(sides))
	for range runs {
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

// compare prints a row whose ratio is above 1 where Tidemark is the faster.
func compare(work string, ours cost, otherName string, other cost) {
	fmt.Printf("| %s | %s | %s: %s | %.1f× |\n", work, ours, otherName, other, float64(other.time)/float64(ours.time))
}

func note(work, format string, args ...any) {
	fmt.Printf("| %s | %s | | |\n", work, fmt.Sprintf(format, args...))
}

// remove deletes a database with the files beside it, and lets the disk settle.
func remove(path string) {
	for _, file := range must(filepath.Glob(path + "*")) {
		check(os.RemoveAll(file))
	}
	syscall.Sync()
}

func sizeOf(path string) int64 { return must(os.Stat(path)).Size() }
