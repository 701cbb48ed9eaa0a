package present

import deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"

var standings = map[deployv1.Standing]string{
	deployv1.Standing_STANDING_REF_NOT_ALLOWED: "This ref cannot be deployed: " +
		"its commit is on none of the refs that the project allows.",
	deployv1.Standing_STANDING_UNSIGNED: "This ref cannot be deployed: " +
		"none of the project's commit signers has signed its commit.",
	deployv1.Standing_STANDING_UNMERGED: "Merge this ref before you deploy it: " +
		"its commit is on no branch or tag of the repository.",
}

// Standing words what speaks against deploying a plan's commit. It is empty if nothing does, and can be published.
func Standing(p *deployv1.Plan) string { return standings[p.GetStanding()] }

// RestOfPlan says why nothing follows a part of a plan that is cut.
const RestOfPlan = "a plan stores nothing, so only a proposal can show the rest"

// AsProposal returns the parts of the proposal that a plan stands for, so that both are shown alike. It has no ID.
func AsProposal(p *deployv1.Plan) *deployv1.Proposal {
	intent := p.GetIntent()
	return &deployv1.Proposal{
		Org: intent.GetOrg(), Project: intent.GetProject(), Kind: intent.GetKind(), Intent: intent,
		Commit: p.GetCommit(), Digest: p.GetDigest(), Version: p.GetVersion(), Artifacts: p.GetArtifacts(),
		Nodes: p.GetNodes(), AnyNode: p.GetAnyNode(), Review: p.GetReview(), Phase: p.GetReview().GetPhase(),
	}
}
