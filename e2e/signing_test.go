package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/scenario"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

const oneSigner = "projects: [{match: '*', threshold: 1}]"

func TestAProjectThatRequiresSignaturesWaitsForThem(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	testkit.Need(t, "ssh-agent", "ssh-add")
	r.Key("reviewer2", "-t", "rsa", "-b", "2048")
	r.Key("oncall", "-t", "ecdsa", "-N", "open sesame")
	r.Trust(r.TrustFile("projects: [{match: shop, threshold: 2, break_glass: [oncall]}]", "reviewer", "reviewer2", "oncall"))
	scenario.SetPolicy(r, "shop", "signatures: 2")
	p := r.Prepare("shop")
	sign := func(user, key string) rig.Result {
		return r.Ctl(user, "sign", p.ID, "--digest", p.Digest, "--key", key)
	}

	r.Countersign("author", p).Exits(3, "[self_approval]")
	sign("reviewer", r.Key("reviewer")).Exits(3, "has not approved")
	r.Countersign("reviewer", p).OK("1 of 2", "approve "+p.ID+" --key")
	r.Approve("reviewer2", p, "--key", r.Key("reviewer")).Exits(3, "reviewer has signed with the same key")
	r.Approve("reviewer2", p).OK("2 of 2; needs the signature of reviewer2", "sign "+p.ID)
	testkit.Equal(t, "the state", r.Show(p).State, "pending")

	socket := filepath.Join(t.TempDir(), "s")
	sshAgent, env := rig.NewDaemon(t, "ssh-agent", nil, "ssh-agent", "-D", "-a", socket), []string{"SSH_AUTH_SOCK=" + socket, "DEPLOY_CONFIG=" + r.ConfigFile()}
	sshAgent.Start()
	sshAgent.Await("it takes a key", func() bool { return rig.Run(t, env, "", "ssh-add", r.Key("reviewer2")).Code == 0 })
	sign("reviewer2", r.Key("reviewer2")+".pub").Exits(2, "no ssh-agent has")
	rig.Run(t, env, "", rig.Bin(t, "deployctl"), "--context", "reviewer2", "sign", p.ID, "--digest", p.Digest, "--key", r.Key("reviewer2")+".pub", "--wait").OK("2 of 2", "Done")

	var shown struct {
		Signatures []struct{ Signer, Statement, Signature string }
	}
	testkit.Must(t, json.Unmarshal([]byte(r.Ctl("admin", "show", p.ID, "-o", "json").OK()), &shown))
	testkit.Equal(t, "signatures", len(shown.Signatures), 2)
	for _, s := range shown.Signatures {
		testkit.Files{"signers": s.Signer + " " + testkit.Read(r.Key(s.Signer)+".pub"), "sig": s.Signature}.WriteTo(t, r.Dir)
		testkit.Contains(t, s.Statement, "installation i-", "project default/shop\n", "digest "+p.Digest, "expires 2")
		r.Run(s.Statement, "ssh-keygen", "-Y", "verify", "-f", r.Dir+"/signers", "-I", s.Signer, "-n", "countersign-approval", "-s", r.Dir+"/sig").OK("Good")
	}

	r.AddUser("oncall", &deployv1.Grant{Role: deployv1.Role_ROLE_BREAK_GLASS})
	p = r.Proposal("oncall", "prepare", "shop", "--var", "word=fix", "--break-glass", "-m", "it is down")
	testkit.Contains(t, r.Reads(p), "Signatures 0 of 1", "oncall can sign with")
	sign("oncall", r.Key("oncall")).Exits(2, "has a passphrase")
	screen, code := onTerminal(t, r, "open sesame\n", "--context", "oncall", "sign", p.ID, "--digest", p.Digest, "--key", r.Key("oncall"), "--wait")
	testkit.Equal(t, screen, code, 0)
	testkit.Equal(t, "what ran", ran(r.Nodes[0]), "v1 one\nv1 fix\n")
	r.Ctl("admin", "audit", "verify").OK("5 signatures")
}

