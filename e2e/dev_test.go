package e2e

import (
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/scenario"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

// processesUnder returns the command lines that name the folder.
func processesUnder(dir string) (found string) {
	lines, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, line := range lines {
		if command := testkit.Read(line); strings.Contains(command, dir) {
			found += strings.ReplaceAll(command, "\x00", " ") + "\n"
		}
	}
	return found
}

func TestDevKeepsItsStateAndLeavesNothingRunning(t *testing.T) {
	t.Parallel()
	testkit.NeedPostgres(t)
	dir, repo := filepath.Join(t.TempDir(), "it's dev"), testkit.NewRepo(t)
	repo.Commit("Add the shop", testkit.Files{"deploy.yaml": scenario.Journalling, "version": "v1"})
	page := t.TempDir()
	testkit.Files{"index.html": "the signing page", "signer.wasm.gz": "its program"}.WriteTo(t, page)
	dev := rig.NewDaemon(t, "dev", nil, rig.Bin(t, "deployd"), "dev", "--dir", dir, "--nodes", "2", "--signer-dir", page)
	lives := 0
	start := func() {
		dev.Start()
		lives++
		dev.Await("dev is up", func() bool { return strings.Count(dev.Log(), "Countersign is running") == lives })
	}
	sh := func(script string) rig.Result {
		return rig.Run(t, []string{"DIR=" + dir, "REPO=" + repo.Dir, "BIN=" + filepath.Dir(rig.Bin(t, "deployctl"))}, "", "sh", "-ec", `PATH=$BIN:$PATH; . "$DIR/env"; `+script)
	}

	start()
	sh("deployctl nodes").OK("node-1  default  idle", "node-2  default  idle")
	sh(`echo $DEPLOY_SERVER $DEPLOY_DATABASE_URL; deployctl whoami; deployctl --context reviewer2 whoami`).
		OK("http://127.0.0.1:", "postgres://", "You are admin", "You are reviewer2", "requester", "approver")
	sh(`DEPLOY_TOKEN=$(cat "$DIR/tokens/author") deployctl whoami`).OK("You are author")
	sh(`deployctl project set shop --repo "$REPO" --leader --approvals 0; deployctl prepare shop --wait`).OK("node-1: apply succeeded")
	sh(`deployd dev --dir "$DIR"`).Exits(1, "another deployd dev")
	link := regexp.MustCompile(`reviewer +(http\S+)/sign-in\?code=(\S+)`).FindStringSubmatch(dev.Log())
	for _, status := range []int{http.StatusOK, http.StatusUnauthorized} {
		scenario.NewVisitor(t, link[1]).Post("/sign-in", url.Values{"code": {link[2]}}).Is(t, status, map[int]string{http.StatusOK: "<span>reviewer</span>"}[status])
	}
	token := testkit.Read(dir, "tokens/author")
	signer := regexp.MustCompile(`http://signer\.localhost(:\d+)/#new&user=reviewer`).FindStringSubmatch(dev.Log())
	signingHost := scenario.NewVisitor(t, "http://127.0.0.1"+signer[1])
	signingHost.Get("/").Is(t, http.StatusOK, "the signing page")
	signingHost.Get("/config.json").Is(t, http.StatusOK, link[1])
	sh("deployctl whoami -o json").OK("http://signer.localhost" + signer[1])

	testkit.Contains(t, dev.Stop(), "exit status 0")
	testkit.Equal(t, "processes left", processesUnder(dir), "")
	_, err := os.Stat(filepath.Join(dir, "env"))
	testkit.Fails(t, err, "no such file")

	start()
	dev.Kill()
	testkit.Eventually(t, "the orphans have ended", func() bool { return processesUnder(dir) == "" })
	start()
	testkit.Equal(t, "the token", testkit.Read(dir, "tokens/author"), token)
	sh("deployctl status; deployctl audit verify; deployctl prepare shop --all --wait").OK("deployed", "Verified", "succeeded on 2 nodes")
	// Trust files name the page's port, so it stays.
	testkit.Files{"nodes/node-1/trust.yaml": "the first node's"}.WriteTo(t, dir)
	signingHost.Get("/trust.yaml").Is(t, http.StatusOK, "the first node's")
	dev.Stop()
}

func TestTheDemoDoesWhatItSays(t *testing.T) {
	t.Parallel()
	testkit.NeedPostgres(t)
	testkit.Need(t, "git", "ssh-keygen")
	tmp := t.TempDir()
	env := append([]string{"COUNTERSIGN_BIN=" + filepath.Dir(rig.Bin(t, "deployd")), "TMPDIR=" + tmp}, testkit.GitEnv...)
	rig.Run(t, env, "", "../scripts/demo").OK("[self_approval]", "succeeded on 3 nodes", "Served by node-2", "[stale_revision]",
		"is not in the trust file", "signed by the node", "Verified", "Go on by hand")
	testkit.Equal(t, "processes left", processesUnder(tmp), "")
}
