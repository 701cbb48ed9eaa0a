package feed

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/backend/webhook"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/server/lookup"
	"github.com/countersign-deploy/countersign/operator/internal/call"
	"github.com/countersign-deploy/countersign/operator/internal/edit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

const maxWebhookURL = 4000

func describeWebhook(w db.Webhook) *deployv1.Webhook {
	return &deployv1.Webhook{
		Name: w.Name, Host: w.Host, Format: wire.EnumOf[deployv1.WebhookFormat](w.Format),
		Project: w.Project, Kinds: w.Kinds, AllOrgs: w.AllOrgs,
		After: w.After, Error: w.Error, FailingSince: wire.Time(w.FailingSince),
	}
}

func webhookReceipt(by ledger.Actor, org, summary string) ledger.Receipt {
	return ledger.Receipt{Kind: ledger.WebhookChanged, Actor: by, Subject: ledger.Subject{Org: org}, Summary: summary}
}

// AllowAddresses changes the addresses that webhooks may post to.
func (s *Service) AllowAddresses(
	ctx context.Context, req *deployv1.AllowAddressesRequest,
) (*deployv1.AllowAddressesResponse, error) {
	c, res, add := call.CallerOf(ctx), new(deployv1.AllowAddressesResponse), edit.Lowered(req.GetAdd())
	if err := c.Require(policy.Admin, policy.Installation); err != nil {
		return nil, err
	}
	if err := webhook.Allowed(add).Check(); err != nil {
		return nil, err
	}
	return res, call.Once(ctx, s.store, req, res, func(tx *store.Tx) error {
		before, err := tx.LockAllowedAddresses(ctx)
		if err != nil {
			return err
		}
		after, err := edit.List("allowed", before, add, edit.Lowered(req.GetRemove()))
		if err != nil {
			return err
		}
		res.Allowed = after
		receipt := webhookReceipt(c.Actor(), id.Default, "addresses of webhooks")
		edit.Record(tx, edit.ListField("allowed", before), edit.ListField("allowed", after), receipt)
		return tx.SetAllowedAddresses(ctx, after)
	})
}

// mayManage keeps the receipts of all orgs for the installation's admins.
func mayManage(c call.Caller, org string, allOrgs bool) error {
	if allOrgs {
		if err := c.Require(policy.Admin, policy.Installation); err != nil {
			return err
		}
	}
	return c.Require(policy.Admin, policy.Scope{Org: org})
}

// webhookOf fills in a request's defaults.
func webhookOf(c call.Caller, req *deployv1.CreateWebhookRequest) db.CreateWebhookParams {
	w := db.CreateWebhookParams{
		Org: call.Org(req), Name: req.GetName(), Project: req.GetProject(), AllOrgs: req.GetAllOrgs(),
		Format: cmp.Or(webhook.Format(wire.Word(req.GetFormat())), webhook.JSON), Kinds: req.GetKinds(),
		CreatedBy: string(c.User),
	}
	if len(w.Kinds) == 0 {
		w.Kinds = w.Format.UsualKinds()
	}
	return w
}

// readWebhook checks a request for a new webhook, and that the caller may make it.
func readWebhook(c call.Caller, req *deployv1.CreateWebhookRequest) (db.CreateWebhookParams, error) {
	w := webhookOf(c, req)
	if err := mayManage(c, w.Org, w.AllOrgs); err != nil {
		return w, err
	}
	if err := id.WebhookName.Check(w.Name); err != nil {
		return w, err
	}
	if _, err := ledger.Matching(w.Kinds); err != nil {
		return w, err
	}
	switch {
	case wire.EnumOf[deployv1.WebhookFormat](w.Format) == 0:
		return w, fault.New(fault.InvalidArgument, "the format must be json, slack, teams, mattermost or discord")
	case len(req.GetUrl()) > maxWebhookURL:
		return w, fault.New(fault.InvalidArgument, "the URL is longer than %d bytes", maxWebhookURL)
	case w.Project != "" && w.AllOrgs:
		return w, fault.New(fault.InvalidArgument, "a webhook is for one project or for all orgs, not both")
	}
	return w, nil
}

// CreateWebhook returns the secret that signs the webhook's posts.
func (s *Service) CreateWebhook(
	ctx context.Context, req *deployv1.CreateWebhookRequest,
) (*deployv1.CreateWebhookResponse, error) {
	c, res := call.CallerOf(ctx), new(deployv1.CreateWebhookResponse)
	if err := mayManage(c, call.Org(req), req.GetAllOrgs()); err != nil {
		return nil, err
	}
	return res, call.Once(ctx, s.store, req, res, func(tx *store.Tx) error { return s.createWebhook(ctx, tx, c, req, res) })
}

