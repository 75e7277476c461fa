package log

import (
	"errors"
	"fmt"
	"strings"

	"tidemark/eventstore/internal/ranges"
)

// Damage is a row of the log that is not as it was written.
type Damage struct {
	Row int64
	// Positions are the ones affected. The range is empty for a row that held no event.
	Positions ranges.Range
	Cause     string
}

func (d *Damage) Error() string {
	first := d.Positions[0]
	last := d.Positions[1]
	where := fmt.Sprintf("positions %d to %d", first, last)
	if first >= last {
		where = fmt.Sprintf("position %d", first)
	}
	return fmt.Sprintf("the log is damaged at %s: row %d %s", where, d.Row, d.Cause)
}

// Damages lists damage in the order of the log.
type Damages []*Damage

func (ds Damages) Error() string {
	const shown = 10
	var lines []string
	for _, d := range ds[:min(len(ds), shown)] {
		lines = append(lines, d.Error())
	}
	if len(ds) > shown {
		lines = append(lines, fmt.Sprintf("and at %d more places", len(ds)-shown))
	}
	return strings.Join(lines, "\n")
}

// Collect adds err to the list if it is a Damage, and returns any other error.
func (ds *Damages) Collect(err error) error {
	damage, isDamage := errors.AsType[*Damage](err)
	if isDamage {
		*ds = append(*ds, damage)
		return nil
	}
	return err
}

// Err returns the list as an error, or nil if it is empty.
func (ds Damages) Err() error {
	if len(ds) == 0 {
		return nil
	}
	return ds
}
