package feed

import (
	"context"
	"slices"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/backend/webhook"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/varmask"
	"github.com/countersign-deploy/countersign/store"
)

// background finds what a chat's message needs that is not in its receipt.
func (s *Service) background(ctx context.Context, r ledger.Receipt) (webhook.Background, error) {
	proposals, err := s.proposalsOf(ctx, r)
	b := webhook.Background{Mask: varmask.NoRevision(), Proposals: proposals}
	if err != nil || r.Digest == "" {
		return b, err
	}
	rev, err := s.store.Revision(ctx, r.Digest)
	if store.IsMissing(err) {
		b.Mask = varmask.UnknownRevision() // a refusal or a node may name any digest
		return b, nil
	}
	if err != nil {
		return b, err
	}
	// What an operation's tasks print comes from the vars of the revisions that it runs from.
	revs := []*store.Revision{rev}
	for _, target := range rev.Chosen.List {
		if target.Installed == "" || slices.ContainsFunc(revs, func(r *store.Revision) bool { return r.Digest == target.Installed }) {
			continue
		}
		installed, err := s.store.Revision(ctx, target.Installed)
		if err != nil {
			return b, err
		}
		revs = append(revs, installed)
	}
	b.Mask = varMask(revs)
	// A node may also name another project's revision.
	project, err := s.store.Read().GetProject(ctx, r.Org, r.Project)
	if store.IsMissing(err) {
		return b, nil
	}
	if rev.Org == project.Org && rev.Project == project.OriginalName {
		b.Version = rev.Version
	}
	return b, err
}

func (s *Service) proposalsOf(ctx context.Context, r ledger.Receipt) (all []webhook.Proposal, _ error) {
	add := func(p db.Proposal, project db.Project) {
		if project.Org == r.Org {
			all = append(all, webhook.Proposal{
				Project: project.Name, Version: p.Version, Commit: p.Commit,
				Requester: string(p.Requester), Approvers: p.Approvers,
			})
		}
	}
	switch {
	case r.Proposal != "":
		row, err := s.store.Read().GetProposal(ctx, r.Proposal)
		if store.IsMissing(err) {
			return nil, nil
		}
		add(row.Proposal, row.Project)
		return all, err
	case r.Train != "":
		rows, err := s.store.Read().TrainMembers(ctx, []string{string(r.Train)})
		for _, row := range rows {
			add(row.Proposal, row.Project)
		}
		return all, err
	}
	return nil, nil
}

// varMask hides the vars of revisions.
func varMask(revs []*store.Revision) *varmask.Mask {
	mask := new(varmask.Mask)
	var names []string
	for _, rev := range revs {
		for name, value := range rev.Vars.Merged(nil) {
			mask.AddJSON(name, value)
		}
		names = append(names, rev.Org, rev.Project, rev.Version)
		for _, target := range rev.Chosen.List {
			names = append(names, target.Name)
			for name, value := range target.Vars {
				mask.AddJSON(name, value)
			}
		}
	}
	mask.Spare(names...)
	return mask
}
