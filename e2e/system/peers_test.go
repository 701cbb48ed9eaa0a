//go:build system

package system

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

// The balancer's deploy.yaml is the guide's. Only its path, its port and the way to reload it differ.
func TestHAProxyIsConfiguredFromPeers(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "haproxy")
	const guide = "../../docs/guides/peers.md"
	r, front, hosts := rig.New(t, rig.Options{Nodes: 3}), rig.NewHost()+":8000", []string{rig.NewHost(), rig.NewHost(), rig.NewHost()}
	testkit.Must(t, rig.Build(t.Context(), r.Dir, "./testdata/web"))
	for i, host := range hosts {
		rig.NewDaemon(t, fmt.Sprint("web", i), nil, r.Dir+"/web", "serve", host+":8080", host).Start()
	}
	t.Cleanup(func() { r.Run("", "sh", "-c", `kill -9 $(cat "$0/haproxy.pid")`, r.Dir) })
	reload := strings.ReplaceAll(`command: {run: 'haproxy -D -n 100 -f DIR/haproxy.cfg -p DIR/haproxy.pid -st $(cat DIR/haproxy.pid 2> /dev/null)'}`, "DIR", r.Dir)
	r.Repo.Commit("Add the apps", testkit.Files{
		"lb/deploy.yaml": strings.NewReplacer(
			"/etc/haproxy", r.Dir, "bind :80", "bind "+front, "service: {name: haproxy, reload: true}", reload,
		).Replace(rig.CodeBlocks(guide, "yaml")[0]),
		"api/deploy.yaml": "{tasks: [{file: {path: here, content: x}}], stop: [{file: {path: here, absent: true}}]}",
	})
	r.Project("shop-api", "--path", "api", "--node", "node-2", "--node", "node-3")
	r.Project("shop-lb", "--path", "lb", "--node", "node-1")

	follow := func(block int) {
		out := r.Follow(rig.Reader{User: "admin", Home: r.Dir}, guide, block, "api-1", "node-2", "api-2", "node-3", "10.0.0.11", hosts[0], "10.0.0.12", hosts[1]).OK()
		r.Finish(r.Show(rig.Proposal{ID: regexp.MustCompile(`deployctl approve (\S+)`).FindStringSubmatch(out)[1]}))
	}
	answerFrom := func(want ...string) {
		client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
		req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+front, nil)
		testkit.Must(t, err)
		testkit.Eventually(t, fmt.Sprint("just ", want, " answer"), func() bool {
			seen := map[string]bool{}
			for range 6 {
				res, err := client.Do(req)
				if err != nil {
					return false
				}
				body, _ := io.ReadAll(res.Body)
				_ = res.Body.Close()
				seen[string(body)] = true
			}
			return len(seen) == len(want) && !slices.ContainsFunc(want, func(host string) bool { return !seen[host] })
		})
	}

	follow(0)
	answerFrom(hosts[0], hosts[1])

	r.Ctl("admin", "node", "set", "node-3", "--address", hosts[2]).OK()
	r.Ctl("admin", "node", "remove", "node-2", "--force").OK()
	r.Ctl("author", "status", "shop-lb").OK("a deploy is due: in peers.api, node-2 has left, node-3 has the address " + hosts[2])
	answerFrom(hosts[0], hosts[1])
	follow(1)
	answerFrom(hosts[2])
	r.AwaitStatus("shop-lb", "Project shop-lb: deployed Source")
}
