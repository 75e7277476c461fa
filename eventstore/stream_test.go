package eventstore

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"tidemark/eventstore/event"
	"tidemark/eventstore/internal/index"
)

var web = event.Subject{System: event.Batch, Pool: "web"}

func minute(n int) event.Time { return event.Time(event.Week).Add(event.Duration(n) * event.Minute) }

// pollAt returns what a poll in the nth minute shows of a pool that last changed in the first.
func pollAt(n int) event.Event {
	definition := event.Definition{VMSize: "standard_d4s_v5", Formula: "$TargetDedicatedNodes = min($PendingTasks.GetSample(1), 20);"}
	return event.Event{
		Kind: event.Snapshot, At: minute(0), Seen: minute(n), Current: event.Size{Total: event.CountOf(int64(n / 50))},
		EvaluatedAt: minute(n - 1), Extra: &event.Extra{Definition: definition},
	}
}

func appendEvents(tb testing.TB, s *Store, events []event.Event) Stored {
	tb.Helper()
	b := NewBatch("test")
	for i := range events {
		b.Add(&web, &events[i], nil, 0)
	}
	stored, err := tryAppend(s, b)
	must(tb, err)
	return stored
}

func onlyAccount(tb testing.TB, v *View) *Account {
	tb.Helper()
	accounts, err := v.Accounts(AccountShardOf(web.System, web.Account))
	if err != nil || len(accounts) != 1 {
		tb.Fatalf("got the accounts %v: %v", accounts, err)
	}
	return &accounts[0]
}

// loggedEvents reads a view's standing events from the log, without the index.
func loggedEvents(tb testing.TB, v *View) (events []event.Event) {
	tb.Helper()
	for row := range v.RowsFrom(1) {
		records, err := v.Records(row, WithoutText, func(r *Record) bool { return !r.Retraction && !v.Withdrawn(r.Position) })
		must(tb, err)
		for i := range records {
			events = append(events, records[i].Event)
		}
	}
	return events
}

// mixedStore has small and bulk imports of resizes and polls, in order and shuffled, and some retractions.
func mixedStore(t *testing.T, random *rand.Rand, minutes int) *Store {
	s := newStore(t)
	for step := range 24 {
		events := make([]event.Event, []int{1, 5, 30, 30, 600}[random.IntN(5)])
		if step == 9 {
			events = make([]event.Event, minutes)
		}
		first := random.IntN(minutes)
		for i := range events {
			n := (first + i) % minutes
			events[i] = pollAt(n)
			if random.IntN(2) == 0 {
				events[i] = event.Event{Kind: event.ResizeStart, At: minute(n) + event.Time(random.IntN(3))}
			}
		}
		if random.IntN(2) == 0 {
			random.Shuffle(len(events), reflect.Swapper(events))
		}
		stored := appendEvents(t, s, events)
		if random.IntN(5) == 0 {
			_, err := s.Retract(t.Context(), stored.Import, "a test")
			must(t, err)
		}
	}
	return s
}

func TestReadsByTimeAgreeWithTheLog(t *testing.T) {
	const minutes = 12_000
	for seed := range uint64(4) {
		random := rand.New(rand.NewPCG(seed, 2))
		s := mixedStore(t, random, minutes)
		_, err := s.Verify(t.Context(), nil)
		must(t, err)
		for round := range 4 {
			if round == 2 {
				must(t, s.Rebuild(t.Context()))
			}
			v := present(t, s)
			if round%2 == 1 {
				v, err = v.AtPosition(v.Position()/2 + random.Int64N(v.Position()/2))
				must(t, err)
			}
			logged := loggedEvents(t, v)
			for range 4 {
				from := minute(random.IntN(minutes)) + event.Time(random.IntN(3))
				to := from.Add(event.Duration(random.IntN(minutes/4)) * event.Minute)
				expectWindow(t, v, logged, from, to)
				expectRows(t, v, logged, from, to)
			}
			expectChanges(t, v, logged, random.Int64N(v.Position()))
		}
	}
}

