package rig

import (
	"fmt"

	"github.com/chromedp/cdproto/webauthn"
	"github.com/chromedp/chromedp"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

// Phone is a browser with a phone's screen, and Chromium's virtual authenticator for its passkeys.
type Phone struct {
	*Browser
	authenticator webauthn.AuthenticatorID
}

// AsPhone makes a phone of the browser. Its owner agrees to every request for a passkey, and is recognised.
func (b *Browser) AsPhone() Phone {
	b.t.Helper()
	b.Do(chromedp.EmulateViewport(375, 700))
	Command(b, webauthn.Enable, webauthn.EnableParams{})
	added := Command(b, webauthn.AddVirtualAuthenticator, webauthn.AddVirtualAuthenticatorParams{
		Options: &webauthn.VirtualAuthenticatorOptions{
			Protocol: webauthn.AuthenticatorProtocolCtap2, Transport: webauthn.AuthenticatorTransportInternal,
			HasResidentKey: true, HasUserVerification: true, IsUserVerified: true, AutomaticPresenceSimulation: true,
		},
	})
	return Phone{b, added.AuthenticatorID}
}

// Recognise sets whether the phone takes its user's fingerprint.
func (p Phone) Recognise(recognised bool) {
	p.t.Helper()
	Command(p.Browser, webauthn.SetUserVerified,
		webauthn.SetUserVerifiedParams{AuthenticatorID: p.authenticator, IsUserVerified: recognised})
}

// Uses returns the sum of the passkeys' counters, which rises with each signature.
func (p Phone) Uses() (count int) {
	p.t.Helper()
	held := Command(p.Browser, webauthn.GetCredentials, webauthn.GetCredentialsParams{AuthenticatorID: p.authenticator})
	for _, credential := range held.Credentials {
		count += int(credential.SignCount)
	}
	return count
}

// EvalAsync returns the text that a script's promise gives.
func (p Phone) EvalAsync(script string) (value string) {
	p.t.Helper()
	p.Eval(fmt.Sprintf(`(window.settled = "", (%s).catch(String).then(value => window.settled = value))`, script))
	testkit.Eventually(p.t, "the script has ended", func() bool {
		value = p.Eval("window.settled")
		return value != ""
	})
	return value
}
