package simulate

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Account describes the pools of one Batch account, and how their history is collected.
type Account struct {
	Seed uint64
	Name string
	// Period is when the collection runs. Most pools are there before it.
	Period Period
	// AutoscalePools and FixedPools count names, some of which are deleted and used again.
	AutoscalePools, FixedPools int
	AutoPoolsPerDay            int
	// Lasting keeps all those named pools from being deleted.
	Lasting bool
	// Office, if set, is the zone in whose working hours all resizes by hand, creations and deletions begin.
	Office *time.Location

	// Log says whether the log is collected, and LostShare is the share of its events that never arrive.
	Log       bool
	LostShare float64
	LogGaps   []Period
	// PollEvery is 0 for no polls.
	PollEvery time.Duration
	PollGaps  []Period
	// PollSingly fetches each pool by its name, so that no list says when one is gone.
	PollSingly bool
}

// Period includes From and leaves out To.
type Period struct {
	From, To time.Time
}

// Contains reports whether t lies in the period.
func (p Period) Contains(t time.Time) bool { return !t.Before(p.From) && t.Before(p.To) }

// Overlap returns how much time two periods share.
func (p Period) Overlap(other Period) time.Duration {
	if other.From.After(p.From) {
		p.From = other.From
	}
	if other.To.Before(p.To) {
		p.To = other.To
	}
	return max(0, p.To.Sub(p.From))
}

// collects reports whether a feed with the given gaps was running at t.
func (a Account) collects(t time.Time, gaps []Period) bool {
	return a.Period.Contains(t) && !slices.ContainsFunc(gaps, func(gap Period) bool { return gap.Contains(t) })
}

// Run is what an account's pools did, and what was collected of it.
type Run struct {
	Account
	Lives []*Life
	// Records are in the order of their delivery.
	Records []Record
	Polls   []Poll
}

// Simulate plays the account. What the pools do does not depend on how it is collected.
func (a Account) Simulate() *Run {
	run := &Run{Account: a, Lives: a.lives()}
	if a.Log {
		run.Records = run.collectLog(rand.New(rand.NewPCG(a.Seed, 4)))
	}
	if a.PollEvery > 0 {
		run.Polls = slices.Collect(a.polls(run.Lives))
	}
	return run
}

// EachPoll yields the polls that Simulate would collect, without holding them all. PollEvery must be set.
func (a Account) EachPoll() iter.Seq[Poll] { return a.polls(a.lives()) }

// Write puts the log and the polls into a folder. Polls have their time in their file's name.
func (r *Run) Write(dir string) error {
	if len(r.Records) > 0 {
		var text strings.Builder
		for _, record := range r.Records {
			fmt.Fprintln(&text, record)
		}
		err := writeFile(filepath.Join(dir, "log.jsonl"), text.String())
		if err != nil {
			return err
		}
	}
	for _, poll := range r.Polls {
		err := writeFile(filepath.Join(dir, pollFile(poll.At)), fmt.Sprintln(poll))
		if err != nil {
			return err
		}
	}
	return nil
}
