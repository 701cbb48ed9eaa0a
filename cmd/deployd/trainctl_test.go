package main

import (
	"encoding/json"
	"io"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/countersign-deploy/countersign/internal/base/program"
	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/scenario"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/ui/audit"
	"github.com/countersign-deploy/countersign/internal/ui/cli"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// proposedTrain has the author run a command that opens a train, and returns the train with its members.
func proposedTrain(r *rig.Rig, command string) *deployv1.Train {
	r.T.Helper()
	printed := r.Proposal("author", strings.Fields(command)...)
	train := r.ShowTrain(&deployv1.Train{Id: printed.ID})
	testkit.Equal(r.T, "the digest in the JSON", printed.Digest, train.GetDigest())
	testkit.Equal(r.T, "the state in the JSON", printed.State, "pending")
	return train
}

// asOne lets the helpers for a proposal take a train.
func asOne(train *deployv1.Train) rig.Proposal {
	return rig.Proposal{ID: train.GetId(), Digest: train.GetDigest()}
}

// answering runs deployctl with a terminal to ask on, and returns all that it printed.
func answering(r *rig.Rig, answer string, wantCode int, user string, args ...string) string {
	r.T.Helper()
	keyboard, terminal, err := pty.Open()
	testkit.Must(r.T, err)
	defer keyboard.Close()
	defer terminal.Close()
	_, err = io.WriteString(keyboard, answer+"\n")
	testkit.Must(r.T, err)
	var screen strings.Builder
	code := cli.Run(r.T.Context(), program.Process{
		Args: append([]string{"--context", user}, args...), Stdin: terminal, Stdout: &screen, Stderr: &screen, Now: time.Now,
		Getenv: func(name string) string { return map[string]string{"DEPLOY_CONFIG": r.ConfigFile()}[name] },
	})
	testkit.Equal(r.T, "the exit code after\n"+screen.String(), code, wantCode)
	return screen.String()
}

// inOrder fails unless the text has the parts one after the other. Any run of white space counts as one space.
func inOrder(t *testing.T, text string, parts ...string) {
	t.Helper()
	rest := strings.Join(strings.Fields(text), " ")
	for _, part := range parts {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Errorf("%q is missing, or out of order, in:\n%s", part, text)
			return
		}
	}
}

func TestDeployctlRefusesSlipsInATrain(t *testing.T) {
	s := scenario.NewProduct(t, rig.Options{Nodes: 1}, "db", "api", "tr-production")
	for line, want := range map[string]string{
		"prepare":                            "PROJECT",
		"prepare db, api":                    `"db,", lacks the name of a project`,
		"prepare db,,api":                    "lacks the name of a project",
		"prepare db@":                        "lacks a version",
		"prepare db api,db":                  `"db" is named twice`,
		"prepare db --pin true":              "--FLAG=true",
		"prepare db@1 --version 2":           "--version would go for no project",
		"prepare db api --from db":           "cannot all be promoted from one",
		"prepare db api --from tr-none":      "neither a train nor a project",
		"prepare db api --fresh-data db":     "could empty another's",
		"prepare db api --node node-1":       "would move every member",
		"prepare db --again tr-none":         "takes no project",
		"prepare --again tr-none --ref main": "--ref",
		"rollback tr-none":                   "neither a train nor a project",
		"show tr-none":                       "there is no train",
		"show tr-none --page 2":              "only --page all",
		"approve tr-none":                    "--digest must say what you reviewed",
		"pause tr-none --idempotency-key k":  "a call for each member",
		"audit explain tr-none":              "about a train",
		"audit explain tr-none --key k":      "go with --file",
	} {
		s.Ctl("author", strings.Fields(line)...).Exits(2, want)
	}
	s.Ctl("author", "trains").OK("No trains")
	inOrder(t, s.Ctl("author", "prepare", "api@1.4.2").OK(), "Proposal p-", "Version 1.4.2", "deployctl approve p-")

	// Its name has the very form of a train's ID.
	s.Deploy("tr-production")
	s.Release("v2", nil)
	s.Deploy("tr-production")
	s.Ctl("author", "rollback", "tr-production").OK("apply tr-production", "(a rollback)")
	s.Project("copy", "--path", "tr-production", "--all")
	s.Ctl("author", "prepare", "copy", "--from", "tr-production").OK("promoted from tr-production")
}

