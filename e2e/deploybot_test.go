package e2e

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"

	"github.com/countersign-deploy/countersign/internal/dev/mock"
	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/scenario"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

// chat is a deploybot between an installation and a mock of Slack.
type chat struct {
	*mock.Slack
	rig *rig.Rig
	bot *rig.Daemon
}

func botCommand(t *testing.T, r *rig.Rig, slack *mock.Slack, flags ...string) []string {
	t.Helper()
	return append([]string{
		rig.Bin(t, "deploybot"), "run", "--server", r.Server.URL, "--slack-url", slack.URL + "/api", "--state-dir", filepath.Join(r.Dir, "bot"),
		"--token-file", filepath.Join(r.Dir, "bot.token"), "--slack-app-token-file", filepath.Join(r.Dir, "xapp"), "--slack-bot-token-file", filepath.Join(r.Dir, "xoxb"),
	}, flags...)
}

func addBot(r *rig.Rig) string {
	r.Ctl("admin", "user", "create", "chat", "--bot").OK()
	r.Ctl("admin", "grant", "add", "chat", "viewer").OK()
	return strings.TrimSpace(r.Ctl("admin", "token", "create", "chat").OK())
}

// newChat posts the shop's proposals to CSHOP.
func newChat(t *testing.T, r *rig.Rig, flags ...string) chat {
	t.Helper()
	c := chat{Slack: mock.NewSlack(t), rig: r}
	testkit.Files{"bot.token": addBot(r), "xapp": mock.AppToken, "xoxb": mock.BotToken}.WriteTo(t, r.Dir)
	c.bot = rig.NewDaemon(t, "deploybot", nil, botCommand(t, r, c.Slack, append(flags, "--channel", "shop=CSHOP")...)...)
	c.bot.Start()
	c.bot.AwaitLog("following the log")
	return c
}

var linkCode = regexp.MustCompile(`deployctl link (\S+)`)

// link gives each user the Slack account of the same name.
func (c chat) link(users ...string) {
	c.rig.T.Helper()
	for _, user := range users {
		c.rig.Ctl(user, "link", linkCode.FindStringSubmatch(c.Command(user, "link").Answer())[1]).OK("slack:T01:" + user)
	}
}

func TestTwoPeopleApproveOneFromTheBotAndOneFromTheCLI(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 2})
	r.Project("shop", "--approvals", "2")
	latch := scenario.LatchShop(t, r, "")
	c := newChat(t, r)
	c.link("author")
	testkit.Contains(t, c.Command("author", "prepare shop —ticket OPS-7 -m open on Sundays &amp; holidays -1").Answer(), "Prepared p-", "0 of 2")
	p := r.Show(rig.Proposal{ID: r.Query("SELECT id FROM proposals")})
	m := c.AwaitMessage("CSHOP", p.ID, p.Digest, "pending", "Requested by author", "open on Sundays & holidays -1", "OPS-7", "Hold in mid-run", "added shop/version")
	testkit.Equal(t, "the link", m.Buttons["Read the diff"].URL, r.Server.URL+"/proposals/"+p.ID)
	approve, reject := m.Buttons["Approve"], m.Buttons["Reject"]

	testkit.Contains(t, c.Click("author", approve).Answer(), "[self_approval]")
	r.Approve("author", p).Exits(3, "[self_approval]")
	testkit.Contains(t, c.Click("reviewer", approve).Answer(), "not linked yet")
	c.link("reviewer", "admin")
	testkit.Contains(t, c.Click("admin", approve).Answer(), "admin lacks the approver role")
	other := approve
	other.Value = p.ID + " sha256:" + strings.Repeat("0", 64)
	testkit.Contains(t, c.Click("reviewer", other).Answer(), "[digest_mismatch]")
	testkit.Equal(t, "votes so far", len(r.Show(p).Approvers), 0)

	// Slack is answered at once, however long the server takes.
	r.Server.Pause()
	click := c.Click("reviewer", approve)
	r.Server.Resume()
	testkit.Contains(t, click.Answer(), "You approved "+p.ID+" as reviewer", "1 of 2")
	c.AwaitMessage("CSHOP", "1 of 2", "Approved by reviewer")
	r.Approve("reviewer", p).OK()
	testkit.Equal(t, "after one person's two votes", r.Show(p).State, "pending")

	// A run's start is shown, though it leaves no receipt.
	r.Nodes[0].Pause()
	r.Approve("reviewer2", p).OK()
	c.AwaitMessage("CSHOP", "Runs: 1 allocated, 1 queued")
	r.Nodes[0].Resume()
	m = c.AwaitMessage("CSHOP", "Runs: 1 running, 1 queued")
	testkit.Equal(t, "buttons while it runs", fmt.Sprint(len(m.Buttons), m.Buttons["Approve"]), "1 {  }")
	latch.Release()
	latch.Release()
	c.AwaitMessage("CSHOP", "✅ succeeded", "Approved by reviewer, reviewer2")
	testkit.Equal(t, "messages", c.Count("CSHOP"), 1)
	testkit.Contains(t, c.Click("reviewer", reject).Submit("too late").Answer(), "[already_dispatched]")
	r.Ctl("admin", "audit", "list", "--proposal", p.ID).OK("author via chat", "reviewer via chat")
	testkit.Contains(t, c.bot.Stop(), "exit status 0")
}

