package main

import (
	"net/http"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/scenario"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

func again(r *rig.Rig, p rig.Proposal, args ...string) rig.Result {
	return r.Ctl("author", append([]string{"prepare", "--again", p.ID}, args...)...)
}

func preparedAgain(r *rig.Rig, p rig.Proposal, args ...string) rig.Proposal {
	r.T.Helper()
	return r.Proposal("author", append([]string{"prepare", "--again", p.ID}, args...)...)
}

func TestAStaleOrExpiredChangeIsProposedAnew(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	r.Repo.Commit("Read the version", testkit.Files{"shop/deploy.yaml": versioned})
	first := r.Deploy("shop", "--version", "1")
	release := r.Prepare("shop", "--version", "3", "-m", "the third", "--ticket", "OPS-3", "--at", "2h")
	tuning := r.Prepare("shop", "--var", "word=tuned")
	rejected := r.Prepare("shop", "--version", "4")
	r.Ctl("reviewer", "reject", rejected.ID, "-m", "no").OK()
	for state, p := range map[string]rig.Proposal{"pending": release, "rejected": rejected, "dispatched": first} {
		again(r, p).Exits(2, "is "+state+", and --again takes a stale or expired proposal")
	}

	r.Deploy("shop", "--version", "2")
	r.Wait(release).Exits(3, "[stale_revision]", "deployctl prepare --again "+release.ID)
	r.Approve("reviewer", release).Exits(3, "deployctl prepare --again "+release.ID)
	scenario.VisitAs(t, r, "author").Get("/proposals/"+release.ID).Is(t, http.StatusOK, "prepare --again "+release.ID)
	again(r, release, "blog").Exits(2, "is a proposal of project shop")
	again(r, release, "--var", "api_token=ghp_"+strings.Repeat("a1B2", 9)).Exits(2, "[looks_secret]")

	// The build that went out meanwhile stays, since the tuning named none.
	testkit.Contains(t, r.Reads(preparedAgain(r, tuning, "shop")), "Version 2 (carried", "tuned")
	testkit.Contains(t, r.Reads(preparedAgain(r, release, "--version", "3.1", "-m", "mended")), "Version 3.1", "Why mended", "OPS-3")

	anew := r.Proposal("reviewer2", "prepare", "--again", release.ID)
	reads := r.Reads(anew)
	testkit.Contains(t, reads, "by reviewer2", "Why the third", "Ticket OPS-3", "Version 3 (in place of 2)")
	testkit.Equal(t, "it is scheduled", strings.Contains(reads, "Scheduled"), false)
	r.Exec("UPDATE proposals SET expires_at = now() WHERE id = '" + anew.ID + "'")
	r.Finish(preparedAgain(r, anew))

	// A change that has failed stays dispatched, and comes again once it can no longer be retried.
	bad := r.Prepare("shop", "--version", "bad")
	r.Approve("reviewer", bad, "--wait").Exits(1, "rolled back")
	again(r, bad).Exits(2, "deployctl retry "+bad.ID)
	r.Repo.Commit("Change a file", testkit.Files{"shop/version": "v2"})
	r.Ctl("author", "retry", bad.ID).Exits(3, "[stale_revision]", "deployctl prepare --again "+bad.ID)
	testkit.Equal(t, "its version", preparedAgain(r, bad).Version, "bad")
	testkit.Equal(t, "what ran", ran(r.Nodes[0]), "1 one\n2 one\n3 one\n3 one\n")
}

func TestEachKindOfChangeComesAgainThroughItsChecks(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 2})
	r.Project("prod", "--path", "shop", "--node", "node-1")
	scenario.SetPolicy(r, "prod", "promote: {from: shop}")
	r.Deploy("shop", "--version", "1")
	promotion, wide := r.Prepare("prod", "--from", "shop"), r.Proposal("admin", "prepare", "prod", "--from", "shop", "--all")
	r.Exec("UPDATE proposals SET expires_at = now() WHERE state = 'pending'")
	testkit.Contains(t, r.Reads(preparedAgain(r, promotion)), "promoted from shop", "Version 1")
	again(r, wide).Exits(4, "a placement can only narrow")

	r.Deploy("shop", "--version", "2", "--var", "word=two")
	again(r, promotion).Exits(3, "shop no longer runs what was to be promoted")

	r.Repo.Commit("Change a file", testkit.Files{"shop/version": "v2"})
	rollback, stop := r.Proposal("author", "rollback", "shop"), r.Proposal("author", "stop", "shop")
	current, pinned := r.Prepare("shop", "--current", "--rerun"), r.Prepare("shop", "--pin", "--check")
	r.Repo.Commit("Change it again", testkit.Files{"shop/version": "v3"})
	third := r.Deploy("shop", "--version", "3")

	testkit.Contains(t, r.Reads(preparedAgain(r, stop)), ": stop shop")
	testkit.Equal(t, "what is current", preparedAgain(r, current).Commit, third.Commit)
	dryRun := preparedAgain(r, pinned)
	testkit.Equal(t, "the pinned commit", dryRun.Commit, pinned.Commit)
	testkit.Contains(t, r.Reads(dryRun), ": check shop")
	again(r, rollback, "--version", "9").Exits(2, "is a rollback")
	back := r.Finish(preparedAgain(r, rollback))
	testkit.Contains(t, r.Reads(back), "(a rollback)", "Version 1 (in place of 3)")
	testkit.Equal(t, "what ran", ran(r.Nodes[0]), "v1 one\nv1 two\nv3 two\nv1 one\n")

	r.Project("shop", "--allow-ref", "refs/tags/v*")
	again(r, pinned).Exits(3, "[ref_not_allowed]")
}
