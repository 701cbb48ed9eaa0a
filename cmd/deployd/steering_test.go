package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/scenario"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// failMovesAtCommit fails each move that has passed all its checks and would have changed something.
// So every move can be tried in one state.
const failMovesAtCommit = `
CREATE OR REPLACE FUNCTION fail_move() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'only a probe'; END $$;
CREATE TRIGGER fail_move BEFORE INSERT ON receipts FOR EACH ROW
WHEN (NEW.actor NOT LIKE 'system:%' AND (NEW.kind LIKE 'rollout.%' OR NEW.kind = 'proposal.closed')) EXECUTE FUNCTION fail_move()`

// tryEveryMove returns the reason of each move, bound to a rollout: internal if it was accepted and would have changed
// something, and none if it would have changed nothing.
func tryEveryMove(r *rig.Rig, user, proposal string, steered *deployv1.Rollout) map[string]fault.Reason {
	r.Exec(failMovesAtCommit)
	defer r.Exec("DROP TRIGGER fail_move ON receipts")
	ctx, api := r.T.Context(), r.API(user)
	seen := &deployv1.SeenRollout{Id: steered.GetId(), State: steered.GetState(), PausedOver: steered.GetPausedOver()}
	reasons := map[string]fault.Reason{}
	note := func(move string, err error) {
		if err != nil {
			reasons[move] = fault.From(api.Explain(err)).Cause
		}
	}
	_, err := api.Proposals.Pause(ctx, &deployv1.PauseRequest{Id: proposal, Seen: seen})
	note("pause", err)
	_, err = api.Proposals.Resume(ctx, &deployv1.ResumeRequest{Id: proposal, Seen: seen})
	note("resume", err)
	_, err = api.Proposals.Retry(ctx, &deployv1.RetryRequest{Id: proposal, Seen: seen})
	note("retry", err)
	_, err = api.Proposals.FinishRollback(ctx, &deployv1.FinishRollbackRequest{Id: proposal, Seen: seen})
	note("finish_rollback", err)
	_, err = api.Proposals.Cancel(ctx, &deployv1.CancelRequest{Id: proposal, Seen: seen})
	if steered.GetEndedAt() != nil {
		note("close", err)
		return reasons
	}
	note("cancel", err)
	_, err = api.Proposals.Cancel(ctx, &deployv1.CancelRequest{Id: proposal, Seen: seen, Force: true})
	note("kill", err)
	return reasons
}

// mayMove fails the test unless these are the moves that the user is offered, and also all that the server accepts.
func mayMove(r *rig.Rig, user string, p rig.Proposal, want string) {
	r.T.Helper()
	steering := func() *deployv1.GetSteeringResponse {
		res, err := r.API(user).Proposals.GetSteering(r.T.Context(), &deployv1.GetSteeringRequest{Id: p.ID})
		testkit.Must(r.T, err)
		return res
	}
	reasons := tryEveryMove(r, user, p.ID, steering().GetRollout())
	var offered, accepted []string
	// It is asked again, since a busy machine may have taken too long to tell whether the proposal is stale.
	for _, offer := range steering().GetOffers() {
		if move := wire.Word(offer.GetMove()); offer.GetReason() == "" {
			offered = append(offered, move)
		} else if reasons[move] != "" {
			testkit.Equal(r.T, "why "+user+" may not "+move, fault.Reason(offer.GetReason()), reasons[move])
		}
	}
	for move, reason := range reasons {
		if reason == fault.Internal {
			accepted = append(accepted, move)
		}
	}
	slices.Sort(offered)
	slices.Sort(accepted)
	testkit.Equal(r.T, "what "+user+" is offered", strings.Join(offered, " "), want)
	testkit.Equal(r.T, "what is accepted from "+user, strings.Join(accepted, " "), want)
}

// until changes a row, and returns what changes it back.
func until(r *rig.Rig, change, back string) func() {
	r.Exec(change)
	return func() { r.Exec(back) }
}

