//go:build system

package system

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

// proxied is a shop whose service web is updated start-first, behind the proxy that Prepare showed.
type proxied struct {
	shop
	// flags is a folder that web has at /flags.
	flags    string
	settings string
}

// haproxyRoot has the machine's HAProxy, where the official image has it.
var haproxyRoot = fixture("haproxy", `program=$(command -v haproxy)
	cp --parents --dereference $(ldd "$program" | grep -o '/[^ ]*') "$0"; cp "$program" "$0/haproxy"`)

const shortHandover = "tasks: [{compose: {settle: 1s, handover: 2s}}]\n"

// newProxied follows the refusal of a service that publishes its port. The settings are more keys of web.
func newProxied(t *testing.T, replicas int, settings, rest string, old bool) proxied {
	t.Helper()
	testkit.Need(t, "haproxy", "ldd")
	p := proxied{shop: newShop(t), flags: t.TempDir(), settings: settings}
	if old {
		p.useOldCompose()
	}
	p.run("sh", "-c", `tar -c -C "$0" . -C "$1" app | docker import --change "$2" - haproxy:lts`, haproxyRoot(t), testApp(t),
		`CMD ["/haproxy", "-W", "-db", "-f", "/usr/local/etc/haproxy/haproxy.cfg"]`).OK()
	p.Project("shop", "--local-image", "app", "--local-image", "haproxy")
	p.commit(testkit.Files{"deploy.yaml": shortHandover, "compose.override.yaml": "services: {web: {ports: ['8080:8080']}}\n" + rest})
	p.release(replicas, "VERSION: v0")
	refusal := p.Ctl("author", "prepare", "shop").Exits(2, "service web cannot be updated start-first", "publishes a port").Stderr
	_, shown, _ := strings.Cut(strings.ReplaceAll(refusal, "\n  ", "\n"), "\nservices:\n")
	p.commit(testkit.Files{"compose.override.yaml": "services:\n" + shown + "\n" + rest})
	return p
}

func (p proxied) release(replicas int, environment string) {
	patience := "1m"
	if strings.Contains(environment, "bad") {
		patience = "2s"
	}
	p.commit(testkit.Files{"compose.yaml": fmt.Sprintf(`
services:
  web:
    image: app:local
    command: [work]
    environment: {%s}
    volumes: ["%s:/flags", /cache]
    healthcheck: {test: [CMD, /app, ready], interval: 1s, retries: 2, start_period: %s}
    deploy:
      replicas: %d
      update_config: {order: start-first, x-shared-mounts: [/flags, /cache]}
%s`, environment, p.flags, patience, replicas, p.settings)})
}

// underLoad deploys, and then posts to the proxy until the returned function checks the kinds of answer.
func (p proxied) underLoad() (gotOnly func(answers string)) {
	p.Deploy("shop")
	testkit.Eventually(p.T, "the proxy has found web", func() bool { return p.curl("/").Code == 0 })
	load := rig.NewDaemon(p.T, "load", nil, p.inside(filepath.Join(testApp(p.t), "app"), "load", "http://127.0.0.1:8080/")...)
	load.Start()
	load.AwaitLog("200 v0")
	return func(answers string) {
		p.T.Helper()
		load.Stop()
		p.T.Log(load.Log())
		testkit.Contains(p.T, load.Log(), "answers: "+answers+".")
	}
}

func (p proxied) started(name string) string { return p.inspect(name, "{{.Id}} {{.State.StartedAt}}") }

func (p proxied) awaitContainer(state string) {
	p.T.Helper()
	testkit.Eventually(p.T, state, func() bool { return strings.Contains(p.states(), state) })
}

