package main

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/scenario"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func standing(r *rig.Rig, p rig.Proposal) string {
	now := r.Show(p)
	return strings.TrimSpace(now.State + " " + now.Reason)
}

func TestGroupsAndRulesDecideWhoseVotesItTakes(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	r.AddUser("auditor", &deployv1.Grant{Role: deployv1.Role_ROLE_APPROVER})
	rules := `
groups: {sre: 1}
rules:
  - {name: migrations, when: 'paths.exists(p, p.startsWith("shop/db/"))', groups: {security: 1}}
  - {name: large, when: nodes > 5 || size(compose_warnings) > 0, approvals: 3}
`
	r.Ctl("admin", "project", "set", "shop", "--policy", scenario.PolicyFile(r, rules)).Exits(2, "which has no members")
	r.Ctl("admin", "project", "set", "shop", "--policy", scenario.PolicyFile(r, "rules: [{name: x, when: path == 1, approvals: 2}]")).Exits(2, "rule 1: when: undeclared reference to 'path'")
	r.Ctl("admin", "project", "set", "shop", "--policy", scenario.PolicyFile(r, "approvals: 1\nfreeze: []")).Exits(2, `policy.yaml:2: unknown key "freeze"; did you mean "freezes"?`)
	r.Ctl("admin", "group", "add", "sre", "reviewer", "reviewer2").OK()
	r.Ctl("admin", "group", "add", "security", "reviewer").OK()
	scenario.SetPolicy(r, "shop", rules)
	r.Deploy("shop")

	r.Repo.Commit("Add a table", testkit.Files{"shop/db/1.sql": "CREATE TABLE t ()"})
	p := r.Prepare("shop")
	testkit.Contains(t, r.Reads(p), "Rules migrations", "0 of 2 (lacking 1 from security and 1 from sre)")
	r.Approve("reviewer", p).OK()
	r.Approve("auditor", p).OK("needs 1 more from reviewer2")
	testkit.Equal(t, "with two votes, and one person for two places", standing(r, p), "pending")

	// It waits, and loses a vote meanwhile.
	thaw := scenario.Freeze(r, "shop")
	r.Approve("reviewer2", p).OK()
	r.Ctl("admin", "group", "remove", "security", "reviewer").OK()
	thaw()
	testkit.Equal(t, "the proposal", standing(r, p), "pending")
	r.Ctl("admin", "group", "add", "security", "auditor").OK()
	r.Wait(p).OK()
}

// These rules outlast a transaction's patience, so each call that weighs one runs its transaction twice.
func TestASlowRuleCountsLikeAnyOther(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	files := testkit.Files{}
	for i := range 300 {
		files[fmt.Sprintf("shop/db/%d.up", i)] = ""
	}
	r.Repo.Commit("Add migrations", files)
	const rule = `rules: [{name: slow, when: '!paths.exists(p, paths.exists(q, q == p + ".down"))', approvals: %d}]`
	scenario.SetPolicy(r, "shop", fmt.Sprintf(rule, 2))
	p := r.Prepare("shop")
	testkit.Contains(t, r.Reads(p), "Rules slow", "0 of 2")
	scenario.SetPolicy(r, "shop", fmt.Sprintf(rule, 3))
	testkit.Contains(t, r.Reads(p), "0 of 3")
	testkit.Equal(t, "proposals", r.Query("SELECT count(*) FROM proposals"), "1")
}

func TestAuthorsOfCommitsCannotApprove(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	r.AddUser("pair@example.com", &deployv1.Grant{Role: deployv1.Role_ROLE_APPROVER})
	r.Ctl("admin", "user", "set", "reviewer", "--email", "Reviewer@example.com").OK()
	r.Ctl("admin", "user", "set", "reviewer2", "--email", "reviewer2@example.com").OK()
	commitAs := func(author, message, file string) {
		testkit.Files{file: message}.WriteTo(t, r.Repo.Dir)
		r.Repo.Git("add", "--all")
		r.Repo.Git("commit", "--author", "Someone <"+author+">", "-m", message)
	}
	commitAs("reviewer2@example.com", "Deployed long ago", "shop/old")
	r.Deploy("shop")
	r.Repo.Git("checkout", "-b", "feature")
	commitAs("reviewer@example.com", "On a branch\n\nCo-authored-by: Pair <pair@example.com>", "shop/new")
	commitAs("7+OctoCat@users.noreply.github.com", "From a private address", "shop/private")
	r.Repo.Git("checkout", "main")
	commitAs("reviewer2@example.com", "In another app", "blog/post")
	r.Repo.Git("merge", "--no-ff", "feature")
	// The second prepare could be served from stored content, which knows no authors.
	commit := r.Prepare("shop").Commit
	scenario.SetPolicy(r, "shop", "exclude_authors: true")
	p := r.Prepare("shop", "--pin", "--ref", commit)

	r.Ctl("author", "show", p.ID).OK("no user's", "7+octocat@users.noreply.github.com", "--email ADDRESS")
	r.Ctl("admin", "user", "set", "reviewer2", "--account", "github.com:octocat").OK()
	r.Approve("reviewer2", p).Exits(3, "[author_approval]")
	r.Ctl("admin", "user", "set", "reviewer2", "--unset-account", "github.com:octocat").OK()
	r.Approve("reviewer", p).Exits(3, "[author_approval]")
	r.Approve("pair@example.com", p).Exits(3, "[author_approval]")
	r.Approve("reviewer2", p, "--wait").OK()
}

