package reconcile

import (
	"context"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/operation"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func isOperation(intent *deployv1.ReconcileIntent) bool {
	return revision.Kind(wire.Word(intent.GetKind())).IsOperation()
}

// checkOperationIntent refuses all that only a deploy can ask for.
func checkOperationIntent(intent *deployv1.ReconcileIntent) error {
	asked := intent.GetOperation()
	bare := &deployv1.ReconcileIntent{
		Org: intent.GetOrg(), Project: intent.GetProject(), Kind: intent.GetKind(),
		Operation: &deployv1.OperationIntent{Service: asked.GetService(), Nodes: asked.GetNodes()},
	}
	if intent.GetKind() == deployv1.Kind_KIND_RUNBOOK {
		if err := id.RunbookName.Check(asked.GetRunbook()); err != nil {
			return err
		}
		bare.Operation = &deployv1.OperationIntent{Runbook: asked.GetRunbook(), Inputs: asked.GetInputs(), Nodes: asked.GetNodes()}
	}
	if !proto.Equal(intent, bare) {
		return fault.New(fault.InvalidArgument, "a runbook or a restart takes its source, vars and placement from what is installed")
	}
	if asked.GetService() == "" {
		return nil
	}
	return id.ServiceName.Check(asked.GetService())
}

// prepareOperation is Prepare for a runbook or a restart. It reads only the database, so it works when git does not.
func (r *resolution) prepareOperation(ctx context.Context) (*deployv1.ReconcileRevision, error) {
	// Without quorum nobody is known to be connected.
	if err := r.view.Err(); err != nil {
		return nil, err
	}
	installs, err := r.store.LoadInstalls(ctx, r.store.Read(), r.project.ID)
	if err != nil {
		return nil, err
	}
	for i := range installs {
		installs[i].Connected = r.view.Connected(string(installs[i].Node))
	}
	asked := r.intent.GetOperation()
	choice, err := operation.Request{
		Project: r.project.Name, Nodes: slices.Compact(slices.Sorted(slices.Values(asked.GetNodes()))),
		Operation: revision.Operation{Runbook: asked.GetRunbook(), Inputs: asked.GetInputs(), Service: asked.GetService()},
	}.Choose(installs)
	if err != nil {
		return nil, err
	}
	if err := r.resolveOperation(ctx, choice); err != nil {
		return nil, err
	}
	review, err := r.reviewOperation(ctx, choice)
	if err != nil {
		return nil, err
	}
	rev := r.result
	targets, err := rev.Chosen.Encode()
	if err != nil {
		return nil, err
	}
	stored := db.PutRevisionParams{Digest: rev.Digest, Body: rev.Body, Targets: targets, Release: rev.Release}
	return &deployv1.ReconcileRevision{
		Digest: string(rev.Digest), Canonical: rev.Body, Commit: rev.Source.Commit, Version: rev.Version,
		Nodes: rev.Chosen.Names(rev.Kind.Action()), Intent: r.intent, Review: review,
		Operation: wire.Operation(&choice.Operation),
	}, r.store.Autocommit().PutRevision(ctx, stored)
}

// resolveOperation fills in r.result. That has no task, var or secret: each node takes those from what it has installed.
func (r *resolution) resolveOperation(ctx context.Context, choice operation.Choice) (err error) {
	lead, o, kind := choice.Lead, choice.Operation, revision.Kind(wire.Word(r.intent.GetKind()))
	targets := make([]revision.Target, len(choice.Installs))
	for n, i := range choice.Installs {
		targets[n] = revision.Target{Name: i.Name, ID: i.Node, Action: kind.Action(), Labels: i.Labels, Installed: i.Deploy.Digest}
	}
	if r.result.Chosen, err = revision.NewTargets(targets); err != nil {
		return err
	}
	base, err := r.base(ctx)
	if err != nil {
		return err
	}
	r.result.Revision = revision.Revision{
		Format: revision.Format, Kind: kind, Installation: r.store.Installation(), Org: r.project.Org, Project: r.project.OriginalName,
		Source: lead.Source, Release: lead.Release, Version: lead.Version, Plan: plan.Plan{Rollout: choice.Pace()},
		Pool: r.project.Pool, Targets: r.result.Chosen.Root, Base: base, Nonce: id.NewSecret(),
		Operation: &revision.Operation{Runbook: o.Runbook, Inputs: o.Inputs, Service: o.Service},
	}
	return r.seal()
}

// checkOperation is resolveAgain for an operation, whose revision stands for as long as those that it names do.
func (r *resolution) checkOperation(ctx context.Context) error {
	installs, err := r.store.LoadInstalls(ctx, r.store.Read(), r.project.ID)
	if err != nil {
		return err
	}
	r.result = *r.approved
	for _, i := range installs {
		r.nodes = append(r.nodes, candidate{
			id: i.Node, name: i.Name, labels: i.Labels, facts: i.Facts, unwell: i.IsUnwell(),
			connected: r.view.Connected(string(i.Node)),
		})
	}
	return operation.CheckTargets(r.approved.Chosen.List, installs)
}
