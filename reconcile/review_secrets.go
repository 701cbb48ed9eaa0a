package reconcile

import (
	"context"

	"github.com/countersign-deploy/countersign/internal/api/review"
	"github.com/countersign-deploy/countersign/internal/app/source"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/warning"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// reviewSecrets goes by sources. It opens no secret, though it tries the pool's key on each file's header.
func (r *resolution) reviewSecrets(ctx context.Context, out *deployv1.Review) error {
	var before map[string]plan.Secret
	if r.running != nil {
		before = r.running.Plan.Secrets
	}
	after, attempted := r.result.Plan.Secrets, before
	// A rollout that failed may have got as far as a new secret.
	last, err := r.revisionOf(ctx, r.store.Read().LastApply)
	if err != nil {
		return err
	}
	if last != nil {
		attempted = last.Plan.Secrets
	}
	var reverted []string
	for _, name := range text.Keys(before, after) {
		was, wasThere := before[name]
		is, isThere := after[name]
		c := &deployv1.SecretChange{
			Name: name, Edit: review.Edit(wasThere, isThere, was.Fingerprint() == is.Fingerprint()),
			Source: is.String(),
		}
		if !isThere {
			c.Source = was.String()
		}
		if tried, wasTried := attempted[name]; wasTried && wasThere &&
			isThere && tried.Fingerprint() != is.Fingerprint() {
			c.Edit = deployv1.Edit_EDIT_CHANGED
		}
		if out.Secrets = append(out.Secrets, c); c.GetEdit() == deployv1.Edit_EDIT_CHANGED {
			reverted = append(reverted, name)
		}
		if err := r.warnUnlessReadable(ctx, name, is); err != nil {
			return err
		}
	}
	if reverted != nil && (r.intent.GetRollback() || r.history.Relation == source.Behind) {
		r.warnAs(warning.Loss, "This also reverts the secret %s to its earlier value. If that value was revoked or has leaked, go forward instead.", text.List(reverted))
	}
	return nil
}
