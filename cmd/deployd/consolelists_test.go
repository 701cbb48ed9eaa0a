package main

import (
	"fmt"
	"html"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/scenario"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// sectionOf returns the markup from an element's ID to the end of its section, or nothing.
func sectionOf(page scenario.Page, id string) string {
	_, rest, _ := strings.Cut(page.Body, `id="`+id+`"`)
	section, _, _ := strings.Cut(rest, "</section>")
	return section
}

func TestTheInboxAndTheListKeepTrackOfEachProposal(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	r.Project("pair", "--path", "shop", "--all", "--approvals", "2")
	r.Project("pair2", "--path", "shop", "--all", "--approvals", "2")
	v := scenario.VisitAs(t, r, "reviewer")

	oldest, train := r.Prepare("pair"), r.PrepareTrain("pair pair2")
	r.Approve("reviewer", oldest).OK()
	_, err := r.ApproveTrain("reviewer", train)
	testkit.Must(t, err)
	testkit.Contains(t, sectionOf(v.Get("/"), "approved"), oldest.ID, train.GetId())

	for i := range 8 {
		r.Ctl("author", "withdraw", r.Prepare("shop", "--var", fmt.Sprint("word=", i)).ID).OK()
	}
	r.Ctl("reviewer2", "reject", oldest.ID, "-m", "not now").OK()
	first, _, _ := strings.Cut(sectionOf(v.Get("/"), "recent"), "</li>")
	testkit.Contains(t, first, oldest.ID, "rejected")

	succeeded := r.Deploy("shop")
	r.Repo.Commit("Break it", testkit.Files{"shop/deploy.yaml": "tasks: [{command: {run: 'false'}}]"})
	failed := r.Launch("shop")
	r.Wait(failed).Exits(1)
	rows := regexp.MustCompile(`id="row-([\w-]+)"`)
	for state, want := range map[string]string{"failed": failed.ID, "succeeded": succeeded.ID, "rejected": oldest.ID} {
		found := rows.FindAllStringSubmatch(v.Get("/proposals?state="+state).Is(t, http.StatusOK).Body, -1)
		testkit.Equal(t, "how many are "+state, len(found), 1)
		testkit.Equal(t, "which is "+state, found[0][1], want)
	}
	v.Get("/proposals?state=paused").Is(t, http.StatusOK, "No paused proposals")
	v.Get("/proposals?state=broke").Is(t, http.StatusBadRequest, "is not a proposal&#39;s state")

	var paged []string
	for req := (&deployv1.ListProposalsRequest{LeftGate: true, PageSize: 2}); len(paged) == 0 || req.GetPageToken() != ""; {
		res, err := r.API("reviewer").Proposals.ListProposals(t.Context(), req)
		testkit.Must(t, err)
		for _, p := range res.GetProposals() {
			paged = append(paged, p.GetId())
		}
		req.PageToken = res.GetNextPageToken()
	}
	testkit.Equal(t, "how many have left the gate", len(paged), 11)
	testkit.Equal(t, "the last to leave it", strings.Join(paged[:3], " "), failed.ID+" "+succeeded.ID+" "+oldest.ID)
}

func TestTheAuditPagesBothWaysWithinItsOrgAndSaysWhyNothingMatches(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	r.Repo.Commit("Begin", testkit.Files{"deploy.yaml": "tasks: []"})
	r.Ctl("admin", "org", "create", "other").OK()
	r.Project("shop", "--org", "other")
	for i := range 205 {
		_, err := r.API("admin").Projects.SetProject(t.Context(), &deployv1.SetProjectRequest{
			Name: "shop", Repository: new(r.Repo.Dir), Vars: map[string]string{"round": fmt.Sprint(i)},
		})
		testkit.Must(t, err)
	}
	v := scenario.VisitAs(t, r, "admin")
	follow := func(page scenario.Page, link string) scenario.Page {
		t.Helper()
		href := regexp.MustCompile(`id="` + link + `"[^>]* href="([^"]+)"`).FindStringSubmatch(page.Body)
		testkit.Equal(t, "there is a link "+link, href != nil, true)
		return v.Get(html.UnescapeString(href[1])).Is(t, http.StatusOK, ">205 receipts<")
	}
	receiptsOn := func(page scenario.Page) string { return sectionOf(page, "receipts") }

	newest := v.Get("/audit?org=default&project=shop").Is(t, http.StatusOK, ">205 receipts<")
	second := follow(newest, "older")
	last := follow(second, "older")
	testkit.Equal(t, "rows on the last page", strings.Count(receiptsOn(last), `data-label="Receipt"`), 5)
	testkit.Equal(t, "the last page leads on", strings.Contains(last.Body, `id="older"`), false)
	testkit.Equal(t, "a step back", receiptsOn(follow(last, "newer")), receiptsOn(second))
	testkit.Equal(t, "another", receiptsOn(follow(second, "newer")), receiptsOn(newest))
	testkit.Equal(t, "all the way", receiptsOn(follow(last, "newest")), receiptsOn(newest))
	testkit.Equal(t, "lines exported", strings.Count(v.Get("/audit/export?org=default&project=shop").Body, "\n"), 205)
	v.Get("/audit?project=shop").Is(t, http.StatusOK, ">206 receipts<")
	v.Get("/audit?org=other&project=shop").Is(t, http.StatusOK, ">1 receipt<", "other/shop")

	v.Get("/audit?project=shpo&actor=admin").Is(t, http.StatusOK, "has ever had the project <code>shpo</code>", "Search without project shpo")
	v.Get("/audit?project=shop&kind=org").Is(t, http.StatusOK, "No receipt meets all of these filters", "Search without kind org")
	v.Get("/audit?since=24h&until=7d").Is(t, http.StatusBadRequest, "until is not after since", `value="7d"`)
	v.Get("/audit?since=2999-01-01").Is(t, http.StatusBadRequest, "since is in the future")
	v.Get("/audit/export?format=csv&kind=nonsense").Is(t, http.StatusBadRequest, "no kind of receipt", `value="nonsense"`)
}
