package manifest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/base/yamlfile"
	"github.com/countersign-deploy/countersign/internal/host/task"
	"github.com/countersign-deploy/countersign/internal/model/expr"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/release"
)

// maxTasks also bounds actions that each use the next several times.
const maxTasks = 2000

type taskList []*yamlfile.Node

// taskKeys are what a task may have besides its kind.
type taskKeys struct {
	ID           string                    `json:"id" doc:"Its name in logs, diffs, depends_on and restart_on."`
	Uses         *usesValue                `json:"uses" doc:"An action: a folder of the repository, or git, ref and path."`
	With         map[string]*yamlfile.Node `json:"with" doc:"The inputs of an action or a plugin."`
	When         *scalar                   `json:"when" doc:"An expression. If it is false, the task is skipped."`
	DependsOn    []string                  `json:"depends_on" doc:"Tasks that are moved ahead of this one."`
	RestartOn    []string                  `json:"restart_on" doc:"Tasks whose change restarts this one."`
	Tags         []string                  `json:"tags" doc:"For --tags and --skip-tags."`
	ForEach      *yamlfile.Node            `json:"for_each" doc:"A list or a map, or an expression that gives one. The task runs for each item."`
	Become       *scalar                   `json:"become" doc:"The user that it runs as."`
	IgnoreErrors bool                      `json:"ignore_errors" doc:"Lets the run go on if the task fails."`
}

// fromAnsible has our word for each that a playbook's author will try first.
var fromAnsible = map[string]string{
	"name": "id", "notify": "restart_on", "loop": "for_each", "with_items": "for_each", "become_user": "become", "role": "uses",
	"shell": "command", "copy": "file", "template": "file", "apt": "package", "dnf": "package", "yum": "package",
	"systemd": "service", "get_url": "download", "unarchive": "download", "wait_for": "wait",
}

// entry is a task as a file gives it.
type entry struct {
	plan.Task
	dependsOn, tags []string
	children        []entry
}

// isTheAppsOwn is true of the kinds that shape the whole app.
func (e entry) isTheAppsOwn() bool { return e.Kind == "compose" || e.Kind == plan.TofuKind }

// folder is the app or one of its actions, while its tasks are read.
type folder struct {
	*loader
	dir     string
	checker expr.Checker
	// above are the actions that this one is used from.
	above []string
}

// tasks reads a list of tasks, and returns them in the order that they run.
func (f *folder) tasks(nodes taskList) ([]entry, error) {
	if !slices.Contains(f.taskFolders, f.dir) {
		f.taskFolders = append(f.taskFolders, f.dir)
	}
	var entries []entry
	seen := map[string]int{}
	for _, n := range nodes {
		if f.tasksRead++; f.tasksRead > maxTasks {
			return nil, n.Errorf("with its actions, the app has more than %d tasks", maxTasks)
		}
		if f.Reading != nil {
			f.Reading(n.Place().String())
		}
		e, err := f.task(n)
		if err != nil {
			return nil, err
		}
		name := cmp.Or(e.ID, e.defaultID())
		if seen[name]++; seen[name] > 1 && e.ID != "" {
			return nil, n.Errorf("two tasks have the id %q", e.ID)
		}
		if e.ID = name; seen[name] > 1 {
			e.ID = fmt.Sprintf("%s#%d", name, seen[name])
		}
		entries = append(entries, e)
	}
	return order(entries)
}

// defaultID names a task after what it is about, so that adding another task does not rename it.
func (e entry) defaultID() string {
	about := ""
	for _, key := range []string{"path", "name", "run", "tcp", "http", "service", "command", "playbook"} {
		if n := e.Params.Get(key); n != nil && about == "" {
			for value := range n.Scalars {
				about = cmp.Or(about, strings.TrimSpace(value.Text))
			}
			if key == "run" || key == "command" {
				about, _, _ = strings.Cut(strings.Join(strings.Fields(expr.Template(about).Prefix()), " "), " ")
			}
		}
	}
	if source := e.Params.Get("source"); e.Kind == task.PluginKind && source != nil {
		about = path.Base(source.Text)
	}
	if e.Action != nil {
		uses := e.At.Get("uses")
		about = cmp.Or(uses.Get("path"), uses.Get("git"), uses).Text
	}
	return strings.TrimSuffix(cmp.Or(string(e.Kind), "uses")+":"+text.Storable(text.Line(about), 80), ":")
}

