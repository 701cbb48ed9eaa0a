package reconcile

import (
	"context"

	"github.com/countersign-deploy/countersign/internal/api/review"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/model/warning"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// warn is for what is true of this change, or of the fleet just now.
func (r *resolution) warn(format string, args ...any) { r.warnAs(warning.Other, format, args...) }

func (r *resolution) warnAs(kind warning.Kind, format string, args ...any) {
	r.warnings = append(r.warnings, warning.New(kind, "", format, args...))
}

// reviewWarnings sets apart those that were approved with the running revision.
func (r *resolution) reviewWarnings(ctx context.Context, out *deployv1.Review) error {
	approved, err := r.approvedWarnings(ctx)
	if err != nil {
		return err
	}
	review.SetWarnings(out, r.warnings, approved)
	return nil
}

// approvedWarnings reads the running revision again, since its review may be older than a kind of warning, or that of
// a drain, which repeats none.
func (r *resolution) approvedWarnings(ctx context.Context) (warning.List, error) {
	if r.running == nil || !r.warnings.MayBeOld() {
		return nil, nil
	}
	deployed, err := r.store.Read().SucceededWith(ctx, r.project.ID, r.running.Digest)
	if err != nil && !store.IsMissing(err) {
		return nil, err
	}
	// Nobody but its requester has seen what came in by an exception, until that is reviewed.
	if deployed.Exception != "" && deployed.ReviewedBy == "" {
		return nil, nil
	}
	app, err := r.loadStored(ctx, r.running, nil)
	// An app that is no longer accepted must not stand in the way of its repair. All warnings are then new.
	if err != nil && !fault.Is(err, fault.InvalidApp) && !fault.Is(err, fault.InvalidArgument) {
		return nil, err
	}
	return app.Warnings, nil
}
