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

func TestAnEndedProposalSaysFirstWhoEndedItAndWhy(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	reviewer, author := scenario.VisitAs(t, r, "reviewer"), scenario.VisitAs(t, r, "author")
	decide := func(v scenario.Visitor, action string, p rig.Proposal, message string) scenario.Page {
		form := url.Values{"action": {action}, "digest": {p.Digest}, "message": {message}, "form_token": {v.FormToken()}}
		return v.Post("/proposals/"+p.ID, form)
	}
	top := func(page scenario.Page) string {
		ahead, _, _ := strings.Cut(page.Body, `id="cautions"`)
		return ahead
	}
	first := r.Deploy("shop")
	reviewer.Get("/proposals/"+first.ID).Is(t, http.StatusOK, "nothing ran when it was prepared")

	rejected, withdrawn := r.Prepare("shop", "--var", "word=a"), r.Prepare("shop", "--var", "word=b")
	reviewer.Get("/proposals/"+rejected.ID).Is(t, http.StatusOK, "against what runs now", "Approve and deploy", "Reject the proposal")
	// A browser sends a line break as two characters, and each of these letters as nine bytes.
	longest := strings.Repeat("晴", 3998) + "\r\n晴"
	decide(reviewer, "reject", rejected, longest+"!").Is(t, http.StatusBadRequest, "has 4001 characters", "at most 4000", "晴\n晴!</textarea>")
	decide(reviewer, "reject", rejected, strings.Repeat("晴", 20_000)).Is(t, http.StatusBadRequest, strings.Repeat("晴", 20_000)+"</textarea>")
	decide(reviewer, "reject", rejected, strings.Repeat("a", 1<<20)).Is(t, http.StatusBadRequest, "more than 1 MiB")
	testkit.Contains(t, top(decide(reviewer, "reject", rejected, longest)), "Rejected.", "<dt>By</dt><dd>reviewer", `<dt>Reason</dt><dd class="prose">晴`)
	testkit.Contains(t, top(decide(author, "withdraw", withdrawn, "")), "Withdrawn.", "<dt>By</dt><dd>author", "None was given.")
	author.Get("/proposals/"+withdrawn.ID+"/rollout").Is(t, http.StatusOK, "It is withdrawn by author")
	lacks(t, r.Ctl("author", "show", withdrawn.ID).OK("withdrawn by author"), "withdrawn: withdrawn")

	stale := r.Prepare("shop", "--var", "word=c")
	rival := r.Deploy("shop", "--var", "word=d")
	page := decide(reviewer, "approve", stale, "looks right")
	testkit.Contains(t, page.Body, "Your comment was not recorded", "looks right")
	testkit.Contains(t, top(page), "Stale.", rival.ID, "prepare --again "+stale.ID)
	for _, p := range []rig.Proposal{rejected, withdrawn, stale, rival} {
		reviewer.Get("/proposals/"+p.ID).Is(t, http.StatusOK, "against what ran when it was prepared")
		r.Ctl("reviewer", "show", p.ID).OK("Files, against what ran when it was prepared")
	}
}

func TestTheChartsHaveTheFiguresOfTheReport(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	r.Project("other", "--path", "shop", "--all")
	r.AddUser("outsider", &deployv1.Grant{Role: deployv1.Role_ROLE_VIEWER, Project: "other"})
	reviewer, outsider := scenario.VisitAs(t, r, "reviewer"), scenario.VisitAs(t, r, "outsider")
	reviewer.Get("/charts").Is(t, http.StatusOK, "No deploys in these 30 days")

	r.Deploy("shop")
	r.Deploy("other")
	r.Repo.Commit("Break it", testkit.Files{"shop/deploy.yaml": "tasks: [{command: {run: 'false'}}]"})
	r.Wait(r.Launch("shop"))

	for path, rate := range map[string]string{"/charts": "33%: 1 of 3 deploys", "/charts?project=shop&period=52w": "50%: 1 of 2 deploys"} {
		page := html.UnescapeString(reviewer.Get(path).Is(t, http.StatusOK, "<svg", rate).Body)
		command := regexp.MustCompile(`>deployctl (audit report .*)</code>`).FindStringSubmatch(page)[1]
		_, figures, _ := strings.Cut(r.Ctl("reviewer", strings.Fields(command)...).OK(), "Figures\n")
		var charted []string
		for _, total := range regexp.MustCompile(`aria-label="([^":]+): ([^"]+)\. The table`).FindAllStringSubmatch(page, -1) {
			charted = append(charted, total[1:]...)
		}
		testkit.Equal(t, path, strings.Join(charted, " "), strings.Join(strings.Fields(figures), " "))
	}

	outsider.Get("/charts").Is(t, http.StatusOK, "only the projects that you may see", "0%: 0 of 1 deploy")
	testkit.Equal(t, "another's project is charted", strings.Contains(outsider.Get("/charts?project=shop").Body, "<svg class=\"plot"), false)
	reviewer.Get("/charts?project=shpo").Is(t, http.StatusNotFound, `value="shpo"`)
	reviewer.Get("/charts?period=ever").Is(t, http.StatusBadRequest, "there is no period")

	// The canary takes this change, and the second node refuses it, so no run fails.
	r.Repo.Commit("Mend it", testkit.Files{"shop/deploy.yaml": "rollout: {max_offline: 0}\ntasks: [{file: {path: conf, content: mended}}]"})
	testkit.Files{"trust.yaml": "damaged"}.WriteTo(t, r.AddNode().StateDir)
	r.Wait(r.Launch("other")).Exits(1, "succeeded on 1 of 2 nodes")
	reviewer.Get("/charts?project=other").Is(t, http.StatusOK, "50%: 1 of 2 deploys")
	r.Ctl("reviewer", "audit", "report", "--project", "other").OK("50%: 1 of 2 deploys")
}
