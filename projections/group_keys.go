package projections

import (
	"cmp"
	"strings"
	"sync/atomic"

	"tidemark/eventstore/event"
	"tidemark/projections/cost"
	"tidemark/projections/coverage"
	"tidemark/projections/fleet"
	"tidemark/projections/history"
	"tidemark/projections/work"
)

// keyMaker says, for one question, which group a pool's time or a job's belongs to, and whether the question selects it.
type keyMaker struct {
	by     Grouping
	filter LabelFilter
	fleet  *fleet.Fleet
	rules  labelRules
	// jobLabels is empty until readJobLabels.
	jobLabels fleet.JobLabels
	// periods remembers those that were worked out, by the quarter of a day in which the time lay. It is nil unless keys have one.
	periods []atomic.Pointer[calendarPeriod]
}

func (q *query) newKeyMaker(by Grouping, filter LabelFilter) (m *keyMaker, err error) {
	m = &keyMaker{by: by, filter: filter, fleet: q.fleet}
	if by.byTime() {
		m.periods = make([]atomic.Pointer[calendarPeriod], 4*366)
	}
	if m.usesLabels() {
		m.rules, err = q.reader.labels.At(q.Log)
	}
	return m, err
}

var allTime = calendarPeriod{Span: coverage.Span{Until: event.Forever}}

// periodAt is that of the Grouping, which takes as long as adding up a small pool.
func (m *keyMaker) periodAt(t event.Time) *calendarPeriod {
	if m.periods == nil {
		return &allTime
	}
	slot := &m.periods[uint64(t)/uint64(event.Day/4)%uint64(len(m.periods))]
	period := slot.Load()
	if period == nil || t < period.Since || t >= period.Until {
		period = new(m.by.periodAt(t))
		slot.Store(period)
	}
	return period
}

func (m *keyMaker) usesLabels() bool { return len(m.by.Labels) > 0 || len(m.filter) > 0 }

// partsJobs reports whether a job's share can belong elsewhere than the rest of its pool.
func (m *keyMaker) partsJobs() bool { return m.by.Job || m.usesLabels() }

// variesWithDefinition reports whether a pool's key depends on how it is set up.
func (m *keyMaker) variesWithDefinition() bool {
	return m.by.VMSize || m.by.VMFamily || m.by.Region || m.usesLabels()
}

func (m *keyMaker) readJobLabels(window coverage.Span) (err error) {
	if m.usesLabels() {
		m.jobLabels, err = m.fleet.JobLabels(window)
	}
	return err
}

// poolKeys is a keyMaker for one pool. It remembers what it worked out last.
type poolKeys struct {
	*keyMaker
	pool      *fleet.Folded
	poolRules labelRules
	// scope and region are set only if the grouping needs them.
	scope  *fleet.Scope
	region string

	// key, labels and selected are those of the pool under definition.
	definition *history.Definition
	key        GroupKey
	labels     map[string]string
	selected   bool
	// period is the time in which the day, week and month of key hold.
	period coverage.Span
	// jobs has the labels of each job, with those from rules.
	jobs map[labelledJob]map[string]string
}

type labelledJob struct {
	name string
	own  event.Labels
}

func (m *keyMaker) forPool(f *fleet.Folded) (k poolKeys, err error) {
	k = poolKeys{keyMaker: m, pool: f, poolRules: m.rules.about(f.Pool), key: m.by.keyOf(f), selected: true}
	if !m.by.Region && !m.by.VMFamily {
		return k, nil
	}
	k.scope, err = m.fleet.ScopeOf(f.Pool)
	if err != nil {
		return k, err
	}
	k.region, err = k.scope.Region()
	if err == nil && m.by.VMFamily {
		_, err = k.scope.VMSize("") // the scope keeps what it reads, so later calls cannot fail
	}
	return k, err
}

// moveTo makes key that of the pool at a time. The definition matters only if the key variesWithDefinition.
func (k *poolKeys) moveTo(d *history.Definition, at event.Time) {
	if at < k.period.Since || at >= k.period.Until {
		period := k.periodAt(at)
		k.period = period.Span
		k.key.Day = period.day
		k.key.Week = period.week
		k.key.Month = period.month
	}
	if d == k.definition || !k.variesWithDefinition() {
		return
	}
	k.definition = d
	if k.by.VMSize {
		k.key.VMSize = strings.ToLower(d.VMSize)
	}
	if k.by.VMFamily {
		size, _ := k.scope.VMSize(d.VMSize)
		k.key.VMFamily = size.Family
	}
	if k.by.Region {
		k.key.Region = cmp.Or(cost.OwnRegion(d), k.region)
	}
	if k.usesLabels() {
		k.labels = k.poolRules.labels(d.Labels(), "")
		k.key.labels, k.selected = k.judge(nil)
	}
}

// ofJob returns the key of a job's share at the time of the last move.
func (k *poolKeys) ofJob(job string, at event.Time) (key GroupKey, selected bool) {
	key = k.key
	if k.by.Job {
		key.Job = job
	}
	if !k.usesLabels() {
		return key, true
	}
	// A job's events are dated to the moment, and its first quarter begins before that.
	id := labelledJob{job, k.jobLabels.At(k.pool.Pool, job, at.Add(work.QuarterHour))}
	if k.jobs == nil {
		k.jobs = map[labelledJob]map[string]string{}
	}
	if k.jobs[id] == nil {
		k.jobs[id] = k.poolRules.labels(id.own, job)
	}
	key.labels, selected = k.judge(k.jobs[id])
	return key, selected
}

// selectsJob goes by the labels that a job and its pool had at a time.
func (k *poolKeys) selectsJob(job string, at event.Time) bool {
	k.moveTo(definitionAt(k.pool, at), at)
	_, selected := k.ofJob(job, at)
	return selected
}

// judge returns the labels of a key, and whether the filter selects it. A job's labels outrank the pool's.
func (k *poolKeys) judge(ofJob map[string]string) (joined string, selected bool) {
	valueOf := func(key string) string { return cmp.Or(ofJob[key], k.labels[key]) }
	for key := range k.filter {
		if !k.filter.selects(key, valueOf(key)) {
			return "", false
		}
	}
	for _, key := range k.by.Labels {
		joined += strings.ReplaceAll(valueOf(key), labelEnd, "\ufffd") + labelEnd
	}
	return joined, true
}

// subscriptionOf returns the id of the Azure subscription that a scope names, or "".
func subscriptionOf(account string) string {
	rest, found := strings.CutPrefix(account, "/subscriptions/")
	if !found {
		return ""
	}
	id, _, _ := strings.Cut(rest, "/")
	return id
}
