package present

import (
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/model/expr"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// FailingSchedules returns a project's schedules whose runbook has not succeeded since a run failed or was missed.
func FailingSchedules(project *deployv1.Project) []*deployv1.Schedule {
	return slices.DeleteFunc(slices.Clone(project.GetSchedules()), func(s *deployv1.Schedule) bool { return s.GetTrouble() == "" })
}

// NextDue words when a schedule next runs, by its own zone's clock.
func NextDue(s *deployv1.Schedule) string {
	if s.GetWaitsFor() != "" {
		return inZoneOf(s, s.GetNextAt()) + ", waiting"
	}
	return inZoneOf(s, s.GetNextAt())
}

// LastDue words the schedule's latest run, as in "succeeded, due 2027-01-04 03:15 CET".
func LastDue(s *deployv1.Schedule) Said {
	last := s.GetLast()
	if last == nil {
		return Said{Faint, "none yet"}
	}
	tone := Bad
	switch last.GetState() {
	case deployv1.ScheduledState_SCHEDULED_STATE_STARTED:
		tone = Busy
	case deployv1.ScheduledState_SCHEDULED_STATE_SUCCEEDED:
		tone = Good
	}
	return Said{tone, wire.Word(last.GetState()) + ", due " + inZoneOf(s, last.GetDueAt())}
}

func inZoneOf(s *deployv1.Schedule, at *timestamppb.Timestamp) string {
	zone, err := expr.Zone(s.GetZone())
	if err != nil {
		zone = time.UTC // a later server may know more zones
	}
	return at.AsTime().In(zone).Format("2006-01-02 15:04 MST")
}
