package compose

import (
	"fmt"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

const startsFirst = web + "    deploy: {update_config: {order: start-first}}\n"

func TestStartFirstIsRefusedWhereTwoContainersCannotRunAtOnce(t *testing.T) {
	for _, c := range []struct {
		more, why  string
		showsProxy bool
	}{
		{"ports: ['80:8080']", "publishes a port", true},
		{"ports: ['${port}:8080']", `ports: ["${port}:8080"]`, true},
		{"ports: [{target: 8080, published: 80, host_ip: '::1'}]", `ports: ["[::1]:80:8080"]`, true},
		{"ports: ['53:53/udp']", "a proxy that can pass UDP", false},
		{"ports: ['80:80']\n  proxy: {image: other}", "\n  web-proxy:\n", true},
		{"ports: ['80:80']\n    networks: [front]\nnetworks: {front: {}}", "networks: [front]", true},
		{"container_name: web\n    expose: [3000]", "-web-1:3000", true},
		{"network_mode: host", "the host's network", true},
		{"mac_address: '02:00:00:00:00:01'", "fixed IP or MAC", true},
		{"networks: {default: {ipv4_address: 10.1.0.5}}", "fixed IP or MAC", true},
		{"hostname: site", "its hostname", false},
		{"network_mode: 'container:vpn'", "another container's network", false},
		{"pid: 'service:db'\n  db: {image: db}", "with service db", false},
		{"user: app\n  side: {image: side, network_mode: 'service:web'}", "with service side", false},
		{"user: app\n  side: {image: side, volumes_from: ['web:ro']}", "with service side", false},
		{"restart: 'no'", "one-shot", false},
		{"healthcheck: {test: 'curl -f http://web:80/'}", "asks the service by name", false},
		{"volumes: ['data:/db/', /cache]\nvolumes: {data: {}}", "x-shared-mounts: [/db, /cache]", false},
	} {
		files := testkit.Files{"compose.yaml": startsFirst + "    " + c.more}
		in := Input{Vars: map[string]string{"port": "81"}, Varying: map[string]string{"port": "82"}}
		got := flawsOf(t, files, in)
		testkit.Contains(t, got, "compose.yaml:4: service web cannot be updated start-first", c.why)
		testkit.Equal(t, c.more+" shows the proxy", strings.Contains(got, "haproxy"), c.showsProxy)
		// A release that has run before gets only a warning, and must then be updated as it was.
		result, _ := load(t, files, in)
		testkit.Equal(t, c.more+" starts first", result.Stack.StartsFirst(), false)
	}
}

func TestEachKeyOfUpdateConfigIsHonouredOrRefused(t *testing.T) {
	deploy := func(update, more string) testkit.Files {
		return testkit.Files{"compose.yaml": web + "    ports: ['80']\n    volumes: ['/srv/a:/a', '/srv/b:/b:ro']\n" +
			"    healthcheck: {test: 'curl http://localhost/web'}\n" +
			"    deploy: {replicas: 3, update_config: {order: start-first, " + update + "}, " + more + "}"}
	}
	for update, want := range map[string]string{
		"": "1 0 0 []",
		"parallelism: 0, failure_action: rollback, max_failure_ratio: 0":    "0 0 0 []",
		"parallelism: 2, delay: 1ms, monitor: 2s, x-shared-mounts: [/var/]": "2 1000000000 2000000000 [/var]",
	} {
		result, err := load(t, deploy(update, "rollback_config: {order: start-first}"), Input{})
		testkit.Must(t, err)
		testkit.Equal(t, update+" has flaws", len(result.Flaws), 0)
		got := result.Stack.Services[0].StartFirst
		testkit.Equal(t, update, fmt.Sprint(got.Parallelism, got.Delay, got.Monitor, got.SharedMounts), want)
	}
	wantOneFlaw(t, deploy("failure_action: continue", ""), Input{}, "failure_action would not take effect")
	wantOneFlaw(t, deploy("failure_action: rollback", ""), Input{NoRollback: true}, "does not roll back")
	wantOneFlaw(t, deploy("max_failure_ratio: 0.5", ""), Input{}, "max_failure_ratio would not take effect")
	wantOneFlaw(t, deploy("x-shared-mounts: true", ""), Input{}, "no list of paths")
	wantOneFlaw(t, deploy("delay: 5s", "rollback_config: {delay: 5s, parallelism: 1}"), Input{}, "")
	wantOneFlaw(t, deploy("delay: 5s", "rollback_config: {delay: 1s}"), Input{}, "a rollback goes by update_config")
	wantOneFlaw(t, deploy("", "rollback_config: {order: stop-first}"), Input{}, "a rollback goes by update_config")
}

func TestTheGuideHasTheProxyThatARefusalShows(t *testing.T) {
	file := web + "    ports: ['80:8080']\n    deploy: {replicas: 2, update_config: {order: start-first}}"
	_, shown, found := strings.Cut(flawsOf(t, testkit.Files{"compose.yaml": file}, Input{}), "\nservices:\n")
	testkit.Equal(t, "a proxy is shown", found, true)
	testkit.Contains(t, testkit.Read("../../../docs/guides/start-first.md"), shown+"\n```")
}
