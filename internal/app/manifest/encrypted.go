package manifest

import (
	"maps"
	"path"
	"slices"

	"github.com/countersign-deploy/countersign/internal/app/ciphertext"
	"github.com/countersign-deploy/countersign/internal/app/compose"
	"github.com/countersign-deploy/countersign/internal/base/yamlfile"
	"github.com/countersign-deploy/countersign/internal/host/task"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/release"
)

// checkCiphertext notes each encrypted file that a service or a task would get, unless the app says that it should.
func (l *loader) checkCiphertext(shipEncrypted []scalar) error {
	intended, err := l.intendedCiphertext(shipEncrypted)
	if err != nil {
		return err
	}
	encrypted, err := l.findEncrypted()
	if err != nil {
		return err
	}
	maps.DeleteFunc(encrypted, func(name string, _ ciphertext.Tool) bool { return release.Within(name, intended) })
	if len(encrypted) == 0 {
		return nil
	}
	for _, delivery := range slices.Concat(l.deliveries, l.taskDeliveries(encrypted)) {
		for _, f := range delivery.Files {
			if tool := encrypted[f.Path]; tool != "" {
				l.flaws = append(l.flaws, tool.RefuseDelivery(f.Path, delivery.Receiver, delivery.IsBuild))
				delete(encrypted, f.Path)
			}
		}
	}
	return nil
}

// intendedCiphertext returns the paths of ship_encrypted from the repository's root, with links followed.
func (l *loader) intendedCiphertext(listed []scalar) (paths []string, err error) {
	for _, name := range listed {
		if path.IsAbs(name.Text) || name.Text == "" {
			return nil, name.Errorf("%q must be a path in the repository, relative to the app's folder", name.Text)
		}
		resolved, err := l.Draft.Resolve(path.Join(l.dir, name.Text))
		if err != nil {
			return nil, name.Errorf("%v", err)
		}
		paths = append(paths, resolved)
	}
	return paths, nil
}

// findEncrypted searches all that services get, and all that tasks may.
func (l *loader) findEncrypted() (map[string]ciphertext.Tool, error) {
	var named, inFolders []release.File
	for _, delivery := range l.deliveries {
		if len(delivery.Files) == 1 {
			named = append(named, delivery.Files...)
		} else {
			inFolders = append(inFolders, delivery.Files...)
		}
	}
	for _, source := range slices.Compact(slices.Sorted(slices.Values(l.sources))) {
		if file, isFile := l.Draft.Stat(source); isFile {
			named = append(named, file)
		} else if folder, err := l.Draft.Resolve(source); err == nil {
			inFolders = append(inFolders, l.Draft.Under(folder)...)
		}
	}
	return ciphertext.Search(l.Draft.Tree, named, inFolders)
}

// taskDeliveries returns what tasks copy to any node. A path may hold expressions, so only the expanded plan can tell.
func (l *loader) taskDeliveries(encrypted map[string]ciphertext.Tool) (all []compose.Delivery) {
	app, p := l.soFar(), l.app.Plan
	seen := map[[2]string]bool{}
	for _, node := range l.nodes() {
		for _, tasks := range [][]plan.Task{p.Before, p.Drain, p.Tasks, p.Undrain, p.Stop, p.RunbookTasks()} {
			// Whoever loads the app expands it too, and reports a failure with its node.
			steps, _ := app.Expand(tasks, node)
			for _, step := range steps {
				source, files := l.copiedBy(step, encrypted)
				if key := [2]string{step.Key, source}; step.Runs() && !seen[key] {
					seen[key] = true
					all = append(all, compose.Delivery{Receiver: "the task " + step.Key, Files: files})
				}
			}
		}
	}
	return all
}

// copiedBy returns the source that a step names, and the files of the release that it stands for.
func (l *loader) copiedBy(step *task.Step, encrypted map[string]ciphertext.Tool) (source string, files []release.File) {
	var template *task.AppTemplate
	switch spec := step.Spec().(type) {
	case *task.Directory:
		if spec.Source == nil || spec.Source.Path == "" {
			return "", nil
		}
		folder, _ := l.Draft.Resolve(spec.Source.Path)
		return folder, l.Draft.Under(folder)
	case *task.File:
		if spec.Source != nil {
			return spec.Source.File.Path, []release.File{spec.Source.File}
		}
		template = spec.Template
	case *task.Service:
		template = spec.Template
	}
	if template == nil || ciphertext.ToolOf([]byte(template.Text)) == "" {
		return "", nil
	}
	// A step keeps only the text of its template, and the name that it has in the app's or an action's folder.
	for _, dir := range l.taskFolders {
		if file, _ := l.Draft.Stat(path.Join(dir, template.Name)); encrypted[file.Path] != "" {
			files = append(files, file)
		}
	}
	return template.Name, files
}

// blameCiphertext gives the cause, if a task was refused because its template is encrypted, and so is no text.
func (f *folder) blameCiphertext(e entry, refusal error) error {
	template := e.Params.Get("template")
	if template == nil {
		return refusal
	}
	file, found := f.Draft.Stat(path.Join(f.dir, template.Text))
	if !found {
		return refusal
	}
	content, err := f.Draft.Read(file, yamlfile.MaxSize)
	if err == nil && ciphertext.ToolOf(content) == ciphertext.GitCrypt {
		return ciphertext.GitCrypt.RefuseInput(file.Path)
	}
	return refusal
}
