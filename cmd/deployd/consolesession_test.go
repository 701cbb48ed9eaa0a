package main

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/scenario"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func TestWithoutScriptsASignInLosesNeitherTheLinkNorThePageNorTheForm(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	p, v := r.Prepare("shop"), scenario.NewVisitor(t, r.Server.URL)
	open := func(v scenario.Visitor, link string) url.Values {
		v.Get(link).Is(t, http.StatusOK, "Continue")
		_, code, _ := strings.Cut(link, "code=")
		return url.Values{"code": {code}}
	}
	page, link := "/proposals/"+p.ID+"?org=default", scenario.ConsoleLink(r, "reviewer")
	v.Get(page).Is(t, http.StatusOK, "<h1>Sign in</h1>")
	form, other := open(v, link), scenario.NewVisitor(t, r.Server.URL)
	open(other, link)

	// At a second tap, a browser drops the answer to the first, with its cookies.
	firstTap := v.Copy()
	taps := testkit.Together(
		func() scenario.Page { return firstTap.Post("/sign-in", form) },
		func() scenario.Page { return v.Post("/sign-in", form) })
	for _, tap := range taps {
		testkit.Equal(t, "where it leads", tap.Is(t, http.StatusOK, "Times are in UTC").URL.RequestURI(), page)
	}
	testkit.Equal(t, "sessions", r.Query("SELECT count(*) FROM tokens WHERE session_of <> ''"), "1")
	other.Post("/sign-in", form).Is(t, http.StatusUnauthorized, "unknown, used or too old")
	_, err := r.API("reviewer").SignIn.RedeemCode(t.Context(), &deployv1.RedeemCodeRequest{Code: "any", RetrySecret: "weak"})
	testkit.Fails(t, err, "shorter than")

	// A browser drops the cookie of a session that has expired.
	vote := url.Values{"action": {"approve"}, "digest": {p.Digest}, "form_token": {v.FormToken()}, "message": {"<b>fine</b>; ünd so"}}
	const typed = "&lt;b&gt;fine&lt;/b&gt;; ünd so"
	v = scenario.NewVisitor(t, r.Server.URL)
	v.Post(page, vote).Is(t, http.StatusUnauthorized, "Your vote was not recorded", typed)
	v.Post("/sign-in", open(v, scenario.ConsoleLink(r, "reviewer"))).Is(t, http.StatusOK, "Your vote was not recorded", typed+"</textarea>")
	testkit.Equal(t, "the form comes back twice", strings.Contains(v.Get(page).Body, typed), false)

	long := strings.Repeat("ü", 2000)
	vote.Set("message", long)
	other.Post(page, vote).Is(t, http.StatusUnauthorized, "copy it now", long)
	testkit.Equal(t, "another site's form is kept", strings.Contains(
		other.Post(page, vote, "Sec-Fetch-Site", "cross-site").Is(t, http.StatusForbidden).Body, long), false)
	other.Post("/trains", url.Values{"org": {"acme"}}).Is(t, http.StatusUnauthorized, "was not done")
	arrived := other.Post("/sign-in", open(other, scenario.ConsoleLink(r, "reviewer")))
	testkit.Equal(t, "where a form with an org leads", arrived.URL.RequestURI(), "/trains?org=acme")
	testkit.Equal(t, "votes", len(r.Show(p).Approvers), 0)

	keepsAFormOnlyForItsAuthorAndItsOrg(t, r)
}

