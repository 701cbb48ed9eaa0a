package operation

import (
	"testing"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/rollout"
	"github.com/countersign-deploy/countersign/internal/model/train"
)

func TestWhoWaitsForWhom(t *testing.T) {
	deploy := func(state rollout.State, inWave bool) []Occupant {
		return []Occupant{{Proposal: "p-deploy", State: state, InWave: inWave}}
	}
	runbook := func(state rollout.State) []Occupant {
		return []Occupant{{Proposal: "p-other", Operation: "runbook backup", State: state}}
	}
	own, due := Waiter{Proposal: "p-own", Operation: "restart"}, Waiter{Scheduled: true}
	waitingDeploy, waitingRunbook := Waiter{Proposal: "p-deploy"}, Waiter{Proposal: "p-other", Operation: "runbook backup"}

	for _, c := range []struct {
		while string
		line  Line
		// held has an x for each that waits: a person's operation, a due one, a deploy at the gate,
		// a rollback, repair or catch-up, and a resume.
		held string
	}{
		{"nothing runs", Line{}, "....."},
		{"a deploy runs", Line{Occupants: deploy(rollout.Running, false)}, "xxxx."},
		{"a paused deploy ends its wave", Line{Occupants: deploy(rollout.Paused, true)}, "xxxx."},
		{"a deploy is paused", Line{Occupants: deploy(rollout.Paused, false), Waiting: []Waiter{{Proposal: "p-next"}}}, "..xx."},
		{"a deploy is being canceled", Line{Occupants: deploy(rollout.Canceling, true)}, "xx..."},
		{"a runbook runs", Line{Occupants: runbook(rollout.Running)}, "xxxxx"},
		{"a runbook is paused", Line{Occupants: runbook(rollout.Paused)}, "xxxxx"},
		{"a runbook is being canceled", Line{Occupants: runbook(rollout.Canceling)}, "xx..."},
		{"a deploy waits", Line{Waiting: []Waiter{waitingDeploy}}, ".x..."},
		{"an earlier runbook waits", Line{Waiting: []Waiter{waitingRunbook, own}}, "xxx.."},
		{"a later runbook waits", Line{Waiting: []Waiter{own, waitingRunbook}}, ".xx.."},
		{"a train runs", Line{Train: Train{ID: "tr-1", State: train.Running}, Waiting: []Waiter{own}}, "xx..."},
		{"a train waits for its turn", Line{Train: Train{ID: "tr-1", State: train.Running, Held: fault.RolloutInProgress}}, "xx..."},
		{"a train rolls back", Line{Train: Train{ID: "tr-1", State: train.RollingBack, HasPausedMember: true}}, "xx..."},
		{"a train is frozen", Line{Train: Train{ID: "tr-1", State: train.Running, Held: fault.Frozen}}, "....."},
		{"a train's canary is paused", Line{Train: Train{ID: "tr-1", State: train.Running, HasPausedMember: true}}, "....."},
		{"a train is paused", Line{Train: Train{ID: "tr-1", State: train.Paused}, Waiting: []Waiter{waitingDeploy}}, "....."},
	} {
		l, held := c.line, ""
		for _, refusal := range []error{l.HoldsOperation(own), l.HoldsOperation(due), l.HoldsDispatch(), l.HoldsDeploy(), l.HoldsResume()} {
			if refusal == nil {
				held += "."
				continue
			}
			held += "x"
			testkit.Fails(t, refusal, "; deployctl ")
		}
		testkit.Equal(t, "while "+c.while, held, c.held)
	}
}
