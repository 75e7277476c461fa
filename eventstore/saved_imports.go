package eventstore

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"tidemark/eventstore/event"
	"tidemark/eventstore/internal/log"
)

// A poller adds rows to one import for years. So the imports' summaries are saved now and then, and are listed from there on.

const (
	savedImportsSeries = "imports"
	// saveImportsEvery is a number of rows whose headers take a few milliseconds to read.
	saveImportsEvery = 2048
)

// importsUpTo is the summaries of the imports after some rows of the log.
type importsUpTo struct {
	Mark    log.Mark
	Imports []*ImportSummary
}

// savedImports returns those that were saved, if the view has all their rows. Otherwise it returns those of no rows.
func (v *View) savedImports() (importsUpTo, error) {
	value, err := v.store.LastDerived(savedImportsSeries, event.Forever)
	if errors.Is(err, ErrDerivedDamaged) {
		return importsUpTo{}, nil
	}
	var saved importsUpTo
	if value == nil || value.Position > v.Position() || json.Unmarshal(value.Body, &saved) != nil || saved.Mark.Rows > v.Rows() {
		return importsUpTo{}, err
	}
	return saved, nil
}

// SaveImports keeps View.Imports quick however long the log is. It does nothing until enough rows have come.
func (s *Store) SaveImports(ctx context.Context) error {
	view, err := s.Present(nil)
	if err != nil {
		return err
	}
	// A value's time is here the number of its rows.
	savedRows, err := s.lastDerivedAt(savedImportsSeries)
	if err != nil {
		return err
	}
	imports, err := log.LastImport(s.reads)
	// Where most imports have few rows, their summaries take as long to read as the rows' headers.
	const rowsPerImport = 8
	if err != nil || view.Rows()-int64(savedRows) < max(saveImportsEvery, rowsPerImport*imports) {
		return err
	}
	saved, err := view.savedImports()
	if err != nil {
		return err
	}
	now, err := view.importsAfter(saved, nil)
	if err != nil {
		return err
	}
	body, _ := json.Marshal(now) // numbers and texts always marshal
	return s.UpdateDerived(ctx, &DerivedUpdate{
		Delete: []DerivedRange{{Series: savedImportsSeries, To: event.Forever}},
		Put:    []Derived{{Series: savedImportsSeries, At: event.Time(view.Rows()), Position: view.Position(), Body: body}},
	})
}

func (s *Store) lastDerivedAt(series string) (at event.Time, err error) {
	err = s.reads.QueryRow("SELECT coalesce(max(at), 0) FROM derived WHERE series = ?", series).Scan(&at)
	return at, err
}

// verifySavedImports compares them with the log.
func (s *Store) verifySavedImports() error {
	value, err := s.LastDerived(savedImportsSeries, event.Forever)
	if value == nil {
		return err
	}
	present, err := s.Present(nil)
	if err != nil {
		return err
	}
	differs := fmt.Errorf("%w: the saved list of imports differs from the log", ErrIndexDamaged)
	view, err := present.AtRow(int64(value.At), value.Position)
	if err != nil {
		return errors.Join(differs, err)
	}
	found, err := view.importsAfter(importsUpTo{}, nil)
	body, _ := json.Marshal(found) // numbers and texts always marshal
	if err == nil && !bytes.Equal(body, value.Body) {
		return differs
	}
	return err
}
