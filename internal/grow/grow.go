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

// IsOversized reports whether a slice has room for more than so many elements, and uses only a small part of that.
// Such memory should not be pooled: where a few large users share a pool with many small ones, each small one would come to hold it.
func IsOversized[E any](s []E, small int) bool { return cap(s) > small && cap(s) > 4*len(s) }
