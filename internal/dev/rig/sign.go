package rig

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// Key returns the file of someone's SSH key, which ssh-keygen makes on first use.
func (r *Rig) Key(name string, flags ...string) string {
	r.T.Helper()
	testkit.Need(r.T, "ssh-keygen")
	file := filepath.Join(r.Dir, name+".key")
	if testkit.Read(file) == "" {
		r.Run("", append([]string{"ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", file}, flags...)...).OK()
	}
	return file
}

// TrustFile returns a trust file that lists people's keys, and goes on with the rest.
func (r *Rig) TrustFile(rest string, people ...string) string {
	r.T.Helper()
	lines := []string{"allowed_signers: |"}
	for _, name := range people {
		lines = append(lines, "  "+name+" "+strings.TrimSpace(testkit.Read(r.Key(name)+".pub")))
	}
	return strings.Join(append(lines, rest), "\n") + "\n"
}

// Trust gives every node a trust file, and waits until those that are connected have told the server.
func (r *Rig) Trust(content string) {
	r.T.Helper()
	for _, n := range r.Nodes {
		testkit.Files{"trust.yaml": content}.WriteTo(r.T, n.StateDir)
	}
	r.AwaitTrust(content)
}

// AwaitTrust waits until each connected node has reported this trust file, or a damaged one.
func (r *Rig) AwaitTrust(content string) {
	r.T.Helper()
	if r.ignoresTrust {
		return
	}
	want := string(digest.Of([]byte(content)))
	testkit.Eventually(r.T, "the nodes have reported their trust file", func() bool {
		res, _ := r.API("admin").Fleet.ListNodes(r.T.Context(), new(deployv1.ListNodesRequest)) // a server that is down has no links
		return !slices.ContainsFunc(res.GetNodes(), func(n *deployv1.Node) bool {
			told := n.GetTrust()
			return wire.IsConnected(n) && told.GetDigest() != want && told.GetDamage() == ""
		})
	})
}

// IgnoreTrustReports makes the server dispatch what nodes will refuse, as one that was broken into would.
func (r *Rig) IgnoreTrustReports() {
	r.T.Helper()
	r.ignoresTrust = true
	r.Exec(`UPDATE nodes SET trusted_keys = '{}';
		CREATE FUNCTION ignored() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
		CREATE TRIGGER ignored BEFORE INSERT ON node_trust FOR EACH ROW EXECUTE FUNCTION ignored();
		CREATE TRIGGER ignored BEFORE UPDATE OF trusted_keys ON nodes FOR EACH ROW EXECUTE FUNCTION ignored();
		DELETE FROM node_trust`)
}

// Countersign approves as a user, with that user's key.
func (r *Rig) Countersign(user string, p Proposal, flags ...string) Result {
	r.T.Helper()
	return r.Approve(user, p, append([]string{"--key", r.Key(user)}, flags...)...)
}
