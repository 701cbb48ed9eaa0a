package main

import (
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/scenario"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func refused(t *testing.T, err error, reason fault.Reason, parts ...string) {
	t.Helper()
	if !fault.Is(err, reason) {
		t.Fatalf("got %v, and want the reason %s", err, reason)
	}
	testkit.Contains(t, err.Error()+" "+fault.From(err).Hint, parts...)
}

func retryTrain(r *rig.Rig, user string, train *deployv1.Train) error {
	_, err := r.API(user).Trains.RetryTrain(r.T.Context(), &deployv1.RetryTrainRequest{Id: train.GetId()})
	return err
}

func cancelTrain(r *rig.Rig, user string, train *deployv1.Train) error {
	_, err := r.API(user).Trains.CancelTrain(r.T.Context(), &deployv1.CancelTrainRequest{Id: train.GetId()})
	return err
}

func rollBackTrain(r *rig.Rig, train *deployv1.Train) (*deployv1.Train, error) {
	res, err := r.API("author").Trains.RollbackTrain(r.T.Context(), &deployv1.RollbackTrainRequest{Id: train.GetId()})
	return res.GetTrain(), err
}

func approveAndAwait(r *rig.Rig, train *deployv1.Train, state string) *deployv1.Train {
	r.T.Helper()
	_, err := r.ApproveTrain("reviewer", train)
	testkit.Must(r.T, err)
	return r.AwaitTrain(train, state)
}

func awaitHeld(r *rig.Rig, p rig.Proposal, part string) {
	r.T.Helper()
	testkit.Eventually(r.T, p.ID+" waits because "+part, func() bool { return strings.Contains(r.Show(p).Detail, part) })
}

func TestATrainRunsInStagesAndNoRivalComesBetween(t *testing.T) {
	s := scenario.NewProduct(t, rig.Options{Nodes: 1}, "db", "api", "worker", "web")
	letDBGo, letAPIGo := s.Mark("hold-db-v1"), s.Mark("hold-api-v1")
	early := s.Prepare("web", "--var", "a=early")
	train := s.PrepareTrain("db api,worker web")
	db, api, web := rig.Member(train, "db"), rig.Member(train, "api"), rig.Member(train, "web")

	s.Approve("reviewer", web).Exits(3, "[in_train]", "deployctl approve "+train.GetId())
	_, err := s.ApproveTrain("author", train)
	refused(t, err, fault.SelfApproval)
	_, err = s.ApproveTrain("reviewer", &deployv1.Train{Id: train.GetId(), Digest: db.Digest})
	refused(t, err, fault.DigestMismatch)
	// Members are pinned, so this is not what runs, and makes nothing stale.
	s.Release("v2", nil)
	approveAndAwait(s.Rig, train, "running")
	s.AwaitOutput(db, "holding")
	testkit.Equal(t, "a rival from before the start", s.Show(early).State, "stale")
	testkit.Contains(t, s.Show(api).Detail, "in stage 2 of train "+train.GetId()+", which is at stage 1")
	between := s.Prepare("web")
	s.Approve("reviewer", between).OK()
	awaitHeld(s.Rig, between, "train "+train.GetId()+" has not ended")
	s.Happened("db-v1")

	letDBGo()
	s.AwaitOutput(api, "holding")
	after := s.Prepare("db")
	s.Approve("reviewer", after).OK()
	awaitHeld(s.Rig, after, "has not ended")
	testkit.Equal(t, "the last stage, while one member of the second runs", s.Show(web).State, "approved")
	letAPIGo()
	s.AwaitTrain(train, "succeeded")
	s.Wait(after).OK()
	ran := strings.Fields(s.Unseen())
	slices.Sort(ran[:2])
	testkit.Equal(t, "what ran", strings.Join(ran, " "), "api-v1 worker-v1 web-v1 db-v2")
	testkit.Equal(t, "a rival from between the stages", s.Show(between).State, "stale")

	var kinds []string
	for _, r := range s.Receipts(&deployv1.ReceiptFilter{ProposalId: train.GetId(), Kind: "train,proposal.dispatched"}) {
		kinds = append(kinds, strings.TrimPrefix(r.GetKind(), "train."))
	}
	testkit.Equal(t, "receipts", strings.Join(kinds, " "), "prepared voted started stage proposal.dispatched "+
		"stage proposal.dispatched proposal.dispatched stage proposal.dispatched succeeded")
	s.Ctl("admin", "audit", "verify").OK()
}

