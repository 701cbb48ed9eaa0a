package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

func TestPromise9ANodeGuardsSecretsThatItHasHad(t *testing.T) {
	const first, second = "first-Zq7xw2k9", "second-Hy4mp8c3"
	r := shop(t, rig.Options{Nodes: 1})
	node := r.Nodes[0]
	deploy := func(password, tasks string) rig.Proposal {
		testkit.Must(t, os.RemoveAll(filepath.Join(r.Repo.Dir, "shop/db.age")))
		r.EncryptFor("shop", "shop/db.age", "postgres://app:"+password+"@db/shop")
		r.Repo.Commit("Change the app", testkit.Files{"shop/deploy.yaml": "secrets: {db: {age: db.age}}\ntasks: " + tasks})
		return r.Deploy("shop")
	}
	testkit.Files{"shop/conf": "plain"}.WriteTo(t, node.AppDir("shop"))
	deploy(first, `[{file: {path: conf, content: "${{ secrets.db }}"}}]`)
	info, err := os.Stat(filepath.Join(node.AppDir("shop"), "shop/conf"))
	testkit.Must(t, err)
	testkit.Equal(t, "the mode of the file that gained a secret", info.Mode().Perm(), 0o600)

	// An agent that finds a project installed, and no earlier values, starts from the installed ones.
	node.Stop()
	testkit.Must(t, os.Remove(filepath.Join(node.StateDir, "work/default/shop/secrets.age")))
	node.Start()
	r.AwaitConnected(node, true)
	p := deploy(second, `[{command: {run: 'cat conf; echo; echo alone: $(cut -d: -f3 conf | cut -d@ -f1 | tr a-z A-Z)'}}]`)
	r.Ctl("admin", "logs", p.ID).OK("***", "alone: ***")
	r.FindsNowhere(first, p)
}
