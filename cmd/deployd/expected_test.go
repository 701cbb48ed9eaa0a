package main

import (
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/scenario"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func TestARequestCanBeBoundToItsPlan(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	api := r.API("author")
	plan := func(intent *deployv1.ReconcileIntent) *deployv1.Plan {
		res, err := api.Plans.Plan(t.Context(), &deployv1.PlanRequest{Intent: intent})
		testkit.Must(t, err)
		return res.GetPlan()
	}
	prepare := func(shown *deployv1.Plan) (*deployv1.Proposal, error) {
		res, err := api.Proposals.Prepare(t.Context(), &deployv1.PrepareRequest{
			Intent:   shown.GetIntent(),
			Expected: &deployv1.Expectation{Digest: shown.GetDigest(), Approvals: new(shown.GetOutlook().GetApprovals())},
		})
		return res.GetProposal(), err
	}
	refused := func(shown *deployv1.Plan, why string) {
		t.Helper()
		const count = "SELECT count(*)::text FROM proposals"
		before := r.Query(count)
		_, err := prepare(shown)
		testkit.Fails(t, err, why)
		testkit.Equal(t, "the proposals after a refusal", r.Query(count), before)
	}
	deploy := &deployv1.ReconcileIntent{Project: "shop"}

	shown := plan(deploy)
	r.Repo.Commit("Move the ref", testkit.Files{"shop/version": "v2"})
	refused(shown, "the plan has changed")
	shown = plan(deploy)
	r.Deploy("shop", "--var", "other=deploy")
	refused(shown, "the plan has changed")
	shown = plan(deploy)
	r.Project("shop", "--approvals", "0")
	refused(shown, "it now needs 0 approvals, and not 1")
	openPull(r.Repo, testkit.Files{"shop/version": "a stranger's"})
	refused(plan(&deployv1.ReconcileIntent{Project: "shop", Ref: pullRef}), "names no digest")

	scenario.SetPolicy(r, "shop", "{approvals: 0, rules: [{name: others, when: kind != 'apply', approvals: 1}]}")
	testkit.Equal(t, "the approvals of a deploy", plan(deploy).GetOutlook().GetApprovals(), 0)
	stop := plan(&deployv1.ReconcileIntent{Project: "shop", Kind: deployv1.Kind_KIND_STOP})
	testkit.Equal(t, "the approvals of a stop", stop.GetOutlook().GetApprovals(), 1)
	p, err := prepare(stop)
	testkit.Must(t, err)
	testkit.Equal(t, "the digest of the stop", p.GetDigest(), stop.GetDigest())

	job := plan(&deployv1.ReconcileIntent{Project: "shop", Kind: deployv1.Kind_KIND_JOB})
	for _, hasNonce := range []bool{false, true} {
		p, err := prepare(job)
		testkit.Must(t, err)
		testkit.Equal(t, "the job has a nonce", p.GetDigest() != job.GetDigest(), hasNonce)
	}
}

func TestASecondRollbackDoesNotReturnToWhatTheFirstLeft(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	old := r.Deploy("shop", "--var", "word=old")
	r.Deploy("shop", "--var", "word=good")
	bad := r.Deploy("shop", "--var", "word=bad")
	r.Finish(r.Proposal("author", "rollback", "shop"))

	const stored = "SELECT (SELECT count(*) FROM revisions) || ' ' || (SELECT count(*) FROM proposals)"
	before := r.Query(stored)
	planned := r.Ctl("author", "rollback", "shop", "--plan").OK(`"good" -> "old"`, "--to "+old.ID)
	testkit.Equal(t, "what is stored after a plan", r.Query(stored), before)
	second := r.Finish(r.Proposal("author", "rollback", "shop"))
	testkit.Contains(t, planned, second.Digest)

	r.Ctl("author", "rollback", "shop").Exits(2, "other than what it was rolled back from", "--to")
	r.Finish(r.Proposal("author", "rollback", "shop", "--to", bad.ID))
	testkit.Equal(t, "what ran", strings.ReplaceAll(ran(r.Nodes[0]), "v1 ", ""), "old\ngood\nbad\ngood\nold\nbad\n")
}
