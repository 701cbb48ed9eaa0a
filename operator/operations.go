package operator

import (
	"context"
	"time"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/operation"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/server/lookup"
	"github.com/countersign-deploy/countersign/internal/server/propose"
	"github.com/countersign-deploy/countersign/operator/internal/call"
	"github.com/countersign-deploy/countersign/operator/internal/scheduler"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

type operationRequest interface {
	call.Mutation
	GetOrg() string
	GetProject() string
	GetMessage() string
	GetTicket() string
	GetException() deployv1.Exception
	GetPlanDigest() string
}

// atOnce makes a proposalRequest of one that cannot name a time.
type atOnce struct{ operationRequest }

func (atOnce) GetAt() *timestamppb.Timestamp { return nil }

func (a api) RunRunbook(ctx context.Context, req *deployv1.RunRunbookRequest) (*deployv1.RunRunbookResponse, error) {
	asked := &deployv1.OperationIntent{Runbook: req.GetRunbook(), Inputs: req.GetInputs(), Nodes: req.GetNodes()}
	proposal, err := a.operate(ctx, req, deployv1.Kind_KIND_RUNBOOK, asked)
	return &deployv1.RunRunbookResponse{Proposal: proposal}, err
}

func (a api) Restart(ctx context.Context, req *deployv1.RestartRequest) (*deployv1.RestartResponse, error) {
	asked := &deployv1.OperationIntent{Service: req.GetService(), Nodes: req.GetNodes()}
	proposal, err := a.operate(ctx, req, deployv1.Kind_KIND_RESTART, asked)
	return &deployv1.RestartResponse{Proposal: proposal}, err
}

func (a api) operate(
	ctx context.Context, req operationRequest, kind deployv1.Kind, asked *deployv1.OperationIntent,
) (*deployv1.Proposal, error) {
	// First, or someone with no role would be told to ask for that of a requester.
	if at := call.Scope(req.GetOrg(), req.GetProject()); id.OrgName.Check(at.Org) == nil && id.ProjectName.Check(at.Project) == nil {
		if err := call.CallerOf(ctx).Require(policy.OnCallRole, at); err != nil {
			return nil, a.recordRefusal(ctx, ledger.Subject{Org: at.Org, Project: at.Project}, "start a "+wire.Word(kind), err)
		}
	}
	intent := &deployv1.ReconcileIntent{Org: req.GetOrg(), Project: req.GetProject(), Kind: kind, Operation: asked}
	prepare := whereShown(digest.Digest(req.GetPlanDigest()), a.operationPreparer(ctx, intent))
	return a.propose(ctx, atOnce{req}, req.GetOrg(), req.GetProject(), prepare)
}

// whereShown refuses an operation that is no longer as its plan was. From here on, a change makes it stale.
func whereShown(shown digest.Digest, prepare preparer) preparer {
	return func(project db.Project, request *propose.Request) (*deployv1.ReconcileRevision, error) {
		prepared, err := prepare(project, request)
		if err != nil || shown == "" {
			return prepared, err
		}
		return prepared, operation.CheckPlan(shown, *wire.ReadOperation(prepared.GetOperation()))
	}
}

func (a api) operationPreparer(ctx context.Context, intent *deployv1.ReconcileIntent) preparer {
	return func(project db.Project, request *propose.Request) (*deployv1.ReconcileRevision, error) {
		if err := call.CallerOf(ctx).Require(policy.OnCallRole, call.ScopeOf(project)); err != nil {
			return nil, err
		}
		if request.NotBefore != nil {
			return nil, fault.New(fault.InvalidArgument, "a runbook or a restart cannot be given a time")
		}
		return a.resolve(ctx, intent)
	}
}

// operationAgain asks for the same runbook or restart, from what is installed now.
func (a api) operationAgain(ctx context.Context, was, given *deployv1.ReconcileIntent) preparer {
	intent := proto.CloneOf(was)
	proto.Merge(intent, given) // so that Prepare refuses what only a deploy can ask for
	intent.Kind = was.GetKind()
	return a.operationPreparer(ctx, intent)
}

// refuseIfFrozen tells whoever asks for an operation of a freeze at once, and not when the proposal has expired.
func refuseIfFrozen(ctx context.Context, tx *store.Tx, p store.Proposal) error {
	if !p.Proposal.Change.Operation.IsPreapproved() || p.Proposal.Exception != "" {
		return nil
	}
	gate, err := store.PolicyFor(ctx, tx, p)
	if err != nil {
		return err
	}
	if words, _ := gate.Frozen(p.Proposal.CreatedAt); words != "" {
		return fault.New(fault.Frozen, "%s, and it holds the %s", words, p.Proposal.Operation).
			WithHint("Ask again after that. In an emergency, use --break-glass.")
	}
	return nil
}

// dueRun is a runbook's run for one due time that has been resolved, and not yet opened.
type dueRun struct {
	project  db.Project
	due      time.Time
	prepared *deployv1.ReconcileRevision
}

// prepareDueRun resolves a scheduled run, outside any transaction. It and dueRun.Open fail with the reason
// rollout_in_progress while the project is busy: a run that queued behind a deploy would only go stale. So after
// any error of the class fault.ClassHeld, prepare it again later.
func (s *Service) prepareDueRun(ctx context.Context, project db.Project, runbook string, due time.Time) (scheduler.DueRun, error) {
	if err := refuseUnlessFree(ctx, s.store.Read(), project); err != nil {
		return nil, err
	}
	prepared, err := s.reconciler.Prepare(ctx, &deployv1.ReconcileIntent{
		Org: project.Org, Project: project.Name, Kind: deployv1.Kind_KIND_RUNBOOK,
		Operation: &deployv1.OperationIntent{Runbook: runbook},
	})
	return dueRun{project, due, prepared}, err
}

// Open opens the proposal in the caller's transaction, which must be rolled back if it fails.
func (d dueRun) Open(ctx context.Context, tx *store.Tx) (store.Proposal, error) {
	if _, err := tx.LockSettings(ctx, d.project.Org); err != nil {
		return store.Proposal{}, err
	}
	if _, err := tx.LockProject(ctx, d.project.ID); err != nil {
		return store.Proposal{}, err
	}
	project, err := lookup.ActiveProject(ctx, tx.Queries, d.project.Org, d.project.Name)
	if err != nil {
		return store.Proposal{}, err
	}
	if err := refuseUnlessFree(ctx, tx, project); err != nil {
		return store.Proposal{}, err
	}
	return open(ctx, tx, ledger.Schedule, project, d.prepared, propose.Request{Due: d.due})
}

func refuseUnlessFree(ctx context.Context, q db.Reader, project db.Project) error {
	line, err := store.LoadLine(ctx, q, project.ID)
	if err != nil {
		return err
	}
	return line.HoldsOperation(operation.Waiter{Scheduled: true})
}

// refuseToRepeat keeps an operation that nobody approves from running twice on one request.
func refuseToRepeat(p store.Proposal) error {
	o := p.Proposal.Change.Operation
	if !o.IsPreapproved() {
		return nil
	}
	command := "restart " + p.Project.Name
	if o.Runbook != "" {
		command = "run " + p.Project.Name + " " + o.Runbook
	}
	return fault.New(fault.NothingToRetry, "a %s is not retried, but asked for anew", p.Proposal.Kind).
		WithHint("Use deployctl %s, with --node for only some nodes.", command)
}

// isOnCallFor reports whether the proposal is an operation, in a project for which the caller is on call.
func isOnCallFor(c call.Caller, p store.Proposal) bool {
	return p.Proposal.Kind.IsOperation() && c.Grants.Allow(policy.OnCallRole, call.ScopeOf(p.Project))
}
