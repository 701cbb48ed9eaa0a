package agent

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// order is a call that has been checked against its digest and found to be for this node.
type order struct {
	run        id.Run
	project    projectKey
	generation int64
	digest     digest.Digest
	revision   revision.Revision
	target     revision.Target
	action     revision.Action
	cause      policy.Cause
	// call is set only in an order that was read from the disk, and sound if that found nothing wrong.
	call  *deployv1.Call
	sound bool
}

func fenceOf(call *deployv1.Call) ledger.Fence {
	return ledger.Fence{Term: call.GetFence().GetTerm(), Generation: call.GetFence().GetGeneration()}
}

func (i identity) verify(call *deployv1.Call) (order, error) {
	o, err := readOrder(call)
	switch {
	case !wire.Understood(call):
		return order{}, fault.New(fault.Incompatible, "the call asks for something that this version of the agent does not know: upgrade it")
	case err != nil:
		return order{}, err
	case o.revision.Installation != i.Installation:
		return order{}, fmt.Errorf("the revision is for installation %s, and this node belongs to %s", o.revision.Installation, i.Installation)
	case o.target.ID != i.id:
		return order{}, fmt.Errorf("the call is for node %s, not this one", o.target.Name)
	}
	return o, nil
}

// readOrder checks a call in itself, whichever node it is for.
func readOrder(call *deployv1.Call) (order, error) {
	rev, err := revision.Decode(call.GetRevision(), digest.Digest(call.GetDigest()))
	if err != nil {
		return order{}, err
	}
	o := order{
		run: id.Run(call.GetRunId()), project: projectKey(rev.Org + "/" + rev.Project), generation: call.GetFence().GetGeneration(),
		digest: digest.Digest(call.GetDigest()), revision: rev, cause: policy.Cause(wire.Word(call.GetCause())),
	}
	if call.GetFollower() {
		o.target, err = rev.Follower(call.GetTarget())
	} else {
		o.target, err = rev.Verify(revision.Proof{Leaf: call.GetTarget(), Index: call.GetTargetIndex(), Hashes: call.GetTargetProof()})
	}
	switch o.action = cmp.Or(revision.Action(wire.Word(call.GetAction())), o.target.Action); {
	case err != nil:
		return order{}, err
	case !o.target.Allows(o.action):
		return order{}, fmt.Errorf("the call asks for %s, and the revision for %s", o.action, o.target.Action)
	case (o.action.IsOperation() || rev.Kind.IsOperation()) && (o.action != rev.Kind.Action() || rev.Operation == nil):
		return order{}, fmt.Errorf("the call asks for %s, and the revision is of the kind %s or names no operation", o.action, rev.Kind)
	case !fs.ValidPath(rev.Source.Path) && !o.action.IsOperation():
		return order{}, fmt.Errorf("the app's folder %q is outside the repository", rev.Source.Path)
	}
	// These become paths.
	if err := id.RunID.Check(call.GetRunId()); err != nil {
		return o, err
	}
	if err := id.OrgName.Check(rev.Org); err != nil {
		return o, err
	}
	return o, id.ProjectName.Check(rev.Project)
}

// handleCall handles one call from the link. It does not wait for the server or for a task.
func (a *agent) handleCall(call *deployv1.Call) {
	err := a.accept(call)
	if err == nil {
		return
	}
	a.log.Warn("refused a call", "proposal", call.GetProposalId(), "run", call.GetRunId(), "error", err)
	refusal := &deployv1.RefuseRunRequest{
		RunId: call.GetRunId(), Fence: call.GetFence(), Reason: fault.From(err).Reason(), Detail: text.Storable(err.Error(), maxDetail),
	}
	a.alive.Go(func() {
		_ = a.ask(a.reporting, func(ctx context.Context) error {
			refusal.Checkpoint = a.keptCheckpoint().Checkpoint
			_, err := a.server.RefuseRun(ctx, refusal)
			return err
		})
	})
}

func (a *agent) accept(call *deployv1.Call) error {
	o, err := a.self.verify(call)
	if err != nil {
		return err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if o.cause == policy.Repair && a.runs[o.run] == nil && !call.GetStarted() {
		if h := a.dir.loadHold(a.cfg.Now()); h != "" {
			a.refusedUnder.Store(&h)
			return fmt.Errorf("repairs are held: %s", h)
		}
	}
	raised, err := a.fences.after(o.project, o.run, o.action, fenceOf(call))
	if err != nil {
		return err
	}
	if r := a.runs[o.run]; r != nil {
		if err := a.raiseFences(raised); err != nil {
			return err
		}
		r.updateFromCall(call)
		return nil
	}
	// There is no journal. Either the run is over and was acknowledged, or what it did cannot be known.
	if call.GetStarted() {
		a.reportNoJournal(o)
		return nil
	}
	if a.fences.Projects[o.project].Run == o.run {
		return fault.New(fault.StaleFence, "this node has already been through run %s", o.run)
	}
	if err := a.refuseToInterrupt(o); err != nil {
		return err
	}
	return a.begin(o, call, raised)
}

// begin is the one way in which a new run starts, from a link or from a bundle. The caller has locked a.mu.
func (a *agent) begin(o order, call *deployv1.Call, raised fences) error {
	o, err := a.checkTrust(o, call)
	if err != nil {
		return err
	}
	// The journal comes first: a fence that names a run with no journal means that the run is over.
	j, err := createJournal(a.runDir(o.run), call)
	if err == nil {
		err = a.raiseFences(raised)
	}
	if err != nil {
		_ = deleteRunDir(a.runDir(o.run))
		return fmt.Errorf("cannot write to its state folder: %w", err)
	}
	a.launch(o, j)
	return nil
}
