package task

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/base/yamlfile"
	"github.com/countersign-deploy/countersign/internal/model/expr"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/release"
)

const maxTemplateSize = 4 << 20

// These parameters are written as a path, relative to the folder of the app or the action.
type (
	// AppFile is a file of the release.
	AppFile struct {
		Name string
		File release.File
	}
	// AppTemplate is a file of the release, rendered.
	AppTemplate struct{ Name, Text string }
	// AppFolder is a folder of the release, at Path. The paths of its files start there.
	AppFolder struct {
		Name, Path string
		Files      []release.File
	}
)

// Inspector is told what a task takes from the repository.
type Inspector interface {
	// Need returns a release that covers the path.
	Need(path string) (release.Tree, error)
	// Runs is given the first word of each command.
	Runs(program string)
	// Template is given each template that is named by a plain path.
	Template(path string, content expr.Template) error
}

// Inspect finds what is wrong with a task's parameters whatever its expressions come to. dir is where its paths start.
func Inspect(t plan.Task, dir string, inspector Inspector) error {
	_, err := (&binder{app: new(App), dir: dir, inspector: inspector}).bind(t)
	return err
}

// binder gives one task's parameters their values, and then their types. So any parameter may be an expression.
type binder struct {
	app       *App
	node      Node
	dir       string
	scope     expr.Scope
	inspector Inspector
	// hides names what the parameters use and the scope hides, and hiding has that for each value.
	hides  []string
	hiding map[*yamlfile.Node][]string
	// hasSecretArgument is set once any Run has one.
	hasSecretArgument bool
}

func (b *binder) bind(t plan.Task) (Spec, error) {
	spec := NewSpec(t.Kind)
	if spec == nil || t.Params == nil {
		return nil, fmt.Errorf("this version does not know the kind of task %s, %q", t.ID, t.Kind)
	}
	if err := (yamlfile.Decoder{Special: b.decode}).Decode(t.Params, spec); err != nil {
		return nil, err
	}
	if plugin, ok := spec.(*Plugin); ok {
		var err error
		if plugin.With, err = expr.EvalJSON(t.With, b.scope); err != nil {
			return nil, t.At.Errorf("with: %v", err)
		}
		b.hides = append(b.hides, expr.Hides(plugin.With)...)
	}
	if playbook, ok := spec.(*Ansible); ok {
		if err := playbook.attach(b, t); err != nil {
			return nil, err
		}
	}
	v := &Validator{task: t, reveals: b.scope.Reveals()}
	for _, p := range t.Params.Pairs {
		for value := range p.Value.Scalars {
			if hides := b.hiding[value]; hides != nil {
				v.hidden = append(v.hidden, p.Key.Text)
				if p.Key.Text == "id_token_files" && (slices.Contains(hides, "facts") || expr.SecretsAmong(hides) != nil) && b.inspector == nil {
					return nil, value.Errorf("an audience may come from vars and labels, and not from facts or secrets, which nobody approves")
				}
			}
		}
	}
	spec.Validate(v)
	return spec, b.withheld(v.err)
}

func (b *binder) withheld(err error) error {
	if err == nil || !b.scope.Reveals() {
		return err
	}
	return withoutValues(err)
}

func (b *binder) noteHidden(n *yamlfile.Node, hides []string) {
	if hides == nil {
		return
	}
	if b.hiding == nil {
		b.hiding = map[*yamlfile.Node][]string{}
	}
	b.hides, b.hiding[n] = append(b.hides, hides...), hides
}

// decode is a yamlfile.Decoder's Special.
func (b *binder) decode(n *yamlfile.Node, target any) (done bool, err error) {
	switch t := target.(type) {
	case *Run:
		return true, b.run(n, t)
	case *Question:
		return true, b.question(n, t)
	case *AppFile, *AppTemplate, *AppFolder:
		return true, b.fromRelease(n, t)
	}
	into := reflect.TypeOf(target).Elem()
	if n.Shape != yamlfile.Scalar || expr.Template(n.Text).Literal() || into.Kind() == reflect.Pointer {
		return false, nil
	}
	value, err := expr.Template(n.Text).Eval(b.scope)
	b.noteHidden(n, expr.Hides(value))
	if into.Kind() == reflect.String && err == nil {
		if _, isChoice := target.(yamlfile.Choice); isChoice && expr.IsHidden(value) {
			return true, nil
		}
		value, err = expr.Spell(value)
	}
	switch {
	case err != nil:
		return true, n.Errorf("%v", err)
	case expr.IsHidden(value):
		return true, nil
	}
	// With no Special, so that a value is never expanded twice.
	return true, b.withheld(yamlfile.Decoder{}.Decode(n.WithValue(value), target))
}

func (b *binder) question(n *yamlfile.Node, q *Question) error {
	if n.Shape != yamlfile.Mapping {
		return b.run(n, &q.Run)
	}
	var written QuestionInService
	err := yamlfile.Decoder{Special: b.decode}.Decode(n, &written)
	q.Run, q.Service = written.Run, written.Service
	return err
}

func (b *binder) run(n *yamlfile.Node, run *Run) (err error) {
	hiddenBefore := len(b.hides)
	if n.Shape != yamlfile.Scalar {
		err = yamlfile.Decoder{Special: b.decode}.Decode(n, &run.Argv)
	} else if value, _ := expr.Template(n.Text).Eval(b.scope); expr.TypeOf(value) == expr.List {
		_, err = b.decode(n, &run.Argv)
	} else {
		var hides []string
		if run.Script, run.Values, hides, err = splitScript(expr.Template(n.Text), b.scope); err != nil {
			return n.Errorf("%v", err)
		}
		b.noteHidden(n, hides)
	}
	b.hasSecretArgument = b.hasSecretArgument || run.hasSecretArgument(b.hides[hiddenBefore:])
	if words := strings.Fields(run.String()); len(words) > 0 {
		f, _ := b.app.Files.Stat(path.Join(b.app.Path, words[0]))
		run.Program = f.Digest
		if b.inspector != nil {
			b.inspector.Runs(words[0])
		}
	}
	return err
}

