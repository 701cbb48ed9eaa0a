package playbook

import (
	"path"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/yamlfile"
)

// findRole searches as Ansible does for a playbook in base, and last beside the role that depends on this one.
func (r *reader) findRole(name, base, beside string) string {
	if dir := r.found.Roles[name]; dir != "" && !r.isFolder(path.Join(base, "roles", name)) {
		return dir
	}
	return r.first(r.isFolder, r.placesOfRole(name, base, beside)...)
}

func (r *reader) placesOfRole(name, base, beside string) (places []string) {
	for _, dir := range slices.Concat([]string{path.Join(base, "roles")}, r.found.Paths["roles_path"], []string{beside, base, r.found.Dir}) {
		if dir != "" && !path.IsAbs(name) {
			places = append(places, path.Join(dir, name))
		}
	}
	return places
}

func (r *reader) findCollection(name, base string) string {
	if dir := r.found.Collections[name]; dir != "" || name == "" {
		return dir
	}
	var places []string
	for _, dir := range append([]string{path.Join(base, "collections"), path.Join(path.Dir(r.File), "collections")}, r.found.Paths["collections_path"]...) {
		places = append(places, path.Join(strings.TrimSuffix(dir, "/ansible_collections"), "ansible_collections", strings.Replace(name, ".", "/", 1)))
	}
	return r.first(r.isFolder, places...)
}

func (r *reader) first(is func(string) bool, names ...string) string {
	if i := slices.IndexFunc(names, is); i >= 0 {
		return names[i]
	}
	return ""
}

// mainOf returns a file in a folder of a role, whichever ending it has.
func (r *reader) mainOf(role, folder, name string) string {
	file := path.Join(role, folder, name)
	return r.first(r.isFile, file+".yml", file+".yaml", file+".json", file)
}

// firstFile finds a file from the first folder that has it, and gives it to Ansible.
func (r *reader) firstFile(at *yamlfile.Node, name string, dirs ...string) (string, error) {
	if path.IsAbs(name) {
		return "", at.Errorf("%s is not in the repository, so nobody could approve it", name)
	}
	places := make([]string, len(dirs))
	for i, dir := range dirs {
		places[i] = path.Join(dir, name)
	}
	if r.first(r.isFile, places...) == "" {
		if err := r.look(places...); err != nil {
			return "", err
		}
	}
	if found := r.first(r.isFile, places...); found != "" {
		return found, r.take(found)
	}
	return "", r.needFile(at, places[0])
}
