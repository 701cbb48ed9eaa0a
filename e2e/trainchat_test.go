package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/scenario"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

var preparedTrain = regexp.MustCompile(`Prepared (tr-\w+)`)

// propose has the author run a command that opens a train.
func (c chat) propose(command string) *deployv1.Train {
	c.rig.T.Helper()
	answer := c.Command("author", command).Answer()
	testkit.Contains(c.rig.T, answer, "Prepared tr-")
	return c.rig.ShowTrain(&deployv1.Train{Id: preparedTrain.FindStringSubmatch(answer)[1]})
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q is in:\n%s", part, text)
		}
	}
}

func TestATrainHasOneCardFromPrepareToRollback(t *testing.T) {
	s := scenario.NewProduct(t, rig.Options{Nodes: 1}, "db", "api")
	s.Project("db-prod", "--path", "db", "--all")
	s.Project("api-prod", "--path", "api", "--all")
	s.Deployed("db api")
	s.Release("v2", nil)
	c := newChat(t, s.Rig, "--channel", "*=CALL")
	c.link("author", "reviewer")
	testkit.Contains(t, c.Command("author", "prepare db for the launch").Answer(), "[not_found]", "Put -m before a reason")

	letGo, heal := s.Mark("hold-db-v2"), s.Mark("sick-api-v2")
	train := c.propose("prepare db api@1.4.2 --ticket OPS-7 -m the launch")
	id := train.GetId()
	m := c.AwaitMessage("CALL", id, train.GetDigest(), "Train of db, api", "the launch", "OPS-7", "Stage 2 · ⏳ pending · api: apply 1.4.2", "0 of 1")
	testkit.Equal(t, "the link", m.Buttons["Read the review"].URL, s.Server.URL+"/trains/"+id)
	testkit.Contains(t, c.Command("reviewer", "status").Answer(), id+", by author, is pending: db, then api@1.4.2")
	testkit.Contains(t, c.Command("reviewer", "approve "+id).Answer(), "Nothing is approved yet", train.GetDigest())
	testkit.Contains(t, c.Command("reviewer", "show "+rig.Member(train, "api").ID).Answer(), "stage 2 of train "+id, train.GetDigest())
	approve, other := m.Buttons["Approve"], m.Buttons["Approve"]
	other.Value = strings.Replace(other.Value, train.GetDigest(), rig.Member(train, "db").Digest, 1)
	testkit.Contains(t, c.Click("author", approve).Answer(), "[self_approval]")
	testkit.Contains(t, c.Click("reviewer", other).Answer(), "[digest_mismatch]")
	testkit.Contains(t, c.Click("reviewer", approve).Answer(), "You approved "+id+" as reviewer, for db, api")
	m = c.AwaitMessage("CALL", id, "running: stage 1 of 2", "(1 running)", "Approved by reviewer")
	testkit.Equal(t, "buttons while it runs", len(m.Buttons), 1)

	letGo()
	c.AwaitMessage("CALL", id, "❌ failed", "rolled back: api, db", "api: node-1 failed", "/deploy retry "+id)
	heal()
	testkit.Contains(t, c.Command("author", "retry "+id).Answer(), "another try of "+id)
	c.AwaitMessage("CALL", id, "✅ succeeded: 2 members")
	testkit.Equal(t, "messages", c.Count("CALL"), 1)
	testkit.Contains(t, c.Command("author", "audit").Answer(), "train.succeeded")

	promotion := c.propose("prepare db-prod api-prod --from " + id)
	m = c.AwaitMessage("CALL", promotion.GetId(), "promoted from "+id, "api-prod: apply 1.4.2")
	testkit.Contains(t, c.Click("reviewer", m.Buttons["Reject"]).Submit("not today").Answer(), "You rejected "+promotion.GetId())
	c.AwaitMessage("CALL", promotion.GetId(), "❌ rejected", "not today")

	s.Mark("hold-api-v1")
	back := c.propose("rollback " + id + " -m too slow")
	m = c.AwaitMessage("CALL", back.GetId(), "rolls back "+id, "Stage 1 · ⏳ pending · api")
	c.Click("reviewer", m.Buttons["Approve"]).Answer()
	s.AwaitOutput(rig.Member(back, "api"), "holding")
	testkit.Contains(t, c.Command("author", "cancel "+back.GetId()).Answer(), "You canceled")
	c.AwaitMessage("CALL", back.GetId(), "❌ canceled: author canceled it", "Stage 1 · ❌ canceled")

	overtaken := c.propose("prepare db-prod api-prod")
	s.Deploy("db-prod", "--var", "word=private")
	lacks(t, c.AwaitMessage("CALL", overtaken.GetId(), "❌ stale").Text, "private")
	c.AwaitMessage("CALL", c.propose("prepare --again "+overtaken.GetId()).GetId(), "⏳ pending")

	// The same commands take a proposal.
	alone := s.Prepare("db-prod")
	testkit.Contains(t, c.Command("reviewer", "show "+alone.ID).Answer(), "db-prod: apply", alone.Digest)
	testkit.Contains(t, c.Command("reviewer", "cancel "+alone.ID).Answer(), "❌")
	testkit.Contains(t, c.Command("reviewer", "reject "+alone.ID+" -m no").Answer(), "You rejected", "❌ rejected")
}

