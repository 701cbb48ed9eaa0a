package e2e

import (
	"archive/zip"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"filippo.io/age"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/scenario"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

// rewrite copies a bundle with an edit to each of its parts.
func rewrite(t *testing.T, from string, edit *strings.Replacer) string {
	t.Helper()
	in, err := zip.OpenReader(from)
	testkit.Must(t, err)
	defer in.Close()
	file, err := os.Create(from + ".altered")
	testkit.Must(t, err)
	defer file.Close()
	out := zip.NewWriter(file)
	for _, part := range in.File {
		content, err := part.Open()
		testkit.Must(t, err)
		data, err := io.ReadAll(content)
		testkit.Must(t, err)
		w, err := out.CreateHeader(&zip.FileHeader{Name: part.Name})
		testkit.Must(t, err)
		_, err = edit.WriteString(w, string(data))
		testkit.Must(t, err)
	}
	testkit.Must(t, out.Close())
	return file.Name()
}

// offline is the shop with one node, whose agent never runs.
type offline struct {
	*rig.Rig
	node *rig.Node
}

func newOffline(t *testing.T) offline {
	t.Helper()
	r := shop(t, rig.Options{ServerFlags: impatient})
	return offline{r, r.Enrol()}
}

// stage signs a proposal, and returns its bundle.
func (o offline) stage(p rig.Proposal) string {
	o.T.Helper()
	file := filepath.Join(o.Dir, p.ID+".bundle")
	o.Countersign("reviewer", p).OK()
	o.Ctl("author", "stage", p.ID, "--file", file).OK("node-1", p.Digest)
	return file
}

func (o offline) apply(bundle string, flags ...string) rig.Result {
	o.T.Helper()
	return o.Run("", append([]string{rig.Bin(o.T, "node-agent"), "apply", "--state-dir", o.node.StateDir, "--bundle", bundle}, flags...)...)
}

func TestABundleIsCheckedLikeACallAndItsOutcomeComesBack(t *testing.T) {
	o := newOffline(t)
	outcome := filepath.Join(o.Dir, "outcome")
	p := o.Prepare("shop")
	o.Ctl("author", "stage", p.ID, "--file", outcome).Exits(3, "has yet to pass the gate")
	o.Approve("reviewer", p).OK()
	o.Ctl("author", "stage", p.ID, "--file", outcome).Exits(3, "[needs_signatures]")
	v1 := o.stage(p)

	o.apply(v1).Exits(3, "there is no trust file")
	o.Trust(o.TrustFile(oneSigner, "reviewer2"))
	o.apply(v1).Exits(3, "is not in the trust file")
	o.Trust(o.TrustFile(oneSigner, "reviewer"))
	o.apply(rewrite(t, v1, strings.NewReplacer(`"one"`, `"bad"`))).Exits(3, "was altered")
	o.apply(rewrite(t, v1, strings.NewReplacer("word: one", "word: bad"))).Exits(1, "does not match its digest")
	o.apply(o.ConfigFile()).Exits(2, "is not a bundle")
	stranger := offline{o.Rig, o.Enrol()}
	o.Trust(o.TrustFile(oneSigner, "reviewer"))
	stranger.apply(v1).Exits(3, "not among the bundle's targets")
	o.Ctl("admin", "node", "remove", "node-2").OK()
	testkit.Equal(t, "what ran", ran(o.node), "")

	o.Wait(p).Exits(1, "skipped on node-1")
	o.Server.Stop()
	o.apply(v1, "--outcome", outcome).OK("[release]", "Done: 1 changed")
	testkit.Equal(t, "what ran", ran(o.node), "v1 one\n")
	o.Server.Start()

	testkit.Files{"forged": strings.Replace(testkit.Read(outcome), "1 changed", "2 changed", 1)}.WriteTo(t, o.Dir)
	o.Ctl("author", "audit", "import", o.Dir+"/forged").Exits(3, "[bad_signature]")
	o.Ctl("author", "audit", "import", outcome).OK("Recorded for "+p.ID, "apply on node-1 succeeded")
	o.Ctl("author", "audit", "import", outcome).OK("Already recorded")
	o.Ctl("admin", "audit", "at", "node-1", "now").OK("running", p.ID, "reviewer (signed)")
	o.Ctl("admin", "audit", "explain", p.ID).OK("took the revision for a bundle", "signed by the node", "succeeded on node-1, from a bundle")
	o.Ctl("admin", "audit", "verify").OK("2 signatures")
	o.Wait(p).OK()

	o.Repo.Commit("Migrate", testkit.Files{"shop/deploy.yaml": scenario.Journalling + "before: [{command: {run: echo migrating}}]"})
	p = o.Prepare("shop", "--var", "word=two")
	testkit.Contains(t, o.Reads(p), "against what runs now", "node-1 (kept)")
	v2 := o.stage(p)
	o.apply(v2).Exits(2, "must run on one node first")
	o.apply(v2, "--before").OK("migrating")
	o.apply(v2, "--before").Exits(3, "have had their turn")
	o.apply(v2).OK()
	o.Wait(p).Exits(1, "skipped on node-1")
	o.apply(o.stage(o.Proposal("author", "stop", "shop"))).OK()
	o.apply(v1).Exits(3, "[replayed]")
	o.Ctl("author", "stage", p.ID, "--file", v2).Exits(3, "[superseded]")
	testkit.Equal(t, "what ran", ran(o.node), "v1 one\nv1 two\nstopped\n")

	// Bundles leave the fence where it was, so the node can still be called.
	o.Agent(o.node.StateDir).Start()
	o.AwaitConnected(o.node, true)
	o.Countersign("reviewer", o.Prepare("shop"), "--wait").OK()
}

func TestABundleThatBreaksANodeOrTakesItBackIsNotPassedOver(t *testing.T) {
	o := newOffline(t)
	o.Trust(o.TrustFile(oneSigner, "reviewer"))
	outcome := filepath.Join(o.Dir, "outcome")
	good := o.Prepare("shop")
	v1 := o.stage(good)
	o.Wait(good).Exits(1)
	o.apply(v1, "--outcome", outcome).OK()
	o.Ctl("author", "audit", "import", outcome).OK()

	o.Repo.Commit("Break it", testkit.Files{"shop/deploy.yaml": "tasks: [{command: {run: exit 1}}]"})
	bad := o.Prepare("shop")
	v2 := o.stage(bad)
	o.Wait(bad).Exits(1)
	o.apply(v2, "--outcome", outcome).Exits(1)
	o.Ctl("author", "audit", "import", outcome).OK("failed")
	o.AwaitStatus("shop", bad.ID+" failed")
	o.Ctl("admin", "audit", "explain", bad.ID).OK("failed on node-1, from a bundle")
	o.Ctl("admin", "audit", "report").OK("1 of 2 deploys")
	testkit.Equal(t, "the view", o.Query("SELECT string_agg(outcome, ' ' ORDER BY ended_at) FROM audit.runs WHERE cause = 'bundle'"), "succeeded failed")

	o.apply(v1, "--outcome", outcome).OK()
	o.Ctl("author", "audit", "import", outcome).OK("has moved on to "+bad.ID, "rollback shop --to "+good.ID)
}

func TestABundleCarriesSecretsInTheClearOnlyIfAskedAndGoesOnAfterABreak(t *testing.T) {
	const value = "marker-7c1e9a"
	o := newOffline(t)
	o.Trust(o.TrustFile(oneSigner, "reviewer"))
	own, err := age.GenerateX25519Identity()
	testkit.Must(t, err)
	identity := filepath.Join(o.Dir, "identity")
	testkit.Files{"identity": own.String()}.WriteTo(t, o.Dir)
	o.Run(value, rig.Deployctl, "secret", "encrypt", o.Repo.Dir+"/shop/s.age", "--recipient", own.Recipient().String()).OK()
	o.Repo.Commit("Add a secret", testkit.Files{"shop/deploy.yaml": `
secrets: {s: {age: s.age}}
tasks:
  - command: {run: 'echo "$S" | tee -a ran', env: {S: "${{ secrets.s }}"}}
  - wait: {path: go}
`})
	p, dir := o.Prepare("shop"), filepath.Join(o.node.AppDir("shop"), "shop")
	sealed := o.stage(p)
	o.apply(sealed).Exits(1, "cannot read the secret s")

	o.Ctl("author", "stage", p.ID, "--file", sealed, "-i", identity).Exits(2, "--plaintext-secrets")
	o.Ctl("author", "stage", p.ID, "--file", sealed, "-i", identity, "--plaintext-secrets").OK("can read its secrets")
	first := rig.NewDaemon(t, "apply", nil, rig.Bin(t, "node-agent"), "apply", "--state-dir", o.node.StateDir, "--bundle", sealed)
	first.Start()
	first.Await("the command has ended", func() bool { return strings.Contains(first.Log(), "] changed") })
	first.Kill()
	testkit.Files{"go": ""}.WriteTo(t, dir)
	output := o.apply(sealed).OK("Delete it now", "Done")
	testkit.Equal(t, "what ran", ran(o.node), value+"\n")
	testkit.Equal(t, "the output has the secret", strings.Contains(output+testkit.Read(rewrite(t, sealed, strings.NewReplacer())), value), false)
	o.Ctl("admin", "audit", "list", "--kind", "proposal.staged").OK("anyone who has it can read")

	p = o.Prepare("shop", "--var", "db_password="+value, "--public")
	o.Countersign("reviewer", p).OK()
	o.Ctl("author", "stage", p.ID, "--file", sealed).Exits(2, "The var db_password", "--plaintext-secrets")
}
