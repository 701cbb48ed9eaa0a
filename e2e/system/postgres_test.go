//go:build system

package system

import (
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/postgres"
	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

// ownedDatabase makes a database as docs/start/install.md does, and returns its URL for the owner, who has no other right.
func ownedDatabase(t *testing.T, server *postgres.Server, options string) string {
	t.Helper()
	testkit.Must(t, testkit.Exec(t, server.URL("postgres"), "CREATE ROLE owner LOGIN PASSWORD 'owner'"))
	testkit.Must(t, testkit.Exec(t, server.URL("postgres"), "CREATE DATABASE owned OWNER owner "+options))
	u, err := url.Parse(server.URL("owned"))
	testkit.Must(t, err)
	u.User = url.UserPassword("owner", "owner")
	return u.String()
}

// mountForPostgres mounts something where PostgreSQL's user can reach it, which is neither in root's home nor in t.TempDir.
func mountForPostgres(t *testing.T, source, kind string, flags uintptr) string {
	t.Helper()
	if os.Geteuid() != 0 {
		testkit.Missing(t, "root")
	}
	dir, err := os.MkdirTemp("", "countersign-mount")
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, os.Remove(dir)) })
	testkit.Must(t, syscall.Mount(source, dir, kind, flags, ""))
	t.Cleanup(func() { testkit.Must(t, syscall.Unmount(dir, syscall.MNT_DETACH)) })
	return dir
}

// deployVersion commits a version of the project "shop", which needs no approval, and deploys it.
func deployVersion(r *rig.Rig, version string) rig.Result {
	r.T.Helper()
	r.Repo.Commit("Release", testkit.Files{"deploy.yaml": "tasks: [{command: {run: 'cp version ran'}}]", "version": version})
	return r.Ctl("author", "prepare", "shop", "--wait")
}

func TestPostgreSQL18ServesARoleThatIsNoSuperuser(t *testing.T) {
	t.Parallel()
	installed := filepath.Join(os.Getenv("COUNTERSIGN_TOOLS"), "postgresql-18.6")
	testkit.Need(t, filepath.Join(installed, "bin", "initdb"))
	programs := filepath.Join(mountForPostgres(t, installed, "", syscall.MS_BIND), "bin")
	server, err := postgres.StartFrom(t.Context(), programs, filepath.Join(t.TempDir(), "postgres"), "fsync=off")
	testkit.Must(t, err)
	t.Cleanup(func() { server.Stop() })
	r := rig.New(t, rig.Options{Nodes: 1, Database: ownedDatabase(t, server, "")})
	testkit.Equal(t, "the version", r.Query("SELECT current_setting('server_version_num')::int / 10000"), "18")
	testkit.Equal(t, "special rights", r.Query("SELECT rolsuper OR rolcreaterole OR rolcreatedb FROM pg_roles WHERE rolname = current_user"), "false")

	r.Project("shop", "--approvals", "0")
	deployVersion(r, "v1").OK()
	testkit.Equal(t, "what ran", testkit.Read(r.Nodes[0].AppDir("shop"), "ran"), "v1")
	r.Ctl("admin", "doctor").OK("PostgreSQL answers")
	r.Ctl("admin", "audit", "list", "--project", "shop").OK("rollout.succeeded")

	r.Deployd("audit-role", "auditor").Exits(4, "may not create roles")
	testkit.Must(t, testkit.Exec(t, server.URL("postgres"), "CREATE ROLE auditor LOGIN PASSWORD 'auditor'"))
	r.Deployd("audit-role", "auditor").OK()
	asAuditor := strings.Replace(r.Database, "owner:owner", "auditor:auditor", 1)
	testkit.Equal(t, "the auditor reads receipts", testkit.Query(t, asAuditor, "SELECT count(*) > 0 FROM audit.receipts"), "true")

	// A function that hid its value from this role would leave a part out, and a crash would then go unnoticed.
	incarnation := r.Query("SELECT database_incarnation()")
	testkit.Equal(t, "the parts of "+incarnation, len(strings.Fields(incarnation)), 4)
	testkit.Must(t, server.CopyToStandby())
	deployVersion(r, "v2").OK()
	testkit.Must(t, server.FailOver(t.Context()))
	testkit.Eventually(t, "the lost commits are noticed", func() bool {
		return strings.Contains(r.Ctl("admin", "status").Stdout, "the checkpoint kept by node-1 and a server")
	})
	r.Ctl("admin", "recover", "-m", "the standby lagged").OK()
	r.RenewTokens()

	r.Server.Stop()
	r.Deployd("rotate", "master-key").OK()
	r.Server.Start()
	deployVersion(r, "v3").OK()
	testkit.Equal(t, "what ran", testkit.Read(r.Nodes[0].AppDir("shop"), "ran"), "v3")
	r.Ctl("admin", "audit", "verify").OK()
	testkit.Equal(t, "a right was missed", strings.Contains(r.Server.Log(), "permission denied"), false)
}