// fromRelease fills an AppFile, an AppTemplate or an AppFolder.
func (b *binder) fromRelease(n *yamlfile.Node, target any) error {
	if err := n.Want(yamlfile.Scalar); err != nil {
		return err
	}
	name, hides, err := expr.Template(n.Text).Render(b.scope)
	if b.noteHidden(n, hides); err != nil {
		return n.Errorf("%v", err)
	}
	if expr.SecretsAmong(hides) != nil {
		return n.Errorf("a secret cannot name a file of the app")
	}
	if b.inspector != nil {
		root, err := Reach(b.dir, expr.Template(n.Text))
		if err != nil {
			return n.Errorf("%v", err)
		}
		if b.app.Files, err = b.inspector.Need(root); err != nil {
			return err
		}
	}
	dir := b.dir
	if fromRoot, ok := b.scope.InRepository(name); ok {
		dir, name = ".", fromRoot
	}
	if _, isTemplate := target.(*AppTemplate); isTemplate && b.app.Rendering != nil {
		b.app.Rendering(dir, expr.Template(name))
	}
	if hides != nil {
		return nil
	}
	switch t := target.(type) {
	case *AppFolder:
		t.Name, t.Path = name, path.Join(dir, name)
		t.Files, err = findFolder(b.app.Files, dir, name)
	case *AppFile:
		t.Name = name
		t.File, err = FindFile(b.app.Files, dir, name)
	case *AppTemplate:
		t.Name = name
		return b.template(n, dir, t)
	}
	if err != nil {
		return n.Errorf("%v", err)
	}
	return nil
}

// Reach returns the part of the repository that a path can lead to from dir, whatever its expressions come to.
// The release takes all of it, so that projects with other vars share one release.
func Reach(dir string, name expr.Template) (string, error) {
	root := path.Join(dir, string(name))
	if !name.Literal() {
		root = path.Join(dir, path.Dir(name.Prefix()))
	}
	switch {
	case name == "" || path.IsAbs(string(name)):
		return "", fmt.Errorf("%q must be a path in the repository, relative to the app's folder", name)
	case !fs.ValidPath(root):
		return "", fmt.Errorf("%s is outside the repository", name)
	}
	return root, nil
}

// FindFile returns the regular file that name leads to from dir.
func FindFile(files release.Tree, dir, name string) (release.File, error) {
	if f, ok := files.Stat(path.Join(dir, name)); ok && !path.IsAbs(name) {
		return f, nil
	}
	var names []string
	for _, f := range files.Under(dir) {
		names = append(names, strings.TrimPrefix(f.Path, dir+"/"))
	}
	return release.File{}, fmt.Errorf("the app has no file %s%s", name, text.Suggest(name, names))
}

func findFolder(all release.Tree, from, name string) (files []release.File, err error) {
	dir, err := all.Resolve(path.Join(from, name))
	for _, f := range all.Under(dir) {
		f.Path = strings.TrimPrefix(f.Path, dir+"/")
		files = append(files, f)
	}
	if err == nil && (len(files) == 0 || name == "" || path.IsAbs(name)) {
		err = fmt.Errorf("the app has no folder %q", name)
	}
	return files, err
}

func (b *binder) template(n *yamlfile.Node, dir string, t *AppTemplate) error {
	f, err := FindFile(b.app.Files, dir, t.Name)
	var content expr.Template
	if err == nil {
		content, err = b.app.template(f)
	}
	if err != nil {
		return n.Errorf("%v", err)
	}
	if b.inspector != nil {
		return b.inspector.Template(f.Path, content)
	}
	rendered, hides, err := content.Render(b.scope)
	if failure, ok := errors.AsType[*expr.LineError](err); ok {
		return yamlfile.At(f.Path, failure.Line).Errorf("%v", err)
	}
	t.Text = rendered
	b.noteHidden(n, hides)
	return err
}

// Templates visits each file that the path of a template can lead to from dir, whatever its expressions come to.
func (a *App) Templates(dir string, name expr.Template, visit func(file string, content expr.Template)) error {
	root, err := Reach(dir, name)
	if err != nil {
		return err
	}
	var files []release.File
	if !name.Literal() {
		ending := strings.TrimSpace(string(name[strings.LastIndex(string(name), "}}")+len("}}"):]))
		files = slices.DeleteFunc(slices.Clone(a.Files.Under(root)), func(f release.File) bool { return !strings.HasSuffix(f.Path, ending) })
	} else if f, ok := a.Files.Stat(root); ok {
		files = append(files, f)
	}
	for _, f := range files {
		if f.Size > maxTemplateSize {
			continue
		}
		content, err := a.Files.Read(f, maxTemplateSize)
		if err != nil {
			return err
		}
		visit(f.Path, expr.Template(content))
	}
	return nil
}

// template reads each file once, however many nodes render it.
func (a *App) template(f release.File) (expr.Template, error) {
	if content, ok := a.templates[f.Digest]; ok {
		return content, nil
	}
	content, err := a.Files.Read(f, maxTemplateSize)
	if err != nil {
		return "", err
	}
	if !utf8.Valid(content) {
		return "", errors.New(f.Path + " is not UTF-8 text: copy it with source instead")
	}
	if a.templates == nil {
		a.templates = map[digest.Digest]expr.Template{}
	}
	a.templates[f.Digest] = expr.Template(content)
	return expr.Template(content), nil
}
