package projections_test

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow/go/v15/arrow"

	"tidemark/ingest"
	"tidemark/internal/simulate"
	"tidemark/projections"
	"tidemark/projections/table"
	"tidemark/projections/tables"
	"tidemark/test/harness"
)

// load stores one row of the log, with an event of the pool for each of the minutes.
func load(s *harness.Site, pool string, minutes ...int) {
	var text strings.Builder
	for _, minute := range minutes {
		fmt.Fprintf(&text, `{"id":%q,"currentDedicatedNodes":1,"targetDedicatedNodes":1,`+
			`"startTime":"2026-03-01T10:%02[2]d:00Z","endTime":"2026-03-01T10:%02[2]d:30Z","resultCode":"Success"}`+"\n", pool, minute)
	}
	s.Load(text.String(), ingest.Options{})
}

// pageOfEvents returns the positions on a page. The anchor is nil for the present.
func pageOfEvents(s *harness.Site, flags string, anchor *projections.Anchor, from table.PageCursor) (
	positions []string, next *table.PageCursor, answer *tables.Answer,
) {
	request, err := tables.Parse(s.Reader, tables.Events.Params, harness.Params(strings.Fields(flags)), anchor)
	harness.Must(s, err)
	answer, err = tables.Events.Answer(s.Context(), request)
	harness.Must(s, err)
	next, err = answer.Page(s.Context(), from, 3, func(record arrow.Record) error {
		column := record.Column(record.Schema().FieldIndices("position")[0])
		for row := range column.Len() {
			positions = append(positions, column.ValueStr(row))
		}
		return nil
	})
	harness.Must(s, err)
	return positions, next, answer
}

func TestACursorOutlastsAPoolThatGrowsTooLargeToLookUp(t *testing.T) {
	projections.SetFewEvents(t, 10)
	for _, flags := range []string{"--pool web", "--pool web --sort -position", "--pool web --sort -at"} {
		s := harness.New(t)
		for minute := 0; minute < 8; minute += 2 {
			load(s, "other", minute)
			load(s, "web", minute, minute+1)
		}
		want := s.Lines("events "+flags, "position")
		anchor := s.View().Anchor()
		got, next, _ := pageOfEvents(s, flags, nil, table.PageCursor{})
		load(s, "web", 20, 21, 22, 23, 24)
		s.Restart()
		for next != nil {
			var page []string
			page, next, _ = pageOfEvents(s, flags, &anchor, *next)
			got = append(got, page...)
		}
		harness.Same(t, flags, got, want)
	}
}

func TestEventsByPositionAreThoseOfTheLogAndAreCounted(t *testing.T) {
	s := harness.New(t)
	load(s, "a", 1, 2, 3)
	load(s, "b", 1, 2)
	load(s, "c", 1, 2, 3, 4)
	_, err := s.Store.Retract(t.Context(), 2, "wrong")
	harness.Must(t, err)
	load(s, "b", 2, 3)
	for position := range s.View().Log.Position() + 1 {
		for _, filter := range []string{"", "--pool c", "--standing withdrawn", "--to 2026-03-01T10:03:00Z", "--import 3"} {
			flags := filter + " --known-at " + strconv.FormatInt(position, 10)
			want := s.Lines("events "+flags, "position")
			for _, sort := range []string{"position", "-position"} {
				sorted := flags + " --sort " + sort
				harness.Same(t, sorted, s.Lines("events "+sorted, "position"), want)
				_, _, answer := pageOfEvents(s, sorted, nil, table.PageCursor{})
				if answer.Total() != len(want) {
					t.Errorf("%s has a total of %d for %d rows", sorted, answer.Total(), len(want))
				}
				slices.Reverse(want)
			}
		}
	}
}

// The index narrows down the rows that are read, also for a poll that shows a transition of long before.
func TestEventsOfAWindowOrAPoolAreThoseOfTheWholeLog(t *testing.T) {
	s := harness.New(t)
	start := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)
	period := simulate.Period{From: start, To: start.Add(48 * time.Hour)}
	run := simulate.Account{Seed: 1, Name: "render", Period: period, FixedPools: 4, Log: true, PollEvery: 2 * time.Hour}.Simulate()
	var log strings.Builder
	for _, record := range run.Records {
		fmt.Fprintln(&log, record)
	}
	harness.Must(t, simulate.Work{Seed: 1, Pools: 2, Tasks: 40, JobTasks: 2, Start: start}.Write(&log))
	s.Load(log.String(), ingest.Options{})
	for _, poll := range run.Polls {
		s.Load(poll.String(), ingest.Options{At: poll.At.Format(time.RFC3339)})
	}
	_, err := s.Store.Retract(t.Context(), 5, "wrong")
	harness.Must(t, err)

	const both = "events --standing standing,withdrawn"
	const columns = "at pool position record fact"
	// Times with and without a fraction of a second do not compare as text, but their hours do. An undated event's is the earliest.
	hourOf := func(at string) string {
		hour, _, _ := strings.Cut(at, ":")
		return hour
	}
	all := s.Lines(both, columns)
	for from := start.Add(-48 * time.Hour); from.Before(period.To); from = from.Add(12 * time.Hour) {
		first := from.Format(time.RFC3339)
		end := from.Add(14 * time.Hour).Format(time.RFC3339)
		for _, pool := range []string{"", "standing", "fixed-*", "WORK-1"} {
			want := slices.DeleteFunc(slices.Clone(all), func(line string) bool {
				fields := strings.Fields(line)
				matches, _ := path.Match(strings.ToLower(pool), fields[1])
				hour := hourOf(fields[0])
				return hour < hourOf(first) || hour >= hourOf(end) || pool != "" && !matches
			})
			question := both + " --from " + first + " --to " + end
			if pool != "" {
				question += " --pool " + pool
			}
			harness.Same(t, question, s.Lines(question, columns), want)
			slices.Reverse(want)
			harness.Same(t, question+", newest first", s.Lines(question+" --sort -position", columns), want)
		}
	}
}
