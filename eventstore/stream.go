package eventstore

import (
	"iter"
	"slices"
	"sync"

	"tidemark/eventstore/event"
)

// Stream is the standing events of one subject in one view.
type Stream struct {
	event.Subject
	// Weight is at least the number of its events.
	Weight int64
	// Size is about the bytes of their facts, as Encode writes them.
	Size  int64
	shard *shardReader
	// number is its place among the shard's sections. Those are in the order in which
	// their subjects first came, which later events, merges and rebuilds all keep.
	number int
	// first is the position of its first event, which no other stream has.
	first int64
}

// shardReader reads a shard once for several of its streams, and holds each one's section until it is taken.
type shardReader struct {
	view  *View
	shard Shard

	mu sync.Mutex
	// fresh is all that the last read gave. The first stream to be taken from it says which are to be held.
	fresh []section
	held  []*section
}

// Streams returns the streams of a shard that have a standing event.
func (v *View) Streams(shard Shard) (streams []Stream, err error) {
	err = v.store.withIndex(func() error {
		sections, err := readShard(v.store.reads, shard)
		if err == nil {
			streams, err = v.streamsOf(shard, sections, true)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return v.standing(streams)
}

// EachShard calls use, from several goroutines, with the streams of every shard. It is faster than asking for each,
// and leaves most events to be read when they are wanted.
func (v *View) EachShard(use func(Shard, []Stream) error) error {
	var streams [Shards][]Stream
	err := v.store.withIndex(func() error {
		segments, err := readSegments(v.store.reads, withSmallBodies, "+shard < ?", Shards) // the plus keeps SQLite from the index
		if err != nil {
			return err
		}
		var byShard [Shards][]segment
		for _, seg := range segments {
			byShard[seg.shard()] = append(byShard[seg.shard()], seg)
		}
		return eachShard(func(shard Shard) error {
			sections, err := sectionsOf(byShard[shard])
			if err == nil {
				streams[shard], err = v.streamsOf(shard, sections, !slices.ContainsFunc(byShard[shard], lacksBody))
			}
			return err
		})
	})
	if err != nil {
		return err
	}
	return eachShard(func(shard Shard) error {
		standing, err := v.standing(streams[shard])
		if err != nil {
			return err
		}
		return use(shard, standing)
	})
}

// streamsOf returns the streams that had begun by the view's position. The sections are whole if they have all their bodies.
func (v *View) streamsOf(shard Shard, sections []section, whole bool) ([]Stream, error) {
	reader := &shardReader{view: v, shard: shard}
	streams := make([]Stream, 0, len(sections))
	for i := range sections {
		if s := &sections[i]; s.first <= v.head.position {
			scope, err := v.store.scopes.of(v.store.reads, s.scope)
			if err != nil {
				return nil, err
			}
			subject := event.Subject{System: scope.system, Account: scope.account, Pool: s.pool}
			streams = append(streams, Stream{Subject: subject, Weight: s.count, Size: s.bytes, shard: reader, number: i, first: s.first})
		}
	}
	if whole {
		reader.fresh = sections
	}
	return streams, nil
}

// standing drops those of a shard's streams whose events are all withdrawn.
func (v *View) standing(streams []Stream) ([]Stream, error) {
	if len(v.withdrawn) == 0 {
		return streams, nil
	}
	var kept []Stream
	all := func(yield func(*Stream) bool) {
		for i := range streams {
			if !yield(&streams[i]) {
				return
			}
		}
	}
	for _, s := range streams {
		if v.Withdrawn(s.first) {
			events, err := s.AppendEvents(nil, 0, event.Forever, all)
			if err != nil {
				return nil, err
			}
			if len(events) == 0 {
				continue
			}
		}
		kept = append(kept, s)
	}
	return kept, nil
}

// AppendEvents appends to dst the stream's events whose Newest is in [from, to), in the order of their positions.
// If that takes a read of the shard, what it has of the streams in soon is held for them. They must have been listed with this one.
func (s *Stream) AppendEvents(dst []event.Event, from, to event.Time, soon iter.Seq[*Stream]) ([]event.Event, error) {
	section, err := s.shard.take(s, soon, false)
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
		err := fact.Decode(e)
		if e.Newest() < from || e.Newest() >= to {
			dst = dst[:len(dst)-1]
		}
		return err
	})
	return dst, err
}

// Keep holds the stream's events in memory for as long as the stream lives, at about 25 bytes each. soon is as for AppendEvents.
func (s *Stream) Keep(soon iter.Seq[*Stream]) error {
	_, err := s.shard.take(s, soon, true)
	return err
}

func (r *shardReader) take(s *Stream, soon iter.Seq[*Stream], keep bool) (*section, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if s.number >= len(r.held) || r.held[s.number] == nil {
		if err := r.read(s, soon); err != nil {
			return nil, err
		}
	}
	taken := r.held[s.number]
	switch {
	case taken.kept:
	case keep:
		r.held[s.number] = taken.clone()
		r.held[s.number].kept = true
	default:
		r.held[s.number] = nil
	}
	return taken, nil
}

func (r *shardReader) read(s *Stream, soon iter.Seq[*Stream]) error {
	sections, store := r.fresh, r.view.store
	if r.fresh = nil; sections == nil {
		err := store.withIndex(func() (err error) {
			if sections, err = readShard(store.reads, r.shard); err == nil && !s.isIn(sections) {
				return ErrIndexDamaged
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	r.held = append(r.held, make([]*section, max(0, len(sections)-len(r.held)))...)
	var others []int
	for other := range soon {
		if other.number != s.number && other.isIn(sections) && r.held[other.number] == nil {
			others = append(others, other.number)
		}
	}
	for _, number := range others {
		// Any part of what was read keeps all of it in memory.
		if r.held[number] = &sections[number]; len(others) < len(sections)-1 {
			r.held[number] = sections[number].clone()
		}
	}
	r.held[s.number] = &sections[s.number]
	return nil
}

func (s *Stream) isIn(sections []section) bool {
	return s.number < len(sections) && sections[s.number].first == s.first
}
