package agent

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/disk"
	"github.com/countersign-deploy/countersign/internal/host/checkout"
	"github.com/countersign-deploy/countersign/internal/host/engine"
	"github.com/countersign-deploy/countersign/internal/host/task"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// keptReleases is how many successful releases keep their files and images, besides the one that is installed.
const keptReleases = 3

const keptFile = "kept.json"

// loadOrder returns the zero order, which has no tasks, if there is no such file. The host may have been another node then.
func loadOrder(file string) (order, error) { return loadOrderLike(order{}, file) }

// loadOrderLike does not decode the revision again if the file has the call of an order that has been loaded.
func loadOrderLike(loaded order, file string) (order, error) {
	encoded, err := disk.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return order{}, nil
	}
	var call deployv1.Call
	if err := errors.Join(err, proto.Unmarshal(encoded, &call)); err != nil {
		return order{}, fmt.Errorf("cannot tell what is installed: %w", err)
	}
	if loaded.sound && proto.Equal(loaded.call, &call) {
		return loaded, nil
	}
	o, err := readOrder(&call)
	o.call, o.sound = &call, err == nil
	return o, err
}

// noteInstalled keeps the call whose release is in the app's folder.
func (r *run) noteInstalled() error {
	encoded, err := proto.Marshal(r.journal.call)
	if err == nil {
		err = disk.WriteFile(r.dir.installedFile(r.folder()), encoded, 0o600)
	}
	r.hasInstalled = err == nil
	return err
}

func (r *run) installed() (order, error) {
	if r.hasInstalled {
		return r.order, nil
	}
	return loadOrder(r.dir.installedFile(r.folder()))
}

// settle makes a successful apply what the host is checked against, and notes a successful stop.
func (r *run) settle() error {
	if r.dryRun() || r.onlyUndoes || (r.action != revision.ActionApply && r.action != revision.ActionStop) {
		return nil
	}
	if err := r.unsettle(); err != nil {
		return err
	}
	if r.action == revision.ActionStop {
		r.reports.observeForOutcome(r.order, func(seen *observation) { seen.health = "" }) // a later deploy inherits no trouble
		return r.noteStopped()
	}
	applied, err := r.installed()
	if err != nil {
		return err
	}
	health, reason := r.healthAfterApply()
	r.reports.observeForOutcome(applied, func(seen *observation) {
		seen.drift, seen.health, seen.healthReason = new(deployv1.DriftReport), health, reason
	})
	if err := os.Link(r.dir.installedFile(r.project), r.dir.settledFile(r.project)); err != nil {
		return err
	}
	// This also makes durable what the end of the run has placed there: the kept releases, and what the project owns.
	return disk.SyncDir(r.dir.work(r.project))
}

// keepSettled follows an apply that failed and changed nothing, as when only its health checks failed.
// The node then still has the revision that it had, and goes on reporting and watching that.
func (r *run) keepSettled() error {
	if r.dryRun() || r.action != revision.ActionApply {
		return nil
	}
	settled, err := os.ReadFile(r.dir.settledFile(r.project))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	if installed, _ := os.ReadFile(r.dir.installedFile(r.project)); bytes.Equal(installed, settled) {
		return nil
	}
	return disk.WriteFile(r.dir.installedFile(r.project), settled, 0o600)
}

func (r *run) noteStopped() error {
	if _, err := os.Lstat(r.dir.installedFile(r.project)); errors.Is(err, fs.ErrNotExist) {
		return nil // the node never got the app
	}
	return disk.WriteFile(r.dir.stoppedFile(r.project), nil, 0o600)
}

// unsettle comes before the first change: the app is then neither applied nor stopped.
func (r *run) unsettle() error {
	if err := os.RemoveAll(r.dir.stoppedFile(r.folder())); err != nil {
		return err
	}
	return os.RemoveAll(r.dir.settledFile(r.folder()))
}

// kept is a release that a rollback may need.
type kept struct {
	Release digest.Digest `json:"release"`
	Images  []string      `json:"images"`
	// Imports are the digests of the ciphertexts that go with it.
	Imports []digest.Digest `json:"imports,omitempty"`
}

func keptOf(o order, host task.Host) kept {
	k := kept{Release: o.revision.Release}
	for _, imported := range o.revision.Plan.Imports() {
		k.Imports = append(k.Imports, imported.Digest)
	}
	if s := o.revision.Plan.Runs(); s != nil {
		for _, image := range o.revision.Images {
			k.Images = append(k.Images, image.NameIn(host.Site.NameOf(*s)))
			for _, base := range image.Bases {
				k.Images = append(k.Images, base.Name())
			}
		}
	}
	return k
}

// pruneAfterRun prunes old files and images, after a failed run too. Its own failure does not fail the run.
func (r *run) pruneAfterRun(ctx context.Context, host task.Host, succeeded bool) {
	if ctx.Err() != nil {
		return
	}
	if err := r.prune(ctx, host, succeeded && !r.dryRun() && r.action != revision.ActionUndo && !r.onlyUndoes); err != nil {
		r.log.WarnContext(ctx, "cannot prune old releases", "project", r.project, "error", err)
	}
}

func (r *run) prune(ctx context.Context, host task.Host, succeeded bool) error {
	file := filepath.Join(r.dir.work(r.folder()), keptFile)
	keep, _ := disk.ReadJSON[[]kept](file) // at worst, a rollback fetches and pulls again
	if ours := keptOf(r.order, host); succeeded {
		keep = slices.DeleteFunc(keep, func(k kept) bool {
			return k.Release == ours.Release && slices.Equal(k.Images, ours.Images) && slices.Equal(k.Imports, ours.Imports)
		})
		keep = append([]kept{ours}, keep[:min(len(keep), keptReleases-1)]...)
		if err := disk.PlaceJSON(file, keep); err != nil {
			return err
		}
	}
	installed, err := r.installed()
	if err != nil {
		return err
	}
	var releases, ciphertexts []digest.Digest
	var images []string
	for _, k := range append(keep, keptOf(installed, host)) {
		releases, images = append(releases, k.Release), append(images, k.Images...)
		ciphertexts = append(ciphertexts, k.Imports...)
	}
	if err := r.dir.pruneFileKeys(r.folder(), releases); err != nil {
		return err
	}
	if err := (checkout.Checkout{WorkDir: host.Site.WorkDir}).Prune(releases, ciphertexts...); err != nil || r.dryRun() {
		return err
	}
	host.Mark = engine.Mark(host.Mark, engine.ReleaseStep)
	return host.StackNode().PruneImages(ctx, func() []string { return append(images, r.imagesKeptByAll()...) })
}

// imagesKeptByAll is needed since another project may go back to an image that this one pulled.
func (a *agent) imagesKeptByAll() (images []string) {
	files, _ := filepath.Glob(filepath.Join(a.dir.work("*/*"), keptFile))
	for _, file := range files {
		theirs, _ := disk.ReadJSON[[]kept](file)
		for _, k := range theirs {
			images = append(images, k.Images...)
		}
	}
	return images
}
