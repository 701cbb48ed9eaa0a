package e2e

import (
	"encoding/hex"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/backend/masterkey"
	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/scenario"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

func awaitHold(r *rig.Rig) {
	r.T.Helper()
	testkit.Eventually(r.T, "changes are held", func() bool { return strings.Contains(r.Ctl("admin", "status").OK(), "was cut, rewritten or restored") })
}

// renew has a node change its key, at a later second than it last did.
func renew(r *rig.Rig, n *rig.Node) {
	r.T.Helper()
	before := testkit.Read(n.StateDir, "identity.json")
	testkit.Eventually(r.T, "a second has passed", func() bool {
		return r.Query("SELECT count(*) FROM nodes WHERE certified_at > now() - interval '1 second'") == "0"
	})
	r.Exec("UPDATE nodes SET contested = true WHERE name = '" + n.Name + "'")
	testkit.Eventually(r.T, n.Name+" has a new key", func() bool {
		return testkit.Read(n.StateDir, "identity.json") != before && r.Query("SELECT count(*) FROM nodes WHERE contested") == "0"
	})
}

func TestOneCommandRecoversFromAnOldBackup(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 2})
	r.Trust(r.TrustFile(oneSigner, "reviewer"))
	deploy := func(flags ...string) { r.Countersign("reviewer", r.Prepare("shop", flags...), "--wait").OK() }
	deploy()
	latch := scenario.LatchShop(t, r, "")
	midway := r.Prepare("shop")
	r.Countersign("reviewer", midway).OK()
	r.AwaitOutput(midway, "holding")
	r.Repo.Commit("Go back", testkit.Files{"shop/deploy.yaml": scenario.Journalling})
	open := r.Prepare("shop", "--var", "word=unwanted")
	restore := r.Backup()

	latch.Release()
	latch.Release()
	r.Wait(midway).OK()
	r.Server.Stop()
	r.Server.Start()
	deploy("--var", "word=later")
	renew(r, r.Nodes[1])

	// The same backup twice, so that the second recovery must pass the fences of the first.
	for round := range 2 {
		restore()
		awaitHold(r)
		r.Ctl("admin", "doctor").Exits(1, "deployctl recover -m WHY")
		r.Ctl("admin", "recover", "-m", "the disk died").OK("expired 1 open proposal", "revoked after the backup are back", "each again: shop")
		r.RenewTokens()
		r.Wait(open).Exits(3, "restored from a backup")
		ended := r.Show(midway)
		testkit.Equal(t, "what was under way", ended.Rollout.State+": "+ended.Runs(), "canceled: node-1 apply lost, node-2 apply lost")
		r.Ctl("admin", "status").OK("its nodes may run something later")

		for _, n := range r.Nodes {
			r.AwaitConnected(n, true)
		}
		// By the backup, node-2 runs just this already.
		deploy("--node", "node-2", "--pin")
		testkit.Equal(t, fmt.Sprint("the last run in round ", round), strings.HasSuffix(ran(r.Nodes[1]), "v1 later\n"+strings.Repeat("v1 one\n", round+1)), true)
		testkit.Equal(t, "it is still in doubt", strings.Contains(r.Ctl("admin", "status").OK(), "something later"), false)
		r.Ctl("admin", "audit", "list", "--kind", "log.recovered").OK("saw a log of up to", "the disk died")
	}
	r.Ctl("admin", "audit", "verify").OK()
}

func TestANodeWithATrustFileTakesAProjectWhoseFirstDeployWasLost(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	r.Trust(r.TrustFile(oneSigner, "reviewer"))
	deploy := func(word string) { r.Countersign("reviewer", r.Prepare("shop", "--var", "word="+word), "--wait").OK() }
	restore := r.Backup()
	deploy("lost")

	restore()
	awaitHold(r)
	r.Ctl("admin", "recover", "-m", "the standby lagged").OK()
	r.RenewTokens()
	r.AwaitConnected(r.Nodes[0], true)
	deploy("first")
	deploy("second")
	testkit.Equal(t, "what ran", ran(r.Nodes[0]), "v1 lost\nv1 first\nv1 second\n")
}

func TestRotatingTheMasterKeyLeavesNothingToTheFormerOne(t *testing.T) {
	r, provider := ssoShop(t, 1)
	provider.Add("viewer", "staff")
	r.Ctl("admin", "sso", "map", "staff", "--role", "viewer").OK()
	scenario.NewVisitor(t, r.Server.URL).SignInAs("viewer")
	r.Ctl("admin", "webhook", "allow", "127.0.0.1").OK()
	scenario.CreateWebhook(t, r, "http://127.0.0.1:1", "hook", "--kind", "log.diverged").OK()
	r.Ctl("admin", "project", "webhook", "shop").OK()
	r.Run("a password", rig.Deployctl, "credential", "set", "shop", "registry", "registry.example.com", "--user", "ci").OK()

	// The guard outlasts the server's connections.
	r.Exec("SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()")
	testkit.Eventually(t, "the server is back", func() bool { return r.Ctl("admin", "whoami").Code == 0 })
	r.Deployd("rotate", "master-key").Exits(2, "Stop every server first")
	r.Server.Stop()
	r.Deployd("rotate", "master-key").OK("Backups from before now need the former key")
	files, _ := filepath.Glob(r.MasterKey() + ".until-*")
	former, err := masterkey.Load(files[0])
	testkit.Must(t, err)
	current, err := masterkey.Load(r.MasterKey())
	testkit.Must(t, err)
	values := regexp.MustCompile(hex.EncodeToString([]byte("age-encryption.org/"))+`[0-9a-f]+`).FindAllString(r.Dump(), -1)
	testkit.Equal(t, "there is one of each kind at least", len(values) > 8, true)
	for _, value := range values {
		sealed, _ := hex.DecodeString(value)
		_, err = current.Reseal(sealed)
		testkit.Must(t, err)
		_, err = former.Reseal(sealed)
		testkit.Fails(t, err)
	}
	r.Server.Start()
	r.AddNode()
	r.AwaitConnected(r.Nodes[0], true)
	r.Deploy("shop")
	r.Ctl("admin", "audit", "verify").OK()
}
