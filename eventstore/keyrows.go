package eventstore

import (
	"strconv"

	"github.com/zeebo/xxh3"

	"tidemark/eventstore/event"
	"tidemark/eventstore/internal/index"
	"tidemark/eventstore/internal/log"
	"tidemark/eventstore/internal/sqlite"
)

// One poll is nearly the same as the last. So now and then a poll is stored whole, as a key row,
// and those that follow it store only their deltas from that row.

const (
	// maxDependents bounds the rows that are lost with a damaged key row. More would save no room, since deltas grow with age.
	maxDependents = 15
	// maxPollEvents is the most events that a key row or a dependent may have. A larger batch compresses well alone.
	maxPollEvents = 2048
	// maxKeyRowBytes bounds the memory of the key rows that a writer holds.
	maxKeyRowBytes = 16 << 20
)

// seriesOf returns a number that is the same for batches that begin with the same form of poll of the same pool, or 0 for no poll.
func seriesOf(subject *event.Subject, e *event.Event) int64 {
	if e.Kind != event.Snapshot {
		return 0
	}
	countsNodes := e.Extra != nil && len(e.Extra.Readings) > 0
	var hash uint64
	for _, part := range []string{string(subject.System), subject.Account, subject.Pool, strconv.FormatBool(countsNodes)} {
		hash = xxh3.HashStringSeed(part, hash)
	}
	return int64(hash | 1)
}

// keyRows holds the key row of each series that has lately been written.
type keyRows struct {
	db       sqlite.Querier
	bySeries map[int64]*keyRow
	bytes    int
}

type keyRow struct {
	index.KeyRow
	// base is nil if the series has no sound key row.
	base *log.Base
}

func newKeyRows(db sqlite.Querier) *keyRows { return &keyRows{db: db, bySeries: map[int64]*keyRow{}} }

// choose returns the base that row seq, which holds b, is to be packed against, or nil if it stands alone.
// It notes in hints what the index must learn of that.
func (k *keyRows) choose(b *Batch, seq int64, hints map[int64]index.KeyRow) *log.Base {
	if b.series == 0 || b.Len() == 0 || b.Len() > maxPollEvents {
		return nil
	}
	key := k.of(b.series)
	if key.base != nil && key.Dependents < maxDependents {
		key.Dependents++
		hints[b.series] = key.KeyRow
		return key.base
	}
	key.KeyRow = index.KeyRow{Series: b.series, Seq: seq}
	hints[b.series] = key.KeyRow
	k.hold(key, log.NewBase(seq, b.events))
	return nil
}

// of reads the key row of a series, unless it is held.
func (k *keyRows) of(series int64) *keyRow {
	if k.bySeries[series] != nil {
		return k.bySeries[series]
	}
	key := &keyRow{KeyRow: index.ReadKeyRow(k.db, series)}
	if key.Seq != 0 && key.Dependents < maxDependents {
		// If the row cannot be read, a new key row takes its place, and whoever needs the old one reports the damage.
		base, err := log.ReadBase(k.db, key.Seq)
		if err == nil {
			k.hold(key, base)
		}
	}
	return key
}

func (k *keyRows) hold(key *keyRow, base *log.Base) {
	if key.base != nil {
		k.bytes -= key.base.Bytes
	}
	if k.bytes+base.Bytes > maxKeyRowBytes {
		clear(k.bySeries)
		k.bytes = 0
	}
	key.base = base
	k.bySeries[key.Series] = key
	k.bytes += base.Bytes
}
