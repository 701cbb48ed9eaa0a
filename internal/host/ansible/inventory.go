package ansible

import (
	"fmt"
	"path"
	"regexp"
	"strings"

	"github.com/countersign-deploy/countersign/internal/model/release"
)

const maxInventorySize = 16 << 20

var (
	// isOtherFile has what Ansible passes over in an inventory's folder, and what nobody means to be read.
	isOtherFile = regexp.MustCompile(`(^|/)(group_vars|host_vars|vars_plugins|README|\.)|` +
		`(~|\.(bak|cfg|dist|example|j2|md|orig|py|pyc|pyo|retry|rpm|rst|sample|sh|swp|txt))$`)
	isDynamic = regexp.MustCompile(`\A#!|(?m:^["']?plugin["']?\s*:)`)
)

// Inventory is a team's own inventory, which gives vars and no hosts.
type Inventory struct {
	// Dir has its group_vars and host_vars.
	Dir string
	// Files leaves out scripts and the settings of plugins, which would ask other machines for hosts.
	Files []string
}

// FindInventory reads the file or folder at a path of the release.
func FindInventory(files release.Tree, name string) (Inventory, error) {
	resolved, err := files.Resolve(name)
	if err != nil {
		return Inventory{}, err
	}
	found, candidates := Inventory{Dir: path.Dir(name)}, []string{name}
	if _, isFile := files.Stat(name); !isFile {
		if len(files.Under(resolved)) == 0 {
			return found, fmt.Errorf("the repository has no inventory %s", name)
		}
		found.Dir, candidates = resolved, nil
		for _, f := range files.Under(resolved) {
			if !isOtherFile.MatchString(strings.TrimPrefix(f.Path, resolved+"/")) {
				candidates = append(candidates, f.Path)
			}
		}
	}
	for _, candidate := range candidates {
		f, isFile := files.Stat(candidate)
		if !isFile || f.Size == 0 {
			continue
		}
		content, err := files.Read(f, maxInventorySize)
		if err != nil {
			return found, err
		}
		if !isDynamic.Match(content) {
			found.Files = append(found.Files, candidate)
		}
	}
	return found, nil
}
