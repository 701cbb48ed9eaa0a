package main

import (
	"html"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/scenario"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

var proposalForm = regexp.MustCompile(`<form id="proposal-form"[^>]* action="([^"]*)"`)

// pressUnder presses a button under a plan. What is typed is written as a query.
func pressUnder(t *testing.T, v scenario.Visitor, plan scenario.Page, button, typed string) scenario.Page {
	t.Helper()
	form := formAround(t, plan, button, typed)
	form.Set("action", strings.ReplaceAll(button, "-", "_"))
	return v.Post(html.UnescapeString(proposalForm.FindStringSubmatch(plan.Body)[1]), form)
}

// proposalAt is the proposal that a request has led to.
func proposalAt(t *testing.T, r *rig.Rig, page scenario.Page) rig.Proposal {
	t.Helper()
	testkit.Contains(t, page.Is(t, http.StatusOK).URL.Path, "/proposals/p-")
	return r.Show(rig.Proposal{ID: strings.Split(page.URL.Path, "/")[2]})
}

func TestTheConsoleProposesExactlyThePlanThatItShowed(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	const prepare, proposals = "/projects/shop/prepare", "SELECT count(*)::text FROM proposals"
	author := scenario.VisitAs(t, r, "author")
	r.AddUser("viewer", &deployv1.Grant{Role: deployv1.Role_ROLE_VIEWER})
	scenario.VisitAs(t, r, "viewer").Get(prepare).Is(t, http.StatusForbidden, "requester role")
	r.Deploy("shop", "--var", "old=carried")
	scenario.SetPolicy(r, "shop", "require_ticket: true")

	offers(t, author.Get(prepare).Is(t, http.StatusOK, "old=carried"), "plan")
	submit(author, prepare, "action=plan&ref=nowhere&vars=word%3Dkept").
		Is(t, http.StatusNotFound, "unknown_ref", `value="nowhere"`, "word=kept</textarea>")
	const secretVar = "action=plan&vars=db_password%3Dhunter2hunter2"
	offers(t, submit(author, prepare, secretVar).Is(t, http.StatusBadRequest, "looks_secret", `id="public"`), "plan")
	offers(t, submit(author, prepare, secretVar+"&public=true"), "propose edit")

	const word = " two  words "
	shown := submit(author, prepare, "action=plan&version=1.4.2&unset=old&vars="+url.QueryEscape("word="+word+"\r\n")).
		Is(t, http.StatusOK, "Propose to deploy 1.4.2", "Needs 1 approval", "the policy requires one")
	pressUnder(t, author, shown, "edit", "message=kept").
		Is(t, http.StatusOK, `value="1.4.2"`, "word="+word+"\n</textarea>", `value="old" checked`, `value="kept"`)
	shown = pressUnder(t, author, shown, "propose", "message=typed+before")
	testkit.Contains(t, shown.Body, "no_ticket", "typed before</textarea>")
	r.Repo.Commit("Move the ref", testkit.Files{"shop/version": "moved"})
	shown = pressUnder(t, author, shown, "propose", "ticket=OPS-1")
	testkit.Contains(t, shown.Body, "plan_changed", "Move the ref", `value="OPS-1"`)
	// A form from before a sign-in comes back as it was typed, and only a person sends it again.
	unsent := formAround(t, shown, "propose", "action=propose&message=unsent&ticket=OPS-1")
	author.Get(prepare+"?"+unsent.Encode()).Is(t, http.StatusOK, "Propose to deploy")
	unsent.Set("form_token", scenario.VisitAs(t, r, "author").FormToken())
	unsent.Del("vars") // a form that has any is never kept
	author.Post(prepare, unsent).Is(t, http.StatusForbidden)
	author.Get(prepare).Is(t, http.StatusOK, "Propose to deploy 1.4.2", "unsent</textarea>")
	testkit.Equal(t, "the proposals so far", r.Query(proposals), "1")

	p := proposalAt(t, r, pressUnder(t, author, shown, "propose", "message=why&ticket=OPS-1"))
	testkit.Contains(t, shown.Body, p.Digest)
	r.Finish(p)
	testkit.Equal(t, "what ran", ran(r.Nodes[0]), "v1 one\nmoved "+word+"\n")
	lacks(t, r.Ctl("admin", "status", "shop").OK("Override"), "old=carried")
	again := proposalAt(t, r, pressUnder(t, author, shown, "propose", "message=why&ticket=OPS-1"))
	testkit.Equal(t, "a second tap, even after the deploy", again.ID, p.ID)

	// The page that pull requests link to.
	openPull(r.Repo, testkit.Files{"shop/version": "a stranger's"})
	offers(t, author.Get("/projects/shop/plan?ref="+pullRef).Is(t, http.StatusOK, "Merge this ref"), "edit")
	r.Repo.Commit("Merge", testkit.Files{"shop/version": "merged"})
	linked := author.Get("/projects/shop/plan?ref=main").Is(t, http.StatusOK, "Propose to deploy")
	stale := proposalAt(t, r, pressUnder(t, author, linked, "propose", "message=the+first+reason&ticket=OPS-2"))
	r.Deploy("shop", "--var", "word=rival", "--ticket", "OPS-3")

	anew := "/projects/shop/again?proposal=" + stale.ID
	author.Get("/proposals/"+stale.ID).Is(t, http.StatusOK, `href="`+anew+`"`)
	shown = author.Get(anew).Is(t, http.StatusOK, "the first reason</textarea>", `value="OPS-2"`)
	testkit.Contains(t, shown.Body, proposalAt(t, r, pressUnder(t, author, shown, "propose", "")).Digest)
}

func TestTheConsolePromotesRollsBackAndStops(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	r.AddUser("pager", &deployv1.Grant{Role: deployv1.Role_ROLE_ON_CALL}, &deployv1.Grant{Role: deployv1.Role_ROLE_BREAK_GLASS})
	author, pager := scenario.VisitAs(t, r, "author"), scenario.VisitAs(t, r, "pager")
	r.Project("prod", "--path", "shop", "--all", "--approvals", "0")
	r.Project("test", "--path", "shop", "--all")
	const promote, rollback = "/projects/prod/promote", "/projects/shop/rollback"
	author.Get(promote).Is(t, http.StatusOK, "There is nothing to promote")
	author.Get(rollback).Is(t, http.StatusOK, "none to go back to")
	good := r.Deploy("shop", "--version", "1.0", "--var", "word=good")
	bad := r.Deploy("shop", "--version", "2.0", "--var", "word=bad")
	r.Deploy("test")

	author.Get(promote).Is(t, http.StatusOK, "shop: 2.0", `value="test"`)
	scenario.SetPolicy(r, "prod", "{approvals: 0, promote: {from: shop}}")
	lacks(t, author.Get(promote).Is(t, http.StatusOK, `value="shop"`).Body, `value="test"`)
	offers(t, author.Get(promote+"?from=test").Is(t, http.StatusOK, "only releases that have run in shop"), "edit")
	shown := author.Get(promote+"?from=shop").Is(t, http.StatusOK, "Promote 2.0", "from shop now", "Needs no approval")
	deployed := pressUnder(t, author, shown, "propose", "")
	testkit.Contains(t, deployed.URL.Path, "/rollout")
	r.Wait(proposalAt(t, r, deployed)).OK()

	author.Get(rollback).Is(t, http.StatusOK, "?to="+good.ID, "1.0 (", "author", ">previous<", ">current<")
	offers(t, author.Get(rollback+"?to="+good.ID).Is(t, http.StatusOK, "Propose to roll back to 1.0"), "propose edit")
	offers(t, pager.Get(rollback+"?to="+good.ID).Is(t, http.StatusOK, "lets nobody roll back alone"), "propose break_glass edit")
	scenario.SetPolicy(r, "shop", "on_call: 3d")
	shown = offers(t, pager.Get(rollback+"?to="+good.ID).Is(t, http.StatusOK, "now, on call"), "propose on_call break_glass edit")
	r.Wait(proposalAt(t, r, pressUnder(t, pager, shown, "on-call", ""))).OK()
	pager.Get(rollback).Is(t, http.StatusOK, "?to="+bad.ID, ">rolled back from<", "No earlier deploy is left")

	shown = pager.Get("/projects/shop/stop").Is(t, http.StatusOK, "Propose to stop shop on 1 node")
	shown = pressUnder(t, pager, shown, "break-glass", "").Is(t, http.StatusBadRequest, "say why in the message")
	r.Wait(proposalAt(t, r, pressUnder(t, pager, shown, "break-glass", "message=it+leaks"))).OK()
	testkit.Equal(t, "what ran", ran(r.Nodes[0]), "v1 good\nv1 bad\nv1 good\nstopped\n")

	r.Repo.Commit("Add an app with no stop task", testkit.Files{"bare/deploy.yaml": "tasks: [{command: {run: 'true'}}]"})
	r.Project("bare", "--path", "bare", "--all")
	r.Deploy("bare")
	testkit.Contains(t, author.Get("/projects/bare/stop").Body, "nothing_to_stop", `id="forget"`)
	shown = submit(author, "/projects/bare/stop", "action=plan&forget=true").Is(t, http.StatusOK, "Propose to forget bare on 1 node")
	testkit.Contains(t, shown.Body, proposalAt(t, r, pressUnder(t, author, shown, "propose", "")).Digest)
}
