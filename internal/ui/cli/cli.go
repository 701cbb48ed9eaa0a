// Package cli is deployctl.
package cli

import (
	"cmp"
	"context"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/countersign-deploy/countersign/internal/api/client"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/program"
	"github.com/countersign-deploy/countersign/internal/base/text"
)

// app is what every command has at hand.
type app struct {
	proc program.Process

	contextName    string
	override       client.Context
	format         format
	idempotencyKey string

	out, progress *printer
	// These are set once a command has connected.
	api *client.Client
	org string
}

// Run runs one command of deployctl, and returns its exit code.
func Run(ctx context.Context, proc program.Process) int {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	a := &app{proc: proc, format: formatText, out: newPrinter(proc.Stdout, proc),
		progress: newPrinter(proc.Stderr, proc)}
	defer a.disconnect()
	root := &cobra.Command{
		Use:   "deployctl",
		Short: "Prepare, approve and follow deployments",
		Long: `Prepare, approve and follow deployments.

Exit codes: 0 done; 1 failed; 2 bad usage or input; 3 refused, and nothing changed;
4 not signed in, or lacking the role; 5 still waiting when the time ran out.`,
	}
	flags := root.PersistentFlags()
	flags.StringVar(&a.contextName, "context", "", "which context of the config to use (DEPLOY_CONTEXT)")
	flags.StringVar(&a.override.Server, "server", "", "the server's `URL`, instead of the context's (DEPLOY_SERVER)")
	flags.StringVar(&a.override.CAFile, "ca-file", "", "PEM `file` of the authority that signed the server's certificate")
	flags.StringVar(&a.override.Org, "org", "", "the org, if not the context's or \"default\"")
	flags.StringVar(&a.idempotencyKey, "idempotency-key", "", "makes a repeat of this command, within a day, take effect once")
	flags.VarP(&a.format, "output", "o", "text or json; for audit list also jsonl or csv, for audit report csv, and for plan markdown")

	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Changes:", []*cobra.Command{
			a.planCommand(), a.prepareCommand(), a.approveCommand(), a.signCommand(), a.rejectCommand(), a.withdrawCommand(), a.stopCommand(), a.rollbackCommand(),
			a.pauseCommand(), a.resumeCommand(), a.cancelCommand(), a.retryCommand(), a.finishRollbackCommand(), a.closeCommand(), a.reviewCommand(), a.stageCommand(),
		}},
		{"On call:", []*cobra.Command{a.runCommand(), a.restartCommand()}},
		{"Looking:", []*cobra.Command{
			a.statusCommand(), a.proposalsCommand(), a.trainsCommand(), a.historyCommand(), a.showCommand(), a.waitCommand(), a.logsCommand(), a.nodesCommand("nodes"), a.auditCommand(), a.doctorCommand(),
		}},
		{"Writing apps:", []*cobra.Command{a.validateCommand(), a.secretCommand(), a.lockCommand(), a.schemaCommand()}},
		{"Administration:", []*cobra.Command{
			a.projectCommand(), a.credentialCommand(), a.nodeCommand(), a.poolCommand(), a.trustCommand(), a.userCommand(), a.grantCommand(), a.groupCommand(),
			a.tokenCommand(), a.orgCommand(), a.configCommand(), a.ssoCommand(), a.ciCommand(), a.webhookCommand(), a.recoverCommand(),
		}},
		{"Signing in:", []*cobra.Command{a.loginCommand(), a.whoamiCommand(), a.consoleCommand(), a.linkCommand(), a.contextCommand()}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, cmd := range group.commands {
			cmd.GroupID = group.title
			root.AddCommand(cmd)
		}
	}
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error { return a.format.checkFor(cmd) }
	root.PersistentPostRunE = func(*cobra.Command, []string) error { return a.out.w.err }
	// Only the shell's own call needs it, and every other would wait for it.
	if len(proc.Args) > 0 && strings.HasPrefix(proc.Args[0], cobra.ShellCompRequestCmd) {
		a.addCompletion(root)
	}
	return proc.Run(ctx, root, a.report)
}

func (a *app) report(f *fault.Error) {
	// A mistake in the command line may have kept cobra from reading this far.
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.ParseErrorsAllowlist.UnknownFlags = true
	flags.SetOutput(io.Discard)
	if flags.VarP(&a.format, "output", "o", ""); a.format == formatText {
		_ = flags.Parse(a.proc.Args)
	}
	if a.format == formatJSON || a.format == formatLines {
		_ = a.progress.json(map[string]*fault.Error{"error": f}, false)
		return
	}
	a.proc.Report(f)
}

// online returns a command's RunE, which connects first.
func (a *app) online(run func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if err := a.connect(cmd.Context()); err != nil {
			return err
		}
		ctx, cancel := context.WithCancel(cmd.Context())
		defer cancel()
		a.out.w.abort = cancel
		err := a.api.Explain(run(ctx, args))
		if a.out.w.err != nil {
			return a.out.w.err
		}
		return err
	}
}

func (a *app) connect(ctx context.Context) error {
	c, err := a.chosenContext(ctx)
	if err != nil {
		return err
	}
	a.org = c.Org
	a.api, err = client.New(c, a.idempotencyKey)
	return err
}

func (a *app) disconnect() {
	if a.api != nil {
		a.api.Close()
	}
}

// configFile returns the path of the file that has the contexts.
func (a *app) configFile() string {
	return cmp.Or(a.proc.Getenv("DEPLOY_CONFIG"), filepath.Join(a.proc.ConfigDir, "countersign", "config.yaml"))
}

// chosenContext lays flags over the environment, and that over the config.
func (a *app) chosenContext(ctx context.Context) (client.Context, error) {
	config, err := client.LoadContexts(a.configFile())
	if err != nil {
		return client.Context{}, err
	}
	name := cmp.Or(a.contextName, a.proc.Getenv("DEPLOY_CONTEXT"), config.Current)
	c, found := config.Contexts[name]
	if name != "" && !found {
		return c, a.unknownContext(name, config)
	}
	c.Server = cmp.Or(a.override.Server, a.proc.Getenv("DEPLOY_SERVER"), c.Server)
	c.CAFile, c.Org = cmp.Or(a.override.CAFile, c.CAFile), cmp.Or(a.override.Org, c.Org)
	// Naming a context means acting as that person, whatever the environment has.
	if a.contextName == "" {
		c.Token = cmp.Or(a.proc.Getenv("DEPLOY_TOKEN"), c.Token)
	}
	if c.Server != "" && c.Token == "" {
		if c.Token, err = a.signInAsJob(ctx, c); err != nil {
			return c, err
		}
	}
	if c.Server == "" || c.Token == "" {
		return c, fault.New(fault.Unauthenticated, "you are not signed in").
			WithHint("Run deployctl login --server URL, or set DEPLOY_SERVER and DEPLOY_TOKEN.")
	}
	return c, nil
}

func (a *app) unknownContext(name string, config client.ContextFile) error {
	return fault.New(fault.InvalidArgument, "%s has no context %q%s", a.configFile(), name,
		text.Suggest(name, text.Keys(config.Contexts)))
}

// group returns a command that only has subcommands.
func group(use, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{Use: use, Short: short}
	cmd.AddCommand(commands...)
	return cmd
}

const pageSize = 1000
