package feed

import (
	"context"

	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/varmask"
	"github.com/countersign-deploy/countersign/store"
)

// varMask hides the vars of the revision that a receipt is about, if it is about one.
func (s *Service) varMask(ctx context.Context, r ledger.Receipt) (*varmask.Mask, error) {
	if r.Digest == "" {
		return varmask.NoRevision(), nil
	}
	rev, err := s.store.Revision(ctx, r.Digest)
	if store.IsMissing(err) {
		return varmask.UnknownRevision(), nil // a refusal or a node may name any digest
	}
	if err != nil {
		return nil, err
	}
	mask := new(varmask.Mask)
	for name, value := range rev.Vars.Merged(nil) {
		mask.AddJSON(name, value)
	}
	names := []string{rev.Org, rev.Project}
	for _, target := range rev.Chosen.List {
		names = append(names, target.Name)
		for name, value := range target.Vars {
			mask.AddJSON(name, value)
		}
	}
	mask.Spare(append(names, r.Version)...)
	return mask, nil
}
