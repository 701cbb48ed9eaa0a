package reconcile

import (
	"context"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/countersign-deploy/countersign/internal/app/source"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/model/release"
	"github.com/countersign-deploy/countersign/internal/server/propose"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// preview is what a plan adds to a resolution. A resolution that has one stores nothing, and uses no key of a secret.
type preview struct {
	// Previewed is empty until git has been asked. It is not asked for a release that is reused from stored content.
	source.Previewed
	// fetched stand in for a stored release, so they stay open until the plan is drawn up.
	fetched []*source.Snapshot
	roots   []string
	// deployed is what the running revision took from git. It is read when it is first needed.
	deployed []source.Request
	// submodules are those that the running revision uses, by the repository that they were read for.
	submodules map[string][]source.Submodule
	// unresolved are the references of the images that no registry was asked for.
	unresolved []string
	// unstored are the plans of the earlier members of its train.
	unstored []*store.Revision
}

var standings = map[source.Standing]deployv1.Standing{
	source.RefNotAllowed: deployv1.Standing_STANDING_REF_NOT_ALLOWED,
	source.Unsigned:      deployv1.Standing_STANDING_UNSIGNED,
	source.Unmerged:      deployv1.Standing_STANDING_UNMERGED,
}

// Plan resolves an intent as Prepare does, also for a commit that the project may not deploy. It stores nothing and
// opens no secret. For such a commit, or one that is on no branch or tag, it fetches only from repositories that the
// running revision uses.
//
// unstored are revisions of earlier plans, which the intent's earlier_members may name.
func (s *Service) Plan(
	ctx context.Context, intent *deployv1.ReconcileIntent, unstored ...*store.Revision,
) (propose.Preview, error) {
	r, err := s.begin(ctx, intent)
	if err != nil {
		return propose.Preview{}, err
	}
	if isOperation(r.intent) {
		return propose.Preview{}, fault.New(fault.InvalidArgument, "a runbook and a restart have no plan")
	}
	asked := proto.CloneOf(r.intent)
	r.preview = &preview{submodules: map[string][]source.Submodule{}, unstored: unstored}
	defer func() { closeAll(r.preview.fetched) }()
	prepared, err := r.prepare(ctx)
	if err != nil {
		return propose.Preview{}, err
	}
	asked.Kind = r.intent.GetKind()
	plan := &deployv1.Plan{
		Intent: asked, Commit: prepared.GetCommit(), Nodes: prepared.GetNodes(),
		Standing: deployv1.Standing_STANDING_DEPLOYABLE, Digest: prepared.GetDigest(),
		Review: prepared.GetReview(), Widening: prepared.GetWidening(),
		Version: prepared.GetVersion(), Artifacts: prepared.GetArtifacts(),
		AnyNode:            r.result.Placement.Any,
		TouchesApp:         r.preview.Touches,
		DiffersFromRunning: r.running == nil || r.running.Release != r.result.Release,
		Paths:              source.Covered(r.preview.roots, r.files.Files),
		BorrowedFiles:      r.preview.borrowed(prepared.GetReview().GetFiles()),
	}
	if r.preview.isConfined() {
		plan.Standing, plan.Digest = standings[r.preview.Standing], ""
		r.preview.markUnresolved(plan)
	}
	return propose.Preview{Plan: plan, Prepared: prepared, Revision: &r.result}, nil
}

func closeAll(snapshots []*source.Snapshot) {
	for _, snapshot := range snapshots {
		snapshot.Close()
	}
}

func (p *preview) borrowed(files []*deployv1.FileChange) (paths []string) {
	for _, f := range files {
		if !release.IsOwn(f.GetPath()) || release.Within(f.GetPath(), p.Borrowed) {
			paths = append(paths, f.GetPath())
		}
	}
	return paths
}

// markUnresolved keeps an image that was not looked up from passing for one that only the nodes have.
func (p *preview) markUnresolved(plan *deployv1.Plan) {
	plan.Artifacts = slices.DeleteFunc(plan.GetArtifacts(), func(a *deployv1.Artifact) bool {
		return slices.Contains(p.unresolved, a.GetName())
	})
	for _, s := range plan.GetReview().GetServices() {
		s.Unresolved = slices.Contains(p.unresolved, s.GetImage()) ||
			slices.ContainsFunc(s.GetBases(), func(base *deployv1.BaseImage) bool {
				return slices.Contains(p.unresolved, base.GetImage())
			})
	}
}
