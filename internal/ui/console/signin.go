package console

import (
	"cmp"
	"encoding/base64"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

const (
	ssoCookie = "countersign-sso"
	ssoTime   = 15 * time.Minute
	// nextCookie has the page that was asked for, of which a link from deployctl console knows nothing.
	nextCookie = "countersign-next"
	// linkCookie has a secret by which the API knows the browser that has used a link.
	linkCookie = "countersign-link"
	// signInTime is how long someone may take to sign in, and still find their page and what they typed.
	signInTime = 30 * time.Minute
)

// signInPage only shows a button for a code, so that a chat's preview of the link does not use it up.
func (c *console) signInPage(v *visit) error {
	server, err := c.api.SignIn.GetSignIn(v.ctx, new(deployv1.GetSignInRequest))
	if err != nil {
		return err
	}
	var page struct{ SSO, Code string }
	if server.GetSso() {
		// The provider sends the browser back to that address, so that is where the cookie must be.
		page.SSO = link(c.url+"/sign-in/sso", nil, []string{"next", v.Next()})
	}
	if v.Problem == nil {
		page.Code = v.Param("code")
	}
	if page.Code != "" && v.linkSecret(page.Code) == "" {
		v.setCookie(linkCookie, linkTag(page.Code)+id.NewSecret(), signInTime)
	}
	if next := url.QueryEscape(v.Next()); len(next) <= maxCookie && !v.isScript() {
		v.setCookie(nextCookie, next, signInTime)
	}
	return v.render("sign-in", "Sign in", page)
}

// linkTag ties a secret to one link, so that to open another makes the browser forget it.
func linkTag(code string) string { return versionOf([]byte(code)) + "." }

func (v *visit) linkSecret(code string) string {
	if secret, found := strings.CutPrefix(v.cookie(linkCookie), linkTag(code)); found {
		return secret
	}
	return ""
}

func (v *visit) beginSession(token *deployv1.Token, secret, next string) error {
	v.setCookie(sessionCookie, secret, time.Until(token.GetExpiresAt().AsTime()))
	v.setCookie(nextCookie, "", 0)
	return v.redirect(localPath(next))
}

// redeem gives the same session for a second tap, at which a browser drops the answer to the first.
func (c *console) redeem(v *visit) error {
	code := v.Param("code")
	res, err := c.api.SignIn.RedeemCode(v.ctx, &deployv1.RedeemCodeRequest{Code: code, RetrySecret: v.linkSecret(code)})
	if err != nil {
		return err
	}
	return v.beginSession(res.GetToken(), res.GetSecret(), v.Next())
}

func (c *console) beginSSO(v *visit) error {
	secret := id.NewSecret()
	res, err := c.api.SignIn.BeginSSO(v.ctx, &deployv1.BeginSSORequest{Secret: secret})
	if err != nil {
		return err
	}
	v.setCookie(ssoCookie, secret+"."+base64.RawURLEncoding.EncodeToString([]byte(v.Next())), ssoTime)
	return v.redirect(res.GetUrl())
}

func (c *console) finishSSO(v *visit) error {
	secret, encoded, _ := strings.Cut(v.cookie(ssoCookie), ".")
	next, _ := base64.RawURLEncoding.DecodeString(encoded)
	res, err := c.api.SignIn.FinishSSO(v.ctx, &deployv1.FinishSSORequest{
		Secret: secret, State: v.Param("state"), Code: v.Param("code"), Error: v.Param("error"), ErrorDescription: v.Param("error_description"),
	})
	if res.GetRetryUrl() != "" {
		return v.redirect(res.GetRetryUrl())
	}
	v.setCookie(ssoCookie, "", 0)
	if err != nil {
		return err
	}
	v.setCookie(linkCookie, "", 0)
	return v.beginSession(res.GetToken(), res.GetSecret(), string(next))
}

func (c *console) signOut(v *visit) error {
	if _, err := c.api.Access.RevokeToken(v.ctx, &deployv1.RevokeTokenRequest{Id: v.Me.GetToken().GetId()}); err != nil {
		return err
	}
	for _, name := range []string{sessionCookie, linkCookie, unsentCookie} {
		v.setCookie(name, "", 0)
	}
	return v.redirect("/sign-in")
}

// readCLI returns where deployctl login listens, or nothing if it waits for a code to be pasted.
func readCLI(v *visit) (origin string, err error) {
	port, portErr := strconv.ParseUint(cmp.Or(v.Param("port"), "0"), 10, 16)
	if challenge, _ := base64.RawURLEncoding.DecodeString(v.Param("challenge")); len(challenge) != 32 || portErr != nil {
		return "", fault.New(fault.InvalidArgument, "this link is not whole").WithHint("Copy all of it, or start again with: deployctl login --sso")
	}
	if port == 0 {
		return "", nil
	}
	return "http://127.0.0.1:" + strconv.FormatUint(port, 10), nil
}

func (c *console) askForCLI(v *visit) error {
	origin, err := readCLI(v)
	if err != nil {
		return err
	}
	// Browsers check the redirect after a form against form-action, which the policy ends with.
	v.w.Header().Set("Content-Security-Policy", strings.TrimSpace(contentPolicy+" "+origin))
	return v.render("cli", "Sign in to deployctl", "")
}

func (c *console) signInCLI(v *visit) error {
	origin, err := readCLI(v)
	if err != nil {
		return err
	}
	res, err := c.api.Access.CreateSignInCode(v.ctx, &deployv1.CreateSignInCodeRequest{Challenge: v.Param("challenge")})
	if err != nil {
		return err
	}
	if origin == "" {
		return v.render("cli", "Sign in to deployctl", res.GetCode())
	}
	return v.redirect(origin + "/signed-in?code=" + url.QueryEscape(res.GetCode()))
}
