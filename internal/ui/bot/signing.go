package bot

import (
	"slices"
	"time"

	"github.com/slack-go/slack"

	"github.com/countersign-deploy/countersign/internal/api/present"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// links are where a card's buttons lead.
type links struct {
	page string
	// sign is the console's door to the signing page, if the server has one. It has no token: whoever follows it signs
	// in to the console, so a whole channel may see it.
	sign string
}

func (b *bot) linksTo(path string) links {
	to := links{page: b.page(path)}
	if b.self.Load().GetSigningOrigin() != "" {
		to.sign = to.page + "/sign"
	}
	return to
}

// needsSignatures reports whether a click, which signs nothing, would not be enough.
func needsSignatures(proposals ...*deployv1.Proposal) bool {
	return slices.ContainsFunc(proposals, func(p *deployv1.Proposal) bool {
		return p.GetState() == deployv1.ProposalState_PROPOSAL_STATE_PENDING && present.LacksSignatures(p, time.Now())
	})
}

// signButton stands in for Approve. There is none if it could not count.
func signButton(to links, proposals ...*deployv1.Proposal) []slack.BlockElement {
	if to.sign == "" || slices.ContainsFunc(proposals, (*deployv1.Proposal).GetUnsignable) {
		return nil
	}
	return []slack.BlockElement{button("sign", "Approve with a passkey", "").WithURL(to.sign).WithStyle(slack.StylePrimary)}
}

// signingNote gives the command that approves with an SSH key, where signatures are needed.
func signingNote(id string, proposals ...*deployv1.Proposal) []slack.Block {
	if !needsSignatures(proposals...) {
		return nil
	}
	if slices.ContainsFunc(proposals, (*deployv1.Proposal).GetUnsignable) {
		return []slack.Block{small("No signature can count until its nodes' trust files change. See them with: deployctl status")}
	}
	return []slack.Block{small("It needs signatures. With an SSH key: deployctl approve " + id + " --key FILE")}
}
