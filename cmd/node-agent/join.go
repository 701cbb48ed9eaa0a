package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/countersign-deploy/countersign/agent"
	"github.com/countersign-deploy/countersign/internal/api/pki"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/program"
	"github.com/countersign-deploy/countersign/internal/base/wake"
)

const linkPatience = 30 * time.Second

// enrolFlags are those that join and enrol share.
type enrolFlags struct {
	name, tokenFile string
	again           bool
}

func (e *enrolFlags) add(cmd *cobra.Command) *cobra.Command {
	hostname, _ := os.Hostname()
	cmd.Flags().StringVar(&e.name, "name", strings.ToLower(hostname), "the node's name (default: the host's)")
	cmd.Flags().Lookup("name").DefValue = "" // or the man page would name the machine that built it
	cmd.Flags().BoolVar(&e.again, "again", false, "become a new node, if this host was removed or is a copy of another; its apps' files stay")
	cmd.Flags().StringVar(&e.tokenFile, "token-file", "-", "`file` that contains the pool token; - is standard input")
	return cmd
}

// read finds a mistake in the token before anything on the host is changed.
func (e *enrolFlags) read(cfg *agent.Config, token string) (_ agent.Enrolment, err error) {
	if token == "" {
		token, err = program.ReadSecret(e.tokenFile, "Pool token")
	}
	if err == nil {
		_, err = pki.ParsePoolToken(token)
	}
	return agent.Enrolment{StateDir: cfg.StateDir, Name: e.name, PoolToken: token, Server: cfg.Server, Again: e.again}, err
}

func enrolCommand(cfg *agent.Config) *cobra.Command {
	var e enrolFlags
	return e.add(&cobra.Command{
		Use:     "enrol",
		Short:   "Join a pool with a pool token, and start nothing",
		Example: "  node-agent enrol --token-file pool.token",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			enrolment, err := e.read(cfg, "")
			if err != nil {
				return err
			}
			if err := agent.Enrol(cmd.Context(), enrolment); err != nil {
				return err
			}
			fmt.Printf("Enrolled as %s. Start it with: node-agent run --state-dir %s\n", e.name, cfg.StateDir)
			return nil
		},
	})
}

func systemctl(ctx context.Context, args ...string) error {
	if out, err := exec.CommandContext(ctx, "systemctl", append(args, "node-agent.service")...).CombinedOutput(); err != nil {
		return fault.New(fault.Unwell, "systemctl %s node-agent: %v: %s", args[0], err, strings.Join(strings.Fields(string(out)), " ")).
			WithHint("This needs root, systemd and the agent's package. Without them, use node-agent enrol and node-agent run.")
	}
	return nil
}

func joinCommand(cfg *agent.Config) *cobra.Command {
	var e enrolFlags
	return e.add(&cobra.Command{
		Use:   "join [TOKEN]",
		Short: "Enrol with a pool token, start the service, and wait for its link",
		Long: `Enrol with a pool token, start the service, and wait for its link. On a host that is enrolled, it only starts it.
Other users of the host can see an argument: where there are any, use --token-file.`,
		Example: "  node-agent join cspool....\n  node-agent join --token-file pool.token --name web-1",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			ctx, name := cmd.Context(), agent.EnrolledAs(*cfg)
			var enrolment agent.Enrolment
			if name == "" || e.again {
				if enrolment, err = e.read(cfg, append(args, "")[0]); err != nil {
					return err
				}
			}
			// Before enrolling, so that no use of the token is spent on a host that cannot run the service.
			if err := systemctl(ctx, "enable"); err != nil {
				return err
			}
			if name == "" || e.again {
				if err := systemctl(ctx, "stop"); err != nil {
					return err
				}
				if err := agent.Enrol(ctx, enrolment); err != nil {
					return err
				}
				name = e.name
			} else {
				fmt.Printf("This host is already enrolled as %s, so the token was not used.\n", name)
			}
			if err := systemctl(ctx, "start"); err != nil {
				return fault.From(err).WithHint("The cause is in: journalctl -u node-agent")
			}
			for giveUp := time.Now().Add(linkPatience); !agent.Linked(ctx, *cfg); {
				if time.Now().After(giveUp) || !wake.Wait(ctx, nil, 200*time.Millisecond) {
					return fault.New(fault.StillWaiting, "%s is enrolled and started, and has no link yet", name).WithHint("See why with: node-agent doctor")
				}
			}
			fmt.Printf("%s is linked, and its agent starts at boot.\n", name)
			return nil
		},
	})
}
