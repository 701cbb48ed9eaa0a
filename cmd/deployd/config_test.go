package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

const orgFile = `
projects:
  shop: {repo: REPO, policy: {groups: {sre: 1}}, vars: {EMPTY: "", ODD: "a: $b # \\ \"c\"\n\u200b"}}
mappings:
  - {sso_group: Site Reliability, group: sre}
  - {sso_group: web, role: approver, project: shop}
ci_rules:
  - {project: shop, github: acme/shop}
  - {project: shop, gitlab: web/shop, issuer: "https://gitlab.example.com", claims: {ref: main}}
webhooks:
  siem: {url_file: siem.url, all_orgs: true, kinds: [node.removed]}
  chat: {url_file: siem.url, format: discord, project: shop}
nodes:
  node-1: {address: 10.0.0.1, labels: {tier: web, rack: 007}, vars: {workers: 1.10}}
`

func TestAConfigFileHoldsNodesWebhooksMappingsAndCIRules(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Nodes: 1})
	receiver := "http://" + rig.NewHost() + ":9"
	apply := func(user, content string, flags ...string) rig.Result {
		testkit.Files{"org.yaml": strings.ReplaceAll(content, "REPO", r.Repo.Dir)}.WriteTo(t, r.Dir)
		return r.Ctl(user, append([]string{"config", "apply", "--yes", "-f", filepath.Join(r.Dir, "org.yaml")}, flags...)...)
	}
	export := func() string { return r.Ctl("admin", "config", "export").OK() }
	testkit.Files{"siem.url": receiver + "/hush\r\n", "other.url": receiver + "/hush2"}.WriteTo(t, r.Dir)

	// What comes last in a file can fail, and nothing before it stays.
	empty := export()
	apply("admin", orgFile).Exits(3, "webhook chat: webhooks may not post to")
	r.Ctl("admin", "webhook", "allow", "127.0.0.0/8").OK()
	apply("admin", orgFile+"  node-9: {labels: {a: b}}").Exits(2, "no node has enrolled in org default as node-9", "--skip-missing")
	dry := apply("admin", orgFile, "--dry-run").OK("~ node node-1", "rack: unset -> 007", "address: unset -> 10.0.0.1", `vars.workers: unset -> "1.10"`,
		`+ gave the SSO group "web" the approver role`, "jobs: github jobs of acme/shop", "+ created webhook siem")
	testkit.Equal(t, "after two refusals and a dry run", export(), empty)

	applied := apply("admin", orgFile+"  node-9: {labels: {a: b}}", "--skip-missing").OK("Skipped, since no node has enrolled", "Webhook siem signs with")
	testkit.Equal(t, "secrets shown", strings.Count(dry+applied, "whsec_"), 1)
	exported := export()
	testkit.Contains(t, exported, "address: \"10.0.0.1\"", "sso_group: web", "gitlab: web/shop", "format: discord")
	apply("admin", exported).OK("Nothing to change")
	apply("admin", orgFile).OK("Nothing to change")
	apply("admin", "projects: {shop: {repo: REPO}}").OK("Nothing to change")
	testkit.Equal(t, "after a file of the first release", export(), exported)
	for kind, want := range map[string]int{"node.labelled": 1, "node.changed": 1, "mapping.changed": 2, "webhook.changed": 3} {
		testkit.Equal(t, kind, len(r.Receipts(&deployv1.ReceiptFilter{Kind: kind})), want)
	}

	r.AddUser("owner", &deployv1.Grant{Role: deployv1.Role_ROLE_ADMIN, Project: "shop"})
	for content, want := range map[string]string{
		"nodes: {node-1: {labels: {a: b}}}":                                  "on org default",
		"webhooks: {chat: {format: slack}}":                                  "on org default",
		"mappings: [{sso_group: a, role: viewer, project: shop}]":            "on org default",
		"ci_rules: [{project: shop, gitlab: a/b, issuer: 'https://a.test'}]": "lacks the admin role",
	} {
		apply("owner", content).Exits(4, want)
	}
	apply("owner", "ci_rules: [{project: shop, github: Acme/Shop, claims: {ref: refs/heads/main}}]").
		Exits(2, "would have no effect", "lets github jobs of acme/shop request", "deployctl ci remove")
	r.Ctl("owner", "ci", "allow", "shop", "--github", "acme/tools", "--claim", "ref=refs/tags/*").OK()
	apply("owner", "ci_rules: [{project: shop, github: acme/tools, claims: {ref: refs/tags/v*}}]").Exits(2, "would have no effect")
	apply("owner", "ci_rules: [{project: shop, github: acme/tools, claims: {ref: refs/heads/main}}]").
		OK("also lets github jobs of acme/tools with ref=refs/tags/* request", "deployctl ci remove")
	apply("admin", "mappings: [{sso_group: web, role: viewer, project: shop}]", "--dry-run").OK(`"web" also gives the approver role on project shop`)
	testkit.Equal(t, "a whole file is warned of", strings.Contains(applied, "also gives"), false)
	for content, want := range map[string]string{
		"nodes: {node-1: {address: 'a b'}}":                  "node node-1: \"a b\" is not a valid address",
		"nodes: {node-1: {vars: {db_password: hunter2x}}}":   "[looks_secret]",
		"webhooks: {new: {url: 'https://a.test/hush'}}":      "never written here",
		"webhooks: {new: {url_env: NOT_SET}}":                "is not set",
		"webhooks: {new: {format: slack}}":                   "does not say where its URL is",
		"webhooks: {chat: {host: discord.com}}":              "the file has the host",
		"webhooks: {chat: {kinds: [nope]}}":                  "nope",
		"ci_rules: [{project: shop, github: a/b, claims: }]": "claims has no value",
		"ci_rules: [{project: shop}]":                        "exactly one of github and gitlab",
	} {
		apply("admin", content).Exits(2, want)
	}
	changed := apply("admin", "webhooks: {chat: {url_file: other.url, format: slack}}").OK("format: discord -> slack", "url: a secret -> another secret")
	testkit.Equal(t, "the URL is shown or stored", strings.Contains(dry+applied+exported+changed+r.Dump(), "hush"), false)

	// An admin of another org can apply what they export, though parts of it took an admin of the installation.
	r.Ctl("admin", "org", "create", "team").OK()
	apply("admin", orgFile, "--org", "team", "--skip-missing").OK()
	r.AddUser("lead", &deployv1.Grant{Role: deployv1.Role_ROLE_ADMIN, Org: "team"})
	apply("lead", r.Ctl("lead", "config", "export", "--org", "team").OK("all_orgs: true"), "--org", "team").OK("Nothing to change")
	apply("lead", "webhooks: {siem: {url_file: other.url, all_orgs: false}}", "--org", "team").Exits(4)

	r.AddUser("admin2", &deployv1.Grant{Role: deployv1.Role_ROLE_ADMIN})
	r.Ctl("admin", "org", "set", "--second-admin").OK()
	for _, content := range []string{"mappings: [{sso_group: all, role: approver}]", "ci_rules: [{project: shop, github: acme/fork}]"} {
		apply("admin", content).Exits(3, "[needs_second_admin]")
		apply("admin2", content).OK("Applied 1 change")
	}
}