func TestAFailedTrainGoesBackInReverseAndCanBeRetried(t *testing.T) {
	s := scenario.NewProduct(t, rig.Options{Nodes: 1}, "db", "api", "web", "edge")
	const shape = "db api web edge"
	s.Deployed(shape)
	s.Release("v2", nil)
	heal := s.Mark("sick-web-v2")
	train := s.AwaitTrain(s.LaunchTrain(shape), "failed")
	s.Happened("db-v2, api-v2, web-v2, web-v1, api-v1, db-v1")
	testkit.Contains(t, train.GetDetail(), "failed in stage 3", "rolled back: web, api, db", "not started: edge")
	db := rig.Member(train, "db")
	s.Wait(db).Exits(1, "then its train "+train.GetId()+" failed", "rolled back on 1 node")
	s.AwaitStatus("db", "rolled back with its train", "in sync")
	s.AwaitStatus("web", "failed and rolled back")
	s.Ctl("author", "retry", db.ID).Exits(3, "[in_train]", "deployctl retry "+train.GetId())
	_, err := rollBackTrain(s.Rig, train)
	refused(t, err, fault.NotRunning, "nothing to roll back")

	heal()
	s.AddUser("dba", &deployv1.Grant{Role: deployv1.Role_ROLE_APPROVER, Project: "db"})
	refused(t, retryTrain(s.Rig, "dba", train), fault.PermissionDenied)
	thaw := scenario.Freeze(s.Rig, "edge")
	refused(t, retryTrain(s.Rig, "author", train), fault.Frozen, "edge: ")
	thaw()
	testkit.Must(t, retryTrain(s.Rig, "author", train))
	s.AwaitTrain(train, "succeeded")
	s.Happened("db-v2, api-v2, web-v2, edge-v2")
	testkit.Equal(t, "the retry undid its own rollback", strings.Contains(s.Show(db).Rollout.Runs[0].Detail, "undid"), false)
	refused(t, retryTrain(s.Rig, "author", train), fault.NothingToRetry)

	back, err := rollBackTrain(s.Rig, train)
	testkit.Must(t, err)
	approveAndAwait(s.Rig, back, "succeeded")
	s.Happened("edge-v1, web-v1, api-v1, db-v1")
	_, err = rollBackTrain(s.Rig, train)
	refused(t, err, fault.Superseded)
	s.Ctl("admin", "audit", "verify").OK()
}

func TestAFailureStopsTheRestOfItsStageBetweenWaves(t *testing.T) {
	s := scenario.NewProduct(t, rig.Options{Nodes: 2}, "api", "worker")
	s.Deployed("api,worker")
	s.Release("v2", map[string]string{"worker": "rollout: {pause_after_canary: true}"})
	letGo := s.Mark("hold-api-v2")
	s.Mark("sick-api-v2")
	train := s.LaunchTrain("api,worker")
	worker := rig.Member(train, "worker")
	s.AwaitReceipt(worker, "rollout.paused")
	letGo()
	testkit.Contains(t, s.AwaitTrain(train, "failed").GetDetail(), "rolled back: worker, api")
	testkit.Equal(t, "runs of the worker's v2", strings.Count(s.Unseen(), "worker-v2"), 1)
	for _, n := range s.Nodes {
		testkit.Equal(t, "the worker on "+n.Name, testkit.Read(n.AppDir("worker"), "worker/conf"), "worker-v1")
	}

	// To cancel what has failed is to close it.
	testkit.Must(t, cancelTrain(s.Rig, "author", train))
	refused(t, retryTrain(s.Rig, "author", train), fault.Closed)
}

