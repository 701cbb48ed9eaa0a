// Package playbook reads an Ansible playbook at Prepare, without Ansible. It finds the files, roles and collections
// that the playbook needs, and refuses what can be seen to reach another host.
package playbook

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/app/action"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/base/yamlfile"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/release"
	"github.com/countersign-deploy/countersign/internal/model/warning"
)

// Request is an ansible task. Its paths are those of the release.
type Request struct {
	Draft *release.Draft
	// At is where the task names its playbook, and Dir is the folder of its app or action.
	At        *yamlfile.Node
	Dir, File string
	// Requirements are looked for if there are none.
	Requirements, Include []string
	// Inventory covers all that the task's inventory may come to. It is nil if one is to be looked for, and empty for none.
	Inventory *string
	// Pin returns the pin of what a requirements file asks for.
	Pin func(at *yamlfile.Node, wanted action.Wanted) (action.Pin, error)
}

// Found is a playbook, read.
type Found struct {
	plan.Playbook
	Warnings warning.List
	// VarFiles are the files and folders in which a team keeps its own values.
	VarFiles []string
}

type reader struct {
	Request
	found Found
	// top is the root of the repository that the playbook is in.
	top    string
	config config
	// seen has what was scanned, and warned the kinds of warning that were given.
	seen   map[visit]bool
	warned map[string]bool
	// fromGalaxy has the collections that are pinned by a range of versions.
	fromGalaxy map[string]bool
	// mentioned are paths outside the roots that a task may read.
	mentioned []string
	// shortNames are the modules that may be missing.
	shortNames []*yamlfile.Node
}

// Read grows the draft by all that the playbook needs.
func Read(req Request) (Found, error) {
	r, err := begin(req)
	if err != nil {
		return Found{}, err
	}
	if err := r.findInventory(); err != nil {
		return Found{}, err
	}
	if err := r.playbook(req.At, req.File); err != nil {
		return Found{}, err
	}
	if err := r.take(r.mentioned...); err != nil {
		return Found{}, err
	}
	r.warnOfShortNames()
	err = r.seal()
	return r.found, err
}

// Pin asks for the pin of each role and collection, and reads no task.
func Pin(req Request) error {
	_, err := begin(req)
	return err
}

func begin(req Request) (*reader, error) {
	r := &reader{Request: req, top: release.RootOf(req.Dir), seen: map[visit]bool{}, warned: map[string]bool{}}
	r.found.File, r.fromGalaxy = req.File, map[string]bool{}
	if err := r.take(append([]string{path.Dir(req.File)}, req.Include...)...); err != nil {
		return nil, err
	}
	if err := r.needFile(req.At, req.File); err != nil {
		return nil, err
	}
	for _, name := range req.Include {
		if !r.exists(name) {
			return nil, req.At.Errorf("include: the repository has no %s", name)
		}
	}
	if err := r.readConfig(); err != nil {
		return nil, err
	}
	return r, r.install()
}

// inside reports whether a path is in the playbook's repository.
func (r *reader) inside(name string) bool {
	return fs.ValidPath(name) && release.Within(name, []string{r.top})
}

// look makes the draft cover paths, which may not exist. It passes over those that lead out of the repository.
func (r *reader) look(names ...string) error {
	return r.Draft.Need(slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !r.inside(name) })...)
}

// take is look, and gives Ansible those that exist.
func (r *reader) take(names ...string) error {
	if err := r.look(names...); err != nil {
		return err
	}
	for _, name := range names {
		if r.exists(name) && !release.Within(name, r.found.Roots) {
			isCovered := func(root string) bool { return release.Within(root, []string{name}) }
			r.found.Roots = append(slices.DeleteFunc(r.found.Roots, isCovered), name)
		}
	}
	return nil
}

func (r *reader) mode(name string) release.Mode {
	resolved, err := r.Draft.Resolve(name)
	if err != nil {
		return ""
	}
	f, _ := r.Draft.Lstat(resolved)
	return f.Mode
}

func (r *reader) exists(name string) bool   { return r.mode(name) != "" }
func (r *reader) isFolder(name string) bool { return r.mode(name) == release.Folder }

func (r *reader) isFile(name string) bool { return r.exists(name) && !r.isFolder(name) }

func (r *reader) needFile(at *yamlfile.Node, name string) error {
	if r.isFile(name) {
		return nil
	}
	beside, _ := r.Draft.List(path.Dir(name))
	return at.Errorf("the repository has no file %s%s", name, text.Suggest(path.Base(name), beside))
}

// warn gives one warning of a kind, at the first place that calls for it.
func (r *reader) warn(at *yamlfile.Node, what string) {
	if place := at.Place(); !r.warned[what] {
		r.warned[what] = true
		r.found.Warnings = append(r.found.Warnings, warning.AtLine(warning.Playbook, r.label(place.File), place.Line, what, "%s", what))
	}
}

// label names a pinned file by its role or collection, as its folder is only a hash.
func (r *reader) label(name string) string {
	for _, installed := range []map[string]string{r.found.Roles, r.found.Collections} {
		for _, owner := range text.Keys(installed) {
			if rest, within := strings.CutPrefix(name, installed[owner]+"/"); within && !release.IsOwn(name) {
				return owner + "/" + rest
			}
		}
	}
	return name
}

// seal hashes what Ansible is given, but for the app's own description: an edit to another task is none to this one.
func (r *reader) seal() error {
	slices.Sort(r.found.Roots)
	given, err := r.Draft.Narrow(r.found.Roots...)
	if err != nil {
		return err
	}
	var listing []byte
	for _, f := range given.Files {
		isOurs := path.Dir(f.Path) == r.Dir && slices.Contains([]string{"deploy.yaml", "deploy.yml", action.LockFile}, path.Base(f.Path))
		if !isOurs && (release.RootOf(f.Path) == r.top || release.Within(f.Path, r.found.Roots)) {
			listing = fmt.Appendf(listing, "%q %s %s\n", f.Path, f.Mode, f.Digest)
		}
	}
	r.found.Digest = digest.Of(listing)
	return nil
}
