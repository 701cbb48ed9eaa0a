package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"filippo.io/age"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/scenario"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

const pullRef = "refs/pull/7/head"

type shownPlan struct {
	Commit, Standing, Digest string
	Paths                    []string
	TouchesApp               bool `json:"touches_app"`
	DiffersFromRunning       bool `json:"differs_from_running"`
}

func planOf(r *rig.Rig, project string, flags ...string) (p shownPlan) {
	r.T.Helper()
	printed := r.Ctl("author", append([]string{"plan", project, "-o", "json"}, flags...)...).OK()
	testkit.Must(r.T, json.Unmarshal([]byte(printed), &p))
	return p
}

// openPull commits on top of main to no branch, as a pull request from a fork does.
func openPull(repo *testkit.Repo, files testkit.Files) string {
	repo.Git("checkout", "--quiet", "--detach")
	commit := repo.Commit("Change it", files)
	repo.Git("update-ref", pullRef, commit)
	repo.Git("checkout", "--quiet", "main")
	return commit
}

func lacks(t *testing.T, printed string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(printed, part) {
			t.Errorf("%q is in:\n%s", part, printed)
		}
	}
}

// allRows has a hash of each table, but for those that note when a token was last used, and a server last seen.
const allRows = `SELECT string_agg(table_name || ' ' || md5(query_to_xml(
		format('SELECT t::text FROM %I t ORDER BY 1', table_name), false, false, '')::text), E'\n' ORDER BY table_name)
	FROM information_schema.tables WHERE table_schema = 'public' AND table_type = 'BASE TABLE'
		AND table_name NOT IN ('tokens', 'servers')`

func TestAPlanIsWhatPrepareGivesAndStoresNothing(t *testing.T) {
	r := shop(t, rig.Options{})
	r.Enrol()
	stranger, err := age.GenerateX25519Identity()
	testkit.Must(t, err)
	sealed := filepath.Join(r.Dir, "db.age")
	r.Run("hunter2", rig.Deployctl, "secret", "encrypt", sealed, "--recipient", stranger.Recipient().String()).OK()
	r.Repo.Commit("Write a long file", testkit.Files{
		"secrets/db.age": testkit.Read(sealed), "shop/long.conf": strings.Repeat("a line with ${{ vars.word }}\n", 30_000),
		"shop/deploy.yaml": "vars: {word: one}\nsecrets: {db: {age: ../secrets/db.age}}\n" +
			"tasks: [{file: {path: out, template: long.conf}}, {file: {path: db, content: '${{ secrets.db }}'}}]",
	})
	r.Repo.Git("branch", "broken", openPull(r.Repo, testkit.Files{"shop/deploy.yaml": "tasks: [{PRIVATE: {}}]"}))

	before := r.Query(allRows)
	plan := planOf(r, "shop", "--var", "word=two")
	printed := r.Ctl("author", "plan", "shop").OK("Plan: apply shop", "+a line with one", "only a proposal can show the rest")
	r.Ctl("author", "plan", "shop", "--ref", "broken").Exits(2, "PRIVATE", "[invalid_app]")
	r.Ctl("reviewer", "plan", "nowhere").Exits(2, "[not_found]")
	testkit.Contains(t, before, "file_chunks", "receipts", "review_overflows")
	for table := range strings.Lines(r.Query(allRows)) {
		testkit.Equal(t, table+" is as before", strings.Contains(before, table), true)
	}

	p := r.Prepare("shop", "--var", "word=two")
	testkit.Equal(t, "the digest", plan.Digest, p.Digest)
	testkit.Equal(t, "the paths", fmt.Sprint(plan.Paths), "[shop secrets/db.age]")
	// Only a key, tried on the file's header, can tell this.
	const unreadable = "is not encrypted to project shop"
	testkit.Contains(t, r.Reads(p), unreadable, "--page 2")
	lacks(t, printed, unreadable, "--page 2", "pages that follow")
	scenario.VisitAs(t, r, "author").Get("/projects/shop/plan").
		Is(t, http.StatusOK, "a line with one", "Cut here", "only a proposal can show the rest")

	failed := r.Ctl("author", "plan", "shop", "--ref", "broken", "-o", "markdown").Exits(2, "[invalid_app]")
	testkit.Contains(t, failed.Stdout, "There is no plan:** `invalid_app`", "/projects/shop/plan?org=default&ref=broken")
	lacks(t, failed.Stdout+failed.Stderr, "PRIVATE", "deploy.yaml")
	r.AddUser("viewer", &deployv1.Grant{Role: deployv1.Role_ROLE_VIEWER})
	failed = r.Ctl("viewer", "plan", "shop", "-o", "markdown").Exits(4, "requester role")
	testkit.Contains(t, failed.Stdout, "`permission_denied`")
}