func TestAnApprovedChangeStartsAloneWhenAFreezeEndsOrExpires(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	r.Project("hasty", "--path", "shop", "--proposal-ttl", "1h")
	p, hasty := r.Prepare("shop"), r.Prepare("hasty")
	scenario.Freeze(r, "shop")
	scenario.Freeze(r, "hasty")
	r.Approve("reviewer", p).OK()
	r.Approve("reviewer", hasty).OK()
	testkit.Equal(t, "why it waits", r.AwaitReceipt(p, "proposal.held").GetReason(), "frozen")

	// The freeze is made to end soon, on the clock of a zone that is neither the server's nor the reader's.
	zone, err := time.LoadLocation("Asia/Kathmandu")
	testkit.Must(t, err)
	end := time.Now().Add(5 * time.Second).Truncate(time.Second)
	scenario.SetPolicy(r, "shop", fmt.Sprintf(`freezes: [{name: soon, from: "2000-01-01 00:00", until: "%s", zone: %s}]`, end.In(zone).Format(time.DateTime), zone))
	r.Exec("UPDATE proposals SET expires_at = now() WHERE id = '" + hasty.ID + "'")
	r.Wait(p).OK()
	testkit.Equal(t, "it was dispatched in the freeze", r.AwaitReceipt(p, "proposal.dispatched").GetTime().AsTime().Before(end), false)
	r.Wait(hasty).Exits(3, "[expired]", "could not be dispatched in time")
	for _, reader := range []string{"UTC", "America/Los_Angeles"} {
		rig.Run(t, []string{"TZ=" + reader, "DEPLOY_CONFIG=" + r.ConfigFile()}, "", rig.Deployctl, "status", "hasty").OK(`the freeze "always" is on`)
	}
}

func TestAScheduledChangeWaitsForItsTime(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	r.Ctl("author", "prepare", "shop", "--at", "2020-01-01").Exits(2, "not within the next 90 days")
	at := time.Now().Add(48 * time.Hour).Truncate(time.Minute)
	zone, err := time.LoadLocation("America/Los_Angeles")
	testkit.Must(t, err)
	rig.Run(t, []string{"TZ=" + zone.String(), "DEPLOY_CONFIG=" + r.ConfigFile()}, "", rig.Deployctl, "--context", "author",
		"prepare", "shop", "--at", at.In(zone).Format("2006-01-02 15:04")).OK("Scheduled", "expires in 3 days")
	p := r.Show(rig.Proposal{ID: r.Query("SELECT id FROM proposals")})
	r.Approve("reviewer", p).OK()
	testkit.Contains(t, r.AwaitReceipt(p, "proposal.held").GetSummary(), "scheduled for "+at.UTC().Format("Mon 2006-01-02 15:04"))
	r.Exec("UPDATE proposals SET not_before = now()")
	r.Wait(p).OK()
}

func TestAPoolSetsTheLeastPolicy(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	r.AddUser("owner", &deployv1.Grant{Role: deployv1.Role_ROLE_ADMIN, Project: "shop"})
	r.Project("shop", "--approvals", "0")
	r.Ctl("owner", "pool", "set", "default", "--policy", scenario.PolicyFile(r, "approvals: 2")).Exits(4)
	r.Ctl("admin", "pool", "set", "default", "--policy", scenario.PolicyFile(r, "approvals: 2")).OK("approvals: 0 -> 2")
	r.Ctl("owner", "project", "set", "shop", "--approvals", "1").Exits(3, "[below_pool_policy]")
	r.Ctl("owner", "project", "set", "shop", "--policy", scenario.PolicyFile(r, "on_call: 1d")).Exits(3, "[below_pool_policy]")
	r.Ctl("owner", "grant", "add", "owner", "break_glass", "--project", "shop").Exits(4)
	p := r.Prepare("shop")
	r.Approve("reviewer", p).OK("1 of 2")
	testkit.Contains(t, r.Reads(p), "pool default: changed approvals from 0 to 2")
	r.Approve("reviewer2", p, "--wait").OK()
}