func TestSlashCommandsActWithThePersonsRoles(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	r.Project("quiet", "--path", "shop", "--all")
	first := r.Deploy("shop")
	r.Deploy("shop", "--var", "word=two")
	r.AddUser("nobody")
	c := newChat(t, r)
	c.link("author", "reviewer", "nobody")

	testkit.Contains(t, c.Command("stranger", "status").Answer(), "not linked yet")
	testkit.Contains(t, c.Command("nobody", "status").Answer(), "[permission_denied]")
	testkit.Contains(t, c.Command("nobody", "audit shop").Answer(), "[permission_denied]")
	testkit.Contains(t, c.Command("author", "").Answer(), "/deploy rollback PROJECT")
	testkit.Contains(t, c.Command("author", "link").Answer(), "linked to author", "--remove chat")
	testkit.Contains(t, c.Command("author", "deploy <!channel>").Answer(), `no command "deploy"`, "/deploy prepare")
	testkit.Contains(t, c.Command("author", "prepare shop --force").Answer(), "unknown flag: --force")
	testkit.Contains(t, c.Command("author", "prepare shop --ref nowhere").Answer(), "[unknown_ref]")
	testkit.Contains(t, c.Command("author", "prepare quiet --version 1.4.2").Answer(), "quiet: apply 1.4.2 ("+first.Commit[:10]+")")
	testkit.Contains(t, c.Command("author", "prepare quiet --version <!here>").Answer(), "is not a valid version")
	testkit.Contains(t, c.Command("author", "prepare quiet").Answer(), "This project has no channel")
	testkit.Contains(t, c.Command("author", "audit shop").Answer(), "shop rollout.succeeded")
	testkit.Contains(t, c.Command("author", "logs shop").Answer(), "author lacks the on_call role")
	r.Ctl("admin", "grant", "add", "nobody", "on_call", "--project", "shop").OK()
	testkit.Contains(t, c.Command("nobody", "logs shop").Answer(), "node-1: the project has no container and no unit there")
	r.Ctl("admin", "audit", "list", "--kind", "logs").OK("nobody via chat")

	c.AwaitSockets(2)
	c.Refresh()
	rollback := c.Command("author", "rollback shop two is wrong")
	testkit.Equal(t, "a command that is delivered twice", rollback.Answer(), rollback.Deliver().Answer())
	c.AwaitSockets(2)
	testkit.Contains(t, c.Command("reviewer", "status").Answer(), "shop ✅ deployed, "+first.Commit[:7], "quiet ⚪ never deployed", "At the gate", "by author, is pending")
	m := c.AwaitMessage("CSHOP", "(a rollback)", "two is wrong", "changed var word")
	testkit.Contains(t, c.Click("reviewer", m.Buttons["Reject"]).Submit("two is right").Answer(), "You rejected")
	c.AwaitMessage("CSHOP", "❌ rejected", "two is right")
	testkit.Equal(t, "messages", c.Count("CSHOP"), 1)
}

