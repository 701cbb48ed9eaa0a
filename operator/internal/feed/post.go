package feed

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/backend/webhook"
	"github.com/countersign-deploy/countersign/internal/base/panics"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/base/wake"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/store"
)

const postBatch = 100

// PostWebhooks gives each webhook that has something to post its own goroutine, so that a slow receiver delays no
// other.
func (s *Service) PostWebhooks(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	var busy sync.Map
	report := func(err error) { s.log.Warn("cannot post webhooks", "error", err) }
	wake.Loop(ctx, s.store.Changed, time.Second, func(ctx context.Context) error {
		due, err := s.store.Read().DueWebhooks(ctx)
		for _, hook := range due {
			if _, taken := busy.LoadOrStore(hook, true); !taken {
				running.Go(func() {
					defer busy.Delete(hook)
					more, err := true, error(nil)
					for more && err == nil {
						more, err = panics.CatchValue(func() (bool, error) { return s.postNext(ctx, hook) })
					}
					// A missing row was deleted, or moved by a seek.
					if err != nil && !store.IsMissing(err) && ctx.Err() == nil {
						report(err)
					}
				})
			}
		}
		return err
	}, report)
}

// postNext posts a batch of receipts, and notes its place after each. It reports whether there may be more.
func (s *Service) postNext(ctx context.Context, hook int64) (more bool, err error) {
	q := s.store.Autocommit()
	w, err := q.DueWebhook(ctx, hook)
	if err != nil {
		return false, err
	}
	size, err := q.ReceiptCount(ctx)
	if err != nil {
		return false, err
	}
	kinds, err := ledger.Matching(w.Kinds)
	if err != nil || w.After >= size {
		return false, err
	}
	rows, err := s.store.FindReceipts(ctx, store.Search{
		After: w.After, Before: size + 1, Limit: postBatch,
		Everything: w.AllOrgs, Within: []policy.Scope{{Org: w.Org}}, Project: w.Project, Kinds: kinds,
	})
	if err != nil {
		return false, err
	}
	if len(rows) == 0 {
		_, err := q.MoveWebhook(ctx, size, w.ID, w.After)
		return true, err
	}
	sender, err := s.senderFor(ctx, w)
	if err != nil {
		return false, s.noteFailure(ctx, w, rows[0].Number, err)
	}
	defer sender.Close()
	for _, row := range rows {
		if err := s.post(ctx, sender, w.Format, row); err != nil {
			return false, s.noteFailure(ctx, w, row.Number, err)
		}
		if w, err = q.MoveWebhook(ctx, row.Number, w.ID, w.After); err != nil {
			return false, err
		}
	}
	return true, nil
}

func (s *Service) post(ctx context.Context, sender *webhook.Sender, format webhook.Format, row store.Found) error {
	background := func(r ledger.Receipt) (webhook.Background, error) { return s.background(ctx, r) }
	body, err := format.Body(row.Body, s.url, background)
	if err != nil || body == nil {
		return err
	}
	return sender.Post(ctx, fmt.Sprintf("%s-%d", s.store.Installation(), row.Number), body)
}

// noteFailure shows the failure in the list of webhooks, and puts off the next try.
func (s *Service) noteFailure(ctx context.Context, w db.Webhook, receipt int64, failure error) error {
	return s.store.Autocommit().NoteWebhookFailure(ctx, db.NoteWebhookFailureParams{
		ID: w.ID, Was: w.After, WaitSeconds: webhook.Backoff(int(w.Failures), failure).Seconds(),
		Error: text.Storable(fmt.Sprintf("receipt %d: %v", receipt, failure), 500),
	})
}

// senderFor checks the address again, since it may no longer be allowed.
func (s *Service) senderFor(ctx context.Context, w db.Webhook) (*webhook.Sender, error) {
	allowed, err := s.store.Read().AllowedAddresses(ctx)
	if err != nil {
		return nil, err
	}
	target, err := s.openTarget(w)
	if err != nil {
		return nil, err
	}
	return webhook.NewSender(target, allowed)
}
