package signed

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/sha256"
	"encoding/asn1"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"math/big"
	"slices"
	"strings"

	"github.com/hiddeco/sshsig"
	"golang.org/x/crypto/ssh"
)

// webauthnFormat is the type of signature that OpenSSH's PROTOCOL.u2f gives to browsers.
const webauthnFormat = "webauthn-sk-ecdsa-sha2-nistp256@openssh.com"

// The flags of WebAuthn's authenticator data.
const (
	userPresent   = 0x01
	userVerified  = 0x04
	hasCredential = 0x40
	hasExtensions = 0x80
)

// Authenticator data starts with the hash of the relying party, the flags and a counter.
const (
	flagsAt      = sha256.Size
	counterAt    = flagsAt + 1
	extensionsAt = counterAt + 4
)

// ErrUnknownPasskey says that an assertion is by none of the keys that it was tried with.
var ErrUnknownPasskey = errors.New("it was made by none of the known passkeys")

// Ceremony is how a passkey made a signature. It is zero for an SSH key.
type Ceremony struct {
	// Origin is that of the page that asked for the signature, by the browser's word.
	Origin       Origin
	RelyingParty string
	UserVerified bool
}

// IsByPasskey reports whether a passkey made the signature.
func (c Ceremony) IsByPasskey() bool { return c.RelyingParty != "" }

// Assertion is the response to navigator.credentials.get.
type Assertion struct {
	AuthenticatorData, ClientData []byte
	// Signature is in DER.
	Signature []byte
}

// webauthnFields follow r and s in a signature.
type webauthnFields struct {
	Flags                  byte
	Counter                uint32
	Origin                 string
	ClientData, Extensions []byte
}

type ecdsaSignature struct{ R, S *big.Int }

type clientData struct {
	Origin      string `json:"origin"`
	CrossOrigin bool   `json:"crossOrigin"`
	TopOrigin   string `json:"topOrigin"`
}

// Challenge returns the WebAuthn challenge with which a passkey signs the approval.
func (a Approval) Challenge() []byte { return signedBlob(a.text(), a.Purpose, sshsig.HashSHA512) }

// signedBlob returns what SSHSIG has a key sign.
func signedBlob(text string, purpose Purpose, algorithm sshsig.HashAlgorithm) []byte {
	hash := algorithm.Hash()
	hash.Write([]byte(text))
	return append([]byte("SSHSIG"), ssh.Marshal(struct {
		Namespace, Reserved, Algorithm string
		Hash                           []byte
	}{Namespace: string(purpose), Algorithm: algorithm.String(), Hash: hash.Sum(nil)})...)
}

// Asserted returns the approval as a signed statement, given a passkey's answer to its Challenge. An assertion does not
// have its public key, so Asserted finds that among the candidates, or fails with ErrUnknownPasskey.
func (a Approval) Asserted(answer Assertion, candidates ...ssh.PublicKey) (Statement, error) {
	signature, err := answer.sshSignature()
	if err != nil {
		return Statement{}, err
	}
	for _, key := range candidates {
		switch _, err := verifyWebAuthn(key, a.Challenge(), signature); {
		case errors.Is(err, errMismatch):
			continue
		case err != nil:
			return Statement{}, err
		}
		return Statement{Text: a.text(), Signature: string(sshsig.Armor(&sshsig.Signature{
			Version: 1, PublicKey: key, Namespace: string(a.Purpose), HashAlgorithm: sshsig.HashSHA512, Signature: signature,
		}))}, nil
	}
	return Statement{}, ErrUnknownPasskey
}

func (a Assertion) sshSignature() (*ssh.Signature, error) {
	var numbers ecdsaSignature
	var client clientData
	rest, err := asn1.Unmarshal(a.Signature, &numbers)
	data := a.AuthenticatorData
	if err != nil || len(rest) > 0 || len(data) < extensionsAt || json.Unmarshal(a.ClientData, &client) != nil {
		return nil, errors.New("it is not a WebAuthn assertion by an ES256 key")
	}
	return &ssh.Signature{Format: webauthnFormat, Blob: ssh.Marshal(numbers), Rest: ssh.Marshal(webauthnFields{
		Flags: data[flagsAt], Counter: binary.BigEndian.Uint32(data[counterAt:]),
		Origin: client.Origin, ClientData: a.ClientData, Extensions: data[extensionsAt:],
	})}, nil
}

// verifyWebAuthn checks all that OpenSSH does, and also that a person was present at a page that no other page framed.
func verifyWebAuthn(key ssh.PublicKey, challenge []byte, signature *ssh.Signature) (Ceremony, error) {
	var numbers ecdsaSignature
	var fields webauthnFields
	if ssh.Unmarshal(signature.Blob, &numbers) != nil || ssh.Unmarshal(signature.Rest, &fields) != nil {
		return Ceremony{}, errNotSSH
	}
	public, party := readPasskey(key)
	if public == nil || !ecdsa.Verify(public, fields.hash(party), numbers.R, numbers.S) {
		return Ceremony{}, errMismatch
	}
	if err := fields.check(challenge); err != nil {
		return Ceremony{}, err
	}
	return Ceremony{Origin: Origin(fields.Origin), RelyingParty: party, UserVerified: fields.Flags&userVerified != 0}, nil
}

// hash returns what the authenticator signed.
func (f webauthnFields) hash(relyingParty string) []byte {
	party, client := sha256.Sum256([]byte(relyingParty)), sha256.Sum256(f.ClientData)
	counter := binary.BigEndian.AppendUint32(nil, f.Counter)
	sum := sha256.Sum256(slices.Concat(party[:], []byte{f.Flags}, counter, f.Extensions, client[:]))
	return sum[:]
}

func (f webauthnFields) check(challenge []byte) error {
	// WebAuthn fixes how client data starts, and OpenSSH compares those bytes without parsing them.
	start := `{"type":"webauthn.get","challenge":"` + base64.RawURLEncoding.EncodeToString(challenge) +
		`","origin":"` + f.Origin + `"`
	var client clientData
	switch {
	case f.Flags&hasCredential != 0 || (f.Flags&hasExtensions != 0) != (len(f.Extensions) > 0):
		return errors.New("its authenticator data is not that of an assertion")
	case strings.Contains(f.Origin, `"`) || !bytes.HasPrefix(f.ClientData, []byte(start)):
		return errors.New("the passkey was asked to sign something else")
	case json.Unmarshal(f.ClientData, &client) != nil || client.Origin != f.Origin:
		return errors.New("its client data is not valid")
	case client.CrossOrigin || client.TopOrigin != "":
		return errors.New("it was made in a frame inside another site's page")
	case f.Flags&userPresent == 0:
		return errors.New("nobody touched the device")
	}
	return nil
}
