// Package rig runs an installation for one test: deployd, node-agent and etcd, on a real PostgreSQL
// database, driven through deployctl. Each is a process of its own, unless the package's TestMain gives it to
// InProcess.
package rig

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/countersign-deploy/countersign/agent"
	"github.com/countersign-deploy/countersign/internal/api/client"
	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/dev/postgres"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// Options says what a rig has.
type Options struct {
	Nodes int
	// ExternalEtcd runs etcd as a process of its own.
	ExternalEtcd bool
	// AsDeployed gives it a PostgreSQL server of its own, which syncs, and TLS on the API.
	AsDeployed       bool
	PostgresSettings []string
	// Database is the URL of an empty one to use, in place of one that the rig makes.
	Database string
	// ServerFlags are added to deployd serve. The environments are added to its, and to the agents'.
	ServerFlags         []string
	ServerEnv, AgentEnv []string
	// Clock is what the schedules of servers in this process go by.
	Clock func() time.Time
}

// Rig is a running installation, with the users admin, author, reviewer and reviewer2.
type Rig struct {
	T        testing.TB
	Dir      string
	Database string
	Repo     *testkit.Repo
	Etcd     *Daemon
	// Postgres is set if the rig is as deployed.
	Postgres *postgres.Server
	Server   *Server
	Nodes    []*Node
	Tokens   map[string]string

	ignoresTrust bool
	options      Options
	// host is a loopback address of this rig's own, so that a restarted program finds its port free.
	host    string
	servers int
	// serverOptions are added to the database's URL, for servers.
	serverOptions string
}

// Server is a deployd.
type Server struct {
	*Daemon
	URL, NodeAddress, StateDir string
}

// Node is a node-agent.
type Node struct {
	*Daemon
	Name, StateDir string
}

// AppDir returns a project's folder on the node.
func (n *Node) AppDir(project string) string {
	return filepath.Join(n.StateDir, "apps", "default", project)
}

var people = []string{"author", "reviewer", "reviewer2"}

var hosts atomic.Int32

// NewHost returns a loopback address that no other test is using. One comes round again only after 250 others.
func NewHost() string {
	return fmt.Sprintf("127.%d.%d.%d", 1+os.Getpid()/250%250, os.Getpid()%250, 2+hosts.Add(1)%250)
}

// New starts an installation, which ends with the test.
func New(t testing.TB, options Options) *Rig {
	t.Helper()
	r := &Rig{
		T: t, Dir: t.TempDir(), Repo: testkit.NewRepo(t),
		options: options, host: NewHost(), Tokens: map[string]string{},
	}
	if options.AsDeployed {
		r.startPostgres()
		WriteCertificate(t, r.Dir, r.host)
	} else if r.Database = options.Database; r.Database == "" {
		r.Database = testkit.MigratedDatabase(t)
		r.serverOptions = lessPlanning()
		if inProcess[Deployd] != nil {
			testkit.KeepConnections(t, r.Database)
		}
	}
	if options.ExternalEtcd {
		peer := "http://" + r.host + ":2380"
		r.Etcd = NewDaemon(t, "etcd", nil, Bin(t, "etcd"), "--data-dir", filepath.Join(r.Dir, "etcd"), "--log-level", "error",
			"--listen-client-urls", r.etcdURL(), "--advertise-client-urls", r.etcdURL(),
			"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default="+peer)
		r.Etcd.Start()
	}
	token, err := store.Init(t.Context(), store.Config{DatabaseURL: r.Database, MasterKeyFile: r.MasterKey()}, "admin")
	testkit.Must(t, err)
	r.Tokens["admin"] = token
	r.Server = r.AddServer()
	for _, user := range people {
		r.AddUser(user, &deployv1.Grant{Role: deployv1.Role_ROLE_REQUESTER}, &deployv1.Grant{Role: deployv1.Role_ROLE_APPROVER})
	}
	for range options.Nodes {
		r.AddNode()
	}
	return r
}

