// Package passkey is a browser and an authenticator in software, for tests that need no Chromium.
package passkey

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"slices"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/signed"
)

// The flags of authenticator data.
const (
	UserPresent  byte = 0x01
	UserVerified byte = 0x04
)

const sshApplication = "ssh:"

// Passkey is one credential. To make it misbehave, change a field of a copy.
type Passkey struct {
	// Origin is that of the page that asks for signatures.
	Origin      signed.Origin
	CrossOrigin bool
	Flags       byte
	Extensions  []byte

	t            testing.TB
	name         string
	relyingParty string
	private      *ecdsa.PrivateKey
}

// New returns the passkey that a person has made at an origin. The same name and host always give the same key.
func New(t testing.TB, name string, origin signed.Origin) Passkey {
	t.Helper()
	seed := sha256.Sum256([]byte(name + "@" + origin.Host()))
	private, err := ecdsa.ParseRawPrivateKey(elliptic.P256(), seed[:])
	testkit.Must(t, err)
	return Passkey{
		Origin: origin, Flags: UserPresent | UserVerified, t: t, name: name, relyingParty: origin.Host(), private: private,
	}
}

// At returns the same passkey, used by a page of another origin.
func (p Passkey) At(origin signed.Origin) Passkey {
	p.Origin = origin
	return p
}

// ForSSH returns the credential as ssh-keygen would have made it on a hardware key.
func (p Passkey) ForSSH() Passkey {
	p.relyingParty, p.Flags = sshApplication, UserPresent
	return p
}

func (p Passkey) hardwareKey() ssh.PublicKey {
	p.t.Helper()
	point, err := p.private.PublicKey.Bytes()
	testkit.Must(p.t, err)
	key, err := ssh.ParsePublicKey(ssh.Marshal(struct{ Type, Curve, Point, Application string }{
		ssh.KeyAlgoSKECDSA256, "nistp256", string(point), sshApplication,
	}))
	testkit.Must(p.t, err)
	return key
}

// PublicKey returns the key as OpenSSH knows it.
func (p Passkey) PublicKey() ssh.PublicKey {
	p.t.Helper()
	if p.relyingParty == sshApplication {
		return p.hardwareKey()
	}
	info, err := x509.MarshalPKIXPublicKey(&p.private.PublicKey)
	testkit.Must(p.t, err)
	key, err := signed.NewPasskey(info, p.relyingParty)
	testkit.Must(p.t, err)
	return key
}

// Line returns the passkey's line for a trust file.
func (p Passkey) Line() string { return signed.SignerLine(p.name, p.PublicKey()) }

// Sign signs an approval, as the signing page does.
func (p Passkey) Sign(a signed.Approval) signed.Statement {
	p.t.Helper()
	statement, err := a.Asserted(p.Get(a.Challenge()), p.PublicKey())
	testkit.Must(p.t, err)
	return statement
}

// Get answers a challenge, as navigator.credentials.get does.
func (p Passkey) Get(challenge []byte) signed.Assertion {
	return p.Assert(fmt.Appendf(nil, `{"type":"webauthn.get","challenge":%q,"origin":%q,"crossOrigin":%t}`,
		base64.RawURLEncoding.EncodeToString(challenge), p.Origin, p.CrossOrigin))
}

// Assert signs any client data, as the authenticator does.
func (p Passkey) Assert(clientData []byte) signed.Assertion {
	p.t.Helper()
	party, client := sha256.Sum256([]byte(p.relyingParty)), sha256.Sum256(clientData)
	data := slices.Concat(party[:], []byte{p.Flags, 0, 0, 0, 1}, p.Extensions)
	hash := sha256.Sum256(slices.Concat(data, client[:]))
	signature, err := ecdsa.SignASN1(rand.Reader, p.private, hash[:])
	testkit.Must(p.t, err)
	return signed.Assertion{AuthenticatorData: data, ClientData: clientData, Signature: signature}
}
