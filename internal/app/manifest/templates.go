package manifest

import (
	"slices"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/base/yamlfile"
	"github.com/countersign-deploy/countersign/internal/host/task"
	"github.com/countersign-deploy/countersign/internal/model/expr"
	"github.com/countersign-deploy/countersign/internal/model/plan"
)

// computedTemplate is the path of a template, and the folder where that starts.
type computedTemplate struct {
	dir  string
	name expr.Template
}

func (l *loader) noteFeatures(features []expr.Feature) {
	if len(features) > 0 {
		all := slices.Concat(l.app.Plan.TemplateFeatures, features)
		slices.Sort(all)
		l.app.Plan.TemplateFeatures = slices.Compact(all)
	}
}

// noteTemplate takes in a file that a task renders.
func (f *folder) noteTemplate(file string, content expr.Template) {
	if f.templatesSeen[file] {
		return
	}
	if f.templatesSeen == nil {
		f.templatesSeen = map[string]bool{}
	}
	f.templatesSeen[file] = true
	f.noteFeatures(content.Features())
	if flaw := f.jinjaIn(file, content); flaw != nil {
		f.flaws = append(f.flaws, flaw)
	}
}

// jinjaIn refuses a template that would reach the node with its Jinja unrendered.
func (f *folder) jinjaIn(file string, content expr.Template) *fault.Error {
	found, isJinja := content.FindJinja(file, slices.Concat(f.checker.Vars, f.checker.Secrets, f.checker.Inputs))
	if !isJinja {
		return nil
	}
	return yamlfile.At(file, found.Line).
		Errorf("%s is Jinja, which a template does not render", text.Storable(text.Line(found.Text), 80)).
		WithHint("Run its role or playbook with an ansible task, or rewrite it with ${{ }}. "+
			"If the braces are meant to reach the node, copy the file with source, or write one %s in it as ${{ '%[1]s' }}.", found.Text[:2])
}

// noteComputedTemplates takes in the files that computed paths lead to. Others may lie beside them, such as a role's,
// so the tasks are expanded if any file within reach has something to note.
func (f *folder) noteComputedTemplates() error {
	app, matters := f.soFar(), false
	for _, t := range f.computedTemplates {
		err := app.Templates(t.dir, t.name, func(file string, content expr.Template) {
			matters = matters || len(content.Features()) > 0 || f.jinjaIn(file, content) != nil
		})
		if err != nil {
			return err
		}
	}
	if !matters {
		return nil
	}
	for _, t := range f.renderedTemplates() {
		// A path that leads nowhere is refused when the plan is expanded for its node, unless its task is skipped.
		if _, err := task.Reach(t.dir, t.name); err != nil {
			continue
		}
		if err := app.Templates(t.dir, t.name, f.noteTemplate); err != nil {
			return err
		}
	}
	return nil
}

// renderedTemplates returns the paths of the templates on all nodes. What depends on facts is still an expression.
func (l *loader) renderedTemplates() (paths []computedTemplate) {
	app, seen := l.soFar(), map[computedTemplate]bool{}
	app.Rendering = func(dir string, name expr.Template) {
		if t := (computedTemplate{dir, name}); !seen[t] {
			seen[t], paths = true, append(paths, t)
		}
	}
	lists := [][]plan.Task{app.Plan.Tasks, app.Plan.Stop, app.Plan.Phases()}
	for _, name := range text.Keys(app.Plan.Runbooks) {
		lists = append(lists, app.Plan.Runbooks[name].Tasks)
	}
	for _, n := range l.nodes() {
		for _, tasks := range lists {
			_, _ = app.Expand(tasks, n) // whoever loads an app expands it too, and reports the mistakes
		}
	}
	return paths
}
