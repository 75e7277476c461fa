package web

import (
	"cmp"
	"context"
	"maps"
	"net/url"
	"slices"
	"time"

	"github.com/apache/arrow/go/v15/arrow"
	"github.com/labstack/echo/v4"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"tidemark/eventstore/event"
	"tidemark/projections"
	"tidemark/projections/finding"
	"tidemark/projections/table"
)

// maxPoolSeries bounds the pools that have series of their own: the largest. Auto pools come in any number.
const maxPoolSeries = 200

// maxFeedSeries bounds the feeds that have series: first those in a gap, then those heard last.
const maxFeedSeries = 500

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("tidemark_"+name, help, labels, nil)
}

var (
	recordsMetric   = describe("ingest_records_total", "Records that this process has read, by outcome.", "outcome")
	positionMetric  = describe("log_position", "The last position of the log.")
	damageMetric    = describe("log_damaged_rows", "Rows of the log that are known to be damaged.")
	lagMetric       = describe("lag_seconds", "The age of the newest event or poll.")
	findingsMetric  = describe("open_findings", "Findings that last.", "kind", "severity")
	sizeMetric      = describe("pool_size", "The size of each of the largest pools.", "system", "account", "pool", "unit")
	targetMetric    = describe("pool_target", "The target of each of the largest pools.", "system", "account", "pool", "unit")
	sourceLagMetric = describe("source_lag_seconds", "How long ago a live source was last read to its end.", "source")
	backlogMetric   = describe("source_backlog_messages", "Kafka messages that are not yet stored.", "source")
	failingMetric   = describe("source_failing", "1 while a live source fails.", "source")
	lastErrorMetric = describe("source_last_error_timestamp_seconds", "When a live source last failed, and how.", "source", "error")
	poolsMetric     = describe("pools", "Pools of every size, deleted ones too.")
	lapsedMetric    = describe("lapsed_pools", "Pools that have been silent for so long that their size is unknown.")
	lastHeardMetric = describe("feed_last_heard_timestamp_seconds", "The time of a feed's last record.", "system", "account", "feed")
	gapMetric       = describe("feed_in_gap", "1 while a feed has been silent for far longer than is its habit.", "system", "account", "feed")
)

func (s *Server) metricsHandler() echo.HandlerFunc {
	process := prometheus.NewRegistry()
	process.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return func(c echo.Context) error {
		var m samples
		ctx := c.Request().Context()
		err := cmp.Or(s.sampleLog(&m), s.samplePools(ctx, &m), s.sampleFeeds(ctx, &m), s.sampleFindings(ctx, &m))
		if err != nil {
			return err
		}
		s.sampleSources(&m)
		own := prometheus.NewRegistry()
		own.MustRegister(m)
		promhttp.HandlerFor(prometheus.Gatherers{own, process}, promhttp.HandlerOpts{DisableCompression: true}).ServeHTTP(c.Response(), c.Request())
		return nil
	}
}

// samples is one scrape's metrics, as a prometheus.Collector.
type samples []prometheus.Metric

func (m samples) Describe(chan<- *prometheus.Desc) {}

func (m samples) Collect(out chan<- prometheus.Metric) {
	for _, metric := range m {
		out <- metric
	}
}

func (m *samples) gauge(desc *prometheus.Desc, value float64, labels ...string) {
	*m = append(*m, prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...))
}

func (s *Server) sampleLog(m *samples) error {
	totals := &s.Pipeline.Totals
	for outcome, count := range map[string]int64{
		"accepted": totals.Accepted.Load(), "duplicate": totals.Duplicates.Load(), "skipped": totals.Skipped.Load(), "rejected": totals.Rejected.Load(),
	} {
		*m = append(*m, prometheus.MustNewConstMetric(recordsMetric, prometheus.CounterValue, float64(count), outcome))
	}
	view, err := s.Reader.Present()
	if err != nil {
		return err
	}
	m.gauge(positionMetric, float64(view.Position()))
	newest, err := view.Newest()
	if newest != 0 {
		m.gauge(lagMetric, float64(event.Now().Sub(newest))/float64(event.Second))
	}
	damage, damageErr := s.Store.KnownDamage()
	m.gauge(damageMetric, float64(len(damage)))
	return cmp.Or(err, damageErr)
}

