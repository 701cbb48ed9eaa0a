package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/mock"
	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/scenario"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func ssoShop(t *testing.T, nodes int, flags ...string) (*rig.Rig, *mock.Provider) {
	t.Helper()
	provider, dir := mock.NewProvider(t), t.TempDir()
	testkit.Files{"secret": mock.ClientSecret + "\n"}.WriteTo(t, dir)
	flags = append(flags, "--oidc-issuer", provider.URL, "--oidc-client-id", mock.ClientID, "--oidc-client-secret-file", filepath.Join(dir, "secret"))
	return shop(t, rig.Options{Nodes: nodes, ServerFlags: flags}), provider
}

var cliPage = regexp.MustCompile(`http\S+/cli\S+`)

// loginBySSO runs deployctl login --sso, and is the browser for it. The context takes the login's name.
func loginBySSO(t *testing.T, r *rig.Rig, login string) {
	t.Helper()
	config := filepath.Join(t.TempDir(), "config.yaml")
	cli := rig.NewDaemon(t, "login", []string{"DEPLOY_CONFIG=" + config, "BROWSER=true"}, rig.Bin(t, "deployctl"), "login", "--server", r.Server.URL, "--sso")
	cli.Start()
	cli.AwaitLog("&port=")
	v, page := scenario.NewVisitor(t, r.Server.URL), cliPage.FindString(cli.Log())
	v.SignInAs(login).Is(t, http.StatusOK)
	v.Post(page, url.Values{"form_token": {v.FormToken()}}).Is(t, http.StatusOK, "You can close this page")
	testkit.Contains(t, cli.Wait(), "exit status 0")
	r.Tokens[login] = regexp.MustCompile(`cstoken_\w+`).FindString(testkit.Read(config))
	r.SaveConfig()
}

func awaitReceiptOf(r *rig.Rig, kind, part string) {
	r.T.Helper()
	testkit.Eventually(r.T, "a receipt "+kind+" says "+part, func() bool {
		res, _ := r.API("reviewer2").Audit.ListReceipts(r.T.Context(), &deployv1.ListReceiptsRequest{Filter: &deployv1.ReceiptFilter{Kind: kind}})
		return strings.Contains(fmt.Sprint(res), part)
	})
}

func TestDeployctlSignsInThroughARealBrowser(t *testing.T) {
	r, provider := ssoShop(t, 0)
	provider.Add("viewer", "staff")
	r.Ctl("admin", "sso", "map", "staff", "--role", "viewer").OK()
	env, b := []string{"DEPLOY_CONFIG=" + filepath.Join(t.TempDir(), "config.yaml"), "BROWSER=true"}, rig.NewBrowser(t)
	cli := rig.NewDaemon(t, "login", env, rig.Bin(t, "deployctl"), "login", "--server", r.Server.URL, "--sso")
	cli.Start()
	cli.AwaitLog("&port=")
	page := cliPage.FindString(cli.Log())
	b.Open(page)
	b.Press("#sso")
	b.Type("#login", "viewer")
	b.Press("#go")
	b.Press("#allow")
	b.Await("body", "You can close this page")
	testkit.Contains(t, cli.Wait(), "exit status 0")
	rig.Run(t, env, "", rig.Bin(t, "deployctl"), "whoami").OK("viewer@example.com")

	// A code is of use only to the process that asked for it.
	b.Open(strings.Split(page, "&port=")[0])
	b.Press("#allow")
	code := b.Await("#code")
	rig.Run(t, env, code, rig.Bin(t, "deployctl"), "login", "--no-browser").Exits(4, "unknown, used or too old")
	scenario.NewVisitor(t, r.Server.URL).Post("/sign-in", url.Values{"code": {code}}).Is(t, http.StatusUnauthorized)
}

func TestDoctorChecksThatTheProviderAnswers(t *testing.T) {
	r, provider := ssoShop(t, 0)
	r.Ctl("admin", "doctor").OK(provider.URL + " answers")
	provider.SetDown(true)
	testkit.Eventually(t, "doctor names the provider", func() bool {
		return strings.Contains(r.Ctl("admin", "doctor").Stdout, "cannot read the settings of "+provider.URL)
	})
	r.Ctl("admin", "doctor").Exits(1, "failed   sso", "oidc-issuer")
}

