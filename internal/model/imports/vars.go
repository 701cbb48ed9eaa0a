package imports

import (
	"maps"
	"slices"

	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/revision"
)

// VarsInForce returns the sorted names of those of a project's vars that are as its import set them.
// One that an admin has set to something else since is the project's own.
func VarsInForce(project, imported map[string]string) (names []string) {
	for _, name := range text.Keys(imported) {
		if value, isSet := project[name]; isSet && value == imported[name] {
			names = append(names, name)
		}
	}
	return names
}

// ReplaceVars returns a project's vars with those of one import in place of another's.
func ReplaceVars(project, before, after map[string]string) map[string]string {
	vars := map[string]string{}
	maps.Copy(vars, project)
	for _, name := range VarsInForce(project, before) {
		delete(vars, name)
	}
	maps.Copy(vars, after)
	return vars
}

// VarsOfRollback returns a project's vars for going back to an earlier revision, and which of them count as imported.
// Imported vars go back with the files that they came from. All else stays as it is now, like any setting.
func VarsOfRollback(project, imported map[string]string, earlier revision.Vars) (vars map[string]string, names []string) {
	vars = ReplaceVars(project, imported, nil)
	then := earlier.Project.Plain()
	for _, name := range slices.Concat(earlier.Imported, VarsInForce(project, imported)) {
		value, wasSet := then[name]
		if _, isOwn := vars[name]; isOwn || !wasSet {
			continue
		}
		vars[name] = value
		if slices.Contains(earlier.Imported, name) {
			names = append(names, name)
		}
	}
	return vars, names
}
