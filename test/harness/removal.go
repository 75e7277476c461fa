package harness

import (
	"time"

	"tidemark/eventstore"
	"tidemark/eventstore/event"
	"tidemark/projections/prune"
)

// Prune drops the history before a time, or only the tasks. It returns the number of events that went.
func (s *Site) Prune(before time.Time, tasksOnly bool) int64 {
	s.Helper()
	plan, err := prune.Before(s.Context(), s.Store, event.TimeOf(before), tasksOnly)
	Must(s, err)
	s.remove(plan.Plan)
	s.Logf("%d events go, %d leave a contact, %d stay: %v", plan.Gone.Count(), plan.Heard(), plan.Carried, plan.Lasting)
	return plan.Gone.Count()
}

// EraseImport destroys what an import stored.
func (s *Site) EraseImport(importID int64) {
	s.Helper()
	plan, err := s.View().Log.PlanErasureOfImport(s.Context(), importID)
	Must(s, err)
	s.remove(plan)
}

// remove also verifies what is left.
func (s *Site) remove(plan *eventstore.Plan) {
	s.Helper()
	_, err := s.Store.Remove(s.Context(), plan, "a test")
	Must(s, err)
	Must(s, s.Reader.CatchUp(s.Context()))
	_, err = s.Store.Verify(s.Context(), nil)
	Must(s, err)
	Must(s, s.Reader.Verify(s.Context()))
}
