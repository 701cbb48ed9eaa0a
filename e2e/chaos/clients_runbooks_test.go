//go:build system

package chaos

import (
	"context"
	"math/rand/v2"
	"slices"

	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

const (
	// onCall is the one person who may run runbooks.
	onCall = "author"
	// The runbooks of the app, other than this one, run on one node.
	runbookForAllNodes = "sweep"
	// Only this runbook needs the approvals of a deploy.
	runbookWithApproval = "restore"
)

// tryRunbook asks for a runbook, and not always in a way that is allowed.
func (cs *clients) tryRunbook(ctx context.Context, p project, nodes []string, dice *rand.Rand) {
	runbook := []string{"backup", runbookForAllNodes, runbookWithApproval}[dice.IntN(3)]
	s := cs.newSession(ctx, p, "-"+runbook)
	s.runbook, s.caller, s.unsigned = runbook, onCall, dice.IntN(4) == 0
	if dice.IntN(8) == 0 {
		s.caller = "reviewer"
	}
	req := &deployv1.RunRunbookRequest{Project: p.name, Runbook: runbook, Inputs: map[string]string{"call": s.name}}
	trusting := slices.IndexFunc(nodes, func(name string) bool { return slices.Contains(cs.trusting, name) })
	if trusting >= 0 && runbook != runbookForAllNodes && dice.IntN(2) == 0 {
		// Left to itself, the server would hardly ever choose a node with a trust file.
		req.Nodes = []string{nodes[trusting]}
	}
	res, err := cs.apis[s.caller].Proposals.RunRunbook(ctx, req)
	s.prepared = res.GetProposal()
	if s.note("proposal.prepared", s.caller, s.prepared, err); err != nil {
		return
	}
	if runbook == runbookWithApproval {
		approvers := p.approvers
		if dice.IntN(4) == 0 {
			approvers = approvers[1:]
		}
		s.approve(approvers)
	}
	// Or else it races with the project's next change.
	if dice.IntN(3) != 0 {
		s.follow(isSettled)
	}
}
