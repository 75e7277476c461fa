// Package harness gives tests a real store in a temporary folder, with the ordinary ways in and out.
package harness

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
	"tidemark/ingest"
	"tidemark/projections"
	"tidemark/projections/output"
	"tidemark/projections/period"
	"tidemark/projections/table"
	"tidemark/projections/tables"
)

// Site is a store with a pipeline and a reader. Its methods fail the test on any error.
type Site struct {
	testing.TB
	Path     string
	Store    *eventstore.Store
	Pipeline *ingest.Pipeline
	Reader   *projections.Reader
}

// ShortPeriods gives even the few events of a test stored periods.
var ShortPeriods = period.Lengths{Events: 24, Step: 4, Lag: 10 * event.Minute}

// New returns a site with an empty store.
func New(tb testing.TB) *Site { return At(tb, filepath.Join(tb.TempDir(), "test.db")) }

// At opens, or creates, the store at path.
func At(tb testing.TB, path string) *Site {
	s := &Site{TB: tb, Path: path}
	s.open()
	tb.Cleanup(s.Close)
	return s
}

// Must fails the test if err is not nil.
func Must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// Eventually waits until holds is true. Its deadline only keeps a test from hanging.
func Eventually(tb testing.TB, what string, holds func() bool) {
	tb.Helper()
	deadline := time.Now().Add(3 * time.Minute)
	for !holds() {
		if time.Now().After(deadline) {
			tb.Fatal("never: " + what)
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func (s *Site) open() {
	var err error
	s.Store, err = eventstore.OpenOrCreate(s.Path)
	Must(s, err)
	s.Pipeline = ingest.NewPipeline(s.Store)
	// Keeping histories, as a server does, makes every test also one of the cache and of stored periods.
	s.Reader = projections.NewReader(s.Store, projections.Config{CacheBytes: 128 << 20, Periods: ShortPeriods})
}

// Close closes the store, if it is open.
func (s *Site) Close() {
	if s.Store != nil {
		Must(s, s.Store.Close())
		s.Store = nil
	}
}

// Restart forgets everything that is not on disk.
func (s *Site) Restart() {
	s.Close()
	s.open()
}

func (s *Site) load(options ingest.Options, read func(*ingest.Load) error) ingest.Summary {
	s.Helper()
	load, err := s.Pipeline.Begin(s.Context(), "test", options)
	Must(s, err)
	readErr := read(load)
	summary, err := load.Finish()
	Must(s, cmp.Or(err, readErr))
	Must(s, s.Reader.CatchUp(s.Context()))
	return summary
}

// Load loads text as the content of one file.
func (s *Site) Load(text string, options ingest.Options) ingest.Summary {
	s.Helper()
	return s.load(options, func(l *ingest.Load) error { return l.ReadUpload("input", strings.NewReader(text)) })
}

// Pipe loads text as standard input.
func (s *Site) Pipe(text string, options ingest.Options) ingest.Summary {
	s.Helper()
	return s.load(options, func(l *ingest.Load) error { return l.ReadStream("stdin", strings.NewReader(text)) })
}

// LoadPath loads a file or a folder.
func (s *Site) LoadPath(path string, options ingest.Options) ingest.Summary {
	s.Helper()
	return s.load(options, func(l *ingest.Load) error { return l.ReadPath(path) })
}

// View returns the present view.
func (s *Site) View() *projections.View {
	s.Helper()
	view, err := s.Reader.Present()
	Must(s, err)
	return view
}

// Row has a row's values as CSV spells them, by column. Null is "".
type Row map[string]string

// Pick joins some of the row's values with spaces, and spells null as "-".
func (r Row) Pick(columns ...string) string {
	values := make([]string, len(columns))
	for i, column := range columns {
		value, ok := r[column]
		values[i] = cmp.Or(value, "-")
		if !ok {
			values[i] = "(no column " + column + ")"
		}
	}
	return strings.Join(values, " ")
}

// Params turns the words "--known-at 7" into the parameter known_at.
func Params(words []string) url.Values {
	params := url.Values{}
	for i := 0; i+1 < len(words); i += 2 {
		params.Add(strings.ReplaceAll(strings.TrimPrefix(words[i], "--"), "-", "_"), words[i+1])
	}
	return params
}

// Ask answers a question that is spelled as on the command line: "state --pool web".
func (s *Site) Ask(question string) []Row {
	s.Helper()
	words := strings.Fields(question)
	t := tables.Named(words[0])
	request, err := tables.Parse(s.Reader, t.Params, Params(words[1:]), nil)
	Must(s, err)
	answer, err := t.Answer(s.Context(), request)
	Must(s, err)
	var out bytes.Buffer
	_, err = output.CSV.Write(s.Context(), &out, answer.Rows, table.PageCursor{}, 0)
	Must(s, err)
	return ParseCSV(s, out.String())
}

// ParseCSV reads a table with a header.
func ParseCSV(tb testing.TB, text string) []Row {
	tb.Helper()
	records, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	Must(tb, err)
	rows := make([]Row, len(records)-1)
	for i, record := range records[1:] {
		rows[i] = Row{}
		for column, name := range records[0] {
			rows[i][name] = record[column]
		}
	}
	return rows
}

// Lines answers a question as one line per row, of the columns named with spaces between.
func (s *Site) Lines(question, columns string) []string {
	s.Helper()
	var lines []string
	for _, row := range s.Ask(question) {
		lines = append(lines, row.Pick(strings.Fields(columns)...))
	}
	return lines
}

// Expect fails the test unless Lines gives want.
func (s *Site) Expect(question, columns string, want ...string) {
	s.Helper()
	Same(s, question+" ("+columns+")", s.Lines(question, columns), want)
}

// Same fails the test at the first line in which got and want differ.
func Same(tb testing.TB, what string, got, want []string) {
	tb.Helper()
	line := func(lines []string, i int) string {
		if i < len(lines) {
			return lines[i]
		}
		return "(nothing)"
	}
	for i := range max(len(got), len(want)) {
		if line(got, i) != line(want, i) {
			tb.Fatalf("%s: row %d of %d (want %d):\n got: %s\nwant: %s", what, i+1, len(got), len(want), line(got, i), line(want, i))
		}
	}
}

// WithoutEvidence spells rows without the positions in them, which depend on the order of loading.
func WithoutEvidence(table string, rows []Row) (lines []string) {
	for _, row := range rows {
		for _, column := range []string{"event", "events", "start_event", "complete_event"} {
			delete(row, column)
		}
		lines = append(lines, fmt.Sprint(table, row))
	}
	return lines
}

// Tables returns the rows of the questions, without their evidence.
func (s *Site) Tables(questions ...string) (lines []string) {
	s.Helper()
	for _, question := range questions {
		lines = append(lines, WithoutEvidence(strings.Fields(question)[0], s.Ask(question))...)
	}
	return lines
}
