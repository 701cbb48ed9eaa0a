package main

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

func TestAPrivateRepositoryOverHTTPS(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	const token = "marker-7f3a9c"
	backend := r.Repo.Backend()
	git := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if _, password, _ := req.BasicAuth(); password != token {
			http.Error(w, "who are you?", http.StatusUnauthorized)
			return
		}
		backend.ServeHTTP(w, req)
	}))
	defer git.Close()
	testkit.Files{
		"ca.pem": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: git.Certificate().Raw})), "token": token + "\r\n", "wrong": "stale",
	}.WriteTo(t, r.Dir)
	var said strings.Builder
	ctl := func(args ...string) rig.Result {
		result := r.Ctl("admin", args...)
		said.WriteString(result.Stdout + result.Stderr)
		return result
	}
	set := []string{"credential", "set", "shop", "https", "--host-trust-file", filepath.Join(r.Dir, "ca.pem")}

	ctl("project", "set", "shop", "--repo", git.URL+"/repo").OK()
	ctl("prepare", "shop").Exits(2, "[no_access]", "unknown authority")
	ctl(set...).OK()
	ctl("prepare", "shop").Exits(2, "is private, or does not exist")
	ctl(append(set, "--secret-file", filepath.Join(r.Dir, "wrong"))...).OK()
	ctl("prepare", "shop").Exits(2, "refused the project's credential")
	r.Ctl("author", append(set, "--secret-file", filepath.Join(r.Dir, "token"))...).Exits(4)
	ctl(append(set, "--secret-file", filepath.Join(r.Dir, "token"))...).OK()
	p := r.Deploy("shop")
	testkit.Equal(t, "what ran", ran(r.Nodes[0]), "v1 one\n")

	// The clone is there now, and gives another project nothing.
	ctl("project", "set", "other", "--repo", git.URL+"/repo", "--path", "shop", "--all").OK()
	ctl("prepare", "other", "--ref", p.Commit, "--pin").Exits(2, "[no_access]")

	// The token is for its host alone.
	var leaked atomic.Bool
	elsewhere := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		leaked.CompareAndSwap(false, req.Header.Get("Authorization") != "")
		backend.ServeHTTP(w, req)
	}))
	defer elsewhere.Close()
	ctl("project", "set", "shop", "--repo", elsewhere.URL+"/repo").OK()
	ctl("prepare", "shop").OK()
	moved := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		http.Redirect(w, req, strings.Replace(elsewhere.URL, "127.0.0.1", "localhost", 1)+req.URL.RequestURI(), http.StatusFound)
	}))
	defer moved.Close()
	ctl("project", "set", "other", "--repo", moved.URL+"/repo").OK()
	ctl("credential", "set", "other", "https", "--secret-file", filepath.Join(r.Dir, "token")).OK()
	ctl("prepare", "other").OK()
	ctl("credential", "remove", "other", "https").OK()
	testkit.Equal(t, "another host got the token", leaked.Load(), false)

	ctl("status", "shop", "-o", "json").OK("private authority")
	ctl("audit", "list", "-o", "json").OK("credential.set")
	everywhere := said.String() + r.Server.Log() + r.Dump()
	for _, spelling := range []string{token, fmt.Sprintf("%x", token), base64.RawStdEncoding.EncodeToString([]byte(token[:12]))} {
		testkit.Equal(t, spelling+" is to be found", strings.Contains(everywhere, spelling), false)
	}
	ctl("credential", "remove", "shop", "https", strings.TrimPrefix(git.URL, "https://")).OK()
	testkit.Equal(t, "credentials", r.Query("SELECT count(*) FROM credentials"), "0")
}

func TestAForcePushRemovesTheDeployedCommit(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	git := httptest.NewServer(r.Repo.Backend())
	defer git.Close()
	r.Ctl("admin", "project", "set", "shop", "--repo", git.URL+"/repo").OK()
	r.Deploy("shop")
	r.Repo.Commit("B", testkit.Files{"shop/version": "B"})
	b := r.Prepare("shop", "--pin")

	r.Repo.Git("checkout", "--quiet", "--orphan", "rewritten")
	r.Repo.Commit("C", testkit.Files{"shop/version": "C"})
	r.Repo.Git("branch", "-M", "main")
	r.Repo.Git("reflog", "expire", "--expire=now", "--all")
	r.Repo.Git("gc", "--prune=now")
	testkit.Must(t, os.RemoveAll(filepath.Join(r.Server.StateDir, "git")))

	r.Finish(b)
	r.Ctl("author", "prepare", "shop").OK("History was rewritten", "-B", "+C")
	r.Finish(r.Proposal("author", "rollback", "shop"))

	// With git gone altogether, a var can still be changed.
	git.Close()
	r.Ctl("author", "prepare", "shop", "--var", "word=two").Exits(1, "[git_unreachable]")
	r.Deploy("shop", "--current", "--var", "word=two")
	testkit.Equal(t, "what ran", ran(r.Nodes[0]), "v1 one\nB one\nv1 one\nv1 two\n")
}

