package main

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/countersign-deploy/countersign/fleet"
	"github.com/countersign-deploy/countersign/internal/app/source"
	"github.com/countersign-deploy/countersign/internal/backend/credhelper"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/program"
	"github.com/countersign-deploy/countersign/internal/server"
	"github.com/countersign-deploy/countersign/reconcile"
	"github.com/countersign-deploy/countersign/store"
)

func serveCommand(proc program.Process) *cobra.Command {
	var where storage
	var cfg server.Config
	var etcd etcdAccess
	var signIn signInFlags
	var listen, nodeListen, metricsListen, certFile, keyFile string
	var helpers []string
	hostname, _ := os.Hostname()
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run a server",
		Long:  "Run a server. Without --etcd it embeds etcd, and must be the only server on its database.",
		Example: `  deployd serve
  deployd serve --listen :7400 --tls-cert api.crt --tls-key api.key --node-listen :7401 --node-address deploy.example.com:7401`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx := cmd.Context()
			storeConfig, err := where.config(cmd)
			if err != nil {
				return err
			}
			if cfg.TLS, err = loadTLS("tls", certFile, keyFile, storeConfig.Logger); err != nil {
				return err
			}
			if err := etcd.load(proc, &cfg.Fleet, storeConfig.Logger); err != nil {
				return err
			}
			if cfg.API, cfg.Nodes, err = server.Listen(ctx, listen, nodeListen, cfg.TLS != nil); err != nil {
				return err
			}
			cfg.NodeAddress = cmp.Or(cfg.NodeAddress, reachableAt(cfg.Nodes, hostname))
			if _, _, err := net.SplitHostPort(cfg.NodeAddress); err != nil || min(cfg.Fleet.NodeTimeout, cfg.Fleet.CertificateLife) < time.Second {
				return fault.New(fault.InvalidArgument, "--node-address must be a host and port, and --node-timeout and --node-cert-life a second or more")
			}
			if cfg.KeepOutput < time.Hour || cfg.KeepReleases < 2 {
				return fault.New(fault.InvalidArgument, "--keep-output must be an hour or more, such as 90d, and --keep-releases 2 or more")
			}
			if min(cfg.SignInsPerMinute, cfg.PreparesPerMinute, cfg.Fleet.EnrolmentsPerMinute) < 0 {
				return fault.New(fault.InvalidArgument, "a rate limit cannot be negative: 0 turns it off")
			}
			if cfg.Fleet.CredentialHelpers, err = credhelper.New(helpers); err != nil {
				return err
			}
			if metricsListen != "" {
				if cfg.Metrics, err = new(net.ListenConfig).Listen(ctx, "tcp", metricsListen); err != nil {
					return fault.New(fault.InvalidArgument, "--metrics-listen: %v", err)
				}
			}
			if err := signIn.load(proc, &cfg, hostname); err != nil {
				return err
			}
			if cfg.Store, err = store.Open(ctx, storeConfig); err != nil {
				return err
			}
			defer cfg.Store.Close()
			cfg.StateDir, cfg.Logger, cfg.Ready, cfg.Now = where.stateDir, storeConfig.Logger, program.Ready, proc.Now
			return serve(ctx, cfg)
		},
	}
	where.flags(cmd)
	flags := cmd.Flags()
	flags.StringVar(&listen, "listen", "127.0.0.1:7400", "`address` of the API; anything but loopback needs --tls-cert")
	flags.StringVar(&certFile, "tls-cert", "", "PEM `file` of the API's certificate chain; it is read again when it changes")
	flags.StringVar(&keyFile, "tls-key", "", "PEM `file` of its key")
	flags.StringVar(&nodeListen, "node-listen", "127.0.0.1:7401", "`address` that nodes connect to, always with mutual TLS")
	flags.StringVar(&cfg.NodeAddress, "node-address", "", "`host:port` at which nodes reach that, for pool tokens (default: from --node-listen)")
	flags.StringVar(&metricsListen, "metrics-listen", "", "`address` for /metrics, /livez and /readyz, in plain HTTP with no token")
	signIn.flags(flags, &cfg)
	etcd.flags(flags, &cfg.Fleet)
	flags.StringVar(&cfg.Fleet.Name, "name", hostname, "this server's name, in status and receipts; each needs its own (default: the host's)")
	flags.Lookup("name").DefValue = "" // or the man page would name the machine that built it
	flags.StringVar(&cfg.Fleet.OwnNode, "own-node", "", "the node on this server's host, for placement with --leader")
	program.DurationVar(flags, &cfg.Fleet.NodeTimeout, "node-timeout", fleet.DefaultNodeTimeout, "how long a node may be without a link before its runs are given up")
	program.DurationVar(flags, &cfg.Fleet.CertificateLife, "node-cert-life", fleet.DefaultCertificateLife, "how long a node's certificate lasts; it renews half way")
	flags.BoolVar(&cfg.AllowLocalRepositories, "allow-local-repos", false, "let projects use repositories on this machine's disk")
	flags.StringSliceVar(&helpers, "credential-helper", nil,
		"`ORG[/PROJECT]@HOST=HELPER`: a Docker credential helper, such as ecr-login, that gives those projects their login for that registry")
	flags.Uint32Var(&cfg.GitCacheMiB, "git-cache-mib", source.DefaultCacheSize>>20, "how much disk all clones of repositories may take")
	flags.Uint32Var(&cfg.GitMemoryMiB, "git-memory-mib", source.DefaultMemory>>20, "how much memory reading one repository, or evaluating one app, may take")
	flags.IntVar(&cfg.KeepReleases, "keep-releases", reconcile.DefaultKeepReleases, "how many successful releases of each project keep their files, for rollbacks")
	program.DurationVar(flags, &cfg.KeepOutput, "keep-output", 90*24*time.Hour, "how long the output of a run is kept")
	flags.IntVar(&cfg.SignInsPerMinute, "rate-sign-in", 300, "sign-ins a minute from one address; 0 is no limit")
	flags.IntVar(&cfg.Fleet.EnrolmentsPerMinute, "rate-enrol", 1200, "enrolments a minute from one address; 0 is no limit")
	flags.IntVar(&cfg.PreparesPerMinute, "rate-prepare", 300, "prepares a minute by one user; 0 is no limit")
	return cmd
}

func loadTLS(flagPrefix, certFile, keyFile string, log *slog.Logger) (*tls.Config, error) {
	if certFile == "" && keyFile == "" {
		return nil, nil
	}
	pair, err := program.LoadKeyPair(certFile, keyFile, log)
	if err != nil {
		return nil, fault.New(fault.InvalidArgument, "--%[1]s-cert and --%[1]s-key must name a certificate and its key: %[2]v", flagPrefix, err)
	}
	return &tls.Config{
		GetCertificate:       func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return pair.Current(), nil },
		GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return pair.Current(), nil },
		MinVersion:           tls.VersionTLS12,
	}, nil
}

// reachableAt guesses the address at which others reach a listener.
func reachableAt(listener net.Listener, hostname string) string {
	if addr, ok := listener.Addr().(*net.TCPAddr); ok && addr.IP.IsUnspecified() {
		return net.JoinHostPort(hostname, fmt.Sprint(addr.Port))
	}
	return listener.Addr().String()
}
