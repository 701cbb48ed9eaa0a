package reconcile

import (
	"context"
	"slices"

	"github.com/countersign-deploy/countersign/internal/app/registry"
	"github.com/countersign-deploy/countersign/internal/app/source"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/netguard"
	"github.com/countersign-deploy/countersign/internal/model/plan"
)

// isConfined reports whether a plan is for a commit that anyone may have written. Its author must not choose whom the
// server calls, or what the project's credentials are used on. It may be called on nil.
func (p *preview) isConfined() bool {
	return p != nil && p.Standing != "" && p.Standing != source.Deployable
}

// mayAskRegistry is false for an image of a confined plan, unless the running revision has one from that repository.
func (r *resolution) mayAskRegistry(reference string) bool {
	if !r.preview.isConfined() {
		return true
	}
	if r.running != nil && slices.ContainsFunc(needsOf(r.running.Images), func(used plan.Base) bool {
		return used.Digest != "" && registry.SameRepository(used.Reference, reference)
	}) {
		return true
	}
	r.preview.unresolved = append(r.preview.unresolved, reference)
	return false
}

// fetchForPlan reads the app's own repository, or an action's. The app's own is always read first, and tells whether
// the plan is confined.
func (r *resolution) fetchForPlan(ctx context.Context, req source.Request) (*source.Snapshot, error) {
	p := r.preview
	if req.Borrows && p.isConfined() {
		uses, err := r.deployedUses(ctx, req.Repository)
		if err != nil {
			return nil, err
		}
		if len(uses) == 0 {
			return nil, source.NotFetched(req.Repository)
		}
	}
	submodules, known := p.submodules[req.Repository]
	req.Preview = &source.Preview{Target: r.project.Ref, Confined: p.isConfined(), Submodules: submodules}
	snapshot, err := r.fetchGuarded(ctx, req)
	// Few apps have a submodule, so those of the running revision are looked up only once one has been refused.
	if fault.Is(err, fault.NotFetched) && !known {
		if p.submodules[req.Repository], err = r.deployedSubmodules(ctx, req.Repository); err != nil {
			return nil, err
		}
		return r.fetchForPlan(ctx, req)
	}
	if err != nil {
		return nil, err
	}
	p.fetched = append(p.fetched, snapshot)
	if req.Borrows {
		return snapshot, nil
	}
	// A ref may move between two readings. What was confined stays so.
	if p.isConfined() {
		snapshot.Previewed.Standing = p.Standing
	}
	p.Previewed = snapshot.Previewed
	return snapshot, nil
}

// deployedUses returns what the running revision took from a repository.
func (r *resolution) deployedUses(ctx context.Context, repository string) ([]source.Request, error) {
	if r.running != nil && r.preview.deployed == nil {
		files, err := r.store.Release(ctx, r.running.Release)
		if err != nil {
			return nil, err
		}
		_, r.preview.deployed = r.usesOf(ctx, r.running, files)
	}
	return slices.DeleteFunc(slices.Clone(r.preview.deployed), func(use source.Request) bool {
		return use.Repository != repository
	}), nil
}

func (r *resolution) deployedSubmodules(ctx context.Context, repository string) (all []source.Submodule, err error) {
	uses, err := r.deployedUses(ctx, repository)
	if err != nil {
		return nil, err
	}
	for _, req := range uses {
		err := r.guarded(ctx, func(guard netguard.Guard) error {
			req.Credentials, req.Guard = r.credentials, guard
			found, err := r.git.Submodules(ctx, req)
			all = append(all, found...)
			return err
		})
		// A commit that history has lost vouches for no submodule.
		if err != nil && !fault.Is(err, fault.UnknownRef) {
			return nil, err
		}
	}
	return all, nil
}
