package main

import (
	_ "embed"
	"fmt"
	"path/filepath"
	"time"
)

//go:embed peer/polls.sql
var peerPolls string

const (
	peerState = "SELECT * FROM polls WHERE polled_at = (SELECT max(polled_at) FROM polls)"
	// Each poll stands for five minutes.
	peerUsage = "SELECT pool, date_trunc('month', polled_at) AS month, sum(dedicated + spot) * 5 / 60 FROM polls GROUP BY pool, month"
)

// polls times a store of polls beside DuckDB's, and beside a store of the first tenth of them.
func (b *bench) polls() {
	all := b.pollFolder(b.pollsDir, b.days*pollsPerDay+b.laterPolls())
	n := len(all.names) - b.laterPolls()
	long := b.history("polls-long", all, n)
	short := b.history("polls-short", all, n/10)
	defer remove(b.path("polls-"))
	defer remove(b.path(simulatedPolls))

	database := b.path("polls-peer.duckdb")
	longFolder := b.pollStore("polls-folder-long", long)
	shortFolder := b.pollStore("polls-folder-short", short)
	loads := alternate(b.runs, longFolder.loadFolder, func() cost {
		return b.runScript(database, peerPolls, "POLLS="+filepath.Join(long.dir, "*.json"))
	})
	work := fmt.Sprintf("Polls: load %s (%d files, %s) to the first `state`", long, n, megabytes(sizeOf(long.dir)))
	compare(work, loads[0], "DuckDB", loads[1])
	shortFolder.loadFolder()
	b.askPolls("As one folder", longFolder, shortFolder, database)
	b.correctPolls("As one folder", longFolder, shortFolder)

	const way = "As one import each"
	longEach := b.pollStore("polls-each-long", long)
	shortEach := b.pollStore("polls-each-short", short)
	note("Polls: the same as one import each, posted to a server in turn, once", "%s", longEach.loadEach())
	shortEach.loadEach()
	b.askPolls(way, longEach, shortEach, database)
	b.compareHistories(way+": retract an old poll, then `state`", longEach, shortEach, (*pollStore).retractOldPoll)
	b.correctPolls(way, longEach, shortEach)
}

// askPolls prints the rows of daily use for one way of loading.
func (b *bench) askPolls(way string, long, short *pollStore, database string) {
	ours := storeSize(long.path)
	theirs := storeSize(database)
	row(way+": the store", megabytes(ours), "DuckDB: "+megabytes(theirs), fmt.Sprintf("%.1f× the size", float64(ours)/float64(theirs)))

	peer := func(query string) func() cost {
		return func() cost { return run(b.duckdb("-readonly", database, query)) }
	}
	costs := b.alternateBriefly(long.state, peer(peerState))
	compare(way+": `state`", costs[0], "DuckDB", costs[1])
	costs = b.alternateBriefly(long.usageByMonth, peer(peerUsage))
	compare(way+": `usage --by pool,month`", costs[0], "DuckDB", costs[1])

	b.compareHistories(way+": `state`", long, short, (*pollStore).state)
	b.compareHistories(way+": open findings", long, short, (*pollStore).openFindings)
	b.compareHistories(way+": the last day's `usage`", long, short, (*pollStore).lastDaysUsage)
	b.compareHistories(way+": one more poll, then `state`", long, short, (*pollStore).oneMorePoll)

	long.serve()
	short.serve()
	costs = b.alternateBriefly(long.scrape, short.scrape)
	costs[0].memory = long.stop()
	costs[1].memory = short.stop()
	growth(way+": `/metrics` after a poll, and the server's memory", costs[0], short.String(), costs[1])

	growth(way+": the first `export`, once", long.export(), short.String(), short.export())
	b.compareHistories(way+": `export` after one more poll", long, short, (*pollStore).laterExport)
}

// correctPolls prints the rows of changes at the start of the history. It comes last, since it gives the account a log.
func (b *bench) correctPolls(way string, long, short *pollStore) {
	b.compareHistories(way+": a late event on the first day, then `state`", long, short, (*pollStore).lateEvent)
	costs := alternate(len(long.lateImports), long.retractLateEvent, short.retractLateEvent)
	growth(way+": retract that event, then `state`", costs[0], short.String(), costs[1])
}

func (b *bench) compareHistories(work string, long, short *pollStore, measure func(*pollStore) cost) {
	costs := b.alternateBriefly(
		func() cost { return measure(long) },
		func() cost { return measure(short) })
	growth(work, costs[0], short.String(), costs[1])
}

// scrapeEvery is Prometheus's usual interval.
const scrapeEvery = 15 * time.Second

// year shows the memory that a long history needs. By default it takes 8 GB of input.
func (b *bench) year() {
	h := b.yearOfPolls()
	defer remove(b.path("year-"))
	defer remove(b.path(simulatedPolls))

	store := b.pollStore("year-store", h)
	took := store.loadFolder()
	note(fmt.Sprintf("Polls: load %s, once", h), "%s; the store takes %s", took, megabytes(storeSize(store.path)))

	store.serve()
	var scrapes []cost
	for range b.scrapes {
		time.Sleep(scrapeEvery)
		scrapes = append(scrapes, store.scrape())
	}
	peak := store.stop()
	work := fmt.Sprintf("There, a server that is scraped %d times, %s apart, each after a poll", b.scrapes, scrapeEvery)
	note(work, "%s at its peak; a scrape takes %s", megabytes(peak), median(scrapes))
	note("There, the first `export`", "%s", store.export())
}

// yearDays scales with -days.
func (b *bench) yearDays() int { return b.days * 365 / defaultDays }

func (b *bench) yearOfPolls() history {
	all := b.pollFolder(b.yearDir, b.yearDays()*pollsPerDay+b.laterPolls())
	return b.history("year-polls", all, len(all.names)-b.laterPolls())
}
