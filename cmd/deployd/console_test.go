package main

import (
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/scenario"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func TestTheConsoleRefusesForgedFormsAndWhatTheAPIWould(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	r.Project("other", "--path", "shop", "--all")
	r.AddUser("outsider", &deployv1.Grant{Role: deployv1.Role_ROLE_APPROVER, Project: "other"})
	p := r.Prepare("shop", "-m", "=SUM(A1)")
	page, reviewer, author, outsider := "/proposals/"+p.ID, scenario.VisitAs(t, r, "reviewer"), scenario.VisitAs(t, r, "author"), scenario.VisitAs(t, r, "outsider")
	vote := func(token string) url.Values {
		return url.Values{"action": {"approve"}, "digest": {p.Digest}, "form_token": {token}}
	}

	reviewer.Post(page, vote("")).Is(t, http.StatusForbidden, "from another site")
	reviewer.Post(page, vote(author.FormToken())).Is(t, http.StatusForbidden, "from another site")
	reviewer.Post(page, vote(reviewer.FormToken()), "Origin", "https://evil.example").Is(t, http.StatusForbidden, "from another site")
	reviewer.Post(page, vote(reviewer.FormToken()), "Sec-Fetch-Site", "same-site").Is(t, http.StatusForbidden, "from another site")
	reviewer.Get(page+"?"+vote(reviewer.FormToken()).Encode()).Is(t, http.StatusOK, "0 of 1")
	reviewer.Post("/deploy.v1.AccessService/WhoAmI", nil, "Content-Type", "application/json").Is(t, http.StatusUnauthorized, "has no token")
	author.Post(page, vote(author.FormToken())).Is(t, http.StatusConflict, "self_approval")
	outsider.Post(page, vote(outsider.FormToken())).Is(t, http.StatusForbidden, "permission_denied")
	for _, path := range []string{page, page + "/rollout", "/projects/shop"} {
		outsider.Get(path).Is(t, http.StatusForbidden, "lacks the viewer role")
	}
	for _, path := range []string{"/", "/proposals", "/audit", "/audit/export"} {
		testkit.Equal(t, path+" shows another project's proposal", strings.Contains(outsider.Get(path).Is(t, http.StatusOK).Body, p.ID), false)
		scenario.NewVisitor(t, r.Server.URL).Get(path).Is(t, http.StatusOK, "<h1>Sign in</h1>")
	}
	testkit.Equal(t, "votes", len(r.Show(p).Approvers), 0)

	testkit.Equal(t, "the export", reviewer.Get("/audit/export?format=csv&project=shop").Body, r.Ctl("reviewer", "audit", "list", "--project", "shop", "-o", "csv").OK())
	testkit.Equal(t, "the export in JSON Lines", reviewer.Get("/audit/export?format=jsonl&project=shop").Body, r.Ctl("reviewer", "audit", "list", "--project", "shop", "-o", "jsonl").OK())
	policy := reviewer.Get(page).Header.Get("Content-Security-Policy")
	testkit.Contains(t, policy, "default-src 'none'", "frame-ancestors 'none'", "script-src 'self';")
	testkit.Equal(t, "the policy has an exception", strings.Contains(policy, "unsafe"), false)
	reviewer.Post(page, vote(reviewer.FormToken())).Is(t, http.StatusOK)
	r.Wait(p).OK()
}

