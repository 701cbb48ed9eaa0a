package importer

import (
	"path"
	"regexp"
	"slices"

	"github.com/countersign-deploy/countersign/internal/app/worktree"
	"github.com/countersign-deploy/countersign/internal/base/text"
)

var (
	inVarFolder = regexp.MustCompile(`(^|/)(group|host)_vars(/|$)`)
	// notVars is what editors and file managers leave there.
	notVars = regexp.MustCompile(`^\.|(~|\.(bak|orig|swp))$`)
)

// notesOnPlaybookVars tells of vars that Ansible reads in the working copy, and does not miss on a node.
func (s *surveying) notesOnPlaybookVars() []string {
	if !s.app.Plan.HasAnsible() {
		return nil
	}
	ignored := slices.DeleteFunc(s.copy.OthersIn("."), func(name string) bool {
		return s.copy.StandingOf(name) != worktree.Ignored || !inVarFolder.MatchString(name) || notVars.MatchString(path.Base(name))
	})
	if len(ignored) == 0 {
		return nil
	}
	return []string{"Git ignores " + text.List(ignored) + ", so a playbook runs without those vars, and defaults stand in. " +
		"Encrypt them with ansible-vault and commit them, or pass them as secrets in the task's vars."}
}
