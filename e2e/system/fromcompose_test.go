//go:build system

package system

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

const fromComposeGuide = "../../docs/guides/from-compose.md"

func TestAHandStartedStackWithAnIgnoredEnvFileIsTakenOverWithItsData(t *testing.T) {
	t.Parallel()
	e := newEngine(t)
	r := rig.New(t, rig.Options{Nodes: 1, AgentEnv: e.env()})
	r.Repo.Commit("Add the shop", testkit.Files{
		".gitignore": ".env\nsecrets/\ndata/\n*.local\n", "shop/deploy.yaml": quick,
		"shop/compose.yaml": `
services:
  web:
    image: app:${TAG}
    ports: ["${PORT}:8080"]
    environment: {DB_URL: "${DB_URL}", CONFIG: /site, OPTIONAL: "[${OPTIONAL}]"}
    env_file: [web.local, {path: raw.local, format: raw}]
    volumes: ["db:/db", "./data:/data", "./site.local:/site", "~/media:/media", "./secrets/more:/secrets:ro"]
    secrets: [api]
  idle: {image: "app:${TAG}"}
secrets: {api: {file: secrets/api.key}}
volumes: {db: {}}
`})
	const password = "correct-$horse-battery"
	home, clone := t.TempDir(), filepath.Join(t.TempDir(), "apps")
	r.Repo.Git("clone", "--quiet", r.Repo.Dir, clone)
	envWith := func(password string) string {
		return "TAG=local\nPORT=8080\nDB_PASSWORD='" + password + "'\nDB_URL=db://shop:${DB_PASSWORD}@db\n"
	}
	testkit.Files{".env": envWith(password), "secrets/api.key": "the-api-key", "site.local": "the site"}.WriteTo(t, clone+"/shop")
	testkit.Files{
		"secrets/more/in/token": "the-token", "raw.local": "RAW=\"$a\" #b\n",
		"web.local": "export LINES=\"one\\ntwo\" # why\r\nJSON='{\"a\": \"$b\\\\\"}'\r\nFROM=é ${PORT} ${NONE:-x}\r\nEMPTY=\r\nTAG\r\n",
	}.WriteTo(t, clone+"/shop")
	e.run("env", "HOME="+home, "sh", "-ec", anyCompose+`cd "$0"; compose up --detach`, clone+"/shop").OK()
	e.get("/config")
	for _, file := range []string{"/db/rows", "/data/upload", "/media/photo"} {
		e.curl("/file"+file, "--data", "kept").OK()
	}
	seen := func() string {
		var all []string
		for _, page := range []string{"/env/DB_URL", "/env/OPTIONAL", "/config", "/file/run/secrets/api", "/file/secrets/in/token", "/file/db/rows", "/file/data/upload", "/file/media/photo"} {
			all = append(all, e.get(page))
		}
		return strings.Join(all, ", ")
	}
	environment := func() string {
		return strings.Join(slices.Sorted(strings.Lines(e.inspect("shop-web-1", `{{range .Config.Env}}{{printf "%q\n" .}}{{end}}`)+"\n")), "")
	}
	byHand, environmentByHand := seen(), environment()
	testkit.Equal(t, "by hand", byHand, "db://shop:"+password+"@db, [], the site, the-api-key, the-token, kept, kept, kept")

	follow := func(user string, block int, replacements ...string) rig.Result {
		return r.Follow(rig.Reader{User: user, Home: home}, fromComposeGuide, block, append(replacements,
			"/opt/apps", clone, "/var/lib/node-agent/apps/default/shop", r.Nodes[0].AppDir("shop"))...)
	}
	follow("author", 0).Exits(2, "--var HOME=")
	follow("author", 0, "validate", "validate --var HOME="+home).OK("valid, once it is imported", "shop/.env", "shop/secrets/api.key", "PORT, TAG", "shop/data")
	follow("admin", 1, "https://git.example.com/acme/apps.git", r.Repo.Dir, "web-1", "node-1 --local-image app:local").OK()
	follow("author", 3).Exits(2, "deployctl project import")
	follow("admin", 2, "import", "import --yes --var HOME="+home).OK("adds DB_PASSWORD, DB_URL, PORT, TAG", `PORT = "8080"`, r.Nodes[0].AppDir("shop")[len(r.Nodes[0].StateDir):]+"/shop/data")

	approve := func(prepared rig.Result) (p rig.Proposal, outcome string) {
		p = r.Show(rig.Proposal{ID: regexp.MustCompile(`p-\w{10}`).FindString(prepared.OK())})
		return p, follow("reviewer", 5, "ID", p.ID+" --digest "+p.Digest).OK()
	}
	prepared := follow("author", 3)
	follow("admin", 4, "docker compose", "export "+strings.Join(e.env(), " ")+"; "+anyCompose+"compose").OK()
	first, outcome := approve(prepared)
	testkit.Contains(t, outcome, "adopts the running stack shop", "adopts volume shop_db")
	testkit.Equal(t, "taken over", seen(), byHand)
	testkit.Equal(t, "its whole environment", environment(), environmentByHand)
	testkit.Contains(t, e.inspect("shop-web-1", "{{.Mounts}}"), r.Nodes[0].AppDir("shop")+"/shop/data")

	// The second import is given no HOME, and keeps the first one's.
	idle := e.inspect("shop-idle-1", "{{.Id}}")
	testkit.Files{".env": envWith("another-password")}.WriteTo(t, clone+"/shop")
	second, _ := approve(follow("admin", 6, "import", "import --yes"))
	testkit.Contains(t, r.Reads(second), "changes DB_PASSWORD")
	testkit.Equal(t, "with the new password", seen(), strings.Replace(byHand, password, "another-password", 1))
	testkit.Equal(t, "the service that does not use it", e.inspect("shop-idle-1", "{{.Id}}"), idle)
	// The earlier one is in the node's undo record, in the file that was replaced.
	r.FindsNowhere("another-password", first, second)

	// With no server, the same working copy runs as it would be deployed.
	e.docker("rm", "--force", "shop-web-1")
	apply := []string{rig.Bin(t, "node-agent"), "apply", clone + "/shop", "--state-dir", t.TempDir(), "--project", "trial", "--var", "HOME=" + home, "--var", "OPTIONAL="}
	for _, value := range []string{"local-one", "local-two"} {
		testkit.Files{".env": envWith(value)}.WriteTo(t, clone+"/shop")
		e.run(apply...).OK("shop/.env, which is not in git")
		testkit.Equal(t, "applied", e.get("/env/DB_URL")+", "+e.get("/config"), "db://shop:"+value+"@db, the site")
	}
}
