package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/countersign-deploy/countersign/agent"
	"github.com/countersign-deploy/countersign/internal/engine"
	"github.com/countersign-deploy/countersign/internal/program"
)

func applyCommand(cfg *agent.Config) *cobra.Command {
	local := engine.Local{Output: os.Stdout}
	cmd := &cobra.Command{
		Use:   "apply DIR",
		Short: "Run an app on this host, with no server and no approval",
		Long: `Run an app on this host, with no server and no approval. It is for the app's author, on a host of their own.

The files that git does not ignore are copied to the state folder, and the tasks run there
as on a node. Unless you are root, the default state folder is ~/.local/state/node-agent.`,
		Example: "  node-agent apply apps/shop --check\n  sudo node-agent apply apps/shop --var port=9090 --identity key.txt",
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			local.Dir, local.StateDir, local.IdentityFiles, local.NoCode = args[0], cfg.StateDir, cfg.IdentityFiles, cfg.DryRun
			if home, err := os.UserHomeDir(); err == nil && os.Geteuid() != 0 && !cmd.Flags().Changed("state-dir") {
				local.StateDir = filepath.Join(cmp.Or(os.Getenv("XDG_STATE_HOME"), filepath.Join(home, ".local", "state")), "node-agent")
			}
			summary, err := local.Do(cmd.Context())
			switch {
			case err != nil:
			case local.Check || local.NoCode:
				fmt.Printf("Dry run: %s.\n", summary)
			default:
				fmt.Printf("Done: %s.\n", summary)
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&local.Check, "check", false, "only report what would change")
	flags.BoolVar(&local.Stop, "stop", false, "run the stop tasks instead")
	flags.StringVar(&local.Project, "project", "", "the `name` for its folders and its Compose stack (default: that of DIR)")
	flags.Var((*program.Pairs)(&local.Vars), "var", "set a var; repeatable")
	flags.Var((*program.Pairs)(&local.Labels), "label", "give this host a label; repeatable")
	flags.Var((*program.Names)(&local.Tags.Only), "tags", "run only the tasks with one of these tags")
	flags.Var((*program.Names)(&local.Tags.Skip), "skip-tags", "leave out the tasks with one of these tags")
	return cmd
}