func TestLooseningTakesASecondAdmin(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	r.Ctl("admin", "org", "set", "--second-admin").Exits(3, "have only one")
	r.AddUser("admin2", &deployv1.Grant{Role: deployv1.Role_ROLE_ADMIN})
	r.Ctl("admin", "pool", "create", "strict").OK()
	r.Ctl("admin", "pool", "set", "strict", "--policy", scenario.PolicyFile(r, "approvals: 3")).OK()
	r.Project("vault", "--pool", "strict")
	r.Ctl("admin", "org", "set", "--second-admin").OK()
	scenario.Freeze(r, "shop")
	r.Project("shop", "--approvals", "2", "--allow-ref", "main", "--var", "word=stricter")

	// It must be the same change, and not only the same loosening.
	r.Ctl("admin", "project", "set", "sandbox", "--repo", r.Repo.Dir, "--approvals", "0", "--node", "none").Exits(3)
	r.Ctl("admin2", "project", "set", "sandbox", "--repo", r.Repo.Dir, "--approvals", "0", "--all").Exits(3)

	for _, command := range [][]string{
		{"project", "set", "shop", "--approvals", "1"},
		{"project", "set", "shop", "--policy", scenario.PolicyFile(r, "freezes: []")},
		{"project", "set", "shop", "--allow-ref", ""},
		{"project", "set", "open", "--repo", r.Repo.Dir, "--approvals", "0"},
		{"project", "set", "vault", "--pool", "default"},
		{"project", "set", "shop", "--path", "elsewhere"},
		{"grant", "add", "admin", "approver"},
		{"grant", "add", "author", "admin"},
		{"group", "add", "sre", "author"},
		{"org", "set", "--second-admin=false"},
	} {
		before := r.Ctl("admin", "config", "export").OK()
		r.Ctl("admin", command...).Exits(3, "[needs_second_admin]")
		r.Ctl("admin", command...).Exits(3, "[needs_second_admin]")
		testkit.Equal(t, "the settings", r.Ctl("admin", "config", "export").OK(), before)
		r.Ctl("admin2", command...).OK()
		testkit.Equal(t, "nothing changed", r.Ctl("admin", "config", "export").OK() == before, false)
	}
	for kind, want := range map[string]int{"policy.requested": 12, "policy.seconded": 10} {
		testkit.Equal(t, kind, len(r.Receipts(&deployv1.ReceiptFilter{Kind: kind})), want)
	}
}

func TestOnCallRollsBackAloneAndIsFlagged(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 2})
	r.AddUser("pager", &deployv1.Grant{Role: deployv1.Role_ROLE_ON_CALL})
	ancient := r.Deploy("shop")
	r.Deploy("shop", "--var", "word=two")
	r.Exec("UPDATE proposals SET closed_at = closed_at - interval '30 days'")
	r.Deploy("shop", "--var", "word=three")
	scenario.Freeze(r, "shop")
	r.Ctl("pager", "rollback", "shop", "--on-call").Exits(3, "lets nobody roll back alone")
	scenario.SetPolicy(r, "shop", "on_call: 3d")
	r.Ctl("author", "rollback", "shop", "--on-call").Exits(4)
	r.Ctl("pager", "rollback", "shop", "--on-call", "--to", ancient.ID).Exits(3, "the policy allows 72h")
	r.Project("shop", "--var", "added=since")
	r.Ctl("pager", "rollback", "shop", "--on-call").Exits(3, "just what ran before")
	r.Project("shop", "--unset", "added")

	p := r.Proposal("pager", "rollback", "shop", "--on-call", "--wait")
	testkit.Equal(t, "what ran", ran(r.Nodes[0]), "v1 one\nv1 two\nv1 three\nv1 two\n")
	r.AwaitReceipt(p, "proposal.on_call")
	r.Ctl("admin", "status").OK("deployctl review " + p.ID)

	// They may halt someone else's rollout, which their rollback would wait behind, but not drive it on.
	r.Project("prod", "--path", "shop", "--all")
	r.Repo.Commit("Pause", testkit.Files{"shop/deploy.yaml": "rollout: {pause_after_canary: true}" + scenario.Journalling})
	bad := r.Prepare("prod")
	r.Approve("reviewer", bad).OK()
	r.AwaitReceipt(bad, "rollout.paused")
	r.Ctl("pager", "resume", bad.ID).Exits(4, "an approver or an admin can resume")
	r.Ctl("pager", "pause", bad.ID).OK()
	r.Ctl("pager", "cancel", bad.ID).OK()
	r.AwaitReceipt(bad, "rollout.canceled")
	r.Ctl("pager", "retry", bad.ID).Exits(4)
}

