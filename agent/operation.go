package agent

import (
	"context"
	"fmt"
	"time"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/host/engine"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/model/status"
	"github.com/countersign-deploy/countersign/internal/model/trust"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// An operation is a runbook or a restart. Of its own revision, which nobody need have signed, only revision.Operation counts.
// All else comes from the revision that is installed.

// operand returns the installed order that an operation acts on.
func (a *agent) operand(o order) (order, error) {
	installed, err := loadOrder(a.dir.installedFile(o.project))
	switch {
	case err != nil:
		return installed, err
	case installed.digest == "":
		return installed, fault.New(fault.NotRunning, "the app is not installed on this node")
	case installed.digest != o.target.Installed:
		return installed, fault.New(fault.StaleRevision, "the %s is for revision %s, and this node has %s installed",
			o.action, o.target.Installed.Short(), installed.digest.Short())
	case installed.target.ID != a.self.id:
		return installed, fault.New(fault.NotRunning, "the app was installed when this host was another node: deploy it again")
	case exists(a.dir.stoppedFile(o.project)):
		return installed, fault.New(fault.NotRunning, "the app is stopped on this node")
	}
	return installed, nil
}

// requestFor is order.request, with what the trust file must know of an operation.
func (a *agent) requestFor(o order, call *deployv1.Call) (trust.Request, error) {
	req := o.request(call)
	if !o.action.IsOperation() {
		return req, nil
	}
	installed, err := a.operand(o)
	req.Installed = trust.Installed{
		Revision: installed.revision, Digest: installed.digest, Signatures: wire.ReadStatements(installed.call.GetSignatures()),
	}
	return req, err
}

// refuseToInterrupt comes before an operation raises the fence, which would end the run that is under way. The caller has locked a.mu.
func (a *agent) refuseToInterrupt(o order) error {
	if current := a.changing[o.project]; o.action.IsOperation() && current != nil && !current.dryRun() {
		return fmt.Errorf("the %s %s is still under way on this node, and a %s interrupts nothing", current.action, current.run, o.action)
	}
	return nil
}

// isWaitedFor is true of a runbook. A backup or a migration that is cut short does more harm than a deploy that starts late.
func (o order) isWaitedFor() bool { return o.action == revision.ActionRunbook }

// pace returns the settings that bound the run.
func (r *run) pace() plan.Rollout {
	if !r.action.IsOperation() {
		return r.revision.Plan.Rollout
	}
	installed, err := r.operand(r.order)
	if err != nil {
		return plan.DefaultRollout // the run is refused once it has the project
	}
	return installed.revision.Plan.Rollout
}

func (r *run) operate(ctx context.Context, work *engine.Run) error {
	installed, err := r.operand(r.order)
	if err == nil {
		work.Host = r.host(installed)
		err = work.Host.App.Operate(r.action, r.revision.Operation)
	}
	if err != nil {
		return fmt.Errorf("the node refused: %w", err)
	}
	work.Fetch, work.OwnDir, work.Upkeep, work.Undoes = installed.keptWhole, r.runDir(r.run), false, false
	if r.action == revision.ActionRestart {
		work.Soak = time.Duration(installed.revision.Plan.Rollout.Soak)
	}
	return r.doKeepingTrustFile(ctx, work)
}

// noteRestarted reports the app as healthy at once if all of it has been restarted and has passed its checks.
func (r *run) noteRestarted() {
	settled, _ := loadOrder(r.dir.settledFile(r.project))
	if settled.digest != r.target.Installed || r.revision.Operation.Service != "" {
		return
	}
	r.reports.observeForOutcome(settled, func(seen *observation) {
		if seen.health == status.Unhealthy && !outlastsApply(seen.health, settled) {
			seen.health, seen.healthReason = status.Healthy, ""
		}
	})
}
