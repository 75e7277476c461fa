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
func DidYouMean(typed string, known []string) string {
	best := 1 + len(typed)/4 + min(1, len(typed)/4)
	var nearest []string
	for _, name := range known {
		lower := strings.ToLower(name)
		distance := best + 1
		if len(typed) > 2 && strings.Contains(lower, typed) {
			distance = 2
		}
		if max(len(name)-len(typed), len(typed)-len(name)) <= best {
			distance = min(distance, levenshtein.ComputeDistance(typed, lower))
		}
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
