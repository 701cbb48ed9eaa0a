package manifest

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/countersign-deploy/countersign/internal/expr"
	"github.com/countersign-deploy/countersign/internal/id"
	"github.com/countersign-deploy/countersign/internal/task"
	"github.com/countersign-deploy/countersign/internal/text"
	"github.com/countersign-deploy/countersign/internal/yamlfile"
)

const maxTemplateSize = 4 << 20

// entry is a task as deploy.yaml gives it.
type entry struct {
	task.Task
	node      *yamlfile.Node
	dependsOn []string
	tags      []string
}

func planned(entries []entry) []task.Task {
	tasks := make([]task.Task, len(entries))
	for i, e := range entries {
		tasks[i] = e.Task
	}
	return tasks
}

// tasks reads a list of tasks, and returns them in the order that they run.
func (l *loader) tasks(nodes []*yamlfile.Node) ([]entry, error) {
	var entries []entry
	ofKind := map[task.Kind]int{}
	for _, n := range nodes {
		e, err := l.task(n)
		if err != nil {
			return nil, err
		}
		if ofKind[e.Kind]++; e.ID == "" {
			e.ID = fmt.Sprintf("%s#%d", e.Kind, ofKind[e.Kind])
		}
		if slices.ContainsFunc(entries, func(other entry) bool { return other.ID == e.ID }) {
			return nil, n.Errorf("two tasks have the id %q", e.ID)
		}
		entries = append(entries, e)
	}
	return order(entries)
}

func (l *loader) task(n *yamlfile.Node) (entry, error) {
	e := entry{node: n}
	if err := n.Want(yamlfile.Mapping); err != nil {
		return e, err
	}
	decoder := yamlfile.Decoder{Special: l.special}
	common := map[string]any{"id": &e.ID, "when": &e.When, "depends_on": &e.dependsOn, "tags": &e.tags}
	var params yamlfile.Pair
	for _, p := range n.Pairs {
		if target, ok := common[p.Key.Text]; ok {
			if err := decoder.Decode(p.Value, target); err != nil {
				return e, err
			}
			continue
		}
		spec, ok := task.NewSpec(task.Kind(p.Key.Text))
		if !ok {
			known := append(id.Strings(task.Kinds()), text.Keys(common)...)
			return e, p.Key.Errorf("unknown key %q in a task%s", p.Key.Text, text.Suggest(p.Key.Text, known))
		}
		if e.Spec != nil {
			return e, p.Key.Errorf("a task has one kind, and this one has both %s and %s", e.Kind, p.Key.Text)
		}
		e.Kind, e.Spec, params = task.Kind(p.Key.Text), spec, p
	}
	if e.Spec == nil {
		return e, n.Errorf("the task has no kind: give one of %s", text.List(task.Kinds()))
	}
	for _, name := range append([]string{e.ID}, e.tags...) {
		if err := id.TaskName.Check(name); name != "" && err != nil {
			return e, n.Errorf("%v", err)
		}
	}
	// The parameters come after `when`, whose has() may allow a var to be unset.
	if err := decoder.Decode(params.Value, e.Spec); err != nil {
		return e, err
	}
	if err := e.Spec.Validate(l); l.failure != nil {
		return e, l.failure
	} else if err != nil {
		return e, params.Key.Errorf("%s: %v", e.Kind, err)
	}
	return e, nil
}

// special decodes the values that hold expressions, and checks them on the way.
func (l *loader) special(n *yamlfile.Node, target any) (bool, error) {
	var mistake error
	switch t := target.(type) {
	case *task.Run:
		decoder := yamlfile.Decoder{Special: l.special}
		if n.Shape == yamlfile.List {
			return true, decoder.Decode(n, &t.Argv)
		}
		return true, decoder.Decode(n, &t.Script)
	case *expr.Template:
		*t = expr.Template(n.Text)
		mistake = l.checker.Template(*t)
	case *expr.Condition:
		*t = expr.Condition(n.Text)
		mistake = l.checker.Condition(*t)
	default:
		return false, nil
	}
	if err := n.Want(yamlfile.Scalar); err != nil || mistake == nil {
		return true, err
	}
	return true, n.Errorf("%v", mistake)
}

// HasFile implements task.App.
func (l *loader) HasFile(name string) error {
	if path.IsAbs(name) || !expr.Template(name).Literal() {
		return fmt.Errorf("%s must be a plain path, relative to the app's folder", name)
	}
	joined := path.Join(l.dir, name)
	if !fs.ValidPath(joined) {
		return fmt.Errorf("%s is outside the repository", name)
	}
	if l.failure = l.Draft.Need(joined); l.failure != nil {
		return l.failure
	}
	if _, ok := l.Draft.Stat(joined); ok {
		return nil
	}
	var names []string
	for _, f := range l.Draft.Under(l.dir) {
		names = append(names, strings.TrimPrefix(f.Path, l.dir+"/"))
	}
	return fmt.Errorf("the app has no file %s%s", name, text.Suggest(name, names))
}

// CheckTemplateFile implements task.App.
func (l *loader) CheckTemplateFile(name string) error {
	if err := l.HasFile(name); err != nil {
		return err
	}
	file, _ := l.Draft.Stat(path.Join(l.dir, name))
	content, err := l.Draft.Read(file, maxTemplateSize)
	if err != nil {
		return err
	}
	if !utf8.Valid(content) {
		return errors.New(name + " is not UTF-8 text: copy it with source instead")
	}
	if err := l.checker.Template(expr.Template(content)); err != nil {
		return fmt.Errorf("in %s: %w", name, err)
	}
	return nil
}
