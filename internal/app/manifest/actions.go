package manifest

import (
	"cmp"
	"encoding/json"
	"io/fs"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/app/action"
	"github.com/countersign-deploy/countersign/internal/base/credential"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/base/yamlfile"
	"github.com/countersign-deploy/countersign/internal/host/task"
	"github.com/countersign-deploy/countersign/internal/model/expr"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/release"
)

var (
	actionNames = []string{"action.yaml", "action.yml"}
	looksRemote = regexp.MustCompile(`^([\w.-]+@)?[\w.-]{2,}:`)
)

// usesValue is a folder of the repository, or a remoteAction.
type usesValue struct{ *yamlfile.Node }

type remoteAction struct {
	Git  string `json:"git" required:"true" doc:"The repository."`
	Ref  string `json:"ref" required:"true" doc:"A branch, a tag or a commit. deployctl lock pins it."`
	Path string `json:"path" doc:"The action's folder there, by default the top; or the plugin's file."`
}

type actionDocument struct {
	Description string           `json:"description" doc:"What the action is for."`
	Inputs      map[string]input `json:"inputs" doc:"What it is given with with."`
	Tasks       taskList         `json:"tasks" required:"true" doc:"What it does."`
}

type input struct {
	Type        expr.Type       `json:"type" required:"true" doc:"The type of its value."`
	Default     json.RawMessage `json:"default" doc:"Its value if none is given. Without this, one must be."`
	Description string          `json:"description" doc:"What it is for."`
}

func (l *loader) readLock() error {
	var lock action.Lock
	if len(l.present(l.dir, action.LockFile)) > 0 {
		n, err := l.parse(path.Join(l.dir, action.LockFile))
		if err != nil {
			return err
		}
		if lock, err = action.ReadLock(n); err != nil {
			return err
		}
	}
	l.pin = func(at *yamlfile.Node, wanted action.Wanted) (action.Pin, error) {
		if pin, ok := lock.Find(wanted); ok {
			return pin, nil
		}
		return action.Pin{}, at.Errorf("%s is not pinned in %s", wanted, action.LockFile).WithHint("Run deployctl lock in the app's folder, and commit the file.")
	}
	return nil
}

// locate returns the folder, in the release, that a `uses` names.
func (f *folder) locate(uses *yamlfile.Node) (string, error) {
	for value := range uses.Scalars {
		if !expr.Template(value.Text).Literal() {
			return "", value.Errorf("uses cannot contain an expression: choose between actions with when")
		}
	}
	if uses.Shape == yamlfile.Scalar {
		if looksRemote.MatchString(uses.Text) {
			return "", uses.Errorf("an action from another repository is written uses: {git: ADDRESS, ref: REF, path: FOLDER}")
		}
		dir, err := task.Reach(f.dir, expr.Template(uses.Text))
		if err != nil {
			return "", uses.Errorf("%v", err)
		}
		return dir, nil
	}
	return f.remote(uses)
}

// remote pins a git, ref and path, and returns that path in the release.
func (f *folder) remote(n *yamlfile.Node) (string, error) {
	var remote remoteAction
	switch err := (yamlfile.Decoder{}).Decode(n, &remote); {
	case err != nil:
		return "", err
	case !expr.Template(remote.Git + remote.Ref).Literal():
		return "", n.Errorf("git and ref cannot contain an expression, since %s pins them", action.LockFile)
	case !fs.ValidPath(path.Clean(remote.Path)):
		return "", n.Errorf("the path %q must be inside that repository", remote.Path)
	}
	pin, err := f.pinned(n, action.Wanted{Git: remote.Git, Version: remote.Ref})
	return path.Join(release.ActionRoot(pin.Commit), remote.Path), err
}

// pinned returns the pin of what is wanted, and notes that it is in use.
func (l *loader) pinned(at *yamlfile.Node, wanted action.Wanted) (action.Pin, error) {
	switch {
	case wanted.Role+wanted.Collection+wanted.URL == "" && !looksRemote.MatchString(wanted.Git) && !path.IsAbs(wanted.Git):
		return action.Pin{}, at.Errorf("git must be a repository's whole address, such as https://git.example.com/actions.git")
	case hasCredentials(wanted.Git):
		return action.Pin{}, at.Errorf("the repository's address must contain no credentials").WithHint("Store them with: deployctl credential set PROJECT")
	case hasCredentials(cmp.Or(wanted.URL, wanted.Server)):
		return action.Pin{}, at.Errorf("the address must contain no credentials").WithHint("Take it from git, or commit it to the repository.")
	}
	pin, err := l.pin(at, wanted)
	if err == nil && !slices.Contains(l.pins, pin) {
		l.pins = append(l.pins, pin)
	}
	return pin, err
}

