package fleet

import (
	"cmp"
	"slices"
	"strings"

	"tidemark/eventstore/event"
	"tidemark/projections/coverage"
	"tidemark/projections/work"
)

// JobLabels has, by each job's name in lower case, what its replies showed, in order of time.
type JobLabels map[string][]jobReply

type jobReply struct {
	// account is the nameless pool of the job's account.
	account       *Pool
	submitted, at event.Time
	position      int64
	labels        event.Labels
}

// JobLabels reads the labels of the jobs that bear on a window.
func (f *Fleet) JobLabels(window coverage.Span) (JobLabels, error) {
	jobs := JobLabels{}
	pools, err := f.namelessPools()
	for i := 0; i < len(pools) && err == nil; i++ {
		err = f.eachTaskEvent(pools[i], widened(window, work.Reach), func(chunk []event.TaskEvent) { jobs.add(pools[i], chunk) })
	}
	for _, replies := range jobs {
		slices.SortFunc(replies, func(a, b jobReply) int { return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.position, b.position)) })
	}
	return jobs, err
}

func (jobs JobLabels) add(account *Pool, events []event.TaskEvent) {
	for i := range events {
		e := &events[i]
		if e.Kind.IsOfJob() {
			name := strings.ToLower(e.Job)
			jobs[name] = append(jobs[name], jobReply{account, e.Submitted, e.At, e.Position, e.Labels})
		}
	}
}

// At returns the labels that a job in a pool's account had just before a time. Those of its first reply hold from its submission.
func (jobs JobLabels) At(p *Pool, job string, before event.Time) event.Labels {
	var found *jobReply
	replies := jobs[strings.ToLower(job)]
	for i := range replies {
		reply := &replies[i]
		if !p.mayShareAccount(reply.account) {
			continue
		}
		isAnotherJob := found == nil || reply.submitted != found.submitted
		if reply.at < before || isAnotherJob && reply.submitted < before {
			found = reply
		}
	}
	if found == nil {
		return ""
	}
	return found.labels
}