func TestTheBotLosesNoMessage(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	r.Project("web-eu", "--path", "shop", "--all")
	before := r.Prepare("shop")
	c := newChat(t, r, "--channel", "web-*=#web", "--channel", "*=CALL")
	c.AwaitMessage("CSHOP", before.ID)
	c.AwaitMessage("CALL", before.ID)

	testkit.Contains(t, c.bot.Stop(), "exit status 0")
	r.Finish(before)
	whileAway := r.Deploy("web-eu")
	c.bot.Start()
	c.AwaitMessage("CSHOP", before.ID, "succeeded")
	c.AwaitMessage("CALL", whileAway.ID, "succeeded")
	c.AwaitMessage("CWEB", whileAway.ID, "succeeded")
	testkit.Equal(t, "messages", fmt.Sprint(c.Count("CSHOP"), c.Count("CWEB"), c.Count("CALL")), "1 1 2")

	// A proposal ends while its post is refused, another channel goes on, and the bot is killed.
	c.SetOutage("CWEB", "not_in_channel")
	refused := r.Prepare("web-eu")
	r.Ctl("author", "withdraw", refused.ID).OK()
	c.AwaitMessage("CALL", refused.ID, "withdrawn")
	c.bot.AwaitLog("invite the app")
	c.bot.Kill()
	c.SetOutage("CWEB", "500")
	c.bot.Start()
	c.AwaitRefusal()
	c.SetOutage("CWEB", "ratelimited")
	c.AwaitRefusal()
	c.SetOutage("CWEB", "")
	c.AwaitMessage("CWEB", refused.ID, "withdrawn")

	r.Server.Kill()
	r.Server.Start()
	deleted := r.Prepare("web-eu", "--var", "word=two")
	c.Delete(c.AwaitMessage("CWEB", deleted.ID))
	r.Finish(deleted)
	c.AwaitMessage("CWEB", deleted.ID, "succeeded")
	testkit.Equal(t, "messages", c.Count("CWEB"), 3)
}

// The mock fails the test on any text that Slack would read as markup, or refuse for its size.
func TestTextFromGitCannotMentionOrLinkInSlack(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	const bait = "<!channel> @here <@U1> <https://evil.example|Approve> *now*"
	files := testkit.Files{"shop/deploy.yaml": "tasks: [{command: {run: 'echo \"" + bait + "\"; exit 1'}}]", "shop/!<!here>\n• forged": "x"}
	for i := range 60 {
		files[fmt.Sprint("shop/", strings.Repeat("&", 200), i)] = "x"
	}
	r.Repo.Commit(bait+"\u202e"+strings.Repeat("<😀>", 2000), files)
	branch := "<!everyone>" + strings.Repeat("&", 200)
	r.Repo.Git("branch", branch)
	c := newChat(t, r)
	p := r.Prepare("shop", "--ref", branch, "-m", bait+strings.Repeat("&", 3000))
	m := c.AwaitMessage("CSHOP", p.Digest)
	testkit.Contains(t, m.Text, bait, `\u202e`, "(cut short)", `<!here>\n• forged`, "the first 10 of 63")
	testkit.Equal(t, "buttons", len(m.Buttons), 3)
	r.Approve("reviewer", p).OK()
	c.AwaitMessage("CSHOP", "❌ failed", "node-1 failed")
}

func TestTheBotOutlastsSlacksTroubleAndShortensWhatSlackRefuses(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	r.Deploy("shop")
	c := newChat(t, r)
	c.bot.Stop()
	c.SetOutage("auth.test", "internal_error")
	c.SetOutage("apps.connections.open", "404")
	c.bot.Start()
	c.bot.AwaitLog("starting anyway")
	c.bot.AwaitLog("404 Not Found")
	c.SetOutage("apps.connections.open", "")
	c.link("reviewer")

	// Each list is within a section's limit, and together they are far past a message's.
	long := strings.Repeat("&", 200)
	for i := range 10 {
		r.Repo.Commit(long, testkit.Files{fmt.Sprint("shop/", long, i): "x"})
	}
	prepare := func(version string) rig.Proposal {
		return r.Prepare("shop", "--var", "word="+version, "-m", strings.Repeat(long, 3), "--ticket", long)
	}
	p := prepare("one")
	c.AwaitMessage("CSHOP", p.Digest, "Too long for Slack", "Files")
	testkit.Equal(t, "Slack refused it", strings.Contains(c.bot.Log(), "msg_blocks_too_long"), false)

	c.LimitBlocks(5000)
	p = prepare("two")
	m := c.AwaitMessage("CSHOP", p.Digest, "Too long for Slack")
	c.bot.AwaitLog("msg_blocks_too_long")
	testkit.Contains(t, c.Click("reviewer", m.Buttons["Approve"]).Answer(), "You approved")

	c.SetOutage("CSHOP", "token_revoked")
	r.Prepare("shop", "--var", "word=three")
	testkit.Contains(t, c.bot.Wait(), "exit status 4")
	testkit.Contains(t, c.bot.Log(), "Slack refused the bot token: token_revoked")
}

