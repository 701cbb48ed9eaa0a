package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/dev/mock"
	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/scenario"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func TestAnAdminSetsAProjectsForge(t *testing.T) {
	r, f := shop(t, rig.Options{Nodes: 1}), mock.NewForge(t)
	set := func(user string, flags ...string) rig.Result {
		return r.Ctl(user, append([]string{"project", "set", "shop"}, flags...)...)
	}
	set("admin", "--forge", "bitbucket").Exits(2, "--forge takes")
	set("admin", "--forge", "gitlab").Exits(2, "is a folder", "--forge-api")
	set("admin", "--forge-repo", "acme/apps").Exits(2, "has no forge")
	r.Run("token", rig.Deployctl, "credential", "set", "shop", "forge").Exits(2, "has no forge")
	set("admin", "--forge", "none", "--forge-api", f.URL).Exits(2, "can have no API")
	openPull(r.Repo, testkit.Files{"shop/version": "v2"})
	unposted := r.Ctl("author", "plan", "shop", "--ref", pullRef, "--comment").
		Exits(2, "has no forge", ": deployctl project set shop --forge github\n")
	testkit.Equal(t, "what is printed before the refusal", unposted.Stdout, "")
	flags := []string{"--repo", f.URL + "/acme/apps.git", "--forge", "gitlab"}
	set("author", flags...).Exits(4)
	set("admin", flags...).OK("forge: unset -> gitlab")
	r.Ctl("admin", "audit", "list", "--kind", "project.changed").OK("forge from unset to gitlab")
	r.AwaitStatus("shop", "Forge acme/apps on gitlab ("+f.URL+"/api/v4)", "has no token", "deployctl credential set shop forge")

	// Git's token serves, until the forge has one of its own.
	r.Run("wrong-marker", rig.Deployctl, "credential", "set", "shop", "https").OK()
	r.AwaitStatus("shop", "pull-request comments are behind", "401 Unauthorized")
	r.Run(mock.ForgeToken, rig.Deployctl, "credential", "set", "shop", "forge").OK("forge credential of shop for 127.0.0.1")
	awaitCommentsRound(r)
	testkit.Equal(t, "errors", r.Query("SELECT count(*) FROM forge_duties WHERE error <> ''"), "0")

	set("admin", "--forge-repo", "acme/other.git").OK()
	exported := r.Ctl("admin", "config", "export").OK("forge: gitlab", "forge_repo: acme/other")
	testkit.Equal(t, "the export has what was not given", strings.Contains(exported, "forge_api"), false)
	set("admin", "--forge", "none").OK("forge: gitlab -> unset", "forge_repo: acme/other -> unset")
	testkit.Equal(t, "duties", r.Query("SELECT count(*) FROM forge_duties"), "0")
	testkit.Files{"org.yaml": exported}.WriteTo(t, r.Dir)
	r.Ctl("admin", "config", "apply", "-f", filepath.Join(r.Dir, "org.yaml"), "--yes").OK()
	r.Ctl("admin", "status", "shop").OK("acme/other on gitlab")
	apply := func(file string) rig.Result {
		testkit.Files{"org.yaml": file}.WriteTo(t, r.Dir)
		return r.Ctl("admin", "config", "apply", "-f", filepath.Join(r.Dir, "org.yaml"), "--yes")
	}
	off := strings.Replace(exported, "forge: gitlab", "forge: none", 1)
	apply(off).Exits(2, "can have no API or repository")
	apply(strings.Replace(off, "forge_repo: acme/other", "", 1) + "defaults: {forge: gitlab, forge_repo: acme/other}\n").OK()
	testkit.Equal(t, "duties", r.Query("SELECT count(*) FROM forge_duties"), "0")
	r.FindsNowhere(mock.ForgeToken)
	r.FindsNowhere("wrong-marker")
}

func awaitStatus(r *rig.Rig, f *mock.Forge, p rig.Proposal, want string) {
	r.T.Helper()
	want = fmt.Sprintf("countersign/shop %s %s/proposals/%s", want, r.Server.URL, p.ID)
	testkit.Eventually(r.T, "the status is "+want, func() bool {
		all := f.Statuses(p.Commit)
		return len(all) > 0 && strings.Trim(fmt.Sprint(all[len(all)-1]), "{}") == want
	})
}