func TestSignInSaysWhomItRefusesAndWhy(t *testing.T) {
	r, provider := ssoShop(t, 1)
	r.Ctl("admin", "sso", "map", "web", "--role", "approver").OK()
	r.Ctl("admin", "user", "set", "author", "--email", "author@example.com").OK()
	provider.Add("stranger", "sales")
	provider.Add("author", "web")
	provider.Set("unverified", mock.Claims{"email": "author@example.com", "email_verified": false, "groups": "web"})
	provider.Set("silent", mock.Claims{"email": "author@example.com", "groups": "web"})
	provider.Set("twin", mock.Claims{"email": "Author@example.com", "email_verified": true, "groups": "web"})
	provider.Set("misdirected", mock.Claims{"email": "other@example.com", "groups": "web", "aud": "another-client"})
	provider.Set("replayed", mock.Claims{"email": "other@example.com", "groups": "web", "nonce": "another"})

	// One person is one user by every route, so they cannot approve their own change.
	p := r.Prepare("shop")
	loginBySSO(t, r, "author")
	r.Approve("author", p).Exits(3, "[self_approval]")

	for login, why := range map[string]string{
		"stranger": "has no role here, and the provider reports the groups sales", "unverified": "no verified e-mail address", "twin": "who is someone else at the provider",
		"misdirected": "cannot be trusted", "replayed": "made for another sign-in", "unknown": "no such login", "silent": "--oidc-trust-email",
	} {
		v := scenario.NewVisitor(t, r.Server.URL)
		testkit.Contains(t, v.SignInAs(login).Body, why)
		v.Get("/").Is(t, http.StatusOK, "<h1>Sign in</h1>")
	}
	begunElsewhere := scenario.NewVisitor(t, r.Server.URL).Get("/sign-in/sso").URL.String()
	scenario.NewVisitor(t, r.Server.URL).Post(begunElsewhere, url.Values{"login": {"author"}}).Is(t, http.StatusUnauthorized, "not started in this browser")
	testkit.Equal(t, "users", r.Query("SELECT count(*) FROM users"), "4")

	// The console starts again without a scope that the client may not have, unless it is one that a sign-in needs.
	provider.Withhold("offline_access")
	scenario.NewVisitor(t, r.Server.URL).SignInAs("author").Is(t, http.StatusOK, "<span>author</span>")
	provider.Withhold("email")
	scenario.NewVisitor(t, r.Server.URL).Get("/sign-in/sso").Is(t, http.StatusUnauthorized, "Invalid scopes: openid email", "--oidc-scopes")
	r.FindsNowhere(mock.ClientSecret)
	r.FindsNowhere("refresh-")
}

func TestRightsFromSSOFollowTheProviderAndLapseWithoutIt(t *testing.T) {
	r, provider := ssoShop(t, 1)
	const user = "oncall@example.com"
	provider.Add("oncall", "web", "Site Reliability")
	testkit.Files{"policy.yaml": "{approvals: 2, groups: {sre: 1}}"}.WriteTo(t, r.Dir)
	r.Ctl("admin", "group", "add", "sre", "reviewer2").OK()
	r.Project("shop", "--policy", filepath.Join(r.Dir, "policy.yaml"))
	r.Ctl("admin", "sso", "map", "web", "--role", "approver").OK()
	r.Ctl("admin", "sso", "map", "Site Reliability", "--group", "sre").OK()
	r.Ctl("reviewer", "sso", "map", "web", "--role", "admin").Exits(4, "lacks the admin role")
	r.Ctl("admin", "user", "set", "author", "--email", "author@example.com").OK()
	loginBySSO(t, r, "oncall")
	c := newChat(t, r)
	c.link("oncall")
	p := r.Prepare("shop")
	r.Approve("oncall", p).OK()
	testkit.Contains(t, r.Reads(p), "1 of 2; needs 1 more")

	// These stand in for the hours that pass.
	askAgain := func() { r.Exec("UPDATE identities SET ask_at = now()") }
	provider.Add("oncall", "web")
	askAgain()
	awaitReceiptOf(r, "user.confirmed", "in the groups: web\"")
	testkit.Contains(t, r.Reads(p), "lacking 1 from sre")

	provider.SetDown(true)
	askAgain()
	r.Server.AwaitLog("cannot confirm people")
	r.Ctl("oncall", "whoami").OK("approver")
	r.Exec("UPDATE identities SET lapses_at = now()")
	r.Ctl("oncall", "whoami").Exits(4, "[lapsed]", "login --sso")
	testkit.Contains(t, c.Command("oncall", "status").Answer(), "[lapsed]")
	awaitReceiptOf(r, "user.lapsed", "has not confirmed them in time")
	testkit.Equal(t, "votes that count", len(r.Show(p).Approvers), 0)
	r.Ctl("admin", "user", "list").OK("SSO, lapsed")

	provider.SetDown(false)
	askAgain()
	testkit.Eventually(t, "the provider's word is back", func() bool { return r.Ctl("oncall", "whoami").Code == 0 })
	testkit.Equal(t, "votes that count", fmt.Sprint(r.Show(p).Approvers), "["+user+"]")
	r.Ctl("admin", "sso", "unmap", "web", "--role", "approver").OK()
	testkit.Equal(t, "votes that count", len(r.Show(p).Approvers), 0)

	provider.Set("oncall", nil)
	askAgain()
	awaitReceiptOf(r, "user.lapsed", "refused to confirm")
	r.Ctl("oncall", "whoami").Exits(4, "was revoked")
	testkit.Contains(t, c.Command("oncall", "status").Answer(), "[lapsed]")
	r.Ctl("admin", "audit", "verify").OK()
}

func TestRightsLapseByTheClock(t *testing.T) {
	r, provider := ssoShop(t, 0, "--oidc-lapse", "2s")
	r.Ctl("admin", "sso", "map", "web", "--role", "approver").OK()
	provider.Add("oncall", "web")
	scenario.NewVisitor(t, r.Server.URL).SignInAs("oncall")
	awaitReceiptOf(r, "grant.added", "oncall@example.com")
	provider.SetDown(true)
	awaitReceiptOf(r, "grant.removed", "oncall@example.com")
}

