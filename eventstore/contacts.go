package eventstore

import (
	"slices"

	"github.com/zeebo/xxh3"

	"tidemark/eventstore/event"
)

// Whether a pool's silence means anything depends on the rest of its scope, whose pools lie in many shards.
// So the index also has each event's Contact, by account, in shards of their own after those of the pools.
// There, a section holds one account, and each of its entries is the contacts that one commit added.

// AllShards counts the shards of pools and then those of accounts.
const AllShards = Shards + accountShards

const accountShards = 256

// AccountShardOf returns the shard that holds every spelling of an account, and every other account of its scope.
func AccountShardOf(system event.System, account string) Shard {
	name := event.ShortAccount(system, account)
	if system.Traits().ResourcePath != "" {
		name = "" // a scope is several resources, each with a name of its own
	}
	return Shards + Shard(xxh3.HashString(name)%accountShards)
}

// Contact is an event.Contact with the position of an event that shows it.
type Contact struct {
	event.Contact
	Position int64
}

// contactRun is events at consecutive positions that all give the same contact, as those of one poll do.
type contactRun struct {
	event.Contact
	positions Range
}

const contactKindBits = 3

// contactWriter encodes the contacts of one account, each run as its difference from the run before.
type contactWriter struct {
	encoded []byte
	// first is the position of the first contact.
	first         int64
	written, open contactRun
}

func (w *contactWriter) add(position int64, contact event.Contact) {
	switch {
	case w.first == 0:
		w.first = position
		w.written.positions[1] = position
	case w.open.Contact == contact && w.open.positions[1] == position-1:
		w.open.positions[1] = position
		return
	default:
		w.flush()
	}
	w.open = contactRun{contact, Range{position, position}}
}

// flush writes the open run.
func (w *contactWriter) flush() {
	run := &w.open
	w.encoded = appendNumber(w.encoded, run.positions[0]-w.written.positions[1])
	w.encoded = appendNumber(w.encoded, (run.positions[1]-run.positions[0])<<contactKindBits|int64(run.Kind))
	w.encoded = appendSigned(w.encoded, run.At.Milli()-w.written.At.Milli())
	if run.Kind == event.ListContact {
		w.encoded = appendSigned(w.encoded, run.At.Milli()-run.Since.Milli())
	}
	w.written = *run
}

// eachContactRun decodes a section of an account's shard, as far as the commits that began by a position.
func eachContactRun(s *section, upTo int64, visit func(*contactRun)) error {
	return s.each(upTo, func(first, _ int64, encoded event.Fact) error {
		c := cursor{data: encoded}
		run := contactRun{positions: Range{first, first}}
		for c.more() {
			from := run.positions[1] + c.number()
			packed := c.number()
			run.positions = Range{from, from + packed>>contactKindBits}
			run.Kind = event.ContactKind(packed & (1<<contactKindBits - 1))
			run.At = run.At.Add(event.Duration(c.signed()) * event.Millisecond)
			run.Since = run.At
			if run.Kind == event.ListContact {
				run.Since = run.At.Add(-event.Duration(c.signed()) * event.Millisecond)
			}
			if c.bad {
				return ErrIndexDamaged
			}
			visit(&run)
		}
		return nil
	})
}

// Account is one spelling of an account that has standing events in a view.
type Account struct {
	System event.System
	// Name is as event.Subject.Account holds it.
	Name    string
	view    *View
	section *section
}

// Accounts returns the accounts of a shard that AccountShardOf gave.
func (v *View) Accounts(shard Shard) (accounts []Account, err error) {
	err = v.store.withIndex(func() error {
		sections, err := readShard(v.store.reads, shard)
		if err == nil {
			accounts, err = v.accountsOf(sections)
		}
		return err
	})
	return accounts, err
}

func (v *View) accountsOf(sections []section) (accounts []Account, err error) {
	for i := range sections {
		s := &sections[i]
		if s.first > v.head.position {
			continue
		}
		scope, err := v.store.scopes.of(v.store.reads, s.scope)
		if err != nil {
			return nil, err
		}
		account := Account{System: scope.system, Name: scope.account, view: v, section: s}
		if v.Withdrawn(s.first) {
			standing, err := account.AppendContacts(nil, 0)
			if err != nil {
				return nil, err
			}
			if len(standing) == 0 {
				continue
			}
		}
		accounts = append(accounts, account)
	}
	return accounts, nil
}

// AppendContacts appends those of the account's standing events from a time on, in any order.
// Events that follow each other with the same contact give it once.
func (a *Account) AppendContacts(dst []Contact, from event.Time) ([]Contact, error) {
	const usualRunBytes = 5
	v := a.view
	dst = slices.Grow(dst, a.section.size()/usualRunBytes)
	err := eachContactRun(a.section, v.head.position, func(run *contactRun) {
		position := v.withdrawn.firstOutside(run.positions[0])
		if run.At >= from && position <= min(run.positions[1], v.head.position) {
			dst = append(dst, Contact{run.Contact, position})
		}
	})
	return dst, err
}

// ChangesSince returns, in any order, the times of the contacts of those events that stand either in the account's view or
// in the view at a position, but not in both. That position may be the later of the two.
func (a *Account) ChangesSince(position int64) (times []event.Time, err error) {
	v := a.view
	if position == v.head.position {
		return nil, nil
	}
	withdrawn, _, err := v.store.withdrawnBy(position)
	if err != nil {
		return nil, err
	}
	changed := union(slices.Concat(withdrawn.without(v.withdrawn), v.withdrawn.without(withdrawn)))
	changed = changed.With(Range{min(position, v.head.position) + 1, max(position, v.head.position)})
	sections, err := readShard(v.store.reads, AccountShardOf(a.System, a.Name))
	for i := 0; i < len(sections) && err == nil; i++ {
		if sections[i].scope != a.section.scope {
			continue
		}
		err = eachContactRun(&sections[i], max(position, v.head.position), func(run *contactRun) {
			if changed.Overlaps(run.positions) {
				times = append(times, run.At)
			}
		})
	}
	return times, err
}

// contactDigest is summed over all events, to compare the index with the log.
func contactDigest(scope scopeID, position int64, contact event.Contact) uint64 {
	var buffer [48]byte
	data := appendNumber(buffer[:0], position)
	data = appendNumber(data, int64(contact.Kind))
	data = appendNumber(data, int64(contact.At))
	data = appendNumber(data, int64(contact.Since))
	return xxh3.HashSeed(data, scope.Lo)
}

// sumContacts adds up the digests of the index's contacts up to a position.
func (s *Store) sumContacts(upTo int64) (sum uint64, err error) {
	for shard := Shard(Shards); shard < AllShards; shard++ {
		sections, err := readShard(s.reads, shard)
		if err != nil {
			return 0, err
		}
		for i := range sections {
			err := eachContactRun(&sections[i], upTo, func(run *contactRun) {
				for position := run.positions[0]; position <= min(run.positions[1], upTo); position++ {
					sum += contactDigest(sections[i].scope, position, run.Contact)
				}
			})
			if err != nil {
				return 0, err
			}
		}
	}
	return sum, nil
}
