package signer

import (
	"context"
	"strings"

	"github.com/countersign-deploy/countersign/internal/api/client"
	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/signed"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// done is the page after the server has taken the signatures.
type done struct {
	Voted bool
	// Standings say how far each proposal has come.
	Standings []string
	WayBack   string
}

// send keeps the signatures while the server is out of reach, so that a phone with a poor signal needs no more touches.
func (p *page) send(ctx context.Context, api *client.Client, b batch, statements []signed.Statement) error {
	last := slot(len(b.drafts) - 1)
	for {
		p.show(last, "waiting", "Sending.")
		standings, err := p.deliver(ctx, api, b, statements)
		if err == nil {
			p.show(wholePage, "done", done{b.votes(), standings, p.wayBack()})
			return nil
		}
		if !fault.Is(err, fault.ServerUnreachable) {
			return err
		}
		p.show(last, "prompt", prompt{"Send again", explain(err)})
		if err := p.browser.AwaitTap(ctx); err != nil {
			return err
		}
	}
}

func (p *page) deliver(ctx context.Context, api *client.Client, b batch, statements []signed.Statement) ([]string, error) {
	var standings []string
	withVote := map[string]*deployv1.SignedStatement{}
	for i, d := range b.drafts {
		if d.Votes {
			withVote[d.Proposal.GetId()] = wire.Statement(statements[i])
			continue
		}
		res, err := api.Proposals.Sign(ctx, &deployv1.SignRequest{Id: d.Proposal.GetId(), Signature: wire.Statement(statements[i])})
		if err != nil {
			return nil, err
		}
		standings = append(standings, p.standing(res.GetProposal()))
	}
	if len(withVote) == 0 {
		return standings, nil
	}
	voted, err := p.vote(ctx, api, b, withVote)
	return append(standings, voted...), err
}

func (p *page) vote(ctx context.Context, api *client.Client, b batch, signatures map[string]*deployv1.SignedStatement) ([]string, error) {
	if b.train == nil {
		res, err := api.Proposals.Approve(ctx, &deployv1.ApproveRequest{
			Id: p.link.id, Digest: string(b.drafts[0].Digest), Message: p.link.message, Signature: signatures[p.link.id],
		})
		if err != nil {
			return nil, err
		}
		return []string{p.standing(res.GetProposal())}, nil
	}
	res, err := api.Trains.ApproveTrain(ctx, &deployv1.ApproveTrainRequest{
		Id: p.link.id, Digest: b.train.GetDigest(), Message: p.link.message, Signatures: signatures,
	})
	if err != nil {
		return nil, err
	}
	var standings []string
	for _, m := range present.SeenMembers(res.GetTrain()) {
		if why := res.GetNotVoted()[m.GetId()]; why != "" && signatures[m.GetId()] != nil {
			standings = append(standings, text.Line(m.GetProject()+": your vote was not cast: "+why))
		} else if signatures[m.GetId()] != nil {
			standings = append(standings, p.standing(m))
		}
	}
	return standings, nil
}

func (p *page) standing(proposal *deployv1.Proposal) string {
	count := proposal.GetProject() + ", approvals: " + present.Approvals(proposal, p.browser.Now())
	return text.Line(strings.Join(append([]string{count}, present.TrustCautions(proposal)...), ". "))
}