func TestACommitsStatusFollowsItsProposals(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	f := scenario.AddForge(t, r, "github", "shop")
	older, first := r.Prepare("shop"), r.Prepare("shop", "--var", "word=two")
	r.Ctl("reviewer", "reject", older.ID, "-m", "no").OK()
	awaitStatus(r, f, first, "pending The deploy waits for approval")
	r.Finish(first)
	awaitStatus(r, f, first, "success The deploy has succeeded")

	r.Repo.Commit("Release v2", testkit.Files{"shop/version": "v2"})
	second := r.Deploy("shop")
	back := r.Finish(r.Proposal("author", "rollback", "shop"))
	awaitStatus(r, f, back, "success The rollback to this commit has succeeded")
	awaitStatus(r, f, second, "failure The deploy was rolled back to "+first.Commit[:10])

	r.Repo.Commit("Break it", testkit.Files{"shop/deploy.yaml": "tasks: [{command: {run: 'exit 1'}}]"})
	rejected := r.Prepare("shop")
	r.Ctl("reviewer", "reject", rejected.ID, "-m", "a private reason").OK()
	awaitStatus(r, f, rejected, "failure The deploy was rejected")
	failed := r.Launch("shop", "--version", "77")
	awaitStatus(r, f, failed, "failure The deploy of version 77 was rolled back")
	awaitStatus(r, f, back, "success The rollback to this commit has succeeded")
}

func TestAForgeThatIsSilentOrRefusesDelaysNothing(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	r.Project("other", "--path", "shop", "--all")
	f, working := scenario.AddForge(t, r, "gitlab", "shop"), scenario.AddForge(t, r, "github", "other")
	called, answer := make(chan struct{}, 1), make(chan struct{})
	f.Intercept(func(w http.ResponseWriter, req *http.Request, _ http.Handler) {
		if req.Method == http.MethodPost && len(called) == 0 {
			called <- struct{}{}
		}
		select {
		case <-answer:
		case <-t.Context().Done():
		}
		http.Error(w, req.Header.Get("Private-Token"), http.StatusServiceUnavailable)
	})
	p := r.Prepare("shop")
	testkit.Eventually(t, "the forge is called", func() bool { return len(called) > 0 })
	r.Finish(p)
	r.Prepare("other")
	testkit.Eventually(t, "the other project has its status", func() bool { return len(working.Statuses(p.Commit)) > 0 })

	close(answer)
	r.AwaitStatus("shop", "commit statuses are behind", "503 Service Unavailable")
	r.FindsNowhere(mock.ForgeToken, p)
	f.Intercept(nil)
	awaitStatus(r, f, p, "success The deploy has succeeded")
	testkit.Equal(t, "statuses that were posted", len(f.Statuses(p.Commit)), 1)
	testkit.Eventually(t, "the error is gone", func() bool { return !strings.Contains(r.Ctl("admin", "status", "shop").OK(), "behind") })
}

func TestAStatusThatTheForgeRefusesDelaysNoOther(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	f := scenario.AddForge(t, r, "github", "shop")
	commit := r.Repo.Commit("Release v2", testkit.Files{"shop/version": "v2"})
	f.Intercept(func(w http.ResponseWriter, req *http.Request, forge http.Handler) {
		if strings.HasSuffix(req.URL.Path, commit) {
			http.Error(w, "This SHA and context has reached the maximum number of statuses.", http.StatusUnprocessableEntity)
			return
		}
		forge.ServeHTTP(w, req)
	})
	refused := r.Prepare("shop")
	r.AwaitStatus("shop", "commit statuses are behind", "422")
	r.Repo.Commit("Release v3", testkit.Files{"shop/version": "v3"})
	awaitStatus(r, f, r.Prepare("shop"), "pending The deploy waits for approval")
	// A round reads only so many receipts, so one that stayed at the refused commit would in the end see no new one.
	testkit.Eventually(t, "the log is read to its end", func() bool {
		return r.Query(`SELECT after >= (SELECT max(number) FROM receipts WHERE proposal_id <> '') AND failures = 0
			FROM forge_duties WHERE topic = 'statuses'`) == "true"
	})
	r.Ctl("admin", "status", "shop").OK("commit statuses are behind", "422")

	f.Intercept(nil)
	r.Run(mock.ForgeToken, rig.Deployctl, "credential", "set", "shop", "forge").OK()
	awaitStatus(r, f, refused, "pending The deploy waits for approval")
	testkit.Eventually(t, "the refusal is forgotten", func() bool { return r.Query("SELECT count(*) FROM refused_statuses") == "0" })
}

// awaitCommentsRound has the leader make a whole round, without the wait for its next poll.
func awaitCommentsRound(r *rig.Rig) {
	r.T.Helper()
	const settled = "SELECT bool_and(due_at > now() AND not_before > '2000-01-01') FROM forge_duties WHERE topic = 'comments'"
	// With the rewind, a round that is already under way cannot record its end, and so does not pass for the new one.
	r.Exec("UPDATE forge_duties SET due_at = now(), not_before = '2000-01-01', after = 0 WHERE topic = 'comments'")
	testkit.Eventually(r.T, "a round of comments ends", func() bool { return r.Query(settled) == "true" })
}

