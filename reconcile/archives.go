package reconcile

import (
	"context"
	"net/http"
	"os"
	"time"

	"github.com/countersign-deploy/countersign/internal/app/action"
	"github.com/countersign-deploy/countersign/internal/app/source"
	"github.com/countersign-deploy/countersign/internal/base/netguard"
	"github.com/countersign-deploy/countersign/internal/model/release"
)

const archiveTimeout = 5 * time.Minute

// gatherArchive reads a pinned role or collection from its archive, unless the running revision has those files.
func (s *sourcing) gatherArchive(ctx context.Context, pin action.Pin, roots []string) (release.Tree, error) {
	if tree, has, err := s.runningArchive(ctx, pin, roots); has || err != nil {
		return tree, err
	}
	if s.preview.isConfined() {
		return release.Tree{}, source.NotFetched(pin.URL)
	}
	// The file has no name, so it goes with the tree that reads it, or with a crash.
	file, err := os.CreateTemp("", "archive")
	if err != nil {
		return release.Tree{}, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return release.Tree{}, err
	}
	if err := s.guarded(ctx, func(guard netguard.Guard) error {
		transport := guard.Transport(nil)
		defer transport.CloseIdleConnections()
		_, err := action.Download(ctx, &http.Client{Transport: transport, Timeout: archiveTimeout}, pin, file)
		return err
	}); err != nil {
		_ = file.Close()
		return release.Tree{}, err
	}
	return action.ReadArchive(pin, file, roots)
}

// runningArchive relies on this: the same parts of an archive are asked for each time, all at once.
func (s *sourcing) runningArchive(ctx context.Context, pin action.Pin, roots []string) (tree release.Tree, has bool, err error) {
	if s.running == nil {
		return tree, false, nil
	}
	if tree, err = s.store.Release(ctx, s.running.Release); err != nil {
		return tree, false, err
	}
	tree = tree.Sub(release.ActionRoot(pin.ID()))
	tree.Release, err = tree.Narrow(roots...)
	return tree, len(tree.Files) > 0, err
}
