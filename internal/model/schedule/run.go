package schedule

import (
	"time"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/model/rollout"
)

// State is how the proposal for a due time has ended. Until then it is "started".
type State string

// The states.
const (
	// Overtaken is for a proposal that a deploy kept at the gate. Its due time is owed again.
	Overtaken State = "overtaken"
	Succeeded State = "succeeded"
	Failed    State = "failed"
	// NotRun is for any other proposal that ended at the gate.
	NotRun State = "missed"
)

// maxOvertaken keeps a due time from getting proposals without end.
const maxOvertaken = 3

// Ending is what is known of a proposal for a due time, once it has ended.
type Ending struct {
	// Rollout is empty if it ended at the gate, and Reason then says why.
	Rollout rollout.State
	Reason  fault.Reason
	// Overtaken counts the earlier proposals for its due time.
	Overtaken int
}

// State says what the ending means for the schedule.
func (e Ending) State() State {
	switch {
	case e.Rollout == rollout.Succeeded:
		return Succeeded
	case e.Rollout != "":
		return Failed
	case (e.Reason == fault.StaleRevision || e.Reason == fault.Expired) && e.Overtaken < maxOvertaken:
		return Overtaken
	}
	return NotRun
}

// killTime is how long a node may take to end a run whose time is up.
const killTime = time.Minute

// MayStillRun reports whether a run whose node was lost can be going on there. A node that is cut off carries on,
// until the run's time limit.
func MayStillRun(started time.Time, limit time.Duration, now time.Time) bool {
	return now.Before(started.Add(limit + killTime))
}