// onlyComment is after a round.
func onlyComment(r *rig.Rig, f *mock.Forge, number int) string {
	r.T.Helper()
	awaitCommentsRound(r)
	comments := f.Comments(number)
	if len(comments) != 1 {
		r.T.Fatalf("pull request %d has the comments %q\n%s", number, comments, r.Ctl("admin", "status", "shop").OK())
	}
	return comments[0]
}

// countFetches serves the shop's repository over HTTP, and counts the visits. Each plan makes at least one.
func countFetches(t *testing.T, r *rig.Rig) *atomic.Int32 {
	var visits atomic.Int32
	backend := r.Repo.Backend()
	git := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		visits.Add(1)
		backend.ServeHTTP(w, req)
	}))
	t.Cleanup(git.Close)
	r.Repo.Git("config", "uploadpack.allowAnySHA1InWant", "true")
	r.Project("shop", "--repo", git.URL+"/repo")
	return &visits
}

func TestAPullRequestGetsOneCommentThatIsKeptUpToDate(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	fetches := countFetches(t, r)
	r.Deploy("shop")
	f := scenario.AddForge(t, r, "github", "shop")
	push := func(number int, files testkit.Files) string {
		return scenario.PushToPullRequest(r, f, mock.PullRequest{Number: number}, files)
	}

	// The comment arrives, and the answer is lost, as in a crash before it is recorded.
	f.Intercept(func(w http.ResponseWriter, req *http.Request, forge http.Handler) {
		if strings.HasSuffix(req.URL.Path, "/comments") && req.Method == http.MethodPost {
			forge.ServeHTTP(httptest.NewRecorder(), req)
			w.WriteHeader(http.StatusGatewayTimeout)
			return
		}
		forge.ServeHTTP(w, req)
	})
	head := push(1, testkit.Files{"shop/version": "private-content"})
	push(2, testkit.Files{"blog/post": "hello"})
	first := onlyComment(r, f, 1)
	testkit.Contains(t, first, "Plan for `shop`", head[:10], "shop/version", r.Server.URL)
	testkit.Equal(t, "the comment has a file's content", strings.Contains(first, "private-content"), false)
	planned := fetches.Load()
	testkit.Eventually(t, "it is recorded", func() bool { return r.Query("SELECT posted FROM pull_requests WHERE number = 1") == "true" })
	testkit.Equal(t, "the comment after more rounds", onlyComment(r, f, 1), first)
	testkit.Equal(t, "fetches, and comments on another app's", fmt.Sprint(fetches.Load(), f.Comments(2)), fmt.Sprint(planned, " []"))

	r.Exec("UPDATE forge_duties SET due_at = NULL") // so that no poll can stand in for the deploy
	r.Repo.Commit("Add a file", testkit.Files{"shop/deployed-since": "x"})
	r.Deploy("shop")
	testkit.Eventually(t, "the deploy changes the plan", func() bool { return strings.Contains(f.Comments(1)[0], "deployed-since") })

	push(1, testkit.Files{"shop/deploy.yaml": "private-content: ["})
	broken := onlyComment(r, f, 1)
	testkit.Contains(t, broken, "invalid_app")
	testkit.Equal(t, "the comment has an error's text", strings.Contains(broken, "private-content"), false)
	push(1, testkit.Files{"blog/post": "only this"})
	testkit.Contains(t, onlyComment(r, f, 1), "no longer changes the app")
}

func TestACommentFollowsTheBaseBranchAndTheAppsFolder(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	r.Deploy("shop")
	f := scenario.AddForge(t, r, "gitlab", "shop")
	pull := mock.PullRequest{Number: 1, Base: "release", Files: []string{"blog/post"}}
	pull.Head = scenario.PushToPullRequest(r, f, mock.PullRequest{Number: 1, Closed: true}, testkit.Files{"shop/version": "v2"})
	f.Put(pull)
	scenario.PushToPullRequest(r, f, mock.PullRequest{Number: 2}, testkit.Files{"moved/deploy.yaml": scenario.Journalling})
	awaitCommentsRound(r)
	testkit.Equal(t, "comments", fmt.Sprint(f.Comments(1), f.Comments(2)), "[] []")

	pull.Base, pull.Files = "main", []string{"shop/version"}
	f.Put(pull)
	testkit.Contains(t, onlyComment(r, f, 1), "shop/version")

	r.Ctl("admin", "project", "set", "shop", "--path", "moved").OK()
	testkit.Contains(t, onlyComment(r, f, 2), "Plan for `shop`")
	testkit.Contains(t, onlyComment(r, f, 1), "no longer changes the app")
}