// watchedHost serves on loopback, and notes the paths that it is asked for.
type watchedHost struct {
	*httptest.Server
	mu    sync.Mutex
	asked []string
}

func watch(t *testing.T, handler http.Handler) *watchedHost {
	h := new(watchedHost)
	h.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		h.mu.Lock()
		h.asked = append(h.asked, req.URL.Path)
		h.mu.Unlock()
		handler.ServeHTTP(w, req)
	}))
	t.Cleanup(h.Close)
	return h
}

func (h *watchedHost) paths() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return strings.Join(h.asked, "\n")
}

func TestAPlanSaysHowAPullRequestStandsAndLeavesItUndeployable(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	r.Project("shop", "--repo", watch(t, r.Repo.Backend()).URL+"/repo", "--var", "word=PRIVATE-VALUE")
	r.Deploy("shop")
	stands := func(standing string, touches, differs bool) {
		t.Helper()
		p := planOf(r, "shop", "--ref", pullRef)
		testkit.Equal(t, "the standing, whether it touches the app, whether it differs, and whether it has a digest",
			fmt.Sprint(p.Standing, p.TouchesApp, p.DiffersFromRunning, p.Digest != ""),
			fmt.Sprint(standing, touches, differs, standing == "deployable"))
	}

	openPull(r.Repo, testkit.Files{"README": "elsewhere"})
	stands("unmerged", false, false)
	r.Repo.Commit("Move on", testkit.Files{"shop/version": "v2"})
	r.Deploy("shop")
	stands("unmerged", false, true)

	commit := openPull(r.Repo, testkit.Files{"shop/version": "PRIVATE-CONTENT", "shop/@all`\n/merge": ""})
	stands("unmerged", true, true)
	// The host hands out no commit by its id, so only a clone that the plan had filled could supply it.
	r.Ctl("author", "prepare", "shop", "--ref", commit).Exits(2, "[unknown_ref]")

	r.Ctl("admin", "project", "set", "shop", "--allow-ref", "main").OK()
	stands("ref_not_allowed", true, true)
	r.Ctl("author", "plan", "shop", "--ref", pullRef).OK("+PRIVATE-CONTENT", "This ref cannot be deployed")
	markdown := r.Ctl("author", "plan", "shop", "--ref", pullRef, "-o", "markdown").
		OK("This ref cannot be deployed", "1 changed (`shop/version`)", "`shop/%40all%60%0A/merge`")
	lacks(t, markdown, "PRIVATE")
	r.Ctl("author", "prepare", "shop", "--ref", commit, "--pin").Exits(2, "[unknown_ref]")
	r.Ctl("author", "prepare", "shop", "--ref", pullRef).Exits(3, "[ref_not_allowed]")

	link := regexp.MustCompile(`\]\((.*?)\)`).FindStringSubmatch(markdown)[1]
	author := scenario.VisitAs(t, r, "author")
	page := author.Get(link).Is(t, http.StatusOK, "This ref cannot be deployed", "PRIVATE-CONTENT", "PRIVATE-VALUE")
	lacks(t, page.Body, "has moved")
	testkit.Equal(t, "where a stranger ends", scenario.NewVisitor(t, r.Server.URL).Get(link).URL.Path, "/sign-in")
	moved := openPull(r.Repo, testkit.Files{"shop/version": "v4"})
	author.Get(link).Is(t, http.StatusOK, "The ref has moved")

	r.Repo.Git("merge", "--quiet", "--ff-only", moved)
	stands("deployable", false, true)
	r.Ctl("admin", "project", "set", "shop", "--commit-signers", r.Key("signer")+".pub").OK()
	stands("unsigned", false, true)
	r.Ctl("author", "prepare", "shop", "--ref", moved, "--pin").Exits(3, "[unsigned_commit]")
}

