package feed

import (
	"context"
	"encoding/json"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/backend/webhook"
	"github.com/countersign-deploy/countersign/store"
)

func targetPurpose(org, name string) string { return "target of webhook " + org + "/" + name }

// sealTarget refuses a URL that webhooks may not post to.
func (s *Service) sealTarget(ctx context.Context, tx *store.Tx, org, name string, target webhook.Target) (host string, sealed []byte, err error) {
	allowed, err := tx.AllowedAddresses(ctx)
	if err != nil {
		return "", nil, err
	}
	u, err := webhook.Allowed(allowed).Parse(target.URL)
	if err != nil {
		return "", nil, err
	}
	plain, _ := json.Marshal(target)
	sealed, err = s.store.MasterKey().Seal(targetPurpose(org, name), plain)
	return u.Host, sealed, err
}

func (s *Service) openTarget(w db.Webhook) (target webhook.Target, err error) {
	plain, err := s.store.MasterKey().Open(targetPurpose(w.Org, w.Name), w.Sealed)
	if err != nil {
		return target, err
	}
	err = json.Unmarshal(plain, &target)
	return target, err
}
