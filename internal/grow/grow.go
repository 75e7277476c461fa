// Package grow makes room in slices that get long.
package grow

import "slices"

// Doubled makes room for n more elements. Past a few hundred, append grows by only a quarter,
// and so copies a long slice five times over.
func Doubled[E any](s []E, n int) []E {
	if cap(s)-len(s) >= n {
		return s
	}
	return slices.Grow(s, n+len(s))
}
