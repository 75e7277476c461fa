package eventstore

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"tidemark/eventstore/event"
)

// auditedStore has three imports of two events each, and a retraction of the second: seven rows and seven positions.
func auditedStore(t *testing.T) (path string, checkpoint Checkpoint) {
	s := newStore(t)
	appendTo(t, s, "web", 1, 2)
	appendTo(t, s, "db", 1, 2)
	appendTo(t, s, "web", 3, 4)
	_, err := s.Retract(t.Context(), 2, "wrong account")
	must(t, err)
	checkpoint, err = present(t, s).Checkpoint()
	must(t, err)
	verified, err := s.Verify(t.Context(), &checkpoint)
	if must(t, errors.Join(err, s.Close())); verified != checkpoint {
		t.Fatalf("Verify gives %v, and Checkpoint %v", verified, checkpoint)
	}
	return s.path, checkpoint
}

func TestAnyChangeToTheLogFailsVerify(t *testing.T) {
	firstPosition := []int64{1: 1, 1, 3, 3, 5, 5, 7} // that a row holds or precedes
	tests := map[string]int64{
		"UPDATE log SET seq = -seq WHERE seq IN (2, 6); UPDATE log SET seq = 8 + seq WHERE seq < 0": 1,
		"UPDATE log SET facts = (SELECT facts FROM log WHERE seq = 2) WHERE seq = 6":                5,
	}
	for seq := 1; seq < len(firstPosition); seq++ {
		tests[fmt.Sprint("DELETE FROM log WHERE seq = ", seq)] = firstPosition[seq]
		for column := range strings.SplitSeq(entryColumns, ", ") {
			change := map[string]string{"seq": "100", "hash": "zeroblob(32)", "facts": "facts || x'00'", "records": "records || x'00'"}[column]
			if change == "" {
				change = column + " + 1"
			}
			if seq%3 == 1 || seq == 6 { // one row of each kind, and the last with events
				tests[fmt.Sprintf("UPDATE log SET %s = %s WHERE seq = %d", column, change, seq)] = firstPosition[seq]
			}
		}
	}
	for statements, position := range tests {
		t.Run(statements, func(t *testing.T) {
			t.Parallel()
			path, _ := auditedStore(t)
			tamper(t, path, statements)
			s := openAt(t, path)
			_, err := s.Verify(t.Context(), nil)
			var damages Damages
			if !errors.As(err, &damages) || damages[0].Positions[0] != position {
				t.Fatalf("got %v, want damage from position %d", err, position)
			}
			if known, _ := s.KnownDamage(); len(known) == 0 || s.Rebuild(t.Context()) == nil {
				t.Error("the damage is passed over afterwards")
			}
		})
	}
}

func TestOnlyACheckpointExposesACarefulForgery(t *testing.T) {
	for want, forge := range map[string]func(*testing.T, string){
		"cut short": func(t *testing.T, path string) {
			tamper(t, path, "DELETE FROM log WHERE seq > 4; DELETE FROM projection")
		},
		"rewritten": func(t *testing.T, path string) {
			s := openAt(t, path)
			e, err := s.readEntry(2)
			must(t, errors.Join(err, s.Close()))
			e.source = "forged"
			e.seal()
			tamper(t, path, fmt.Sprintf("UPDATE log SET source = 'forged', hash = x'%x' WHERE seq = 2", e.hash))
		},
	} {
		path, checkpoint := auditedStore(t)
		forge(t, path)
		s := openAt(t, path)
		must(t, s.Rebuild(t.Context()))
		_, err := s.Verify(t.Context(), nil)
		must(t, err)
		if _, err := s.Verify(t.Context(), &checkpoint); !errors.Is(err, ErrNotExtended) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v", want, err)
		}
	}
}

func TestAGrownLogExtendsItsCheckpoints(t *testing.T) {
	s := newStore(t)
	var checkpoints []Checkpoint
	for second := 1; second < 10; second++ {
		checkpoint, err := present(t, s).Checkpoint()
		must(t, err)
		checkpoint, err = ParseCheckpoint(checkpoint.String())
		must(t, err)
		checkpoints = append(checkpoints, checkpoint)
		appendTo(t, s, "web", second)
	}
	for i := range checkpoints {
		_, err := s.Verify(t.Context(), &checkpoints[i])
		must(t, err)
	}
}

