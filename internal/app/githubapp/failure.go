package githubapp

import (
	"crypto/x509"
	"errors"
	"net/http"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/credential"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/netguard"
)

const storeAgain = "An admin stores it again with: deployctl credential set PROJECT %s %s " +
	"--github-app ID --github-installation NUMBER --secret-file KEY"

// explain words a reply that brought no token, and repeats nothing of its message.
func (u use) explain(c credential.Credential, res *http.Response, message string) error {
	refused := func(why string) *fault.Error {
		return fault.New(fault.NoAccess, "%s gives no token for %s: %s", c.Host, c.App, why)
	}
	limited := res.Header.Get("Retry-After") != "" || res.Header.Get("X-Ratelimit-Remaining") == "0" ||
		strings.Contains(message, "rate limit")
	switch status := res.StatusCode; {
	case status == http.StatusTooManyRequests || (status == http.StatusForbidden && limited):
		return fault.New(fault.GitUnreachable, "%s gives no token for %s: the app is past its rate limit", c.Host, c.App).
			WithHint("Try again later.")
	case status == http.StatusUnauthorized:
		return refused("the key is not that app's, or this server's clock is wrong").WithHint("Check the clock. "+storeAgain, c.Kind, c.Host)
	case status == http.StatusForbidden:
		return refused("the installation is suspended, or may not be used from this server's address").
			WithHint("Check the installation, and the organization's list of allowed addresses.")
	case status == http.StatusNotFound:
		return refused("there is no such app or installation").WithHint(storeAgain, c.Kind, c.Host)
	case status == http.StatusUnprocessableEntity:
		return refused("the app may not "+u.deed).
			WithHint("Give it %s, and accept that for the installation.", u.names)
	}
	return unreachable(c, nil, res.StatusCode)
}

func unreachable(c credential.Credential, err error, status int) error {
	host, _ := apiOf(c.Host)
	if _, untrusted := errors.AsType[x509.UnknownAuthorityError](err); untrusted {
		return fault.New(fault.NoAccess, "the certificate of %s is signed by an unknown authority", host).
			WithHint(storeAgain+" --host-trust-file FILE", c.Kind, c.Host)
	}
	return fault.New(fault.GitUnreachable, "cannot get a token for %s from %s: %s", c.App, host, netguard.Describe(err, status)).
		WithHint("Check the git server, then try again.")
}
