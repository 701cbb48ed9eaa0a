package source

import (
	"context"
	"errors"
	"fmt"
	"path"

	"github.com/go-git/go-git/v5/config"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
)

const maxSubmoduleDepth = 8

// submodule opens the submodule at a path, at its pinned commit. It is an error to lack that commit: an empty folder is never shipped.
func (w *visitor) submodule(ctx context.Context, outer *module, at string, pinned plumbing.Hash) (*module, error) {
	sub, err := w.openSubmodule(ctx, outer, at, pinned)
	if f, ours := errors.AsType[*fault.Error](err); ours {
		f.Message = fmt.Sprintf("submodule %s: %s", at, f.Message)
	}
	return sub, err
}

func (w *visitor) openSubmodule(ctx context.Context, outer *module, at string, pinned plumbing.Hash) (*module, error) {
	if outer.depth == maxSubmoduleDepth {
		return nil, fault.New(fault.InvalidApp, "submodules are nested more than %d deep", maxSubmoduleDepth)
	}
	url, err := outer.submoduleURL(at)
	if err != nil {
		return nil, err
	}
	a, err := outer.repo.address.submodule(url, w.Credentials)
	if err != nil {
		return nil, err
	}
	wanted := Submodule{Path: at, Repository: a.text}
	if err := w.mayOpen(wanted); err != nil {
		return nil, err
	}
	w.submodules = append(w.submodules, wanted)
	sub := newModule(at, outer.depth+1)
	if sub.repo, err = w.open(ctx, a); err != nil {
		return nil, err
	}
	if !sub.repo.has(pinned) {
		if err := sub.repo.fetchAll(ctx); err != nil {
			return nil, err
		}
	}
	// Some servers hand out a commit that is on no branch.
	if !sub.repo.has(pinned) && (sub.repo.fetch(ctx, pinned.String()) != nil || !sub.repo.has(pinned)) {
		return nil, fault.New(fault.InvalidApp, "%s does not have the pinned commit %s", a.text, text.ShortCommit(pinned.String())).WithHint("Push that commit.")
	}
	sub.commit, err = sub.repo.peel(pinned)
	return sub, err
}

func readModules(commit *object.Commit) (*config.Modules, error) {
	var content string
	file, err := commit.File(".gitmodules")
	if err == nil {
		content, err = file.Contents()
	}
	if err != nil && !errors.Is(err, object.ErrFileNotFound) {
		return nil, err
	}
	modules := config.NewModules()
	if err := modules.Unmarshal([]byte(content)); err != nil {
		return nil, fault.New(fault.InvalidApp, ".gitmodules cannot be read: %v", err)
	}
	return modules, nil
}

func (m *module) submoduleURL(at string) (string, error) {
	modules, err := readModules(m.commit)
	if err != nil {
		return "", err
	}
	for _, name := range text.Keys(modules.Submodules) {
		if sub := modules.Submodules[name]; path.Join(m.at, sub.Path) == at {
			return sub.URL, nil
		}
	}
	return "", fault.New(fault.InvalidApp, ".gitmodules does not say where it comes from").WithHint("Add it with git submodule add, or commit its files instead.")
}
