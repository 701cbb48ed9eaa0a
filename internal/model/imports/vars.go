package imports

import (
	"maps"

	"github.com/countersign-deploy/countersign/internal/base/text"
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
