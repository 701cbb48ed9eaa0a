package main

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/scenario"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func TestTheConsoleShowsWhatNodesReportAndWhoStartedEachRollout(t *testing.T) {
	s := scenario.NewStage(t, rig.Options{Nodes: 2})
	v := scenario.VisitAs(t, s.Rig, "reviewer2")
	hides := func(page scenario.Page, parts ...string) {
		t.Helper()
		for _, part := range parts {
			testkit.Equal(t, page.URL.Path+" has "+part, strings.Contains(page.Body, part), false)
		}
	}
	s.Project("shop", "--environment", "prod")
	s.Project("shop-staging", "--path", "shop", "--node", "node-1")
	v.Get("/overview").Is(t, http.StatusOK, ">staging</th>", ">prod</th>", "never deployed")
	hides(v.Get("/projects/shop").Is(t, http.StatusOK, "It runs on no node", "/shop/prepare"), "/shop/promote", "/shop/stop")

	s.Release("v1", "")
	first := s.Deploy("shop", "--version", "1.0")
	s.Release("v2", "")
	s.Deploy("shop-staging", "--version", "2.0")
	s.AwaitStatus("shop", "2 in sync")
	v.Get("/overview").Is(t, http.StatusOK, "<strong>1.0</strong>", "healthy on 2 nodes",
		`href="/projects/shop/promote?from=shop-staging"`, "Promote 2.0")
	s.AddUser("outsider", &deployv1.Grant{Role: deployv1.Role_ROLE_REQUESTER, Project: "shop"})
	outsider := scenario.VisitAs(t, s.Rig, "outsider")
	for _, path := range []string{"/overview", "/projects/shop", "/nodes/node-1"} {
		hides(outsider.Get(path).Is(t, http.StatusOK, "1.0"), "shop-staging", "/promote", "/logs")
	}

	heal := s.Mark("sick-v2-node-2")
	bad := s.Prepare("shop", "--version", "2.1", "-m", "Faster checkout", "--ticket", "OPS-7")
	v.Get("/overview?show=waiting").Is(t, http.StatusOK, "2.1 awaits approval, 0 of 1", "/proposals/"+bad.ID)
	s.Approve("reviewer", bad, "--wait").Exits(1)
	hides(v.Get("/overview?show=trouble").Is(t, http.StatusOK, "<strong>1.0</strong>", "2.1 failed and rolled back"), "<strong>2.1")
	hides(v.Get("/projects").Is(t, http.StatusOK, "1.0 ("+first.Commit[:10]+") on 2 nodes"), "2.1 (")

	heal()
	s.Ctl("reviewer2", "retry", bad.ID, "--wait").OK()
	v.Get("/projects").Is(t, http.StatusOK, "requested by author, retried <time")
	page := v.Get("/projects/shop").Is(t, http.StatusOK, `href="/audit?org=default&amp;project=shop"`, "/shop/rollback?to="+first.ID)
	inOrder(t, page.Body, "/nodes/node-1", "<h2>History", "retry", "started by reviewer2", "rollback from", "started automatically",
		"Faster checkout", `class="why bad">failed on node-2`, `href="/nodes/node-2"`, "not ready after", "requested by author", "ticket OPS-7")
	for _, cause := range []string{"dispatch", "rollback", "retry"} {
		rollout := s.Query("SELECT id::text FROM rollouts WHERE proposal_id = '" + bad.ID + "' AND cause = '" + cause + "'")
		testkit.Contains(t, page.Body, "/proposals/"+bad.ID+"/rollout?rollout="+rollout+`"`)
	}
	credits := regexp.MustCompile(`(?s)retry[^\n]+ reviewer2 .+rollback from[^\n]+ system:reconciler `)
	history := s.Ctl("admin", "history", "shop").OK()
	testkit.Equal(t, "the credits are right in\n"+history, credits.MatchString(history), true)

	hides(v.Get("/fleet?project=shop-staging").Is(t, http.StatusOK, `href="/nodes/node-1"`, "2.0 ("), "node-2")
	v.Get("/fleet?project=shoop").Is(t, http.StatusOK, "shoop", "whole name")
	outsider.Get("/charts?project=shoop").Is(t, http.StatusForbidden, `value="shoop"`)
	v.Get("/nodes/node-9").Is(t, http.StatusNotFound, "no node node-9")

	// It has moved off the node that goes down, and so is in no trouble.
	s.Project("shop-staging", "--all")
	s.Deploy("shop-staging")
	s.Deploy("shop-staging", "--node", "node-1")
	s.Nodes[1].Stop()
	s.AwaitConnected(s.Nodes[1], false)
	testkit.Eventually(t, "the node's exit is noted", func() bool { return s.Query("SELECT exited::text FROM nodes WHERE name = 'node-2'") == "true" })
	overview := v.Get("/overview").Is(t, http.StatusOK, "1 node is down", `href="/nodes/node-2"`)
	testkit.Equal(t, "projects that miss the node", strings.Count(overview.Body, "unreachable on 1 node"), 1)
	v.Get("/projects?find=prod").Is(t, http.StatusOK, `badge caution">deployed, with trouble`, "unreachable on 1 node")
	s.Ctl("admin", "status").OK("deployed, with trouble", "unreachable on 1 node")
	s.Ctl("admin", "status", "shop").OK("its agent has no link (for ")
	v.Get("/nodes/node-2").Is(t, http.StatusOK, "It is down", `href="/projects/shop"`, "2.1 (", ">unreachable<", ">for ", "<dt>arch</dt>")
	hides(v.Get("/projects/shop?state=unreachable").Is(t, http.StatusOK, "/nodes/node-2"), "/nodes/node-1")
}

func TestACanceledCommitIsOnlyOnTheNodesThatGotIt(t *testing.T) {
	s := scenario.NewStage(t, rig.Options{Nodes: 3})
	first := s.Deployed("v1", oneByOne)
	s.Release("v2", oneByOne)
	s.Mark("hold-v2-node-2")
	canceled := s.Launch("shop")
	s.AwaitOutput(canceled, "holding")
	s.Ctl("author", "cancel", canceled.ID).OK()
	s.Wait(canceled).Exits(1, "canceled")
	scenario.VisitAs(t, s.Rig, "reviewer").Get("/projects").
		Is(t, http.StatusOK, canceled.Commit[:10]+" on 1 node", first.Commit[:10]+" on 1 node")
}

func TestAnAppWithNothingToProbeIsNotCalledHealthy(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	r.Deploy("shop")
	r.AwaitStatus("shop", "1 in sync")
	r.Ctl("author", "status", "shop", "-o", "json").OK(`"health": "unprobed"`)
	scenario.VisitAs(t, r, "reviewer").Get("/overview").Is(t, http.StatusOK, "no health check on 1 node")
}
