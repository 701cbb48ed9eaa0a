package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"filippo.io/age"

	"github.com/countersign-deploy/countersign/internal/base/disk"
	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/scenario"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/secret"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// opens reports whether anything in a node's state folder opens an age file: an identity, or a file's own key.
func opens(t *testing.T, node *rig.Node, ageFile string) bool {
	t.Helper()
	var identities []age.Identity
	testkit.Must(t, filepath.WalkDir(node.StateDir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		found, _ := secret.ReadIdentities(path)
		identities = append(identities, found...)
		byRelease, _ := disk.ReadJSON[map[string]secret.FileKeys](path)
		for _, keys := range byRelease {
			identities = append(identities, keys)
		}
		return nil
	}))
	_, err := secret.Decrypt([]byte(ageFile), identities)
	return err == nil
}

func TestPromise9ANodeHasOnlyTheKeysOfWhatItRuns(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	node, idle := r.Nodes[0], r.Enrol()
	r.Project("shop", "--node", node.Name)
	r.EncryptFor("shop", "secrets/db.age", "first")
	r.EncryptFor("shop", "secrets/unused.age", "never named")
	r.Encrypt("shared/word.age", "of the pool")
	r.Repo.Commit("Use a secret", testkit.Files{"shop/deploy.yaml": scenario.UsesSecret})
	inGit := func(name string) string { return testkit.Read(r.Repo.Dir, name) }
	first := inGit("secrets/db.age")

	p := r.Prepare("shop")
	testkit.Equal(t, "before approval", opens(t, node, first), false)
	r.Approve("reviewer", p, "--wait").OK()
	testkit.Equal(t, "the file", testkit.Read(node.AppDir("shop"), "shop/out"), "first")
	testkit.Equal(t, "the file that the run names", opens(t, node, first), true)
	testkit.Equal(t, "another of the project's", opens(t, node, inGit("secrets/unused.age")), false)
	testkit.Equal(t, "one of the pool's", opens(t, node, inGit("shared/word.age")), false)
	testkit.Equal(t, "a node that only enrolled", opens(t, idle, first) || opens(t, idle, inGit("shared/word.age")), false)

	// The same files on the same node, in another project.
	r.Project("staging", "--path", "shop", "--node", node.Name, "--approvals", "0")
	r.Ctl("author", "prepare", "staging", "--wait").Exits(1, "not encrypted to project staging", "cannot read the secret db")

	for _, value := range []string{"second", "third", "fourth"} {
		r.EncryptFor("shop", "secrets/db.age", value)
		r.Repo.Commit("Rotate", nil)
		r.Deploy("shop")
	}
	testkit.Equal(t, "a file of a release that is no longer kept", opens(t, node, first), false)

	// A stop brings no keys, and reads the secrets of what is installed.
	node.Stop()
	node.Launch()
	r.Approve("reviewer", r.Proposal("author", "stop", "shop"), "--wait").OK()
	testkit.Equal(t, "after the stop", testkit.Read(node.AppDir("shop"), "shop/out"), "stopped with fourth")
}

func TestPromise9APoolsSecretMovesToItsProject(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	r.Project("staging", "--path", "shop", "--all")
	r.Encrypt("secrets/db.age", "hunter2")
	r.Repo.Commit("Use a secret", testkit.Files{"shop/deploy.yaml": scenario.UsesSecret})
	r.Deploy("shop")
	r.Ctl("admin", "doctor").OK("can read the secrets of shop in secrets", "deployctl secret move secrets/db.age --project shop")

	folder := filepath.Join(r.Repo.Dir, "secrets")
	encrypt := func(user string, flags ...string) rig.Result {
		return r.Run("new", append([]string{rig.Bin(t, "deployctl"), "--context", user, "secret", "encrypt", folder + "/new.age"}, flags...)...)
	}
	encrypt("author", "--project", "shop").Exits(2, "names pool default", "add --pool default", "secret move")
	r.Ctl("author", "secret", "move", folder, "--project", "shop").OK("to the 1 key")
	r.Repo.Commit("Move the secret", nil)
	r.Deploy("shop")
	testkit.Equal(t, "the file", testkit.Read(r.Nodes[0].AppDir("shop"), "shop/out"), "hunter2")
	r.Ctl("admin", "doctor").OK("no project uses one that is encrypted to a pool")

	// Someone of staging's can neither add to the folder by mistake, nor have the server hand its secret over.
	r.AddUser("stager", &deployv1.Grant{Project: "staging", Role: deployv1.Role_ROLE_REQUESTER})
	r.SaveConfig()
	encrypt("stager", "--project", "staging").Exits(2, "a project that you cannot see")
	testkit.Must(t, os.Remove(filepath.Join(folder, secret.RecipientsFile)))
	r.Ctl("stager", "secret", "move", folder, "--project", "staging").Exits(2, "neither to project staging nor to its pool")
	r.Ctl("author", "secret", "move", folder, "--project", "staging,shop").Exits(2, "neither to project staging nor to its pool")

	encrypt("author", "--project", "shop").OK()
	former := testkit.Read(folder, secret.RecipientsFile)
	r.Deployd("rotate", "project-keys").OK()
	encrypt("author", "--project", "shop").OK("to the 1 key")
	testkit.Equal(t, "the list after a rotation is as before", testkit.Read(folder, secret.RecipientsFile) == former, false)
	r.Project("shop", "--var", "after=rotation")
	testkit.Equal(t, "a file of the former key opens", strings.Contains(r.Reads(r.Prepare("shop")), "not encrypted to"), false)
	encrypt("author", "--project", "staging").Exits(2, "names project shop")
	encrypt("author", "--project", "staging", "--project", "shop").OK("to the 2 keys")
}

func TestPromise9ABundlesSecretsOpenOnlyOnItsNodes(t *testing.T) {
	o := newOffline(t)
	o.Trust(o.TrustFile(oneSigner, "reviewer"))
	o.EncryptFor("shop", "secrets/db.age", "hunter2")
	o.Repo.Commit("Use a secret", testkit.Files{"shop/deploy.yaml": scenario.UsesSecret})
	// As after an upgrade: the node has its pool's key, and the server does not know the node's own.
	o.Exec("UPDATE nodes SET recipient = ''")
	testkit.Files{"pool.key": testkit.Read(release1, "node/pool.key")}.WriteTo(t, o.node.StateDir)
	hasPoolKey := func() bool { return testkit.Read(o.node.StateDir, "pool.key") != "" }

	p, outcome := o.Prepare("shop"), filepath.Join(o.Dir, "outcome")
	bundle := o.stage(p)
	o.Ctl("author", "stage", p.ID, "--file", bundle).OK("no keys to secrets for node-1")
	o.apply(bundle, "--outcome", outcome).Exits(1, "cannot read the secret db")
	testkit.Equal(t, "it keeps the pool's key until it can do without", hasPoolKey(), true)
	o.Ctl("author", "audit", "import", outcome).OK()

	o.Ctl("author", "stage", p.ID, "--file", bundle).OK()
	ageKey := testkit.Read(o.node.StateDir, "age.key")
	testkit.Must(t, os.Remove(filepath.Join(o.node.StateDir, "age.key")))
	o.apply(bundle).Exits(1, "for another key")
	testkit.Files{"age.key": ageKey}.WriteTo(t, o.node.StateDir)
	o.apply(bundle).OK()
	testkit.Equal(t, "the file", testkit.Read(o.node.AppDir("shop"), "shop/out"), "hunter2")
	testkit.Equal(t, "it still has the pool's key", hasPoolKey(), false)
}