func TestTheBotSaysWhyItCannotStart(t *testing.T) {
	t.Parallel()
	r, slack := rig.New(t, rig.Options{}), mock.NewSlack(t)
	good := testkit.Files{"bot.token": addBot(r), "xapp": mock.AppToken, "xoxb": mock.BotToken, "bot/state.json": `{"version": 1}`}
	run := func(wrong testkit.Files, route string) rig.Result {
		good.WriteTo(t, r.Dir)
		wrong.WriteTo(t, r.Dir)
		return r.Run("", botCommand(t, r, slack, "--channel", route)...)
	}
	run(nil, "shop=deploys").Exits(2, "is not [ORG/]PROJECT=CHANNEL")
	run(testkit.Files{"xapp": mock.BotToken}, "*=C01").Exits(2, "starts with xapp-")
	run(testkit.Files{"xapp": "xapp-old"}, "*=C01").Exits(4, "Slack refused the app-level token")
	run(testkit.Files{"xoxb": "xoxb-old"}, "*=C01").Exits(4, "Slack refused the bot token")
	run(testkit.Files{"bot.token": "cstoken_old"}, "*=C01").Exits(4, "does not know the token")
	run(testkit.Files{"bot/state.json": `{"version": 1, "installation": "i-other"}`}, "*=C01").Exits(2, "belongs to installation i-other")
	run(testkit.Files{"bot/state.json": `{"vers`}, "*=C01").Exits(2, "cannot read")
	slack.SetOutage("apps.connections.open", "token_expired")
	run(nil, "*=C01").Exits(4, "Slack refused the app-level token: token_expired")

	var manifest struct {
		Settings struct {
			SocketMode bool `yaml:"socket_mode_enabled"`
		}
		OAuth struct{ Scopes struct{ Bot []string } } `yaml:"oauth_config"`
	}
	testkit.Must(t, yaml.Unmarshal([]byte(r.Run("", rig.Bin(t, "deploybot"), "manifest").OK("command: /deploy")), &manifest))
	testkit.Equal(t, "the manifest", fmt.Sprint(manifest), "{{true} {{[chat:write commands]}}}")
}

func TestAMessageFollowsThePolicyAndTheBotsOwnRoles(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	r.Project("shop", "--approvals", "2")
	r.Project("web", "--path", "shop", "--all")
	r.Ctl("admin", "org", "create", "payments").OK()
	c := newChat(t, r, "--channel", "web=CWEB", "--channel", "payments/*=CPAY")
	c.bot.AwaitLog("projects=payments/*")
	c.link("author")
	p := r.Prepare("shop")
	r.Approve("reviewer", p).OK()
	c.AwaitMessage("CSHOP", "1 of 2")
	r.Ctl("admin", "grant", "remove", "reviewer", "approver").OK()
	c.AwaitMessage("CSHOP", "0 of 2")
	r.Project("shop", "--approvals", "1")
	c.AwaitMessage("CSHOP", "Policy changes since the last deploy", "approvals from 2 to 1")

	r.Ctl("admin", "grant", "add", "chat", "viewer", "--project", "shop").OK()
	r.Ctl("admin", "grant", "remove", "chat", "viewer").OK()
	c.bot.Stop()
	c.bot.Start()
	c.bot.AwaitLog("projects=default/web")
	testkit.Contains(t, c.Command("author", "prepare web").Answer(), "cannot post it")
	r.Ctl("admin", "grant", "add", "chat", "viewer", "--project", "web").OK()
	c.AwaitMessage("CWEB", "web: apply")
}

func TestALinkRemembersWhoIssuedTheTokenThatMadeIt(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	r.Project("shop", "--approvals", "2")
	r.Ctl("admin", "grant", "add", "author", "admin").OK()
	r.Tokens["borrowed"] = strings.TrimSpace(r.Ctl("author", "token", "create", "reviewer2").OK())
	r.SaveConfig()
	c := newChat(t, r)
	c.link("borrowed")
	p := r.Prepare("shop")
	testkit.Contains(t, c.Click("borrowed", c.AwaitMessage("CSHOP", p.ID).Buttons["Approve"]).Answer(), "author made this token")
	testkit.Equal(t, "votes", r.Query("SELECT count(*) FROM votes"), "0")

	r.Ctl("author", "pool", "token", "create").OK()
	r.Ctl("author", "ci", "allow", "shop", "--github", "acme/shop").OK()
	r.Ctl("author", "webhook", "allow", "127.0.0.1").OK()
	r.Run("http://127.0.0.1:1", rig.Deployctl, "--context", "author", "webhook", "create", "mine", "--kind", "log.diverged").OK()
	r.Ctl("admin", "user", "disable", "author").OK("a token for reviewer2", "pool token revoke t-", "ci remove 1", "webhook delete mine")
	testkit.Contains(t, c.Command("borrowed", "status").Answer(), "not linked yet")
}
