package main

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// newHeapFloor returns memory that is never touched, and so takes none. While it is alive, the collector does not run
// every few megabytes of a small heap, which would take a third of a short command.
func newHeapFloor() []byte {
	// The floor itself would set off a collection. So the first is put off until the heap is twice that size, as the later ones are.
	const floorBytes, usualFirstGoal = 24 << 20, 4 << 20
	usual := debug.SetGCPercent(100 * 2 * floorBytes / usualFirstGoal)
	runtime.AddCleanup(new(*int), func(percent int) { debug.SetGCPercent(percent) }, usual)
	return make([]byte, floorBytes)
}

// A server's memory. docs/limits.md gives the whole budget.
const (
	// cacheBytes bounds the histories that it keeps folded.
	cacheBytes = 384 << 20
	// heapBytes is where the collector holds the heap, which it would otherwise let grow to twice what is in use.
	heapBytes = 760 << 20
	// garbageBytes is the least room that the collector gets. Without any, it would run without pause.
	garbageBytes = 96 << 20
)

// heapLimit is heapBytes while that leaves room for garbage. The more a store outgrows it, the more room the collector gets.
func heapLimit(inUse int64) int64 {
	excess := max(0, inUse-heapBytes)
	return max(heapBytes, inUse+garbageBytes+excess/2)
}

// limitHeap keeps the heap within heapLimit until ctx ends, unless GOMEMLIMIT sets another.
func limitHeap(ctx context.Context) {
	if os.Getenv("GOMEMLIMIT") != "" {
		return
	}
	tick := time.NewTicker(time.Second)
	defer tick.Stop()
	inUse := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	for {
		metrics.Read(inUse)
		debug.SetMemoryLimit(heapLimit(int64(inUse[0].Value.Uint64())))
		select {
		case <-tick.C:
		case <-ctx.Done():
			return
		}
	}
}
