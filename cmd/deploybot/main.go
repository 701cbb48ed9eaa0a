// Command deploybot is the Slack app: it posts proposals, and takes votes and commands.
package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/program"
	"github.com/countersign-deploy/countersign/internal/ui/bot"
)

func main() {
	root := &cobra.Command{
		Use:   "deploybot",
		Short: "Post proposals to Slack, and take votes and commands there",
	}
	run := runCommand()
	program.OS().Configure(root, "DEPLOYBOT", run)
	root.AddCommand(run, &cobra.Command{
		Use:     "manifest",
		Short:   "Print the manifest to create the Slack app from",
		Example: "  deploybot manifest > manifest.yaml",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			_, err := os.Stdout.WriteString(bot.Manifest)
			return err
		},
	})
	os.Exit(program.Main(root, program.Stderr))
}

func runCommand() *cobra.Command {
	var cfg bot.Config
	var routes program.Names
	var tokenFile, appTokenFile, botTokenFile string
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Connect to the server and to Slack",
		Example: `  deploybot run --server https://deploy.example.com --token-file bot.token \
    --slack-app-token-file xapp.token --slack-bot-token-file xoxb.token \
    --channel shop=C0123456789 --channel '*=#deploys'`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if cfg.Server.Server == "" || tokenFile == "" || appTokenFile == "" || botTokenFile == "" || len(routes) == 0 {
				return fault.New(fault.InvalidArgument, "it needs --server, --token-file, --slack-app-token-file, --slack-bot-token-file and a --channel").
					WithHint("See: deploybot run --help")
			}
			var err error
			if cfg.Server.Token, err = program.ReadSecret(tokenFile, "Token"); err != nil {
				return err
			}
			if cfg.SlackAppToken, err = program.ReadSecret(appTokenFile, "App-level token"); err != nil {
				return err
			}
			if cfg.SlackBotToken, err = program.ReadSecret(botTokenFile, "Bot token"); err != nil {
				return err
			}
			if cfg.Routes, err = bot.ParseRoutes(routes); err != nil {
				return err
			}
			cfg.Logger, cfg.Ready = program.Logger(cmd), program.Ready
			return bot.Run(cmd.Context(), cfg)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&cfg.Server.Server, "server", "", "the server's `URL`")
	flags.StringVar(&cfg.Server.CAFile, "ca-file", "", "`file` with the certificates to trust for the server, instead of the system's")
	flags.StringVar(&tokenFile, "token-file", "", "`file` that contains the token of a bot user with the viewer role")
	flags.StringVar(&appTokenFile, "slack-app-token-file", "", "`file` that contains Slack's app-level token, xapp-...")
	flags.StringVar(&botTokenFile, "slack-bot-token-file", "", "`file` that contains Slack's bot token, xoxb-...")
	flags.Var(&routes, "channel", "post a project's proposals to a channel: `[ORG/]PROJECT=CHANNEL`, with * for any text in a name; repeatable")
	flags.StringVar(&cfg.StateDir, "state-dir", "/var/lib/deploybot", "folder for its place in the log, and its messages")
	flags.StringVar(&cfg.SlackURL, "slack-url", "https://slack.com/api/", "`URL` of Slack's Web API")
	return cmd
}
