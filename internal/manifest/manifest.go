// Package manifest turns an app's files into a plan: it reads deploy.yaml, or
// takes a lone Compose file as one task.
package manifest

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/compose"
	"github.com/countersign-deploy/countersign/internal/expr"
	"github.com/countersign-deploy/countersign/internal/fault"
	"github.com/countersign-deploy/countersign/internal/id"
	"github.com/countersign-deploy/countersign/internal/release"
	"github.com/countersign-deploy/countersign/internal/revision"
	"github.com/countersign-deploy/countersign/internal/stack"
	"github.com/countersign-deploy/countersign/internal/task"
	"github.com/countersign-deploy/countersign/internal/text"
	"github.com/countersign-deploy/countersign/internal/yamlfile"
)

var manifestNames = []string{"deploy.yaml", "deploy.yml"}

// Input is all that decides an app's plan.
type Input struct {
	// Draft covers the app's folder, and grows to cover what else the app uses.
	Draft *release.Draft
	// StackName is the app's Compose project name, if that is known.
	StackName string
	// ProjectVars and IntentVars override the app's vars, in that order.
	ProjectVars, IntentVars map[string]string
	Tags                    revision.Tags
}

// App is an app, read and checked.
type App struct {
	Plan     task.Plan
	Vars     revision.Vars
	Images   []stack.Image
	Stateful bool
	Warnings []string
}

type document struct {
	Vars     expr.Vars        `json:"vars"`
	Stateful *bool            `json:"stateful"`
	Rollout  task.Rollout     `json:"rollout"`
	Tasks    []*yamlfile.Node `json:"tasks"`
	Stop     []*yamlfile.Node `json:"stop"`
}

// Load reads the app. Mistakes in it have the reason invalid_app, and name their file and line.
func Load(ctx context.Context, in Input) (App, error) {
	l := &loader{Input: in, dir: in.Draft.Roots[0]}
	doc, err := l.document()
	if err != nil {
		return App{}, err
	}
	if err := l.layerVars(doc.Vars); err != nil {
		return App{}, err
	}
	tasks, err := l.tasks(doc.Tasks)
	if err != nil {
		return App{}, err
	}
	stop, err := l.tasks(doc.Stop)
	if err != nil {
		return App{}, err
	}
	if tasks, stop, err = l.compose(ctx, tasks, stop); err != nil {
		return App{}, err
	}
	if tasks, err = selectTagged(tasks, in.Tags); err != nil {
		return App{}, err
	}
	l.app.Plan = task.Plan{Tasks: planned(tasks), Stop: planned(stop), Rollout: doc.Rollout, UsesCommit: l.checker.UsesCommit}
	if doc.Stateful != nil {
		l.app.Stateful = *doc.Stateful
	}
	return l.app, nil
}

// loader holds what is known of the app so far.
type loader struct {
	Input
	dir     string
	app     App
	checker expr.Checker
	// manifest is the path of deploy.yaml, if there is one.
	manifest string
	// failure is why more of the repository could not be read. It is no mistake in the app.
	failure error
}

// present returns those of the names that are files in the app's folder.
func (l *loader) present(names []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		_, ok := l.Draft.Stat(path.Join(l.dir, name))
		return !ok
	})
}

func (l *loader) parse(name string) (*yamlfile.Node, error) {
	file, _ := l.Draft.Stat(name)
	data, err := l.Draft.Read(file, yamlfile.MaxSize)
	if err != nil {
		return nil, err
	}
	return yamlfile.Parse(name, data)
}

func (l *loader) document() (document, error) {
	doc := document{Rollout: task.DefaultRollout}
	names := l.present(manifestNames)
	switch len(names) {
	case 0:
		return doc, nil
	case 2:
		return doc, fault.New(fault.InvalidApp, "%s has both deploy.yaml and deploy.yml", l.folder()).WithHint("Delete one of them.")
	}
	l.manifest = path.Join(l.dir, names[0])
	top, err := l.parse(l.manifest)
	if err != nil {
		return doc, err
	}
	// Keys that start with x- hold anchors, as they do in Compose files.
	top.Pairs = slices.DeleteFunc(top.Pairs, func(p yamlfile.Pair) bool { return strings.HasPrefix(p.Key.Text, "x-") })
	if err := (yamlfile.Decoder{}).Decode(top, &doc); err != nil {
		return doc, err
	}
	if vars := top.Get("vars"); vars != nil {
		for _, p := range vars.Pairs {
			if err := id.VarName.Check(p.Key.Text); err != nil {
				return doc, p.Key.Errorf("%v", err)
			}
		}
	}
	return doc, nil
}

func (l *loader) layerVars(defaults expr.Vars) (err error) {
	coerce := func(given map[string]string) (expr.Vars, error) {
		vars := expr.Vars{}
		for _, name := range text.Keys(given) {
			if vars[name], err = expr.Coerce(given[name], defaults[name]); err != nil {
				return nil, fault.New(fault.InvalidArgument, "var %s: %v", name, err)
			}
		}
		return vars, nil
	}
	l.app.Vars.App = maps.Clone(defaults)
	if l.app.Vars.Project, err = coerce(l.ProjectVars); err != nil {
		return err
	}
	if l.app.Vars.Intent, err = coerce(l.IntentVars); err != nil {
		return err
	}
	l.checker.Vars = l.app.Vars.Merged()
	return nil
}

func (l *loader) folder() string {
	if l.dir == "." {
		return "the top folder"
	}
	return l.dir
}

func (l *loader) nothingToDeploy() error {
	if l.manifest != "" {
		return fault.New(fault.InvalidApp, "%s has no tasks, and there is no Compose file beside it", l.manifest)
	}
	var apps []string
	for _, f := range l.Draft.Under(l.dir) {
		if name := path.Base(f.Path); slices.Contains(manifestNames, name) || slices.Contains(compose.FileNames, name) {
			apps = append(apps, path.Dir(f.Path))
		}
	}
	err := fault.New(fault.InvalidApp, "%s has no deploy.yaml and no Compose file", l.folder())
	if len(apps) > 0 {
		return err.WithHint("These folders have one: %s.", text.List(slices.Compact(apps)))
	}
	return err.WithHint("Add one, or name the app's folder with: deployctl project set PROJECT --path FOLDER")
}
