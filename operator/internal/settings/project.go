package settings

import (
	"context"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/server/lookup"
	"github.com/countersign-deploy/countersign/operator/internal/call"
	"github.com/countersign-deploy/countersign/operator/internal/edit"
	"github.com/countersign-deploy/countersign/operator/internal/guard"
	"github.com/countersign-deploy/countersign/operator/internal/inventory"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// SetProject creates a project, or changes the settings that a request names.
func (s *Service) SetProject(
	ctx context.Context, req *deployv1.SetProjectRequest,
) (*deployv1.SetProjectResponse, error) {
	c, at, res := call.CallerOf(ctx), call.Scope(req.GetOrg(), req.GetName()), new(deployv1.SetProjectResponse)
	if err := maySetProject(c, at); err != nil {
		return nil, err
	}
	return res, s.guard.ChangeSettings(ctx, req, res, at, func(tx *store.Tx) error {
		return s.setProject(ctx, tx, c, at, req, res, false)
	})
}

func maySetProject(c call.Caller, at policy.Scope) error {
	if err := id.ProjectName.Check(at.Project); err != nil {
		return err
	}
	return c.Require(policy.Admin, at)
}

// setProject changes the settings that a request names. A config file names all of them each time that it is applied,
// so with fromFile only those that change clear an override.
func (s *Service) setProject(
	ctx context.Context, tx *store.Tx, c call.Caller, at policy.Scope,
	req *deployv1.SetProjectRequest, res *deployv1.SetProjectResponse, fromFile bool,
) error {
	if err := maySetProject(c, at); err != nil {
		return err
	}
	if req.Repository != nil {
		if err := s.checkRepository(req.GetRepository()); err != nil {
			return err
		}
	}
	change, err := planProject(ctx, tx.Queries, c, at, req)
	if err != nil {
		return err
	}
	change.loosened = guard.NoteLoosened(tx, change.loosened)
	saved, err := saveProject(ctx, tx, change.after, change.creates)
	if err != nil {
		return err
	}

	set := overriddenBy(req)
	if fromFile {
		set = set.changed(change.before, change.after)
	}
	cleared, err := clearOverrides(ctx, tx, c.Actor(), saved, set)
	if err != nil {
		return err
	}

	for _, receipt := range change.receipts(ledger.Changes(overrideFields(saved), overrideFields(cleared))) {
		receipt.Actor, receipt.Subject = c.Actor(), ledger.Subject{Org: at.Org, Project: at.Project}
		tx.Record(receipt)
		res.Changes = append(res.Changes, wire.Changes(receipt.Changes)...)
	}
	if len(res.GetChanges()) > 0 {
		if err := resetForgeDuties(ctx, tx, saved); err != nil {
			return err
		}
	}
	res.Created = change.creates
	res.Project, err = inventory.DescribeProject(ctx, tx.Queries, cleared)
	return err
}

// projectChange is one that has passed every check.
type projectChange struct {
	// before has the defaults if the change creates the project.
	before, after db.Project
	creates       bool
	loosened      []string
}

// planProject works out what a request would do, and writes nothing.
func planProject(
	ctx context.Context, q db.Reader, c call.Caller, at policy.Scope, req *deployv1.SetProjectRequest,
) (projectChange, error) {
	before, err := lookup.ActiveProject(ctx, q, at.Org, at.Project)
	creates := fault.Is(err, fault.NotFound)
	if creates {
		before = newProject(at)
	} else if err != nil {
		return projectChange{}, err
	}
	after, err := editProject(before, req)
	if err != nil {
		return projectChange{}, err
	}
	// Pools are the boundary between an org's teams, so a project's own admin cannot cross it.
	if after.Pool != before.Pool {
		if err := c.Require(policy.Admin, policy.Scope{Org: at.Org}); err != nil {
			return projectChange{}, err
		}
	}
	if err := refuseUnlessAllowed(ctx, q, after); err != nil {
		return projectChange{}, err
	}
	if err := checkNames(ctx, q, at, before.Policy, after.Policy); err != nil {
		return projectChange{}, err
	}
	// These include the pool's policy, so a move to a pool that asks less is a loosening.
	applied, err := store.PolicyOf(ctx, q, before)
	if err != nil {
		return projectChange{}, err
	}
	applies, err := store.PolicyOf(ctx, q, after)
	if err != nil {
		return projectChange{}, err
	}
	if !creates {
		if err := refuseBelowPool(after.Pool, before.Policy, after.Policy, applies); err != nil {
			return projectChange{}, err
		}
	}
	loosened := append(policyLoosened("project "+after.Name, applied, applies), projectLoosened(before, after)...)
	return projectChange{before: before, after: after, creates: creates, loosened: loosened}, nil
}

func saveProject(ctx context.Context, tx *store.Tx, p db.Project, isNew bool) (db.Project, error) {
	saved, err := tx.SaveProject(ctx, db.SaveProjectParams{
		Org: p.Org, Name: p.Name, Pool: p.Pool, Repository: p.Repository, Path: p.Path, Ref: p.Ref, Pin: p.Pin,
		Stateful: p.Stateful, Placement: p.Placement, Vars: p.Vars, Policy: p.Policy, Drift: p.Drift,
		PollSeconds: p.PollSeconds, ProposalTTLSeconds: p.ProposalTTLSeconds, ComposeName: p.ComposeName,
		LocalImages: p.LocalImages, AllowedRefs: p.AllowedRefs, CommitSigners: p.CommitSigners,
		ForgeKind: p.ForgeKind, ForgeAPI: p.ForgeAPI, ForgeRepository: p.ForgeRepository,
		App: p.App, Environment: p.Environment,
	})
	if err != nil || !isNew {
		return saved, err
	}
	return saved, tx.AddProjectKey(ctx, saved)
}

// receipts lack their actor and subject. What bears on the gate has a receipt of its own, which approvers are shown.
func (p projectChange) receipts(clearedOverrides []ledger.Change) []ledger.Receipt {
	if p.creates {
		changes := append(ledger.Changes(nil, projectFields(p.after)), ledger.Changes(nil, gateFields(p.after))...)
		summary := "created project " + p.after.Name
		return []ledger.Receipt{{Kind: ledger.ProjectCreated, Summary: summary, Changes: changes}}
	}
	var receipts []ledger.Receipt
	add := func(kind ledger.Kind, changes []ledger.Change) {
		if len(changes) > 0 {
			receipts = append(receipts, ledger.Receipt{Kind: kind, Summary: edit.Summary(changes), Changes: changes})
		}
	}
	fields := ledger.Changes(projectFields(p.before), projectFields(p.after))
	add(ledger.ProjectChanged, append(fields, clearedOverrides...))
	add(ledger.PolicyChanged, ledger.Changes(gateFields(p.before), gateFields(p.after)))
	if len(receipts) > 0 {
		receipts[len(receipts)-1].Loosened = p.loosened
	}
	return receipts
}
