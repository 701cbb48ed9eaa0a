package e2e

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"filippo.io/age"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

// reader follows the guides in a shell, as the admin unless it says otherwise.
type reader struct {
	*rig.Rig
	dir string
	ran map[string]bool
}

// follow runs one block of a page, with the words in it that stand for the reader's own replaced.
func (r reader) follow(page string, block int, user, stdin string, replacements ...string) string {
	r.T.Helper()
	r.ran[fmt.Sprint(page, block)] = true
	return r.Follow(rig.Reader{User: user, Home: r.dir, Input: stdin}, "../docs/"+page+".md", block, replacements...).OK()
}

// elsewhere has the pages whose commands other tests run, or that only a service which is not here could.
var elsewhere = map[string]string{
	"reference/api":            "TestCurlPreparesAndApproves, and bots_test.go",
	"start/install":            "system/install_test.go",
	"guides/release":           "system/release_test.go",
	"guides/from-compose":      "system/fromcompose_test.go",
	"guides/from-ansible":      "system/ansible_test.go",
	"guides/on-call":           "system/oncall_test.go",
	"guides/peers":             "system/peers_test.go",
	"guides/backup":            "system/install_test.go",
	"guides/high-availability": "system/install_test.go",
	"guides/cloud-identity":    "system/vault_test.go, and the rest are AWS's and Google's",
}

func TestTheGuidesCommandsRun(t *testing.T) {
	testkit.Need(t, "jq", "ssh-keygen")
	r := reader{shop(t, rig.Options{Nodes: 1}), t.TempDir(), map[string]bool{}}
	identity, err := age.GenerateX25519Identity()
	testkit.Must(t, err)
	public := strings.TrimSpace(testkit.Read(r.Key("reviewer") + ".pub"))
	testkit.Files{
		".age/key.txt": identity.String(), "allowed_signers": "reviewer " + public, "signers.txt": public, "token.txt": "token", "deploy_key": testkit.Read(r.Key("reviewer")),
		"editor": "#!/bin/sh\necho edited > $1", "secrets/.keep": "",
	}.WriteTo(t, r.dir)

	var p rig.Proposal
	out := r.follow("reference/cli", 0, "author", "", "deployctl wait", `echo "$proposal"; echo "$proposal" | jq -r '.id + " --digest " + .digest' | xargs deployctl --context reviewer approve >&2; >&2 deployctl wait`)
	testkit.Must(t, json.Unmarshal([]byte(out), &p))
	testkit.Contains(t, r.follow("reference/formats", 0, "author", "", " ID ", " "+p.ID+" "), strings.TrimPrefix(p.Digest, "sha256:"))

	r.Trust(r.TrustFile(oneSigner, "reviewer"))
	p = r.Prepare("shop", "--var", "word=signed")
	testkit.Contains(t, r.follow("guides/signing", 1, "reviewer", "", "approve ID", "approve "+p.ID+" --wait --digest "+p.Digest, " ID ", " "+p.ID+" ", "~/.ssh/id_ed25519", r.Key("reviewer"),
		"node-agent apply", "cp -a "+r.Nodes[0].StateDir+" node; node-agent apply --state-dir node"), "Recorded for "+p.ID)
	testkit.Contains(t, r.follow("guides/signing", 0, "admin", "", " ID ", " "+p.ID+" "), "Good")

	// The last line follows for ever.
	testkit.Contains(t, r.follow("guides/audit", 0, "admin", "", "deployctl audit list --after 5000 --follow -o jsonl", "timeout 1 deployctl audit list --after 5000 --follow -o jsonl || test $? = 124"), "proposal.prepared")
	r.Ctl("admin", "audit", "verify", "--checkpoint", r.dir+"/audit.checkpoint").OK()
	var verified struct{ Key string }
	testkit.Must(t, json.Unmarshal([]byte(r.Ctl("admin", "audit", "verify", "-o", "json").OK()), &verified))
	r.follow("guides/audit", 1, "admin", "", "KEY", verified.Key)

	r.follow("guides/secrets", 0, "admin", "hunter2", "age1...", identity.Recipient().String(), "deployctl secret edit", "EDITOR=./editor VISUAL= deployctl secret edit")
	r.follow("guides/secrets", 1, "admin", "")
	r.follow("guides/automation", 2, "admin", "")
	testkit.Contains(t, r.follow("guides/automation", 1, "admin", ""), "/hooks/default/shop")
	r.Project("ledger")
	testkit.Contains(t, r.follow("guides/nodes", 1, "admin", ""), "payments")
	r.follow("guides/nodes", 0, "admin", "", " ID", ` $(deployctl pool token list --pool payments -o json | jq -r '.[0].id')`)
	r.follow("guides/notifications", 1, "admin", "http://127.0.0.1:1/hook", "discord.com", "127.0.0.1")
	r.Ctl("admin", "project", "set", "remote", "--repo", "https://git.example.com/shop.git").OK()
	r.Ctl("admin", "project", "set", "by-ssh", "--repo", "git@git.example.com:shop.git").OK()
	r.follow("guides/git", 0, "admin", "", "set shop https", "set remote https", "set shop ssh", "set by-ssh ssh", "ssh-keyscan git.example.com", "echo git.example.com "+public)
	appKey, _ := newAppKey(t)
	testkit.Files{"app.pem": appKey}.WriteTo(t, r.dir)
	testkit.Contains(t, r.follow("guides/git", 1, "admin", "", "set shop", "set remote"), "GitHub App 123456")
	r.follow("guides/git", 2, "admin", "", "set shop", "set remote")

	// The daemons and the browser on these two pages need a provider and Slack, whose mocks have tests of their own. Here their flags are read.
	r.Ctl("admin", "org", "create", "payments").OK()
	r.follow("guides/notifications", 0, "admin", "", "deploybot run", "deploybot run --help")
	r.follow("guides/access", 1, "admin", "", "deployd serve ...", "deployd serve --help", "deployctl login", "deployctl login --help")
	r.follow("guides/access", 0, "admin", "", "NAME", "reviewer2")
	r.follow("guides/automation", 0, "admin", "")

	for _, file := range docPages(t) {
		page := strings.TrimSuffix(strings.TrimPrefix(file, "../docs/"), ".md")
		for block := range rig.CodeBlocks(file, "sh") {
			testkit.Equal(t, fmt.Sprintf("block %d of %s is run", block, page), r.ran[fmt.Sprint(page, block)] || elsewhere[page] != "", true)
		}
	}
}

