// Package propose opens a proposal for a prepared revision, and fixes what the policy will see of it.
package propose

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// Request is what goes before the gate with a revision.
type Request struct {
	Message, Ticket string
	NotBefore       *time.Time
	Exception       policy.Exception
	// Promoted, Idle and Accounts are as in policy.Change.
	Promoted policy.Promotion
	Idle     *policy.Duration
	Accounts []string
	// ByOrgAdmin is set if an admin of the org asks, who may go beyond the project's placement.
	ByOrgAdmin bool
	// Train and Stage are set for a member of a train.
	Train *id.Train
	Stage int32
	// EarlierMembers is for the intent of such a member.
	EarlierMembers map[string]string
	// Due is set for a runbook that a schedule starts.
	Due time.Time
}

// Open puts a prepared revision before the gate. It refuses an exception that the project's policy does not allow.
func Open(
	ctx context.Context, tx *store.Tx, by ledger.Actor, project db.Project, prepared *deployv1.ReconcileRevision, req Request,
) (store.Proposal, error) {
	p := store.Proposal{Project: project}
	change, err := req.Change(prepared)
	if err != nil {
		return p, err
	}
	if err := refuseOtherName(project, prepared); err != nil {
		return p, err
	}
	gate, err := store.PolicyOf(ctx, tx, project)
	if err != nil {
		return p, err
	}
	if refusal := req.Exception.Refusal(gate, change); refusal != nil {
		return p, refusal
	}
	intent, err := proto.Marshal(prepared.GetIntent())
	if err != nil {
		return p, err
	}
	var mostSeconds *int64
	if change.Operation.IsPreapproved() {
		mostSeconds = new(int64(policy.OperationLife.Seconds()))
	}
	p.Proposal, err = tx.CreateProposal(ctx, db.CreateProposalParams{
		ID: id.NewProposal(), ProjectID: project.ID, Kind: revision.Kind(change.Kind),
		Digest: digest.Digest(prepared.GetDigest()), Commit: prepared.GetCommit(),
		Version: prepared.GetVersion(), Artifacts: wire.ReadArtifacts(prepared.GetArtifacts()),
		Nodes: append([]string{}, prepared.GetNodes()...), Intent: intent, Change: change,
		Requester: id.User(by.Name), ByOrgAdmin: req.ByOrgAdmin,
		Message: req.Message, Exception: req.Exception, NotBefore: req.NotBefore, TrainID: req.Train, Stage: req.Stage,
		Operation: change.Operation.Title(), Scheduled: change.Operation.IsRoutine(), MostSeconds: mostSeconds,
	})
	if err != nil {
		return p, err
	}
	tx.Record(ledger.Receipt{
		Kind: ledger.ProposalPrepared, Actor: by, Subject: p.Subject(), Request: RequestOf(p),
		Summary: req.summary(change, prepared),
	})
	if err := savePeers(ctx, tx, p.Proposal.ID, prepared); err != nil {
		return p, err
	}
	return p, saveReview(ctx, tx, p.Proposal.ID, prepared.GetReview())
}

// refuseOtherName keeps a renamed project's revision from reaching nodes as a second app, with no data.
func refuseOtherName(project db.Project, prepared *deployv1.ReconcileRevision) error {
	if project.OriginalName == project.Name {
		return nil
	}
	rev, err := revision.Decode(prepared.GetCanonical(), digest.Digest(prepared.GetDigest()))
	if err == nil && rev.Project != project.OriginalName {
		err = fmt.Errorf("the revision names project %s, and nodes know it as %s", rev.Project, project.OriginalName)
	}
	return err
}

func savePeers(ctx context.Context, tx *store.Tx, proposal id.Proposal, prepared *deployv1.ReconcileRevision) error {
	rev, err := revision.Decode(prepared.GetCanonical(), digest.Digest(prepared.GetDigest()))
	if err != nil || len(rev.Plan.Peers) == 0 {
		return err
	}
	return tx.PutProposalPeers(ctx, proposal, rev.Plan.Peers.Summaries(), prepared.GetDifference().GetOnlyPeers())
}

func saveReview(ctx context.Context, tx *store.Tx, proposal id.Proposal, review *deployv1.Review) error {
	body, err := proto.Marshal(review)
	if err != nil {
		return err
	}
	if overflow := review.GetTaskOverflow(); overflow != "" {
		if err := tx.KeepReviewOverflow(ctx, digest.Digest(overflow)); err != nil {
			return err
		}
	}
	return tx.PutReview(ctx, proposal, body)
}

func (r Request) summary(change policy.Change, prepared *deployv1.ReconcileRevision) string {
	verb, nodes, intent := change.Kind, text.Count(len(prepared.GetNodes()), "node"), prepared.GetIntent()
	if revision.Kind(change.Kind) == revision.Job {
		verb = "run a job from"
	}
	if change.Operation != nil {
		verb = describeOperation(change.Operation) + " from"
	}
	if change.AnyNode {
		nodes = "one of " + nodes
	}
	summary := fmt.Sprintf("proposed to %s %s on %s",
		verb, text.Labelled(prepared.GetVersion(), prepared.GetCommit()), nodes)
	if forgotten := prepared.GetReview().GetNodesForgotten(); len(forgotten) > 0 {
		summary += ", and only to forget the app on " + text.List(forgotten) + ", where it may still run"
	}
	if len(change.FreshData) > 0 {
		summary += ", with FRESH DATA for " + strings.Join(change.FreshData, ", ")
	}
	if from := intent.GetFrom(); from != "" {
		summary += ", promoted from " + from
	}
	if saved := intent.GetSavedPlan(); saved != nil {
		hash := digest.Digest(saved.GetDigest())
		summary += fmt.Sprintf(", to apply the saved plan %s (%s)", hash.Short(), saved.GetSummary())
	}
	if r.Train != nil {
		summary += fmt.Sprintf(", in stage %d of train %s", r.Stage, *r.Train)
	}
	if r.NotBefore != nil {
		summary += ", at " + r.NotBefore.UTC().Format(time.RFC3339)
	}
	if !r.Due.IsZero() {
		summary += ", as it was due at " + r.Due.UTC().Format(time.RFC3339)
	}
	if r.Message != "" {
		summary += ": " + r.Message
	}
	return summary
}

func describeOperation(o *policy.Operation) string {
	switch {
	case o.Runbook == "":
		return "restart " + cmp.Or(o.Service, "the app")
	case len(o.Inputs) == 0:
		return "run the runbook " + o.Runbook
	}
	return fmt.Sprintf("run the runbook %s (%s)", o.Runbook, text.Storable(text.Pairs(o.Inputs), 500))
}