func TestATrainPausesWhereAMemberIsIrreversible(t *testing.T) {
	s := scenario.NewProduct(t, rig.Options{Nodes: 1}, "cache", "db", "api", "web")
	const shape = "cache db api web"
	irreversible := map[string]string{"db": "rollout: {irreversible: true}"}
	s.Deployed(shape)
	s.Release("v2", irreversible)
	healDB, healAPI := s.Mark("sick-db-v2"), s.Mark("sick-api-v2")
	train := s.AwaitTrain(s.LaunchTrain(shape), "paused")
	s.Happened("cache-v2, db-v2")

	healDB()
	testkit.Must(t, retryTrain(s.Rig, "author", train))
	api := rig.Member(train, "api")
	s.Wait(api).Exits(1, "rolled back")
	testkit.Contains(t, s.AwaitTrain(train, "paused").GetDetail(), "failed in stage 3", "since db cannot be")
	s.Happened("db-v2, api-v2, api-v1")
	healAPI()
	testkit.Must(t, retryTrain(s.Rig, "author", train))
	s.AwaitTrain(train, "succeeded")
	s.Happened("api-v2, web-v2")

	// A person may still decide to go back, and that ends the paused train.
	s.Release("v3", irreversible)
	s.Mark("sick-db-v3")
	train = s.AwaitTrain(s.LaunchTrain(shape), "paused")
	back, err := rollBackTrain(s.Rig, train)
	testkit.Must(t, err)
	testkit.Contains(t, s.Reads(rig.Member(back, "db")), "allow no automatic rollback")
	approveAndAwait(s.Rig, back, "succeeded")
	s.Happened("cache-v3, db-v3, db-v2, cache-v2")
	s.AwaitTrain(train, "canceled")
	testkit.Equal(t, "a later stage", s.Show(rig.Member(train, "web")).State, "withdrawn")
}

func TestATrainIsNoSideDoor(t *testing.T) {
	s := scenario.NewProduct(t, rig.Options{Nodes: 1}, "db", "api")
	s.AddUser("dba", &deployv1.Grant{Role: deployv1.Role_ROLE_APPROVER, Project: "db"})
	s.AddUser("dev", &deployv1.Grant{Role: deployv1.Role_ROLE_REQUESTER, Project: "api"})
	scenario.SetPolicy(s.Rig, "db", "approvals: 2")
	_, err := s.API("dev").Trains.PrepareTrain(t.Context(), &deployv1.PrepareTrainRequest{Stages: rig.Stages("api db")})
	refused(t, err, fault.PermissionDenied)
	s.Project("lost", "--path", "nowhere", "--all")
	_, err = s.API("author").Trains.PrepareTrain(t.Context(), &deployv1.PrepareTrainRequest{Stages: rig.Stages("api lost")})
	testkit.Contains(t, err.Error(), "lost: ")
	testkit.Equal(t, "proposals, after a member could not be prepared", s.Query("SELECT count(*) FROM proposals"), "0")

	thaw, letGo := scenario.Freeze(s.Rig, "api"), s.Mark("hold-db-v1")
	train := s.LaunchTrain("db api")
	testkit.Equal(t, "with one of db's two approvals", train.GetState(), deployv1.TrainState_TRAIN_STATE_PENDING)
	res, err := s.ApproveTrain("dba", train)
	testkit.Must(t, err)
	seen := protojson.Format(res)
	testkit.Equal(t, "the other project is named to an approver of one: "+seen, strings.Contains(seen, `"api`), false)
	testkit.Equal(t, "who approved api", s.Query("SELECT approvers FROM proposals WHERE stage = 2"), "{reviewer}")
	testkit.Eventually(t, "a freeze of stage 2 holds stage 1", func() bool { return s.ShowTrain(train).GetHeldReason() == "frozen" })
	s.Happened("")

	thaw()
	s.AwaitOutput(rig.Member(train, "db"), "holding")
	scenario.Freeze(s.Rig, "api")
	letGo()
	api := rig.Member(train, "api")
	s.AwaitReceipt(api, "proposal.held")
	testkit.Must(t, cancelTrain(s.Rig, "dba", train))
	testkit.Equal(t, "the frozen member", s.Show(api).State, "withdrawn")
	s.Happened("db-v1")
}

