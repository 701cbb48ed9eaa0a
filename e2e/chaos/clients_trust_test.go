//go:build system

package chaos

import (
	"crypto/ed25519"
	"fmt"
	"slices"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/signed"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// trustRules ask for as many signatures as each project asks for approvals. They allow no runbook of "guarded".
const trustRules = `projects:
  - {match: guarded, threshold: 2}
  - {match: db, threshold: 2}
  - {match: "*", threshold: 1, allow: [runbooks]}
`

// giveTrustFiles gives one to three nodes in ten. The gate dispatches a change that so few would refuse,
// so what is unsigned reaches them.
func (cs *clients) giveTrustFiles() {
	cs.t.Helper()
	cs.installation, cs.keys = cs.awaitServers().GetInstallation(), map[string]ssh.Signer{}
	file := "allowed_signers: |\n"
	for _, user := range trainApprovers {
		_, private, err := ed25519.GenerateKey(nil)
		testkit.Must(cs.t, err)
		cs.keys[user], err = ssh.NewSignerFromKey(private)
		testkit.Must(cs.t, err)
		file += fmt.Sprintf("  %s %s", user, ssh.MarshalAuthorizedKey(cs.keys[user].PublicKey()))
	}
	for _, h := range slices.DeleteFunc(cs.shape.hosts(node), func(h host) bool { return h.index%3 != 1 }) {
		testkit.Files{"trust.yaml": file + trustRules}.WriteTo(cs.t, cs.members[h].dir)
		cs.trusting = append(cs.trusting, h.String())
	}
}

// signature returns nil if the change is to stay unsigned, or no node asks for one.
func (s session) signature(user string) *deployv1.SignedStatement {
	if s.unsigned || s.keys[user] == nil {
		return nil
	}
	subject := signed.Subject{
		Installation: s.installation, Project: "default/" + s.project.name, Digest: digest.Digest(s.prepared.GetDigest()),
	}
	statement, err := signed.Approval{Subject: subject, Purpose: signed.ForApproval, Expires: time.Now().Add(24 * time.Hour)}.Sign(s.keys[user])
	if err != nil {
		s.t.Error(err)
	}
	return wire.Statement(statement)
}
