package eventstore

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"tidemark/eventstore/internal/log"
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
	must(t, errors.Join(err, s.Close()))
	if verified != checkpoint {
		t.Fatalf("Verify gives %v, and Checkpoint %v", verified, checkpoint)
	}
	return s.path, checkpoint
}

func TestAnyChangeToTheLogFailsVerify(t *testing.T) {
	const columns = "seq kind import position count recorded_at newest source note hash facts records"
	firstPosition := []int64{1: 1, 1, 3, 3, 5, 5, 7} // that a row holds or precedes
	tests := map[string]int64{
		"UPDATE log SET seq = -seq WHERE seq IN (2, 6); UPDATE log SET seq = 8 + seq WHERE seq < 0": 1,
		"UPDATE log SET facts = (SELECT facts FROM log WHERE seq = 2) WHERE seq = 6":                5,
	}
	changes := map[string]string{"seq": "100", "hash": "zeroblob(32)", "facts": "facts || x'00'", "records": "records || x'00'"}
	for seq := 1; seq < len(firstPosition); seq++ {
		tests[fmt.Sprint("DELETE FROM log WHERE seq = ", seq)] = firstPosition[seq]
		for column := range strings.SplitSeq(columns, " ") {
			change := changes[column]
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
			known, _ := s.KnownDamage()
			if len(known) == 0 || s.Rebuild(t.Context()) == nil {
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
			e, err := log.ReadEntry(s.reads, 2)
			must(t, errors.Join(err, s.Close()))
			e.Source = "forged"
			e.Seal()
			tamper(t, path, fmt.Sprintf("UPDATE log SET source = 'forged', hash = x'%x' WHERE seq = 2", e.Hash))
		},
	} {
		path, checkpoint := auditedStore(t)
		forge(t, path)
		s := openAt(t, path)
		must(t, s.Rebuild(t.Context()))
		_, err := s.Verify(t.Context(), nil)
		must(t, err)
		_, err = s.Verify(t.Context(), &checkpoint)
		if !errors.Is(err, ErrNotExtended) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v", want, err)
		}
	}
}

func TestAGrownLogExtendsItsCheckpoints(t *testing.T) {
	s := newStore(t)
	var checkpoints []Checkpoint
	for second := 1; second < 140; second++ {
		checkpoint, err := present(t, s).Checkpoint()
		must(t, err)
		checkpoint, err = ParseCheckpoint(checkpoint.String())
		must(t, err)
		checkpoints = append(checkpoints, checkpoint)
		appendTo(t, s, "web", second)
	}
	for _, i := range []int{0, 1, 2, 3, 31, 32, 33, 64, 96, 97, 128, 138} { // around the sizes whose hashes are stored
		_, err := s.Verify(t.Context(), &checkpoints[i])
		must(t, err)
	}
}

// Parts of another store's index have valid checksums, so no reader would notice them.
func TestVerifyComparesTheIndexWithTheLog(t *testing.T) {
	fill := func(last int) string {
		s := newStore(t)
		appendTo(t, s, "db", 1, 2)
		appendTo(t, s, "web", 1, 2, last)
		for range 32 { // enough rows for a stored hash
			appendTo(t, s, "web", 1)
		}
		must(t, s.Close())
		return s.path
	}
	other := fill(99)
	replace := func(table, where string) string {
		return fmt.Sprintf("DELETE FROM %[1]s WHERE %[2]s; INSERT INTO %[1]s SELECT * FROM other.%[1]s WHERE %[2]s;", table, where)
	}
	for _, test := range []struct{ statements, want string }{
		{replace("segments", "shard < 2048") + replace("shards", "shard < 2048"), "first at position 5"},
		{replace("segments", "shard >= 2048") + replace("shards", "shard >= 2048"), "when each account was heard from"},
		{replace("spans", "true"), "the times of its rows"},
		{replace("tree", "true"), "the hashes of its tree"},
		{fmt.Sprint("UPDATE segments SET body = zeroblob(length(body)) WHERE shard = ", ShardOf("web")), "first at position 3"},
		{"UPDATE shards SET directory = x'00'", "first at position 1"},
	} {
		path := fill(3)
		tamper(t, path, fmt.Sprintf("ATTACH 'file:%s' AS other; %s", url.PathEscape(other), test.statements))
		s := openAt(t, path)
		_, err := s.Verify(t.Context(), nil)
		if !errors.Is(err, ErrIndexDamaged) || !strings.HasSuffix(err.Error(), test.want) {
			t.Errorf("got %v, want %s", err, test.want)
		}
		must(t, s.Rebuild(t.Context()))
		_, err = s.Verify(t.Context(), nil)
		must(t, err)
	}
}

func TestACheckpointDoesNotRestOnADamagedStoredHash(t *testing.T) {
	s := newStore(t)
	for second := range 70 {
		appendTo(t, s, "web", second+1)
	}
	want, err := s.Verify(t.Context(), nil)
	must(t, errors.Join(err, s.Close()))
	for _, statements := range []string{"", "UPDATE tree SET hash = zeroblob(32)", "DELETE FROM tree", "DROP TABLE tree"} {
		tamper(t, s.path, statements)
		got, err := present(t, openAt(t, s.path)).Checkpoint()
		if err != nil || got != want {
			t.Errorf("after %q the checkpoint is %v: %v", statements, got, err)
		}
	}
}

func TestRetraction(t *testing.T) {
	s := newStore(t)
	appendTo(t, s, "web", 1, 2, 3)
	appendTo(t, s, "web", 3, 4)
	done, err := s.Retract(t.Context(), 1, "wrong")
	if err != nil || done != (Retraction{Import: 1, Withdrawn: 2, Kept: 1, Position: 5}) {
		t.Fatalf("got %+v, %v", done, err)
	}
	expectSeconds(t, present(t, s), 3, 4)
	for id, want := range map[int64]error{1: ErrRetracted, 9: ErrNoImport} {
		_, err := s.Retract(t.Context(), id, "again")
		if !errors.Is(err, want) {
			t.Errorf("import %d gives %v", id, err)
		}
	}
	appendTo(t, s, "web", 1)
	_, err = s.Retract(t.Context(), 2, "wrong too")
	must(t, err)
	expectSeconds(t, present(t, s), 1)

	before, err := present(t, s).AtPosition(4)
	must(t, err)
	expectSeconds(t, before, 1, 2, 3, 4)
}
