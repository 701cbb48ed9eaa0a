//go:build system

package system

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

func TestNoDeploySwapsDataForEmptyStorage(t *testing.T) {
	s := newShop(t)
	host := t.TempDir()
	s.Project("shop", "--var", "dir=a")
	first := services(
		"key: volumes: ['key:/data']", "named: volumes: ['named:/data']", "old: volumes: [/old]", "target: volumes: [/data]",
		"dropped: volumes: ['./dropped:/data']", "tmpfs: volumes: ['tmpfs:/data']", "variable: volumes: ['"+host+"/${dir}:/data']",
		"empty: volumes: ['empty:/data', './one:/conf:ro', './seed:/seed']", "copied: volumes: ['./from:/data']",
		"removed: volumes: ['removed:/removed']", "layer:", "moved: volumes: ['moved:/data']",
	) + "volumes: {moved: {}, key: {}, named: {name: before}, tmpfs: {}, empty: {}, removed: {}}"
	s.commit(testkit.Files{"compose.yaml": first, "one/conf": "1", "seed/file": "in git"})
	s.Deploy("shop")
	for _, service := range []string{"key", "named", "target", "dropped", "tmpfs", "variable", "copied", "moved"} {
		s.put("shop-"+service+"-1", "/data/rows", service)
	}
	s.put("shop-old-1", "/old/rows", "old")
	s.put("shop-removed-1", "/removed/rows", "removed")
	s.put("shop-layer-1", "/rows", "layer")
	app := filepath.Join(s.Nodes[0].AppDir("shop"), "shop")
	testkit.Must(t, os.CopyFS(app+"/to", os.DirFS(app+"/from")))
	before := s.docker("ps", "--all", "--quiet")

	// As after an upgrade from an agent that kept no record.
	s.Nodes[0].Kill()
	testkit.Must(t, os.Remove(filepath.Join(s.Nodes[0].StateDir, "work/default/shop/ownership.json")))
	s.Nodes[0].Start()
	testkit.Equal(t, "a run with no change", s.rerun(), "1 unchanged")

	second := services(
		"key: volumes: ['other:/data']", "named: volumes: ['named:/data']", "new: volumes: [/old]", "target: volumes: [/elsewhere]",
		"dropped:", "tmpfs: tmpfs: /data", "variable: volumes: ['"+host+"/${dir}:/data']",
		"empty: volumes: ['empty2:/data', './two:/conf:ro', './seed2:/seed']", "copied: volumes: ['./to:/data']",
		"layer: volumes: ['"+host+"/rows:/rows']", "moved: volumes: ['moved:/date']",
	) + "volumes: {moved: {}, other: {}, named: {name: after}, empty2: {}}"
	s.commit(testkit.Files{"compose.yaml": second, "two/conf": "2"})
	refused := []string{"dropped", "key", "moved", "named", "new", "target", "tmpfs", "variable", "layer"}
	s.fails(s.Prepare("shop", "--var", "dir=b"), "nothing was changed",
		"service key now mounts volume shop_key at /data, which has data (rows), and would get volume shop_other, which has none of it",
		"volume shop_moved at /data, which has data (rows), and would mount it at /date instead",
		"volume shop_removed at /removed, which has data (rows), and service new would get no lasting storage",
		"service layer now keeps /rows in its container, which has data (rows)",
		"now mounts "+host+"/a at /data, which has data (rows), and would get "+host+"/b",
		"deployctl prepare shop --fresh-data "+strings.Join(refused, " --fresh-data ")+"\n")
	testkit.Equal(t, "the containers after a refusal", s.docker("ps", "--all", "--quiet"), before)

	// A failed deploy steps back to the old storage, however empty or full the new one is.
	flags := strings.Fields("--var dir=b --fresh-data " + strings.Join(refused, " --fresh-data "))
	s.commit(testkit.Files{"deploy.yaml": "tasks: [{compose: {settle: 1s}}, {command: {run: 'false'}}]"})
	s.fails(s.Prepare("shop", flags...), "service key starts on fresh data, and leaves volume shop_key as it is")
	testkit.Equal(t, "the data after a rollback",
		s.read("shop-key-1", "/data/rows")+s.read("shop-target-1", "/data/rows")+s.read("shop-old-1", "/old/rows"), "keytargetold")

	// What a service wrote in the failed run is no copy of its data.
	testkit.Files{"b/rows": "initialized"}.WriteTo(t, host)
	s.fails(s.Prepare("shop", "--var", "dir=b"), "would get "+host+"/b, which counts as empty")
}

func TestDataIsFoundAgainAfterAStopOrARemoval(t *testing.T) {
	s := newShop(t)
	s.makeImage("app:volume", nil, "VOLUME /data")
	stack := func(more ...string) testkit.Files {
		file := services(append(more, "db: image: 'app:volume', volumes: ['named:/named', './files:/files']")...)
		return testkit.Files{"compose.yaml": file + "volumes: {named: {}}"}
	}
	const twins = "twin: scale: 2, volumes: [/data]"
	s.commit(stack(twins))
	s.Deploy("shop")
	withData := []string{"shop-db-1", "shop-twin-1", "shop-twin-2"}
	for _, name := range withData {
		s.put(name, "/data/rows", name)
	}
	s.put("shop-db-1", "/named/rows", "named")
	s.put("shop-db-1", "/files/rows", "files")

	s.commit(stack())
	s.Deploy("shop")
	s.stop()

	s.Project("shop", "--compose-name", "other")
	s.fails(s.Prepare("shop"), "now mounts volume shop_named at /named", "would get volume other_named")
	moved := stack(twins)["compose.yaml"]
	s.Repo.Commit("Move the shop", testkit.Files{"moved/compose.yaml": moved, "moved/deploy.yaml": quick})
	s.Project("shop", "--compose-name", "shop", "--path", "moved")
	app := s.Nodes[0].AppDir("shop")
	s.fails(s.Prepare("shop"), "now mounts "+app+"/shop/files at /files", "would get "+app+"/moved/files")

	testkit.Must(t, os.CopyFS(app+"/moved/files", os.DirFS(app+"/shop/files")))
	s.Deploy("shop")
	testkit.Equal(t, "containers", s.states(), "shop-db-1 running, shop-twin-1 running, shop-twin-2 running")
	for _, name := range withData {
		testkit.Equal(t, "the anonymous volume", s.read(name, "/data/rows"), name)
	}

	// Compose would hand the folder on, to a container that the files no longer let have it.
	for _, volumes := range []string{"['./files:/data']", "[]"} {
		s.Repo.Commit("Change the mounts", testkit.Files{"moved/compose.yaml": services("db: image: 'app:volume', volumes: " + volumes)})
		s.Deploy("shop", "--fresh-data", "db")
	}
	testkit.Equal(t, "the anonymous volume, after a folder took its place", s.read("shop-db-1", "/data/rows"), "shop-db-1")

	s.stop()
	s.docker("volume", "prune", "--force")
	testkit.Contains(t, s.Deploy("shop").Rollout.Runs[0].Detail, "that service db had at /data has been removed")
}
