package e2e

import (
	"encoding/json"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"google.golang.org/grpc/status"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/scenario"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func TestSettingsComeFromFlagThenEnvironmentThenFile(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	doctor := func(settings string, env []string, flags ...string) rig.Result {
		testkit.Files{"agent.yaml": settings}.WriteTo(t, dir)
		return rig.Run(t, env, "", append([]string{rig.Bin(t, "node-agent"), "doctor", "--config-file", filepath.Join(dir, "agent.yaml")}, flags...)...)
	}
	env, settings := []string{"NODE_AGENT_STATE_DIR=/from/env"}, "\ufeffstate-dir: /from/file\r\nidentity: [a, b]\r\ndrift-interval: 5m\r\n"
	doctor(settings, nil).Exits(1, "/from/file has no identity", "node-agent join")
	doctor(settings, env).Exits(1, "/from/env has")
	doctor(settings, env, "--state-dir", "/from/flag").Exits(1, "/from/flag has")
	doctor("# nothing yet\n", env).Exits(1, "/from/env has")
	doctor("\nstate_dir: /x", nil).Exits(2, `agent.yaml:2: unknown key "state_dir"`, "state-dir")
	doctor("dry-run: maybe", nil).Exits(2, "agent.yaml:1", "true or false")
	doctor("state-dir: [a, b]", nil).Exits(2, "a single value")
	doctor("", nil, "--config-file", "/nowhere.yaml").Exits(2, "cannot read the settings")
}

func TestMetricsProbesAndLogsShowHowAServerStands(t *testing.T) {
	address := rig.NewHost() + ":7402"
	r := shop(t, rig.Options{Nodes: 1, ExternalEtcd: true, ServerFlags: []string{"--metrics-listen", address, "--log-format", "json"}})
	v, api := scenario.NewVisitor(t, "http://"+address), scenario.NewVisitor(t, r.Server.URL)
	r.Repo.Commit("Add a schedule, which has metrics of its own", testkit.Files{"shop/deploy.yaml": operatedShop})
	p := r.Deploy("shop")
	r.AwaitStatus("shop", "none yet")
	r.Approve("author", r.Prepare("shop", "--rerun")).Exits(3)
	metrics := v.Get("/metrics").Is(t, http.StatusOK, "countersign_leader 1", "countersign_changes_blocked 0", "countersign_nodes 1", `countersign_proposals{state="pending"} 1`,
		`countersign_receipts_total{kind="rollout.succeeded"} 1`, `countersign_receipts_total{kind="rollout.failed"} 0`,
		`countersign_api_calls_total{code="failed_precondition",method="/deploy.v1.ProposalService/Approve"} 1`).Body
	// TestTheAPITakesUpANewCertificate has the one that needs TLS.
	for _, name := range regexp.MustCompile(`countersign_\w+`).FindAllString(testkit.Read("../packaging/alerts.yaml"), -1) {
		testkit.Contains(t, metrics+"# TYPE countersign_certificate_expiry_timestamp_seconds ", "# TYPE "+name+" ")
	}
	for _, name := range regexp.MustCompile(`# TYPE countersign_(\w+)`).FindAllStringSubmatch(metrics, -1) {
		testkit.Contains(t, testkit.Read("../docs/guides/operations.md"), "`"+name[1]+"`")
	}
	api.Get("/metrics").Is(t, http.StatusNotFound)

	var story []string
	for line := range strings.Lines(r.Server.Log()) {
		var entry struct{ Msg, Proposal string }
		if testkit.Must(t, json.Unmarshal([]byte(line), &entry)); entry.Proposal == p.ID {
			story = append(story, entry.Msg)
		}
	}
	testkit.Contains(t, strings.Join(story, " "), "proposal.prepared", "proposal.voted", "proposal.dispatched", "rollout.succeeded")
	r.Nodes[0].AwaitLog(`msg="run succeeded" proposal=` + p.ID)

	nodeDoctor := func() rig.Result {
		return r.Run("", rig.Bin(t, "node-agent"), "doctor", "--state-dir", r.Nodes[0].StateDir)
	}
	r.Ctl("reviewer", "doctor").OK("server-1 leads", "1 node, all linked", "PostgreSQL answers", "agrees with the server's", "GiB free")
	testkit.Contains(t, nodeDoctor().Stdout, "this is node-1", "the agent is linked", "runs can start", "GiB free", "docker")

	r.Etcd.Kill()
	v.Get("/metrics").Is(t, http.StatusOK, "countersign_quorum 0", "countersign_changes_blocked 1")
	api.Get("/readyz").Is(t, http.StatusOK)
	r.Ctl("reviewer", "doctor", "-o", "json").Exits(1, `"failed"`, "Start enough members of etcd")
	nodeDoctor().Exits(1, "An admin runs: deployctl doctor")

	name := r.Query("SELECT current_database()")
	maintenance := strings.Replace(r.Database, name, "postgres", 1)
	testkit.Must(t, testkit.Exec(t, maintenance, "ALTER DATABASE "+name+" ALLOW_CONNECTIONS false"))
	testkit.Must(t, testkit.Exec(t, maintenance, "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity WHERE datname = '"+name+"'"))
	api.Get("/readyz").Is(t, http.StatusServiceUnavailable)
	v.Get("/livez").Is(t, http.StatusOK)
	v.Get("/metrics").Is(t, http.StatusOK, "countersign_database_up 0")
	r.Ctl("reviewer", "doctor").Exits(1, "Start PostgreSQL")
	r.Server.Kill()
	r.Ctl("reviewer", "doctor").Exits(1, "failed   connectivity", "Check that deployd is running")
	nodeDoctor().Exits(1, "failed   connectivity")
}

