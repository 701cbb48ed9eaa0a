package stack

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/digest"
)

// refuseToStrandData looks at a stack that was started from another folder. Its
// ./data is not our ./data, and the app would come up empty.
func (d Deployment) refuseToStrandData(running []container) error {
	for _, c := range running {
		oldDir := c.Config.Labels[workingDirLabel]
		for _, old := range c.Mounts {
			m, found := d.successor(c.service(), oldDir, old.Source, old.Destination)
			if !found || old.Type != "bind" || oldDir == d.projectDir(d.Root) {
				continue
			}
			// In a folder of our own, a file that differs is only an earlier release's.
			byContent := m.Writable && c.Config.Labels[ownerLabel] == ""
			ours := filepath.Join(d.Root, m.Source)
			if example := d.ownFile(old.Source, m.Source, byContent); example != "" && d.ownFile(ours, m.Source, byContent) == "" {
				return fmt.Errorf("service %s now mounts %s, which has data that git does not (%s), and would get %s, which has none: "+
					"stop the stack, copy or move the data there, and deploy again (or, if git's version is the right one, mount it :ro)",
					c.service(), old.Source, example, ours)
			}
		}
	}
	return nil
}

// successor finds the mount that takes an old one's place: the same relative path in any service, or the same target in that one.
func (d Deployment) successor(service, oldDir, oldSource, oldTarget string) (Mount, bool) {
	for _, s := range d.Stack.Services {
		for _, m := range s.Mounts {
			if filepath.Join(oldDir, m.Named) == oldSource || (s.Name == service && path.Clean(m.Target) == path.Clean(oldTarget)) {
				return m, true
			}
		}
	}
	return Mount{}, false
}

// ownFile names a file under dir that the release does not have under source, or returns "". What cannot be read counts.
func (d Deployment) ownFile(dir, source string, byContent bool) (found string) {
	isOwn := func(onDisk, name string) bool {
		released := d.InRelease(name)
		if released == "" || !byContent {
			return released == ""
		}
		sum, _ := digest.CopyFile(io.Discard, onDisk)
		return sum != released
	}
	info, err := os.Stat(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist) || (err == nil && !info.IsDir() && !isOwn(dir, source)):
		return ""
	case err != nil || !info.IsDir():
		return filepath.Base(dir)
	}
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err == nil && entry.Name() == ".git" && entry.IsDir():
			return fs.SkipDir
		case err != nil || (entry.Type().IsRegular() && isOwn(filepath.Join(dir, name), path.Join(source, name))):
			found = name
			return fs.SkipAll
		}
		return nil
	})
	return found
}

// reportAdoption says, whenever none of the containers is ours yet, which volumes the stack finds and which start empty.
func (d Deployment) reportAdoption(ctx context.Context, running []container) error {
	if slices.ContainsFunc(running, func(c container) bool { return c.Config.Labels[ownerLabel] != "" }) {
		return nil
	}
	if len(running) > 0 {
		d.Note("adopts the running stack " + d.NameOf(d.Stack))
	}
	listed, err := d.ask(ctx, "volume", "ls", "--quiet")
	existing := strings.Fields(listed)
	for _, v := range d.Stack.Volumes {
		switch name := d.nameOfResource(v); {
		case err != nil:
		case slices.Contains(existing, name):
			d.Note("adopts volume " + name)
		case v.External:
			return fmt.Errorf("the external volume %s does not exist on this node", name)
		default:
			d.Note("creates volume " + name)
		}
	}
	return err
}
