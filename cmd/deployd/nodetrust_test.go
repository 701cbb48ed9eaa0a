package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/scenario"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func TestTheGateKnowsWhatTheNodesTrust(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 2})
	testkit.Equal(t, "status speaks of trust files", strings.Contains(r.Ctl("admin", "status").OK(), "Trust files"), false)
	two := r.TrustFile("projects: [{match: shop, threshold: 2}]", "reviewer", "reviewer2")
	r.Trust(two)

	// The policy asks for no signature, and the nodes for two.
	p := r.Prepare("shop")
	v, page := scenario.VisitAs(t, r, "reviewer"), "/proposals/"+p.ID
	shown := v.Get(page).Is(t, http.StatusOK, "0 of 2 signatures", "deployctl approve "+p.ID+" --key FILE")
	testkit.Equal(t, "the console has an Approve", strings.Contains(shown.Body, `id="approve"`), false)
	r.Approve("reviewer", p, "--key", r.Key("stranger")).Exits(3, "[untrusted]", "node-1, node-2", "is not in the trust file")
	r.Countersign("reviewer", p).OK("needs 1 more from reviewer2", "the trust file asks for 2 signatures, and it has 1")
	testkit.Equal(t, "the state", r.Show(p).State, "pending")

	// It goes ahead as soon as the files ask for no more than it has.
	one := r.TrustFile("projects: [{match: shop, threshold: 1}]", "reviewer")
	r.Trust(one)
	r.Wait(p).OK()

	// One odd node is named, and holds nothing.
	odd := r.AddNode()
	status := func() string {
		var shown struct {
			Files []struct {
				State, Digest string
				Nodes         []string
			} `json:"trust_files"`
		}
		testkit.Must(t, json.Unmarshal([]byte(r.Ctl("admin", "status", "-o", "json").OK()), &shown))
		return fmt.Sprint(shown.Files)
	}
	awaitOdd := func(state deployv1.TrustState) {
		r.AwaitNode(odd, "it reports its trust file", func(n *deployv1.Node) bool { return n.GetTrust().GetState() == state })
	}
	sum := digest.Of([]byte(one))
	awaitOdd(deployv1.TrustState_TRUST_STATE_NONE)
	testkit.Equal(t, "the files", status(), "[{enforced "+string(sum)+" [node-1 node-2]} {none  [node-3]}]")
	p = r.Prepare("shop", "--at", "1h")
	r.Approve("reviewer2", p, "--key", r.Key("reviewer2")).OK("does not count on 2 nodes: node-1, node-2")
	testkit.Contains(t, r.Reads(p), "Signatures 0 of 1", "(does not count)")
	testkit.Files{"trust.yaml": "torn"}.WriteTo(t, odd.StateDir)
	awaitOdd(deployv1.TrustState_TRUST_STATE_DAMAGED)
	r.Countersign("reviewer", p).OK("would be refused on node-3: cannot read the trust file")
	testkit.Equal(t, "the state", r.Show(p).State, "approved")
	inOrder(t, r.Ctl("admin", "status").OK(), "Trust files", sum.Short()+" on 2 nodes: node-1, node-2", "default/shop: 1 of reviewer",
		"damaged on node-3", "refuses everything")
	v.Get("/nodes/node-1").Is(t, http.StatusOK, string(sum), "default/shop: 1 of reviewer")
	v.Get("/nodes/node-3").Is(t, http.StatusOK, "damaged", "cannot read the trust file")

	// No vote helps a change that the files have no rule for.
	r.Ctl("admin", "node", "remove", "node-3").OK()
	r.Trust(r.TrustFile("projects: [{match: other, threshold: 1}]", "reviewer"))
	p = r.Prepare("shop", "--var", "word=three")
	shown = v.Get("/proposals/"+p.ID).Is(t, http.StatusOK, "has no rule for project default/shop", "whoever signed")
	testkit.Equal(t, "the console has an Approve", strings.Contains(shown.Body, `id="approve"`), false)
}

func TestARetryAndACatchUpWaitForTheSignaturesThatOnlyTheNodesAskFor(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 2})
	r.Trust(r.TrustFile("projects: [{match: shop, threshold: 2}]", "reviewer", "reviewer2"))
	r.Ctl("admin", "node", "cordon", "node-2").OK()
	p := r.Prepare("shop")
	r.Countersign("reviewer", p).OK()
	r.Countersign("reviewer2", p, "--wait").OK()
	r.Exec("UPDATE signatures SET expires_at = now()")

	r.Ctl("author", "retry", p.ID).Exits(3, "[needs_signatures]", "0 of 2")
	r.Ctl("admin", "node", "uncordon", "node-2").OK()
	const waits = "a catch-up waits for fresh signatures"
	r.AwaitStatus("shop", waits)
	r.Ctl("reviewer", "sign", p.ID, "--key", r.Key("reviewer"), "--digest", p.Digest).OK()
	r.Ctl("author", "status", "shop").OK(waits)
	testkit.Contains(t, r.Reads(p), "Signatures 1 of 2")
	r.Ctl("reviewer2", "sign", p.ID, "--key", r.Key("reviewer2"), "--digest", p.Digest).OK()
	r.AwaitStatus("shop", "2 in sync")
}