// docPages returns the path of every page under docs, at any depth.
func docPages(t *testing.T) (pages []string) {
	t.Helper()
	testkit.Must(t, filepath.WalkDir("../docs", func(path string, _ fs.DirEntry, err error) error {
		if strings.HasSuffix(path, ".md") {
			pages = append(pages, path)
		}
		return err
	}))
	return pages
}

// The console blocks name IDs and hosts that exist nowhere, so their commands are only parsed.
func TestTheGuidesConsoleExamplesHaveRealCommandsAndFlags(t *testing.T) {
	t.Parallel()
	example := regexp.MustCompile(`(?m)^\$ (deployctl|deployd|node-agent) ([^#|>\n]*)`)
	usage := regexp.MustCompile(`Usage:\s+([a-z -]+)`)
	for _, file := range docPages(t) {
		for _, line := range example.FindAllStringSubmatch(strings.Join(rig.CodeBlocks(file, "console"), ""), -1) {
			words := append([]string{rig.Bin(t, line[1])}, strings.Fields(line[2])...)
			help := rig.Run(t, nil, "", append(words, "--help")...).OK()
			// A misspelt subcommand gets the help of its parent, which lists subcommands.
			if strings.Contains(help, "[command]") && !strings.Contains(help, "Example") {
				t.Errorf("%s: %q names no command of %q", file, line[0], usage.FindString(help))
			}
		}
	}
}

func TestEveryCommandHasAnExample(t *testing.T) {
	t.Parallel()
	pages := manual(t)
	for command, page := range pages {
		hasSubcommands := strings.Contains(page, `\fB`+command+"-")
		if !hasSubcommands && !strings.Contains(command, "-completion") && !strings.Contains(page, ".SH EXAMPLE") {
			t.Errorf("%s has no example", command)
		}
	}
	testkit.Contains(t, pages["deployctl-pool-token-create"], ".SH EXAMPLE")
}

func TestTheShellCompletesNamesAndIDs(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	p := r.Prepare("shop")
	complete := func(words ...string) string {
		offered, _, _ := strings.Cut(r.Run("", append([]string{rig.Bin(t, "deployctl"), "__complete"}, words...)...).OK(), ":")
		return offered
	}
	for want, words := range map[string][][]string{
		"shop\n":                         {{"prepare", ""}, {"project", "set", "s"}, {"audit", "list", "--project", ""}},
		p.ID + "\tapply shop, pending\n": {{"approve", ""}, {"--context", "author", "rollback", "shop", "--to", "p-"}},
		"node-1\n":                       {{"node", "cordon", ""}, {"prepare", "shop", "--node", ""}},
		"default\n":                      {{"pool", "set", ""}},
		"author\n":                       {{"--context", "au"}, {"grant", "add", "au"}, {"user", "disable", "au"}, {"group", "add", "sre", "reviewer", "au"}},
		"approver\n":                     {{"grant", "add", "author", "ap"}},
		"succeeded\n":                    {{"proposals", "--state", "su"}},
		"":                               {{"prepare", "x"}, {"prepare", "shop", ""}, {"--server", "http://" + rig.NewHost() + ":1", "show", ""}},
	} {
		for _, line := range words {
			testkit.Equal(t, strings.Join(line, " "), complete(line...), want)
		}
	}
}

func TestEachSectionOfTheOnCallGuideFitsOnAScreen(t *testing.T) {
	t.Parallel()
	const screen = 24
	sections := strings.Split(testkit.Read("../docs/guides/on-call.md"), "\n## ")
	testkit.Equal(t, "sections", len(sections), 6)
	for _, section := range sections {
		if title, _, _ := strings.Cut(section, "\n"); strings.Count(section, "\n") > screen {
			t.Errorf("%q is longer than %d lines", title, screen)
		}
	}
}
