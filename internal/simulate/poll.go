package simulate

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"strings"
	"time"
)

// Poll is what an account's pools showed at one time.
type Poll struct {
	At time.Time
	// Account is the account's short name.
	Account string
	Replies []Reply
	// Complete says that the replies come as one list.
	Complete bool
}

// Reply is what a poll shows of one pool.
type Reply struct {
	*Life
	Resizing, Deleting bool
	// Transition is when the last resize began or, once steady, ended.
	Transition      time.Time
	Current, Target Nodes
	// Error is the message of the last resize, if that failed.
	Error      string
	Evaluation Evaluation
}

// cronDelay is the most seconds by which a poll is late.
const cronDelay = 5

func (a Account) polls(lives []*Life) iter.Seq[Poll] {
	return func(yield func(Poll) bool) {
		random := rand.New(rand.NewPCG(a.Seed, 5))
		for due := a.Period.From; due.Before(a.Period.To); due = due.Add(a.PollEvery) {
			delay := time.Duration(random.IntN(cronDelay+1)) * time.Second
			poll := Poll{At: due.Add(delay), Account: a.Name, Complete: !a.PollSingly}
			if !a.collects(poll.At, a.PollGaps) {
				continue
			}
			for _, life := range lives {
				if life.Exists(poll.At) {
					poll.Replies = append(poll.Replies, life.reply(poll.At))
				}
			}
			if !yield(poll) {
				return
			}
		}
	}
}

func (l *Life) reply(at time.Time) Reply {
	reply := Reply{Life: l, Deleting: l.Deletion.Contains(at), Transition: l.Created, Current: l.SizeAt(at)}
	reply.Evaluation = lastUpTo(l.Evaluations, at, func(e Evaluation) time.Time { return e.At })
	resize := lastUpTo(l.Resizes, at, func(r Resize) time.Time { return r.Start })
	reply.Target = resize.Target
	switch {
	case at.Before(resize.End):
		reply.Resizing = true
		reply.Transition = resize.Start
	case resize.Pool != nil:
		reply.Transition = resize.End
		reply.Error = resize.Error
	}
	return reply
}

func batchHost(account string) string { return "https://" + account + ".westeurope.batch.azure.com" }

// String returns the replies of the REST API, on a line each. Only a complete poll has the node counts.
func (p Poll) String() string {
	host := batchHost(p.Account)
	var pools, counts []string
	for _, r := range p.Replies {
		pools = append(pools, r.spell(host, ""))
		counts = append(counts, fmt.Sprintf(`{"poolId":%q,"dedicated":{"running":%d},"lowPriority":{"running":%d}}`,
			r.Name, r.Current.Dedicated, r.Current.Spot))
	}
	if !p.Complete {
		return strings.Join(pools, "\n")
	}
	return listReply(host, "pools", pools) + "\n" + listReply(host, "poolnodecounts", counts)
}

func listReply(host, of string, items []string) string {
	return fmt.Sprintf(`{"odata.metadata":"%s/$metadata#%s","value":[%s]}`, host, of, strings.Join(items, ","))
}

// spell returns the reply as JSON. Each of the further members ends in a comma.
func (r Reply) spell(host, members string) string {
	state, since := "active", r.Created
	if r.Deleting {
		state = "deleting"
		since = r.Deletion.From
	}
	allocation := "steady"
	if r.Resizing {
		allocation = "resizing"
	}
	var text strings.Builder
	fmt.Fprintf(&text, `{"id":%q,"url":"%s/pools/%[1]s","vmSize":%[3]q,"creationTime":%q,`, r.Name, host, vmSize, iso(r.Created))
	fmt.Fprintf(&text, `"state":%q,"stateTransitionTime":%q,`, state, iso(since))
	fmt.Fprintf(&text, `"allocationState":%q,"allocationStateTransitionTime":%q,`, allocation, iso(r.Transition))
	fmt.Fprintf(&text, `"currentDedicatedNodes":%d,"currentLowPriorityNodes":%d,`, r.Current.Dedicated, r.Current.Spot)
	fmt.Fprintf(&text, `"targetDedicatedNodes":%d,"targetLowPriorityNodes":%d,`, r.Target.Dedicated, r.Target.Spot)
	if r.Error != "" {
		fmt.Fprintf(&text, `"resizeErrors":[{"code":"AllocationTimedout","message":%q}],`, r.Error)
	}
	if !r.Evaluation.At.IsZero() {
		fmt.Fprintf(&text, `"autoScaleEvaluationInterval":"PT%.0fM",`, r.Interval.Minutes())
		fmt.Fprintf(&text, `"autoScaleRun":{"timestamp":%q,"results":%q},`, iso(r.Evaluation.At), results(r.Evaluation.Target))
	}
	text.WriteString(members)
	fmt.Fprintf(&text, `"enableAutoScale":%t}`, r.Autoscale)
	return text.String()
}
