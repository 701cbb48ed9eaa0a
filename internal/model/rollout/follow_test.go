package rollout

import (
	"testing"
	"time"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/revision"
)

func TestWhenAPlacementIsFollowed(t *testing.T) {
	for _, c := range []struct {
		name      string
		following Following
		adds      bool
	}{
		{"it stands", Following{Others: Others{Standing: true}}, true},
		{"a node lacks the app", Following{Others: Others{Standing: true, Unreplaced: true}}, true},
		{"it is superseded", Following{}, false},
		{"upkeep is halted", Following{Others: Others{Standing: true, Halted: true}}, false},
		{"the project is in doubt", Following{InDoubt: true, Others: Others{Standing: true}}, false},
	} {
		testkit.Equal(t, c.name, c.following.MayAddNodes(), c.adds)
	}
}

func TestWhichNodesAreNotAskedToFollowAgain(t *testing.T) {
	now := time.Unix(10_000, 0)
	for _, c := range []struct {
		name   string
		change func(*Attempt)
		failed bool
	}{
		{"it has just let its turn pass", func(*Attempt) {}, true},
		{"it did so five minutes ago", func(a *Attempt) { a.EndedAt = now.Add(-5 * time.Minute) }, false},
		{"its wave never opened", func(a *Attempt) { a.WasDue = false }, false},
		{"a dispatch skipped it", func(a *Attempt) { a.Rollout.Cause = policy.Dispatch }, false},
		{"a stop skipped it", func(a *Attempt) { a.Action = revision.ActionStop }, false},
		{"it succeeded", func(a *Attempt) { a.State = RunSucceeded }, false},
		{"it failed long ago", func(a *Attempt) { a.State, a.EndedAt = RunFailed, time.Time{} }, true},
		{"it was lost", func(a *Attempt) { a.State = RunLost }, true},
		{"it was canceled", func(a *Attempt) { a.State = RunCanceled }, true},
		{"its rollout was canceled", func(a *Attempt) { a.State, a.Rollout.State = RunSucceeded, Canceled }, true},
	} {
		a := Attempt{
			Node: "n", Action: revision.ActionApply, State: RunSkipped, WasDue: true, EndedAt: now.Add(-time.Minute),
			Rollout: Origin{Cause: policy.CatchUp, State: Succeeded},
		}
		c.change(&a)
		testkit.Equal(t, c.name, FailedNodes([]Attempt{a}, now)["n"], c.failed)
	}
}