func TestAFileElsewhereInTheRepositoryIsUnderTheApproval(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	r.Repo.Commit("Share a file", testkit.Files{"shop/deploy.yaml": "tasks: [{file: {path: ran, source: ../shared/motd}}]", "shared/motd": "hello", "shared/other": "1"})
	p := r.Prepare("shop")
	r.Repo.Commit("Change what it does not use", testkit.Files{"shared/other": "2"})
	r.Finish(p)
	testkit.Equal(t, "what ran", ran(r.Nodes[0]), "hello")

	p = r.Prepare("shop", "--rerun")
	r.Repo.Commit("Change what it uses", testkit.Files{"shared/motd": "evil"})
	r.Approve("reviewer", p, "--wait").Exits(3, "the app's files differ: shared/motd")
}

func TestAllowedRefsApplyToStoredContentToo(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	r.Repo.Git("checkout", "--quiet", "-b", "feature")
	unmerged := r.Repo.Commit("Unmerged", testkit.Files{"shop/version": "v2"})
	r.Repo.Git("checkout", "--quiet", "main")
	p := r.Prepare("shop", "--ref", "feature", "--pin")

	r.Ctl("admin", "project", "set", "shop", "--allow-ref", "main").OK("allowed_refs: unset -> refs/heads/main")
	r.Approve("reviewer", p, "--wait").Exits(3, "is on none of the refs")
	r.Ctl("author", "prepare", "shop", "--ref", unmerged, "--pin").Exits(3, "[ref_not_allowed]")
	r.Ctl("admin", "audit", "list", "--kind", "gate.refused").OK("refused to prepare")
	r.Repo.Git("merge", "feature")
	r.Deploy("shop", "--ref", unmerged)
	r.Ctl("admin", "project", "set", "shop", "--allow-ref", "").OK("refs/heads/main -> unset")
}

func TestOldReleasesArePrunedAndWhatWasReviewedIsKept(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	first := r.Deploy("shop")
	r.Project("shop", "--approvals", "0")
	for n := 2; n <= 12; n++ {
		r.Repo.Commit("Release", testkit.Files{"shop/version": fmt.Sprint("v", n)})
		r.Ctl("author", "prepare", "shop", "--wait").OK()
	}
	r.Repo.Commit("Fail", testkit.Files{"shop/version": "failed", "shop/deploy.yaml": "rollout: {on_failure: stop}\ntasks: [{command: {run: 'false'}}]"})
	r.Ctl("author", "prepare", "shop", "--wait").Exits(1)
	r.Project("shop", "--approvals", "1")
	r.Repo.Commit("Wait", testkit.Files{"shop/version": "open"})
	r.Prepare("shop", "--pin")

	var cached []string
	files, _ := filepath.Glob(filepath.Join(r.Nodes[0].StateDir, "work/default/shop/files/*"))
	for _, file := range files {
		if content := testkit.Read(file); len(content) < 8 {
			cached = append(cached, content)
		}
	}
	slices.Sort(cached)
	testkit.Equal(t, "versions on the node", strings.Join(cached, " "), "failed v10 v11 v12")

	// A new leader prunes at once.
	r.Exec("UPDATE releases SET used_at = now() - interval '2 hours'")
	r.Server.Stop()
	r.Server.Start()
	testkit.Eventually(t, "releases are pruned", func() bool { return r.Query("SELECT count(*) FROM releases WHERE files IS NULL") != "0" })
	testkit.Equal(t, "versions in the database", r.Query("SELECT string_agg(convert_from(data, 'UTF8'), ' ' ORDER BY data) FROM file_chunks WHERE length(data) < 8"),
		"failed open v10 v11 v12 v3 v4 v5 v6 v7 v8 v9")
	r.Ctl("admin", "show", first.ID).OK("+v1", first.Digest)

	r.Finish(r.Proposal("author", "rollback", "shop"))
	r.Deploy("shop", "--ref", first.Commit, "--pin")
	testkit.Contains(t, ran(r.Nodes[0]), "v12 one\nv12 one\nv1 one\n")
}
