package cli

import (
	"cmp"
	"context"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/countersign-deploy/countersign/internal/client"
	"github.com/countersign-deploy/countersign/internal/contexts"
	"github.com/countersign-deploy/countersign/internal/fault"
	"github.com/countersign-deploy/countersign/internal/present"
	"github.com/countersign-deploy/countersign/internal/program"
	"github.com/countersign-deploy/countersign/internal/text"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func (a *app) loginCommand() *cobra.Command {
	var tokenFile string
	var sso, noBrowser bool
	cmd := &cobra.Command{
		Use:   "login",
		Short: "Sign in with a token or through your browser, and save that as the current context",
		Long:  "Sign in with a token or through your browser, and save that as the current context.\nThe context takes the user's name, unless --context gives another.",
		Example: `  deployctl login --server https://deploy.example.com:7400
  deployctl login --server https://deploy.example.com:7400 --sso`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.login(cmd.Context(), func(c contexts.Context) (string, error) {
				if sso || noBrowser {
					return a.signInByBrowser(cmd.Context(), c, noBrowser)
				}
				return program.ReadSecret(tokenFile, "Token")
			})
		},
	}
	cmd.Flags().StringVar(&tokenFile, "token-file", "-", "`file` that holds the token; - is standard input")
	cmd.Flags().BoolVar(&sso, "sso", false, "sign in through your browser")
	cmd.Flags().BoolVar(&noBrowser, "no-browser", false, "sign in through a browser on another machine, and paste a code here")
	cmd.MarkFlagsMutuallyExclusive("token-file", "sso")
	cmd.MarkFlagsMutuallyExclusive("token-file", "no-browser")
	return cmd
}

func (a *app) login(ctx context.Context, getToken func(contexts.Context) (string, error)) error {
	config, err := contexts.Load(contexts.Path())
	if err != nil {
		return err
	}
	c, known := a.override, config.Contexts[cmp.Or(a.contextName, config.Current)]
	if c.Server = cmp.Or(c.Server, os.Getenv("DEPLOY_SERVER"), known.Server); c.Server == "" {
		return fault.New(fault.InvalidArgument, "which server?").WithHint("Add --server URL.")
	}
	if c.CAFile != "" {
		c.CAFile, _ = filepath.Abs(c.CAFile)
	} else if c.Server == known.Server {
		c.CAFile = known.CAFile
	}
	if c.Token, err = getToken(c); err != nil {
		return err
	}
	api, err := client.New(c, "")
	if err != nil {
		return err
	}
	me, err := api.Access.WhoAmI(ctx, new(deployv1.WhoAmIRequest))
	if err != nil {
		return err
	}
	name := cmp.Or(a.contextName, me.GetUser())
	if old, taken := config.Contexts[name]; taken && old.Server != c.Server && a.contextName == "" {
		return fault.New(fault.AlreadyExists, "the context %s is for %s", name, old.Server).WithHint("Name this one with --context NAME.")
	}
	config.Current, config.Contexts[name] = name, c
	if err := config.Save(contexts.Path()); err != nil {
		return err
	}
	return a.result(me, func() {
		a.out.linef("Signed in to %s as %s. Saved as context %s in %s.", c.Server, me.GetUser(), name, contexts.Path())
	})
}

func (a *app) whoamiCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "whoami",
		Short:   "Show who you are signed in as, and your roles",
		Example: "  deployctl --context reviewer whoami",
		Args:    cobra.NoArgs,
		RunE: a.online(func(ctx context.Context, _ []string) error {
			me, err := a.api.Access.WhoAmI(ctx, new(deployv1.WhoAmIRequest))
			if err != nil {
				return err
			}
			return a.result(me, func() {
				a.out.linef("You are %s, with token %s, which expires %s.", me.GetUser(), me.GetToken().GetId(), present.Distance(me.GetToken().GetExpiresAt()))
				a.out.fields("Linked to", me.GetLinks())
				a.out.line()
				a.out.grants(me.GetGrants())
			})
		}),
	}
}

func (a *app) contextCommand() *cobra.Command {
	return group("context", "List and choose saved sign-ins", &cobra.Command{
		Use:     "list",
		Short:   "List the contexts of the config",
		Example: "  deployctl context list",
		Args:    cobra.NoArgs,
		RunE:    func(*cobra.Command, []string) error { return a.listContexts("") },
	}, &cobra.Command{
		Use:     "use NAME",
		Short:   "Make a context the current one",
		Example: "  deployctl context use reviewer",
		Args:    cobra.ExactArgs(1),
		RunE:    func(_ *cobra.Command, args []string) error { return a.listContexts(args[0]) },
	})
}

// listContexts prints the contexts, after switching to one if it is named.
func (a *app) listContexts(use string) error {
	config, err := contexts.Load(contexts.Path())
	if err != nil {
		return err
	}
	if use != "" {
		if _, ok := config.Contexts[use]; !ok {
			return unknownContext(use, config)
		}
		config.Current = use
		if err := config.Save(contexts.Path()); err != nil {
			return err
		}
	}
	type listed struct {
		Name    string `json:"name"`
		Server  string `json:"server"`
		Current bool   `json:"current"`
	}
	list, t := []listed{}, newTable("NAME", "SERVER", "")
	for _, name := range text.Keys(config.Contexts) {
		row := listed{name, config.Contexts[name].Server, name == config.Current}
		list = append(list, row)
		t.add(normal.of(name), normal.of(row.Server), good.of(map[bool]string{true: "current"}[row.Current]))
	}
	return a.resultValue(func() any { return list }, func() { a.out.list(t, "No contexts. Sign in with: deployctl login --server URL") })
}
