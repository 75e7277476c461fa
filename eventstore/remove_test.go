package eventstore_test

import (
	"bytes"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"tidemark/eventstore"
	"tidemark/ingest"
	"tidemark/test/harness"
)

const secret = "Zq7xK9vW3pL5mN8r"

// pollWith returns a list of three pools, of which the second has a formula.
func pollWith(formula string) string {
	var pools []string
	for i, formula := range []string{"$TargetDedicatedNodes=1", formula, "$TargetDedicatedNodes=3"} {
		pools = append(pools, fmt.Sprintf(`{"id":"p%d","url":"https://main.westus.batch.azure.com/pools/p%[1]d","allocationState":"steady",`+
			`"currentDedicatedNodes":1,"targetDedicatedNodes":1,"enableAutoScale":true,"autoScaleFormula":%q}`, i, formula))
	}
	return `{"value":[` + strings.Join(pools, ",") + `]}`
}

// loadPolls loads a poll with the secret, which becomes a key row, and then some that rest on it.
func loadPolls(site *harness.Site) (accepted int64) {
	for minute := range 6 {
		formula := "$TargetDedicatedNodes=2"
		if minute == 0 {
			formula = "//" + secret
		}
		accepted += site.Load(pollWith(formula), ingest.Options{At: fmt.Sprintf("2026-03-01T10:%d0:00Z", minute)}).Accepted
	}
	return accepted
}

func filesHaveSecret(t *testing.T, store string) bool {
	paths, err := filepath.Glob(store + "*")
	harness.Must(t, err)
	for _, path := range paths {
		content, err := os.ReadFile(path)
		harness.Must(t, err)
		if bytes.Contains(content, []byte(secret)) {
			return true
		}
	}
	return false
}

func erasePositions(site *harness.Site, positions ...int64) {
	site.Helper()
	plan, err := site.View().Log.PlanErasure(site.Context(), eventstore.RangesOf(positions))
	harness.Must(site, err)
	_, err = site.Store.Remove(site.Context(), plan, "a test")
	harness.Must(site, err)
}

func TestErasureLeavesTheTextNowhereAndTheRestAsItWas(t *testing.T) {
	site := harness.New(t)
	loadPolls(site)
	site.Ask("pools") // fills the cache
	earlier := site.View().Log
	checkpoint, err := earlier.Checkpoint()
	harness.Must(t, err)
	want := site.Lines("events --position 1,3-24", "position source line record")
	if !filesHaveSecret(t, site.Path) {
		t.Fatal("the test cannot see the secret")
	}

	erasePositions(site, 2)
	if filesHaveSecret(t, site.Path) {
		t.Error("a file has the secret")
	}
	harness.Same(t, "the other events", site.Lines("events", "position source line record"), want)
	text := fmt.Sprint(site.Ask("pools --to 2026-03-01T10:05:00Z"), site.Ask("pools --known-at 4"))
	if strings.Contains(text, secret) {
		t.Error("an answer has the secret: ", text)
	}
	_, err = earlier.Records(2, eventstore.WithText, func(*eventstore.Record) bool { return true })
	if !errors.Is(err, eventstore.ErrRemovedMeanwhile) {
		t.Errorf("a view from before gives %v", err)
	}
	late := &eventstore.DerivedUpdate{Put: []eventstore.Derived{{Series: "late", Position: earlier.Position(), Body: []byte(secret)}}}
	err = site.Store.UpdateDerived(t.Context(), late)
	if !errors.Is(err, eventstore.ErrOvertaken) {
		t.Errorf("storing what was made from a view from before gives %v", err)
	}
	if loadPolls(site) != 0 || filesHaveSecret(t, site.Path) {
		t.Error("the event came back")
	}
	_, err = site.Store.Verify(t.Context(), &checkpoint)
	harness.Must(t, err)
}

