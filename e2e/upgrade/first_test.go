//go:build system

// Package upgrade takes a running installation of the first release through the steps in CHANGELOG.md.
package upgrade

import (
	"encoding/json"
	"flag"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/mock"
	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

var firstRelease = flag.String("first", "", "the folder of the first release's programs, which make upgrade builds")

func TestMain(m *testing.M) { rig.Main(m) }

// installation starts each program by a link, which an upgrade points at another file, as a package would replace it.
type installation struct {
	*rig.Rig
	slack *mock.Slack
	bot   *rig.Daemon
}

func (in installation) program(name string) string { return filepath.Join(in.Dir, "bin", name) }

func (in installation) install(name, file string) {
	testkit.Files{"bin/" + name: "-> " + file}.WriteTo(in.T, in.Dir)
}

// upgrade installs today's program, and restarts those who run it.
func (in installation) upgrade(name string, running ...*rig.Daemon) {
	in.install(name, rig.Bin(in.T, name))
	for _, d := range running {
		d.Stop()
		d.Start()
	}
}

// ctl runs the deployctl that is installed, and logs what a person would read.
func (in installation) ctl(user string, args ...string) rig.Result {
	in.T.Helper()
	result := in.Run("", slices.Concat([]string{in.program("deployctl"), "--context", user}, args)...)
	if !slices.Contains(args, "json") && args[0] != "token" && args[0] != "pool" {
		in.T.Logf("%s$ deployctl %s\n%s%s", user, strings.Join(args, " "), result.Stdout, result.Stderr)
	}
	return result
}

func (in installation) propose(args ...string) (p rig.Proposal) {
	in.T.Helper()
	testkit.Must(in.T, json.Unmarshal([]byte(in.ctl("author", append(args, "-o", "json")...).OK()), &p))
	return p
}

func (in installation) sign(user string, p rig.Proposal, flags ...string) rig.Result {
	in.T.Helper()
	return in.ctl(user, append([]string{"approve", p.ID, "--digest", p.Digest, "--key", in.Key(user)}, flags...)...)
}

func (in installation) deploy(p rig.Proposal) {
	in.T.Helper()
	in.sign("reviewer", p).OK()
	in.sign("reviewer2", p, "--wait").OK("succeeded")
}

// startFirstRelease has a server, a bot, and two nodes of which the first has a trust file.
func startFirstRelease(t *testing.T) installation {
	t.Helper()
	if *firstRelease == "" {
		testkit.Missing(t, "the first release's programs, which make upgrade builds")
	}
	in := installation{slack: mock.NewSlack(t), Rig: &rig.Rig{
		T: t, Dir: t.TempDir(), Repo: testkit.NewRepo(t), Database: testkit.Database(t), Tokens: map[string]string{},
	}}
	for _, name := range []string{"deployd", "deployctl", "node-agent", "deploybot"} {
		in.install(name, filepath.Join(*firstRelease, name))
	}
	in.startServer()
	for _, user := range []string{"author", "reviewer", "reviewer2"} {
		in.ctl("admin", "user", "create", user).OK()
		in.ctl("admin", "grant", "add", user, "requester").OK()
		in.ctl("admin", "grant", "add", user, "approver").OK()
		in.Tokens[user] = strings.TrimSpace(in.ctl("admin", "token", "create", user).OK())
	}
	in.SaveConfig()
	in.startNode(testkit.Files{"trust.yaml": in.TrustFile("projects: [{match: '*', threshold: 2}]", "reviewer", "reviewer2")})
	in.startNode(nil)
	in.bot = in.startBot()
	return in
}

func (in installation) startServer() {
	host, stores := rig.NewHost(), []string{"--database-url", in.Database, "--master-key", in.MasterKey()}
	in.Tokens["admin"] = strings.TrimSpace(in.Run("", append([]string{in.program("deployd"), "init"}, stores...)...).OK())
	in.Server = &rig.Server{URL: "http://" + host + ":7400", Daemon: rig.NewDaemon(in.T, "deployd", nil, append([]string{
		in.program("deployd"), "serve", "--listen", host + ":7400", "--node-listen", host + ":7401",
		"--state-dir", filepath.Join(in.Dir, "server"), "--allow-local-repos",
	}, stores...)...)}
	in.SaveConfig()
	in.Server.Start()
	in.awaitLeader()
}

func (in installation) startNode(files testkit.Files) {
	n := &rig.Node{Name: fmt.Sprint("node-", len(in.Nodes)+1)}
	n.StateDir = filepath.Join(in.Dir, n.Name)
	token := in.ctl("admin", "pool", "token", "create").OK()
	in.Run(token, in.program("node-agent"), "enrol", "--state-dir", n.StateDir, "--name", n.Name).OK()
	files.WriteTo(in.T, n.StateDir)
	n.Daemon = rig.NewDaemon(in.T, n.Name, nil, in.program("node-agent"), "run", "--state-dir", n.StateDir)
	n.Start()
	in.AwaitConnected(n, true)
	in.Nodes = append(in.Nodes, n)
}

func (in installation) startBot() *rig.Daemon {
	in.ctl("admin", "user", "create", "chat", "--bot").OK()
	in.ctl("admin", "grant", "add", "chat", "viewer").OK()
	token := strings.TrimSpace(in.ctl("admin", "token", "create", "chat").OK())
	testkit.Files{"bot.token": token, "xapp": mock.AppToken, "xoxb": mock.BotToken}.WriteTo(in.T, in.Dir)
	file := func(name string) string { return filepath.Join(in.Dir, name) }
	bot := rig.NewDaemon(in.T, "deploybot", nil, in.program("deploybot"), "run", "--server", in.Server.URL,
		"--slack-url", in.slack.URL+"/api", "--state-dir", file("bot"), "--channel", "shop=CSHOP",
		"--token-file", file("bot.token"), "--slack-app-token-file", file("xapp"), "--slack-bot-token-file", file("xoxb"))
	bot.Start()
	bot.AwaitLog("following the log")
	return bot
}