func TestTrustingNodesRollBackRepairRotateKeysAndAskAgain(t *testing.T) {
	r := shop(t, scenario.Watchful)
	node := r.Nodes[0]
	r.IgnoreTrustReports()
	r.Trust(r.TrustFile(oneSigner, "reviewer"))
	r.Approve("reviewer", r.Prepare("shop"), "--wait").Exits(1, "the node refused: the trust file asks for 1 signature")
	scenario.SetPolicy(r, "shop", "signatures: 1")
	r.Project("shop", "--drift", "repair", "--follow")

	p := r.Prepare("shop")
	r.Countersign("reviewer", p, "--wait").OK()
	r.Countersign("reviewer", p, "--ttl", "2s").OK()
	testkit.Eventually(t, "the signature has expired", func() bool { return strings.Contains(r.Reads(p), "(expired)") })
	testkit.Files{"shop/version": "by hand"}.WriteTo(t, node.AppDir("shop"))
	testkit.Eventually(t, "it is repaired", func() bool { return testkit.Read(node.AppDir("shop"), "shop/version") == "v1" })

	late := r.Enrol()
	r.Trust(r.TrustFile(oneSigner, "reviewer"))
	r.Agent(late.StateDir).Start()
	testkit.Equal(t, "why the catch-up waits", r.AwaitReceipt(p, "proposal.held").GetReason(), "needs_signatures")
	r.AwaitStatus("shop", "a catch-up waits for fresh signatures: deployctl sign "+p.ID)
	r.Ctl("reviewer", "sign", p.ID, "--digest", p.Digest, "--key", r.Key("reviewer")).OK()
	r.AwaitStatus("shop", p.Applied("node-2", "succeeded in sync"))
	testkit.Equal(t, "status still asks", strings.Contains(r.Ctl("admin", "status").OK(), "signatures"), false)

	// Keys rotate by a change that the old key signs.
	r.Repo.Commit("Rotate", testkit.Files{
		"keys/trust.yaml":  r.TrustFile(oneSigner, "reviewer2"),
		"keys/deploy.yaml": fmt.Sprintf("tasks: [{file: {path: '%s/${{ node.name }}/trust.yaml', source: trust.yaml, validate: [%s, trust, $FILE]}}]", r.Dir, rig.Bin(t, "node-agent")),
		"shop/deploy.yaml": "tasks: [{command: {run: 'echo bad >> ran; exit 1'}}]",
	})
	r.Project("keys", "--path", "keys", "--all")
	r.Countersign("reviewer", r.Prepare("keys"), "--wait").OK()
	r.Countersign("reviewer", r.Prepare("shop"), "--wait").Exits(1, "2 nodes refused the call", "is not in the trust file")
	// The step back is to a revision whose only signer is no longer trusted.
	r.Countersign("reviewer2", r.Prepare("shop"), "--wait").Exits(1, "rolled back on 1 node")
	testkit.Equal(t, "what ran", ran(node), "v1 one\nbad\nv1 one\n")

	r.Countersign("reviewer2", r.Proposal("author", "stop", "shop"), "--wait").OK()
	testkit.Equal(t, "what ran", ran(late), "v1 one\nstopped\n")
}

func TestALyingServerCannotShowOneChangeAndGetAnotherSigned(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	r.Countersign("reviewer", r.Prepare("shop"), "--wait").OK()
	r.Repo.Commit("Slip one in", testkit.Files{"shop/script": "evil-one"})
	r.Deploy("shop")
	r.Repo.Commit("Go on", testkit.Files{"shop/version": "v2"})
	p := r.Prepare("shop", "--var", "word=evil-two")

	// The review is the server's own work, and so is its choice of a base that nobody signed.
	r.Exec("UPDATE reviews SET body = ''")
	testkit.Equal(t, "show has it", strings.Contains(r.Reads(p), "evil"), false)
	screen, code := onTerminal(t, r, "n\n", "--context", "reviewer", "approve", p.ID, "--key", r.Key("reviewer"))
	testkit.Contains(t, screen, "+evil-one", "given with the request", `+ word: "evil-two"`, "-v1", "+v2", "which you signed; 1 other revision came between", p.Digest, "[declined]")
	testkit.Equal(t, "exit code", code, 3)
	show := []string{"sign", p.ID, "--show", "--key", r.Key("reviewer2")}
	r.Ctl("reviewer2", show...).OK("you signed none", "params.run", "+ node-1: apply")
	testkit.Files{"trust.yaml": r.TrustFile(oneSigner, "reviewer")}.WriteTo(t, r.Dir)
	r.Ctl("reviewer2", append(show, "--trust-file", r.Dir+"/trust.yaml")...).OK("the people in your trust file signed", "+evil-one")

	var lie atomic.Pointer[[2]string]
	target, err := url.Parse(r.Server.URL)
	testkit.Must(t, err)
	liar := httptest.NewServer(&httputil.ReverseProxy{
		Transport: &http.Transport{DisableCompression: true, DisableKeepAlives: true},
		Rewrite: func(req *httputil.ProxyRequest) {
			req.SetURL(target)
			req.Out.Header.Set("Accept-Encoding", "identity")
			req.Out.Header.Del("Connect-Accept-Encoding")
		},
		ModifyResponse: func(res *http.Response) error {
			body, err := io.ReadAll(res.Body)
			res.Body = io.NopCloser(bytes.NewReader(bytes.ReplaceAll(body, []byte(lie.Load()[0]), []byte(lie.Load()[1]))))
			return err
		},
	})
	defer liar.Close()
	for _, swap := range [][2]string{{"evil-one", "good-one"}, {"evil-two", "good-two"}, {"shop/script", "shop/readme"}, {`"node-1"`, `"test-1"`}} {
		lie.Store(&swap)
		screen, code := onTerminal(t, r, "y\n", "--context", "reviewer", "--server", liar.URL, "approve", p.ID, "--key", r.Key("reviewer"))
		testkit.Contains(t, screen, "[forged_content]")
		testkit.Equal(t, "exit code", code, 1)
	}
	testkit.Equal(t, "the story", r.Story(p), "proposal.prepared")
}

func TestANodeThatHasOnlyRefusedDoesNotForgetItsTrustFile(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	r.IgnoreTrustReports()
	r.Trust(r.TrustFile(oneSigner, "reviewer"))
	const header = "age-encryption.org/v1\n-> X25519 AAAA\nAAAA\n--- AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA\n"
	r.Repo.Commit("Hide a script", testkit.Files{"shop/setup.age": header + "echo unseen\n"})
	p := r.Prepare("shop")
	testkit.Contains(t, r.Reads(p), "+echo unseen")
	r.Approve("reviewer", p, "--key", "").Exits(2, "--key must name a file")
	r.Approve("reviewer", p, "--wait").Exits(1, "refused", "No task ran")
	testkit.Must(t, os.Remove(filepath.Join(r.Nodes[0].StateDir, "trust.yaml")))
	r.Ctl("author", "retry", p.ID, "--wait").Exits(1, "is missing")
	testkit.Equal(t, "what ran", ran(r.Nodes[0]), "")
}
