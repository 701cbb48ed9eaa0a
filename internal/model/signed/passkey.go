package signed

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/x509"
	"errors"
	"strings"

	"golang.org/x/crypto/ssh"
)

// securityKey is the wire form of a key of type sk-ecdsa-sha2-nistp256@openssh.com.
type securityKey struct {
	Type, Curve string
	Point       []byte
	Application string
}

// NewPasskey returns a passkey's public key as OpenSSH knows it. The bytes are those of WebAuthn's getPublicKey().
func NewPasskey(subjectPublicKeyInfo []byte, relyingParty string) (ssh.PublicKey, error) {
	parsed, err := x509.ParsePKIXPublicKey(subjectPublicKeyInfo)
	public, isECDSA := parsed.(*ecdsa.PublicKey)
	if err != nil || !isECDSA || public.Curve != elliptic.P256() {
		return nil, errors.New("the passkey is not an ES256 key")
	}
	if !hostName.MatchString(relyingParty) {
		return nil, errors.New("the passkey's relying party is not a host name")
	}
	point, err := public.Bytes()
	if err != nil {
		return nil, err
	}
	return ssh.ParsePublicKey(ssh.Marshal(securityKey{ssh.KeyAlgoSKECDSA256, "nistp256", point, relyingParty}))
}

// RelyingParty returns the host that a passkey belongs to, or "" for any other key.
// A hardware key for SSH has the same type, but ssh-keygen starts its application with "ssh:", which is no host name.
func RelyingParty(key ssh.PublicKey) string {
	_, relyingParty := readPasskey(key)
	return relyingParty
}

// readPasskey returns nothing for a key that is no passkey.
func readPasskey(key ssh.PublicKey) (public *ecdsa.PublicKey, relyingParty string) {
	var k securityKey
	if key.Type() != ssh.KeyAlgoSKECDSA256 || ssh.Unmarshal(key.Marshal(), &k) != nil {
		return nil, ""
	}
	public, err := ecdsa.ParseUncompressedPublicKey(elliptic.P256(), k.Point)
	if err != nil || !hostName.MatchString(k.Application) {
		return nil, ""
	}
	return public, k.Application
}

// SignerLine returns the line of allowed_signers that gives a key to a person.
func SignerLine(name string, key ssh.PublicKey) string {
	return name + " " + strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key)))
}