func TestNoRequestFailsThroughStartFirstUpdates(t *testing.T) {
	p := newProxied(t, 1, `
    post_start: [{command: [/app, append, /flags/hooks, start]}]
    pre_stop: [{command: [/app, append, /flags/hooks, stop]}]`, "", false)
	gotOnly := p.underLoad()
	proxy := p.started("shop-proxy-1")
	p.put("shop-web-1", "/cache/rows", "kept")

	for n := 1; n <= 10; n++ {
		p.release(1, fmt.Sprint("VERSION: v", n))
		p.deployShowing(nil, "~ web recreate (definition): stays up", "= proxy keep")
	}
	testkit.Equal(t, "the hooks", testkit.Read(p.flags, "hooks"), "start\n"+strings.Repeat("start\nstop\n", 10))
	testkit.Equal(t, "the anonymous volume", p.read("shop-web-1", "/cache/rows"), "kept")

	web := p.started("shop-web-1")
	p.release(1, "VERSION: bad, UNTIL: /flags/never")
	p.Ctl("author", "plan", "shop", "-o", "markdown").OK("**Downtime:** 1 staying up")
	p.Ctl("author", "plan", "shop", "-o", "json").OK("downtime")
	bad := p.Prepare("shop")
	p.Ctl("reviewer", "sign", bad.ID, "--show", "--key", p.Key("reviewer")).OK("if it is recreated: DOWN meanwhile")
	p.fails(bad, "service web is unhealthy", "shop-web-1 is left as it was", "working as bad")
	testkit.Equal(t, "the old container after a bad update and its rollback", p.started("shop-web-1"), web)

	p.release(1, "VERSION: undone")
	p.commit(testkit.Files{"deploy.yaml": shortHandover + "health: [{command: 'false', timeout: 1s}]"})
	p.Approve("reviewer", p.Prepare("shop"), "--wait").Exits(1, "rolled back")
	web = p.started("shop-web-1")
	p.Ctl("admin", "grant", "add", "author", "on_call", "--project", "shop").OK()
	p.Ctl("author", "restart", "shop", "--service", "web", "--wait").OK("restarted web")
	testkit.Equal(t, "a restart leaves the container", p.started("shop-web-1") == web, false)

	testkit.Equal(t, "what runs", p.curl("/").OK()+" "+p.states(), "v10 shop-proxy-1 running, shop-web-1 running")
	testkit.Equal(t, "the proxy", p.started("shop-proxy-1"), proxy)
	gotOnly("200 undone, 200 v0, 200 v1, 200 v10, 200 v2, 200 v3, 200 v4, 200 v5, 200 v6, 200 v7, 200 v8, 200 v9")
}

func TestNoRequestFailsWhenAStartFirstUpdateEndsHalfWay(t *testing.T) {
	const both = "shop-proxy-1 running, shop-web-1 running, shop-web-2 running"
	p := newProxied(t, 2, "    networks: {default: {aliases: [site]}, back: {}}\n", "networks: {back: {}}", true)
	gotOnly := p.underLoad()
	addresses := func(name string) int {
		return len(strings.Fields(p.docker("exec", "shop-proxy-1", "/app", "lookup", name)))
	}
	first, second := p.started("shop-web-1"), p.started("shop-web-2")

	p.release(2, "VERSION: slow, UNTIL: /flags/never")
	canceled := p.Launch("shop")
	p.awaitContainer("shop-web-1-new running")
	testkit.Equal(t, "the addresses while a new container is not well", addresses("web")+addresses("site"), 4)
	p.Ctl("admin", "cancel", canceled.ID).OK()
	p.Wait(canceled).Exits(1)
	testkit.Equal(t, "after a cancel", p.states()+p.started("shop-web-1"), both+first)

	p.release(2, "VERSION: half-bad, CLAIM: /flags/claim")
	p.fails(p.Prepare("shop"), "shop-web-2 is left as it was")
	testkit.Equal(t, "after the second replica has failed", p.states()+p.started("shop-web-2"), both+second)

	// The engine has no DNS server to ask, so it is silent about the dropped replica. That needs the default handover.
	p.commit(testkit.Files{"deploy.yaml": quick})
	p.release(1, "VERSION: v1")
	crashed := p.Launch("shop")
	p.awaitContainer("shop-web-1-old running")
	p.Nodes[0].Kill()
	p.Nodes[0].Start()
	p.Wait(crashed)
	p.Deploy("shop", "--rerun")
	testkit.Equal(t, "after a crash", p.curl("/").OK()+" "+p.states(), "v1 shop-proxy-1 running, shop-web-1 running")

	p.commit(testkit.Files{"deploy.yaml": shortHandover})
	p.release(2, "VERSION: v2")
	p.Deploy("shop")
	testkit.Equal(t, "the addresses in the end", addresses("web")+addresses("site"), 4)
	testkit.Equal(t, "another run", p.rerun(), "1 unchanged")
	gotOnly("200 half-bad, 200 v0, 200 v1, 200 v2")

	// Compose alone still takes them for its own.
	dir := t.TempDir()
	p.byHand(dir+"/shop", "services: {web: {image: 'app:local', scale: 2, networks: [default, back]}}\nnetworks: {back: {}}", "up", "--detach")
	testkit.Equal(t, "after a plain compose up", p.states(), both)
}
