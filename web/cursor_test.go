package web_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
	"tidemark/eventstore/price"
	"tidemark/ingest"
	"tidemark/ingest/pricefile"
	"tidemark/internal/simulate"
	"tidemark/projections/tables"
	"tidemark/test/harness"
	"tidemark/web"
)

type page struct {
	Rows     []json.RawMessage
	Position int64
	Next     string
	Total    int
}

func (p page) lines() (lines []string) {
	for _, row := range p.Rows {
		lines = append(lines, string(row))
	}
	return lines
}

// pagedQuestions has every table, plain and sorted, and the parameters that change how one is computed.
func pagedQuestions() []string {
	questions := []string{
		"sizes?step=6h&", "sizes?step=6h&sort=-max&", "usage?by=day,account&", "usage?by=day&sort=-node_hours&", "usage?sort=node_hours&",
		"usage?by=label:team,job,day&timezone=Asia/Tokyo&",
		"durations?by=day,direction&", "findings?sort=-severity&", "resizes?from=2d&", "state?known_at=1500&", "events?pool=render-*&",
		"events?pool=web&", "events?sort=-position&", "events?sort=record&import=1&", "events?standing=standing,withdrawn&from=2d&",
	}
	for _, t := range tables.All {
		fields := t.Shapes[len(t.Shapes)-1].Fields
		questions = append(questions, t.Name+"?", t.Name+"?sort=-"+fields[2].Name+"&")
	}
	return questions
}

func TestPagesBelongToOnePositionWhateverIsWritten(t *testing.T) {
	const rounds = 4
	s := start(t, web.Config{})
	s.Load(fleet(t, 1, 2000, 30), ingest.Options{})
	s.Load(complete("web", 1)+complete("web", 2)+complete("web", 3)+"{]\n{]\n", ingest.Options{})
	var scaled strings.Builder
	twoDaysAgo := time.Now().AddDate(0, 0, -2).Truncate(time.Second)
	_, err := simulate.Scaled{Start: twoDaysAgo, Days: 1, JobsADay: 12, JobTasks: 15, TasksPerNode: 1, Cap: 4}.Write(&scaled)
	must(t, err)
	s.Load(scaled.String()+strings.NewReplacer(simulate.ScaledPool, "twin", "job-", "twin-").Replace(scaled.String()), ingest.Options{})
	demo := t.TempDir()
	must(t, simulate.WriteDemo(demo, time.Now()))
	s.LoadPath(demo, ingest.Options{At: "name"})
	prices, _, err := pricefile.Read(strings.NewReader(simulate.DemoPrices))
	must(t, err)
	_, err = price.Append(t.Context(), s.Store, "demo", "", prices)
	must(t, err)
	rules := []event.LabelRule{{Pool: "web", Key: "team", Value: "shop"}, {Pool: "render-*", Key: "team", Value: "film"}}
	statements := eventstore.StatementImport[event.LabelRule]{Kind: event.Label, Documents: rules}
	_, err = eventstore.AppendStatements(t.Context(), s.Store, statements)
	must(t, err)

	// A first page of one row gives a cursor from which the whole rest, and then its parts, are asked at the same clock.
	get := func(request string) page { return decode[page](t, s.expect(200, "", "GET /api/v1/"+request, "").body) }
	type walk struct {
		route, next string
		whole       page
		got         []string
	}
	walks := map[string]*walk{}
	for _, question := range pagedQuestions() {
		name, _, _ := strings.Cut(question, "?")
		w := &walk{route: name + "?cursor=", next: get(question + "limit=1").Next}
		if w.next == "" {
			t.Fatalf("%s has no second row", question)
		}
		w.whole = get(w.route + w.next + "&limit=100000")
		walks[question] = w
	}
	for round := range rounds {
		s.Load(fleet(t, uint64(2+round), 300, 60)+complete("WEB", 10+round), ingest.Options{})
		_, err := s.Store.Retract(t.Context(), int64(1+round), "to disturb the pages")
		must(t, err)
		if round%2 == 1 {
			must(t, s.Reader.CatchUp(t.Context()))
		}
		for question, w := range walks {
			if w.next == "" {
				continue
			}
			p := get(fmt.Sprintf("%s%s&limit=%d", w.route, w.next, len(w.whole.Rows)/rounds+1))
			if p.Position != w.whole.Position || p.Total != w.whole.Total {
				t.Errorf("%s: a page is of position %d with a total of %d", question, p.Position, p.Total)
			}
			w.got = append(w.got, p.lines()...)
			w.next = p.Next
		}
	}
	for question, w := range walks {
		t.Run(question, func(t *testing.T) { harness.Same(t, question, w.got, w.whole.lines()) })
	}
}
