package ingest_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"testing"

	"tidemark/eventstore/event"
	"tidemark/ingest/container"
	"tidemark/ingest/record"
	"tidemark/ingest/system"
	"tidemark/projections/coverage"
	"tidemark/projections/history"
)

// FuzzRead reads each input as a stream and as a small file, and demands the same of both.
func FuzzRead(f *testing.F) {
	for system := range systems {
		for _, pack := range containers {
			f.Add([]byte(pack(recordsOf(f, system))))
		}
	}
	f.Add([]byte(`<Job Id="5" UnitType="Node"/>`))
	f.Fuzz(func(t *testing.T, input []byte) {
		if len(input) > 100<<10 {
			return // a stream's window could end inside a line, which changes only the words of a rejection
		}
		config := container.Config{IsColumn: record.IsColumn}
		streamed := &checkingSink{t: t, reader: system.NewReader()}
		streamErr := container.Read(bytes.NewReader(input), config, streamed)
		if streamErr != nil && streamErr.Error() == "" {
			t.Error("an error with no words")
		}
		measured := &checkingSink{t: t, reader: system.NewReader()}
		measuredErr := container.ReadBytes(input, config, measured)
		if !slices.Equal(streamed.outcomes, measured.outcomes) || fmt.Sprint(streamErr) != fmt.Sprint(measuredErr) {
			t.Errorf("as a stream: %q, %v\nas a small file: %q, %v", streamed.outcomes, streamErr, measured.outcomes, measuredErr)
		}
	})
}

// checkingSink reads each record as a piece would, and checks what would be stored.
type checkingSink struct {
	t        *testing.T
	reader   *record.Reader
	outcomes []string
}

func (s *checkingSink) note(parts ...any) { s.outcomes = append(s.outcomes, fmt.Sprintln(parts...)) }

func (s *checkingSink) Reject(line int64, cause string) { s.note(line, cause) }
func (s *checkingSink) Partial(why string)              { s.note(why) }
func (s *checkingSink) Measure(data []byte) int         { return s.reader.Measure(data) }

func (s *checkingSink) Record(r container.Record) {
	given := &record.Given{Origin: record.Origin{Context: r.Context}, At: 1 << 50}
	var found []record.Found
	var err error
	if r.Measured {
		found, err = s.reader.ReadMeasured(given)
	} else {
		found, err = s.reader.Read(r.JSON, given)
	}
	s.note(r.Line, string(r.JSON), err)
	if errors.Is(err, record.ErrMalformed) && json.Valid(r.JSON) {
		s.t.Errorf("valid JSON is taken for malformed: %s", r.JSON)
	}
	var events []event.Event
	for _, f := range found {
		var e event.Event
		fact := event.Fact(event.Encode(nil, &f.Event))
		err := fact.Decode(&e)
		isOfPool := e.Kind.Family() == event.PoolEvents
		if err != nil || isOfPool && f.Subject.Pool == "" {
			s.t.Errorf("%+v would not be read back: %v", f, err)
		}
		isTask := e.Kind.Family() == event.Tasks // it is stored without its record
		stored := f.Record.AppendTo(nil)
		if f.Node == nil && !json.Valid(stored) && (!isTask || len(stored) > 0) {
			s.t.Errorf("the stored record is not JSON: %s", stored)
		}
		s.note(f.Subject, fact, string(stored))
		if !isTask {
			events = append(events, e)
		}
	}
	new(history.History).Fold(events, &coverage.Scope{}, history.Everything)
}