func TestATrainIsReadOnOnePageApprovedOnceAndFollowed(t *testing.T) {
	s := scenario.NewProduct(t, rig.Options{Nodes: 1}, "db", "api", "worker", "web")
	s.AddUser("dba", &deployv1.Grant{Role: deployv1.Role_ROLE_APPROVER, Project: "db"},
		&deployv1.Grant{Role: deployv1.Role_ROLE_VIEWER, Project: "api"})
	train := proposedTrain(s.Rig, "prepare db api@1.4.2,worker web --version 7 -m checkout")
	which, api := train.GetId(), rig.Member(train, "api")
	const shape = "db@7, then api@1.4.2 and worker@7, then web@7"
	page := []string{
		"Train " + which + ": " + shape, "Why checkout", "2 api@1.4.2 apply", "Stage 1 of 3: db@7", "db-v1",
		"Stage 2 of 3: api@1.4.2", "api-v1", "worker-v1", "Stage 3 of 3", "web-v1", "Digest " + train.GetDigest(), "0 of 1",
	}
	inOrder(t, s.Ctl("reviewer", "show", which).OK(), append(page, "deployctl approve "+which)...)
	inOrder(t, answering(s.Rig, "n", 3, "reviewer", "approve", which), append(page, "[y/N]", "[declined]")...)
	inOrder(t, s.Ctl("reviewer", "show", api.ID).OK(), "Train "+which+", stage 2", "deployctl approve "+which)
	s.Countersign("reviewer", api).Exits(3, "[in_train]", "deployctl approve "+which+" --key")
	s.Ctl("author", "wait", which, "--timeout", "1ms").Exits(5, "is still pending, with approvals (db: 0 of 1")
	s.Ctl("author", "pause", which).Exits(3, "is rolling out; the train is pending")

	inOrder(t, answering(s.Rig, "y", 0, "dba", "approve", which), "2 members that you may not see", "[y/N]",
		"Approved "+which+", for db@7.", "does not count on api: dba lacks the approver role", "in stage 2, which you may not see")
	letGo := s.Mark("hold-api-v1")
	s.Approve("reviewer", asOne(train)).OK("deployctl wait " + which)
	followed := testkit.Together(
		func() string { return s.Ctl("author", "wait", which).Stdout },
		func() string { return s.Ctl("author", "logs", which, "-f").Stdout },
		func() string {
			defer letGo()
			s.AwaitOutput(api, "holding")
			s.Wait(rig.Member(train, "worker"))
			return s.Ctl("author", "pause", which).Stdout + s.Ctl("author", "resume", which).Stdout
		})
	inOrder(t, followed[0], "stage 1, db@7: succeeded", "stage 2, api@1.4.2: succeeded", "stage 3, web@7: succeeded", "Done: "+shape)
	inOrder(t, followed[1], "db node-1 |", "api node-1 | holding", "web node-1 |")
	inOrder(t, followed[2], "Paused api@1.4.2", "Resumed api@1.4.2")
	testkit.Equal(t, "the state after a wait", s.Proposal("author", "wait", which).State, "succeeded")

	for _, command := range []string{"trains", "trains api", "proposals", "history", "status", "status api", "audit report", "audit at node-1 now"} {
		inOrder(t, s.Ctl("admin", strings.Fields(command)...).OK(), which)
	}
	s.Run("", rig.Deployctl, "__complete", "--context", "author", "rollback", "tr").OK(which + "\t" + shape + ", succeeded")
	inOrder(t, s.Ctl("dba", "audit", "explain", which).OK(), "Outcome unknown", "PARTIAL", "db", "api")

	for _, service := range []string{"db", "api", "worker", "web"} {
		s.Project(service+"-prod", "--path", service, "--all")
	}
	promoted := proposedTrain(s.Rig, "prepare db-prod api-prod,worker-prod web-prod --from "+which)
	s.Ctl("author", "show", promoted.GetId()).OK("api-prod@1.4.2", "promoted from "+which)
	s.Ctl("reviewer", "reject", promoted.GetId(), "-m", "not today").OK("Rejected " + promoted.GetId())
	s.Wait(asOne(promoted)).Exits(3, "not today", "[rejected]", "No node was changed")
	inOrder(t, s.Ctl("admin", "audit", "explain", promoted.GetId()).OK(), "Outcome rejected by reviewer")

	s.Ctl("author", "rollback", which, "--to", api.ID).Exits(2, "--to names one project's proposal")
	back := proposedTrain(s.Rig, "rollback "+which)
	s.Ctl("author", "withdraw", back.GetId()).OK("Withdrew " + back.GetId())
}

