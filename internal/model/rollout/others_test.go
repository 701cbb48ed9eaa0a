package rollout

import (
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/revision"
)

func TestWhatOneNodeMeansForTheOthers(t *testing.T) {
	halted, unreplaced := Others{Halted: true, Unreplaced: true}, Others{Unreplaced: true}
	for _, c := range []struct {
		name   string
		change func(*Outcome)
		want   Others
	}{
		{"a failed catch-up", func(*Outcome) {}, halted},
		{"a failed repair", func(o *Outcome) { o.Cause = policy.Repair }, halted},
		{"a failed rollback", func(o *Outcome) { o.Cause = policy.Rollback }, halted},
		{"a failed dispatch", func(o *Outcome) { o.Cause = policy.Dispatch }, unreplaced},
		{"a failed retry", func(o *Outcome) { o.Cause = policy.Retry }, unreplaced},
		{"never started", func(o *Outcome) { o.Started = false }, unreplaced},
		{"still running", func(o *Outcome) { o.Ended = false }, unreplaced},
		{"untouched", func(o *Outcome) { o.Untouched = true }, unreplaced},
		{"a failed check", func(o *Outcome) { o.DryRun = true }, unreplaced},
		{"a check that succeeded", func(o *Outcome) { o.DryRun, o.Succeeded = true, true }, unreplaced},
		{"unreachable", func(o *Outcome) { o.Unreachable = true }, unreplaced},
		{"cordoned", func(o *Outcome) { o.Cordoned = true }, unreplaced},
		{"removed", func(o *Outcome) { o.Removed = true }, Others{}},
		{"a failed stop", func(o *Outcome) { o.Action = revision.ActionStop }, Others{}},
		{"a success", func(o *Outcome) { o.Succeeded = true }, Others{}},
	} {
		o := Outcome{Cause: policy.CatchUp, Action: revision.ActionApply, Started: true, Ended: true}
		c.change(&o)
		testkit.Equal(t, c.name, OthersOf(LastSuccess{}, []Outcome{o}), c.want)
	}
}

func TestWhenTheLastSuccessStands(t *testing.T) {
	applied := LaterRun{revision.ActionApply, revision.Apply}
	undone, stopped := LaterRun{revision.ActionStop, revision.Apply}, LaterRun{revision.ActionStop, revision.Stop}
	for _, c := range []struct {
		name   string
		last   LastSuccess
		stands bool
	}{
		{"none has succeeded", LastSuccess{}, false},
		{"it is the base", LastSuccess{Proposal: "p", IsBase: true, Later: []LaterRun{applied}}, true},
		{"all that came later was rolled back", LastSuccess{Proposal: "p"}, true},
		{"a later deploy was undone", LastSuccess{Proposal: "p", Later: []LaterRun{undone}}, true},
		{"a later deploy is left", LastSuccess{Proposal: "p", Later: []LaterRun{undone, applied}}, false},
		{"a later stop is left", LastSuccess{Proposal: "p", Later: []LaterRun{stopped}}, false},
	} {
		testkit.Equal(t, c.name, OthersOf(c.last, nil).Standing, c.stands)
		testkit.Equal(t, c.name+", by its ID", c.last.StandsAs("p"), c.stands)
		testkit.Equal(t, c.name+", by another's ID", c.last.StandsAs("q"), false)
	}
}
