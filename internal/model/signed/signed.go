// Package signed defines what approvers and nodes put their keys to. Signatures
// are SSHSIG, so `ssh-keygen -Y verify` checks them without this program.
package signed

import (
	"errors"
	"regexp"
	"strings"

	"github.com/hiddeco/sshsig"
	"golang.org/x/crypto/ssh"
)

// maxSize is well above a signature by the largest RSA key.
const maxSize = 16 << 10

// armored leaves no room for anything else, since a signature goes into the log as it is.
var armored = regexp.MustCompile(`^-----BEGIN SSH SIGNATURE-----[A-Za-z0-9+/=\r\n]+-----END SSH SIGNATURE-----[\r\n]*$`)

// Purpose is an SSHSIG namespace. A signature made for one is worthless for another.
type Purpose string

// The purposes.
const (
	ForApproval   Purpose = "countersign-approval"
	ForBreakGlass Purpose = "countersign-break-glass"
	forOutcome    Purpose = "countersign-outcome"
)

// Statement is a text, and an armored signature over it.
type Statement struct {
	Text      string `json:"statement"`
	Signature string `json:"signature"`
}

// Fingerprint names a key, as `ssh-keygen -l` does.
type Fingerprint string

// FingerprintOf returns a key's fingerprint.
func FingerprintOf(key ssh.PublicKey) Fingerprint { return Fingerprint(ssh.FingerprintSHA256(key)) }

// ErrCertificate refuses an SSH certificate, whose authority, dates and principals nothing here would check.
var ErrCertificate = errors.New("its key is an SSH certificate, and only plain keys count")

var (
	errNotSSH   = errors.New("it is not an SSH signature")
	errMismatch = errors.New("it does not match its statement")
)

func sign(text string, purpose Purpose, key ssh.Signer) (Statement, error) {
	signature, err := sshsig.Sign(strings.NewReader(text), key, sshsig.HashSHA512, string(purpose))
	if err != nil {
		return Statement{}, err
	}
	return Statement{Text: text, Signature: string(sshsig.Armor(signature))}, nil
}

// PublicKey returns the key that the signature names. It checks nothing.
func (s Statement) PublicKey() (ssh.PublicKey, error) {
	signature, err := sshsig.Unarmor([]byte(s.Signature))
	if err != nil {
		return nil, errNotSSH
	}
	return signature.PublicKey, nil
}

// open returns the key that signed the statement, and how. Whether that counts is for the caller to say.
func (s Statement) open(purpose Purpose) (Fingerprint, Ceremony, error) {
	signature, err := sshsig.Unarmor([]byte(s.Signature))
	if err != nil || len(s.Signature) > maxSize || !armored.MatchString(s.Signature) {
		return "", Ceremony{}, errNotSSH
	}
	ceremony, err := verify(s.Text, purpose, signature)
	if err != nil {
		return "", Ceremony{}, err
	}
	return FingerprintOf(signature.PublicKey), ceremony, nil
}

func verify(text string, purpose Purpose, signature *sshsig.Signature) (Ceremony, error) {
	key, algorithm := signature.PublicKey, signature.HashAlgorithm
	switch _, isCertificate := key.(*ssh.Certificate); {
	case isCertificate:
		return Ceremony{}, ErrCertificate
	case signature.Namespace != string(purpose) || algorithm.Available() != nil:
		return Ceremony{}, errMismatch
	case signature.Signature.Format == webauthnFormat:
		return verifyWebAuthn(key, signedBlob(text, purpose, algorithm), signature.Signature)
	case RelyingParty(key) != "":
		// A program that talks to the authenticator itself can get such a signature, with no signing page.
		return Ceremony{}, errors.New("its key is a passkey, and it names no origin")
	case sshsig.Verify(strings.NewReader(text), signature, key, algorithm, string(purpose)) != nil:
		return Ceremony{}, errMismatch
	}
	return Ceremony{}, nil
}
