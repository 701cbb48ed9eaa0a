//go:build system

package system

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/postgres"
	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

// mountDisk puts a disk of its own on a folder. That takes memory only as it fills.
func mountDisk(t *testing.T, dir string) {
	t.Helper()
	if os.Geteuid() != 0 {
		testkit.Missing(t, "root")
	}
	testkit.Must(t, os.MkdirAll(dir, 0o700))
	testkit.Must(t, syscall.Mount("none", dir, "tmpfs", 0, "size=2g,mode=0700"))
	t.Cleanup(func() { testkit.Must(t, syscall.Unmount(dir, syscall.MNT_DETACH)) })
}

// fillDisk shrinks a tmpfs to what it contains, and a little more.
func fillDisk(t *testing.T, dir string, spare uint64) (makeRoom func()) {
	t.Helper()
	testkit.Eventually(t, "the disk has shrunk", func() bool {
		var fs syscall.Statfs_t
		testkit.Must(t, syscall.Statfs(dir, &fs))
		size := max((fs.Blocks-fs.Bfree)*uint64(fs.Bsize)+spare, 1)
		err := syscall.Mount("none", dir, "tmpfs", syscall.MS_REMOUNT, fmt.Sprint("size=", size))
		if errors.Is(err, syscall.EINVAL) {
			return false // more was written meanwhile
		}
		testkit.Must(t, err)
		return true
	})
	return func() { testkit.Must(t, syscall.Mount("none", dir, "tmpfs", syscall.MS_REMOUNT, "size=2g")) }
}

// awaitReadiness waits until /readyz answers with a status and words that begin as given.
func awaitReadiness(t *testing.T, s *rig.Server, want string) {
	t.Helper()
	s.Await("/readyz says "+want, func() bool {
		req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, s.URL+"/readyz", nil)
		testkit.Must(t, err)
		res, err := http.DefaultClient.Do(req)
		testkit.Must(t, err)
		defer res.Body.Close()
		body, err := io.ReadAll(res.Body)
		testkit.Must(t, err)
		return strings.HasPrefix(fmt.Sprintf("%d %s", res.StatusCode, body), want)
	})
}

// noise does not compress.
func noise(bytes int) string {
	data := make([]byte, bytes)
	_, _ = rand.Read(data)
	return string(data)
}

// moveToOwnDisk restarts a server with an empty state folder on a disk of its own.
func moveToOwnDisk(t *testing.T, s *rig.Server) {
	t.Helper()
	s.Stop()
	mountDisk(t, s.StateDir)
	s.Start()
}

func TestAServersFullDiskIsNamed(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	moveToOwnDisk(t, r.Server)
	r.AddNode()
	host := httptest.NewServer(r.Repo.Backend())
	t.Cleanup(host.Close)
	r.Project("shop", "--approvals", "0", "--repo", host.URL+"/repo")
	r.Project("local")
	deployVersion(r, "v1").OK()

	r.Repo.Commit("Grow", testkit.Files{"bulk": noise(1 << 20)})
	var makeRoom func()
	// There is room for half the pack, and then for nothing.
	for _, spare := range []uint64{512 << 10, 0} {
		makeRoom = fillDisk(t, r.Server.StateDir, spare)
		for _, project := range []string{"shop", "local"} {
			r.Ctl("author", "prepare", project).Exits(1, "the disk of the server's state folder is full", "[disk_full]")
		}
	}
	awaitReadiness(t, r.Server, "200 degraded: the disk of the server's state folder is full")
	r.Ctl("admin", "doctor").Exits(1, "failed   disk")
	// Embedded etcd lists the nodes, on that same disk.
	for range 3 {
		r.AddNode()
	}
	r.Ctl("admin", "status").OK("with quorum")

	makeRoom()
	awaitReadiness(t, r.Server, "200 ready")
	r.Project("shop", "--repo", host.URL+"/repo", "--node", "node-1")
	deployVersion(r, "v2").OK()
}