// Whatever is erased, in whatever order, the rest stays, is counted, and can be proven.
func TestErasuresInAnyOrder(t *testing.T) {
	for seed := range uint64(3) {
		site := harness.New(t)
		standing := loadPolls(site)
		_, err := site.Store.Retract(t.Context(), 3, "a test")
		harness.Must(t, err)
		order := rand.New(rand.NewPCG(seed, 0)).Perm(int(standing))
		for ; len(order) > 0; order = order[6:] {
			var positions []int64
			for _, i := range order[:6] {
				positions = append(positions, int64(i+1))
			}
			var want []string
			for _, row := range site.Ask("events") {
				if !eventstore.RangesOf(positions).Contains(positionOf(t, row)) {
					want = append(want, row.Pick("position", "record"))
				}
			}
			erasePositions(site, positions...)
			site.Expect("events", "position record", want...)
			count, _ := site.View().Log.StandingEvents()
			if count != int64(len(want)) {
				t.Errorf("%d events stand, want %d", count, len(want))
			}
			proveAll(site)
		}
	}
}

func positionOf(tb testing.TB, row harness.Row) (position int64) {
	_, err := fmt.Sscan(row["position"], &position)
	harness.Must(tb, err)
	return position
}

// proveAll also checks that no proof holds once a byte of it is changed.
func proveAll(site *harness.Site) {
	checkpoint, err := site.Store.Verify(site.Context(), nil)
	harness.Must(site, err)
	for _, row := range site.Ask("events") {
		proof, err := site.View().Log.Prove(positionOf(site, row), checkpoint)
		harness.Must(site, err)
		proven, _, err := proof.Check(checkpoint)
		if err != nil || proven.Record != row["record"] {
			site.Fatalf("the proof of %v gives %v, %v", row, proven, err)
		}
		for _, part := range []*eventstore.ProvenRow{&proof.Row, proof.KeyRow, proof.Removal} {
			for i := 0; part != nil && i < len(part.Leaf); i += 23 {
				part.Leaf[i] ^= 1
				_, _, err := proof.Check(checkpoint)
				if !errors.Is(err, eventstore.ErrNotProven) {
					site.Fatalf("a changed proof gives %v", err)
				}
				part.Leaf[i] ^= 1
			}
		}
	}
}

func execOn(t *testing.T, path, statements string) {
	db, err := sql.Open("sqlite3", path)
	harness.Must(t, err)
	_, err = db.Exec(statements)
	harness.Must(t, errors.Join(err, db.Close()))
}

// A row that is put back as an earlier removal left it matches both its hashes, and is damage all the same.
func TestARewriteThatNoRemovalVouchesForIsDamage(t *testing.T) {
	site := harness.New(t)
	loadPolls(site)
	erasePositions(site, 21)
	site.Close()
	execOn(t, site.Path, "CREATE TABLE saved AS SELECT * FROM log WHERE seq = 12")
	site.Restart()
	erasePositions(site, 22)
	site.Close()
	execOn(t, site.Path, `DROP TRIGGER log_no_update;
		UPDATE log SET (newest, source, note, hash, facts, records) =
		(SELECT newest, source, note, hash, facts, records FROM saved) WHERE seq = 12`)
	site.Restart()
	_, err := site.Store.Verify(t.Context(), nil)
	if !errors.As(err, new(eventstore.Damages)) {
		t.Fatalf("verify gives %v", err)
	}
	plan, err := site.View().Log.PlanErasure(t.Context(), eventstore.RangesOf([]int64{2}))
	harness.Must(t, err)
	_, err = site.Store.Remove(t.Context(), plan, "it would vouch for the damage")
	if !errors.As(err, new(eventstore.Damages)) {
		t.Errorf("a removal gives %v", err)
	}
}

func TestOpeningFinishesARemovalThatWasCutShort(t *testing.T) {
	site := harness.New(t)
	loadPolls(site)
	erasePositions(site, 2)
	site.Close()
	execOn(t, site.Path, `PRAGMA secure_delete = OFF; CREATE TABLE unscrubbed (id);
		CREATE TABLE freed AS SELECT '`+secret+`' AS text; DROP TABLE freed`)
	if !filesHaveSecret(t, site.Path) {
		t.Fatal("no free page has the secret")
	}
	site.Restart()
	if filesHaveSecret(t, site.Path) {
		t.Error("a file has the secret")
	}
}
