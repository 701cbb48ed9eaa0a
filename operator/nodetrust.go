package operator

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/signed"
	"github.com/countersign-deploy/countersign/internal/model/trust"
	"github.com/countersign-deploy/countersign/internal/server/lookup"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

const (
	// trustInterval is how long a proposal may stay pending after the trust files have come to accept it.
	trustInterval = 2 * time.Second
	// refusalsNamed bounds the words of a refused signature.
	refusalsNamed = 3
)

// nodeTrust is what a proposal's nodes will make of it, by their reports.
type nodeTrust struct {
	targets  trust.Targets
	forecast trust.Forecast
	// distrust has an entry for each unexpired signature, with the nodes that will not count it.
	distrust map[id.User]trust.Refusals
}

func signedName(project db.Project) string { return project.Org + "/" + project.OriginalName }

func loadNodeTrust(ctx context.Context, q db.Reader, p store.Proposal) (n nodeTrust, err error) {
	if p.Proposal.Change.Operation.IsPreapproved() {
		return n, nil // nodes ask for no signature on it
	}
	n.targets, err = store.LoadTargetTrust(ctx, q, p.Project.Org, p.Proposal.Nodes)
	if err != nil || len(n.targets.Reports) == 0 {
		return n, err
	}
	rows, err := q.ListSignatures(ctx, []string{string(p.Proposal.ID)})
	if err != nil {
		return n, err
	}
	now, err := q.Now(ctx)
	if err != nil {
		return n, err
	}
	installation, err := q.InstallationID(ctx)
	if err != nil {
		return n, err
	}
	subject := signed.Subject{Installation: installation, Project: signedName(p.Project), Digest: p.Proposal.Digest}
	var approvals []signed.Approval
	n.distrust = map[id.User]trust.Refusals{}
	for _, row := range rows {
		approval, err := signed.Statement{Text: row.Statement, Signature: row.Signature}.Approval(subject)
		if err == nil && row.ExpiresAt.After(now) {
			approvals, n.distrust[row.Signer] = append(approvals, approval), n.targets.Distrust(approval, now)
		}
	}
	n.forecast = n.targets.Forecast(subject.Project, approvals, now)
	return n, nil
}

// discounts reports whether most of the nodes will not count someone's signature.
func (n nodeTrust) discounts(signer id.User) bool { return n.targets.AreMost(n.distrust[signer]) }

// loadTrustIfOpen returns nothing for a proposal that has left the gate, as the nodes no longer bear on its verdict.
func loadTrustIfOpen(ctx context.Context, q db.Reader, p store.Proposal) (nodeTrust, error) {
	if p.Proposal.ClosedAt != nil {
		return nodeTrust{}, nil
	}
	return loadNodeTrust(ctx, q, p)
}

// signaturesAsked is the count to show. It is above that of the signatures that count exactly while the nodes hold it.
func (n nodeTrust) signaturesAsked(exempt bool) int {
	counted, threshold := 0, n.forecast.Threshold
	for signer := range n.distrust {
		if !n.discounts(signer) {
			counted++
		}
	}
	if exempt {
		threshold = min(threshold, 1)
	}
	if n.forecast.Holds {
		return max(threshold, counted+1)
	}
	return min(threshold, counted)
}

// addNodeTrust needs the proposal's signatures to have been added. It returns what it has loaded.
func addNodeTrust(ctx context.Context, q db.Reader, p store.Proposal, out *deployv1.Proposal) (nodeTrust, error) {
	isOpen := p.Proposal.ClosedAt == nil
	if !isOpen && len(out.GetSignatures()) == 0 {
		return nodeTrust{}, nil
	}
	n, err := loadNodeTrust(ctx, q, p)
	if err != nil {
		return n, err
	}
	for _, s := range out.GetSignatures() {
		signer := id.User(s.GetSigner())
		s.Refusals, s.NotCounted = describeRefusals(n.distrust[signer]), n.discounts(signer)
	}
	if !isOpen {
		toRenew := n.targets.ToRenew(signedName(p.Project), len(out.GetSignatures()))
		out.SignaturesRequired = max(out.GetSignaturesRequired(), int32(toRenew))
		return n, nil
	}
	out.SignaturesRequired = max(out.GetSignaturesRequired(), int32(n.signaturesAsked(p.Proposal.Exception != "")))
	out.NodeRefusals, out.Unsignable = describeRefusals(n.forecast.Refusals), n.forecast.Unsignable
	return n, nil
}

// signaturesForPlan returns how many signatures most of a plan's nodes will ask for.
func signaturesForPlan(ctx context.Context, q db.Reader, project db.Project, nodes []string) (int, error) {
	targets, err := store.LoadTargetTrust(ctx, q, project.Org, nodes)
	n := nodeTrust{targets: targets, forecast: targets.Forecast(signedName(project), nil, time.Now())}
	return n.signaturesAsked(false), err
}

func describeRefusals(refusals trust.Refusals) (all []*deployv1.NodeRefusal) {
	for _, r := range refusals {
		all = append(all, &deployv1.NodeRefusal{Nodes: r.Nodes, Offline: r.Offline, Detail: r.Why})
	}
	return all
}

// refuseIfDistrusted refuses only a signature that no node can have a use for. A few nodes may need it though most
// do not, as when they were away while the keys changed.
func refuseIfDistrusted(ctx context.Context, q db.Reader, p store.Proposal, a signed.Approval, now time.Time) error {
	if p.Proposal.Change.Operation.IsPreapproved() {
		return nil
	}
	targets, err := store.LoadTargetTrust(ctx, q, p.Project.Org, p.Proposal.Nodes)
	refusals := targets.Distrust(a, now)
	if err != nil || !targets.AreAll(refusals) {
		return err
	}
	causes := present.NodeRefusals(describeRefusals(refusals[:min(len(refusals), refusalsNamed)]))
	return fault.New(fault.Untrusted, "no node would count the signature, so nothing was recorded: %s", strings.Join(causes, "; ")).
		WithHint("Sign with a key that the nodes trust, or have yours added to their trust file. To see the files, run: deployctl status")
}

// settleForTrust lets through the proposals that waited only for a trust file to change. A node's report settles
// nothing by itself, so that no node can make the gate work.
func (s *Service) settleForTrust(ctx context.Context) error {
	waiting, err := s.store.Read().ProposalsAwaitingSignatures(ctx)
	failures := []error{err}
	for _, proposal := range waiting {
		failures = append(failures, s.settleIfApproved(ctx, proposal))
	}
	return errors.Join(failures...)
}

// settleIfApproved takes no lock unless there is something to write.
func (s *Service) settleIfApproved(ctx context.Context, proposal id.Proposal) error {
	p, err := lookup.Proposal(ctx, s.store.Read(), proposal)
	if err != nil {
		return err
	}
	if verdict, err := judge(ctx, s.store.Read(), p); err != nil || !verdict.Approved() {
		return err
	}
	return s.withProposal(ctx, proposal, func(tx *store.Tx, p store.Proposal, _ int64) error {
		_, err := settle(ctx, tx, &p)
		return err
	})
}
