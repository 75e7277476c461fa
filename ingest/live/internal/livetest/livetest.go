// Package livetest has what the tests of all live sources share.
package livetest

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
	"tidemark/ingest"
	"tidemark/ingest/live"
	"tidemark/test/harness"
)

// MarkEvery is the time between the caught-up marks of a test's runner.
const MarkEvery = 100 * time.Millisecond

// Resize is a record of the pool web, whose resize ended so many minutes after 10:00 with as many nodes.
func Resize(minute int) string {
	return fmt.Sprintf(`{"id":"web","currentDedicatedNodes":%d,"targetDedicatedNodes":9,`+
		`"startTime":"2026-03-01T10:00:00Z","endTime":"2026-03-01T10:%02[1]d:00Z","resultCode":"Success"}`, minute)
}

// LogsAndAPoll has the logs of the scopes farm and lab, and a poll of another.
var LogsAndAPoll = `{"operationName":"PoolResizeCompleteEvent","resourceId":"farm","properties":` + Resize(1) + "}\n" +
	`{"TimeGenerated":"2026-03-01T10:00:00Z","ClusterName":"gpu","_ResourceId":"lab","CurrentNodeCount":1}` + "\n" + Pool("a") + "\n"

// Pool is a poll of one pool.
func Pool(name string) string {
	return fmt.Sprintf(`{"id":%q,"url":"https://polled/pools/%[1]s","allocationStateTransitionTime":"2026-03-01T09:00:00Z"}`, name)
}

// Stored returns the events of one kind.
func Stored(site *harness.Site, kind event.Kind) (all []eventstore.Record) {
	view, err := site.Store.Present(nil)
	harness.Must(site, err)
	for row := range view.RowsFrom(1) {
		records, err := view.Records(row, eventstore.WithText, func(r *eventstore.Record) bool { return r.Kind == kind })
		harness.Must(site, err)
		all = append(all, records...)
	}
	return all
}

// NewRunner returns a runner that writes to the test's log.
func NewRunner(site *harness.Site, source live.Source, options ingest.Options) *live.Runner {
	runner := live.NewRunner(source, site.Pipeline, options, func(line string) { site.Log(line) })
	runner.MarkEvery = MarkEvery
	return runner
}

// Follow runs a runner until stop is called or the test ends.
func Follow(t *testing.T, runner *live.Runner) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { ended <- runner.Follow(ctx, live.EndWithStore) }()
	stop = sync.OnceFunc(func() {
		cancel()
		err := <-ended
		if err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(stop)
	return stop
}