func TestDisablingAUserTakesEverythingAtOnce(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 2})
	r.Trust(r.TrustFile(oneSigner, "reviewer", "reviewer2"))
	first := r.Prepare("shop")
	r.Countersign("reviewer", first, "--wait").OK()
	c, console := newChat(t, r), scenario.VisitAs(t, r, "reviewer")
	c.link("reviewer")
	scheduled, own := r.Prepare("shop", "--var", "word=two", "--at", "2h"), r.Proposal("reviewer", "prepare", "shop", "--var", "word=three")
	r.Countersign("reviewer", scheduled).OK()
	testkit.Equal(t, "before", r.Show(scheduled).State, "approved")

	r.Ctl("author", "user", "disable", "reviewer").Exits(4)
	r.Ctl("admin", "user", "disable", "admin").Exits(2, "cannot disable yourself")
	r.Ctl("admin", "user", "disable", "reviewer", "-m", "left").
		OK("Revoked 2 tokens and 2 roles", "Voided votes on "+scheduled.ID, "withdraw "+own.ID, "Nodes that still trust their key", "SHA256:", "node-1, node-2")
	r.Ctl("reviewer", "whoami").Exits(4)
	console.Get("/").Is(t, http.StatusUnauthorized)
	testkit.Contains(t, c.Command("reviewer", "status").Answer(), "not linked yet")
	r.Ctl("admin", "token", "create", "reviewer").Exits(3, "[user_disabled]")
	r.Ctl("admin", "grant", "add", "reviewer", "approver").Exits(3, "[user_disabled]")
	testkit.Equal(t, "a dispatched proposal's approvers", fmt.Sprint(r.Show(first).Approvers), "[reviewer]")

	r.Ctl("admin", "user", "enable", "reviewer").OK()
	r.Ctl("admin", "grant", "add", "reviewer", "approver").OK()
	now := r.Show(scheduled)
	testkit.Equal(t, "with the role given back", fmt.Sprint(now.State, now.Approvers), "pending[]")
	testkit.Contains(t, r.Story(scheduled), "proposal.vote_voided proposal.reopened")
	r.Ctl("reviewer", "whoami").Exits(4)
}

func TestARefusedPersonHasNoWayBackButTheMasterKey(t *testing.T) {
	r, provider := ssoShop(t, 1)
	r.Ctl("admin", "grant", "add", "admin", "approver").OK()
	r.Ctl("admin", "user", "set", "admin", "--email", "first@example.com", "--account", "127.0.0.1:first").OK()
	r.Ctl("admin", "ci", "allow", "shop", "--github", "acme/shop", "--issuer", provider.URL).OK()
	provider.Add("first")
	scenario.NewVisitor(t, r.Server.URL).SignInAs("first").Is(t, http.StatusOK)
	awaitReceiptOf(r, "user.confirmed", "of "+provider.URL+", by the address first@example.com")
	p := r.Prepare("shop", "--at", "2h")
	r.Approve("admin", p).OK()

	provider.Set("first", nil)
	r.Exec("UPDATE identities SET ask_at = now()")
	awaitReceiptOf(r, "proposal.reopened", p.ID)
	r.Ctl("admin", "whoami").Exits(4, "[lapsed]")
	scenario.InJob(t, r, provider.GitHubJob(mock.Claims{"repository": "acme/shop", "actor": "first", "actor_id": "1"}), "prepare", "shop").Exits(4, "[lapsed]")

	r.Tokens["admin"] = strings.TrimSpace(r.Deployd("token", "admin").OK())
	r.SaveConfig()
	r.Tokens["heir"] = strings.TrimSpace(r.Ctl("admin", "token", "create").OK())
	r.SaveConfig()
	r.Ctl("heir", "whoami").Exits(4, "[lapsed]")
	testkit.Equal(t, "the proposal", r.Show(p).State, "pending")
}

func TestSomeoneWhoBecameASecondUserIsMadeOneAgain(t *testing.T) {
	r, provider := ssoShop(t, 0, "--oidc-trust-email")
	r.Ctl("admin", "sso", "map", "web", "--role", "approver").OK()
	provider.Set("author", mock.Claims{"email": "author@example.com", "groups": "web"})
	signIn := func() scenario.Page { return scenario.NewVisitor(t, r.Server.URL).SignInAs("author") }
	signIn().Is(t, http.StatusOK, "<span>author@example.com</span>")
	r.Ctl("admin", "user", "set", "author", "--email", "author@example.com").Exits(2, "user disable author@example.com")
	r.Ctl("admin", "user", "disable", "author@example.com").OK()
	signIn().Is(t, http.StatusConflict, "user_disabled")
	r.Ctl("admin", "user", "set", "author", "--email", "author@example.com").OK()
	signIn().Is(t, http.StatusOK, "<span>author</span>")
	r.Ctl("admin", "user", "enable", "author@example.com").Exits(2, "already the address of the user author")
}
