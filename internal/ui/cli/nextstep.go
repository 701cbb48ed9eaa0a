package cli

import (
	"cmp"
	"time"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// step is a command to run next, and the words that lead up to it.
type step struct{ lead, command string }

func (p *printer) step(s step) { p.line(normal.of(s.lead+": "), accent.of("deployctl "+s.command)) }

func (p *printer) nextStep(prop *deployv1.Proposal) {
	if s := stepOf(prop, p.now()); s != (step{}) {
		p.line()
		p.step(s)
	}
}

func isPending(p *deployv1.Proposal) bool {
	return p.GetState() == deployv1.ProposalState_PROPOSAL_STATE_PENDING
}

// decidedAs returns the ID under which a proposal is approved and retried: its train's, if it has one.
func decidedAs(p *deployv1.Proposal) string { return cmp.Or(p.GetTrainId(), p.GetId()) }

// stepAtGate is the next step of a pending proposal.
func stepAtGate(p *deployv1.Proposal, now time.Time) step {
	which, unsigned := decidedAs(p), present.Unsigned(p, now)
	switch {
	case p.GetReason() != "":
		return step{"No vote can let it through. End it with", "withdraw " + which}
	case p.GetUnsignable():
		return step{"It waits until the trust files of its nodes change. See them with", "status"}
	case len(unsigned) > 0:
		return step{"It needs signatures. " + text.List(unsigned) + " can sign with", "sign " + which + " --key FILE"}
	case len(p.GetEligibleApprovers()) == 0 && len(p.GetGroupsMissing()) > 0:
		return step{"An admin adds someone with the approver role with", "group add " + text.Keys(p.GetGroupsMissing())[0] + " USER"}
	case len(p.GetEligibleApprovers()) == 0:
		return step{"An admin adds an approver with", "grant add USER approver --project " + p.GetProject()}
	case present.LacksSignatures(p, now):
		return step{"An approver runs", "approve " + which + " --key FILE"}
	}
	return step{"An approver runs", "approve " + which}
}

// stepOf returns the zero step if nothing is left to do.
func stepOf(p *deployv1.Proposal, now time.Time) step {
	switch {
	case isPending(p):
		return stepAtGate(p, now)
	case present.IsOpen(p) && p.GetDetail() != "":
		return step{"It waits, because " + p.GetDetail() + ". Follow it with", "wait " + decidedAs(p)}
	case isPaused(p) && p.GetTrainId() != "":
		return step{"It is paused. See what its train allows with", "show " + p.GetTrainId()}
	case isPaused(p):
		return step{
			"It is paused. A retry runs again on the nodes that failed, and a resume goes on without them. Run one of",
			"retry|resume|cancel " + p.GetId(),
		}
	case p.GetReason() == string(fault.NeedsSignatures):
		return step{"A catch-up waits for fresh signatures. An approver runs", "sign " + p.GetId() + " --key FILE"}
	case p.GetReason() == string(fault.NotPromoted) && p.GetRollout() != nil:
		return step{
			p.GetDetail() + ". Once a node like that has run it in the other project, promote again with",
			"prepare " + p.GetProject() + " --from PROJECT",
		}
	case p.GetSequel().GetProposalId() != "":
		return step{"Its saved plan was proposed. Read it with", "show " + p.GetSequel().GetProposalId()}
	case present.Again(p) != "" && p.GetTrainId() != "":
		// A train that had started has failed with it, and is not proposed anew.
		return step{"See what its train allows with", "show " + p.GetTrainId()}
	case present.Again(p) != "" && !p.GetInDoubt():
		return step{"Propose it anew with", "prepare --again " + p.GetId()}
	case !present.Ended(p):
		return step{"Follow it with", "wait " + decidedAs(p)}
	case present.HasBrokenRollback(p):
		return step{"Its rollback did not end well. If nodes have yet to go back, run", "finish-rollback " + p.GetId()}
	case p.GetClosedBy() != "":
		return step{p.GetClosedBy() + " closed it, so it cannot be retried. See why with", "audit list --proposal " + p.GetId()}
	case hasFailed(p):
		// What failed may be another member of its train.
		return step{"See what the tasks printed with", "logs " + decidedAs(p)}
	case awaitsReview(p) && p.GetRollout() != nil:
		return step{"Someone else takes its flag down with", "review " + p.GetId() + " -m TEXT"}
	}
	return step{}
}
