package operator

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/countersign-deploy/countersign/internal/db"
	"github.com/countersign-deploy/countersign/internal/id"
	"github.com/countersign-deploy/countersign/internal/ledger"
	"github.com/countersign-deploy/countersign/internal/pki"
	"github.com/countersign-deploy/countersign/internal/revision"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

const defaultPoolTokenTTL = 24 * time.Hour

func (a api) ListPools(ctx context.Context, req *deployv1.ListPoolsRequest) (*deployv1.ListPoolsResponse, error) {
	org := scope(req.GetOrg(), "").Org
	_, _, denied := callerOf(ctx).visible(org)
	page, err := readPage(req)
	if err := cmp.Or(denied, err); err != nil {
		return nil, err
	}
	pools, err := a.store.Read().ListPools(ctx, org, page.after, page.limit())
	res := new(deployv1.ListPoolsResponse)
	pools, res.NextPageToken = cut(page, pools, func(p db.Pool) string { return p.Name })
	for _, p := range pools {
		res.Pools = append(res.Pools, &deployv1.Pool{Name: p.Name, Vars: p.Vars, Recipient: p.Recipient})
	}
	return res, err
}

func (a api) SetPool(ctx context.Context, req *deployv1.SetPoolRequest) (*deployv1.SetPoolResponse, error) {
	c, at, res := callerOf(ctx), scope(req.GetOrg(), ""), new(deployv1.SetPoolResponse)
	if err := c.requirePool(ctx, a.store.Read(), at.Org, req.GetName()); err != nil {
		return nil, err
	}
	return res, a.once(ctx, req, res, func(tx *store.Tx) error {
		return changeSettings(ctx, tx, at, func() error {
			pool, err := tx.GetPool(ctx, at.Org, req.GetName())
			if err != nil {
				return err
			}
			receipt := ledger.Receipt{Kind: ledger.PoolChanged, Actor: c.actor(), Subject: ledger.Subject{Org: at.Org}, Summary: "pool " + pool.Name}
			if pool.Vars, res.Changes, err = changeVars(tx, pool.Vars, req, receipt); err != nil {
				return err
			}
			return tx.SetPoolVars(ctx, at.Org, pool.Name, pool.Vars)
		})
	})
}

type varsRequest interface {
	GetVars() map[string]string
	GetUnsetVars() []string
}

// changeVars edits a pool's or a node's vars. If that changes any, it completes the receipt and records it.
func changeVars(tx *store.Tx, before map[string]string, req varsRequest, receipt ledger.Receipt) (map[string]string, []*deployv1.Change, error) {
	after, err := edited("var", before, req.GetVars(), req.GetUnsetVars())
	if err := cmp.Or(err, revision.CheckVars(after)); err != nil {
		return nil, nil, err
	}
	if receipt.Changes = ledger.Changes(varFields(before), varFields(after)); len(receipt.Changes) > 0 {
		receipt.Summary += ": " + wordChanges(receipt.Changes)
		tx.Record(receipt)
	}
	return after, describeChanges(receipt.Changes), nil
}

func (a api) CreatePoolToken(ctx context.Context, req *deployv1.CreatePoolTokenRequest) (*deployv1.CreatePoolTokenResponse, error) {
	c, secret := callerOf(ctx), id.NewSecret()
	ttl, err := readLifetime(req.GetTtl(), defaultPoolTokenTTL)
	token := db.CreatePoolTokenParams{
		ID: id.NewToken(), Org: scope(req.GetOrg(), "").Org, Pool: cmp.Or(req.GetPool(), id.Default), Hash: id.HashSecret(secret),
		Description: req.GetDescription(), Labels: req.GetLabels(), ExpiresAt: time.Now().Add(ttl),
	}
	if err := cmp.Or(c.requirePool(ctx, a.store.Read(), token.Org, token.Pool), err, checkLabels(token.Labels), checkMessage(token.Description)); err != nil {
		return nil, err
	}
	res := new(deployv1.CreatePoolTokenResponse)
	return res, a.once(ctx, req, res, func(tx *store.Tx) error {
		res.Id, res.ExpiresAt = string(token.ID), timestamppb.New(token.ExpiresAt)
		res.Secret = pki.PoolToken{Server: a.nodeAddress, Authority: a.store.Authority().Fingerprint(), Secret: secret}.Encode()
		summary := fmt.Sprintf("created token %s for pool %s, until %s", token.ID, token.Pool, token.ExpiresAt.UTC().Format(time.RFC3339))
		tx.Record(ledger.Receipt{Kind: ledger.PoolTokenCreated, Actor: c.actor(), Subject: ledger.Subject{Org: token.Org},
			Summary: withMessage(summary, token.Description), Changes: ledger.Changes(nil, token.Labels)})
		return tx.CreatePoolToken(ctx, token)
	})
}
