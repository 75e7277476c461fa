package eventstore

import (
	"errors"
	"fmt"
	"path/filepath"
	"testing"

	"tidemark/eventstore/event"
)

const polledPools = 20

func pollRecord(pool, n int) string {
	return fmt.Sprintf(`{"id":"pool-%d","etag":"%x","state":"steady","evaluated":"%v"}`, pool, uint64(pool+1)*0x9e3779b97f4a7c15, minute(n))
}

// appendPoll stores the poll of the nth minute as an import of its own, from a Store of its own. It is row 2n of the log.
func appendPoll(t *testing.T, path string, n int) {
	t.Helper()
	s := openAt(t, path)
	b := NewBatch("test")
	for pool := range polledPools {
		e := pollAt(n)
		b.Add(&event.Subject{System: event.Batch, Pool: fmt.Sprint("pool-", pool)}, &e, []byte(pollRecord(pool, n)), int64(pool))
	}
	_, err := tryAppend(s, b)
	must(t, errors.Join(err, s.Close()))
}

func expectPoll(t *testing.T, v *View, n int) {
	t.Helper()
	records, err := v.Records(int64(2*n), WithText, func(*Record) bool { return true })
	if err != nil || len(records) != polledPools {
		t.Fatalf("poll %d has %d records: %v", n, len(records), err)
	}
	for pool, r := range records {
		if r.Text != pollRecord(pool, n) || r.Seen != minute(n) || r.Pool != fmt.Sprint("pool-", pool) {
			t.Fatalf("poll %d has %+v", n, r)
		}
	}
}

func TestPollsAreStoredAsChangesAndOutliveTheRetractionOfTheirKeyRow(t *testing.T) {
	const polls = 2 * (maxDependents + 1)
	path := filepath.Join(t.TempDir(), "polls.db")
	for n := 1; n <= polls; n++ {
		appendPoll(t, path, n)
	}
	s := openAt(t, path)
	_, err := s.Retract(t.Context(), 1, "a test")
	must(t, err)
	for n := 1; n <= polls; n++ {
		expectPoll(t, present(t, s), n)
	}
	var whole int
	const large = `WITH sizes AS (SELECT length(facts) + length(records) AS size FROM log)
		SELECT count(*) FROM sizes WHERE size > (SELECT max(size) / 4 FROM sizes)`
	must(t, s.reads.QueryRow(large).Scan(&whole))
	if whole != 2 {
		t.Errorf("%d of %d polls take more than a quarter of the largest", whole, polls)
	}
}

func TestADamagedKeyRowIsReportedWithTheRowsThatRestOnIt(t *testing.T) {
	path := filepath.Join(t.TempDir(), "polls.db")
	for n := 1; n <= 3; n++ {
		appendPoll(t, path, n)
	}
	tamper(t, path, "UPDATE log SET records = zeroblob(10) WHERE seq = 2")
	appendPoll(t, path, 4)

	s := openAt(t, path)
	expectPoll(t, present(t, s), 4)
	_, err := s.Verify(t.Context(), nil)
	const want = "the log is damaged at positions 1 to 20: row 2 does not match its hash\n" +
		"the log is damaged at positions 21 to 40: row 4 rests on the damaged row 2\n" +
		"the log is damaged at positions 41 to 60: row 6 rests on the damaged row 2"
	if err == nil || err.Error() != want {
		t.Errorf("got %v", err)
	}
}