func TestAFailedTrainSaysWhatToRunAndIsAccountedFor(t *testing.T) {
	s := scenario.NewProduct(t, rig.Options{Nodes: 1}, "db", "api", "web")
	s.Deployed("db api web")
	s.Release("v2", nil)
	heal := s.Mark("sick-api-v2")
	train := proposedTrain(s.Rig, "prepare db api web")
	which, db := train.GetId(), rig.Member(train, "db")
	failed := s.Approve("reviewer", asOne(train), "--wait").Exits(1)
	inOrder(t, failed.Stdout+failed.Stderr, "stage 2, api: failed and rolled back", "stage 1, db: rolled back with its train",
		"not started: web", "[rollout_failed]", "deployctl logs "+which, "deployctl retry "+which)
	inOrder(t, s.Ctl("author", "logs", which).OK(), "db node-1 |", "db node-1 (rollback) |", "api node-1 |")

	s.Ctl("author", "logs", which, "--node", "node-1", "-o", "json").OK(`"project":"db"`)
	s.Ctl("author", "logs", which, "--node", "node-9").Exits(2, "is for a node")

	explained := s.Ctl("admin", "audit", "explain", which).OK()
	inOrder(t, explained, "Outcome failed", "1 db", "reviewer rolled back", "2 api", "reviewer rolled back",
		"3 web", "it was not dispatched approved", "Decisions", "proposed a train of db, then api, then web", "Stage 1: db", "signed by the node")
	ofMember := s.Ctl("admin", "audit", "explain", db.ID).OK()
	inOrder(t, ofMember, "Outcome rolled back", "stage 1 of 3 in "+which+", whose outcome is failed", "stage 2 of 3: api", "then its train")
	export := filepath.Join(s.Dir, "receipts.jsonl")
	key := regexp.MustCompile(`Key +(\S+)`).FindStringSubmatch(s.Ctl("admin", "audit", "export", export).OK())[1]
	for asked, want := range map[string]string{which: explained, db.ID: ofMember} {
		got := rig.Run(t, nil, "", rig.Deployctl, "audit", "explain", asked, "--file", export, "--key", key).OK()
		testkit.Equal(t, "from the export", got, want)
	}
	testkit.Files{"receipts.jsonl": strings.ReplaceAll(testkit.Read(export), "then api", "then app")}.WriteTo(t, s.Dir)
	s.Ctl("admin", "audit", "explain", which, "--file", export, "--key", key).Exits(1, "[log_tampered]")

	var report audit.Report
	testkit.Must(t, json.Unmarshal([]byte(s.Ctl("admin", "audit", "report", "--project", "db", "-o", "json").OK()), &report))
	f := report.Figures
	testkit.Equal(t, "db's deploys, successes, failures and unrestored", [4]int{f.Deploys, f.Succeeded, f.Failures, f.NotRestored}, [4]int{2, 1, 1, 0})
	testkit.Equal(t, "the member on the node, after its rollback",
		strings.Contains(s.Ctl("admin", "audit", "at", "node-1", "now").OK(), db.ID), false)

	heal()
	retried := s.Ctl("author", "retry", which, "--wait").OK("again, from stage 1", "stage 2, api: succeeded", "Done: db, then api, then web")
	testkit.Equal(t, "the earlier try is in\n"+retried, regexp.MustCompile(`apply failed|rollback to|rolled back`).MatchString(retried), false)
	s.Ctl("author", "pause", which).Exits(3, "the train has succeeded")
	earlier := which

	s.Release("v3", map[string]string{"db": "rollout: {irreversible: true}"})
	s.Mark("sick-api-v3")
	which = s.AwaitTrain(s.LaunchTrain("db api web"), "paused").GetId()
	s.Ctl("author", "wait", which, "--timeout", "1ms").Exits(5, "it waits for: deployctl retry|rollback|cancel "+which)
	inOrder(t, s.Ctl("author", "show", which).OK(), "deployctl retry "+which, "deployctl rollback "+which, "deployctl cancel "+which)
	taken := "taken by train " + which + ", which is paused at stage 2"
	inOrder(t, s.Ctl("author", "status").OK(), "db deployed, in a paused train", "web deployed, in a paused train", "! db: "+taken, "! web: "+taken)
	testkit.Equal(t, "status names the earlier train", strings.Contains(s.Ctl("author", "status", "web").OK(taken), earlier), false)
	s.Ctl("author", "resume", which).Exits(3, "has a paused rollout", "deployctl retry "+which)
	s.Ctl("author", "cancel", which).OK("Canceled " + which)
	testkit.Equal(t, "a project is taken after the cancel", strings.Contains(s.Ctl("author", "status").OK(), "taken by"), false)
	s.Ctl("author", "wait", which).Exits(1, "[rollout_canceled]", "deployctl rollback "+which)

	which = s.AwaitTrain(s.LaunchTrain("api web"), "failed").GetId()
	s.Ctl("reviewer", "close", which, "-m", "reverted in git").OK("Closed " + which)
	testkit.Equal(t, "a retry is offered after a close", strings.Contains(s.Ctl("author", "show", which).OK(), "deployctl retry"), false)
}

