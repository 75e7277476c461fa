// Package suggest offers known names for a mistyped one.
package suggest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

const maxOffered = 3

// DidYouMean returns a clause for the end of an error that offers the known names nearest to typed, or "" if none is near.
// typed is in lower case.
func DidYouMean(typed string, known []string) string {
	best := 1 // the most edits that are near: one for a very short name, and else two and a quarter of its length
	if len(typed) >= 4 {
		best = 2 + len(typed)/4
	}
	var nearest []string
	for _, name := range known {
		distance := distanceUpTo(best+1, typed, strings.ToLower(name))
		if distance < best {
			best = distance
			nearest = nil
		}
		quoted := fmt.Sprintf("%q", name)
		if distance == best && len(nearest) < maxOffered && !slices.Contains(nearest, quoted) {
			nearest = append(nearest, quoted)
		}
	}
	if nearest == nil {
		return ""
	}
	return "; did you mean " + strings.Join(nearest, " or ") + "?"
}

// distanceUpTo counts the edits from typed to name, up to a limit. A part of a name counts as two edits at most.
func distanceUpTo(limit int, typed, name string) int {
	if len(typed) > 2 && strings.Contains(name, typed) {
		limit = min(limit, 2)
	}
	if max(len(name)-len(typed), len(typed)-len(name)) >= limit {
		return limit // each missing letter is an edit
	}
	return min(limit, levenshtein.ComputeDistance(typed, name))
}