func TestASignInLinkWorksOnceAndItsSessionCanBeEnded(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	link, v := scenario.ConsoleLink(r, "reviewer"), scenario.NewVisitor(t, r.Server.URL)
	_, code, _ := strings.Cut(link, "code=")
	scenario.NewVisitor(t, r.Server.URL).Get(link).Is(t, http.StatusOK, "Continue") // a chat's preview
	v.Post("/sign-in", url.Values{"code": {code}}, "Origin", "https://evil.example").Is(t, http.StatusForbidden)
	testkit.Equal(t, "where it leads", v.Post("/sign-in", url.Values{"code": {code}, "next": {"//127.0.0.1:1/"}}).Is(t, http.StatusOK, "Inbox").URL.String(), r.Server.URL+"/")
	scenario.NewVisitor(t, r.Server.URL).Post("/sign-in", url.Values{"code": {code}}).Is(t, http.StatusUnauthorized, "unknown, used or too old")

	origin, _ := url.Parse(r.Server.URL)
	thief := scenario.NewVisitor(t, r.Server.URL)
	thief.Client.Jar.SetCookies(origin, v.Client.Jar.Cookies(origin))
	thief.Get("/fleet").Is(t, http.StatusOK, "No nodes yet")
	v.Post("/sign-out", url.Values{"form_token": {v.FormToken()}}).Is(t, http.StatusOK, "<h1>Sign in</h1>")
	thief.Get("/fleet").Is(t, http.StatusUnauthorized, "was revoked")

	v = scenario.VisitAs(t, r, "reviewer")
	r.Ctl("reviewer", "token", "revoke", r.Query("SELECT id FROM tokens WHERE user_name = 'reviewer' AND session_of = ''")).OK()
	v.Get("/").Is(t, http.StatusUnauthorized, "was revoked")
}

func TestPagesSayWhatAJobADryRunAndASignatureAmountTo(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 2})
	v := scenario.VisitAs(t, r, "reviewer2")
	v.Get("/proposals/"+r.Prepare("shop", "--job", "--any").ID).Is(t, http.StatusOK, "on one of 2 nodes", "for one node in all")
	v.Get("/proposals/"+r.Deploy("shop", "--check").ID+"/rollout").Is(t, http.StatusOK, "Dry run", "Results", "on 2 nodes: node-1, node-2", "would change")

	testkit.Files{"policy.yaml": "{approvals: 2, signatures: 2}"}.WriteTo(t, r.Dir)
	r.Project("shop", "--policy", r.Dir+"/policy.yaml")
	p := r.Prepare("shop")
	r.Countersign("reviewer", p).OK()
	v.Get("/proposals/"+p.ID).Is(t, http.StatusOK, "1 of 2 signatures", "SHA256:", "which a page cannot make")
	r.Exec("UPDATE signatures SET expires_at = now()")
	v.Get("/proposals/"+p.ID).Is(t, http.StatusOK, "0 of 2 signatures", "(expired)")
}

func TestPagesFlagAWarningAnExceptionAndDrift(t *testing.T) {
	r := shop(t, scenario.Watchful)
	r.Repo.Commit("Add state", testkit.Files{"shop/deploy.yaml": "tasks: [{id: conf, tags: [conf], file: {path: conf, content: good}}]"})
	r.Ctl("admin", "grant", "add", "author", "break-glass").OK()
	p := r.Prepare("shop", "--break-glass", "-m", "fire", "--tags", "conf", "--wait")
	page, v := "/proposals/"+p.ID, scenario.VisitAs(t, r, "reviewer")
	v.Get("/").Is(t, http.StatusOK, "Exceptions to review", p.ID)
	v.Get(page).Is(t, http.StatusOK, "This is an exception", "Nobody has reviewed it yet", "1 warning", "Tags leave some")
	v.Post(page, url.Values{"action": {"review"}, "message": {"justified"}, "form_token": {v.FormToken()}}).Is(t, http.StatusOK, "reviewer has reviewed it")
	testkit.Equal(t, "the inbox still asks for a review", strings.Contains(v.Get("/").Body, "Exceptions to review"), false)

	testkit.Must(t, os.Remove(filepath.Join(r.Nodes[0].AppDir("shop"), "shop", "conf")))
	r.AwaitStatus("shop", "drifted: conf")
	v.Get("/projects/shop").Is(t, http.StatusOK, "<dt>On drift</dt><dd>report</dd>", `>drifted</span> <span class="meta">conf`)
}

func TestBehindHTTPSTheSessionCookieIsSecure(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{ServerFlags: []string{"--url", "https://deploy.example.com"}})
	link, v := scenario.ConsoleLink(r, "reviewer"), scenario.NewVisitor(t, r.Server.URL)
	testkit.Contains(t, link, "https://deploy.example.com/sign-in?code=")
	v.Client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	_, code, _ := strings.Cut(link, "code=")
	testkit.Contains(t, v.Post("/sign-in", url.Values{"code": {code}}).Header.Get("Set-Cookie"), "__Host-countersign=", "HttpOnly", "Secure", "SameSite=Lax")
}
