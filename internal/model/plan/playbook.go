package plan

import "github.com/countersign-deploy/countersign/internal/base/digest"

// AnsibleKind is the kind of task that runs a playbook.
const AnsibleKind Kind = "ansible"

// Playbook is what Prepare found of an ansible task's files. Every path is one of the release.
type Playbook struct {
	File string `json:"file"`
	// Dir is where Ansible starts: the folder of ansible.cfg, or else the playbook's.
	Dir string `json:"dir"`
	// Settings are those of ansible.cfg that apply, by section and key. Paths has the ones that list folders.
	Settings map[string]map[string]string `json:"settings,omitempty"`
	Paths    map[string][]string          `json:"paths,omitempty"`
	// Inventories give their vars, unless the task names its own.
	Inventories []string `json:"inventories,omitempty"`
	// Roles and Collections have the folder of each that a requirements file names, by its name.
	Roles       map[string]string `json:"roles,omitempty"`
	Collections map[string]string `json:"collections,omitempty"`
	// Roots are the files and folders that Ansible is given, and Digest covers what is in them.
	Roots  []string      `json:"roots"`
	Digest digest.Digest `json:"digest"`
}

// HasAnsible reports whether the plan has an ansible task anywhere.
func (p Plan) HasAnsible() (found bool) {
	p.visit(func(t *Task) { found = found || t.Kind == AnsibleKind })
	return found
}
