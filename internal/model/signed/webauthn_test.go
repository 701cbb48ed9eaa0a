package signed_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/asn1"
	"errors"
	"math/big"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/hiddeco/sshsig"
	"golang.org/x/crypto/ssh"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/dev/passkey"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/signed"
)

const origin signed.Origin = "https://sign.example.com"

var approval = signed.Approval{
	Subject: signed.Subject{Installation: "i-1", Project: "default/shop", Digest: digest.Of([]byte("revision"))},
	Purpose: signed.ForApproval, Expires: time.Date(2027, 1, 31, 12, 0, 0, 0, time.UTC),
}

// anExtension is {"credProtect": 1} in CBOR.
var anExtension = []byte("\xa1\x6bcredProtect\x01")

func judge(s signed.Statement, at signed.Origin) error {
	a, err := s.Approval(approval.Subject)
	if err != nil {
		return err
	}
	return a.CheckOrigin(at)
}

// envelope wraps an assertion as a client with no scruples would. With no client data, the signature is a plain one.
func envelope(t *testing.T, key ssh.PublicKey, a signed.Assertion, claimed signed.Origin) signed.Statement {
	t.Helper()
	var numbers struct{ R, S *big.Int }
	_, err := asn1.Unmarshal(a.Signature, &numbers)
	testkit.Must(t, err)
	flagsAndCounter, extensions := a.AuthenticatorData[sha256.Size:sha256.Size+5], a.AuthenticatorData[sha256.Size+5:]
	signature := &ssh.Signature{Format: key.Type(), Blob: ssh.Marshal(numbers), Rest: bytes.Clone(flagsAndCounter)}
	if a.ClientData != nil {
		signature.Format = "webauthn-" + key.Type()
		signature.Rest = append(signature.Rest, ssh.Marshal(struct{ Origin, Client, Extensions []byte }{
			[]byte(claimed), a.ClientData, extensions,
		})...)
	}
	s := passkey.New(t, "anyone", origin).Sign(approval)
	s.Signature = string(sshsig.Armor(&sshsig.Signature{
		Version: 1, PublicKey: key, Namespace: string(approval.Purpose), HashAlgorithm: sshsig.HashSHA512, Signature: signature,
	}))
	return s
}

func TestWhenAPasskeysSignatureCounts(t *testing.T) {
	alice := passkey.New(t, "alice", origin)
	with := func(change func(*passkey.Passkey)) signed.Statement {
		p := alice
		change(&p)
		return envelope(t, p.PublicKey(), p.Get(approval.Challenge()), p.Origin)
	}
	saying := func(old, replacement string) signed.Statement {
		client := strings.Replace(string(alice.Get(approval.Challenge()).ClientData), old, replacement, 1)
		return envelope(t, alice.PublicKey(), alice.Assert([]byte(client)), origin)
	}
	later, emergency := approval, approval
	later.Expires, emergency.Purpose = approval.Expires.Add(time.Hour), signed.ForBreakGlass
	atConsole := alice.At("https://deploy.example.com")

	for _, c := range []struct {
		name      string
		statement signed.Statement
		refusal   string
	}{
		{"an honest one", alice.Sign(approval), ""},
		{"with extensions", with(func(p *passkey.Passkey) { p.Flags, p.Extensions = p.Flags|0x80, anExtension }), ""},
		{"with more client data", saying("}", `,"other_keys_can_be_added_here":"x"}`), ""},
		{"with no crossOrigin", saying(`,"crossOrigin":false`, ""), ""},

		{"at the console", atConsole.Sign(approval), `made at "https://deploy.example.com"`},
		{"at another port", alice.At(origin + ":8443").Sign(approval), "made at"},
		{"at a subdomain", alice.At("https://x.sign.example.com").Sign(approval), "made at"},
		{"by a parent domain's passkey", passkey.New(t, "alice", "https://example.com").At(origin).Sign(approval), "belongs to"},
		{"unverified", with(func(p *passkey.Passkey) { p.Flags = passkey.UserPresent }), "did not verify its user"},
		{"untouched", with(func(p *passkey.Passkey) { p.Flags = passkey.UserVerified }), "nobody touched"},
		{"cross-origin", with(func(p *passkey.Passkey) { p.CrossOrigin = true }), "in a frame"},
		{"under a top origin", saying("}", `,"topOrigin":"https://deploy.example.com"}`), "in a frame"},
		{"of a registration", saying("webauthn.get", "webauthn.create"), "something else"},
		{"with a credential", with(func(p *passkey.Passkey) { p.Flags |= 0x40 }), "not that of an assertion"},
		{"with unflagged extensions", with(func(p *passkey.Passkey) { p.Extensions = anExtension }), "not that of an assertion"},
		{"with two origins", saying("}", `,"origin":"https://deploy.example.com"}`), "not valid"},
		{"claiming another origin", envelope(t, alice.PublicKey(), atConsole.Get(approval.Challenge()), origin), "something else"},
		{"of another statement", envelope(t, alice.PublicKey(), alice.Get(later.Challenge()), origin), "something else"},
		{"for another purpose", envelope(t, alice.PublicKey(), alice.Get(emergency.Challenge()), origin), "something else"},
		{"under another's key", envelope(t, passkey.New(t, "bob", origin).PublicKey(), alice.Get(approval.Challenge()), origin), "does not match"},
	} {
		t.Run(c.name, func(t *testing.T) {
			if err := judge(c.statement, origin); c.refusal == "" {
				testkit.Must(t, err)
			} else {
				testkit.Fails(t, err, c.refusal)
			}
		})
	}
	testkit.Fails(t, judge(alice.Sign(approval), ""), "no signing origin")
}

