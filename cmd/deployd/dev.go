package main

import (
	"github.com/spf13/cobra"

	"github.com/countersign-deploy/countersign/internal/base/program"
	"github.com/countersign-deploy/countersign/internal/dev/dev"
)

func devCommand() *cobra.Command {
	cfg := dev.Config{Serve: serve}
	cmd := &cobra.Command{
		Use:   "dev",
		Short: "Run a whole installation on this machine, to try things out",
		Long: `Run a whole installation on loopback: the real server, embedded etcd, a private PostgreSQL and
real node-agent processes. Tasks run on this machine, as you.

Once every node is connected, DIR/env has the variables that deployctl needs.
If the signing page is built, it is served on signer.localhost, so that you can approve with a passkey.`,
		Example:     "  deployd dev --dir /tmp/countersign --nodes 3",
		Annotations: map[string]string{program.NoConfigFile: "it would take the real server's port"},
		Args:        cobra.NoArgs,
		RunE:        func(cmd *cobra.Command, _ []string) error { return dev.Run(cmd.Context(), cfg) },
	}
	cmd.Flags().StringVar(&cfg.Dir, "dir", "countersign-dev", "folder that keeps the state across restarts")
	cmd.Flags().IntVar(&cfg.Nodes, "nodes", 3, "how many nodes to run")
	cmd.Flags().StringVar(&cfg.Listen, "listen", "127.0.0.1:0", "loopback `address` of the API; port 0 takes a free one")
	cmd.Flags().StringVar(&cfg.SignerDir, "signer-dir", "", "`folder` of the signing page (default: signer, beside deployd)")
	return cmd
}