func TestAFreezeThatHoldsALaterStageIsShown(t *testing.T) {
	s := scenario.NewProduct(t, rig.Options{Nodes: 1}, "db", "api")
	letGo := s.Mark("hold-db-v1")
	train := s.LaunchTrain("db api")
	s.AwaitTrain(train, "running")
	s.AwaitOutput(rig.Member(train, "db"), "holding")
	thaw := scenario.Freeze(s.Rig, "api")
	letGo()
	s.AwaitStatus("db", "taken by train "+train.GetId()+", which is running at stage 2; waiting: frozen")
	s.Ctl("author", "trains").OK("running; waiting: api: ")
	s.Ctl("author", "show", train.GetId()).OK("stage 2 of 2: api; waiting: api: ")
	thaw()
	s.AwaitTrain(train, "succeeded")
}

func TestEachMemberOfATrainIsSignedAfterOneQuestion(t *testing.T) {
	s := scenario.NewProduct(t, rig.Options{Nodes: 1}, "db", "api")
	s.AddUser("dba", &deployv1.Grant{Role: deployv1.Role_ROLE_APPROVER, Project: "db"},
		&deployv1.Grant{Role: deployv1.Role_ROLE_VIEWER, Project: "api"})
	scenario.SetPolicy(s.Rig, "db", "approvals: 2\nsignatures: 2")
	scenario.SetPolicy(s.Rig, "api", "signatures: 1")
	s.Trust(s.TrustFile("projects: [{match: db, threshold: 2}, {match: api, threshold: 1}]", "reviewer", "dba"))
	train := proposedTrain(s.Rig, "prepare db api")
	which, key := train.GetId(), s.Key("reviewer")

	s.Countersign("author", asOne(train)).Exits(3, "[self_approval]")
	s.Countersign("reviewer", rig.Proposal{ID: which, Digest: rig.Member(train, "db").Digest}).Exits(3, "[digest_mismatch]")
	s.Ctl("reviewer", "sign", which, "--key", key, "--digest", train.GetDigest()).Exits(3, "db (you have not approved it)")
	inOrder(t, s.Ctl("reviewer", "sign", which, "--key", key, "--show").OK(), "To sign: apply", "db-v1", "To sign: apply", "api-v1", train.GetDigest())

	screen := answering(s.Rig, "y", 0, "dba", "approve", which, "--key", s.Key("dba"))
	inOrder(t, screen, "drawn here", "db-v1", "api-v1", "Not signed api: you lack the approver role", "Approve and sign train", "for db.")
	testkit.Equal(t, "questions", strings.Count(screen, "[y/N]"), 1)
	s.Approve("reviewer", asOne(train)).OK("deployctl sign " + which + " --key FILE")
	s.Ctl("reviewer", "sign", which, "--key", key, "--digest", train.GetDigest(), "--wait").OK("Signed "+which+", for db, api.", "Done")
	s.Happened("db-v1, api-v1")
}

