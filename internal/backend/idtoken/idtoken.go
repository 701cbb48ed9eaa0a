// Package idtoken makes the OIDC tokens with which a run proves itself to a cloud, and publishes their keys.
package idtoken

import (
	"crypto/rand"
	"fmt"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/revision"
)

const (
	// Life is how long a token lasts.
	Life = 10 * time.Minute
	// backdating allows for a verifier whose clock is behind. Google refuses a token from its future.
	backdating = 30 * time.Second
	// algorithm is one that AWS, Google and Vault all take.
	algorithm = jose.RS256
)

// Claims say which run has a token.
type Claims struct {
	Org      string         `json:"org"`
	Project  string         `json:"project"`
	Pool     string         `json:"pool"`
	Node     string         `json:"node"`
	Proposal id.Proposal    `json:"proposal"`
	Run      id.Run         `json:"run"`
	Phase    revision.Phase `json:"phase"`
	Commit   string         `json:"commit"`
	Digest   digest.Digest  `json:"digest"`
}

// subject has all that a cloud's role is mostly bound to, since AWS's conditions see no claims of our own. No name has a colon.
func (c Claims) subject() string {
	return fmt.Sprintf("org:%s:project:%s:phase:%s", c.Org, c.Project, c.Phase)
}

// Sign returns a token, and the ID that it has as its jti.
func (k Key) Sign(issuer, audience string, c Claims, now time.Time) (token, tokenID string, err error) {
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: algorithm, Key: jose.JSONWebKey{Key: k.private, KeyID: k.ID}}, new(jose.SignerOptions).WithType("JWT"))
	if err != nil {
		return "", "", err
	}
	issued := jwt.NewNumericDate(now.Add(-backdating))
	standard := jwt.Claims{
		Issuer: issuer, Subject: c.subject(), Audience: jwt.Audience{audience}, ID: rand.Text(),
		IssuedAt: issued, NotBefore: issued, Expiry: jwt.NewNumericDate(now.Add(Life)),
	}
	token, err = jwt.Signed(signer).Claims(standard).Claims(c).Serialize()
	return token, standard.ID, err
}
