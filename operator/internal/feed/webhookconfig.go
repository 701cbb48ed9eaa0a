package feed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/server/lookup"
	"github.com/countersign-deploy/countersign/operator/internal/call"
	"github.com/countersign-deploy/countersign/operator/internal/edit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// ErrNoURL is for a config file's webhook that does not exist, and that has no URL to be made with.
var ErrNoURL = errors.New("it does not exist, and the file does not say where its URL is")

// ApplyWebhook creates or changes a webhook for a config file, whose caller is an admin of the org.
// It returns the signing secret of one that it has created.
func (s *Service) ApplyWebhook(
	ctx context.Context, tx *store.Tx, c call.Caller, org string, given *deployv1.WebhookSettings,
) (secret string, err error) {
	w, err := tx.LockWebhook(ctx, org, given.GetName())
	if err == nil {
		return "", s.changeWebhook(ctx, tx, c, w, given)
	}
	if !store.IsMissing(err) {
		return "", err
	}
	if given.GetUrl() == "" {
		return "", ErrNoURL
	}
	created := new(deployv1.CreateWebhookResponse)
	if err := s.createWebhook(ctx, tx, c, requestOver(db.Webhook{Org: org}, given), created); err != nil {
		return "", err
	}
	return created.GetSecret(), refuseOtherHost(given, created.GetWebhook().GetHost())
}

// requestOver lays what a file says over a webhook.
func requestOver(w db.Webhook, given *deployv1.WebhookSettings) *deployv1.CreateWebhookRequest {
	req := &deployv1.CreateWebhookRequest{
		Org: w.Org, Name: given.GetName(), Url: given.GetUrl(), Project: w.Project, Kinds: w.Kinds, AllOrgs: w.AllOrgs,
		Format: cmp.Or(given.GetFormat(), wire.EnumOf[deployv1.WebhookFormat](w.Format)),
	}
	edit.SetIfGiven(&req.Project, given.Project)
	edit.SetIfGiven(&req.AllOrgs, given.AllOrgs)
	if given.GetKinds() != nil {
		req.Kinds = given.GetKinds().GetValues()
	}
	return req
}

// refuseOtherHost keeps the file from telling its readers one host while the receipts go to another.
func refuseOtherHost(given *deployv1.WebhookSettings, host string) error {
	if given.GetHost() == "" || strings.EqualFold(given.GetHost(), host) {
		return nil
	}
	return fault.New(fault.InvalidArgument, "its URL is at %s, and the file has the host %.140q", host, given.GetHost()).
		WithHint("Correct host, or give another URL with url_env or url_file.")
}

func webhookFields(w db.Webhook) map[string]string {
	return map[string]string{
		"host": w.Host, "format": string(w.Format), "project": w.Project, "all_orgs": fmt.Sprint(w.AllOrgs),
		"kinds": cmp.Or(strings.Join(w.Kinds, ","), "all"),
	}
}

// changeWebhook keeps its signing key and its place in the log. It asks for no more than deleting it and making it
// anew would, and for nothing if there is no change, so that any admin of the org can apply what they have exported.
func (s *Service) changeWebhook(ctx context.Context, tx *store.Tx, c call.Caller, was db.Webhook, given *deployv1.WebhookSettings) error {
	req, is := requestOver(was, given), was
	asked := webhookOf(c, req)
	is.Format, is.Project, is.Kinds, is.AllOrgs = asked.Format, asked.Project, asked.Kinds, asked.AllOrgs
	hasNewURL, err := s.retarget(ctx, tx, &is, req.GetUrl())
	if err != nil {
		return err
	}
	if err := refuseOtherHost(given, is.Host); err != nil {
		return err
	}
	before, after := webhookFields(was), webhookFields(is)
	if hasNewURL {
		before["url"], after["url"] = "a secret", "another secret"
	}
	if maps.Equal(before, after) {
		return nil
	}
	if err := mayManage(c, was.Org, was.AllOrgs); err != nil {
		return err
	}
	if _, err := readWebhook(c, req); err != nil {
		return err
	}
	if is.Project != was.Project && is.Project != "" {
		if _, err := lookup.Project(ctx, tx.Queries, is.Org, is.Project); err != nil {
			return err
		}
	}
	edit.Record(tx, before, after, webhookReceipt(c.Actor(), is.Org, "webhook "+is.Name))
	return tx.SaveWebhook(ctx, db.SaveWebhookParams{
		ID: is.ID, Host: is.Host, Sealed: is.Sealed, Format: is.Format, Project: is.Project, Kinds: is.Kinds, AllOrgs: is.AllOrgs,
	})
}

// retarget gives w another URL, unless that is empty or the one that it has.
func (s *Service) retarget(ctx context.Context, tx *store.Tx, w *db.Webhook, url string) (changed bool, err error) {
	if url == "" {
		return false, nil
	}
	target, err := s.openTarget(*w)
	if err != nil || target.URL == url {
		return false, err
	}
	target.URL = url
	w.Host, w.Sealed, err = s.sealTarget(ctx, tx, w.Org, w.Name, target)
	return true, err
}
