package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/countersign-deploy/countersign/internal/backend/idtoken"
	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/scenario"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// verifyAsACloud reads the discovery document and the keys anew.
func verifyAsACloud(t *testing.T, r *rig.Rig, audience, token string) (*oidc.IDToken, error) {
	t.Helper()
	provider, err := oidc.NewProvider(t.Context(), r.Server.URL)
	testkit.Must(t, err)
	return provider.Verifier(&oidc.Config{ClientID: audience}).Verify(t.Context(), token)
}

func TestARunsIDTokenVerifiesAndItsKeyRotates(t *testing.T) {
	// The example's aws keeps the token that it is given, and prints it too.
	bin := t.TempDir()
	testkit.Files{"aws": "#!/bin/sh\ntee token < $AWS_WEB_IDENTITY_TOKEN_FILE"}.WriteTo(t, bin)
	r := shop(t, rig.Options{Nodes: 1, AgentEnv: []string{"PATH=" + bin + ":/usr/bin:/bin"}})
	r.Repo.Commit("Use the cloud", testkit.Files{"shop/deploy.yaml": testkit.Read("../examples/identity/deploy.yaml")})
	const audience = "sts.amazonaws.com"
	latest := func() string { return testkit.Read(r.Nodes[0].AppDir("shop"), "shop/token") }

	p := r.Prepare("shop")
	testkit.Contains(t, r.Reads(p), "[ID token for "+audience+"]")
	r.Finish(p)
	first := latest()
	token, err := verifyAsACloud(t, r, audience, first)
	testkit.Must(t, err)
	var claims idtoken.Claims
	testkit.Must(t, token.Claims(&claims))
	issued := r.AwaitReceipt(p, "id_token.issued")
	testkit.Equal(t, "the claims", fmt.Sprint(claims), fmt.Sprintf("{default shop default node-1 %s %s apply %s %s}", p.ID, issued.GetRunId(), p.Commit, p.Digest))
	testkit.Equal(t, "the subject", token.Subject, "org:default:project:shop:phase:apply")
	testkit.Equal(t, "its life", token.Expiry.Sub(token.IssuedAt), 10*time.Minute+30*time.Second)
	_, err = verifyAsACloud(t, r, "vault", first)
	testkit.Fails(t, err, "audience")
	r.FindsNowhere(first, p)
	left, _ := filepath.Glob(r.Nodes[0].AppDir("shop") + ".tokens")
	testkit.Equal(t, "token folders that are left", len(left), 0)

	header := func(token string) string { return strings.Split(token, ".")[0] }
	r.Deployd("rotate", "id-token-key").OK("published, and signs from")
	r.Deploy("shop", "--rerun")
	testkit.Equal(t, "the key, during the notice", header(latest()), header(first))
	r.Exec("UPDATE id_token_keys SET signs_from = signs_from - interval '1 day'")
	r.Deploy("shop", "--rerun")
	testkit.Equal(t, "it is the same after that", header(latest()) == header(first), false)
	for _, token := range []string{first, latest()} {
		_, err = verifyAsACloud(t, r, audience, token)
		testkit.Must(t, err)
	}

	// A month later the server makes the next key by itself, and has dropped the first.
	r.Exec("UPDATE id_token_keys SET signs_from = signs_from - interval '30 days'")
	_, err = verifyAsACloud(t, r, audience, first)
	testkit.Fails(t, err, "signature")
	testkit.Equal(t, "keys that were made", len(r.Receipts(&deployv1.ReceiptFilter{Kind: "installation.rotated"})), 3)
	r.Deployd("rotate", "id-token-key", "--force").OK("every other is withdrawn")
	_, err = verifyAsACloud(t, r, audience, latest())
	testkit.Fails(t, err, "signature")
}

func TestAnIDTokenGoesOnlyToTheRunsNodeForAnApprovedAudienceWhileItRuns(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 2})
	latch := scenario.LatchShop(t, r, "")
	latched := testkit.Read(r.Repo.Dir, "shop/deploy.yaml")
	r.Repo.Commit("Let the node choose", testkit.Files{"shop/deploy.yaml": `tasks: [{command: {run: "true", id_token_files: {T: "${{ facts.os }}"}}}]`})
	r.Ctl("author", "prepare", "shop").Exits(2, "deploy.yaml:1", "not from facts or secrets")
	r.Repo.Commit("Name audiences", testkit.Files{"shop/deploy.yaml": latched + `
  - command: {run: "true", id_token_files: {T: "vault-${{ node.name }}"}}
  - {when: "false", command: {run: "true", id_token_files: {T: skipped}}}
stop: [{command: {run: "true", id_token_files: {T: stopping}}}]`})
	p := r.Launch("shop", "--node", "node-1")
	r.AwaitOutput(p, "holding")
	run := r.Show(p).Rollout.Runs[0].ID
	ask := func(node int, audience string) codes.Code {
		_, err := deployv1.NewNodeServiceClient(dialAs(t, r, r.Nodes[node])).IssueIDToken(t.Context(), &deployv1.IssueIDTokenRequest{RunId: run, Audience: audience})
		return status.Code(err)
	}
	testkit.Equal(t, "its own audience", ask(0, "vault-node-1"), codes.OK)
	testkit.Equal(t, "another node", ask(1, "vault-node-1"), codes.NotFound)
	for _, audience := range []string{"vault-node-2", "skipped", "stopping", "linux", "${{ facts.os }}", ""} {
		testkit.Equal(t, "the audience "+audience, ask(0, audience), codes.InvalidArgument)
	}
	latch.Release()
	r.AwaitReceipt(p, "run.succeeded")
	testkit.Equal(t, "once it has ended", ask(0, "vault-node-1"), codes.NotFound)
	r.Exec("UPDATE runs SET state = 'lost', reported = NULL")
	testkit.Equal(t, "had it been lost", ask(0, "vault-node-1"), codes.NotFound)
}