func TestSignInEnrolmentAndPrepareAreRateLimited(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1, ServerFlags: []string{"--rate-sign-in", "1", "--rate-enrol", "1", "--rate-prepare", "1"}})
	// One a minute: on a slow machine, the second try may be in the next.
	refused := func(what string, try func() bool) { testkit.Eventually(t, what+" is refused", try) }
	refused("a prepare", func() bool { return strings.Contains(r.Ctl("author", "prepare", "shop").Stderr, "[rate_limited]") })
	r.Ctl("reviewer", "prepare", "shop").OK()
	r.Ctl("admin", "grant", "add", "author", "break_glass").OK()
	r.Ctl("author", "prepare", "shop", "--break-glass", "-m", "an outage").OK()

	v := scenario.NewVisitor(t, r.Server.URL)
	refused("a sign-in", func() bool {
		return v.Post("/sign-in", url.Values{"code": {"guess"}}).Status == http.StatusTooManyRequests
	})
	refused("an enrolment", func() bool {
		_, err := deployv1.NewNodeServiceClient(dialAs(t, r, nil)).Enrol(t.Context(), new(deployv1.EnrolRequest))
		said := wire.Refusal(status.Convert(err))
		return said.Reason() == "rate_limited" && strings.Contains(said.Message, "too many enrolments")
	})
}

func TestOldOutputIsDeletedAndItsReceiptsStay(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1, ServerFlags: []string{"--keep-output", "30d"}})
	old, recent := r.Deploy("shop"), r.Deploy("shop", "--rerun")
	story := r.Story(old)
	r.Exec("UPDATE runs SET ended_at = now() - CASE proposal_id WHEN '" + old.ID + "' THEN interval '31 days' ELSE '29 days' END")
	r.Server.Stop()
	r.Server.Start()
	testkit.Eventually(t, "the output is gone", func() bool { return strings.Contains(r.Ctl("author", "logs", old.ID).OK(), "past its retention") })
	r.Ctl("author", "logs", recent.ID).OK("changed")
	testkit.Equal(t, "its receipts", r.Story(old), story)
}

func TestReplicasMigrateOnceAndAnOlderBinaryRefuses(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	r.Server.Stop()
	r.Load(testkit.Read(release1, "database.sql"))
	testkit.Files{"master.key": testkit.Read(release1, "master.key")}.WriteTo(t, r.Dir)
	start := func() int { return r.Deployd("token", "admin").Code }
	for _, code := range testkit.Together(start, start, start) {
		testkit.Equal(t, "the exit code", code, 0)
	}
	testkit.Equal(t, "migrations that ran twice", r.Query("SELECT count(*) - count(DISTINCT version_id) FROM goose_db_version"), "0")
	testkit.Equal(t, "keys for its one project", r.Query("SELECT count(*) FROM project_keys"), "1")

	r.Exec("INSERT INTO goose_db_version (version_id, is_applied) VALUES (999, true)")
	r.Deployd("serve", "--state-dir", t.TempDir(), "--listen", "127.0.0.1:0", "--node-listen", "127.0.0.1:0").Exits(3, "schema version 999", "Run the newer deployd")
}

func TestTheAPITakesUpANewCertificate(t *testing.T) {
	t.Parallel()
	testkit.Need(t, "openssl")
	r, host := rig.New(t, rig.Options{}), rig.NewHost()
	r.Server.Stop()
	file := func(name string) string { return filepath.Join(r.Dir, name) }
	for name, days := range map[string]string{"api": "3", "next": "300"} {
		r.Run("", "openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", days, "-subj", "/CN="+name,
			"-addext", "subjectAltName=IP:"+host, "-keyout", file(name+".key"), "-out", file(name+".crt")).OK()
	}
	testkit.Files{"first.pem": testkit.Read(file("api.crt")), "second.pem": testkit.Read(file("next.crt")), "deployd.yaml": strings.Join([]string{
		"database-url: " + r.Database, "master-key: " + r.MasterKey(), "state-dir: " + file("state"), "listen: " + host + ":7400", "node-listen: " + host + ":7401",
		"metrics-listen: " + host + ":7402", "tls-cert: " + file("api.crt"), "tls-key: " + file("api.key"),
	}, "\n")}.WriteTo(t, r.Dir)
	server := rig.NewDaemon(t, "deployd", nil, rig.Bin(t, "deployd"), "serve", "--config-file", file("deployd.yaml"))
	server.Start()
	server.AwaitLog("elected leader")
	doctor := func(authority string) rig.Result {
		return r.Run("", rig.Bin(t, "deployctl"), "doctor", "--server", "https://"+host+":7400", "--ca-file", file(authority))
	}
	testkit.Contains(t, doctor("first.pem").Stdout, "warning  certificate", "No restart is needed")
	testkit.Must(t, os.Rename(file("next.crt"), file("api.crt")))
	testkit.Contains(t, doctor("first.pem").Stdout, "ok       connectivity")
	testkit.Must(t, os.Rename(file("next.key"), file("api.key")))
	testkit.Contains(t, doctor("second.pem").Stdout, "ok       certificate")
	doctor("first.pem").Exits(1, "--ca-file")
	scenario.NewVisitor(t, "http://"+host+":7402").Get("/metrics").Is(t, http.StatusOK, "countersign_certificate_expiry_timestamp_seconds ")
}
