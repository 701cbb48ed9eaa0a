package evaluate

import (
	"context"
	"slices"

	"github.com/countersign-deploy/countersign/internal/app/manifest"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/worker"
	"github.com/countersign-deploy/countersign/internal/host/task"
	"github.com/countersign-deploy/countersign/internal/model/facts"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/release"
	"github.com/countersign-deploy/countersign/internal/model/revision"
)

// maxDownloads keeps a proposal, and each receipt that lists its artifacts, within one message.
const maxDownloads = 5000

var listDownloads = worker.Method[downloadsRequest, revision.Uses]{Name: "downloads"}

type downloadsRequest struct {
	Revision revision.Revision
	Targets  []revision.Target
	Facts    map[id.Node]facts.Facts
	// With NeedsEvidence, a download is doubtful unless its step is among those that are Done.
	NeedsEvidence bool
	Done          map[digest.Digest]bool
}

// Artifacts returns what a revision has its targets fetch or build, given the facts that those last reported.
func (s *Session) Artifacts(
	ctx context.Context, rev revision.Revision, targets []revision.Target, known map[id.Node]facts.Facts,
) (revision.Uses, error) {
	return s.artifacts(ctx, downloadsRequest{Revision: rev, Targets: targets, Facts: known})
}

// ArtifactsRun is Artifacts for a revision that was deployed. What the evidence does not show to have run is doubtful.
// So facts that have changed since can make a download doubtful, and cannot make one count as having run.
func (s *Session) ArtifactsRun(
	ctx context.Context, rev revision.Revision, targets []revision.Target, known map[id.Node]facts.Facts,
	evidence plan.Evidence,
) (revision.Uses, error) {
	uses, err := s.artifacts(ctx, downloadsRequest{
		Revision: rev, Targets: targets, Facts: known, NeedsEvidence: true, Done: evidence.Downloaded(),
	})
	missedStack := evidence.MissedStack()
	for i, use := range uses {
		if use.Kind != revision.DownloadArtifact {
			uses[i].Doubtful = missedStack
		}
	}
	return uses, err
}

func (s *Session) artifacts(ctx context.Context, req downloadsRequest) (revision.Uses, error) {
	rev := req.Revision
	if rev.Kind == revision.Stop {
		return nil, nil
	}
	uses := revision.ImageUses(rev.Images)
	if len(downloadsOf(rev)) == 0 {
		return uses, nil
	}
	fetched, err := call(ctx, s, listDownloads, subject{rev.Source.Path, len(req.Targets), req}, req)
	return append(uses, fetched...), err
}

func downloadsOf(rev revision.Revision) []plan.Task {
	if rev.Kind == revision.Apply {
		return task.Downloads(slices.Concat(rev.Plan.Tasks, rev.Plan.Phases()))
	}
	return task.Downloads(rev.Plan.Tasks)
}

func downloads(_ context.Context, req downloadsRequest) (uses revision.Uses, err error) {
	rev := req.Revision
	// A download names no file of the release.
	app, tasks := task.AppOf(rev, release.Tree{}), downloadsOf(rev)
	app.Reading = worker.At
	listed := map[revision.Use]bool{}
	for _, t := range req.Targets {
		for i := 0; i < len(tasks) && t.Action != revision.ActionStop; i++ {
			fetched, err := app.Fetches(tasks[i], task.NodeOf(rev, t, req.Facts[t.ID]))
			if err != nil {
				return nil, manifest.OnNode(t.Name, err)
			}
			for _, use := range fetched {
				if req.NeedsEvidence {
					use.Doubtful = !req.Done[use.Step]
				}
				key := use.Identity()
				if key.Doubtful = use.Doubtful; !listed[key] {
					listed[key], uses = true, append(uses, use)
				}
			}
		}
		if len(uses) > maxDownloads {
			return nil, fault.New(fault.InvalidApp, "its nodes download more than %d different files", maxDownloads)
		}
	}
	return uses, nil
}