func TestATrainEndsWithItsMembers(t *testing.T) {
	s := scenario.NewProduct(t, rig.Options{Nodes: 1}, "db", "api")
	train := s.PrepareTrain("db api")
	s.Ctl("reviewer", "reject", rig.Member(train, "api").ID, "-m", "not this week").OK()
	testkit.Contains(t, s.AwaitTrain(train, "rejected").GetDetail(), "not this week")
	testkit.Equal(t, "the other member", s.Show(rig.Member(train, "db")).State, "rejected")

	// Stage 1 does not run ahead of a stage that is already stale.
	train = s.PrepareTrain("db api")
	s.Ctl("admin", "project", "set", "api", "--var", "size=1").OK()
	testkit.Contains(t, approveAndAwait(s.Rig, train, "stale").GetDetail(), "api (", "var size")
	s.Happened("")

	// Proposed again, it is the same build, and not what has been pushed since.
	s.Release("v2", nil)
	again := &deployv1.Train{Id: s.Proposal("author", "prepare", "--again", train.GetId()).ID}
	approveAndAwait(s.Rig, s.ShowTrain(again), "succeeded")
	s.Happened("db-v1, api-v1")
	s.Ctl("author", "prepare", "--again", again.GetId()).Exits(2, "has succeeded")

	// One that goes stale on the way has failed.
	letGo := s.Mark("hold-db-v2")
	train = s.LaunchTrain("db api")
	s.AwaitOutput(rig.Member(train, "db"), "holding")
	s.Ctl("admin", "project", "set", "api", "--var", "size=2").OK()
	letGo()
	s.AwaitTrain(train, "failed")
	s.Happened("db-v2, db-v1")

	// An emergency does not wait for the train.
	s.Ctl("admin", "grant", "add", "author", "break_glass").OK()
	letGo = s.Mark("hold-db-v2")
	train = s.LaunchTrain("db api")
	s.AwaitOutput(rig.Member(train, "db"), "holding")
	s.Release("v3", nil)
	urgent := s.Prepare("api", "--break-glass", "-m", "checkout is down")
	testkit.Contains(t, s.AwaitTrain(train, "canceled").GetDetail(), urgent.ID)
	testkit.Contains(t, s.Reads(urgent), "CANCELS the train's remaining stages")
	letGo()
	s.Wait(urgent).OK()
	s.Wait(rig.Member(train, "db")).OK()
	s.Happened("db-v2, api-v3")
}

func TestATrainIsPromotedWholeAndOnlyWhileItRuns(t *testing.T) {
	s := scenario.NewProduct(t, rig.Options{Nodes: 1}, "db", "api")
	s.Project("db-prod", "--path", "db", "--all")
	s.Project("api-prod", "--path", "api", "--all")
	promote := func(shape string, from *deployv1.Train) (*deployv1.Train, error) {
		res, err := s.API("author").Trains.PrepareTrain(t.Context(), &deployv1.PrepareTrainRequest{Stages: rig.Stages(shape), From: from.GetId()})
		return res.GetTrain(), err
	}
	staging := s.PrepareTrain("db api")
	_, err := promote("db-prod api-prod", staging)
	refused(t, err, fault.NotPromoted, "is pending")
	approveAndAwait(s.Rig, staging, "succeeded")
	s.Happened("db-v1, api-v1")

	s.Release("v2", nil)
	_, err = promote("db-prod,api-prod", staging)
	refused(t, err, fault.InvalidArgument, "another shape: db api")
	_, err = promote("api-prod db-prod", staging)
	refused(t, err, fault.InvalidArgument, "another app")
	production, err := promote("db-prod api-prod", staging)
	testkit.Must(t, err)
	approveAndAwait(s.Rig, production, "succeeded")
	s.Happened("db-v1, api-v1")

	s.Deploy("api")
	_, err = promote("db-prod api-prod", staging)
	refused(t, err, fault.NotPromoted, "api no longer runs")

	// Nothing ran in production before, so to go back is to stop.
	back, err := rollBackTrain(s.Rig, production)
	testkit.Must(t, err)
	approveAndAwait(s.Rig, back, "succeeded")
	s.Happened("api-v2, stop-api-v1, stop-db-v1")
}

func TestPollingLeavesATrainsReleaseToTheTrain(t *testing.T) {
	s := scenario.NewProduct(t, rig.Options{Nodes: 1}, "api", "web")
	s.Deployed("api web")
	s.Release("v2", map[string]string{"api": "before: [{command: {run: 'true'}}]"})
	s.Mark("sick-api-v2")
	train := s.AwaitTrain(s.LaunchTrain("api web"), "failed")
	testkit.Contains(t, train.GetDetail(), "NOT UNDONE: the before tasks of api")

	s.Project("web", "--poll", "1s")
	polls := map[string]bool{}
	testkit.Eventually(t, "git has been asked twice", func() bool {
		polls[s.Query("SELECT look_at FROM projects WHERE name = 'web'")] = true
		return len(polls) > 2
	})
	next := s.Repo.Commit("Mend the web", testkit.Files{"web/index": "mended"})
	scenario.AwaitProposalOf(s.Rig, next)
	testkit.Equal(t, "what git has proposed", s.Query("SELECT string_agg(commit, ' ') FROM proposals WHERE requester = 'system:git'"), next)
}

