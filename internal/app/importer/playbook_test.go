package importer

import (
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

func TestAPlaybooksVarsThatGitIgnoresAreToldOf(t *testing.T) {
	found, err := workingCopy{files: testkit.Files{
		"deploy.yaml": "tasks: [{ansible: {playbook: site.yml}}]", "site.yml": "- hosts: all", ".gitignore": "vault.yml\nhost_vars/\n.DS_Store\n*.retry",
		"group_vars/all/main.yml": "a: 1", "group_vars/all/vault.yml": "b: 2", "group_vars/.DS_Store": "x", "host_vars/web-1": "c: 3", "site.retry": "x",
	}}.read(t)
	testkit.Must(t, err)
	testkit.Contains(t, strings.Join(found.Notes, "\n"), "Git ignores app/group_vars/all/vault.yml, app/host_vars, so a playbook runs without")
}