func (f *folder) task(n *yamlfile.Node) (entry, error) {
	e := entry{Task: plan.Task{At: n}}
	keys, err := e.split()
	if err != nil {
		return e, err
	}
	e.ID, e.RestartOn, e.IgnoreErrors, e.dependsOn, e.tags = keys.ID, keys.RestartOn, keys.IgnoreErrors, keys.DependsOn, keys.Tags
	for _, name := range append([]string{e.ID}, e.tags...) {
		if err := id.TaskName.Check(name); name != "" && err != nil {
			return e, n.Errorf("%v", err)
		}
	}
	if err := f.controls(&e, keys); err != nil {
		return e, err
	}
	if keys.Uses != nil {
		return e, f.uses(&e, keys)
	}
	if e.Kind == task.PluginKind {
		if err := f.plugin(&e); err != nil {
			return e, err
		}
	}
	if e.Kind == plan.AnsibleKind {
		if err := f.ansible(&e); err != nil {
			return e, err
		}
	}
	if err := f.checkAll(e.Params); err != nil {
		return e, err
	}
	if err := task.Inspect(e.Task, f.dir, f); err != nil {
		return e, f.blameCiphertext(e, err)
	}
	if name := e.Params.Get("template"); name != nil && !expr.Template(name.Text).Literal() {
		f.computedTemplates = append(f.computedTemplates, computedTemplate{f.dir, expr.Template(name.Text)})
	}
	return e, nil
}

// split finds the task's kind and parameters, and decodes the rest.
func (e *entry) split() (keys taskKeys, err error) {
	rest, known := *e.At, yamlfile.Fields(reflect.TypeFor[taskKeys]())
	rest.Pairs = nil
	for _, p := range e.At.Pairs {
		kind := plan.Kind(p.Key.Text)
		switch _, isKey := known[p.Key.Text]; {
		case isKey:
			rest.Pairs = append(rest.Pairs, p)
		case task.NewSpec(kind) == nil && fromAnsible[p.Key.Text] != "":
			return keys, p.Key.Errorf("unknown key %q in a task; did you mean %q?", kind, fromAnsible[p.Key.Text])
		case task.NewSpec(kind) == nil && e.kindWith(p.Key.Text) != "":
			return keys, p.Key.Errorf("unknown key %q in a task; it belongs under %s", kind, e.kindWith(p.Key.Text))
		case task.NewSpec(kind) == nil:
			return keys, p.Key.Errorf("unknown key %q in a task%s", kind, text.SuggestKey(p.Key.Text, append(id.Strings(task.Kinds()), text.Keys(known)...)))
		case e.Kind != "" || e.At.Get("uses") != nil:
			return keys, p.Key.Errorf("a task has one kind, and this one has both %s and %s", cmp.Or(e.Kind, "uses"), kind)
		case p.Value.Shape != yamlfile.Mapping && p.Value.Shape != yamlfile.Null && expr.Template(p.Value.Text).Literal():
			return keys, p.Value.Errorf("%s takes a mapping, not %s; its keys are %s", kind, p.Value.Shape, strings.Join(text.Keys(keysOf(kind)), ", "))
		case kind == task.PluginKind && p.Value.Get("with") != nil:
			return keys, p.Value.Get("with").Errorf("with belongs beside plugin, not under it")
		default:
			e.Kind, e.Params = kind, p.Value
		}
	}
	switch err := (yamlfile.Decoder{Special: keepPlaces}).Decode(&rest, &keys); {
	case err != nil || keys.Uses != nil:
		return keys, err
	case e.Kind == "":
		return keys, e.At.Errorf("the task has no kind: give uses, or one of %s", strings.Join(id.Strings(task.Kinds()), ", "))
	case keys.With != nil && e.Kind != task.PluginKind:
		return keys, e.At.Get("with").Errorf("with is for the inputs of a uses or a plugin")
	case keys.Become != nil && !task.Becomes.AppliesTo(e.Kind):
		return keys, keys.Become.Errorf("a %s task cannot have become: it runs as the agent's own user", e.Kind)
	case keys.RestartOn != nil && !task.Restarts.AppliesTo(e.Kind):
		return keys, e.At.Get("restart_on").Errorf("a %s task has nothing to restart", e.Kind).WithHint("Put restart_on on the task that is restarted, and name this one there.")
	}
	return keys, nil
}