// hasCredentials takes anything before an @ for a credential, if the URL cannot be read.
func hasCredentials(address string) bool {
	u, err := url.Parse(address)
	if err != nil {
		return strings.Contains(address, "://") && strings.Contains(address, "@")
	}
	return credential.InAddress(u)
}

// open reads the action that a `uses` names.
func (f *folder) open(uses *yamlfile.Node) (inner *folder, doc actionDocument, err error) {
	dir, err := f.locate(uses)
	if err != nil {
		return nil, doc, err
	}
	if i := slices.Index(f.above, dir); i >= 0 {
		return nil, doc, uses.Errorf("the actions use each other in a circle: %s -> %s", strings.Join(f.above[i:], " -> "), dir)
	}
	if err := f.Draft.Need(dir); err != nil {
		return nil, doc, err
	}
	names := f.present(dir, actionNames...)
	if len(names) != 1 {
		return nil, doc, uses.Errorf("the folder %s must have one action.yaml, and has %d", dir, len(names))
	}
	top, err := f.parse(path.Join(dir, names[0]))
	if err != nil {
		return nil, doc, err
	}
	if err := (yamlfile.Decoder{}).Decode(top, &doc); err != nil {
		return nil, doc, err
	}
	if err := checkNames(top.Get("inputs")); err != nil {
		return nil, doc, err
	}
	for _, name := range text.Keys(doc.Inputs) {
		if in := doc.Inputs[name]; in.Default != nil {
			if _, err := (plan.Input{Type: in.Type, Value: in.Default, Default: true}).In(expr.Scope{}); err != nil {
				return nil, doc, top.Get("inputs").Get(name).Get("default").Errorf("%v", err)
			}
		}
	}
	checker := expr.Checker{InAction: true, Inputs: text.Keys(doc.Inputs)}
	return &folder{loader: f.loader, dir: dir, checker: checker, above: append(slices.Clip(f.above), dir)}, doc, nil
}

// uses fills in an entry's action.
func (f *folder) uses(e *entry, keys taskKeys) error {
	inner, doc, err := f.open(keys.Uses.Node)
	if err != nil {
		return err
	}
	e.Action = &plan.Action{Dir: inner.dir, Inputs: map[string]plan.Input{}}
	for _, name := range text.Keys(keys.With) {
		declared, ok := doc.Inputs[name]
		if !ok {
			return keys.With[name].Errorf("the action has no input %q%s", name, text.SuggestKey(name, text.Keys(doc.Inputs)))
		}
		in := plan.Input{Type: declared.Type}
		if in.Value, err = f.value(keys.With[name]); err != nil {
			return err
		}
		if _, err := in.In(expr.Scope{}); err != nil {
			return keys.With[name].Errorf("input %s: %v", name, err)
		}
		e.Action.Inputs[name] = in
	}
	for _, name := range text.Keys(doc.Inputs) {
		in := doc.Inputs[name]
		if keys.With[name] == nil && in.Default == nil {
			return keys.Uses.Errorf("the action needs the input %s, which is %s", name, in.Type.Noun())
		}
		if keys.With[name] == nil {
			e.Action.Inputs[name] = plan.Input{Type: in.Type, Value: in.Default, Default: true}
		}
	}
	e.children, err = inner.tasks(doc.Tasks)
	f.checker.UsesCommit = f.checker.UsesCommit || inner.checker.UsesCommit
	f.checker.UsesVersion = f.checker.UsesVersion || inner.checker.UsesVersion
	if i := slices.IndexFunc(e.children, entry.isTheAppsOwn); i >= 0 {
		return e.children[i].At.Errorf("an action cannot have a %s task: an app has at most one, among its own tasks", e.children[i].Kind)
	}
	return err
}
