package bot

import (
	"context"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/varmask"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// withoutVars returns the refusal of a command, without the vars that it quotes.
func (b *bot) withoutVars(ctx context.Context, t typed, refusal error) error {
	f, mask := explain(refusal), new(varmask.Mask)
	// What is refused for the same reason, as for lack of a role, is something that the command never came to.
	isNews := func(err error) bool { return err != nil && explain(err).Cause != f.Cause }
	proposals, err := b.addSubject(ctx, mask, t.subject)
	if isNews(err) {
		return err
	}
	var projects []*deployv1.GetProjectRequest
	for _, p := range proposals {
		projects = append(projects, &deployv1.GetProjectRequest{Org: p.GetOrg(), Name: p.GetProject()})
	}
	for _, name := range t.projects() {
		projects = append(projects, &deployv1.GetProjectRequest{Org: t.org, Name: name})
	}
	for _, req := range projects {
		res, err := b.api.projects.GetProject(ctx, req)
		if isNews(err) {
			return err
		}
		if err := b.addProject(ctx, mask, res.GetProject()); err != nil {
			return err
		}
	}
	for name, value := range t.vars {
		mask.Add(name, value)
	}
	if f.Cause == fault.StaleRevision && len(proposals) > 0 {
		return fault.New(f.Cause, "%s is stale: %s", t.subject, varmask.Stale).WithHint("%s", mask.Hide(f.Hint))
	}
	return fault.New(f.Cause, "%s", mask.Hide(f.Message)).WithHint("%s", mask.Hide(f.Hint))
}

// addSubject hides the vars of a proposal, or of a train's members, and returns those proposals.
func (b *bot) addSubject(ctx context.Context, mask *varmask.Mask, subject string) ([]*deployv1.Proposal, error) {
	if !id.IsTrain(subject) {
		p, err := b.addProposal(ctx, mask, subject)
		if p == nil {
			return nil, err
		}
		return []*deployv1.Proposal{p}, err
	}
	t, err := b.api.getTrain(ctx, subject)
	if err != nil {
		return nil, err
	}
	members := present.SeenMembers(t)
	err = b.addMembers(ctx, mask, members)
	spareNames(mask, members...)
	return members, err
}
