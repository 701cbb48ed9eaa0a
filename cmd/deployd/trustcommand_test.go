package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

func TestATrustFileIsWrittenProposedAndRotated(t *testing.T) {
	r := rig.New(t, rig.Options{Nodes: 2})
	r.Repo.Commit("Add the shop", testkit.Files{"shop/deploy.yaml": "tasks: [{file: {path: ran, content: x}}]"})
	r.Project("shop", "--path", "shop", "--all")
	// These tests build no node-agent, so a script notes what it would have been asked to check.
	checker := filepath.Join(r.Dir, "checker")
	testkit.Must(t, os.WriteFile(checker, []byte("#!/bin/sh\n[ $1 = trust ] && cp $2 $0.last"), 0o700))
	r.Ctl("admin", "pool", "set", "default", "--var", "node_agent="+checker).OK()

	dir := filepath.Join(r.Repo.Dir, "keys")
	write := func(args ...string) rig.Result {
		return r.Ctl("admin", append([]string{"trust", "write", dir}, args...)...)
	}
	propose := func(args ...string) rig.Result {
		return r.Ctl("admin", append([]string{"trust", "propose", dir}, args...)...)
	}
	fingerprint := func(user string) string {
		return strings.Fields(r.Run("", "ssh-keygen", "-lf", r.Key(user)+".pub").OK())[1]
	}
	commit := func() string {
		r.Repo.Commit("Change the keys", nil)
		return testkit.Read(dir, "trust.yaml")
	}
	onNodes := func(want string) {
		t.Helper()
		for _, n := range r.Nodes {
			testkit.Equal(t, "the trust file", testkit.Read(n.StateDir, "trust.yaml"), want)
		}
		testkit.Equal(t, "what was checked", testkit.Read(checker+".last"), want)
	}

	write("--key", "reviewer="+r.Key("reviewer")).Exits(2, "has no SSH public key")
	write("--key", "reviewer="+r.Key("reviewer")+".pub", "--threshold", "2").Exits(2, "nothing was written", "1 signer")
	write("--key", "reviewer="+r.Key("reviewer")+".pub").OK(fingerprint("reviewer"), "*/*: 1 of reviewer")
	propose("--yes").Exits(2, "not committed")
	first := commit()

	for match, lockedOut := range map[string]string{"shop": "default/trust-default", "trust-*": "default/shop"} {
		r.Repo.Commit("Narrow the rule", testkit.Files{"keys/trust.yaml": strings.Replace(first, "*/*", match, 1)})
		propose("--yes").Exits(2, "no rule for "+lockedOut)
	}
	r.Repo.Commit("Widen the rule", testkit.Files{"keys/trust.yaml": first})
	propose().Exits(2, fingerprint("reviewer"), "add --yes")
	r.Ctl("admin", "project", "show", "trust-default").Exits(2)

	p := r.Proposal("admin", "trust", "propose", dir, "--yes")
	key := strings.Fields(testkit.Read(r.Key("reviewer") + ".pub"))[1]
	r.Ctl("reviewer", "sign", p.ID, "--key", r.Key("reviewer"), "--show").OK(key)
	r.Ctl("reviewer", "show", p.ID).OK(key)
	// A later commit is not what was compared, and must not reach the nodes.
	r.Repo.Commit("Add a comment", testkit.Files{"keys/trust.yaml": "# later\n" + first})
	r.Countersign("reviewer", p, "--wait").OK()
	onNodes(first)
	r.Countersign("reviewer", r.Prepare("shop"), "--wait").OK()

	write("--user", "reviewer2").Exits(2, "no recent signature by reviewer2")
	write("--user", "reviewer").Exits(3, "no key of reviewer was confirmed", fingerprint("reviewer"))
	write("--user", "reviewer", "--fingerprint", "reviewer2="+fingerprint("reviewer")).Exits(3, "no key of reviewer was confirmed")
	write("--remove", "reviewer", "--user", "reviewer", "--fingerprint", "reviewer="+fingerprint("reviewer")).OK("1 of reviewer")

	write("--remove", "reviewer", "--key", "reviewer2="+r.Key("reviewer2")+".pub").OK("1 of reviewer2")
	second := commit()
	r.Countersign("reviewer", r.Proposal("admin", "trust", "propose", dir, "--yes"), "--wait").OK()
	onNodes(second)

	testkit.Files{"trust.yaml": "# edited by hand\n" + second}.WriteTo(t, r.Nodes[0].StateDir)
	r.Countersign("reviewer2", r.Proposal("admin", "trust", "propose", dir, "--yes"), "--wait").OK()
	onNodes(second)
	r.AwaitTrust(second)
	r.Countersign("reviewer2", r.Prepare("shop", "--rerun"), "--wait").OK()
}
