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

var linkToAct = regexp.MustCompile(`id="(?:to|tab)-(rollback|restart|stop|forget|logs)"`)

func TestAProjectsButtonsFollowWhatItsNodesHave(t *testing.T) {
	r := scenario.Shop(t, rig.Options{Nodes: 1})
	r.AddUser("pager", &deployv1.Grant{Role: deployv1.Role_ROLE_ON_CALL})
	pager := scenario.VisitAs(t, r, "pager")
	expect := func(when, want string) {
		t.Helper()
		var links []string
		for _, match := range linkToAct.FindAllStringSubmatch(pager.Get("/projects/shop").Is(t, http.StatusOK).Body, -1) {
			links = append(links, match[1])
		}
		testkit.Equal(t, "the offers "+when, strings.Join(links, " "), want)
		onNode := strings.Contains(pager.Get("/nodes/node-1").Is(t, http.StatusOK).Body, "/projects/shop/logs")
		testkit.Equal(t, "the node's page offers logs "+when, onNode, strings.Contains(want, "logs"))
	}
	const unit, stop = `{service: {name: shop, state: running}, when: "false"}`, "\nstop: [{command: {run: 'true'}}]"
	commit := func(app string) { r.Repo.Commit("Change the app", testkit.Files{"shop/deploy.yaml": app}) }

	commit("tasks: [" + unit + ", {command: {run: 'false'}}]" + stop)
	r.Wait(r.Launch("shop")).Exits(1)
	expect("after an undone first deploy", "")

	commit("tasks: [{command: {run: 'true'}}]")
	r.Deploy("shop")
	expect("with no unit and no stop task", "forget")
	pager.Get("/projects/shop/stop?forget=true").Is(t, http.StatusOK, "Propose to forget shop on 1 node")

	commit("tasks: [{command: {run: 'false'}}]" + stop)
	r.Wait(r.Launch("shop")).Exits(1)
	expect("once it is back on its only deploy", "forget")

	commit("tasks: [" + unit + "]" + stop)
	r.Deploy("shop")
	expect("with both", "rollback restart stop logs")

	r.Finish(r.Proposal("author", "stop", "shop"))
	expect("after a stop", "rollback")

	lacks(t, pager.Get("/projects?show=archived").Is(t, http.StatusOK, "No project is archived").Body, "row-shop")
	r.Ctl("admin", "project", "archive", "shop").OK()
	lacks(t, pager.Get("/projects").Is(t, http.StatusOK, `href="/projects?show=archived"`).Body, "row-shop")
	pager.Get("/projects?show=archived&find=sho").Is(t, http.StatusOK, "row-shop")
	expect("once it is archived", "")
}

// A role does not tell: this approver has a token that the requester made.
func TestNoVoteIsOfferedThatTheCallWouldRefuse(t *testing.T) {
	s := scenario.NewProduct(t, rig.Options{Nodes: 1}, "db", "web", "docs")
	train, alone := s.Proposal("admin", "prepare", "db", "web"), s.Proposal("admin", "prepare", "docs")
	s.Tokens["borrowed"] = strings.TrimSpace(s.Ctl("admin", "token", "create", "reviewer").OK())
	s.SaveConfig()
	own, borrowed := scenario.VisitAs(t, s.Rig, "reviewer"), scenario.VisitAs(t, s.Rig, "borrowed")
	for page, digest := range map[string]string{"/trains/" + train.ID: train.Digest, "/proposals/" + alone.ID: alone.Digest} {
		offers(t, own.Get(page), "approve reject")
		offers(t, borrowed.Get(page).Is(t, http.StatusOK, "Your vote would be refused: "), "reject")
		submit(borrowed, page, "action=approve&digest="+digest).Is(t, http.StatusConflict, "self_approval")
	}
}
