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
	// stageNames are inventories only if they are files, as in the layout that Ansible's manual suggests.
	stageNames = []string{"production", "production.ini", "staging", "staging.ini"}
)

// findInventory settles where the inventory's vars come from. If they were passed over, a role's defaults would stand in silently.
func (r *reader) findInventory() error {
	sources, err := r.inventorySources()
	if err != nil {
		return err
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

// inventorySources are the task's, or else those of ansible.cfg, or else the only one that there is.
func (r *reader) inventorySources() ([]string, error) {
	if r.Inventory != nil {
		return slices.DeleteFunc([]string{*r.Inventory}, func(name string) bool { return name == "" }), nil
	}
	sources := r.pathsIn(r.config.value("defaults", "inventory"), ",")
	if len(sources) == 0 {
		return r.onlyInventory()
	}
	if err := r.look(sources...); err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(sources, func(name string) bool { return !r.exists(name) }); i >= 0 {
		return nil, r.config["defaults"]["inventory"].Errorf("git has no inventory %s, so the playbook would run without its vars", sources[i]).
			WithHint(`Commit it: it needs no hosts, and may be empty. Or name another with the task's key inventory. For none, write inventory: "".`)
	}
	return sources, nil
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
	for _, name := range stageNames {
		if name = path.Join(path.Dir(r.File), name); r.isFile(name) {
			found = append(found, name)
		}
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