func TestAPullRequestCannotSpellAVarWithNames(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	r.Project("shop", "--var", "word=q", "--local-image", "web")
	f := scenario.AddForge(t, r, "github", "shop")
	scenario.PushToPullRequest(r, f, mock.PullRequest{Number: 7}, testkit.Files{
		"shop/deploy.yaml": "tasks: [{compose: {profiles: ['p${{ vars.word }}']}}, " +
			"{file: {path: out, source: '../letters/is-${{ vars.word }}'}}]",
		"shop/compose.yaml": "services: {is-q: {image: web, profiles: [pq]}, is-z: {image: web, profiles: [pz]}}",
		"letters/is-q":      "", "letters/is-z": "",
	})
	markdownOf := func(ref string) string { return r.Ctl("author", "plan", "shop", "--ref", ref, "-o", "markdown").OK() }
	testkit.Contains(t, markdownOf("pull-7"), "(`is-q`)", "`letters/is-q`")
	for _, markdown := range []string{onlyComment(r, f, 7), markdownOf(pullRef)} {
		testkit.Contains(t, markdown, "**Services:** 1 added\n", "`shop/compose.yaml`", "2 outside the app's folder")
		lacks(t, markdown, "is-q")
	}
}

func TestAPullRequestThatIsRefusedDelaysNoOther(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	f := scenario.AddForge(t, r, "github", "shop")
	f.Intercept(func(w http.ResponseWriter, req *http.Request, forge http.Handler) {
		if strings.HasSuffix(req.URL.Path, "/2/comments") {
			http.Error(w, "locked", http.StatusForbidden)
			return
		}
		forge.ServeHTTP(w, req)
	})
	for number := range 2 {
		scenario.PushToPullRequest(r, f, mock.PullRequest{Number: number + 1}, testkit.Files{"shop/version": "v2"})
	}
	onlyComment(r, f, 1)
	r.AwaitStatus("shop", "pull request 2:", "403 Forbidden")
	f.Intercept(nil)
	testkit.Eventually(t, "the other has its comment", func() bool { return len(f.Comments(2)) == 1 })
}

func TestAForksPullRequestIsPlannedOnlyWhenARequesterAsks(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	fetches := countFetches(t, r)
	f := scenario.AddForge(t, r, "gitlab", "shop")
	fork := mock.PullRequest{Number: 7, Fork: true}
	ask := func() rig.Result {
		return r.Ctl("author", "plan", "shop", "--ref", "refs/merge-requests/7/head", "--comment")
	}
	head := scenario.PushToPullRequest(r, f, fork, testkit.Files{"shop/version": "v2"})
	awaitCommentsRound(r)
	testkit.Equal(t, "fetches and comments", fmt.Sprint(fetches.Load(), f.Comments(7)), "0 []")
	r.Ctl("author", "plan", "shop", "--ref", "main", "--comment").Exits(2, "refs/pull/7/head")
	r.Ctl("author", "plan", "shop", "--ref", "refs/pull/7/head", "--comment", "--var", "word=x").Exits(2, "with --ref alone")
	r.AddUser("viewer", &deployv1.Grant{Role: deployv1.Role_ROLE_VIEWER})
	_, err := r.API("viewer").Projects.RequestComment(t.Context(), &deployv1.RequestCommentRequest{Project: "shop", PullRequest: 7, Commit: head})
	refused(t, err, fault.PermissionDenied, "requester")
	ask().OK()
	testkit.Contains(t, onlyComment(r, f, 7), head[:10])
	r.Ctl("admin", "audit", "list", "--kind", "comment.requested").OK("author", "pull request 7")

	planned := fetches.Load()
	fork.Head = scenario.PushToPullRequest(r, f, fork, testkit.Files{"shop/version": "v3"})
	testkit.Contains(t, onlyComment(r, f, 7), "out of date", "deployctl plan shop --ref refs/merge-requests/7/head --comment")
	testkit.Equal(t, "fetches", fetches.Load(), planned)
	ask().OK()
	testkit.Contains(t, onlyComment(r, f, 7), fork.Head[:10], "shop/version")

	f.Put(mock.PullRequest{Number: 7, Fork: true, Head: head})
	ask().Exits(3, "[stale_revision]", "is now at commit "+head[:10])
	fork.Closed = true
	f.Put(fork)
	ask().Exits(3, "pull request 7 is closed")
}

func TestAMembersStatusFailsWhenItsTrainGoesBack(t *testing.T) {
	s := scenario.NewProduct(t, rig.Options{Nodes: 1}, "shop", "web")
	f := scenario.AddForge(t, s.Rig, "gitlab", "shop")
	letGo := s.Mark("hold-web-v1")
	s.Mark("sick-web-v1")
	member := s.Show(rig.Member(s.LaunchTrain("shop web"), "shop"))
	awaitStatus(s.Rig, f, member, "success The deploy has succeeded")
	letGo()
	awaitStatus(s.Rig, f, member, "failed The deploy was rolled back")
}