// lessPlanning returns options for a server's database URL. In a short test, PostgreSQL mostly starts connections, and
// plans each query anew on each of them.
func lessPlanning() string {
	// A connection would otherwise plan a query six times before it keeps a plan.
	const planOnce = "&plan_cache_mode=force_generic_plan"
	// Built servers, and all under the race detector, keep the whole pool, in which more transactions overlap.
	if inProcess[Deployd] == nil || testkit.BuildFlags() != nil {
		return planOnce
	}
	return planOnce + "&pool_max_conns=3"
}

func (r *Rig) startPostgres() {
	r.T.Helper()
	testkit.NeedPostgres(r.T)
	var err error
	r.Postgres, err = postgres.Start(r.T.Context(), filepath.Join(r.Dir, "postgres"), r.options.PostgresSettings...)
	testkit.Must(r.T, err)
	r.T.Cleanup(r.Postgres.Stop)
	r.Database = r.Postgres.URL("postgres")
}

func (r *Rig) context(s *Server, user string) client.Context {
	c := client.Context{Server: s.URL, Token: r.Tokens[user]}
	if r.options.AsDeployed {
		c.CAFile = filepath.Join(r.Dir, "tls.crt")
	}
	return c
}

func (r *Rig) etcdURL() string { return "http://" + r.host + ":2379" }

// MasterKey returns the path of the master key.
func (r *Rig) MasterKey() string { return filepath.Join(r.Dir, "master.key") }

// ConfigFile returns the path of deployctl's config.
func (r *Rig) ConfigFile() string { return filepath.Join(r.Dir, "config.yaml") }

// AddServer starts a replica, and waits until it sees a leader.
func (r *Rig) AddServer() *Server {
	r.T.Helper()
	r.servers++
	name, listen := fmt.Sprintf("server-%d", r.servers), fmt.Sprintf("%s:%d", r.host, 7400+10*r.servers)
	s := &Server{URL: "http://" + listen, NodeAddress: fmt.Sprintf("%s:%d", r.host, 7401+10*r.servers), StateDir: filepath.Join(r.Dir, name)}
	argv := slices.Concat([]string{
		Deployd, "serve", "--name", name, "--listen", listen, "--node-listen", s.NodeAddress,
		"--state-dir", s.StateDir, "--master-key", r.MasterKey(), "--allow-local-repos",
	}, r.options.ServerFlags)
	if r.options.ExternalEtcd {
		argv = append(argv, "--etcd", r.etcdURL())
	}
	if r.options.AsDeployed {
		s.URL, argv = "https://"+listen, append(argv, "--tls-cert", filepath.Join(r.Dir, "tls.crt"), "--tls-key", filepath.Join(r.Dir, "tls.key"))
	}
	s.Daemon = NewDaemon(r.T, name, append([]string{"DEPLOY_DATABASE_URL=" + r.Database + r.serverOptions},
		r.options.ServerEnv...), argv...)
	if r.options.Clock != nil {
		s.now = r.options.Clock
	}
	s.ready = func() {
		s.Await(name+" sees a leader", func() bool {
			status, _ := r.Client(s, "admin").Fleet.GetStatus(r.T.Context(), new(deployv1.GetStatusRequest))
			return status.GetLeader() != ""
		})
	}
	s.Start()
	return s
}

// Client returns a user's connection to a server.
func (r *Rig) Client(s *Server, user string) *client.Client {
	c, err := client.New(r.context(s, user), "")
	testkit.Must(r.T, err)
	return c
}

// API returns a user's connection to r.Server.
func (r *Rig) API(user string) *client.Client { return r.Client(r.Server, user) }

// AddNode enrols and starts a node on r.Server, and waits until it is connected.
func (r *Rig) AddNode(env ...string) *Node {
	r.T.Helper()
	n := r.Enrol()
	n.Daemon = r.Agent(n.StateDir, env...)
	n.ready = func() { r.AwaitConnected(n, true) }
	n.Start()
	return n
}

