package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/countersign-deploy/countersign/agent"
	"github.com/countersign-deploy/countersign/internal/app/local"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/program"
	"github.com/countersign-deploy/countersign/internal/base/text"
)

func applyCommand(cfg *agent.Config) *cobra.Command {
	local := local.App{Output: os.Stdout}
	bundle := agent.Bundle{Output: os.Stdout}
	cmd := &cobra.Command{
		Use:   "apply {DIR | --bundle FILE}",
		Short: "Run an app's folder, or a signed bundle, on this host with no server",
		Long: `Run an app's folder, or a signed bundle, on this host with no server.

A folder needs no approval. It is for the app's author, on a host of their own, and a node with a
trust file refuses it. The files that git does not ignore are copied to the state folder, and the tasks
run there as on a node. Unless you are root, the default state folder is ~/.local/state/node-agent.

A bundle comes from deployctl stage. The host must be enrolled and have a trust file, and its agent must not be running.`,
		Example: "  node-agent apply apps/shop --check\n  sudo node-agent apply apps/shop --var port=9090 --identity key.txt\n  sudo node-agent apply --bundle shop.bundle",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case (bundle.File == "") == (len(args) == 0):
				return fault.New(fault.InvalidArgument, "name either an app's folder or --bundle FILE")
			case bundle.File != "":
				return applyBundle(cmd.Context(), *cfg, bundle)
			case bundle.Before || bundle.BeforeDone || bundle.OutcomeFile != "":
				return fault.New(fault.InvalidArgument, "--before, --before-done and --outcome go only with --bundle")
			}
			if home, err := os.UserHomeDir(); err == nil && os.Geteuid() != 0 && !cmd.Flags().Changed("state-dir") {
				cfg.StateDir = filepath.Join(cmp.Or(os.Getenv("XDG_STATE_HOME"), filepath.Join(home, ".local", "state")), "node-agent")
			}
			local.Dir, local.StateDir, local.IdentityFiles, local.Setup = args[0], cfg.StateDir, cfg.IdentityFiles, agent.Setup(*cfg)
			if rules, err := agent.Trust(*cfg); err != nil {
				return err
			} else if rules != nil {
				return fault.New(fault.Untrusted, "this node has a trust file, and nobody has signed a folder")
			}
			summary, err := local.Do(cmd.Context())
			switch {
			case err != nil:
			case local.Check || cfg.DryRun:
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
	flags.StringVar(&local.Version, "version", "", "the `name` of the build: app.version in deploy.yaml, APP_VERSION in Compose")
	flags.Var((*program.Pairs)(&local.Vars), "var", "set a var; repeatable")
	flags.Var((*program.Pairs)(&local.Labels), "label", "give this host a label; repeatable")
	flags.Var((*program.Pairs)(&local.Peers), "peers", "the addresses of a group of peers, as in api=10.0.0.1,10.0.0.2; repeatable")
	flags.Var((*program.Names)(&local.Tags.Only), "tags", "run only the tasks with one of these tags")
	flags.Var((*program.Names)(&local.Tags.Skip), "skip-tags", "leave out the tasks with one of these tags")
	flags.StringVar(&bundle.File, "bundle", "", "apply this `file` from deployctl stage")
	flags.BoolVar(&bundle.Before, "before", false, "run the bundle's before tasks instead, as one node must")
	flags.BoolVar(&bundle.BeforeDone, "before-done", false, "another node has run the bundle's before tasks")
	flags.StringVar(&bundle.OutcomeFile, "outcome", "", "write the bundle's signed outcome to this `file` (default: in the state folder)")
	for _, name := range []string{"check", "stop", "project", "version", "var", "label", "peers", "tags", "skip-tags"} {
		cmd.MarkFlagsMutuallyExclusive("bundle", name)
	}
	return cmd
}

func applyBundle(ctx context.Context, cfg agent.Config, bundle agent.Bundle) error {
	applied, err := agent.ApplyBundle(ctx, cfg, bundle)
	if err != nil {
		return err
	}
	for _, note := range applied.Notes {
		fmt.Println(note)
	}
	fmt.Printf("The signed outcome is in %s. Carry it back, and give it to: deployctl audit import\n", text.Line(applied.OutcomeFile))
	if !applied.Succeeded {
		return fault.New(fault.RolloutFailed, "%s", applied.Detail)
	}
	fmt.Printf("Done: %s.\n", text.Line(applied.Detail))
	return nil
}
