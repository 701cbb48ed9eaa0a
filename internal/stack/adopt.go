package stack

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// refuseToStrandData looks at a stack that was started from another folder. Its
// ./data is not our ./data, and the app would come up empty.
func (d Deployment) refuseToStrandData(running []container) error {
	for _, s := range d.Stack.Services {
		for _, c := range ofService(running, s.Name) {
			if c.Config.Labels[workingDirLabel] == filepath.Join(d.Root, d.AppPath) {
				continue
			}
			for _, old := range c.Mounts {
				i := slices.IndexFunc(s.Mounts, func(m Mount) bool { return path.Clean(m.Target) == path.Clean(old.Destination) })
				if i < 0 || old.Type != "bind" {
					continue
				}
				source := s.Mounts[i].Source
				ours := filepath.Join(d.Root, source)
				if example := d.ownFile(old.Source, source); example != "" && d.ownFile(ours, source) == "" {
					return fmt.Errorf("service %s now mounts %s, which has data that git does not (%s), and would get %s, which has none: "+
						"stop the stack, copy or move the data there, and deploy again", s.Name, old.Source, example, ours)
				}
			}
		}
	}
	return nil
}

// ownFile names a file under dir that the release does not have under source, or returns "". What cannot be read counts.
func (d Deployment) ownFile(dir, source string) (found string) {
	info, err := os.Stat(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist) || (err == nil && !info.IsDir() && d.InRelease(source)):
		return ""
	case err != nil || !info.IsDir():
		return filepath.Base(dir)
	}
	_ = fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err == nil && entry.Name() == ".git" && entry.IsDir():
			return fs.SkipDir
		case err != nil || (!entry.IsDir() && !d.InRelease(path.Join(source, name))):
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
