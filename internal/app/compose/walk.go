package compose

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/compose-spec/compose-go/v2/template"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/yamlfile"
)

// The walk goes ahead of compose-go through every include and extends. It brings each file
// into the release, and refuses a path that would have compose-go read the server's disk.

const maxFiles = 500

const providerRefused = "provider is refused: it runs a program from the node's PATH, which the approval would not cover"

// scope is what a file is read under.
type scope struct {
	// dir is where its relative paths start.
	dir       string
	variables map[string]string
	// origins has, for each variable that is made from imported ones, which those are.
	origins  map[string][]origin
	included bool
}

func (s scope) lookup(name string) (string, bool) {
	value, ok := s.variables[name]
	return value, ok
}

// refusal names the place if there is one.
func refusal(at *yamlfile.Node, format string, args ...any) *fault.Error {
	if at == nil {
		return fault.New(fault.InvalidApp, format, args...)
	}
	return at.Errorf(format, args...)
}

func isRemote(name string) bool {
	return strings.Contains(name, "://") || strings.HasPrefix(name, "git@") || strings.HasPrefix(name, "github.com/")
}

// inRepository joins a path to a folder, and refuses one that the approval would not cover.
func inRepository(at *yamlfile.Node, dir, name string) (string, error) {
	joined := path.Join(dir, name)
	switch {
	case isRemote(name):
		return "", refusal(at, "%s is remote, so the approval would not cover it", name).WithHint("Commit it to the repository, or add it as a submodule.")
	case path.IsAbs(name) || strings.HasPrefix(name, "~") || !fs.ValidPath(joined):
		return "", refusal(at, "%s is outside the repository, so the approval would not cover it", name).WithHint("Commit it to the repository.")
	}
	return joined, nil
}

// pathAt interpolates a node, and returns the path in the repository that it names.
func (r *reading) pathAt(n *yamlfile.Node, s scope) (string, error) {
	if err := n.Want(yamlfile.Scalar); err != nil {
		return "", err
	}
	r.mentions.note(true, variablesIn(n.Text)...)
	if refused := r.decideShape(n, s, variablesIn(n.Text)...); refused != nil {
		return "", refused
	}
	for _, name := range unsetIn(n.Text, s) {
		if !r.passesUnset(name, n.Text) {
			return "", r.refuseUnset(n, name)
		}
	}
	name, err := template.Substitute(n.Text, s.lookup)
	if err != nil {
		return "", n.Errorf("%v", err)
	}
	return inRepository(n, s.dir, name)
}

// fetch brings a file into the release, and returns its content.
func (r *reading) fetch(name string) (content []byte, found bool, err error) {
	if err := r.Draft.Need(name); err != nil {
		return nil, false, err
	}
	file, found := r.Draft.Stat(name)
	if found {
		r.Result.Stack.Inputs = slices.Compact(slices.Sorted(slices.Values(append(r.Result.Stack.Inputs, file.Path))))
		content, err = r.Draft.Read(file, yamlfile.MaxSize)
	}
	return content, found, err
}

// copyOut puts a file where compose-go will read it.
func (r *reading) copyOut(name string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(r.onDisk(name)), 0o700); err != nil {
		return err
	}
	return os.WriteFile(r.onDisk(name), content, 0o600)
}

func (r *reading) parse(at *yamlfile.Node, name string) (*yamlfile.Node, error) {
	if top := r.parsed[name]; top != nil {
		return top, nil
	}
	content, found, err := r.fetch(name)
	switch {
	case err != nil:
		return nil, err
	case !found && r.isUncommitted(name):
		return nil, refusal(at, "%s is not in git, and a Compose file cannot be imported, since an approver must read it", name).
			WithHint("Move its secrets to .env, and commit it.")
	case !found:
		return nil, refusal(at, "the repository has no file %s", name)
	}
	if err := r.copyOut(name, content); err != nil {
		return nil, err
	}
	r.checkNotEncrypted(name, content)
	top, err := yamlfile.Parse(name, content)
	if err != nil {
		return nil, err
	}
	if err := refuseWideMapping(top); err != nil {
		return nil, err
	}
	r.noteTypes(top, content)
	r.parsed[name], r.order = top, append(r.order, name)
	return top, top.Want(yamlfile.Mapping)
}

// maxKeys bounds one mapping. Compose's YAML library compares each key with every other, here and on the node.
const maxKeys = 5000

func refuseWideMapping(n *yamlfile.Node) error {
	if len(n.Pairs) > maxKeys {
		return n.Errorf("this mapping has %d keys, and one in a Compose file can have %d", len(n.Pairs), maxKeys).
			WithHint("Move variables to an env_file, and services to a file that this one includes.")
	}
	for _, item := range n.Items {
		if err := refuseWideMapping(item); err != nil {
			return err
		}
	}
	for _, p := range n.Pairs {
		if err := refuseWideMapping(p.Value); err != nil {
			return err
		}
	}
	return nil
}