func TestAPullRequestChoosesNoRepositoryForTheServerToFetch(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	git := watch(t, r.Repo.Backend())
	registry := watch(t, http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		w.Header().Set("Content-Type", "application/vnd.oci.image.manifest.v1+json")
		w.Header().Set("Content-Length", "0")
		w.Header().Set("Docker-Content-Digest", string(digest.Of([]byte(req.URL.Path))))
	}))
	images := registry.Listener.Addr().String()
	r.Project("shop", "--repo", git.URL+"/repo")
	r.Ctl("admin", "credential", "set", "shop", "registry", images, "--anonymous").OK()

	repos := map[string]*testkit.Repo{}
	for _, name := range []string{"lib", "actions", "unused"} {
		repos[name] = testkit.NewRepoAt(t, filepath.Join(filepath.Dir(r.Repo.Dir), name))
		repos[name].Commit("Begin", testkit.Files{"action.yaml": "tasks: [{command: {run: 'true'}}]"})
	}
	// commitApp commits an app with a submodule, an action and an image from the repositories of these names.
	commitApp := func(submodule, action, image string) {
		from := git.URL + "/" + action
		testkit.Files{
			"shop/deploy.yaml": "tasks: [{uses: {git: '" + from + "', ref: main}}, {compose: {}, tags: [docker]}]",
			"shop/deploy.lock": fmt.Sprintf(`{"format": 1, "actions": [{"git": %q, "ref": "main", "commit": %q}]}`,
				from, repos[action].Git("rev-parse", "HEAD")),
			"shop/compose.yaml": "services: {web: {image: '" + images + "/" + image + "'}}",
			".gitmodules":       "[submodule \"lib\"]\npath = shop/lib\nurl = ../" + submodule + "\n",
		}.WriteTo(t, r.Repo.Dir)
		r.Repo.Git("add", "--all")
		r.Repo.Git("update-index", "--add", "--cacheinfo", "160000,"+repos[submodule].Git("rev-parse", "HEAD")+",shop/lib")
		r.Repo.Git("commit", "--quiet", "--message", "Use other repositories")
	}
	planPull := func(submodule, action, image string, flags ...string) rig.Result {
		r.Repo.Git("checkout", "--quiet", "--detach")
		commitApp(submodule, action, image)
		r.Repo.Git("update-ref", pullRef, "HEAD")
		r.Repo.Git("checkout", "--quiet", "main")
		return r.Ctl("author", append([]string{"plan", "shop", "--ref", pullRef}, flags...)...)
	}

	planPull("lib", "actions", "web:1").Exits(3, "[not_fetched]", "submodule shop/lib")
	lacks(t, git.paths(), "/lib/", "/actions/")
	commitApp("lib", "actions", "web:1")
	r.Deploy("shop", "--skip-tags", "docker")

	repos["lib"].Commit("Move on", testkit.Files{"PRIVATE-NAME": "lib"})
	repos["actions"].Commit("Move on", testkit.Files{"PRIVATE-NAME": "actions"})
	lacks(t, planPull("lib", "actions", "web:2").OK("shop/lib/PRIVATE-NAME"), "not resolved")
	testkit.Contains(t, registry.paths(), "/v2/web/manifests/2")
	lacks(t, planPull("lib", "actions", "web:3", "-o", "markdown").OK("in actions and submodules"), "PRIVATE")

	planPull("unused", "actions", "web:1").Exits(3, "[not_fetched]", "submodule shop/lib", "/unused")
	planPull("lib", "unused", "web:1").Exits(3, "[not_fetched]", "the action from", "/unused")
	planPull("lib", "actions", "unused:1").OK("not resolved")
	planPull("lib", "actions", "unused:2", "-o", "markdown").OK("not resolved:** 1")
	// An action's own submodule is a repository like any other.
	repos["actions"].Commit("Name a submodule", testkit.Files{".gitmodules": "[submodule \"x\"]\npath = x\nurl = ../unused\n"})
	repos["actions"].Git("update-index", "--add", "--cacheinfo", "160000,"+repos["unused"].Git("rev-parse", "HEAD")+",x")
	repos["actions"].Git("commit", "--quiet", "--message", "Add the submodule")
	planPull("lib", "actions", "web:1").Exits(3, "[not_fetched]", "submodule x")
	lacks(t, git.paths()+registry.paths(), "unused")

	// On a branch, where only those who may push can put it, the same is fetched as prepare would.
	planPull("unused", "unused", "unused:1").Exits(3)
	r.Repo.Git("branch", "feature", pullRef)
	lacks(t, r.Ctl("author", "plan", "shop", "--ref", pullRef).OK("Digest"), "not resolved")
	testkit.Contains(t, git.paths()+registry.paths(), "/unused/info/refs", "/v2/unused/manifests/1")
	r.Ctl("admin", "project", "set", "shop", "--allow-ref", "main").OK()
	r.Ctl("author", "plan", "shop", "--ref", "feature").Exits(3, "[not_fetched]")
}

