package eventstore

import (
	"slices"
	"sync"

	"tidemark/eventstore/event"
)

// Stream is the standing events of one subject in one view.
type Stream struct {
	event.Subject
	// Weight is at least the number of its events.
	Weight int64
	shard  *shardReader
	// number is its place among the shard's sections. Those are in the order in which
	// their subjects first came, which later events, merges and rebuilds all keep.
	number int
}

// shardReader reads a shard once for all its streams, and lets go of it when each has had its part.
type shardReader struct {
	view    *View
	shard   Shard
	streams int

	mu       sync.Mutex
	sections []section
	unread   int
}

// Streams returns the streams of a shard that have a standing event.
func (v *View) Streams(shard Shard) (streams []Stream, err error) {
	var sections []section
	err = v.store.withIndex(func() (err error) {
		sections, err = readShard(v.store.reads, shard, withBodies)
		return err
	})
	if err != nil {
		return nil, err
	}
	return v.streamsOf(shard, sections, true)
}

// EachShard calls use, from several goroutines, with the streams of every shard. It is faster than asking for each,
// and leaves most events to be read when they are wanted.
func (v *View) EachShard(use func(Shard, []Stream)) error {
	var sections [Shards][]section
	var byShard [Shards][]segment
	err := v.store.withIndex(func() error {
		segments, err := readSegments(v.store.reads, withSmallBodies, "true")
		if err != nil {
			return err
		}
		clear(byShard[:])
		for _, seg := range segments {
			if seg.shard < 0 || seg.shard >= Shards {
				return ErrIndexDamaged
			}
			byShard[seg.shard] = append(byShard[seg.shard], seg)
		}
		return eachShard(func(shard Shard) (err error) {
			sections[shard], err = sectionsOf(byShard[shard])
			return err
		})
	})
	if err != nil {
		return err
	}
	return eachShard(func(shard Shard) error {
		streams, err := v.streamsOf(shard, sections[shard], !slices.ContainsFunc(byShard[shard], lacksBody))
		if sections[shard] = nil; err == nil {
			use(shard, streams)
		}
		return err
	})
}

// streamsOf takes sections, which are whole if they have all their bodies.
func (v *View) streamsOf(shard Shard, sections []section, whole bool) ([]Stream, error) {
	reader := &shardReader{view: v, shard: shard, streams: len(sections) + 1, unread: len(sections) + 1}
	if whole {
		reader.sections = sections
	}
	streams := make([]Stream, 0, len(sections))
	for i := range sections {
		s := &sections[i]
		if s.first > v.head.position {
			continue
		}
		stream := Stream{Subject: s.subject, Weight: s.count, shard: reader, number: i}
		if v.withdrawn.Contains(s.first) {
			standing, err := stream.AppendEvents(nil)
			if err != nil {
				return nil, err
			}
			if len(standing) == 0 {
				continue
			}
		}
		streams = append(streams, stream)
	}
	if reader.streams, reader.unread = len(streams), len(streams); !whole {
		reader.sections = nil
	}
	return streams, nil
}

// AppendEvents appends the stream's events to dst, in the order of their positions.
func (s *Stream) AppendEvents(dst []event.Event) ([]event.Event, error) {
	section, err := s.shard.take(s)
	if err != nil {
		return nil, err
	}
	view := s.shard.view
	dst = slices.Grow(dst, int(section.count))
	err = section.each(view.head.position, func(position, importID int64, fact event.Fact) error {
		if view.Withdrawn(position) {
			return nil
		}
		dst = dst[:len(dst)+1]
		e := &dst[len(dst)-1]
		e.Position, e.Import = position, importID
		return fact.Decode(e)
	})
	return dst, err
}

func (r *shardReader) take(s *Stream) (*section, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	sections := r.sections
	if sections == nil {
		store := r.view.store
		err := store.withIndex(func() (err error) {
			if sections, err = readShard(store.reads, r.shard, withBodies); err == nil && !s.isIn(sections) {
				return ErrIndexDamaged
			}
			return err
		})
		if err != nil {
			return nil, err
		}
		r.sections, r.unread = sections, r.streams
	}
	if r.unread--; r.unread <= 0 {
		r.sections = nil
	}
	if !s.isIn(sections) {
		return nil, ErrIndexDamaged
	}
	return &sections[s.number], nil
}

func (s *Stream) isIn(sections []section) bool {
	return s.number < len(sections) && sections[s.number].subject == s.Subject
}
