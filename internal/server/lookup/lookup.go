// Package lookup finds what a person has named, or says that it is missing and what to do about that.
package lookup

import (
	"context"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/rollout"
	"github.com/countersign-deploy/countersign/store"
)

// Proposal returns a proposal, or an error with the reason not_found.
func Proposal(ctx context.Context, q db.Reader, proposal id.Proposal) (store.Proposal, error) {
	if id.IsTrain(string(proposal)) {
		return store.Proposal{}, fault.New(fault.InvalidArgument, "%.40q names a train, and this takes one proposal", proposal).
			WithHint("List its members with: deployctl show %.40s", proposal)
	}
	row, err := q.GetProposal(ctx, proposal)
	if store.IsMissing(err) {
		err = fault.New(fault.NotFound, "there is no proposal %.40q", proposal).
			WithHint("List them with: deployctl proposals")
	}
	return store.Proposal(row), err
}

// Project returns a project, or an error with the reason not_found.
// Given a former name, it returns the project too, with an error of the reason project_renamed.
func Project(ctx context.Context, q db.Reader, org, name string) (db.Project, error) {
	project, err := q.GetProject(ctx, org, name)
	if store.IsMissing(err) {
		err = fault.New(fault.NotFound, "there is no project %.80q", name).
			WithHint("List them with deployctl status, or make one with: deployctl project set NAME --repo URL")
	}
	if err == nil && project.Name != name {
		err = fault.New(fault.ProjectRenamed, "project %s is now called %s", name, project.Name).
			WithHint("Use the new name. The old one stays taken.")
	}
	return project, err
}

// ActiveProject is Project, and also refuses a project that is archived.
func ActiveProject(ctx context.Context, q db.Reader, org, name string) (db.Project, error) {
	project, err := Project(ctx, q, org, name)
	if err == nil && project.ArchivedAt != nil {
		err = fault.New(fault.ProjectArchived, "project %s is archived", name).
			WithHint("An admin brings it back with: deployctl project restore %s", name)
	}
	return project, err
}

// Node returns a node that has not been removed, or an error with the reason not_found.
func Node(ctx context.Context, q db.Reader, org, name string) (db.Node, error) {
	node, err := q.NodeByName(ctx, org, name)
	if store.IsMissing(err) {
		err = fault.New(fault.NotFound, "there is no node %.140q", name).WithHint("List them with: deployctl nodes")
	}
	return node, err
}

// EnabledUser returns a user who is not disabled, and keeps them so until the transaction ends.
func EnabledUser(ctx context.Context, tx *store.Tx, name id.User) (db.User, error) {
	user, err := tx.LockEnabledUser(ctx, name)
	switch {
	case fault.Is(err, fault.NotFound):
		return user, fault.From(err).WithHint("Add one with: deployctl user create NAME")
	case fault.Is(err, fault.UserDisabled):
		return user, fault.From(err).WithHint("An admin undoes that with: deployctl user enable %s", name)
	}
	return user, err
}

// Rollout returns one of a proposal's rollouts, or an error with the reason not_found.
func Rollout(ctx context.Context, q db.Reader, proposal id.Proposal, rolloutID int64) (db.Rollout, error) {
	row, err := q.GetRollout(ctx, rolloutID, proposal)
	if store.IsMissing(err) {
		err = fault.New(fault.NotFound, "%s has no rollout %d", proposal, rolloutID)
	}
	return row, err
}

// LastTry returns the rollout of a dispatched proposal's latest retry, or else that of its dispatch.
func LastTry(ctx context.Context, q db.Reader, proposal id.Proposal) (rollout.Rollout, error) {
	tries, err := store.LoadTries(ctx, q, proposal)
	if err != nil {
		return rollout.Rollout{}, err
	}
	last, found := rollout.LastTry(tries)
	if !found {
		return last, fault.New(fault.NotRunning, "%s has not been dispatched", proposal)
	}
	return last, nil
}
