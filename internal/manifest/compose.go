package manifest

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/fault"
	"github.com/countersign-deploy/countersign/internal/revision"
	"github.com/countersign-deploy/countersign/internal/task"
	"github.com/countersign-deploy/countersign/internal/yamlfile"
)

// In the order that Docker Compose prefers them.
var (
	composeNames  = []string{"compose.yaml", "compose.yml", "docker-compose.yml", "docker-compose.yaml"}
	overrideNames = []string{"compose.override.yml", "compose.override.yaml", "docker-compose.override.yml", "docker-compose.override.yaml"}
)

// composeFiles returns the files that Docker Compose would pick in the app's folder.
func (l *loader) composeFiles() []string {
	main, overrides := l.present(composeNames), l.present(overrideNames)
	if len(main) == 0 {
		return nil
	}
	return append(main[:1], overrides[:min(1, len(overrides))]...)
}

// compose completes the app's compose task, if it has one, and returns the stop tasks with its counterpart.
func (l *loader) compose(_ context.Context, tasks, stop []entry) ([]entry, error) {
	var up *task.Compose
	for _, e := range slices.Concat(tasks, stop) {
		spec, ok := e.Spec.(*task.Compose)
		if !ok || spec.Stopped {
			continue
		}
		if up != nil {
			return nil, e.node.Errorf("an app has one Compose stack: list all its files in one compose task")
		}
		up = spec
	}
	if up == nil {
		return stop, nil
	}
	if len(up.Files) == 0 {
		if up.Files = l.composeFiles(); len(up.Files) == 0 {
			return nil, fault.New(fault.InvalidApp, "%s has a compose task, and %s has no Compose file", l.manifest, l.folder())
		}
	}
	for _, name := range up.Files {
		top, err := l.parse(path.Join(l.Dir, name))
		if err != nil {
			return nil, err
		}
		if err := l.survey(top); err != nil {
			return nil, err
		}
	}
	if !slices.ContainsFunc(stop, func(e entry) bool { return e.Kind == "compose" }) {
		stop = append(stop, entry{Task: task.Task{ID: "compose-down", Kind: "compose", Spec: &task.Compose{Stopped: true}}})
	}
	return stop, nil
}

// survey notes a Compose file's images, and whether it has writable volumes.
func (l *loader) survey(top *yamlfile.Node) error {
	if include := top.Get("include"); include != nil {
		return include.Errorf("include is refused, because the approval would not cover what it brings in")
	}
	services := top.Get("services")
	if services == nil {
		return top.Errorf("the Compose file has no services")
	}
	for _, p := range services.Pairs {
		if image := p.Value.Get("image"); image != nil {
			l.app.Images = append(l.app.Images, revision.Image{Service: p.Key.Text, Reference: image.Text})
		}
		if volumes := p.Value.Get("volumes"); volumes != nil {
			for _, v := range volumes.Items {
				readOnly := v.Get("read_only")
				l.app.Stateful = l.app.Stateful || (!strings.HasSuffix(v.Text, ":ro") && (readOnly == nil || readOnly.Text != "true"))
			}
		}
	}
	return services.Want(yamlfile.Mapping)
}
