package objectstore

import (
	"path"
	"strings"
	"time"
)

const (
	// settleTime is how long a document must stay the same before it counts as written.
	settleTime = time.Second
	// tableSettleTime is longer, since a table that is cut in mid-row can still look whole.
	tableSettleTime = 5 * time.Second
	// maxUnsettled is how long an object that never stops changing may keep its events out.
	maxUnsettled = 5 * time.Minute
)

// change is when an object was first seen to have changed, and when it was first seen in its present version.
type change struct {
	version     string
	first, last time.Time
}

// settled reports whether an object that can only be read whole seems to be written.
func (s *scanner) settled(object Object) bool {
	wait := settleTime
	extension := strings.ToLower(path.Ext(object.Name))
	if extension == ".csv" || extension == ".tsv" {
		wait = tableSettleTime
	}
	seen, known := s.changing[object.ID]
	if !known {
		seen.first = time.Now()
	}
	if seen.version != object.Version {
		seen.version = object.Version
		seen.last = time.Now()
	}
	if time.Since(object.Modified) < wait && time.Since(seen.last) < wait && time.Since(seen.first) < maxUnsettled {
		s.changing[object.ID] = seen
		return false
	}
	delete(s.changing, object.ID)
	return true
}