func expire(r *rig.Rig) (renew func()) {
	return until(r, "UPDATE proposals SET expires_at = now()", "UPDATE proposals SET expires_at = now() + '1 day'")
}

func TestEveryOfferedMoveIsAcceptedAndNoOther(t *testing.T) {
	s := scenario.NewStage(t, rig.Options{Nodes: 2})
	r := s.Rig
	r.AddUser("viewer", &deployv1.Grant{Role: deployv1.Role_ROLE_VIEWER})
	r.AddUser("oncall", &deployv1.Grant{Role: deployv1.Role_ROLE_ON_CALL})
	good := s.Deployed("v1", oneByOne)
	mayMove(r, "author", good, "")

	// A rollout runs, and is paused.
	s.Release("v2", oneByOne)
	letGo, _ := s.Mark("hold-v2-node-1"), s.Mark("sick-v2-node-2")
	bad := s.Prepare("shop")
	mayMove(r, "author", bad, "")
	s.Approve("reviewer", bad).OK()
	s.AwaitOutput(bad, "holding")
	mayMove(r, "author", bad, "cancel kill pause")
	mayMove(r, "viewer", bad, "")
	s.Ctl("oncall", "pause", bad.ID).OK()
	mayMove(r, "author", bad, "cancel kill resume")
	mayMove(r, "oncall", bad, "cancel kill")
	thaw := scenario.Freeze(r, "shop")
	mayMove(r, "author", bad, "cancel kill")
	thaw()

	// It fails, and so does its rollback.
	heal := s.Mark("sick-v1-node-1")
	letGo()
	s.Ctl("author", "resume", bad.ID, "--wait").Exits(1, "THE ROLLBACK FAILED")
	mayMove(r, "author", bad, "close finish_rollback retry")
	mayMove(r, "oncall", bad, "close finish_rollback")
	mayMove(r, "viewer", bad, "")
	for _, bar := range []func() func(){
		func() func() { return scenario.Freeze(r, "shop") },
		func() func() { return expire(r) },
		func() func() {
			s.Ctl("admin", "grant", "remove", "reviewer", "approver").OK()
			return func() { s.Ctl("admin", "grant", "add", "reviewer", "approver").OK() }
		},
		func() func() {
			s.Repo.Commit("Move on", testkit.Files{"shop/version": "later"})
			return func() { s.Repo.Git("reset", "--hard", "HEAD^") }
		},
	} {
		lift := bar()
		mayMove(r, "author", bad, "close finish_rollback")
		lift()
	}
	trust := until(r, "UPDATE projects SET in_doubt = true", "UPDATE projects SET in_doubt = false")
	s.Ctl("reviewer", "close", bad.ID, "-m", "bad build").OK()
	mayMove(r, "author", bad, "")
	trust()
	mayMove(r, "author", bad, "finish_rollback")
	mayMove(r, "author", good, "retry")
	heal()

	// A later exception is paused over a failure.
	s.Release("v3", "rollout: {batch: 1, on_failure: pause}")
	s.Mark("sick-v3-node-1")
	s.Ctl("admin", "grant", "add", "author", "break_glass").OK()
	hasty := s.Prepare("shop", "--break-glass", "-m", "fire")
	s.AwaitReceipt(hasty, "rollout.paused")
	mayMove(r, "author", bad, "")
	mayMove(r, "author", good, "")
	mayMove(r, "author", hasty, "cancel kill resume retry")
	mayMove(r, "reviewer", hasty, "cancel kill resume")
	renew := expire(r)
	mayMove(r, "author", hasty, "cancel kill")
	renew()
	s.Ctl("author", "cancel", hasty.ID).OK()
	s.Wait(hasty).Exits(1)
	mayMove(r, "author", hasty, "")

	// A task outlasts a cancel.
	stubborn, _ := scenario.InMidRun(t, r, "trap '' INT")
	s.Ctl("author", "cancel", stubborn.ID).OK()
	mayMove(r, "author", stubborn, "kill")
	s.Ctl("author", "cancel", stubborn.ID, "--force").OK()
	s.Wait(stubborn).Exits(1)
}
