package policy

import (
	"math/bits"
	"strings"
	"testing"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

var (
	noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

	// ways are the columns of bars.
	ways = []Start{
		{Cause: Dispatch},
		{Cause: Retry},
		{Cause: Stage},
		{Cause: Retry, Succeeded: true},
		{Cause: Stage, Succeeded: true},
		{Cause: Dispatch, Resumes: true},
		{Cause: Retry, Resumes: true},
		{Cause: CatchUp},
		{Cause: Repair},
		{Cause: Repair, Resumes: true},
		{Cause: Rollback},
		{Cause: Rollback, Resumes: true},
		{Cause: Dispatch, Resumes: true, PastFailure: true},
		{Cause: Retry, Resumes: true, PastFailure: true},
		{Cause: Retry, Resumes: true, PastFailure: true, Succeeded: true},
		{Cause: Rollback, Resumes: true, PastFailure: true},
	}

	// bars has an x for each way that a state refuses.
	bars = []struct {
		reason fault.Reason
		ways   string
		enter  func(s *Start, why error)
	}{
		{fault.Closed, "x x x x x x x . . . . . x x x .", func(s *Start, why error) { s.Closed = why }},
		{fault.NothingToRetry, ". x x x x . . . . . . . x x x .", func(s *Start, why error) { s.Canceled = why }},
		{fault.Superseded, ". x x x x . . . . . . . x x x .", func(s *Start, why error) { s.Superseded = why }},
		{fault.InTrain, "x x x . . x x . . . . . x x . .", func(s *Start, why error) { s.OutOfTurn = why }},
		{fault.Expired, "x x x . . . . . . . . . x x . .", func(s *Start, _ error) { s.ExpiresAt = noon }},
		{fault.NotApproved, ". x x x x . . . . . . . x x x .", func(s *Start, why error) { s.Unapproved = why }},
		{fault.StaleRevision, "x x x . . . . . . . . . x x . .", func(s *Start, why error) { s.Stale = why }},
		{fault.Scheduled, "x x x . . . . . . . . . x x . .", func(s *Start, _ error) { s.NotBefore = new(noon.Add(time.Minute)) }},
		{fault.Frozen, "x x x x x x x x x x . . x x x .", func(s *Start, _ error) {
			s.Policy.Freezes = []Freeze{{Name: "noon", From: "11:00", Until: "15:00", Zone: "UTC"}}
		}},
		{fault.LogDiverged, "x x x x x x x x x x x x x x x x", func(s *Start, why error) { s.Diverged = why }},
		{fault.NeedsSignatures, ". x x x x . . x . . . . . . . .", func(s *Start, why error) { s.Unsigned = why }},
		{fault.RolloutInProgress, "x x . x . . . . . . . . . . . .", func(s *Start, why error) { s.Taken = why }},
		{fault.RolloutInProgress, "x x . x . . . x x . x . . . . .", func(s *Start, why error) { s.Busy = why }},
	}
)

func TestEveryCauseAgainstEveryCombinationOfStates(t *testing.T) {
	// Making an error costs more than judging it, so each is made once.
	var causes []error
	for _, bar := range bars {
		causes = append(causes, fault.New(bar.reason, "it is so"))
	}
	for column, way := range ways {
		for states := range 1 << len(bars) {
			if testkit.IsFast() && bits.OnesCount(uint(states)) > 3 {
				continue
			}
			s := way
			s.Now, s.ExpiresAt = noon, noon.Add(time.Hour)
			var want []fault.Reason
			for row, bar := range bars {
				if states&(1<<row) == 0 {
					continue
				}
				bar.enter(&s, causes[row])
				if bar.ways[2*column] == 'x' {
					want = append(want, bar.reason)
				}
			}
			err := Admit(s)
			if len(want) == 0 {
				testkit.Must(t, err)
				continue
			}
			if !fault.Is(err, want[0]) || strings.Count(err.Error(), "; also, ") != len(want)-1 {
				t.Fatalf("%+v: got %v, want %v", s, err, want)
			}
			for _, reason := range want[1:] {
				testkit.Contains(t, err.Error(), "["+string(reason)+"]")
			}
		}
	}
}