func TestAPlanReachesTheHostsThatAnUpgradeAllowedAndSavesNone(t *testing.T) {
	r, library := shop(t, rig.Options{Nodes: 1}), testkit.NewRepo(t)
	pinned := library.Commit("Begin", testkit.Files{"action.yaml": "tasks: [{command: {run: 'true'}}]"})
	host := watch(t, library.Backend())
	r.Repo.Commit("Use an action", testkit.Files{
		"shop/deploy.yaml": "tasks: [{uses: {git: '" + host.URL + "/repo', ref: main}}]",
		"shop/deploy.lock": fmt.Sprintf(`{"format": 1, "actions": [{"git": "%s/repo", "ref": "main", "commit": %q}]}`,
			host.URL, pinned),
	})
	r.Ctl("admin", "credential", "set", "shop", "https", host.Listener.Addr().String(), "--anonymous").OK()
	p := r.Deploy("shop")
	r.Exec("DELETE FROM credentials")
	r.Ctl("author", "plan", "shop").Exits(3, "[address_not_allowed]")

	r.Exec(fmt.Sprintf("INSERT INTO inherited_hosts SELECT id, '{}', '{%s}' FROM projects", p.Digest))
	const inherited = "SELECT inherited_hosts::text FROM inherited_hosts"
	before := r.Query(inherited)
	r.Ctl("author", "plan", "shop").OK()
	testkit.Equal(t, "the inherited hosts", r.Query(inherited), before)
}

func TestAPlanOfAStoredReleaseIsWhatPrepareGives(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	r.Project("prod", "--path", "shop", "--all")
	r.Deploy("shop", "--version", "1.4.2")
	r.Repo.Commit("Move on", testkit.Files{"shop/version": "v2"})
	for project, flag := range map[string]string{"shop": "--current", "prod": "--from=shop"} {
		testkit.Equal(t, "the digest with "+flag, planOf(r, project, flag).Digest, r.Prepare(project, flag).Digest)
	}
	r.Ctl("author", "plan", "prod", "--from", "shop", "-o", "markdown").OK("**Version:** `1.4.2`", "from=shop")

	r.Project("prod", "--node", "node-1")
	r.Enrol()
	r.Ctl("author", "plan", "prod", "--all").Exits(4, "can only narrow")
}

func TestPlansAreLimitedApartFromPrepares(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1, ServerFlags: []string{"--rate-prepare", "1"}})
	r.Ctl("author", "plan", "shop").OK()
	r.Ctl("author", "plan", "shop").Exits(3, "[rate_limited]", "plans by this user")
	r.Prepare("shop")
}
