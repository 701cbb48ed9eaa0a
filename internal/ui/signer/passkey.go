package signer

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"golang.org/x/crypto/ssh"

	"github.com/countersign-deploy/countersign/internal/model/signed"
)

// newPasskey is the page that makes one. It has a line once that is done.
type newPasskey struct {
	User, Host  string
	Line        string
	Fingerprint signed.Fingerprint
	// FirstTrustFile is for a team that has none yet.
	FirstTrustFile string
	WayBack        string
}

const firstTrustFile = `signing_origin: %s
allowed_signers: |
  %s
projects:
  - {match: "*", threshold: 1}
`

// makePasskey tells the server nothing: a key is trusted by its line in the trust file.
func (p *page) makePasskey(ctx context.Context) error {
	shown := newPasskey{User: p.link.user, Host: p.site.origin.Host(), WayBack: p.wayBack()}
	p.show(wholePage, "new", shown)
	ask := prompt{Label: "Make a passkey"}
	for ctx.Err() == nil {
		p.show(slot(0), "prompt", ask)
		key, err := p.createOnTap(ctx)
		if err == nil {
			shown.Line, shown.Fingerprint = signed.SignerLine(p.link.user, key), signed.FingerprintOf(key)
			shown.FirstTrustFile = fmt.Sprintf(firstTrustFile, p.site.origin, shown.Line)
			p.show(wholePage, "made", shown)
			return nil
		}
		if ask.Failed = explain(err); errors.Is(err, ErrNoTouch) {
			ask.Failed = explanation{"No passkey was made.", "The touch was cancelled, or this device has no screen lock."}
		}
	}
	return context.Cause(ctx)
}

func (p *page) createOnTap(ctx context.Context) (ssh.PublicKey, error) {
	// A device replaces a passkey that has the same handle, so a link must not be able to choose that.
	public, err := p.browser.CreateOnTap(ctx, p.site.origin.Host(), p.link.user, []byte(rand.Text()))
	if err != nil {
		return nil, err
	}
	return signed.NewPasskey(public, p.site.origin.Host())
}
