package compose

import (
	"path"
	"regexp"
	"slices"

	"github.com/compose-spec/compose-go/v2/types"

	"github.com/countersign-deploy/countersign/internal/model/release"
)

var secretsName = regexp.MustCompile(`(?i)(^|[._-])secrets?$`)

// mayBeSecretsFolder reports whether the files below a use are to be imported, should it be a folder. Any other mounted
// folder is data: something renews or adds to its files, and an import would put them back as they were.
func mayBeSecretsFolder(project *types.Project, u use) bool {
	if u.role() != ReadOnlyMount {
		return u.role() == Granted
	}
	if !secretsName.MatchString(path.Base(u.path)) && !secretsName.MatchString(path.Base(u.target)) {
		return false
	}
	for _, s := range project.Services {
		if slices.ContainsFunc(usesOf(project, s), func(other use) bool { return other.writable && overlap(u.path, other.path) }) {
			return false
		}
	}
	return true
}

func overlap(a, b string) bool {
	a, b = path.Clean(a), path.Clean(b)
	return release.Within(a, []string{b}) || release.Within(b, []string{a})
}

// takeFolder takes the imports below a path that the draft covers.
func (r *reading) takeFolder(source string, role Role) error {
	folder, err := r.Draft.Resolve(source)
	if err != nil {
		return err
	}
	names := slices.DeleteFunc(r.Imports.Paths(), func(name string) bool { return !release.Within(name, []string{folder}) })
	if r.Survey != nil {
		if names, err = r.Survey.List(folder); err != nil {
			return err
		}
	}
	for _, name := range names {
		file, err := r.takeImport(name, role)
		if err != nil {
			return err
		}
		r.importedFolders[folder] = r.importedFolders[folder] || file != nil
	}
	return nil
}
