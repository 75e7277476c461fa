package ingest

import (
	"context"
	"encoding/json"
	"errors"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
)

// End stores, as an import of its own, an operator's word that a pool was gone at a time.
func End(ctx context.Context, store *eventstore.Store, pool event.Subject, at event.Time, reason string) (eventstore.Stored, error) {
	const origin, maxReason = "end", 4096
	if len(reason) > maxReason {
		return eventstore.Stored{}, errors.New("the reason is longer than the limit of 4,096 bytes")
	}
	record, err := json.Marshal(struct {
		Pool    string `json:"pool"`
		EndedAt string `json:"endedAt"`
		Reason  string `json:"reason"`
	}{pool.Pool, at.String(), reason})
	if err != nil {
		return eventstore.Stored{}, err
	}
	batch := eventstore.NewBatch(origin)
	batch.Add(&pool, &event.Event{Kind: event.End, At: at, Result: event.Result{Message: reason}}, record, 0)
	writer := &eventstore.ImportWriter{Origin: origin + " " + pool.Pool, Options: "--reason " + reason, Cancel: ctx.Done()}
	receipt := store.Append(writer, batch)
	store.Flush()
	return receipt.Wait()
}