func keepsAFormOnlyForItsAuthorAndItsOrg(t *testing.T, r *rig.Rig) {
	const page, typed = "/projects/shop/prepare", "my-own-words"
	r.Ctl("admin", "org", "create", "acme").OK()
	r.Project("shop", "--org", "acme", "--path", "shop", "--all")
	r.Ctl("admin", "grant", "add", "author", "requester", "--org", "acme").OK()
	r.AddUser("colleague", &deployv1.Grant{Role: deployv1.Role_ROLE_REQUESTER})
	token := scenario.VisitAs(t, r, "author").FormToken()
	send := func(v scenario.Visitor, field, text string) scenario.Page {
		return v.Post(page, url.Values{"action": {"plan"}, "form_token": {token}, field: {text}})
	}
	lacks := func(what string, in any, part string) {
		t.Helper()
		if strings.Contains(fmt.Sprint(in), part) {
			t.Errorf("%s has %q", what, part)
		}
	}

	v := scenario.NewVisitor(t, r.Server.URL)
	at := send(v, "version", typed).Is(t, http.StatusUnauthorized, typed).URL
	lacks("the page of the next person to sign in", v.SignIn(r, "colleague").Body, typed)
	lacks("their cookies", v.Client.Jar.Cookies(at), typed)
	send(v, "version", typed).Is(t, http.StatusForbidden, "now signed in as colleague", typed)
	lacks("the page of who has signed in in another tab", v.Get(page).Body, typed)

	v = scenario.VisitAs(t, r, "author")
	send(v, "version", typed).Is(t, http.StatusForbidden, "Its page will have what you typed")
	lacks("another org's project of that name", v.Get(page+"?org=acme").Body, typed)
	v.Get(page).Is(t, http.StatusOK, `name="version" value="`+typed)

	v = scenario.NewVisitor(t, r.Server.URL)
	plan := scenario.VisitAs(t, r, "author").Get("/trains/plan?stages=shop")
	proposeTrain(t, v, plan, "stages=shop&message="+typed).Is(t, http.StatusUnauthorized)
	v.SignIn(r, "author").Is(t, http.StatusOK, "was not done", typed+"</textarea>", "Propose the train")
	testkit.Equal(t, "trains that a sign-in has proposed", r.Query("SELECT count(*)::text FROM trains"), "0")

	v = scenario.NewVisitor(t, r.Server.URL)
	send(v, "vars", "PASSWORD="+typed).Is(t, http.StatusUnauthorized, typed)
	lacks("a cookie, after a form with a var,", v.Client.Jar.Cookies(at), typed)
	lacks("the page of a form that was not kept", v.SignIn(r, "author").Is(t, http.StatusOK, "was not done").Body, `id="propose"`)
}

func TestNoRefusalNamesAProjectOrAnOrgThatTheCallerMayNotSee(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	r.Project("other", "--path", "shop", "--all")
	r.AddUser("outsider", &deployv1.Grant{Role: deployv1.Role_ROLE_ADMIN, Project: "other"})
	r.Ctl("admin", "org", "create", "acme").OK()
	r.AddUser("stranger", &deployv1.Grant{Role: deployv1.Role_ROLE_ADMIN, Org: "acme"})
	r.Ctl("admin", "ci", "allow", "shop", "--github", "a/b").OK()
	p, train := r.Prepare("shop"), r.PrepareTrain("shop")
	namesNothing := func(what, refusal string) {
		t.Helper()
		if strings.Contains(refusal, "shop") || strings.Contains(refusal, "default") {
			t.Errorf("%s is refused with: %s", what, refusal)
		}
	}
	for _, user := range []string{"outsider", "stranger"} {
		v := scenario.VisitAs(t, r, user)
		for which, digest := range map[string]string{p.ID: p.Digest, train.GetId(): train.GetDigest()} {
			for _, command := range []string{
				"show", "wait", "logs", "approve --digest " + digest, "reject -m no", "withdraw", "cancel", "retry", "prepare --again",
			} {
				refused := r.Ctl(user, append(strings.Fields(command), which)...).Exits(4, "[permission_denied]")
				namesNothing(command, refused.Stdout+refused.Stderr)
			}
			for _, tab := range []string{"", "/rollout"} {
				namesNothing("the page "+tab, v.Get("/proposals/"+which+tab).Is(t, http.StatusForbidden, which).Body)
			}
		}
		r.Ctl(user, "ci", "remove", "1").Exits(4, "lacks the admin role on the project of rule 1")
	}
}