func (s *Server) sampleSources(m *samples) {
	for _, source := range s.Sources {
		status := source.Status()
		m.gauge(sourceLagMetric, status.LagSeconds, status.Name)
		m.gauge(backlogMetric, float64(status.Backlog), status.Name)
		m.gauge(failingMetric, map[bool]float64{true: 1}[status.Failing], status.Name)
		if status.LastError != "" {
			m.gauge(lastErrorMetric, float64(status.LastErrorAt.Unix()), status.Name, status.LastError)
		}
	}
}

func (s *Server) samplePools(ctx context.Context, m *samples) error {
	answer, err := s.Reader.Ask(ctx, projections.TableNamed("state"), url.Values{"sort": {"-size"}}, nil)
	if err != nil {
		return err
	}
	total, _ := answer.Total()
	m.gauge(poolsMetric, float64(total))
	lapsed, err := countLapsed(ctx, answer)
	if err != nil {
		return err
	}
	m.gauge(lapsedMetric, float64(lapsed))
	return projections.EachRow(ctx, answer, maxPoolSeries, func(row struct {
		System, Account, Pool, Unit, Status string
		Size, Target                        *float64
	}) {
		for desc, value := range map[*prometheus.Desc]*float64{sizeMetric: row.Size, targetMetric: row.Target} {
			if value != nil && row.Status != event.Deleted.String() && row.Status != event.Lapsed.String() {
				m.gauge(desc, *value, row.System, row.Account, row.Pool, row.Unit)
			}
		}
	})
}

// countLapsed reads only the column of statuses, since there can be very many pools.
func countLapsed(ctx context.Context, state *projections.Answer) (lapsed int, err error) {
	column := state.Schema.FieldIndices("status")[0]
	_, err = state.Page(ctx, table.Place{}, 0, func(record arrow.Record) error {
		defer record.Release()
		statuses := record.Column(column)
		for row := range statuses.Len() {
			if statuses.ValueStr(row) == event.Lapsed.String() {
				lapsed++
			}
		}
		return nil
	})
	return lapsed, err
}

// feedRow is a row of the table coverage.
type feedRow struct {
	System, Account, Feed, Status string
	LastHeardAt                   time.Time `json:"last_heard_at"`
}

func (r feedRow) inGap() float64 {
	if r.Status == "gap" {
		return 1
	}
	return 0
}

// sampleFeeds judges by the clock, so that a feed which has stopped shows its gap.
func (s *Server) sampleFeeds(ctx context.Context, m *samples) error {
	answer, err := s.Reader.Ask(ctx, projections.TableNamed("coverage"), url.Values{"to": {"now"}}, nil)
	if err != nil {
		return err
	}
	// A feed's stretches come in order, so the last one stays.
	latest := map[[3]string]feedRow{}
	err = projections.EachRow(ctx, answer, 0, func(row feedRow) { latest[[3]string{row.System, row.Account, row.Feed}] = row })
	feeds := slices.SortedFunc(maps.Values(latest), func(a, b feedRow) int {
		return cmp.Or(cmp.Compare(b.inGap(), a.inGap()), b.LastHeardAt.Compare(a.LastHeardAt), cmp.Compare(a.Account, b.Account))
	})
	for _, row := range feeds[:min(len(feeds), maxFeedSeries)] {
		m.gauge(gapMetric, row.inGap(), row.System, row.Account, row.Feed)
		m.gauge(lastHeardMetric, float64(row.LastHeardAt.Unix()), row.System, row.Account, row.Feed)
	}
	return err
}

func (s *Server) sampleFindings(ctx context.Context, m *samples) error {
	answer, err := s.Reader.Ask(ctx, projections.TableNamed("findings"), url.Values{"status": {"open"}}, nil)
	if err != nil {
		return err
	}
	open := map[string]float64{}
	err = projections.EachRow(ctx, answer, 0, func(row struct{ Kind string }) { open[row.Kind]++ })
	for _, kind := range finding.Kinds {
		m.gauge(findingsMetric, open[kind.Name], kind.Name, kind.Severity.String())
	}
	return err
}
