package evaluate

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/app/action"
	"github.com/countersign-deploy/countersign/internal/app/manifest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/worker"
	"github.com/countersign-deploy/countersign/internal/base/yamlfile"
	"github.com/countersign-deploy/countersign/internal/model/peers"
	"github.com/countersign-deploy/countersign/internal/model/release"
	"github.com/countersign-deploy/countersign/internal/model/revision"
)

var (
	loadApp = worker.Method[loadRequest, loaded]{Name: "load"}

	// These stand for the functions of a manifest.Input.
	gatherOwn    = worker.Method[[]string, release.Release]{Name: "gather"}
	gatherAction = worker.Method[actionRoots, release.Release]{Name: "gather action"}
	isLocalImage = worker.Method[string, bool]{Name: "is local image"}
	findPeers    = worker.Method[manifest.PeerQuery, peers.Group]{Name: "find peers"}
)

type loadRequest struct {
	Input manifest.Input
	Draft draft
	// KnowsImages is set if the input has IsLocalImage.
	KnowsImages bool
	// KnowsPeers is set if it has Peers.
	KnowsPeers bool
	// Scratch is a folder that the parent deletes, as a killed child could not.
	Scratch string
}

type loaded struct {
	// App is nil beside an error.
	App    *manifest.App
	Places []yamlfile.Place
	Draft  draft
}

// draft is how far a release.Draft has grown.
type draft struct {
	Roots   []string
	Listing release.Release
}

type actionRoots struct {
	Pin   action.Pin
	Roots []string
}

// Load is manifest.Load, for an app at a commit. Of the app's own repository, the draft must cover the app's folder
// and nothing else yet. Afterwards it has all that the app uses, and cannot grow further.
func (s *Session) Load(ctx context.Context, commit string, in manifest.Input) (manifest.App, error) {
	scratch, err := s.evaluator.newScratch()
	if err != nil {
		return manifest.App{}, fault.NameFullDisk(err)
	}
	defer os.RemoveAll(scratch)
	files := newLender()
	defer files.close()

	req := loadRequest{Input: in, Draft: draft{in.Draft.Roots, files.lend(in.Draft.Tree)}, KnowsImages: in.IsLocalImage != nil, Scratch: scratch}
	req.KnowsPeers = in.Peers != nil
	about := subject{path: in.Draft.Roots[0], nodes: len(in.Nodes), inputs: []any{commit, in, req.Draft}}
	out, err := call(ctx, s, loadApp, about, req,
		files.handler(),
		gatherOwn.Handle(func(_ context.Context, roots []string) (release.Release, error) {
			tree, err := in.Draft.Gather(roots)
			return files.lend(tree), err
		}),
		gatherAction.Handle(func(ctx context.Context, wanted actionRoots) (release.Release, error) {
			tree, err := in.Action(ctx, wanted.Pin, wanted.Roots)
			return files.lend(tree), err
		}),
		findPeers.Handle(func(_ context.Context, q manifest.PeerQuery) (peers.Group, error) { return in.Peers(q) }),
		isLocalImage.Handle(func(_ context.Context, reference string) (bool, error) { return in.IsLocalImage(reference), nil }),
	)
	if out.Draft.Roots != nil {
		in.Draft.Roots, in.Draft.Tree = out.Draft.Roots, release.Tree{Release: out.Draft.Listing, Copy: files.copy}
	}
	if err != nil {
		return manifest.App{}, err
	}
	out.App.Plan.SetPlaces(out.Places)
	return *out.App, nil
}

func (e *Evaluator) newScratch() (string, error) {
	dir, err := filepath.Abs(e.scratch)
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	return os.MkdirTemp(dir, string(program))
}

// sweepScratch deletes what a server that was killed has left of the apps that it was loading.
func sweepScratch(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), string(program)) {
			_ = os.RemoveAll(filepath.Join(dir, entry.Name()))
		}
	}
}

func load(ctx context.Context, req loadRequest) (loaded, error) {
	if err := os.Setenv("TMPDIR", req.Scratch); err != nil {
		return loaded{}, err
	}
	in := req.Input
	in.Reading = worker.At
	in.Draft = &release.Draft{Gather: func(roots []string) (release.Tree, error) {
		if slices.Equal(roots, req.Draft.Roots) {
			return borrowed(req.Draft.Listing), nil
		}
		listing, err := gatherOwn.Ask(roots)
		return borrowed(listing), err
	}}
	in.Action = func(_ context.Context, pin action.Pin, roots []string) (release.Tree, error) {
		listing, err := gatherAction.Ask(actionRoots{pin, roots})
		return borrowed(listing), err
	}
	if req.KnowsPeers {
		in.Peers = findPeers.Ask
	}
	if req.KnowsImages {
		in.IsLocalImage = func(reference string) bool {
			isLocal, _ := isLocalImage.Ask(reference) // its handler cannot fail
			return isLocal
		}
	}
	if err := in.Draft.Need(req.Draft.Roots...); err != nil {
		return loaded{}, err
	}
	app, err := manifest.Load(ctx, in)
	out := loaded{Draft: draft{in.Draft.Roots, in.Draft.Release}}
	if err != nil {
		return out, fault.NameFullDisk(err)
	}
	// Aliases and actions can make a plan far larger than its files, so it is refused before the server loads it.
	if _, err := (revision.Revision{Plan: app.Plan, Vars: app.Vars}).EncodeWithinLimit(); err != nil {
		return out, err
	}
	out.App, out.Places = &app, app.Plan.Places()
	return out, nil
}
