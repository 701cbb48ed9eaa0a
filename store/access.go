package store

import (
	"context"
	"fmt"
	"time"

	"github.com/countersign-deploy/countersign/internal/db"
	"github.com/countersign-deploy/countersign/internal/fault"
	"github.com/countersign-deploy/countersign/internal/id"
	"github.com/countersign-deploy/countersign/internal/ledger"
	"github.com/countersign-deploy/countersign/internal/policy"
)

// tokenPrefix lets secret scanners know a bearer token.
const tokenPrefix = "cstoken_"

// AddUser makes a user with no roles.
func (tx *Tx) AddUser(ctx context.Context, by ledger.Actor, name id.User, bot bool) (db.User, error) {
	if err := id.UserName.Check(string(name)); err != nil {
		return db.User{}, err
	}
	user, err := tx.CreateUser(ctx, name, bot)
	if IsMissing(err) {
		return user, fault.New(fault.AlreadyExists, "there is already a user named %s", name)
	}
	noun := map[bool]string{false: "user", true: "bot"}[bot]
	tx.Record(ledger.Receipt{Kind: ledger.UserCreated, Actor: by, Subject: ledger.Subject{Org: id.Default}, Summary: "created " + noun + " " + string(name)})
	return user, err
}

// NeedUser refuses a name that no user has.
func (tx *Tx) NeedUser(ctx context.Context, name id.User) error {
	_, err := tx.GetUser(ctx, name)
	if IsMissing(err) {
		return fault.New(fault.NotFound, "there is no user named %.140q", name).WithHint("Add one with: deployctl user create NAME")
	}
	return err
}

// Grant gives a role, and reports whether the user lacked that grant.
func (tx *Tx) Grant(ctx context.Context, by ledger.Actor, g db.AddGrantParams) (bool, error) {
	if err := tx.NeedUser(ctx, g.UserName); err != nil {
		return false, err
	}
	if user, _ := tx.GetUser(ctx, g.UserName); user.Bot && g.Role != policy.Viewer && g.Role != policy.Requester {
		return false, fault.New(fault.InvalidArgument, "%s is a bot, which can only be a viewer or a requester in its own right", g.UserName)
	}
	added, err := tx.AddGrant(ctx, g)
	if added > 0 && g.Role != policy.Viewer && g.Role != policy.Requester {
		tx.Loosen("give %s the %s role on %s", g.UserName, g.Role, policy.Scope{Org: g.Org, Project: g.Project})
	}
	if added > 0 {
		tx.recordGrant(ledger.GrantAdded, by, g, "gave %s the %s role on %s", ledger.Change{Field: string(g.Role), After: string(g.UserName)})
	}
	return added > 0, err
}

// Revoke takes a role away.
func (tx *Tx) Revoke(ctx context.Context, by ledger.Actor, g db.AddGrantParams) error {
	removed, err := tx.RemoveGrant(ctx, db.RemoveGrantParams(g))
	if err == nil && removed == 0 {
		return fault.New(fault.NotFound, "%.140s has no %s grant on %s", g.UserName, g.Role, policy.Scope{Org: g.Org, Project: g.Project}).
			WithHint("See the grants with: deployctl grant list")
	}
	tx.recordGrant(ledger.GrantRemoved, by, g, "took from %s the %s role on %s", ledger.Change{Field: string(g.Role), Before: string(g.UserName)})
	return err
}

func (tx *Tx) recordGrant(kind ledger.Kind, by ledger.Actor, g db.AddGrantParams, format string, change ledger.Change) {
	tx.Record(ledger.Receipt{
		Kind: kind, Actor: by, Subject: ledger.Subject{Org: g.Org, Project: g.Project}, Changes: []ledger.Change{change},
		Summary: fmt.Sprintf(format, g.UserName, g.Role, policy.Scope{Org: g.Org, Project: g.Project}),
	})
}

// TokenChange spells a token's coming or going for a receipt.
func TokenChange(t db.Token, comes bool) []ledger.Change {
	live := map[string]string{"tokens." + string(t.ID): fmt.Sprintf("%s, until %s", t.UserName, t.ExpiresAt.UTC().Format(time.RFC3339))}
	if comes {
		return ledger.Changes(nil, live)
	}
	return ledger.Changes(live, nil)
}

// IssueToken makes a bearer token, and returns the secret whose hash it stored.
func (tx *Tx) IssueToken(ctx context.Context, by ledger.Actor, user id.User, description string, expires time.Time) (db.Token, string, error) {
	if err := tx.NeedUser(ctx, user); err != nil {
		return db.Token{}, "", err
	}
	// Making oneself a new token does not hide who issued the old one.
	issuer := by.Name
	if by.Name == string(user) {
		parent, err := tx.GetToken(ctx, by.Token)
		if err != nil {
			return db.Token{}, "", err
		}
		issuer = parent.CreatedBy
	}
	secret := tokenPrefix + id.NewSecret()
	token, err := tx.CreateToken(ctx, db.CreateTokenParams{
		ID: id.NewToken(), UserName: user, Hash: id.HashSecret(secret), Description: description, CreatedBy: issuer, ExpiresAt: expires,
	})
	tx.Record(ledger.Receipt{Kind: ledger.TokenCreated, Actor: by, Subject: ledger.Subject{Org: id.Default},
		Summary: fmt.Sprintf("created token %s for %s, until %s", token.ID, user, expires.UTC().Format(time.RFC3339)), Changes: TokenChange(token, true)})
	return token, secret, err
}