func TestVerifyComparesTheContactsWithTheLog(t *testing.T) {
	forged := &additions{}
	b := batchOf("web", 3, 99)
	added := forged.begin(&b.subjects)
	for i := range b.items {
		added.add(0, int64(5+i), 3, b.fact(&b.items[i]), event.Contact{Kind: event.PollContact, At: 1000, Since: 1000})
	}
	seg := forged.segments()[1]
	path, _ := auditedStore(t)
	tamper(t, path, fmt.Sprintf("UPDATE segments SET directory_sum = %d, body_sum = %d, directory = x'%x', body = x'%x' WHERE key = %d",
		seg.directorySum, seg.bodySum, seg.directory, seg.body, seg.key))
	if _, err := openAt(t, path).Verify(t.Context(), nil); !errors.Is(err, ErrIndexDamaged) {
		t.Errorf("got %v, want damage to the index", err)
	}
}

func TestVerifyComparesTheIndexWithTheLog(t *testing.T) {
	// The forged segment has valid checksums, so no reader would notice it.
	forged := &additions{}
	b := batchOf("web", 3, 99)
	added := forged.begin(&b.subjects)
	for i := range b.items {
		added.add(0, int64(5+i), 3, b.fact(&b.items[i]), b.items[i].contact)
	}
	seg := forged.segments()[0]
	for statements, position := range map[string]int{
		"UPDATE segments SET body = zeroblob(length(body)) WHERE shard < 2048 AND key / 2304 = 4": 3,
		// This too keeps the checksums valid.
		"UPDATE segments SET latest = latest + (1 << 40), directory_sum = (directory_sum | (1 << 40)) - (directory_sum & (1 << 40)), " +
			"body_sum = (body_sum | (1 << 40)) - (body_sum & (1 << 40)) WHERE shard < 2048 AND key / 2304 = 4": 4,
		"UPDATE scopes SET account = 'another'": 1,
		fmt.Sprintf("UPDATE segments SET latest = %d, directory_sum = %d, body_sum = %d, directory = x'%x', body = x'%x' WHERE shard < 2048 AND key / 2304 = 6",
			seg.latestMilli, seg.directorySum, seg.bodySum, seg.directory, seg.body): 6,
	} {
		path, _ := auditedStore(t)
		tamper(t, path, statements)
		s := openAt(t, path)
		if _, err := s.Verify(t.Context(), nil); !errors.Is(err, ErrIndexDamaged) || !strings.HasSuffix(err.Error(), fmt.Sprint("position ", position)) {
			t.Errorf("got %v, want position %d", err, position)
		}
		must(t, s.Rebuild(t.Context()))
		_, err := s.Verify(t.Context(), nil)
		must(t, err)
	}
}

func TestRetraction(t *testing.T) {
	s := newStore(t)
	appendTo(t, s, "web", 1, 2, 3)
	appendTo(t, s, "web", 3, 4)
	if done, err := s.Retract(t.Context(), 1, "wrong"); err != nil || done != (Retraction{Import: 1, Withdrawn: 2, Kept: 1, Position: 5}) {
		t.Fatalf("got %+v, %v", done, err)
	}
	expectSeconds(t, present(t, s), 3, 4)
	for id, want := range map[int64]error{1: ErrRetracted, 9: ErrNoImport} {
		if _, err := s.Retract(t.Context(), id, "again"); !errors.Is(err, want) {
			t.Errorf("import %d gives %v", id, err)
		}
	}
	appendTo(t, s, "web", 1)
	_, err := s.Retract(t.Context(), 2, "wrong too")
	must(t, err)
	expectSeconds(t, present(t, s), 1)

	before, err := present(t, s).AtPosition(4)
	must(t, err)
	expectSeconds(t, before, 1, 2, 3, 4)
}
