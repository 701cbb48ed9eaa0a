package console

import (
	"github.com/countersign-deploy/countersign/internal/api/client"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// mostListed is the largest page that the API gives.
const mostListed = 1000

var statesAtTheGate = []deployv1.ProposalState{
	deployv1.ProposalState_PROPOSAL_STATE_PENDING, deployv1.ProposalState_PROPOSAL_STATE_APPROVED,
}

// allProjects returns those that the visitor may see, and the apps that are no project's.
func (c *console) allProjects(
	v *visit, req *deployv1.ListProjectsRequest,
) (projects []*deployv1.Project, unknown []*deployv1.UnknownApp, err error) {
	fetch := func(token string) (*deployv1.ListProjectsResponse, error) {
		req.PageSize, req.PageToken = mostListed, token
		res, err := c.api.Projects.ListProjects(v.ctx, req)
		unknown = append(unknown, res.GetUnknownApps()...)
		return res, err
	}
	projects, _, err = client.Gather(0, (*deployv1.ListProjectsResponse).GetProjects, fetch)
	return projects, unknown, err
}

// projectsWithoutNodes spares the server from judging every node.
func (c *console) projectsWithoutNodes(v *visit, org string) ([]*deployv1.Project, error) {
	projects, _, err := c.allProjects(v, &deployv1.ListProjectsRequest{Org: org, WithoutNodes: true})
	return projects, err
}

// allProposals is for those at the gate, of which there are few.
func (c *console) allProposals(v *visit, req *deployv1.ListProposalsRequest) ([]*deployv1.Proposal, error) {
	fetch := func(token string) (*deployv1.ListProposalsResponse, error) {
		req.PageSize, req.PageToken = mostListed, token
		return c.api.Proposals.ListProposals(v.ctx, req)
	}
	all, _, err := client.Gather(0, (*deployv1.ListProposalsResponse).GetProposals, fetch)
	return all, err
}
