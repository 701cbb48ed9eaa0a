package stack

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/disk"
	"github.com/countersign-deploy/countersign/internal/model/plan"
)

// stagedRelease is the copy in which Compose reads its files, so it has the imported ones too.
func (d Deployment) stagedRelease() string { return filepath.Join(d.stagingDir(), "release") }

// stagedContexts is a copy without those, for builds. A COPY would otherwise put them in an image.
func (d Deployment) stagedContexts() string { return filepath.Join(d.stagingDir(), "contexts") }

func (d Deployment) exportForStaging() error {
	if err := d.Export(d.stagedRelease()); err != nil || len(d.Stack.Imports) == 0 {
		return err
	}
	if slices.ContainsFunc(d.Images, func(image plan.Image) bool { return image.Build != "" }) {
		if err := d.Export(d.stagedContexts()); err != nil {
			return err
		}
	}
	return d.ExportImports(d.stagedRelease())
}

// moveAwayFromImports points a build at the copy that has no imported file. It returns the settings that say so,
// but for the additional contexts, which pinBuild writes.
func (d Deployment) moveAwayFromImports(b *builder) (settings []string) {
	if len(d.Stack.Imports) == 0 {
		return nil
	}
	move := func(path string) string {
		if !disk.Within(path, d.stagedRelease()) {
			return path
		}
		return d.stagedContexts() + strings.TrimPrefix(path, d.stagedRelease())
	}
	for name, path := range b.Build.Contexts {
		b.Build.Contexts[name] = move(path)
	}
	b.Build.Context = move(b.Build.Context)
	return []string{"context: " + quote(b.Build.Context)}
}

// forgetImportedVariables deletes the file that took an imported .env to Compose, which would outlast that import.
func (d Deployment) forgetImportedVariables() {
	if _, isImported := d.Imported(filepath.Join(d.AppPath, ".env")); isImported {
		_ = os.Remove(filepath.Join(d.WorkDir, envFileName)) // only root can read what stays
	}
}

// shareImports lets containers read the imported files that they mount. The closed folder keeps out the node's other
// users. A file that only its owner could read stays so if it can, since programs such as ssh refuse a key that is open.
func (d Deployment) shareImports(ctx context.Context, cfg config) error {
	for _, imported := range d.Stack.Imports {
		services := d.Stack.Mounting(imported.Path)
		if len(services) == 0 {
			continue
		}
		owner := imported.Owner
		if owner != nil && slices.ContainsFunc(services, func(s string) bool { return !d.readsFilesOf(ctx, s, cfg.Services[s], *owner) }) {
			owner = nil
		}
		if err := d.share(imported.Path, owner); err != nil {
			return fmt.Errorf("let containers read the imported file %s: %w", imported.Path, err)
		}
	}
	return nil
}

// readsFilesOf reports whether a service starts as that user, or as a root who may read any file.
func (d Deployment) readsFilesOf(ctx context.Context, name string, service serviceConfig, uid int) bool {
	user := service.User
	if user == "" {
		described, err := d.ask(ctx, "image", "inspect", "--format", "{{json .Config}}", "--", d.imageOf(name))
		var image struct{ User string }
		if err != nil || json.Unmarshal([]byte(described), &image) != nil {
			return false
		}
		user = image.User
	}
	if user, _, _ = strings.Cut(user, ":"); user != "" && user != "root" && user != "0" {
		return user == strconv.Itoa(uid)
	}
	return uid == 0 || len(service.CapDrop) == 0
}

// share gives a file to its owner alone or, with none, opens it to all.
func (d Deployment) share(path string, owner *int) error {
	root, err := os.OpenRoot(d.Root)
	if err != nil {
		return err
	}
	defer root.Close()
	info, err := root.Lstat(path)
	if err != nil || !info.Mode().IsRegular() {
		return err // a link is the app's own doing
	}
	// Through the open file, whose name a container could swap for a link.
	f, err := disk.OpenSame(root.OpenFile, path, info)
	if err != nil {
		return err
	}
	defer f.Close()
	mode := fs.FileMode(0o644)
	// An agent that is not root cannot give a file away.
	if owner != nil && f.Chown(*owner, -1) == nil {
		mode = 0o600
	}
	if mode = disk.WithExecutable(mode, info.Mode()&0o100 != 0); mode == info.Mode().Perm() {
		return nil
	}
	return f.Chmod(mode)
}
