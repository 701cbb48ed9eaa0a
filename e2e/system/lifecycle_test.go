//go:build system

package system

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

func TestAContainerEndsAsItsOwnDefinitionSays(t *testing.T) {
	const secret = `h00k-marker-91 "$ecret`
	s := newShop(t)
	out := t.TempDir()
	// taken returns the lines of a file, and starts it anew.
	taken := func(name string) []string {
		defer os.Remove(filepath.Join(out, name))
		return strings.Split(strings.TrimSpace(testkit.Read(out, name)), "\n")
	}
	service := func(name, word, more string) string {
		return name + ": volumes: ['" + out + ":/out'], pre_stop: [{command: [/app, append, /out/log, " + word + "]}], " + more
	}
	lasting := []string{
		"db: volumes: ['" + out + ":/out'], pre_stop: [{command: [/app, append, /out/log, db], environment: {SUFFIX: '-${KEY}'}}]",
		"slow: volumes: ['" + out + ":/out'], command: [linger, /out/signal], stop_signal: SIGUSR1, stop_grace_period: 1s",
	}
	s.Encrypt("shop/key.age", secret)
	s.commit(testkit.Files{
		"deploy.yaml": "secrets: {key: {age: key.age}}\ntasks: [{compose: {settle: 1s, env: {KEY: '${{ secrets.key }}'}}}]",
		"compose.yaml": services(append(lasting, service("web", "web1", "depends_on: [db]"), service("gone", "gone", ""),
			service("twin", "twin", "scale: 2"), "broken: pre_stop: [{command: [/app, exit, '3']}]")...),
	})
	first := s.Deploy("shop")
	db := s.container("db")

	s.commit(testkit.Files{"compose.yaml": services(append(lasting, service("web", "web2", "depends_on: [db]"), service("twin", "twin", ""))...)})
	testkit.Contains(t, s.Deploy("shop").Rollout.Runs[0].Detail, "pre_stop of service broken failed")
	testkit.Equal(t, "hooks of a deploy", strings.Join(slices.Sorted(slices.Values(taken("log"))), " "), "gone twin web1")
	testkit.Equal(t, "what the changed service depends on", s.container("db"), db)

	s.stop()
	ran := slices.DeleteFunc(taken("log"), func(line string) bool { return line == "twin" })
	testkit.Equal(t, "hooks of a stop", strings.Join(ran, " "), "web2 db-"+secret)
	testkit.Equal(t, "the signal", taken("signal")[0], "user defined signal 1")
	s.FindsNowhere("h00k-marker-91", first)
}

func TestWhatTheEngineHasIsComparedWithWhatWasApproved(t *testing.T) {
	s := newShop(t)
	out := t.TempDir()
	stack := func(resources string) testkit.Files {
		return testkit.Files{"compose.yaml": services("web: networks: [back], volumes: ['data:/data', /anonymous]") + resources}
	}
	s.commit(testkit.Files{"compose.yaml": services("web: networks: [back, extra], volumes: ['data:/data', /anonymous]") +
		"volumes: {data: {}}\nnetworks: {back: {}, extra: {}}"})
	s.Deploy("shop")
	s.put("shop-web-1", "/anonymous/rows", "orders")

	const subnet = "networks: {back: {internal: true, ipam: {config: [{subnet: 10.99.0.0/24}]}}}"
	s.commit(stack("volumes: {data: {}}\n" + subnet))
	s.Deploy("shop")
	testkit.Equal(t, "networks", s.networks()+" "+s.inspect("shop_back", "{{.Internal}} {{(index .IPAM.Config 0).Subnet}}"), "shop_back true 10.99.0.0/24")

	// As a recreate leaves it that was interrupted after the old container had gone.
	s.docker("rename", "shop-web-1", "0123456789ab_shop-web-1")
	s.rerun()
	testkit.Equal(t, "containers", s.states()+" "+s.read("shop-web-1", "/anonymous/rows"), "shop-web-1 running orders")

	s.docker("update", "--restart", "always", "shop-web-1")
	s.rerun()
	testkit.Equal(t, "a policy that was set by hand", s.inspect("shop-web-1", `{{eq .HostConfig.RestartPolicy.Name "always"}}`), "false")

	s.commit(stack("volumes: {data: {driver_opts: {type: tmpfs, device: tmpfs}}}\n" + subnet))
	s.fails(s.Prepare("shop"), "nothing was changed", "the volume shop_data differs from the files in its driver_opts")

	// Only the node's Compose reads this file, and it does so before web is removed.
	testkit.Files{"broken.env": "A='never closed"}.WriteTo(t, out)
	s.commit(testkit.Files{"compose.yaml": services("other: env_file: " + out + "/broken.env")})
	s.fails(s.Prepare("shop"), "nothing was changed", "this node's Compose refuses the files")

	// The hook fails until its folder is there.
	hooked := services("job: volumes: ['" + out + ":/out'], post_start: [{command: [/app, append, /out/later/log, started]}]")
	s.commit(testkit.Files{"compose.yaml": hooked, "deploy.yaml": quick + "\nrollout: {on_failure: stop}"})
	p := s.Prepare("shop", "--fresh-data", "job") // it has the image of web, whose data it leaves behind
	s.fails(p, "compose up")
	testkit.Must(t, os.Mkdir(out+"/later", 0o755))
	s.Ctl("author", "retry", p.ID, "--wait").OK()
	testkit.Equal(t, "the hook, at the next try", testkit.Read(out, "later/log")+s.rerun(), "started\n1 unchanged")
	testkit.Equal(t, "networks", s.networks(), "")
}