func TestBreakGlassNeedsItsRoleAndAReasonAndStaysFlagged(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	scenario.Freeze(r, "shop")
	r.Ctl("admin", "prepare", "shop", "--break-glass", "-m", "fire").Exits(4, "break_glass")
	r.Ctl("admin", "grant", "add", "reviewer", "break-glass").OK()
	r.Ctl("reviewer", "prepare", "shop", "--break-glass").Exits(2, "needs a reason")
	p := r.Proposal("reviewer", "prepare", "shop", "--break-glass", "-m", "fire", "--wait")
	testkit.Contains(t, r.AwaitReceipt(p, "proposal.break_glass").GetSummary(), "fire")

	r.Proposal("reviewer", "stop", "shop", "--break-glass", "-m", "worse", "--wait")
	r.Ctl("reviewer", "review", p.ID, "-m", "fine").Exits(3, "[self_approval]")
	r.Ctl("admin", "status").OK("deployctl review " + p.ID)
	r.Ctl("reviewer2", "review", p.ID, "-m", "justified").OK()
	testkit.Equal(t, "the flag is up", strings.Contains(r.Ctl("admin", "status").OK(), "review "+p.ID), false)
	r.Ctl("admin", "show", p.ID).OK("break-glass, reviewed by reviewer2")
}

func TestARetryIsNoWayAroundTheGate(t *testing.T) {
	s := scenario.NewStage(t, rig.Options{Nodes: 1})
	s.Release("v1", "")
	heal := s.Mark("sick-v1-node-1")
	p := s.Launch("shop")
	s.Wait(p).Exits(1)
	s.Project("shop", "--approvals", "2")
	s.Ctl("author", "retry", p.ID).Exits(3, "would not pass the gate now")

	scenario.Freeze(s.Rig, "shop")
	testkit.Contains(t, s.Reads(s.Prepare("shop")), "the proposal EXPIRES FIRST")
	s.Ctl("admin", "grant", "add", "author", "break_glass").OK()
	p = s.Prepare("shop", "--break-glass", "-m", "fire")
	s.Wait(p).Exits(1)
	s.Ctl("reviewer", "review", p.ID, "-m", "justified").OK()
	heal()
	s.Ctl("reviewer", "retry", p.ID).Exits(4, "only author can repeat")
	s.Ctl("author", "retry", p.ID, "--wait").OK()
	s.Ctl("admin", "status").OK("deployctl review " + p.ID)
}

func TestAnExceptionEndsWithItsRole(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	busy, latch := scenario.InMidRun(t, r, "")
	r.Ctl("admin", "grant", "add", "author", "break_glass").OK()
	p := r.Prepare("shop", "--break-glass", "-m", "fire", "--var", "word=two")
	r.Ctl("admin", "grant", "remove", "author", "break_glass").OK()
	scenario.Freeze(r, "shop")
	latch.Release()
	r.Wait(busy).OK()
	testkit.Equal(t, "the proposal", standing(r, p), "pending")
	r.Approve("reviewer", p).OK()
	testkit.Eventually(t, "the freeze holds it", func() bool { return standing(r, p) == "approved frozen" })
}

func TestPromotionTakesExactlyWhatRanElsewhere(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	r.Project("prod", "--path", "shop", "--var", "word=prod")
	scenario.SetPolicy(r, "prod", "promote: {from: shop, soak: 1h}")
	r.Ctl("author", "prepare", "prod", "--from", "shop").Exits(3, "no successful deploy runs in shop")
	staged := r.Deploy("shop")
	r.Repo.Commit("Not yet staged", testkit.Files{"shop/version": "v2", "blog/deploy.yaml": scenario.Journalling})
	r.Ctl("author", "prepare", "prod").Exits(3, "[not_promoted]", "--from shop")
	r.Ctl("author", "prepare", "prod", "--check").Exits(3, "[not_promoted]")
	r.Ctl("author", "prepare", "prod", "--from", "shop").Exits(3, "the policy asks for 1h")
	r.Project("blog", "--path", "blog")
	r.Ctl("author", "prepare", "blog", "--from", "shop").Exits(2, "shop deploys another app")

	r.Exec("UPDATE proposals SET succeeded_at = succeeded_at - interval '1 hour'")
	testkit.Must(t, os.RemoveAll(r.Repo.Dir))
	p := r.Deploy("prod", "--from", "shop")
	testkit.Equal(t, "the commit", p.Commit, staged.Commit)
	r.Deploy("prod", "--current", "--var", "word=tuned")
	testkit.Equal(t, "what ran", testkit.Read(r.Nodes[0].AppDir("prod"), "shop/ran"), "v1 prod\nv1 tuned\n")
}
