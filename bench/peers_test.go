//go:build system

package bench

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

// nomad is a Nomad server with real clients.
type nomad struct {
	b       *testing.B
	dir     string
	host    string
	clients []*rig.Daemon
}

type object map[string]any

func startNomad(b *testing.B, clients int) *nomad {
	b.Helper()
	testkit.Need(b, "nomad")
	// Without a network of its own, it would look for a cloud around it.
	testkit.Equal(b, "isolated", rig.IsIsolated(), true)
	n := &nomad{b: b, dir: b.TempDir(), host: rig.NewHost()}
	n.startAgent(0, "server", object{"enabled": true, "bootstrap_expect": 1})
	for i := range clients {
		n.clients = append(n.clients, n.startAgent(i+1, "client", object{
			"enabled": true, "servers": []string{n.host + ":6001"}, "network_interface": "lo", "cpu_total_compute": 2000,
			"options": object{"driver.allowlist": "raw_exec", "fingerprint.denylist": "consul,vault,env_aws,env_azure,env_digitalocean,env_gce"},
		}))
	}
	n.await("nodes", `"Status":"ready"`)
	time.Sleep(10 * time.Second) // for it to come to rest
	return n
}

func (n *nomad) startAgent(index int, role string, settings object) *rig.Daemon {
	name, port := fmt.Sprint(role, index), 6000+3*index
	config, err := json.Marshal(object{
		role: settings, "name": name, "data_dir": filepath.Join(n.dir, name), "disable_update_check": true, "bind_addr": n.host,
		"ports":     object{"http": port, "rpc": port + 1, "serf": port + 2},
		"advertise": object{"http": n.host, "rpc": n.host, "serf": n.host},
		"consul":    object{"auto_advertise": false, "client_auto_join": false, "server_auto_join": false},
		"plugin":    []object{{"raw_exec": []object{{"config": []object{{"enabled": true}}}}}},
	})
	testkit.Must(n.b, err)
	testkit.Files{name + ".json": string(config)}.WriteTo(n.b, n.dir)
	// What it mounts then goes with it.
	d := rig.NewDaemon(n.b, name, nil, "unshare", "--mount", "nomad", "agent", "-config", filepath.Join(n.dir, name+".json"))
	d.Start()
	return d
}

// await waits until a list has the text once for each client. Nomad answers each request only when the list changes.
func (n *nomad) await(list, text string) {
	for index, deadline := "0", time.Now().Add(testkit.Patience); time.Now().Before(deadline); {
		req, err := http.NewRequestWithContext(n.b.Context(), http.MethodGet, fmt.Sprintf("http://%s:6000/v1/%s?wait=5s&index=%s", n.host, list, index), nil)
		testkit.Must(n.b, err)
		res, err := http.DefaultClient.Do(req)
		if err != nil {
			time.Sleep(100 * time.Millisecond)
			continue
		}
		body, _ := io.ReadAll(res.Body)
		if _ = res.Body.Close(); strings.Count(string(body), text) == len(n.clients) {
			return
		}
		index = res.Header.Get("X-Nomad-Index")
	}
	n.b.Fatalf("Nomad's %s never had %s", list, text)
}

// runCommand times one command on every client, from the start of nomad job run until all are complete.
func (n *nomad) runCommand(round int) time.Duration {
	name := fmt.Sprint("round", round)
	job := fmt.Sprintf("job %q {\ntype = \"sysbatch\"\ntask \"true\" {\ndriver = \"raw_exec\"\nconfig { command = \"/bin/true\" }\n}\n}\n", name)
	time.Sleep(time.Second)
	return timed(func() {
		rig.Run(n.b, []string{"NOMAD_ADDR=http://" + n.host + ":6000"}, job, "nomad", "job", "run", "-detach", "-").OK()
		n.await("job/"+name+"/allocations", `"ClientStatus":"complete"`)
	})
}

// runAnsible times the reference change at Ansible's best: with no SSH, no facts, and pipelining.
func runAnsible(b *testing.B, hosts int) time.Duration {
	b.Helper()
	testkit.Need(b, "ansible-playbook")
	dir, root := b.TempDir(), b.TempDir()
	own := root + "/{{ inventory_hostname }}"
	tasks := []object{{"file": object{"path": own, "state": "directory"}}}
	for i := range 8 {
		tasks = append(tasks, object{"copy": object{"dest": fmt.Sprintf("%s/%d.conf", own, i), "content": fmt.Sprintf("part %d of {{ inventory_hostname }}", i)}})
	}
	tasks = append(tasks, object{"command": object{"argv": []string{"touch", own + "/done"}, "creates": own + "/done"}})
	play, err := json.Marshal([]object{{"hosts": "all", "gather_facts": false, "tasks": tasks}})
	testkit.Must(b, err)
	testkit.Files{
		"play.json": string(play),
		"inventory": fmt.Sprintf("node-[1:%d] ansible_connection=local ansible_python_interpreter=/usr/bin/python3\n", hosts),
	}.WriteTo(b, dir)
	defer checkReferenceChange(b, root, hosts)
	return timed(func() {
		// Not through the rig, whose patience Ansible can outlast.
		cmd := exec.CommandContext(b.Context(), "ansible-playbook", "--forks", "8", "--inventory", dir+"/inventory", dir+"/play.json")
		cmd.Env = append(rig.Env(), "ANSIBLE_PIPELINING=1", "LC_ALL=C.UTF-8", "HOME="+dir)
		if out, err := cmd.CombinedOutput(); err != nil {
			b.Fatalf("%v\n%s", err, out)
		}
	})
}
