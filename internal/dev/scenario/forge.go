package scenario

import (
	"fmt"
	"testing"

	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/dev/mock"
	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

// AddForge gives a project a mock forge of the kind github or gitlab, with a token.
func AddForge(t *testing.T, r *rig.Rig, kind, project string) *mock.Forge {
	t.Helper()
	f := mock.NewForge(t)
	r.Ctl("admin", "project", "set", project, "--forge", kind, "--forge-api", f.URL, "--forge-repo", mock.ForgeRepository).OK()
	r.Run(mock.ForgeToken, rig.Deployctl, "credential", "set", project, "forge").OK()
	return f
}

// PushToPullRequest makes a pull request one commit on top of main, and returns that commit. A fork's is on no branch.
func PushToPullRequest(r *rig.Rig, f *mock.Forge, pull mock.PullRequest, files testkit.Files) string {
	r.T.Helper()
	r.Repo.Git("checkout", "--quiet", "-B", fmt.Sprint("pull-", pull.Number))
	pull.Head, pull.Files = r.Repo.Commit(fmt.Sprint("Pull request ", pull.Number), files), text.Keys(files)
	r.Repo.Git("checkout", "--quiet", "main")
	for _, ref := range []string{"refs/pull/%d/head", "refs/merge-requests/%d/head"} {
		r.Repo.Git("update-ref", fmt.Sprintf(ref, pull.Number), pull.Head)
	}
	if pull.Fork {
		r.Repo.Git("branch", "-D", fmt.Sprint("pull-", pull.Number))
	}
	f.Put(pull)
	return pull.Head
}