func expectWindow(t *testing.T, v *View, logged []event.Event, from, to event.Time) {
	t.Helper()
	var want []event.Event
	wantContacts := map[event.Contact]bool{}
	for _, e := range logged {
		if e.Newest() >= from && e.Newest() < to {
			want = append(want, e)
		}
		if e.Contact().At >= from {
			wantContacts[e.Contact()] = true
		}
	}
	streams, err := v.Streams(ShardOf(web.Pool))
	must(t, err)
	got, err := streams[0].AppendEvents(nil, from, to, nil)
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Fatalf("from %v to %v there are %d events, want %d: %v", from, to, len(got), len(want), err)
	}

	contacts, err := onlyAccount(t, v).AppendContacts(nil, from, event.Forever)
	gotContacts := map[event.Contact]bool{}
	for _, c := range contacts {
		gotContacts[c.Contact] = v.stands(c.Position)
	}
	if err != nil || !reflect.DeepEqual(gotContacts, wantContacts) {
		t.Fatalf("from %v there are %d contacts, want %d: %v", from, len(gotContacts), len(wantContacts), err)
	}
}

func expectRows(t *testing.T, v *View, logged []event.Event, from, to event.Time) {
	t.Helper()
	var positions []int64
	for _, e := range logged {
		if e.Newest() >= from && e.Newest() < to {
			positions = append(positions, e.Position)
		}
	}
	needed, err := v.RowsWith(RangesOf(positions))
	must(t, err)
	rows, err := v.RowsBetween(from, to)
	must(t, err)
	for _, row := range needed {
		if !slices.Contains(rows, row) {
			t.Fatalf("row %d is not among %v", row, rows)
		}
	}
}

func expectChanges(t *testing.T, v *View, logged []event.Event, since int64) {
	t.Helper()
	earlier, err := v.AtPosition(since)
	must(t, err)
	changed := map[int64]event.Event{}
	for _, e := range slices.Concat(logged, loggedEvents(t, earlier)) {
		if v.stands(e.Position) != earlier.stands(e.Position) {
			changed[e.Position] = e
		}
	}
	contactTimes, err := onlyAccount(t, v).ChangesSince(since)
	must(t, err)
	slices.Sort(contactTimes)
	var want []ChangedTime
	for _, e := range changed {
		want = append(want, ChangedTime{At: e.At, Newest: e.Newest()})
		if _, found := slices.BinarySearch(contactTimes, e.Contact().At); !found {
			t.Fatalf("the account's changes lack position %d", e.Position)
		}
	}
	slices.SortFunc(want, func(a, b ChangedTime) int { return cmp.Or(cmp.Compare(a.At, b.At), cmp.Compare(a.Newest, b.Newest)) })
	got, err := v.ChangedTimes(since)
	if err != nil || !slices.Equal(got, slices.Compact(want)) {
		t.Fatalf("since %d, %d times have changed, want %d: %v", since, len(got), len(want), err)
	}
}

func TestAReadOfOneHourDecodesLittleOfABulkLoad(t *testing.T) {
	const minutes = 60_000
	for _, shuffled := range []bool{false, true} {
		events := make([]event.Event, minutes)
		for i := range events {
			events[i] = pollAt(i)
		}
		if shuffled {
			rand.New(rand.NewPCG(1, 2)).Shuffle(len(events), reflect.Swapper(events))
		}
		s := newStore(t)
		appendEvents(t, s, events)
		v := present(t, s)
		for _, shard := range []Shard{ShardOf(web.Pool), AccountShardOf(web.System, web.Account)} {
			for _, bounds := range []index.Bounds{v.bounds(minute(30_000), minute(30_060)), v.bounds(minute(minutes-60), event.Forever)} {
				sections, err := v.readSections(shard, bounds)
				must(t, err)
				var read int
				for _, section := range sections[0] {
					read += section.Count
				}
				if read == 0 || read > 4096 {
					t.Errorf("shuffled %v: shard %d gives %d entries for an hour", shuffled, shard, read)
				}
			}
		}
	}
}

func TestFactsAboutAnAccountAreInNoPoolsStream(t *testing.T) {
	s := newStore(t)
	list := event.Event{Kind: event.List, At: minute(2), Began: minute(1)}
	for _, wantDuplicates := range []int64{0, 1} {
		b := NewBatch("test")
		b.Add(&event.Subject{System: event.Batch}, &list, nil, 0)
		stored, err := tryAppend(openAt(t, s.path), b)
		if err != nil || stored.Duplicates != wantDuplicates {
			t.Fatalf("got %+v: %v", stored, err)
		}
	}
	v := present(t, s)
	must(t, v.EachShard(func(shard Shard, streams []Stream) error {
		if len(streams) > 0 {
			return fmt.Errorf("shard %d has %v", shard, streams)
		}
		return nil
	}))
	contacts, err := onlyAccount(t, v).AppendContacts(nil, 0, event.Forever)
	if err != nil || !slices.Equal(contacts, []Contact{{list.Contact(), 1}}) {
		t.Errorf("got the contacts %v: %v", contacts, err)
	}
}
