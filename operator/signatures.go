package operator

import (
	"context"
	"fmt"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/signed"
	"github.com/countersign-deploy/countersign/internal/server/admission"
	"github.com/countersign-deploy/countersign/operator/internal/call"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

func (a api) Sign(ctx context.Context, req *deployv1.SignRequest) (*deployv1.SignResponse, error) {
	proposal, err := a.decide(ctx, req, "sign", func(tx *store.Tx, c call.Caller, p store.Proposal) error {
		closed := refuseUnlessOpen(ctx, tx, p.Proposal)
		if closed != nil && !fault.Is(closed, fault.Dispatched) {
			return closed
		}
		if e := p.Proposal.Exception; e != "" && c.User == p.Proposal.Requester {
			if err := c.Require(policy.Role(e), call.ScopeOf(p.Project)); err != nil {
				return err
			}
			return a.sign(ctx, tx, c, p, req.GetSignature(), signed.ForBreakGlass)
		}
		votes, err := tx.ListVotes(ctx, p.Proposal.ID)
		if err != nil {
			return err
		}
		if _, err := mayApprove(ctx, tx, c, p, p.Proposal.Digest); err != nil {
			return err
		}
		if closed == nil && !slices.ContainsFunc(votes, func(v db.Vote) bool { return v.Approver == c.User }) {
			return fault.New(fault.NotApproved, "%s has not approved %s", c.User, p.Proposal.ID).
				WithHint("Do both at once with: deployctl approve %s --key FILE", p.Proposal.ID)
		}
		return a.sign(ctx, tx, c, p, req.GetSignature(), signed.ForApproval)
	})
	return &deployv1.SignResponse{Proposal: proposal}, err
}

// sign takes a signature that comes without a vote.
func (a api) sign(
	ctx context.Context, tx *store.Tx, c call.Caller, p store.Proposal,
	given *deployv1.SignedStatement, purpose signed.Purpose,
) error {
	approval, err := a.keepSignature(ctx, tx, c, p, given, purpose)
	if err != nil {
		return err
	}
	tx.Record(ledger.Receipt{
		Kind: ledger.ProposalSigned, Actor: c.Actor(), Subject: p.Subject(),
		Signed: wire.ReadStatement(given), SigningOrigin: approval.Origin, Summary: wordSignature(approval),
	})
	if p.Proposal.ClosedAt == nil {
		_, err := settle(ctx, tx, &p)
		return err
	}
	if admission.NeedSignatures(ctx, tx.Queries, p) != nil {
		return nil //nolint:nilerr // others have yet to sign
	}
	_, err = tx.NoteAwaitingSignatures(ctx, p.Proposal.ID, "", "")
	return err
}

func wordSignature(a signed.Approval) string {
	return fmt.Sprintf("signed with the key %s, until %s", a.Key, a.Expires.Format(time.RFC3339))
}

// keepSignature checks all that a node would, as far as the nodes have told whom they trust.
func (a api) keepSignature(
	ctx context.Context, tx *store.Tx, c call.Caller, p store.Proposal,
	given *deployv1.SignedStatement, purpose signed.Purpose,
) (signed.Approval, error) {
	approval, err := wire.ReadStatement(given).Approval(signed.Subject{
		Installation: a.store.Installation(), Project: signedName(p.Project), Digest: p.Proposal.Digest,
	})
	if err == nil {
		err = approval.CheckOrigin(a.signingOrigin)
	}
	if err != nil {
		return approval, fault.New(fault.BadSignature, "the signature does not count, as %v", err)
	}
	others, err := tx.ListSignatures(ctx, []string{string(p.Proposal.ID)})
	if err != nil {
		return approval, err
	}
	now, err := tx.Now(ctx)
	if err != nil {
		return approval, err
	}
	if err := checkSignature(approval, c.User, purpose, others, now); err != nil {
		return approval, err
	}
	if err := refuseIfDistrusted(ctx, tx.Queries, p, approval, now); err != nil {
		return approval, err
	}
	return approval, tx.PutSignature(ctx, db.PutSignatureParams{
		ProposalID: p.Proposal.ID, Signer: c.User, Key: string(approval.Key),
		Statement: given.GetStatement(), Signature: given.GetSignature(), ExpiresAt: approval.Expires,
	})
}

// checkSignature judges a valid signature beside the others that the proposal has.
func checkSignature(
	a signed.Approval, signer id.User, purpose signed.Purpose, others []db.Signature, now time.Time,
) error {
	if a.Purpose != purpose {
		return fault.New(fault.BadSignature,
			"the signature is in the namespace %s, and %s needs %s", a.Purpose, signer, purpose)
	}
	if !a.Expires.After(now) {
		return fault.New(fault.SignatureExpired, "the signature expired at %s", a.Expires.Format(time.RFC3339)).
			WithHint("Check this machine's clock.")
	}
	for _, other := range others {
		if other.Key == string(a.Key) && other.Signer != signer {
			return fault.New(fault.BadSignature, "%s has signed with the same key, and a key counts once", other.Signer)
		}
	}
	return nil
}

func addSignatures(ctx context.Context, q db.Reader, p store.Proposal, out *deployv1.Proposal) error {
	rows, err := q.ListSignatures(ctx, []string{string(p.Proposal.ID)})
	for _, s := range rows {
		out.Signatures = append(out.Signatures, &deployv1.Signature{
			Signer: string(s.Signer), Key: s.Key, ExpiresAt: timestamppb.New(s.ExpiresAt),
			Statement: s.Statement, Signature: s.Signature,
		})
	}
	return err
}
