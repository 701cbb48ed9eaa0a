package main

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/scenario"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

func TestPollingProposesWhatHasChangedOnce(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	r.Project("shop", "--poll", "1s")
	anotherLook := func() {
		for range 2 { // the first to end may have begun before
			last := r.Query("SELECT look_at FROM projects")
			testkit.Eventually(t, "git is asked again", func() bool { return r.Query("SELECT look_at FROM projects") != last })
		}
	}
	first := scenario.AwaitProposalOf(r, r.Repo.Git("rev-parse", "HEAD"))
	second := scenario.AwaitProposalOf(r, r.Repo.Commit("Release v2", testkit.Files{"shop/version": "v2"}))
	testkit.Equal(t, "the older one", standing(r, first), "withdrawn withdrawn")
	testkit.Contains(t, r.Reads(second), "(pinned)")
	r.Repo.Commit("Change another app", testkit.Files{"blog/post": "hello"})
	anotherLook()
	testkit.Equal(t, "revisions", r.Query("SELECT count(*) FROM revisions"), "2")
	r.Ctl("admin", "user", "set", "reviewer2", "--email", "author@example.com").OK()
	r.Approve("reviewer2", second).Exits(3, "[author_approval]")
	r.Ctl("admin", "user", "set", "reviewer", "--email", "reviewer@example.com").OK()
	r.Finish(second)

	third := scenario.AwaitProposalOf(r, r.Repo.Commit("Release v3", testkit.Files{"shop/version": "v3"}))
	r.Ctl("reviewer", "reject", third.ID, "-m", "no").OK()
	anotherLook()
	r.Repo.Commit("Break it", testkit.Files{"shop/deploy.yaml": "["})
	r.AwaitStatus("shop", "no proposal could be made from git: shop/deploy.yaml")
	testkit.Equal(t, "proposals", r.Query("SELECT count(*) FROM proposals"), "3")
}

func TestALookAtGitThatDoesNotEndWellIsMadeAgain(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	r.Project("shop", "--poll", "1s")
	scenario.AwaitProposalOf(r, r.Repo.Git("rev-parse", "HEAD"))

	r.Exec("ALTER TABLE proposals ADD CONSTRAINT no_more CHECK (state <> 'pending') NOT VALID")
	failed := r.Repo.Commit("Release v2", testkit.Files{"shop/version": "v2"})
	r.Server.AwaitLog("cannot look for changes in git")
	r.Exec("ALTER TABLE proposals DROP CONSTRAINT no_more")
	scenario.AwaitProposalOf(r, failed)

	unlock := testkit.Lock(t, r.Database, "LOCK TABLE proposals IN SHARE MODE")
	cutShort := r.Repo.Commit("Release v3", testkit.Files{"shop/version": "v3"})
	testkit.Eventually(t, "the look waits to propose", func() bool {
		return r.Query(`SELECT count(*) FROM pg_stat_activity
			WHERE datname = current_database() AND wait_event_type = 'Lock' AND query LIKE '%INSERT INTO proposals%'`) == "1"
	})
	r.Server.Stop()
	unlock()
	r.Server.Start()
	scenario.AwaitProposalOf(r, cutShort)
}

// The headers are as GitHub, GitLab, Gitea and Bitbucket document them. A system test has the real Gitea.
func TestAPushWebhookNeedsItsSecret(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	var hook struct{ URL, Secret string }
	testkit.Must(t, json.Unmarshal([]byte(r.Ctl("admin", "project", "webhook", "shop", "-o", "json").OK()), &hook))
	const payload = `{"ref": "refs/heads/main"}`
	sign := func(secret string) string {
		mac := hmac.New(sha256.New, []byte(secret))
		mac.Write([]byte(payload))
		return hex.EncodeToString(mac.Sum(nil))
	}
	push := func(url, header, value string) int {
		req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, url, strings.NewReader(payload))
		testkit.Must(t, err)
		req.Header.Set(header, value)
		res, err := http.DefaultClient.Do(req)
		testkit.Must(t, err)
		defer res.Body.Close()
		return res.StatusCode
	}
	for header, value := range map[string]func(string) string{
		"X-Hub-Signature-256": func(secret string) string { return "sha256=" + sign(secret) },
		"X-Hub-Signature":     func(secret string) string { return "sha256=" + sign(secret) },
		"X-Gitea-Signature":   sign,
		"X-Gitlab-Token":      func(secret string) string { return secret },
	} {
		commit := r.Repo.Commit("Release", testkit.Files{"shop/version": header})
		testkit.Equal(t, header+" with a guess", push(hook.URL, header, value("guess")), http.StatusUnauthorized)
		testkit.Equal(t, header+" for no project", push(r.Server.URL+"/hooks/default/none", header, value("")), http.StatusUnauthorized)
		testkit.Equal(t, header, push(hook.URL, header, value(hook.Secret)), http.StatusAccepted)
		scenario.AwaitProposalOf(r, commit)
	}
	r.FindsNowhere(hook.Secret)
	r.Ctl("admin", "project", "webhook", "shop", "--remove").OK()
	testkit.Equal(t, "once it is off", push(hook.URL, "X-Gitlab-Token", hook.Secret), http.StatusUnauthorized)
}
