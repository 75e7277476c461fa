package simulate

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"time"
)

// actor plays one Batch pool of the demo.
type actor struct {
	*demo
	*Pool
	vmSize  string
	random  *rand.Rand
	size    Nodes
	resizes []Resize
	// trouble moves some of the running nodes into other states.
	trouble func(at time.Time, dedicated, spot map[string]int)
	// hasTasks says that the story's own tasks decide which nodes are idle.
	hasTasks bool
	// errorCode is what polls show after a failed resize.
	errorCode string
}

// resize has the pool reach target, and returns the resize for the story to spoil.
func (a *actor) resize(offset time.Duration, target Nodes) *Resize {
	usual := 55 * time.Second
	if target.Total() > a.size.Total() {
		usual = 150 * time.Second
	}
	start := a.start.Add(offset + time.Duration(a.random.IntN(40_000))*time.Millisecond)
	took := time.Duration(float64(usual) * math.Exp(0.25*a.random.NormFloat64())).Truncate(time.Millisecond)
	a.resizes = append(a.resizes, Resize{Pool: a.Pool, Start: start, End: start.Add(took), From: a.size, Target: target, To: target})
	a.size = target
	return &a.resizes[len(a.resizes)-1]
}

// fallShort is resize for an attempt that gets only some of its nodes.
func (a *actor) fallShort(offset time.Duration, target, got Nodes, failure string) {
	r := a.resize(offset, target)
	r.To = got
	r.Error = failure
	a.size = got
}

// workdays follows a load that peaks each afternoon, from one offset to another.
func (a *actor) workdays(from, to, every time.Duration, peak Nodes) {
	for offset := from; offset < to; offset += every {
		load := max(0, math.Sin((offset%day).Hours()/24*2*math.Pi-2)+0.35) / 1.35 * (0.75 + a.random.Float64()/4)
		target := Nodes{max(peak.Dedicated/8, int(load*float64(peak.Dedicated))), int(load * float64(peak.Spot))}
		if target != a.size {
			a.resize(offset+5*time.Minute, target)
		}
	}
}

func (a *actor) during(at time.Time, from, to time.Duration) bool {
	return at.After(a.start.Add(from)) && at.Before(a.start.Add(to))
}

// move takes up to n of the running nodes into another state.
func move(states map[string]int, to string, n int) {
	n = min(n, states["running"])
	states["running"] -= n
	states[to] += n
}

const quotaMessage = "The account's core quota for this VM series has been reached"

// stories has a healthy pool or two, and one for each of the main findings.
var stories = []struct {
	account, name, vmSize string
	autoscale             bool
	play                  func(a *actor)
}{
	{"renderfarm", "render-cpu", "standard_f16s_v2", true, func(a *actor) {
		a.workdays(time.Hour, week+day, time.Hour, Nodes{40, 120})
		a.trouble = func(at time.Time, _, spot map[string]int) {
			if a.during(at, 3*day+13*time.Hour, 3*day+16*time.Hour) {
				move(spot, "preempted", spot["running"]*2/3)
			}
		}
	}},
	{"renderfarm", "render-gpu", "standard_nc6s_v3", true, func(a *actor) {
		a.workdays(time.Hour, 6*day+10*time.Hour, 2*time.Hour, Nodes{Dedicated: 12})
		for attempt := range time.Duration(3) {
			a.fallShort(6*day+11*time.Hour+attempt*15*time.Minute, Nodes{Dedicated: 24}, Nodes{Dedicated: 14}, quotaMessage)
		}
		a.errorCode = "AccountVMSeriesCoreQuotaReached"
	}},
	{"renderfarm", "transcode", "standard_d8s_v5", true, func(a *actor) {
		for offset := 4 * day; offset < 4*day+10*time.Hour; offset += 2 * time.Hour {
			a.resize(offset+5*time.Minute, Nodes{Dedicated: 6})
			a.resize(offset+65*time.Minute, Nodes{})
		}
		a.workdays(5*day, week+day, 3*time.Hour, Nodes{Dedicated: 10})
		a.trouble = func(at time.Time, dedicated, _ map[string]int) {
			if a.during(at, 0, 5*day) {
				move(dedicated, "startTaskFailed", dedicated["running"])
			}
		}
	}},
	{"research", "assembly", "standard_e16s_v5", false, func(a *actor) {
		for night := range time.Duration(8) {
			for _, hour := range []time.Duration{2, 14} {
				offset := night*day + hour*time.Hour
				if offset == 2*day+2*time.Hour {
					a.fallShort(offset, Nodes{Dedicated: 100}, Nodes{Dedicated: 10}, "")
				} else {
					r := a.resize(offset, Nodes{Dedicated: 24 + a.random.IntN(12)})
					if offset == 5*day+14*time.Hour {
						r.End = r.Start.Add(14 * time.Minute)
					}
				}
				a.resize(offset+5*time.Hour, Nodes{})
			}
		}
	}},
	{"research", "ci-runners", "standard_d8s_v5", true, func(a *actor) {
		a.workdays(time.Hour, 5*day+9*time.Hour, 2*time.Hour, Nodes{Dedicated: 16})
		a.resizes[7].StartLost = true
		a.resizes[20].CompleteLost = true
		for turn := range 14 {
			a.resize(5*day+10*time.Hour+time.Duration(turn)*8*time.Minute, Nodes{Dedicated: 3 + 12*(turn%2)})
		}
		a.workdays(5*day+13*time.Hour, week+day, 2*time.Hour, Nodes{Dedicated: 16})
		at := a.start.Add(2*day + 8*time.Hour)
		const failure = `{"code":"InsufficientSampleData","message":"Too few samples of $ActiveTasks"}`
		a.log("PoolAutoScaleEvent", at, fmt.Sprintf(`,"timestamp":%q,"error":%s`, iso(at), failure))
		at = at.Add(45 * time.Minute)
		a.log("PoolAutoScaleEvent", at, fmt.Sprintf(`,"timestamp":%q,"results":"$NodeDeallocationOption=requeue"`, iso(at)))
	}},
	{"research", "forgotten", "standard_e16s_v5", false, func(a *actor) {
		a.resize(day+9*time.Hour, Nodes{Dedicated: 8})
		a.trouble = func(at time.Time, dedicated, _ map[string]int) {
			if !a.during(at, 0, 3*day) {
				move(dedicated, "idle", 8)
			}
		}
	}},
	{"research", "solver", "standard_hb120rs_v3", false, func(a *actor) {
		a.resize(2*day, Nodes{Dedicated: 4})
		a.resize(a.now.Sub(a.start)-2*time.Hour, Nodes{Dedicated: 32}).End = a.now.Add(day)
	}},
	{"research", "workflows", "standard_d8s_v5", true, playWorkflow},
}

