package poll_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"tidemark/eventstore/event"
	"tidemark/test/cloudmock"
	"tidemark/test/harness"
)

// taskCalls makes a round, and returns the jobs whose tasks it asked for, each with "all" or "changed".
func (s *scene) taskCalls(failures ...string) (calls []string) {
	s.t.Helper()
	s.round(failures...)
	for _, call := range s.cloud.TakeRequests("/tasks") {
		which := " changed"
		if call.Filter == "" {
			which = " all"
		}
		if !strings.HasPrefix(call.Select, "id,url,") {
			s.t.Errorf("%s selects %q", call.Path, call.Select)
		}
		calls = append(calls, strings.Split(call.Path, "/")[2]+which)
	}
	slices.Sort(calls)
	return slices.Compact(calls)
}

func TestOnlyChangedTasksAreAskedFor(t *testing.T) {
	s := newScene(t)
	earlier := time.Now().Add(-30 * time.Minute)
	done := []cloudmock.Task{{Name: "t", State: "completed", Changed: earlier}}
	s.farm.Jobs = []cloudmock.Job{
		{Name: "old", Pool: "a", Ended: earlier, Tasks: done},
		{Name: "flaky", Pool: "a", Tasks: done},
		{Name: "live", Pool: "b", Tasks: []cloudmock.Task{{Name: "t", State: "active", Changed: earlier}}},
	}
	s.cloud.Fail(cloudmock.Fault{Path: "/flaky/tasks", Status: 500})
	harness.Same(t, "the first round", s.taskCalls("GET /jobs/flaky/tasks: 500"), []string{"flaky all", "live all", "old all"})
	s.Expect("tasks --sort job", "job pool outcome", "live b waiting", "old a succeeded")

	s.cloud.Fail()
	s.Restart()
	s.farm.Jobs[2].Ended = time.Now()
	s.farm.Jobs[2].Tasks[0] = cloudmock.Task{Name: "t", State: "completed", Changed: time.Now()}
	harness.Same(t, "the second", s.taskCalls(), []string{"flaky all", "live changed"})
	harness.Same(t, "the third", s.taskCalls(), []string{"flaky changed", "live changed"})
	s.Expect("tasks --sort job", "job pool outcome", "flaky a succeeded", "live b succeeded", "old a succeeded")
	s.Expect("tasks --pool b", "account", event.NormalAccount(s.farm.ID()))

	s.config.Tasks = false
	harness.Same(t, "without tasks", s.taskCalls(), nil)
}

func TestAMissingRoleForJobsFailsNoPool(t *testing.T) {
	s := newScene(t)
	s.cloud.Fail(cloudmock.Fault{Path: "farm/jobs", Status: 403, Code: "PermissionDenied"})
	s.round()
	s.expectSaid("farm: its pools are polled, and its tasks are not: GET /jobs: 403 PermissionDenied: check that the identity has the role")
	s.expectPools("a steady", "b steady", "c steady", "r steady")
	s.Expect("coverage", "status error", "covered -", "covered -")
}
