package fleet

import (
	"context"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/countersign-deploy/countersign/internal/backend/evaluate"
	"github.com/countersign-deploy/countersign/internal/backend/idtoken"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/expr"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/model/rollout"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

func (s *nodeService) IssueIDToken(
	ctx context.Context, req *deployv1.IssueIDTokenRequest,
) (*deployv1.IssueIDTokenResponse, error) {
	run, audience := id.Run(req.GetRunId()), req.GetAudience()
	phase, err := s.phaseThatNames(ctx, run, audience)
	if err != nil {
		return nil, err
	}
	keys, err := s.store.IDTokenKeys(ctx)
	if err != nil {
		return nil, err
	}
	res := &deployv1.IssueIDTokenResponse{Life: durationpb.New(idtoken.Life)}
	// Under the run's lock, so that no token comes after the run's end.
	return res, s.store.Write(ctx, func(tx *store.Tx) error {
		runs, err := tx.LockRuns(ctx, run)
		r := runs[run]
		if err != nil {
			return err
		}
		if r.Run.NodeID != caller(ctx) || r.Run.State != rollout.RunRunning {
			return errNotYours
		}
		claims := idtoken.Claims{
			Org: r.Org, Project: r.OriginalName, Pool: r.Pool, Node: r.Node, Proposal: r.ProposalID, Run: run, Phase: phase,
			Commit: r.Commit, Digest: r.Digest,
		}
		var tokenID string
		res.Token, tokenID, err = keys.Signer(time.Now()).Sign(s.cfg.IDTokenIssuer, audience, claims, time.Now())
		tx.Record(ledger.Receipt{Kind: ledger.IDTokenIssued, Actor: ledger.NodeActor(r.Node), Subject: r.Subject(),
			Summary: fmt.Sprintf("%s got the ID token %s for %s, in phase %s", r.Node, tokenID, audience, phase)})
		return err
	})
}

// phaseThatNames returns the phase of the caller's run, if one of its tasks names the audience.
// It expands them without facts: those are the node's own word, and must not widen what was approved.
func (s *nodeService) phaseThatNames(ctx context.Context, run id.Run, audience string) (revision.Phase, error) {
	if err := id.RunID.Check(string(run)); err != nil {
		return "", err
	}
	row, err := s.store.Read().RunRevision(ctx, run, caller(ctx))
	if err != nil {
		return "", notYours(err)
	}
	rev, err := s.store.Revision(ctx, row.Digest)
	if err != nil {
		return "", err
	}
	var target revision.Target
	if i := slices.IndexFunc(rev.Chosen.List, func(t revision.Target) bool {
		return t.ID == caller(ctx)
	}); i >= 0 && row.Follower == nil {
		target = rev.Chosen.List[i]
	} else if target, err = rev.Follower(row.Follower); err != nil {
		return "", err
	}
	op := rev.Operation
	if rev.Kind.IsOperation() {
		if rev, target, err = s.installedFor(ctx, target); err != nil {
			return "", err
		}
	}
	files, err := s.store.Release(ctx, rev.Release)
	if err != nil {
		return "", err
	}
	action := store.ActionOf(row.Action, row.Undo)
	session := s.evaluator.Begin(evaluate.Line{Org: rev.Org, Project: rev.Project, Approved: true})
	named, err := session.Audiences(ctx, rev.Revision, files, target, action, op)
	// What is hidden here stands as its expression.
	if err == nil && (!slices.Contains(named, audience) || !expr.Template(audience).Literal()) {
		err = fault.New(fault.InvalidArgument,
			"no task of this run names that audience, apart from what facts and secrets decide")
	}
	return rev.Phase(action), err
}

// installedFor returns the revision from which an operation's target takes its tasks, and the node as that revision saw it.
func (s *nodeService) installedFor(ctx context.Context, t revision.Target) (*store.Revision, revision.Target, error) {
	installed, err := s.store.Revision(ctx, t.Installed)
	if err != nil {
		return nil, t, err
	}
	if i := slices.IndexFunc(installed.Chosen.List, func(then revision.Target) bool { return then.ID == t.ID }); i >= 0 {
		return installed, installed.Chosen.List[i], nil
	}
	t.Vars = nil // it has followed
	return installed, t, nil
}
