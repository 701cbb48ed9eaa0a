// Package pki contains the certificate authority that links nodes to servers, and the pool token's format.
package pki

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/hex"
	"errors"
	"fmt"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/id"
)

// ProcessHeader contains the random word by which servers tell two agents with one certificate apart.
const ProcessHeader = "countersign-process"

const (
	authorityLife = 20 * 365 * 24 * time.Hour
	// backdate lets a node whose clock is behind accept a fresh certificate.
	backdate = 24 * time.Hour
)

// Authority signs the certificates of nodes and servers. Both fields are DER.
type Authority struct {
	Certificate []byte `json:"certificate"`
	Key         []byte `json:"key"`
}

// NewKey makes a private key of the type that all parties use.
func NewKey() (*ecdsa.PrivateKey, error) { return ecdsa.GenerateKey(elliptic.P256(), rand.Reader) }

// NewAuthority makes an installation's authority.
func NewAuthority(installation string) (Authority, error) {
	key, err := NewKey()
	if err != nil {
		return Authority{}, err
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "Countersign " + installation},
		NotBefore: time.Now().Add(-backdate), NotAfter: time.Now().Add(authorityLife),
		IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign,
	}
	cert, certErr := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	der, keyErr := x509.MarshalECPrivateKey(key)
	return Authority{Certificate: cert, Key: der}, errors.Join(certErr, keyErr)
}

// Fingerprint identifies the authority in a pool token.
func (a Authority) Fingerprint() digest.Digest { return digest.Of(a.Certificate) }

func (a Authority) sign(template *x509.Certificate, public crypto.PublicKey, life time.Duration) ([]byte, error) {
	parent, certErr := x509.ParseCertificate(a.Certificate)
	key, keyErr := x509.ParseECPrivateKey(a.Key)
	if err := errors.Join(certErr, keyErr); err != nil {
		return nil, fmt.Errorf("read the certificate authority: %w", err)
	}
	template.NotBefore, template.NotAfter = time.Now().Add(-backdate), time.Now().Add(life)
	template.KeyUsage = x509.KeyUsageDigitalSignature
	return x509.CreateCertificate(rand.Reader, template, parent, public, key)
}

// SignNode returns a client certificate that names the node.
func (a Authority) SignNode(node id.Node, public crypto.PublicKey, life time.Duration) ([]byte, error) {
	return a.sign(&x509.Certificate{
		Subject: pkix.Name{CommonName: string(node)}, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	}, public, life)
}

// KeyID names the authority as the certificates that it signs do.
func (a Authority) KeyID() string {
	cert, err := x509.ParseCertificate(a.Certificate)
	if err != nil {
		return ""
	}
	return hex.EncodeToString(cert.SubjectKeyId)
}

// IssuerOf returns the KeyID of a certificate's authority.
func IssuerOf(cert *x509.Certificate) string { return hex.EncodeToString(cert.AuthorityKeyId) }

// SignedAt returns when a certificate was signed.
func SignedAt(cert *x509.Certificate) time.Time { return cert.NotBefore.Add(backdate) }

// NodeOf returns the node that a certificate names.
func NodeOf(cert *x509.Certificate) id.Node { return id.Node(cert.Subject.CommonName) }

// Roots returns a pool that trusts one certificate.
func Roots(der []byte) (*x509.CertPool, error) {
	cert, err := x509.ParseCertificate(der)
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	pool.AddCert(cert)
	return pool, nil
}