// firstVisit ends circles, which compose-go then reports.
func (r *reading) firstVisit(at *yamlfile.Node, key string) (bool, error) {
	first := !r.walked[key]
	if r.walked[key] = true; len(r.walked) > maxFiles {
		return false, refusal(at, "the stack has more than %d includes and extends", maxFiles)
	}
	return first, nil
}

func (r *reading) walkFile(at *yamlfile.Node, name string, s scope) error {
	top, err := r.parse(at, name)
	if err != nil {
		return err
	}
	if first, err := r.firstVisit(at, fmt.Sprint(name, s)); !first {
		return err
	}
	for _, section := range top.Pairs {
		r.noteDefinitions(section)
		switch key := section.Key.Text; {
		case key == "services":
			for i := 0; i < len(section.Value.Pairs) && err == nil; i++ {
				p := section.Value.Pairs[i]
				err = r.walkService(p.Key.Text, p.Value, s)
			}
		case key == "include":
			for i := 0; i < len(section.Value.Items) && err == nil; i++ {
				err = r.walkInclude(section.Value.Items[i], s)
			}
		case key == "jobs" || key == "models":
			err = section.Key.Errorf("%s is refused, because what it fetches cannot be pinned for the approval", key)
		case key == "name":
			if refused := r.decideShape(section.Value, s, variablesIn(section.Value.Text)...); refused != nil {
				err = refused
			}
		case !strings.HasPrefix(key, "x-"):
			r.checkValues("", section.Value, s, key)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// noteDefinitions puts what a later file says first, since that wins.
func (r *reading) noteDefinitions(section yamlfile.Pair) {
	for _, p := range section.Value.Pairs {
		sub := subject{section.Key.Text, p.Key.Text}
		r.definitions[sub] = slices.Insert(r.definitions[sub], 0, p.Value)
	}
}

// walkService checks a definition that the named service is, or extends.
func (r *reading) walkService(service string, definition *yamlfile.Node, s scope) error {
	for _, p := range definition.Pairs {
		if p.Key.Text == "provider" {
			r.problems = append(r.problems, problem{service: service, refusal: p.Key.Errorf(providerRefused)})
		}
	}
	r.checkValues(service, definition, s)
	return r.walkExtends(service, definition.Get("extends"), nil, s)
}

// walkExtends follows one extends. top is the file that it stands in, if that is itself extended.
func (r *reading) walkExtends(service string, extends, top *yamlfile.Node, s scope) error {
	base := extends
	if extends != nil && extends.Shape == yamlfile.Mapping {
		base = extends.Get("service")
	}
	if base == nil {
		return nil
	}
	if file := extends.Get("file"); file != nil {
		name, err := r.pathAt(file, s)
		if err == nil {
			top, err = r.parse(file, name)
		}
		if err != nil {
			return err
		}
		s.dir = path.Dir(name)
	}
	r.mentions.note(true, variablesIn(base.Text)...)
	baseName, _ := template.Substitute(base.Text, s.lookup)
	definition := top.Get("services").Get(baseName)
	sub := subject{"services", service}
	if definition == nil {
		r.bases[sub] = append(r.bases[sub], baseName)
		return nil // it is in a file that is walked whole, or compose-go reports it
	}
	if first, err := r.firstVisit(base, fmt.Sprintf("%s %p %v", service, definition, s)); !first {
		return err
	}
	r.definitions[sub] = append(r.definitions[sub], definition)
	r.checkValues(service, definition, s)
	return r.walkExtends(service, definition.Get("extends"), top, s)
}

func listOf(n *yamlfile.Node) []*yamlfile.Node {
	if n == nil || n.Shape == yamlfile.Null {
		return nil
	}
	if n.Shape == yamlfile.List {
		return n.Items
	}
	return []*yamlfile.Node{n}
}

func (r *reading) walkInclude(include *yamlfile.Node, outer scope) error {
	paths, directory, envFiles := []*yamlfile.Node{include}, include.Get("project_directory"), listOf(include.Get("env_file"))
	if include.Shape == yamlfile.Mapping {
		paths = listOf(include.Get("path"))
	}
	switch {
	case len(paths) == 0:
		return include.Errorf("an include needs a path")
	case outer.included && (directory != nil || len(envFiles) > 0):
		return include.Errorf("env_file and project_directory are refused in a nested include, where Compose reads them from its working directory")
	}
	main, err := r.pathAt(paths[0], outer)
	inner := scope{dir: path.Dir(main), included: true}
	if err == nil && directory != nil {
		if inner.dir, err = r.pathAt(directory, outer); err == nil {
			err = os.MkdirAll(r.onDisk(inner.dir), 0o700)
		}
	}
	if err == nil {
		inner, err = r.includedVariables(envFiles, inner, outer)
	}
	for i := 0; i < len(paths) && err == nil; i++ {
		var name string
		if name, err = r.pathAt(paths[i], outer); err == nil {
			err = r.walkFile(paths[i], name, inner)
		}
	}
	return err
}
