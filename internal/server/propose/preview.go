package propose

import (
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// Preview is a plan, with what Prepare would have returned and what it would have stored.
type Preview struct {
	Plan     *deployv1.Plan
	Prepared *deployv1.ReconcileRevision
	Revision *store.Revision
}
