package engine

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/countersign-deploy/countersign/internal/base/disk"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/host/checkout"
	"github.com/countersign-deploy/countersign/internal/host/ownership"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/release"
)

// appsShare leaves to the app the files that its containers could write to, unless the node would run or obey
// them. It remembers every mount that was ever writable: the data is still there while its service is off.
func appsShare(s *plan.Stack, workDir string) (func(release.File) checkout.Claim, error) {
	before, err := readWritable(workDir)
	writable, readOnly := s.Mounted(true), s.Mounted(false)
	ever := slices.Compact(slices.Sorted(slices.Values(slices.Concat(before, writable))))
	if err == nil && len(ever) > len(before) {
		err = disk.WriteJSON(writableFile(workDir), ever)
	}
	return func(f release.File) checkout.Claim {
		switch {
		case !release.Within(f.Path, ever):
			return checkout.Restore
		case s == nil || f.Mode != release.Regular || slices.Contains(s.Inputs, f.Path) || isImportedEnvFile(s, f.Path),
			release.Within(f.Path, readOnly) && !release.Within(f.Path, writable):
			return checkout.SaveAndRestore
		}
		return checkout.Leave
	}, err
}

func writableFile(workDir string) string { return filepath.Join(workDir, "writable.json") }

func readWritable(workDir string) ([]string, error) {
	writable, err := disk.ReadNonNull[[]string](writableFile(workDir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return writable, err
}

// CheckWritable checks the list of the mounts that were ever writable.
func CheckWritable(workDir string) error {
	_, err := readWritable(workDir)
	return err
}

// FindWritable works that list out again, from the installed stack and the mounts that each service last had. A mount
// from before those is forgotten, and a deploy would write over its files. So it refuses while any such file is changed.
func FindWritable(c checkout.Checkout, installed *plan.Stack) ([]string, error) {
	record, err := ownership.Load(c.WorkDir)
	if err != nil {
		return nil, err
	}
	root, writable := disk.RealDir(c.Dir), append([]string{}, installed.Mounted(true)...)
	for _, service := range record.Stack.Services {
		for _, m := range service.Mounts {
			name, err := filepath.Rel(root, m.Storage.Path)
			if err == nil && filepath.IsLocal(name) && m.Storage.Volume == "" && !m.ReadOnly {
				writable = append(writable, name)
			}
		}
	}
	edited, err := c.Edited(release.Release{}, func(f release.File) bool {
		path := filepath.Join(root, f.Path)
		_, ofTask := record.Files[path]
		_, gone := os.Lstat(path)
		return release.Within(f.Path, writable) || ofTask || gone != nil
	})
	if err != nil {
		return nil, err
	}
	if len(edited) > 0 {
		return nil, fault.New(fault.Unwell, "cannot tell whether the changes to %s are the app's data", text.List(edited)).
			WithHint("Restore the file. Or move what has changed out of %s, and run this again.", c.Dir)
	}
	slices.Sort(writable)
	return slices.Compact(writable), nil
}
