package playbook

import (
	"path"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/text"
)

var (
	varFolders     = []string{"group_vars", "host_vars"}
	inventoryNames = []string{
		"hosts", "hosts.ini", "hosts.yml", "hosts.yaml", "inventory", "inventory.ini", "inventory.yml", "inventory.yaml", "inventories",
	}
)

// findInventory settles where the inventory's vars come from. If they were passed over, a role's defaults would stand in silently.
func (r *reader) findInventory() (err error) {
	sources := r.pathsIn(r.config.value("defaults", "inventory"), ",")
	if r.Inventory != nil {
		sources = slices.DeleteFunc([]string{*r.Inventory}, func(name string) bool { return name == "" })
	} else if err := r.look(sources...); err != nil {
		return err
	} else if sources = slices.DeleteFunc(sources, func(name string) bool { return !r.exists(name) }); len(sources) == 0 {
		if sources, err = r.onlyInventory(); err != nil {
			return err
		}
	}
	if err := r.take(sources...); err != nil {
		return err
	}
	r.found.VarFiles = append(r.varFoldersIn(path.Dir(r.File)), sources...)
	for _, name := range sources {
		if r.isFile(name) {
			r.found.VarFiles = append(r.found.VarFiles, r.varFoldersIn(path.Dir(name))...)
		}
	}
	if r.Inventory == nil {
		r.found.Inventories = sources
	}
	return r.take(r.found.VarFiles...)
}

func (r *reader) varFoldersIn(dir string) []string {
	return []string{path.Join(dir, varFolders[0]), path.Join(dir, varFolders[1])}
}

// onlyInventory looks in the usual places, and refuses to choose among several.
func (r *reader) onlyInventory() ([]string, error) {
	var candidates, found []string
	for _, dir := range r.homes() {
		for _, name := range inventoryNames {
			candidates = append(candidates, path.Join(dir, name))
		}
	}
	if err := r.look(candidates...); err != nil {
		return nil, err
	}
	for _, name := range candidates {
		found = append(found, r.inventoriesAt(name)...)
	}
	if len(found) < 2 {
		return found, nil
	}
	return nil, r.At.Errorf("the repository has several inventories, whose vars may differ: %s", text.List(found)).
		WithHint(`Name one with the task's key inventory, which may contain ${{ vars.NAME }}. For none, write inventory: "".`)
}

// inventoriesAt takes a folder for several inventories if it has more than one of them, as a file or a folder each.
func (r *reader) inventoriesAt(name string) (found []string) {
	if r.isFile(name) {
		return []string{name}
	}
	resolved, _ := r.Draft.Resolve(name)
	children, _ := r.Draft.List(resolved)
	for _, child := range children {
		if !slices.Contains(varFolders, child) && !strings.HasPrefix(child, ".") && !strings.HasPrefix(child, "README") {
			found = append(found, path.Join(name, child))
		}
	}
	if found == nil && slices.Contains(children, varFolders[0]) {
		return []string{name}
	}
	return found
}

// homes are the folders in which a team would run Ansible.
func (r *reader) homes() []string {
	return slices.Compact(slices.Sorted(slices.Values([]string{r.found.Dir, path.Dir(r.File), r.Dir})))
}