func TestANodeThatWasAwayCatchesUpInTheTrainsOrder(t *testing.T) {
	s := scenario.NewProduct(t, rig.Options{Nodes: 2}, "api", "db")
	s.Deployed("db api")
	s.Ctl("admin", "node", "cordon", "node-2").OK()
	s.Release("v2", nil)
	train := s.AwaitTrain(s.LaunchTrain("db api"), "succeeded")
	s.Happened("db-v2, api-v2")

	s.Ctl("admin", "node", "uncordon", "node-2").OK()
	testkit.Eventually(t, "both have caught up", func() bool {
		return s.Query("SELECT count(*) FROM rollouts WHERE cause = 'catch_up' AND state = 'succeeded'") == "2"
	})
	var order []string
	for _, r := range s.Receipts(&deployv1.ReceiptFilter{ProposalId: train.GetId(), Kind: "rollout.started,rollout.succeeded"}) {
		if r.GetCause() == deployv1.Cause_CAUSE_CATCH_UP {
			order = append(order, r.GetProject())
		}
	}
	testkit.Equal(t, "the catch-ups' beginnings and ends", strings.Join(order, " "), "db db api api")
}

func TestANodeThatReturnsInMidTrainKeepsItsOrderBothWays(t *testing.T) {
	s := scenario.NewProduct(t, rig.Options{Nodes: 2}, "api", "db", "web")
	s.Deployed("db api web")
	awaitHolding := func(member rig.Proposal) {
		testkit.Eventually(t, member.ID+" holds", func() bool {
			return strings.Contains(s.Ctl("author", "logs", member.ID).Stdout, "holding")
		})
	}
	// comeBack has node-2 return while a stage holds on node-1, and still be catching up when that stage reaches it.
	comeBack := func(stage rig.Proposal, letStageGo func(), missed string) (letCatchUp func()) {
		awaitHolding(stage)
		letCatchUp = s.Mark("hold-" + missed)
		s.Ctl("admin", "node", "uncordon", "node-2").OK()
		testkit.Eventually(t, "node-2 is catching up", func() bool {
			return s.Query("SELECT count(*) FROM rollouts WHERE cause = 'catch_up' AND state = 'running'") == "1"
		})
		letStageGo()
		return letCatchUp
	}
	awaitCatchUps := func(count string) {
		testkit.Eventually(t, count+" catch-ups have succeeded", func() bool {
			return s.Query("SELECT count(*) FROM rollouts WHERE cause = 'catch_up' AND state = 'succeeded'") == count
		})
	}

	s.Ctl("admin", "node", "cordon", "node-2").OK()
	s.Release("v2", nil)
	letAPIGo := s.Mark("hold-api-v2")
	train := s.LaunchTrain("db api")
	letCatchUp := comeBack(rig.Member(train, "api"), letAPIGo, "db-v2")
	s.AwaitTrain(train, "succeeded")
	testkit.Equal(t, "api", s.Show(rig.Member(train, "api")).Rollout.String(), "node-1 apply succeeded, node-2 apply skipped")
	letCatchUp()
	awaitCatchUps("2")
	s.Happened("db-v2, api-v2, db-v2, api-v2")

	s.Release("v3", nil)
	s.Mark("sick-web-v3")
	letWebFail, letDBGoBack := s.Mark("hold-web-v3"), s.Mark("hold-db-v2")
	train = s.LaunchTrain("db api web")
	awaitHolding(rig.Member(train, "web"))
	s.Ctl("admin", "node", "cordon", "node-2").OK()
	letWebFail()
	letCatchUp = comeBack(rig.Member(train, "db"), letDBGoBack, "api-v2")
	s.AwaitTrain(train, "failed")
	testkit.Equal(t, "db's rollback", s.Show(rig.Member(train, "db")).Rollout.Rollback.String(), "node-1 apply succeeded, node-2 apply skipped")
	letCatchUp()
	awaitCatchUps("4")
	s.Happened("db-v3, db-v3, api-v3, api-v3, web-v3, web-v1, api-v2, db-v2, api-v2, db-v2")
}
