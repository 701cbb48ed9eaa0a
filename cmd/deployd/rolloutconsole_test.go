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

// otherRollout returns the address that a rollout's page gives for another of this name.
func otherRollout(t *testing.T, page scenario.Page, name string) string {
	t.Helper()
	link := regexp.MustCompile(`href="(\?rollout=\d+)">` + name + `<`).FindStringSubmatch(page.Body)
	if link == nil {
		t.Fatalf("no link to a %s in:\n%s", name, page.Body)
	}
	return page.URL.Path + link[1]
}

func TestARolloutsButtonsDoOnlyWhatThePageSaid(t *testing.T) {
	s := scenario.NewStage(t, rig.Options{Nodes: 2})
	s.Deployed("v1", oneByOne)
	s.Release("v2", oneByOne)
	s.Mark("sick-v2-node-2")
	letFail, letGoBack := s.Mark("hold-v2-node-2"), s.Mark("hold-v1-node-2")
	bad := s.Launch("shop")
	s.AwaitOutput(bad, "holding")
	v, path := scenario.VisitAs(t, s.Rig, "reviewer"), "/proposals/"+bad.ID+"/rollout"
	running := offers(t, v.Get(path).Is(t, http.StatusOK, "Yes, cancel the rollout", "started for author"), "pause cancel")

	letFail()
	s.AwaitReceipt(bad, "rollout.started")
	rollingBack := v.Steer(running, "cancel").Is(t, http.StatusConflict, "moved_on", "its rollback is running",
		"Yes, cancel the rollback", "started automatically")
	submit(v, path, "action=cancel").Is(t, http.StatusConflict, "moved_on")
	testkit.Equal(t, "the rollback", s.Show(bad).Rollout.Rollback.State, "running")

	v.Steer(rollingBack, "cancel").Is(t, http.StatusOK)
	s.Wait(bad).Exits(1, "The rollback was canceled")
	letGoBack()
	release := bad.Commit[:10]
	broken := offers(t, v.Get(path), "finish_rollback retry close").
		Is(t, http.StatusOK, "Yes, roll back 2 nodes", release+" is the release that failed", "Yes, deploy "+release+" again")

	// A double tap acts once, and the page that it was on can deploy nothing afterwards.
	v.Steer(broken, "finish_rollback").Is(t, http.StatusOK, "started by reviewer")
	v.Steer(broken, "finish_rollback").Is(t, http.StatusOK)
	s.Wait(bad).Exits(1, "rolled back on 2 nodes")
	v.Steer(broken, "retry").Is(t, http.StatusConflict, "moved_on")
	testkit.Equal(t, "versions", s.Versions(), "v1 v1")
	testkit.Equal(t, "rollbacks", len(s.Receipts(&deployv1.ReceiptFilter{ProposalId: bad.ID, Kind: "rollout.started"})), 2)

	expire(s.Rig)
	over := offers(t, v.Get(path), "close").Is(t, http.StatusOK, "It cannot be retried: the proposal has expired")
	offers(t, v.Get(otherRollout(t, over, "Rollback")).Is(t, http.StatusOK, "succeeded on 0 of 2 nodes"), "")
}

func TestEachRolloutHasAPageAndEachRunItsOwnOutput(t *testing.T) {
	s := scenario.NewStage(t, rig.Options{Nodes: 2})
	release := func(command string) {
		s.Repo.Commit("Release", testkit.Files{"shop/deploy.yaml": "rollout: {max_offline: 1}\ntasks: [{command: {run: '" + command + "'}}]"})
	}
	release("seq 40000; echo well on ${{ node.name }}")
	s.Ctl("admin", "node", "cordon", "node-2").OK()
	good := s.Deploy("shop")
	s.Ctl("admin", "node", "uncordon", "node-2").OK()
	s.AwaitStatus("shop", good.Applied("node-2", "succeeded in sync"))
	testkit.Eventually(t, "the catch-up ends", func() bool { return s.Query("SELECT count(*) FROM rollouts WHERE ended_at IS NULL") == "0" })

	v := scenario.VisitAs(t, s.Rig, "reviewer")
	catchUp := otherRollout(t, v.Get("/proposals/"+good.ID+"/rollout").Is(t, http.StatusOK, "well on node-1"), "Catch-up")
	_, rolloutID, _ := strings.Cut(catchUp, "=")
	page := v.Get(catchUp).Is(t, http.StatusOK, "<h2>Catch-up", "well on node-2", "Results", `href="/nodes/node-2"`,
		"?rollout="+rolloutID+"&amp;node=node-2", "--rollout "+rolloutID+" --node node-2")
	v.Get(otherRollout(t, page, "Rollout")).Is(t, http.StatusOK, "well on node-1")
	v.Get(catchUp+"&node=node-1").Is(t, http.StatusOK, "has no run on a node of that name")
	printed := s.Ctl("author", "logs", good.ID, "--rollout", rolloutID).OK("well on node-2")
	testkit.Equal(t, "the dispatch's output is there too", strings.Contains(printed, "node-1"), false)

	release("echo the disk is $(echo full); false")
	bad := s.Launch("shop")
	s.Wait(bad).Exits(1, "rolled back")
	path := "/proposals/" + bad.ID + "/rollout"
	outputs := regexp.MustCompile(`(?s)class="log"[^>]*>(.*?)</pre>`).FindAllStringSubmatch(v.Get(path+"?node=node-1").Body, -1)
	testkit.Equal(t, "outputs", len(outputs), 2)
	testkit.Contains(t, outputs[0][1], "the disk is full")
	testkit.Contains(t, outputs[1][1], "\n40000\n", "well on node-1")
	testkit.Equal(t, "the rollback's output is whole", strings.Contains(outputs[1][1], "\n100\n"), false)
	for _, other := range []string{rolloutID, "x", "-1"} {
		v.Get(path+"?rollout="+other).Is(t, http.StatusNotFound, "has no rollout")
	}
}