func TestAServerWithAFullDiskGivesWayOnlyToOneWithRoom(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{ExternalEtcd: true})
	first := r.Server
	moveToOwnDisk(t, first)
	mountDisk(t, filepath.Join(r.Dir, "server-2", "git"))
	second := r.AddServer()

	fillDisk(t, first.StateDir, 0)
	awaitReadiness(t, first, "503 the disk of the server's state folder is full")
	awaitReadiness(t, second, "200 ready")
	second.AwaitLog("elected leader")
	r.Server = second
	r.SaveConfig()
	r.Ctl("admin", "doctor").Exits(1, "the disk of server-1 is full")

	fillDisk(t, filepath.Join(second.StateDir, "git"), 0)
	awaitReadiness(t, first, "200 degraded")
	awaitReadiness(t, second, "200 degraded")
}

func TestADatabaseThatTakesNoWritesIsNamed(t *testing.T) {
	t.Parallel()
	testkit.NeedPostgres(t)
	dir := filepath.Join(t.TempDir(), "postgres")
	server, err := postgres.Start(t.Context(), dir, "fsync=off")
	testkit.Must(t, err)
	t.Cleanup(server.Stop)
	// The tables get a disk of their own. Without room for its WAL, PostgreSQL stops, and is then just unreachable.
	tables := mountForPostgres(t, "none", "tmpfs", 0)
	rig.Run(t, rig.Env(), "", "chown", "--reference", dir, tables).OK()
	administer := func(sql string) { testkit.Must(t, testkit.Exec(t, server.URL("postgres"), sql)) }
	administer("CREATE TABLESPACE small LOCATION '" + tables + "'")
	r := rig.New(t, rig.Options{Nodes: 1, Database: ownedDatabase(t, server, "TABLESPACE small")})
	r.Project("shop", "--approvals", "0")
	deployVersion(r, "v1").OK()
	awaitDoctor := func(words string) {
		r.Server.Await("doctor says "+words, func() bool { return strings.Contains(r.Ctl("admin", "doctor").Stdout, words) })
	}
	const cutOff = "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE usename = 'owner'"

	makeRoom := fillDisk(t, tables, 256<<10)
	r.Ctl("admin", "doctor").Exits(1, "failed   database      PostgreSQL's disk is full", "Make room")
	makeRoom()
	awaitReadiness(t, r.Server, "200 ready")

	makeRoom = fillDisk(t, tables, 256<<10)
	deployVersion(r, noise(1<<20)).Exits(1, "PostgreSQL's disk is full", "[database_full]")
	awaitReadiness(t, r.Server, "200 degraded: PostgreSQL's disk is full")
	r.Ctl("admin", "status").OK("Changes are blocked: PostgreSQL's disk is full")
	makeRoom()
	awaitReadiness(t, r.Server, "200 ready")
	deployVersion(r, "v2").OK()

	administer("ALTER DATABASE owned SET default_transaction_read_only = on")
	administer(cutOff)
	awaitReadiness(t, r.Server, "200 degraded: PostgreSQL is read-only")
	awaitDoctor("failed   database      PostgreSQL is read-only")
	deployVersion(r, "v3").Exits(1, "[database_read_only]")
	administer("ALTER DATABASE owned RESET default_transaction_read_only")
	awaitDoctor("PostgreSQL answers")
	awaitReadiness(t, r.Server, "200 ready")
	deployVersion(r, "v4").OK()

	administer("ALTER ROLE owner CONNECTION LIMIT 0")
	awaitDoctor("failed   database      PostgreSQL has too many connections")
	administer(cutOff)
	awaitReadiness(t, r.Server, "503 PostgreSQL has too many connections")
	r.Ctl("admin", "status").Exits(1, "too many connections", "[database_unreachable]")
	administer("ALTER ROLE owner CONNECTION LIMIT -1")
	awaitReadiness(t, r.Server, "200 ready")
	r.Ctl("admin", "audit", "verify").OK()
}