func (s *Service) createWebhook(
	ctx context.Context, tx *store.Tx, c call.Caller, req *deployv1.CreateWebhookRequest, res *deployv1.CreateWebhookResponse,
) error {
	w, err := readWebhook(c, req)
	if err != nil {
		return err
	}
	if w.Project != "" {
		if _, err := lookup.Project(ctx, tx.Queries, w.Org, w.Project); err != nil {
			return err
		}
	}
	target := webhook.NewTarget(req.GetUrl())
	if w.Host, w.Sealed, err = s.sealTarget(ctx, tx, w.Org, w.Name, target); err != nil {
		return err
	}
	row, err := tx.CreateWebhook(ctx, w)
	if store.IsMissing(err) {
		return fault.New(fault.AlreadyExists, "there is already a webhook named %s", w.Name)
	}
	if err != nil {
		return err
	}
	res.Webhook, res.Secret = describeWebhook(row), target.Secret()
	tx.Record(webhookReceipt(c.Actor(), w.Org, wordCreated(w)))
	return nil
}

func wordCreated(w db.CreateWebhookParams) string {
	from := call.Scope(w.Org, w.Project).String()
	if w.AllOrgs {
		from = "all orgs"
	}
	kinds := cmp.Or(strings.Join(w.Kinds, ", "), "all receipts")
	return fmt.Sprintf("created webhook %s, which posts to %s from %s: %s", w.Name, w.Host, from, kinds)
}

// lockWebhook returns one that the caller may manage.
func lockWebhook(ctx context.Context, tx *store.Tx, c call.Caller, org, name string) (db.Webhook, error) {
	at := call.Scope(org, "")
	if err := c.Require(policy.Admin, at); err != nil {
		return db.Webhook{}, err
	}
	w, err := tx.LockWebhook(ctx, at.Org, name)
	if store.IsMissing(err) {
		return w, fault.New(fault.NotFound, "there is no webhook %.140q", name).
			WithHint("List them with: deployctl webhook list")
	}
	if err != nil {
		return w, err
	}
	return w, mayManage(c, w.Org, w.AllOrgs)
}

// SeekWebhook has a webhook go on now, from where it is or from after another receipt.
func (s *Service) SeekWebhook(
	ctx context.Context, req *deployv1.SeekWebhookRequest,
) (*deployv1.SeekWebhookResponse, error) {
	c, res := call.CallerOf(ctx), new(deployv1.SeekWebhookResponse)
	return res, call.Once(ctx, s.store, req, res, func(tx *store.Tx) error {
		w, err := lockWebhook(ctx, tx, c, req.GetOrg(), req.GetName())
		if err != nil {
			return err
		}
		size, err := tx.ReceiptCount(ctx)
		if err != nil {
			return err
		}
		after := w.After
		edit.SetIfGiven(&after, req.After)
		if after < 0 || after > size {
			return fault.New(fault.InvalidArgument, "there is no receipt %d: the log ends at %d", after, size)
		}
		if after != w.After {
			summary := fmt.Sprintf("moved webhook %s from after receipt %d to after %d", w.Name, w.After, after)
			tx.Record(webhookReceipt(c.Actor(), w.Org, summary))
		}
		tx.Nudge()
		w, err = tx.MoveWebhook(ctx, after, w.ID, w.After)
		res.Webhook = describeWebhook(w)
		return err
	})
}

// DeleteWebhook ends a webhook's posts.
func (s *Service) DeleteWebhook(
	ctx context.Context, req *deployv1.DeleteWebhookRequest,
) (*deployv1.DeleteWebhookResponse, error) {
	c, res := call.CallerOf(ctx), new(deployv1.DeleteWebhookResponse)
	return res, call.Once(ctx, s.store, req, res, func(tx *store.Tx) error {
		w, err := lockWebhook(ctx, tx, c, req.GetOrg(), req.GetName())
		if err != nil {
			return err
		}
		summary := fmt.Sprintf("deleted webhook %s, which had posted to %s up to receipt %d", w.Name, w.Host, w.After)
		tx.Record(webhookReceipt(c.Actor(), w.Org, summary))
		return tx.DeleteWebhook(ctx, w.ID)
	})
}

// ListWebhooks lists an org's webhooks to its admins, with the addresses that are allowed.
func (s *Service) ListWebhooks(
	ctx context.Context, req *deployv1.ListWebhooksRequest,
) (*deployv1.ListWebhooksResponse, error) {
	at, res := call.Scope(req.GetOrg(), ""), new(deployv1.ListWebhooksResponse)
	if err := call.CallerOf(ctx).Require(policy.Admin, at); err != nil {
		return nil, err
	}
	page, err := call.ReadPage(req)
	if err != nil {
		return nil, err
	}
	rows, err := s.store.Read().ListWebhooks(ctx, at.Org, page.After, page.Limit())
	if err != nil {
		return nil, err
	}
	rows, res.NextPageToken = call.Cut(page, rows, func(w db.Webhook) string { return w.Name })
	for _, w := range rows {
		res.Webhooks = append(res.Webhooks, describeWebhook(w))
	}
	res.Allowed, err = s.store.Read().AllowedAddresses(ctx)
	return res, err
}
