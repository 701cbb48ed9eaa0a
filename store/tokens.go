package store

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/backend/sso"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
)

// IssueToken makes a bearer token, and returns the secret whose hash it stored.
func (tx *Tx) IssueToken(
	ctx context.Context, by ledger.Actor, user id.User, description string, expires time.Time,
) (db.Token, string, error) {
	return tx.issue(ctx, by, db.CreateTokenParams{UserName: user, Description: description, ExpiresAt: expires})
}

// IssueSession is IssueToken for the console. Revoking the parent revokes it too.
func (tx *Tx) IssueSession(ctx context.Context, parent db.Token, expires time.Time) (db.Token, string, error) {
	return tx.issue(ctx, ledger.Actor{Name: string(parent.UserName), Token: parent.ID},
		db.CreateTokenParams{
			UserName: parent.UserName, Description: "console", ExpiresAt: expires,
			SessionOf: cmp.Or(parent.SessionOf, string(parent.ID)),
		})
}

// IssueSigningToken is IssueToken for the signing page, and for one proposal or train.
func (tx *Tx) IssueSigningToken(
	ctx context.Context, parent db.Token, signsFor string, expires time.Time,
) (db.Token, string, error) {
	return tx.issue(ctx, ledger.Actor{Name: string(parent.UserName), Token: parent.ID},
		db.CreateTokenParams{
			UserName: parent.UserName, Description: "signing " + signsFor, ExpiresAt: expires,
			SessionOf: string(parent.ID), SignsFor: signsFor,
		})
}

func (tx *Tx) issue(ctx context.Context, by ledger.Actor, t db.CreateTokenParams) (db.Token, string, error) {
	if _, err := tx.LockEnabledUser(ctx, t.UserName); err != nil {
		return db.Token{}, "", err
	}
	t.CreatedBy = by.Name
	if by.Token == "" { // the master key, or the provider
		return tx.mint(ctx, by, "", t)
	}
	parent, err := tx.GetToken(ctx, by.Token)
	if err != nil {
		return db.Token{}, "", err
	}
	t.Makers, t.Unused = parent.Makers.HandedOn(parent.UserName, t.UserName), parent.UserName != t.UserName
	// Making oneself a new token does not hide who issued the old one. But what the master key made works
	// through a lapse, and that must not be handed on.
	if parent.UserName == t.UserName && parent.CreatedBy != ledger.MasterKey.Name {
		t.CreatedBy = parent.CreatedBy
	}
	if t.SignsFor != "" {
		return tx.mint(ctx, by, ", only to sign "+t.SignsFor, t)
	}
	return tx.mint(ctx, by, "", t)
}

// IssueJobToken is IssueToken for a CI job, whose requester may be no user.
func (tx *Tx) IssueJobToken(
	ctx context.Context, requester id.User, job sso.Job, description string, expires time.Time,
) (db.Token, string, error) {
	return tx.mint(ctx, ledger.Actor{Name: string(requester), Via: job.Via()}, ": "+description,
		db.CreateTokenParams{
			UserName: requester, Description: description, CreatedBy: string(job.Via()), ExpiresAt: expires, Job: &job,
		})
}

func (tx *Tx) mint(
	ctx context.Context, by ledger.Actor, note string, t db.CreateTokenParams,
) (db.Token, string, error) {
	secret := id.NewBearerSecret()
	t.Hash = id.HashSecret(secret)
	token, err := tx.SaveToken(ctx, by, note, t)
	return token, secret, err
}

// SaveToken stores a token under a new ID, with its receipt.
func (tx *Tx) SaveToken(ctx context.Context, by ledger.Actor, note string, t db.CreateTokenParams) (db.Token, error) {
	t.ID = id.NewToken()
	token, err := tx.CreateToken(ctx, t)
	tx.Record(ledger.Receipt{Kind: ledger.TokenCreated, Actor: by, Subject: ledger.Subject{Org: id.Default}, Changes: ledger.Changes(nil, tokenField(token)),
		Summary: fmt.Sprintf("created token %s for %s, until %s%s",
			t.ID, t.UserName, t.ExpiresAt.UTC().Format(time.RFC3339), note)})
	return token, err
}

// RecordRevoked gives each token's end its receipt.
func (tx *Tx) RecordRevoked(by ledger.Actor, tokens ...db.Token) {
	for _, t := range tokens {
		tx.Record(ledger.Receipt{Kind: ledger.TokenRevoked, Actor: by, Subject: ledger.Subject{Org: id.Default},
			Summary: fmt.Sprintf("revoked token %s of %s", t.ID, t.UserName), Changes: ledger.Changes(tokenField(t), nil)})
	}
}

func tokenField(t db.Token) map[string]string {
	return map[string]string{
		"tokens." + string(t.ID): fmt.Sprintf("%s, until %s", t.UserName, t.ExpiresAt.UTC().Format(time.RFC3339)),
	}
}

// IssueSignInCode makes a code that buys, once, another token like the given one.
func (tx *Tx) IssueSignInCode(
	ctx context.Context, token id.Token, challenge string, life time.Duration,
) (string, error) {
	code := id.NewSecret()
	return code, tx.AddSignInCode(ctx, db.AddSignInCodeParams{
		Hash: id.HashSecret(code), TokenID: token, Challenge: challenge, Seconds: life.Seconds(),
	})
}
