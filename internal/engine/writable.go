package engine

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/countersign-deploy/countersign/internal/checkout"
	"github.com/countersign-deploy/countersign/internal/disk"
	"github.com/countersign-deploy/countersign/internal/release"
	"github.com/countersign-deploy/countersign/internal/stack"
)

// appsShare leaves to the app the files that its containers could write to, unless the node would run or obey
// them. It remembers every mount that was ever writable: the data is still there while its service is off.
func appsShare(s *stack.Stack, workDir string) (func(release.File) checkout.Claim, error) {
	file := filepath.Join(workDir, "writable.json")
	before, err := disk.ReadJSON[[]string](file)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	writable, readOnly := s.Mounted(true), s.Mounted(false)
	ever := slices.Compact(slices.Sorted(slices.Values(slices.Concat(before, writable))))
	if err == nil && len(ever) > len(before) {
		err = disk.WriteJSON(file, ever)
	}
	return func(f release.File) checkout.Claim {
		switch {
		case !release.Within(f.Path, ever):
			return checkout.Restore
		case s == nil || f.Mode != release.Regular || slices.Contains(s.Inputs, f.Path),
			release.Within(f.Path, readOnly) && !release.Within(f.Path, writable):
			return checkout.SaveAndRestore
		}
		return checkout.Leave
	}, err
}
