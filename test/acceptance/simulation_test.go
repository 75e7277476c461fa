package acceptance

import (
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"tidemark/internal/simulate"
	"tidemark/test/harness"
)

// filesByFolder lists the demo's inputs by their top folder, so that each system is picked as often.
func filesByFolder(t *testing.T, dir string) (folders [][]string) {
	entries, err := os.ReadDir(dir)
	harness.Must(t, err)
	for _, entry := range entries {
		var files []string
		harness.Must(t, filepath.WalkDir(filepath.Join(dir, entry.Name()), func(path string, file fs.DirEntry, err error) error {
			if err == nil && !file.IsDir() {
				files = append(files, path)
			}
			return err
		}))
		folders = append(folders, files)
	}
	return folders
}

// TestSimulation puts one store through disorder, duplicates, retractions, restarts and rebuilds.
// It must then agree with a new store that gets only the standing loads, in another order, and
// for the Batch log with the model.
func TestSimulation(t *testing.T) {
	const span = 72 * time.Hour
	inputs := t.TempDir()
	harness.Must(t, simulate.WriteDemo(inputs, epoch.Add(span)))
	folders := filesByFolder(t, inputs)
	questions := []string{"pools", "sizes", "nodes", "resizes", "durations --by system", "usage --by pool,day", "findings", "coverage"}

	eachSeed(t, func(t *testing.T, seed uint64) {
		random := rand.New(rand.NewPCG(seed, 3))
		lines := lossyLog(seed, span)
		site := harness.New(t)
		standing := map[int64]delivery{}
		var delivered []delivery
		deliver := func(d delivery) {
			standing[d.loadInto(site).Import] = d
			delivered = append(delivered, d)
		}
		for step := 1; step <= 120; step++ {
			imports := slices.Sorted(maps.Keys(standing))
			action := random.IntN(20)
			switch {
			case action < 9:
				files := folders[random.IntN(len(folders))]
				deliver(delivery{path: files[random.IntN(len(files))]})
			case action < 13 || len(imports) == 0:
				deliver(delivery{records: lines[random.IntN(len(lines)-40):][:1+random.IntN(40)]})
			case action < 15:
				deliver(delivered[random.IntN(len(delivered))])
			case action < 17:
				id := imports[random.IntN(len(imports))]
				_, err := site.Store.Retract(t.Context(), id, "simulated")
				harness.Must(t, err)
				delete(standing, id)
			case action == 17:
				site.Restart()
			case action == 18:
				harness.Must(t, site.Store.Rebuild(t.Context()))
			default:
				site.Ask("state") // fills the cache
			}
			if step%60 > 0 {
				continue
			}
			loads := inOrder(standing)
			slices.Reverse(loads)
			fresh := siteWith(t, loads...)
			harness.Same(t, fmt.Sprint("step ", step), site.Tables(questions...), fresh.Tables(questions...))
			m := modelOf(loads...)
			var names []string
			for _, pool := range m.pools {
				names = append(names, pool.name)
			}
			checkAgainstModel(site, m, random, fromEpoch(span), " --pool "+strings.Join(append(names, "none"), " --pool "))
			_, err := site.Store.Verify(t.Context(), nil)
			harness.Must(t, err)
		}
	})
}
