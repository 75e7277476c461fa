package eventstore

import (
	"context"
	"slices"
	"sync"

	"tidemark/eventstore/event"
	"tidemark/eventstore/internal/index"
	"tidemark/internal/inorder"
)

// TaskShard is a part of the index of tasks. It holds the task events of every pool of some names.
type TaskShard = index.TaskShard

// TaskShardOf returns the shard that holds the task events of every pool of that name. Those without a pool have the empty name.
func TaskShardOf(pool string) TaskShard { return index.TaskShardOf(pool) }

// TaskShards returns, in order, those that have any events.
func (v *View) TaskShards() ([]TaskShard, error) {
	return readIndex(v.store, func() ([]TaskShard, error) { return index.UsedTaskShards(v.store.reads) })
}

// TaskStreams returns the streams of a shard that have a standing event. A subject may have two: one is of its long events.
func (v *View) TaskStreams(shard TaskShard) ([]Stream, error) {
	usual, err := v.Streams(shard.Usual())
	if err != nil {
		return nil, err
	}
	long, err := v.Streams(shard.Long())
	return append(usual, long...), err
}

// TaskStreams is the task events of one pool. Its streams are of one TaskShard in one view.
type TaskStreams []*Stream

// Weight is at least the number of the events.
func (ts TaskStreams) Weight() (weight int64) {
	for _, s := range ts {
		weight += s.Weight
	}
	return weight
}

// chunkBytes of the index hold about 12,000 events. They bound the memory of a read of any length.
const chunkBytes = 128 << 10

// chunkMemories spare each pool's read from allocating megabytes.
var chunkMemories = sync.Pool{New: func() any { return new([]event.TaskEvent) }}

// Each passes on the events of [from, to) and all long ones that are undated or later, in chunks. A chunk has, in any order,
// those that are left before some end. It lasts until use returns.
func (ts TaskStreams) Each(from, to event.Time, use func(chunk []event.TaskEvent, end event.Time)) error {
	usual, long := ts.byLength()
	later, err := long.read(nil, long.millis(0, event.Forever), func(e *index.Entry) bool { return e.Milli == 0 || e.Milli >= from.Milli() })
	if err != nil {
		return err
	}
	spans, err := usual.chunkSpans(from, to.WholeMilli())
	if err != nil {
		return err
	}
	read := func(span Range) (taskChunk, error) {
		memory := chunkMemories.Get().(*[]event.TaskEvent)
		events, err := usual.read((*memory)[:0], usual.millis(event.Time(span[0]), event.Time(span[1])), nil)
		return taskChunk{events, event.Time(span[1])}, err
	}
	// The next chunk is decoded while this one is used.
	err = inorder.Map(inorder.WithMaxAhead(context.Background(), 1), slices.Values(spans), read, func(c taskChunk) error {
		later = slices.DeleteFunc(later, func(e event.TaskEvent) bool {
			isDue := e.At < c.end
			if isDue {
				c.events = append(c.events, e)
			}
			return isDue
		})
		use(c.events, c.end)
		chunkMemories.Put(&c.events)
		return nil
	})
	if err == nil {
		use(later, event.Forever)
	}
	return err
}

// taskChunk is the events from the end of the chunk before up to its own.
type taskChunk struct {
	events []event.TaskEvent
	end    event.Time
}

// chunkSpans cuts some time into spans, each of which ends where the next begins.
func (ts TaskStreams) chunkSpans(from, to event.Time) (spans []Range, err error) {
	if len(ts) == 0 || from >= to {
		return nil, nil
	}
	reader := ts[0].shard
	store := reader.view.store
	ends, err := readIndex(store, func() ([]int64, error) {
		return index.ChunkEnds(store.reads, reader.shard, ts.millis(from, to), chunkBytes)
	})
	for _, milli := range ends {
		end := event.Time(milli+1) * event.Time(event.Millisecond)
		spans = append(spans, Range{int64(from), int64(end)})
		from = end
	}
	return append(spans, Range{int64(from), int64(to)}), err
}

// ChangedSince returns, in any order, the events that stand either in the streams' view or in the view at a position,
// but not in both. That position may be the later of the two.
func (ts TaskStreams) ChangedSince(position int64) ([]event.TaskEvent, error) {
	withdrawn, added, err := ts[0].shard.view.changedPositions(position)
	if err != nil {
		return nil, err
	}
	var events []event.TaskEvent
	usual, long := ts.byLength()
	// The two are read apart, since years of events may lie between them.
	for _, changed := range []Ranges{withdrawn.Without(added), added} {
		if len(changed) == 0 {
			continue
		}
		bounds := index.Everything
		bounds.Positions = changed[0].Hull(changed[len(changed)-1])
		for _, streams := range []TaskStreams{usual, long} {
			events, err = streams.decode(events, bounds, func(e *index.Entry) bool { return changed.Overlaps(e.Positions) })
			if err != nil {
				return nil, err
			}
		}
	}
	return events, nil
}

// HoldsLongTasks reports whether the stream is that of a subject's long task events.
func (s *Stream) HoldsLongTasks() bool { return s.shard.shard.HoldsLongTasks() }

// byLength splits the streams into those of one shard of the index each.
func (ts TaskStreams) byLength() (usual, long TaskStreams) {
	for _, s := range ts {
		if s.HoldsLongTasks() {
			long = append(long, s)
		} else {
			usual = append(usual, s)
		}
	}
	return usual, long
}

// millis bounds the streams' events from the millisecond of one time up to that of another.
func (ts TaskStreams) millis(from, to event.Time) index.Bounds {
	bounds := index.Bounds{Millis: Range{from.Milli(), to.Milli() - 1}}
	for i, s := range ts {
		if i == 0 {
			bounds.Positions = s.positions
		}
		bounds.Positions = bounds.Positions.Hull(s.positions)
	}
	return bounds
}

// read appends the standing events within some bounds. wants may be nil.
func (ts TaskStreams) read(dst []event.TaskEvent, bounds index.Bounds, wants func(*index.Entry) bool) ([]event.TaskEvent, error) {
	return ts.decode(dst, bounds, func(e *index.Entry) bool {
		return !ts[0].shard.view.Withdrawn(e.Positions[0]) && (wants == nil || wants(e))
	})
}

func (ts TaskStreams) decode(dst []event.TaskEvent, bounds index.Bounds, wants func(*index.Entry) bool) ([]event.TaskEvent, error) {
	if len(ts) == 0 {
		return dst, nil
	}
	sections, err := ts[0].shard.view.readSections(ts[0].shard.shard, bounds)
	if err != nil {
		return nil, err
	}
	for _, s := range ts {
		for _, section := range sections[s.number] {
			dst, err = section.AppendTasks(dst, bounds, wants)
			if err != nil {
				return nil, err
			}
		}
	}
	return dst, nil
}
