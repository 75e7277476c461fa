package ingest

import (
	"context"
	"io"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
)

// Feed is one import that a live source keeps adding to, so that a stream does not flood the list of imports.
// After the store has failed one of its loads, it fails them all.
type Feed struct {
	pipeline *Pipeline
	options  Options
	writer   *eventstore.ImportWriter
	// inputs begins the names of its inputs' offsets.
	inputs string
	pages  *pages
	logs   *logScopes
}

// NewFeed returns a feed, which enters the log with its first batch. It goes on from where the last one of its origin and options stopped.
func (p *Pipeline) NewFeed(origin string, options Options, cancel <-chan struct{}) (*Feed, error) {
	writer, err := p.store.ResumeImport(origin, options.String(), cancel)
	if err != nil {
		return nil, err
	}
	return p.newFeed(writer, options)
}

// ContinueFeed is NewFeed for a source whose runs all add to one import.
func (p *Pipeline) ContinueFeed(origin string, options Options, cancel <-chan struct{}) (*Feed, error) {
	writer, err := p.store.ContinueImport(origin, options.String(), cancel)
	if err != nil {
		return nil, err
	}
	return p.newFeed(writer, options)
}

func (p *Pipeline) newFeed(writer *eventstore.ImportWriter, options Options) (_ *Feed, err error) {
	inputs, memory := eventstore.OffsetPrefixes(writer.Origin, writer.Options)
	f := &Feed{pipeline: p, options: options, writer: writer, inputs: inputs}
	f.pages, err = loadPages(p.store, memory+"pages\x1f")
	if err != nil {
		return nil, err
	}
	f.logs, err = loadLogScopes(p.store, memory+"logs\x1f")
	if err != nil {
		return nil, err
	}
	return f, nil
}

// Begin starts a load of the feed. Several may be under way at once.
func (f *Feed) Begin(ctx context.Context) (*Load, error) {
	l, err := f.pipeline.resume(ctx, f.writer, f.options)
	if err == nil {
		l.feed = f
		l.pages = f.pages
	}
	return l, err
}

// Unfinished explains the pages whose lists still wait for their end. No load of the feed reports those.
func (f *Feed) Unfinished() []Notice { return f.pages.unfinished() }

// Offsets returns how far each of the feed's inputs has been read, by the keys of their Parts.
func (f *Feed) Offsets() (map[string]string, error) { return f.pipeline.store.Offsets(f.inputs) }

// StorePath names the store's file, which a watched folder may hold.
func (f *Feed) StorePath() string { return f.pipeline.store.Path() }

// Part is a message, or the new stretch of a file or blob.
type Part struct {
	Name string
	// LinesBefore is how many lines precede it. Rejections up to line NotedLines were noted when it was read before.
	LinesBefore, NotedLines int64
	// Modified serves for the option at=mtime. Sent, if known, dates polls by default.
	Modified, Sent event.Time
	// InFolder lets a README be passed over.
	InFolder bool
	// Growing says that the part may be only some lines of its file.
	Growing bool
	// Polled is set for a reply that the poller has fetched.
	Polled *Polled
	// Salt tells the part's undated events from equal ones in other parts.
	Salt string
	// Offset is called after the last byte. What it returns is committed under Key with the last of the part's events.
	Key    string
	Offset func() string

	stamp stamp
}

// ReadPart reads a part of a feed. Reading must not block once the load's context has ended.
func (f *Feed) ReadPart(l *Load, part Part, r io.Reader) error {
	part.Key = f.inputs + part.Key
	return l.read(input{Part: part}, r)
}

// RejectPart records that a part cannot be read at all, and commits its offset with that.
func (f *Feed) RejectPart(l *Load, part Part, cause string) {
	batch := f.newBatch(part.Name, map[string]string{part.Key: part.Offset()})
	batch.Rejected = 1
	batch.Rejections = []eventstore.Rejection{{Cause: cause}}
	l.countRefused(batch)
	stored, err := f.commit(batch)
	if err != nil {
		l.fail(err)
	}
	l.update(func(s *Summary) { s.Add(stored) })
}

// Seek commits offsets that no part has led to, by their keys. With them goes the loss that they pass over, unless that is nil.
func (f *Feed) Seek(offsets map[string]string, loss *Loss) (Summary, error) {
	batch := f.newBatch(f.writer.Origin, offsets)
	if loss != nil {
		f.logs.addLoss(batch, *loss)
	}
	return f.commit(batch)
}

func (f *Feed) newBatch(source string, offsets map[string]string) *eventstore.Batch {
	batch := eventstore.NewBatch(source)
	for key, offset := range offsets {
		batch.Offsets = append(batch.Offsets, eventstore.SourceOffset{Source: f.inputs + key, Offset: offset})
	}
	return batch
}

// commit stores a batch that is part of no load.
func (f *Feed) commit(batch *eventstore.Batch) (Summary, error) {
	if batch.Empty() {
		return Summary{}, nil
	}
	receipt := f.pipeline.store.Append(f.writer, batch)
	f.pipeline.store.Flush()
	stored, err := receipt.Wait()
	f.pipeline.Totals.Accepted.Add(stored.Accepted)
	return Summary{Accepted: stored.Accepted, Import: stored.Import, Position: stored.Position}, err
}