func keysOf(kind plan.Kind) map[string]reflect.StructField {
	return yamlfile.Fields(reflect.TypeOf(task.NewSpec(kind)).Elem())
}

// kindWith returns the task's kind, if that has the key as a parameter.
func (e *entry) kindWith(key string) plan.Kind {
	for _, p := range e.At.Pairs {
		if kind := plan.Kind(p.Key.Text); task.NewSpec(kind) != nil && keysOf(kind)[key].Name != "" {
			return kind
		}
	}
	return ""
}

// controls reads for_each, when and become. The parameters come after `when`, whose has() may allow a var to be unset.
func (f *folder) controls(e *entry, keys taskKeys) error {
	list := keys.ForEach
	if list != nil && list.Shape == yamlfile.Scalar && expr.Template(list.Text).Literal() {
		list = list.WithValue("${{ " + list.Text + " }}")
	}
	f.checker.HasItem = list != nil
	if keys.When != nil {
		e.When = expr.Condition(keys.When.Text)
		if err := f.checker.Condition(e.When); err != nil {
			return keys.When.Errorf("%v", err)
		}
		f.noteFeatures(e.When.Features())
	}
	if list != nil {
		var err error
		f.checker.HasItem = false
		if e.ForEach, err = f.value(list); err != nil {
			return err
		}
		f.checker.HasItem = true
	}
	if keys.Become == nil {
		return nil
	}
	e.Become = expr.Template(keys.Become.Text)
	if root := false; (yamlfile.Decoder{}).Decode(keys.Become.Node, &root) == nil {
		if e.Become = "root"; !root {
			return keys.Become.Errorf("become names a user: leave it out to run as the agent's own")
		}
	}
	return f.checkAll(keys.Become.Node)
}

// value reads a value of any type, whose strings are templates.
func (f *folder) value(n *yamlfile.Node) (raw json.RawMessage, err error) {
	if err := (yamlfile.Decoder{}).Decode(n, &raw); err != nil {
		return nil, err
	}
	return raw, f.checkAll(n)
}

// checkAll checks the expressions in every value below n.
func (f *folder) checkAll(n *yamlfile.Node) error {
	for value := range n.Scalars {
		if mistake, ok := errors.AsType[*expr.LineError](f.checker.Template(expr.Template(value.Text))); ok {
			return value.Line(mistake.Line).Errorf("%v", mistake)
		}
		f.noteFeatures(expr.Template(value.Text).Features())
	}
	return nil
}

// Need implements task.Inspector.
func (f *folder) Need(name string) (release.Tree, error) {
	f.read, f.sources = append(f.read, name), append(f.sources, name)
	err := f.Draft.Need(name)
	return f.Draft.Tree, err
}

// Runs implements task.Inspector.
func (f *folder) Runs(program string) {
	if file, ok := f.Draft.Stat(path.Join(f.loader.dir, program)); ok {
		f.read = append(f.read, file.Path)
	}
}

// Template implements task.Inspector.
func (f *folder) Template(file string, content expr.Template) error {
	mistake, isWrong := errors.AsType[*expr.LineError](f.checker.Template(content))
	if !isWrong {
		f.noteTemplate(file, content)
		return nil
	}
	// Jinja has ${{ too, where a value follows a dollar sign.
	if flaw := f.jinjaIn(file, content); flaw != nil {
		return flaw
	}
	return yamlfile.At(file, mistake.Line).Errorf("%v", mistake)
}