func TestAChannelGetsOnlyItsOwnPartOfATrain(t *testing.T) {
	s := scenario.NewProduct(t, rig.Options{Nodes: 1}, "ledger", "web", "vault")
	s.Release("v1", map[string]string{"ledger": "rollout: {irreversible: true}"})
	s.Project("web", "--var", "host=db.internal")
	s.Repo.Commit("Check the host", testkit.Files{"web/deploy.yaml": `tasks: [{command: {run: 'echo no ${{ vars.host }}; exit 1'}}]`})
	s.AddUser("webdev", &deployv1.Grant{Role: deployv1.Role_ROLE_APPROVER, Project: "web"})
	c := newChat(t, s.Rig, "--channel", "ledger=CLEDGER", "--channel", "web=CWEB", "--channel", "*=CALL")
	s.Ctl("admin", "grant", "add", "chat", "viewer", "--project", "ledger").OK()
	s.Ctl("admin", "grant", "add", "chat", "viewer", "--project", "web").OK()
	s.Ctl("admin", "grant", "remove", "chat", "viewer").OK()
	c.bot.Stop()
	c.bot.Start()
	c.link("webdev", "reviewer")

	train := s.PrepareTrain("ledger web vault")
	web := c.AwaitMessage("CWEB", train.GetDigest(), "Train of web, with 2 other projects", "Stage 1 · a project that is not shown here", "added var host")
	lacks(t, web.Text, "ledger", "vault", "db.internal")
	lacks(t, c.AwaitMessage("CALL", "Train of ledger, web, with 1 other project").Text, "vault")

	// This vote would count for projects that the card does not show.
	click := c.Click("reviewer", web.Buttons["Approve"])
	testkit.Contains(t, click.Answer(), "Nothing is approved yet", "Train of ledger, web, vault")
	testkit.Equal(t, "votes so far", len(s.Show(rig.Member(train, "web")).Approvers), 0)
	answer := c.Click("webdev", web.Buttons["Approve"]).Answer()
	testkit.Contains(t, answer, "You approved", "for web")
	lacks(t, answer, "ledger", "vault")
	testkit.Equal(t, "buttons once its part has passed", len(c.AwaitMessage("CWEB", "Approved by webdev").Buttons), 2)
	testkit.Contains(t, c.Click("reviewer", click.LastAnswer().Buttons["Approve"]).Answer(), "You approved")

	s.AwaitTrain(train, "paused")
	lacks(t, c.AwaitMessage("CWEB", "⏳ paused at stage 2 of 3", "web: node-1 failed", "‹host›").Text, "ledger", "vault", "db.internal")
	lacks(t, c.AwaitMessage("CLEDGER", "⏳ paused", "Stage 1 · ✅ succeeded · ledger").Text, "web", "vault")
	lacks(t, c.Command("reviewer", "show "+train.GetId()).Answer()+c.Command("reviewer", "audit").Answer(), "db.internal")
	testkit.Equal(t, "messages", fmt.Sprint(c.Count("CWEB"), c.Count("CLEDGER"), c.Count("CALL")), "1 1 1")
}