func (d *demo) batch() {
	accounts := map[string][]*actor{}
	for i, story := range stories {
		a := &actor{
			demo: d, vmSize: story.vmSize, random: rand.New(rand.NewPCG(uint64(i), 0)),
			Pool: &Pool{Name: story.name, Account: BatchAccount("compute", story.account), Autoscale: story.autoscale},
		}
		a.log("PoolCreateEvent", d.start, fmt.Sprintf(`,"vmSize":%q,"resizeTimeout":"900000","targetDedicatedNodes":0`, a.vmSize))
		story.play(a)
		for _, line := range Lines(a.resizes, uint64(i)) {
			if line.Logged.Before(d.now) {
				d.write(a.blob(line.Logged), "%s", line)
			}
		}
		accounts[story.account] = append(accounts[story.account], a)
	}
	for _, account := range slices.Sorted(maps.Keys(accounts)) {
		d.eachPoll(func(at time.Time, file string) { d.pollAccount(at, file, batchHost(account), accounts[account]) })
	}
}

// pollAccount writes one list of the node counts of all pools. A pool whose resize failed is also fetched by itself, for its error.
func (d *demo) pollAccount(at time.Time, file, host string, pools []*actor) {
	var counts []string
	for _, a := range pools {
		r := lastUpTo(a.resizes, at, func(r Resize) time.Time { return r.Start })
		counts = append(counts, a.nodeCounts(at, r))
		if r.Error != "" && at.After(r.End) {
			d.write(file, "%s", a.failure(host, r))
		}
	}
	d.write(file, "%s", listReply(host, "poolnodecounts", counts))
}

// blob is the storage account's file for an hour.
func (a *actor) blob(at time.Time) string {
	account := strings.ToUpper(path.Base(a.Account))
	return "insights-logs-servicelog/" + account + at.Format("/y=2006/m=01/d=02/h=15/m=00/") + "PT1H.json"
}

func (a *actor) log(operation string, at time.Time, members string) {
	a.write(a.blob(at), "%s", Envelope(a.Account, operation, at, fmt.Sprintf(`{"id":%q%s}`, a.Name, members)))
}

// nodeCounts spells the states of the pool's nodes, during or after the resize r.
func (a *actor) nodeCounts(at time.Time, r Resize) string {
	size := r.To
	if at.Before(r.End) {
		size = r.From
	}
	dedicated := map[string]int{"running": size.Dedicated}
	spot := map[string]int{"running": size.Spot}
	if a.trouble != nil {
		a.trouble(at, dedicated, spot)
	}
	if !a.hasTasks && at.Minute() == 0 && at.Hour()%3 == 0 { // between jobs
		move(dedicated, "idle", dedicated["running"]/4)
	}
	dedicatedJSON, _ := json.Marshal(dedicated) // maps of numbers always marshal
	spotJSON, _ := json.Marshal(spot)
	return fmt.Sprintf(`{"poolId":%q,"dedicated":%s,"lowPriority":%s}`, a.Name, dedicatedJSON, spotJSON)
}

// failure spells the pool's own reply after the resize r has failed.
func (a *actor) failure(host string, r Resize) string {
	return fmt.Sprintf(`{"id":%q,"url":"%s/pools/%[1]s","allocationState":"steady","allocationStateTransitionTime":%[3]q,`+
		`"enableAutoScale":%t,"currentDedicatedNodes":%d,"targetDedicatedNodes":%d,"resizeErrors":[{"code":%q,"message":%q}]}`,
		a.Name, host, iso(r.End), a.Autoscale, r.To.Dedicated, r.Target.Dedicated, a.errorCode, r.Error)
}
