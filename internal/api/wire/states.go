package wire

import (
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// StateWords returns the states that people ask for proposals by: a proposal's own, and then its rollout's.
func StateWords() []string {
	return append(Words[deployv1.ProposalState](), Words[deployv1.RolloutState]()...)
}

// SelectStates narrows a list to the proposals in any of the states.
func SelectStates(req *deployv1.ListProposalsRequest, words ...string) error {
	for _, word := range words {
		if state := EnumOf[deployv1.ProposalState](word); state != 0 {
			req.States = append(req.States, state)
		} else if state := EnumOf[deployv1.RolloutState](word); state != 0 {
			req.RolloutStates = append(req.RolloutStates, state)
		} else {
			return fault.New(fault.InvalidArgument, "%.80q is not a proposal's state: use one of %s", word, strings.Join(StateWords(), ", "))
		}
	}
	return nil
}
