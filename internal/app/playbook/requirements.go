package playbook

import (
	"cmp"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/app/action"
	"github.com/countersign-deploy/countersign/internal/base/yamlfile"
	"github.com/countersign-deploy/countersign/internal/model/release"
)

// maxPinned bounds the roles and collections of one playbook, with their dependencies.
const maxPinned = 200

var (
	collectionName = regexp.MustCompile(`^\w+\.\w+$`)
	// ofCollection is what Ansible runs of a collection. Its tests and docs are most of its files.
	ofCollection = []string{"MANIFEST.json", "galaxy.yml", "meta", "playbooks", "plugins", "roles"}
)

// requirement is an entry of a requirements file, or a dependency.
type requirement struct {
	action.Wanted
	at           *yamlfile.Node
	isCollection bool
	// name is empty for a collection that only its own files name. within is its folder in its repository.
	name, within string
	// local is a collection's folder in the playbook's own repository.
	local string
}

// install finds each role and collection that the requirements list, and then their dependencies. What the repository has needs no pin.
func (r *reader) install() error {
	r.found.Roles, r.found.Collections = map[string]string{}, map[string]string{}
	queue, err := r.requirements()
	for ; len(queue) > 0 && err == nil; queue = queue[1:] {
		install := r.installRole
		if queue[0].isCollection {
			install = r.installCollection
		}
		if len(r.found.Roles)+len(r.found.Collections) > maxPinned {
			return queue[0].at.Errorf("with their dependencies, there are more than %d roles and collections", maxPinned)
		}
		var more []requirement
		more, err = install(queue[0])
		queue = append(queue, more...)
	}
	return err
}

func (r *reader) requirements() (all []requirement, err error) {
	files := r.Requirements
	if files == nil {
		files = r.usualRequirements()
	}
	if err := r.look(files...); err != nil {
		return nil, err
	}
	for _, name := range files {
		if err := r.needFile(r.At, name); err != nil && r.Requirements != nil {
			return nil, err
		}
		listed, err := r.requirementsIn(name)
		if err != nil {
			return nil, err
		}
		all = append(all, listed...)
	}
	return all, nil
}

// usualRequirements are the files to look for if the task names none.
func (r *reader) usualRequirements() (files []string) {
	for _, home := range r.homes() {
		for _, name := range []string{"requirements", "roles/requirements", "collections/requirements"} {
			files = append(files, path.Join(home, name+".yml"), path.Join(home, name+".yaml"))
		}
	}
	return files
}

func (r *reader) requirementsIn(name string) (all []requirement, err error) {
	if !r.isNew(visit{file: name, as: asRequirements}) {
		return nil, nil
	}
	top, err := r.parse(name)
	if err != nil {
		return nil, err
	}
	for _, p := range top.Pairs {
		if p.Key.Text != "roles" && p.Key.Text != "collections" {
			return nil, p.Key.Errorf("a requirements file has roles and collections, and no %q", p.Key.Text)
		}
	}
	for _, n := range slices.Concat(top.Items, itemsOf(top.Get("roles"))) {
		included := textOf(n, "include")
		if included == "" {
			all = append(all, r.roleRequirement(n))
			continue
		}
		file, err := r.firstFile(n, included, r.found.Dir, path.Dir(name))
		if err != nil {
			return nil, err
		}
		more, err := r.requirementsIn(file)
		if err != nil {
			return nil, err
		}
		all = append(all, more...)
	}
	for _, n := range itemsOf(top.Get("collections")) {
		all = append(all, r.collectionRequirement(n, cmp.Or(textOf(n, "name"), n.Text), textOf(n, "version")))
	}
	return all, nil
}

func isAddress(s string) bool { return strings.Contains(s, ":") }

func (r *reader) roleRequirement(n *yamlfile.Node) requirement {
	words := append(strings.Split(cmp.Or(textOf(n, "src", "role", "name"), n.Text), ","), "", "")
	source, hasSCM := strings.CutPrefix(strings.TrimSpace(words[0]), "git+")
	req := requirement{at: n, name: cmp.Or(textOf(n, "role", "name"), strings.TrimSpace(words[2]))}
	req.Version = cmp.Or(textOf(n, "version"), strings.TrimSpace(words[1]))
	isArchive := strings.HasSuffix(source, ".tar.gz") || strings.HasSuffix(source, ".tgz")
	switch {
	case hasSCM || textOf(n, "scm") == "git" || strings.HasPrefix(source, "git@") || strings.HasSuffix(source, ".git") ||
		(strings.Contains(source, "github.com/") && !isArchive):
		req.Git, req.Version = source, cmp.Or(req.Version, action.Head)
	case isAddress(source):
		req.URL, req.Version = source, ""
	default:
		req.Role, req.Server = source, r.galaxyServer("")
	}
	if req.name == "" || isAddress(req.name) {
		req.name = strings.TrimSuffix(strings.TrimSuffix(path.Base(strings.ReplaceAll(source, ":", "/")), ".git"), ".tar.gz")
	}
	return req
}

