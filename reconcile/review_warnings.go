package reconcile

import (
	"context"

	"github.com/countersign-deploy/countersign/internal/api/review"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/model/warning"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// warn is for what is true of this change, or of the fleet just now.
func (r *resolution) warn(format string, args ...any) { r.warnAs(warning.Other, format, args...) }

func (r *resolution) warnAs(kind warning.Kind, format string, args ...any) {
	r.warnings = append(r.warnings, warning.New(kind, "", format, args...))
}

// reviewWarnings sets apart those that the running revision has too. That is read again, since its review may be
// older than a kind of warning, or that of a drain, which repeats none.
func (r *resolution) reviewWarnings(ctx context.Context, out *deployv1.Review) error {
	var running warning.List
	if r.running != nil && r.warnings.MayBeOld() {
		app, err := r.loadStored(ctx, r.running, nil)
		// An app that is no longer accepted must not stand in the way of its repair. All warnings are then new.
		if err != nil && !fault.Is(err, fault.InvalidApp) && !fault.Is(err, fault.InvalidArgument) {
			return err
		}
		running = app.Warnings
	}
	review.SetWarnings(out, r.warnings, running)
	return nil
}