func TestAWaitForATrainOutlastsARestart(t *testing.T) {
	s := scenario.NewProduct(t, rig.Options{Nodes: 1}, "db", "api")
	train := s.PrepareTrain("db api")
	waiter := rig.NewDaemon(t, "wait", []string{"DEPLOY_CONFIG=" + s.ConfigFile()}, rig.Deployctl, "--context", "author", "wait", train.GetId())
	waiter.Launch()
	waiter.AwaitLog("is pending")
	s.Server.Stop()
	waiter.AwaitLog("The server does not answer")
	s.Server.Start()
	s.Approve("reviewer", asOne(train)).OK()
	testkit.Contains(t, waiter.Wait(), "exit status 0", "Done: db, then api")
}

func TestABreakGlassTrainIsReviewedAsOneAndPostedToAChat(t *testing.T) {
	s := scenario.NewProduct(t, rig.Options{Nodes: 1}, "db", "api")
	chat := scenario.NewReceiver(t)
	s.Ctl("admin", "webhook", "allow", "127.0.0.1").OK()
	scenario.CreateWebhook(t, s.Rig, chat.URL, "chat", "--format", "discord", "--kind", "train").OK()
	s.Ctl("admin", "grant", "add", "author", "break_glass").OK()
	which := s.Proposal("author", "prepare", "db", "api", "--var", "region=eu-west", "--break-glass", "-m", "eu-west is down", "--wait").ID

	bodies, _ := chat.Await(t, "train.succeeded")
	posted := strings.Join(bodies, "\n")
	testkit.Contains(t, posted, which+" train.succeeded", "2 members succeeded in 2 stages", "/trains/"+which)
	testkit.Equal(t, "a var's value is in "+posted, strings.Contains(posted, "eu-west"), false)

	s.Ctl("reviewer", "show", which).OK("BREAK-GLASS, not yet reviewed", "deployctl review "+which)
	s.Ctl("reviewer", "review", which, "-m", "justified").OK("Reviewed db, api in " + which)
	s.Ctl("reviewer", "review", which, "-m", "justified").Exits(3, "has an exception to review")
}

func TestATrainThatIsPausedInAMembersLastWaveStartsNoLaterStage(t *testing.T) {
	s := scenario.NewProduct(t, rig.Options{Nodes: 1}, "db", "api")
	letGo := s.Mark("hold-db-v1")
	train := s.LaunchTrain("db api")
	db := rig.Member(train, "db")
	s.AwaitOutput(db, "holding")
	s.Ctl("author", "pause", train.GetId()).OK("Paused db")
	letGo()
	s.AwaitReceipt(db, "run.succeeded")

	// The loop that ends this later rollout has seen the run end too.
	s.Project("other", "--path", "api", "--all")
	s.Finish(s.Launch("other", "--check"))
	testkit.Equal(t, "the next stage", s.Show(rig.Member(train, "api")).State, "approved")
	s.Ctl("author", "resume", train.GetId()).OK("Resumed db")
	s.AwaitTrain(train, "succeeded")
}
