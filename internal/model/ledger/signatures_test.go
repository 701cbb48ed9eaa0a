package ledger

import (
	"encoding/json"
	"slices"
	"testing"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/dev/passkey"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/signed"
)

func TestAPasskeyMustHaveSignedWhereItsReceiptAndTheAuditorSay(t *testing.T) {
	const page, console signed.Origin = "https://sign.example.com", "https://deploy.example.com"
	signer, key := newKey(t)
	approval := signed.Approval{
		Subject: signed.Subject{Installation: "i-test", Project: "default/shop", Digest: digest.Of(nil)},
		Purpose: signed.ForApproval, Expires: time.Now(),
	}
	check := func(p passkey.Passkey, recorded signed.Origin, checkedBefore bool, pinned ...signed.Origin) (*Verifier, error) {
		body, err := json.Marshal(Receipt{
			Kind: ProposalVoted, Subject: Subject{Org: "default", Project: "shop", Digest: approval.Digest},
			Signed: p.Sign(approval), SigningOrigin: recorded,
		})
		testkit.Must(t, err)
		entry := logOf(t, signer, string(body))[0]
		v, err := NewVerifier(key, entry.Checkpoint, Kept{Checkpoint: entry.Checkpoint, SignaturesChecked: checkedBefore})
		testkit.Must(t, err)
		v.PinOrigins(pinned...)
		testkit.Must(t, v.Add(entry))
		_, err = v.Finish()
		return v, err
	}
	bob, atConsole := passkey.New(t, "bob", page), passkey.New(t, "bob", console)
	v, err := check(bob, page, false, "https://old.example.com", page)
	testkit.Must(t, err)
	testkit.Equal(t, "the origin is reported", slices.Equal(v.SigningOrigins(), []signed.Origin{page}), true)

	unverified := bob
	unverified.Flags = passkey.UserPresent
	_, err = check(unverified, page, false)
	testkit.Fails(t, err, "receipt 1 carries", "did not verify its user")
	_, err = check(atConsole, page, false)
	testkit.Fails(t, err, "made at")
	_, err = check(bob, "", false)
	testkit.Fails(t, err, "no signing origin")

	// A server can record any origin. Only a pin finds that, also where an earlier run has passed the receipt.
	_, err = check(atConsole, console, false)
	testkit.Must(t, err)
	_, err = check(atConsole, console, true, page)
	testkit.Fails(t, err, "not a signing origin that you named")
}