func TestAServiceIsRecreatedWhenAFileThatItMountsChanges(t *testing.T) {
	s := newShop(t)
	host := t.TempDir()
	testkit.Files{"single": "1", "secret": "1", "own": "1", "folder/other": "1"}.WriteTo(t, host)
	s.Project("shop", "--var", "word=1")
	s.commit(testkit.Files{"edited": "in git", "deploy.yaml": `
tasks:
  - file: {path: ` + host + `/late.env, content: "A=1"}
  - compose: {settle: 1s}
  - file: {path: ` + host + `/written/conf, content: "${{ vars.word }}"}
`, "compose.yaml": services(
		"single: volumes: ['"+host+"/single:/conf:ro']", "secret: secrets: [key]", "written: volumes: ['"+host+"/written:/conf']",
		"edited: volumes: ['./edited:/conf:ro']",
		"calm: env_file: "+host+"/late.env, volumes: ['"+host+"/own:/own', '"+host+"/folder:/folder:ro']",
	) + "secrets: {key: {file: " + host + "/secret}}"})
	s.Deploy("shop")
	before := map[string]string{}
	for _, name := range []string{"single", "secret", "written", "edited", "calm"} {
		before[name] = s.container(name)
	}
	testkit.Equal(t, "a second run", s.rerun(), "3 unchanged")

	testkit.Files{"single": "2", "secret": "2", "folder/other": "2"}.WriteTo(t, host)
	testkit.Must(t, os.WriteFile(filepath.Join(s.Nodes[0].AppDir("shop"), "shop/edited"), []byte("by hand"), 0o644))
	s.put("shop-calm-1", "/own", "its own data")
	s.Deploy("shop", "--var", "word=2")
	for name, was := range before {
		testkit.Equal(t, name+" was kept", s.container(name) == was, name == "calm")
	}
	testkit.Equal(t, "the file that was edited in place", s.read("shop-edited-1", "/conf"), "in git")
}

func TestAServiceGetsAMountedFileThatWasWrittenJustBeforeACrash(t *testing.T) {
	s := newShop(t)
	host := t.TempDir()
	testkit.Files{"conf": "old"}.WriteTo(t, host)
	s.commit(testkit.Files{"deploy.yaml": `
tasks:
  - compose: {settle: 1s}
  - {id: hold, wait: {path: ` + host + `/go}}
  - file: {path: ` + host + `/conf, content: new}
`, "compose.yaml": services("web: volumes: ['" + host + "/conf:/conf:ro']")})
	p := s.Launch("shop")
	testkit.Eventually(t, "the journal has the wait in hand", func() bool {
		journals, _ := filepath.Glob(filepath.Join(s.Nodes[0].StateDir, "runs/*/journal"))
		return len(journals) == 1 && strings.Contains(testkit.Read(journals[0]), `"key":"hold"`)
	})
	s.Nodes[0].Kill()

	// As if the agent had put the file in place, and had not lived to journal that.
	testkit.Files{"conf.new": "new", "go": ""}.WriteTo(t, host)
	testkit.Must(t, os.Rename(host+"/conf.new", host+"/conf"))
	s.Nodes[0].Start()
	s.Wait(p).OK()
	testkit.Equal(t, "what the service has", s.read("shop-web-1", "/conf"), "new")
}
