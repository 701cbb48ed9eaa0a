package e2e

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"

	"github.com/countersign-deploy/countersign/internal/dev/mock"
	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/scenario"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

func newAppKey(t *testing.T) (string, *rsa.PublicKey) {
	t.Helper()
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	testkit.Must(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})), &key.PublicKey
}

// The host is a GitHub Enterprise Server as its documentation describes it, in front of git's own backend.
func TestAGitHubAppReadsTheRepositoryItsSubmodulesAndItsActions(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	key, public := newAppKey(t)
	var made, revoked atomic.Int32
	backend := r.Repo.Backend()
	github := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		user, password, _ := req.BasicAuth()
		signed, err := jose.ParseSignedCompact(strings.TrimPrefix(req.Header.Get("Authorization"), "Bearer "), []jose.SignatureAlgorithm{jose.RS256})
		if err == nil {
			_, err = signed.Verify(public)
		}
		switch {
		case err == nil && req.URL.Path == "/api/v3/app/installations/42/access_tokens":
			w.WriteHeader(http.StatusCreated)
			fmt.Fprintf(w, `{"token": "ghs_marker93c1e7_%d", "expires_at": %q}`, made.Add(1), time.Now().Add(time.Hour).Format(time.RFC3339))
		case err == nil:
			w.WriteHeader(http.StatusNotFound)
		case user == "x-access-token" && password == fmt.Sprint("ghs_marker93c1e7_", made.Load()) && made.Load() > revoked.Load():
			backend.ServeHTTP(w, req)
		default:
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	defer github.Close()
	testkit.Files{"ca.pem": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: github.Certificate().Raw}))}.WriteTo(t, r.Dir)
	store := func(secret string, flags ...string) rig.Result {
		return r.Run(secret, append([]string{
			rig.Deployctl, "credential", "set", "app", "https", "--host-trust-file", filepath.Join(r.Dir, "ca.pem"), "--github-app", "123",
		}, flags...)...)
	}

	lib := testkit.NewRepoAt(t, filepath.Join(filepath.Dir(r.Repo.Dir), "lib"))
	pinned := lib.Commit("First", testkit.Files{"action.yaml": "tasks: [{command: {run: 'true'}}]"})
	r.Repo.Git("submodule", "add", "../lib", "app/lib")
	r.Repo.Commit("Add the app", testkit.Files{
		"app/deploy.yaml": fmt.Sprintf("tasks: [{uses: {git: '%s/lib', ref: main}}]", github.URL),
		"app/deploy.lock": fmt.Sprintf("format: 1\nactions: [{git: '%s/lib', ref: main, commit: '%s'}]", github.URL, pinned),
	})
	r.Project("app", "--repo", github.URL+"/repo", "--path", "app")

	store(key).Exits(2, "the number of its installation")
	store("a token", "--github-installation", "42").Exits(2, "must be its private key")
	store(key, "--github-installation", "42", "--user", "jo").Exits(2, "has no user")
	store(key, "--github-installation", "41").OK()
	r.Ctl("author", "prepare", "app").Exits(2, "[no_access]", "no such app or installation")
	store(key, "--github-installation", "42").OK("GitHub App 123, installation 42")
	p := r.Deploy("app")
	testkit.Contains(t, testkit.Read(r.Nodes[0].AppDir("app"), "app/lib/action.yaml"), "tasks")
	testkit.Equal(t, "tokens for Prepare and dispatch", made.Load(), 1)

	revoked.Store(1)
	r.Prepare("app", "--rerun")
	testkit.Equal(t, "tokens once the first is revoked", made.Load(), 2)
	revoked.Store(100)
	r.Ctl("author", "prepare", "app", "--rerun").Exits(2, "[no_access]", "install the app on that repository")
	r.FindsNowhere("marker93c1e7", p)
	r.FindsNowhere(strings.Split(key, "\n")[5], p)
}

func TestAGitHubAppPostsWithATokenThatCanDoNothingElse(t *testing.T) {
	r, forge := shop(t, rig.Options{Nodes: 1}), mock.NewForge(t)
	key, _ := newAppKey(t)
	var made atomic.Int32
	github := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.URL.Path != "/api/v3/app/installations/42/access_tokens" {
			forge.ServeHTTP(w, req)
			return
		}
		asked, _ := io.ReadAll(req.Body)
		if string(asked) != `{"permissions":{"pull_requests":"write","statuses":"write"}}` {
			t.Errorf("asked for %s", asked)
		}
		token := mock.ForgeAppToken
		if made.Add(1) == 1 {
			token = "revoked"
		}
		w.WriteHeader(http.StatusCreated)
		fmt.Fprintf(w, `{"token": %q, "expires_at": %q}`, token, time.Now().Add(time.Hour).Format(time.RFC3339))
	}))
	t.Cleanup(github.Close)
	testkit.Files{"ca.pem": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: github.Certificate().Raw}))}.WriteTo(t, r.Dir)
	scenario.PushToPullRequest(r, forge, mock.PullRequest{Number: 1}, testkit.Files{"shop/version": "v2"})
	r.Project("shop", "--forge", "github", "--forge-api", github.URL, "--forge-repo", mock.ForgeRepository)
	r.Run(key, rig.Deployctl, "credential", "set", "shop", "forge", "--host-trust-file", filepath.Join(r.Dir, "ca.pem"),
		"--github-app", fmt.Sprint(mock.ForgeApp), "--github-installation", "42").OK()

	p := r.Prepare("shop")
	testkit.Eventually(t, "there is a status and a comment", func() bool {
		return len(forge.Statuses(p.Commit)) == 1 && len(forge.Comments(1)) == 1
	})
	r.FindsNowhere(mock.ForgeAppToken, p)
}
