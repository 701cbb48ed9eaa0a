package trust

import (
	"testing"
	"time"

	"github.com/countersign-deploy/countersign/internal/dev/passkey"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/model/signed"
)

const signingOrigin signed.Origin = "https://sign.example.com"

func TestANodeCountsAPasskeyOnlyAtItsSigningOrigin(t *testing.T) {
	bob := passkey.New(t, "bob", signingOrigin)
	f, err := parse("signing_origin: https://sign.example.com/\nallowed_signers: |\n  a <a>\n  " + bob.Line() +
		"\nprojects: [{match: shop, threshold: 2}]")
	testkit.Must(t, err)
	verify := func(p passkey.Passkey) error {
		req := request(revision.Apply, 0, "", "a")
		req.Signatures = append(req.Signatures, p.Sign(signed.Approval{
			Subject: req.Revision.Subject(req.Digest), Purpose: signed.ForApproval, Expires: now.Add(time.Hour),
		}))
		_, err := f.Verify(Accepted{}, req, now)
		return err
	}
	unverified := bob
	unverified.Flags = passkey.UserPresent
	testkit.Must(t, verify(bob))
	testkit.Fails(t, verify(bob.At("https://deploy.example.com")), "has 1", `made at "https://deploy.example.com"`)
	testkit.Fails(t, verify(unverified), "did not verify its user")
	testkit.Fails(t, verify(passkey.New(t, "eve", signingOrigin)), "is not in the trust file")
}

func TestAPasskeyThatCouldNeverCountIsAMistake(t *testing.T) {
	bob := passkey.New(t, "bob", signingOrigin)
	const rule = "\nprojects: [{match: '*', threshold: 1}]\n"
	for origin, want := range map[string]string{
		"":                                    "trust.yaml:2: the key of bob is a passkey",
		"signing_origin: https://example.com": "belongs to sign.example.com",
		"signing_origin: sign.example.com":    "trust.yaml:4: \"sign.example.com\" is not an origin",
	} {
		_, err := parse("allowed_signers: |\n  " + bob.Line() + rule + origin)
		testkit.Fails(t, err, want)
	}
	_, err := parse("allowed_signers: |\n  " + bob.ForSSH().Line() + rule)
	testkit.Must(t, err)
}

func TestWhyAKeyWouldNotCount(t *testing.T) {
	f, err := parse("allowed_signers: |\n  a <a>\n  b <b>\n  c valid-before=20270101Z <c>\n" +
		"projects: [{match: shop, threshold: 1, break_glass: [b]}]")
	testkit.Must(t, err)
	check := func(project, name string, purpose signed.Purpose) error {
		return f.CheckKey("default/"+project, signed.FingerprintOf(keyOf(name).PublicKey()), purpose, now)
	}
	testkit.Must(t, check("shop", "a", signed.ForApproval))
	testkit.Must(t, check("shop", "b", signed.ForBreakGlass))
	testkit.Fails(t, check("db", "a", signed.ForApproval), "no rule for project default/db")
	testkit.Fails(t, check("shop", "a", signed.ForBreakGlass), "may not break the glass")
	testkit.Fails(t, check("shop", "b", signed.ForApproval), "no signer for this project")
	testkit.Fails(t, check("shop", "c", signed.ForApproval), "options")
	testkit.Fails(t, check("shop", "d", signed.ForApproval), "not in the trust file")
}