// Agent describes a node-agent on a state folder, and does not start it.
func (r *Rig) Agent(stateDir string, env ...string) *Daemon {
	r.T.Helper()
	d := NewDaemon(r.T, filepath.Base(stateDir), nil, NodeAgent, "run", "--state-dir", stateDir)
	// Its unit gives it no HOME.
	d.env = slices.DeleteFunc(d.env, func(entry string) bool { return strings.HasPrefix(entry, "HOME=") })
	d.env = slices.Concat(d.env, r.options.AgentEnv, env)
	return d
}

// Enrol makes a node's state folder, and starts no agent.
func (r *Rig) Enrol() *Node {
	r.T.Helper()
	n := &Node{Name: fmt.Sprintf("node-%d", len(r.Nodes)+1)}
	n.StateDir = filepath.Join(r.Dir, n.Name)
	token, err := r.API("admin").Pools.CreatePoolToken(r.T.Context(), new(deployv1.CreatePoolTokenRequest))
	testkit.Must(r.T, err)
	enrolment := agent.Enrolment{StateDir: n.StateDir, Name: n.Name, PoolToken: token.GetSecret()}
	testkit.Must(r.T, agent.Enrol(r.T.Context(), enrolment))
	r.Nodes = append(r.Nodes, n)
	return n
}

// AwaitConnected waits until the fleet view has the node as connected, or as not.
func (r *Rig) AwaitConnected(n *Node, want bool) {
	r.T.Helper()
	r.AwaitNode(n, fmt.Sprint("connected = ", want), func(node *deployv1.Node) bool { return wire.IsConnected(node) == want })
}

// AwaitNode returns the node as it is listed, once that is as wanted.
func (r *Rig) AwaitNode(n *Node, what string, wanted func(*deployv1.Node) bool) (found *deployv1.Node) {
	r.T.Helper()
	api := r.API("admin")
	testkit.Eventually(r.T, n.Name+" is "+what, func() bool {
		listed, _ := api.Fleet.ListNodes(r.T.Context(), new(deployv1.ListNodesRequest))
		return slices.ContainsFunc(listed.GetNodes(), func(node *deployv1.Node) bool {
			found = node
			return node.GetName() == n.Name && wanted(node)
		})
	})
	return found
}

// Exec runs SQL as the database's owner.
func (r *Rig) Exec(sql string) {
	r.T.Helper()
	testkit.Must(r.T, testkit.Exec(r.T, r.Database, sql))
}

// Query returns the one value that the SQL selects.
func (r *Rig) Query(sql string) string {
	r.T.Helper()
	return testkit.Query(r.T, r.Database, sql)
}

// Backup returns a function that puts the database back as it now is, while the server is stopped.
func (r *Rig) Backup() (restore func()) {
	r.T.Helper()
	dump := r.Dump()
	return func() {
		r.Server.Stop()
		r.Load(dump)
		r.Server.Start()
	}
}

// Load puts a dump in the database's place.
func (r *Rig) Load(dump string) {
	r.T.Helper()
	programs, err := postgres.FindPrograms()
	testkit.Must(r.T, err)
	r.Exec("DROP SCHEMA audit, public CASCADE; CREATE SCHEMA public")
	r.Run(dump, filepath.Join(programs, "psql"), "--quiet", "--set", "ON_ERROR_STOP=1", r.Database).OK()
}

// Deployd runs a command of deployd on the installation.
func (r *Rig) Deployd(args ...string) Result {
	r.T.Helper()
	return r.Run("", slices.Concat([]string{Deployd}, args,
		[]string{"--database-url", r.Database, "--master-key", r.MasterKey()})...)
}

// Dump returns the whole database, as pg_dump writes it.
func (r *Rig) Dump() string {
	r.T.Helper()
	programs, err := postgres.FindPrograms()
	testkit.Must(r.T, err)
	return r.Run("", filepath.Join(programs, "pg_dump"), r.Database).OK("COPY public.receipts")
}