func (r *reader) collectionRequirement(n *yamlfile.Node, name, version string) requirement {
	req := requirement{at: n, isCollection: true}
	kind, source := textOf(n, "type"), textOf(n, "source")
	if kind != "" && kind != "galaxy" && (name == "" || collectionName.MatchString(name)) {
		name = cmp.Or(source, name)
	}
	switch {
	case kind == "git" || strings.HasPrefix(name, "git+") || strings.HasPrefix(name, "git@"):
		address, ref, _ := strings.Cut(strings.TrimPrefix(name, "git+"), ",")
		req.Git, req.within, _ = strings.Cut(address, "#")
		req.Version = cmp.Or(ref, strings.TrimPrefix(version, "*"), action.Head)
	case strings.Contains(name, "://"):
		req.URL = name
	case kind == "dir" || kind == "file" || strings.Contains(name, "/"):
		req.local = path.Join(r.found.Dir, name)
	default:
		name, inline, _ := strings.Cut(name, ":")
		req.name, req.Collection, req.Version, req.Server = name, name, cmp.Or(version, inline), r.galaxyServer(source)
	}
	return req
}

// galaxyServer returns the address of a server that ansible.cfg names, or of its first. It is empty for the public Galaxy.
func (r *reader) galaxyServer(source string) string {
	first, _, _ := strings.Cut(r.config.value("galaxy", "server_list"), ",")
	named := r.config.value("galaxy_server."+cmp.Or(source, strings.TrimSpace(first)), "url")
	return cmp.Or(named, source, r.config.value("galaxy", "server"))
}

// fetch gives Ansible parts of a folder of what is pinned, and returns that folder.
func (r *reader) fetch(req requirement, parts ...string) (string, error) {
	dir := req.local
	if dir == "" {
		pin, err := r.Pin(req.at, req.Wanted)
		if err != nil {
			return "", err
		}
		root := release.ActionRoot(pin.ID())
		if dir = path.Join(root, req.within); !release.Within(dir, []string{root}) {
			return "", req.at.Errorf("the folder %q must be inside that repository", req.within)
		}
	} else if !r.inside(dir) {
		return "", req.at.Errorf("%s is outside the repository", dir)
	}
	names := make([]string, len(parts))
	for i, part := range parts {
		names[i] = path.Join(dir, part)
	}
	if err := r.Draft.Need(names...); err != nil {
		return "", err
	}
	return dir, r.take(names...)
}

func (r *reader) installRole(req requirement) (dependencies []requirement, err error) {
	if !fs.ValidPath(req.name) || req.name == "." {
		return nil, req.at.Errorf("%q cannot be the name of a role", req.name)
	}
	if r.findRole(req.name, path.Dir(r.File), "") != "" {
		return nil, nil
	}
	if scm := textOf(req.at, "scm"); scm != "" && scm != "git" {
		return nil, req.at.Errorf("a role can be pinned from git, and not from %s", scm).WithHint("Commit the role to the repository.")
	}
	dir, err := r.fetch(req, ".")
	if err != nil {
		return nil, err
	}
	r.found.Roles[req.name] = dir
	meta, err := r.parse(r.mainOf(dir, "meta", "main"))
	if err != nil {
		return nil, err
	}
	for _, n := range itemsOf(meta.Get("dependencies")) {
		// As for ansible-galaxy, a name with no owner is a role of the team's own. One with two dots is in a collection.
		if needed := r.roleRequirement(n); needed.Role == "" || (strings.Count(needed.Role, ".") == 1 && !isTemplate(needed.Role)) {
			dependencies = append(dependencies, needed)
		}
	}
	more, err := r.requirementsIn(r.mainOf(dir, "meta", "requirements"))
	return append(dependencies, more...), err
}

func (r *reader) installCollection(req requirement) (dependencies []requirement, err error) {
	if req.Collection != "" && !collectionName.MatchString(req.Collection) {
		return nil, req.at.Errorf("%q is not the name of a collection, such as community.general", req.Collection)
	}
	if dir := r.findCollection(req.name, path.Dir(r.File)); dir != "" {
		// Each that asks for a collection from Galaxy has a say in its version.
		if r.fromGalaxy[req.name] {
			_, err = r.Pin(req.at, req.Wanted)
		}
		return nil, err
	}
	dir, err := r.fetch(req, ofCollection...)
	if err != nil {
		return nil, err
	}
	about, err := r.aboutCollection(dir)
	if err != nil {
		return nil, err
	}
	name := textOf(about, "namespace") + "." + textOf(about, "name")
	if !collectionName.MatchString(name) || name != cmp.Or(req.name, name) {
		return nil, req.at.Errorf("it has no galaxy.yml or MANIFEST.json that names %s", cmp.Or(req.name, "a collection")).
			WithHint("For a collection in a folder of a git repository, end the address with #/FOLDER.")
	}
	r.found.Collections[name], r.fromGalaxy[name] = dir, req.Collection != ""
	for _, p := range cmp.Or(about.Get("dependencies"), new(yamlfile.Node)).Pairs {
		needed := r.collectionRequirement(yamlfile.At(name+"/"+path.Base(about.Place().File), p.Key.Place().Line), p.Key.Text, p.Value.Text)
		needed.Server = cmp.Or(req.Server, needed.Server)
		dependencies = append(dependencies, needed)
	}
	return dependencies, nil
}

func (r *reader) aboutCollection(dir string) (*yamlfile.Node, error) {
	manifest, err := r.parse(path.Join(dir, "MANIFEST.json"))
	if about := manifest.Get("collection_info"); about != nil || err != nil {
		return about, err
	}
	return r.parse(path.Join(dir, "galaxy.yml"))
}
