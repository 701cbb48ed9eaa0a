package store

import (
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/model/rollout"
	"github.com/countersign-deploy/countersign/internal/model/status"
)

// AlikeInstanceOf is InstanceOf for one of a group's runs.
func AlikeInstanceOf(g db.AlikeInstancesRow, run id.Run) rollout.Instance {
	return rollout.Instance{
		Project: g.ProjectID, Run: run, Action: revision.Action(g.Action), Cause: policy.Cause(g.Cause),
		OwnProposal: g.OwnProposal, Drifted: len(g.Drift) > 0,
		Carried: carriedOf(db.ProposalState(g.CarriedState), g.CarriedClosedAt, g.CarriedSucceeded, g.CarriedPartial),
	}
}

// AlikeOutcomeOf is OutcomeOf for all of a group's runs.
func AlikeOutcomeOf(g db.AlikeInstancesRow) rollout.Outcome {
	return rollout.Outcome{
		Cause: policy.Cause(g.Cause), Action: revision.Action(g.Action), Started: g.Started, Ended: g.Ended,
		Succeeded: g.Succeeded, Untouched: g.Untouched, DryRun: g.DryRun, Unreachable: g.Unreachable, Cordoned: g.Cordoned,
	}
}

// AlikeDesiredOf returns what a group's nodes should run, with no times or words.
func AlikeDesiredOf(g db.AlikeInstancesRow) *status.Desired {
	return &status.Desired{
		Success: status.Success{
			Action: ActionOf(revision.Action(g.Action), g.Undo), Digest: digest.Digest(g.Digest), Generation: g.Generation,
		},
		Proposal: id.Proposal(g.ProposalID), Ended: g.Ended, Succeeded: g.Succeeded, DryRun: g.DryRun,
		Drift: g.Drift, WhySkipped: g.WhySkipped,
	}
}

// AlikeAppOf returns what a group's nodes report, with no times or words.
func AlikeAppOf(g db.AlikeInstancesRow) *status.App {
	return &status.App{
		Phase: status.Phase(g.Phase), Digest: digest.Digest(g.AppDigest), Commit: g.Commit, Version: g.Version,
		Generation: g.AppGeneration, Drained: g.Drained, Health: status.Health(g.Health), Damage: g.AppDamage,
	}
}
