package index

import (
	"slices"
	"strings"

	"github.com/zeebo/xxh3"

	"tidemark/eventstore/event"
	"tidemark/eventstore/internal/sqlite"
	"tidemark/internal/grow"
)

// TaskShard stands for two shards: one for the usual task events of some pools, and one for their long ones.
// Neither gives contacts, so tasks cost a question about sizes nothing.
type TaskShard int

// TaskShardOf returns the shard of every pool of that name, whatever its case and scope.
func TaskShardOf(pool string) TaskShard { return foldedTaskShard(strings.ToLower(pool)) }

func foldedTaskShard(pool string) TaskShard { return TaskShard(xxh3.HashString(pool) % taskShards) }

// Usual returns the shard of the events that are not long.
func (t TaskShard) Usual() Shard { return tasksStart + Shard(t) }

// Long returns the shard of the events for which event.Event.IsLong holds.
func (t TaskShard) Long() Shard { return t.Usual() + taskShards }

func (s Shard) holdsTasks() bool { return s >= tasksStart }

// HoldsLongTasks reports whether the shard is the Long of some TaskShard.
func (s Shard) HoldsLongTasks() bool { return s >= tasksStart+taskShards }

// UsedTaskShards returns, in order, those that have any stream.
func UsedTaskShards(db sqlite.Querier) ([]TaskShard, error) {
	shards, err := UsedShards(db, tasksStart, StoredShards)
	used := make([]TaskShard, len(shards))
	for i, shard := range shards {
		used[i] = TaskShard((shard - tasksStart) % taskShards)
	}
	slices.Sort(used)
	return slices.Compact(used), err
}

// ChunkEnds cuts a shard's segments within b into runs of about so many stored bytes.
// It returns, in order, the time in Unix milliseconds by which each run but the last has ended.
func ChunkEnds(db sqlite.Querier, shard Shard, b Bounds, bytes int64) (ends []int64, err error) {
	type sized struct{ newest, bytes int64 }
	const query = `SELECT newest, length(body) FROM segments
		WHERE shard = ? AND newest BETWEEN ? AND ? AND last >= ? AND first <= ? ORDER BY newest`
	columns := func(s *sized) []any { return []any{&s.newest, &s.bytes} }
	segments, err := sqlite.QueryAll(db, columns, query, int64(shard), b.Millis[0], b.Millis[1], b.Positions[0], b.Positions[1])
	var inRun int64
	for _, s := range segments {
		inRun += s.bytes
		if inRun >= bytes {
			ends = append(ends, s.newest)
			inRun = 0
		}
	}
	return slices.Compact(ends), asDamage(err)
}

// taskPayloads packs the facts of one section.
type taskPayloads struct {
	packer  event.TaskPacker
	scratch []byte
}

// pack returns bytes that last until the next call.
func (t *taskPayloads) pack(fact event.Fact) []byte {
	t.scratch = t.packer.Append(t.scratch[:0], fact)
	return t.scratch
}

func (s *Section) eachTaskFact(b Bounds, visit func(*Entry) error) error {
	var tasks event.TaskUnpacker
	var fact event.Fact
	return s.each(b, &tasks, func(e *Entry) error {
		fact = tasks.AppendFact(fact[:0], e.Milli)
		e.Payload = fact
		return visit(e)
	})
}

// AppendTasks appends the events of a section of tasks that overlap b and are wanted. wants must not read the payload.
func (s *Section) AppendTasks(dst []event.TaskEvent, b Bounds, wants func(*Entry) bool) ([]event.TaskEvent, error) {
	var tasks event.TaskUnpacker
	err := s.each(b, &tasks, func(entry *Entry) error {
		if !wants(entry) {
			return nil
		}
		dst = grow.Doubled(dst, 1)[:len(dst)+1]
		e := &dst[len(dst)-1]
		err := tasks.Decode(e, entry.Milli)
		e.Position = entry.Positions[0]
		return err
	})
	return dst, err
}