func TestAPlainSignatureCountsForAHardwareKeyAndNotForAPasskey(t *testing.T) {
	plain := func(p passkey.Passkey) signed.Statement {
		// For SSH, an authenticator is given the hash of the message where a browser gives that of client data.
		answer := p.Assert(approval.Challenge())
		answer.ClientData = nil
		return envelope(t, p.PublicKey(), answer, "")
	}
	hardware := plain(passkey.New(t, "alice", origin).ForSSH())
	testkit.Must(t, judge(hardware, ""))
	testkit.Must(t, judge(hardware, origin))
	testkit.Fails(t, judge(plain(passkey.New(t, "alice", origin)), origin), "names no origin")
}

func TestAnAssertionFindsItsKey(t *testing.T) {
	alice, bob := passkey.New(t, "alice", origin), passkey.New(t, "bob", origin)
	answer := alice.Get(approval.Challenge())
	s, err := approval.Asserted(answer, bob.PublicKey(), alice.PublicKey())
	testkit.Must(t, err)
	a, err := s.Approval(approval.Subject)
	testkit.Must(t, err)
	testkit.Equal(t, "the key", a.Key, signed.FingerprintOf(alice.PublicKey()))
	testkit.Equal(t, "the ceremony", a.Ceremony, signed.Ceremony{Origin: origin, RelyingParty: "sign.example.com", UserVerified: true})

	_, err = approval.Asserted(answer, bob.PublicKey())
	testkit.Equal(t, "it is unknown", errors.Is(err, signed.ErrUnknownPasskey), true)
	answer.AuthenticatorData = answer.AuthenticatorData[:36]
	_, err = approval.Asserted(answer, alice.PublicKey())
	testkit.Fails(t, err, "not a WebAuthn assertion")
}

func TestOpenSSHAcceptsAPasskeysSignature(t *testing.T) {
	testkit.Need(t, "ssh-keygen")
	alice := passkey.New(t, "alice", origin)
	extended := alice
	extended.Flags, extended.Extensions = alice.Flags|0x80, anExtension
	for _, p := range []passkey.Passkey{alice, extended} {
		dir, s := t.TempDir(), p.Sign(approval)
		testkit.Files{"signers": p.Line() + "\n", "sig": s.Signature}.WriteTo(t, dir)
		verify := func(text string) (string, error) {
			cmd := exec.CommandContext(t.Context(), "ssh-keygen", "-Y", "verify", "-I", "alice", "-n", string(signed.ForApproval),
				"-f", filepath.Join(dir, "signers"), "-s", filepath.Join(dir, "sig"))
			cmd.Stdin = strings.NewReader(text)
			out, err := cmd.CombinedOutput()
			return string(out), err
		}
		out, err := verify(s.Text)
		testkit.Contains(t, out, "Good", string(signed.FingerprintOf(p.PublicKey())))
		testkit.Must(t, err)
		_, err = verify(strings.Replace(s.Text, "shop", "bank", 1))
		testkit.Fails(t, err)
	}
}

func TestAnOriginIsWrittenAsABrowserWould(t *testing.T) {
	for given, want := range map[string]signed.Origin{
		"https://Sign.Example.com/": origin, "https://sign.example.com:443": origin,
		"https://sign.example.com:8443": origin + ":8443", "http://signer.localhost:8081": "http://signer.localhost:8081",
	} {
		got, err := signed.ParseOrigin(given)
		testkit.Must(t, err)
		testkit.Equal(t, given, got, want)
	}
	for given, refusal := range map[string]string{
		"": "not an origin", "sign.example.com": "not an origin", "http://sign.example.com": "needs https",
		"https://example.com/sign": "host of its own", "https://me@example.com": "host of its own",
		"https://127.0.0.1": "host name", "https://[::1]": "host name", "https://example.com:99999": "port",
	} {
		_, err := signed.ParseOrigin(given)
		testkit.Fails(t, err, refusal)
	}
}
