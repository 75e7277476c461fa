//go:build e2e

package e2e

import (
	"slices"

	"tidemark/test/harness"
)

// checkErasure follows a fault in the erasure of the import of the rest. Once that is made, no file has the name of its log.
func checkErasure(s *scene, acknowledged bool) {
	s.expect("all or nothing is erased", s.part, s.full)
	if !acknowledged && !slices.Equal(answers(s.T, s.dir), s.part) {
		tidemark(s.T, s.dir, "erase", "--import", "2", "--reason", "test")
	}
	s.expect("after the erasure", s.part)
	expectInNoFile(s.T, s.dir, "rest.jsonl")
}

// pruning drops all of a scene's history that can go.
var pruning = []string{"prune", "--before", "2026-04-01", "--reason", "test"}

func checkPruning(s *scene, acknowledged bool) {
	asFaultLeftIt := answers(s.T, s.dir)
	if !acknowledged && slices.Equal(asFaultLeftIt, s.part) {
		tidemark(s.T, s.dir, pruning...)
	}
	if slices.Equal(s.pruned, s.part) {
		s.Fatal("the pruning drops nothing")
	}
	harness.Same(s, "all or nothing is pruned", answers(s.T, s.dir), s.pruned)
}
