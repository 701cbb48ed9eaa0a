// Package describe turns stored rows into the API messages that several packages send. It does no I/O.
package describe

import (
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/app/source"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// Proposal returns the fields of a proposal that lists have, but for its rollout.
func Proposal(p store.Proposal) *deployv1.Proposal {
	row := p.Proposal
	return &deployv1.Proposal{
		Id: string(row.ID), Org: p.Project.Org, Project: p.Project.Name, FormerNames: p.Project.FormerNames,
		Kind: wire.EnumOf[deployv1.Kind](row.Kind), State: wire.EnumOf[deployv1.ProposalState](row.State),
		Digest: string(row.Digest), Commit: row.Commit, Version: row.Version, Nodes: row.Nodes,
		Requester: string(row.Requester), Message: row.Message, Reason: row.Reason, Detail: row.Detail,
		CreatedAt: timestamppb.New(row.CreatedAt), ExpiresAt: timestamppb.New(row.ExpiresAt),
		ApprovalsRequired: row.ApprovalsRequired, Approvers: row.Approvers,
		GroupsRequired: wire.Counts(row.Requirement.Groups), Rules: row.Requirement.Rules,
		At: wire.Time(row.NotBefore), LeftGateAt: wire.Time(row.ClosedAt),
		Exception: wire.EnumOf[deployv1.Exception](row.Exception), ReviewedBy: row.ReviewedBy,
		ClosedBy: row.ClosedBy, InDoubt: row.InDoubt, TrainId: string(p.Train()), Stage: row.Stage,
		Ticket: row.Change.Ticket, AnyNode: row.Change.AnyNode, Phase: row.Change.Phase,
		Operation:          wire.Operation(row.Change.Operation),
		SignaturesRequired: int32(row.Requirement.SignaturesUnder(row.Exception != "")),
	}
}

// Grant describes one role of one user.
func Grant(g db.Grant) *deployv1.Grant {
	return &deployv1.Grant{
		User: string(g.UserName), Role: wire.EnumOf[deployv1.Role](g.Role),
		Org: g.Org, Project: g.Project, FromSso: g.FromSSO,
	}
}

// CommitSigners returns the fingerprints of the keys that may sign a project's commits.
func CommitSigners(p db.Project) []string {
	fingerprints, _ := source.SignerFingerprints(p.CommitSigners) // checked when they were set
	return fingerprints
}
