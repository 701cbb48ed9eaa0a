package e2e

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/dev/passkey"
	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/signed"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func TestAPasskeyCountsForANodeABundleAndTheAuditor(t *testing.T) {
	const origin = "https://sign.example.com"
	r := shop(t, rig.Options{ServerFlags: slices.Concat(impatient, []string{"--signing-origin", origin})})
	node, phone := r.AddNode(), passkey.New(t, "reviewer", origin)
	approve := func(project string, p rig.Proposal) {
		t.Helper()
		statement := phone.Sign(signed.Approval{
			Subject: signed.Subject{
				Installation: r.Query("SELECT id FROM installation"), Project: "default/" + project, Digest: digest.Digest(p.Digest),
			},
			Purpose: signed.ForApproval, Expires: time.Now().Add(time.Hour),
		})
		_, err := r.API("reviewer").Proposals.Approve(t.Context(), &deployv1.ApproveRequest{
			Id: p.ID, Digest: p.Digest, Signature: wire.Statement(statement),
		})
		testkit.Must(t, err)
	}

	keys := filepath.Join(r.Repo.Dir, "keys")
	r.Ctl("admin", "trust", "write", keys, "--signing-origin", origin, "--line", phone.Line()).OK("passkey")
	r.Repo.Commit("Trust a passkey", nil)
	r.Ctl("admin", "pool", "set", "default", "--var", "node_agent="+rig.Bin(t, "node-agent")).OK()
	p := r.Proposal("admin", "trust", "propose", keys, "--yes")
	approve("trust-default", p)
	r.Wait(p).OK()
	trustFile := testkit.Read(keys, "trust.yaml")
	testkit.Equal(t, "the node's trust file", testkit.Read(node.StateDir, "trust.yaml"), trustFile)

	p = r.Prepare("shop")
	approve("shop", p)
	r.Wait(p).OK()

	p = r.Prepare("shop", "--var", "word=two")
	node.Stop()
	approve("shop", p)
	bundle, o := filepath.Join(r.Dir, "shop.bundle"), offline{r, node}
	r.AwaitReceipt(p, "proposal.dispatched")
	r.Ctl("author", "stage", p.ID, "--file", bundle).OK()
	testkit.Files{"trust.yaml": strings.Replace(trustFile, origin, origin+":8443", 1)}.WriteTo(t, node.StateDir)
	o.apply(bundle).Exits(3, "it was made at")
	testkit.Files{"trust.yaml": trustFile}.WriteTo(t, node.StateDir)
	o.apply(bundle).OK()
	testkit.Equal(t, "what ran", ran(node), "v1 one\nv1 two\n")

	r.Ctl("admin", "audit", "verify").OK("Passkeys signed at " + origin)
	r.Ctl("admin", "audit", "verify", "--signing-origin", origin).OK()
	r.Ctl("admin", "audit", "verify", "--signing-origin", "https://other.example.com").Exits(1, "not a signing origin that you named")
}
