// Command node-agent runs on each host, and carries out what the gate has let through.
package main

import (
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/countersign-deploy/countersign/agent"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/program"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/trust"
)

func main() {
	if err := completeEnvironment(); err != nil {
		program.Stderr(fault.From(err))
		os.Exit(1)
	}
	var cfg agent.Config
	root := &cobra.Command{
		Use:   "node-agent",
		Short: "Carry out approved changes on this host",
	}
	root.PersistentFlags().StringVar(&cfg.StateDir, "state-dir", "/var/lib/node-agent", "folder for the node's key, journals and apps")
	root.PersistentFlags().StringVar(&cfg.Server, "server", "", "`host:port` of the servers' node port (default: the one in the pool token)")
	root.PersistentFlags().BoolVar(&cfg.DryRun, "dry-run", false, "never change this host: only check, and run none of an app's code")
	root.PersistentFlags().StringArrayVarP(&cfg.IdentityFiles, "identity", "i", nil, "`file` with an age private key that opens secrets; repeatable")
	root.PersistentFlags().StringVar(&cfg.TrustFile, "trust-file", "", "run only what the people in this `file` have signed (default: trust.yaml in the state folder, if it is there)")
	root.PersistentFlags().BoolVar(&cfg.RequireSandbox, "require-sandbox", false, "refuse every run with a task that would act outside the sandbox")
	root.PersistentFlags().StringVar(&cfg.TofuDir, "tofu-dir", "", "`folder` with the programs tofu and terraform (default: those in PATH)")
	root.PersistentFlags().StringVar(&cfg.TofuPluginCache, "tofu-plugin-cache", "", "`folder` of providers that all projects share (default: tofu-plugins in the state folder)")
	run := runCommand(&cfg)
	program.OS().Configure(root, "NODE_AGENT", run)
	root.AddCommand(joinCommand(&cfg), enrolCommand(&cfg), run, doctorCommand(&cfg), mendCommand(&cfg),
		holdCommand(&cfg), applyCommand(&cfg), trustCommand(&cfg), guardCommand())
	os.Exit(program.Main(root, program.Stderr))
}

func runCommand(cfg *agent.Config) *cobra.Command {
	cmd := &cobra.Command{
		Use:     "run",
		Short:   "Connect to the servers and carry out their calls",
		Example: "  node-agent run",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg.Logger, cfg.Ready = program.Logger(cmd), program.Ready
			go keepReleasingMemory(cmd.Context())
			return agent.Run(cmd.Context(), *cfg)
		},
	}
	program.DurationVar(cmd.Flags(), &cfg.StopTimeout, "stop-timeout", agent.DefaultStopTimeout, "how long a task may go on after SIGTERM")
	program.DurationVar(cmd.Flags(), &cfg.DriftInterval, "drift-interval", agent.DefaultDriftInterval, "the mean time between checks for drift; 0 makes none")
	program.DurationVar(cmd.Flags(), &cfg.HealthInterval, "health-interval", agent.DefaultHealthInterval,
		"the time between probes of each app's health; 0 makes none")
	cmd.Flags().BoolVar(&cfg.SharedEngine, "shared-engine", false, "add the node's name to Compose project names, for nodes that share a Docker engine")
	return cmd
}

func trustCommand(cfg *agent.Config) *cobra.Command {
	return &cobra.Command{
		Use:     "trust [FILE]",
		Short:   "Check this node's trust file, or another, and say whose signatures it asks for",
		Example: "  node-agent trust\n  node-agent trust new-trust.yaml",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(_ *cobra.Command, args []string) (err error) {
			var rules []string
			if len(args) == 0 {
				rules, err = agent.Trust(*cfg)
			} else if file, readErr := trust.Read(args[0]); readErr != nil {
				err = fault.New(fault.InvalidArgument, "%v", readErr)
			} else {
				rules, err = file.Rules(), file.Unmeetable(time.Now())
			}
			if rules == nil && err == nil {
				fmt.Println("This node has no trust file, and takes its server's word.")
			}
			for _, rule := range rules {
				fmt.Println(text.Line(rule))
			}
			return err
		},
	}
}

func doctorCommand(cfg *agent.Config) *cobra.Command {
	return &cobra.Command{
		Use:     "doctor",
		Short:   "Check this host and its way to the servers, and name the fixes",
		Example: "  node-agent doctor",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			found := agent.Doctor(cmd.Context(), *cfg)
			found.Print(os.Stdout)
			return found.Err()
		},
	}
}
