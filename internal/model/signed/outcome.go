package signed

import (
	"crypto"
	"crypto/x509"
	"encoding/json"
	"errors"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/id"
)

const outcomeFormat = 1

// Outcome is a node's word on how a run ended.
type Outcome struct {
	Format       int     `json:"format"`
	Installation string  `json:"installation"`
	Node         id.Node `json:"node"`
	Run          id.Run  `json:"run"`
	// Digest and Action are missing only if the node lost its record of the run.
	Digest    digest.Digest `json:"digest,omitempty"`
	Action    string        `json:"action,omitempty"`
	State     string        `json:"state"`
	Detail    string        `json:"detail"`
	DryRun    bool          `json:"dry_run,omitempty"`
	Untouched bool          `json:"untouched,omitempty"`
	// Time is by the node's clock.
	Time time.Time `json:"time"`
	// Proposal is set if the run came from a bundle.
	Proposal id.Proposal `json:"proposal,omitempty"`
	// Recipient is the public half of the node's age key. It too is set only after a bundle.
	Recipient string `json:"recipient,omitempty"`
	// Key is set once the signature has been checked.
	Key Fingerprint `json:"-"`
}

// Sign returns the outcome as a statement, signed with the node's key.
func (o Outcome) Sign(key crypto.Signer) (Statement, error) {
	o.Format, o.Time = outcomeFormat, o.Time.UTC()
	text, err := digest.CanonicalJSON(o)
	signer, signerErr := ssh.NewSignerFromSigner(key)
	if err := errors.Join(err, signerErr); err != nil {
		return Statement{}, err
	}
	return sign(string(text), forOutcome, signer)
}

// Outcome checks the signature. It skips unknown fields, which a later agent may have written.
func (s Statement) Outcome() (o Outcome, err error) {
	if len(s.Text) > maxSize || json.Unmarshal([]byte(s.Text), &o) != nil || o.Format != outcomeFormat {
		return Outcome{}, errors.New("its statement is not an outcome")
	}
	o.Key, _, err = s.open(forOutcome)
	return o, err
}

// NodeKey returns the fingerprint of a key that is in the form of a certificate's, or "" if it cannot sign outcomes.
func NodeKey(subjectPublicKeyInfo []byte) Fingerprint {
	public, _ := x509.ParsePKIXPublicKey(subjectPublicKeyInfo)
	key, err := ssh.NewPublicKey(public)
	if err != nil {
		return ""
	}
	return FingerprintOf(key)
}
