package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/countersign-deploy/countersign/internal/api/present"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func (a *app) projectRenameCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "rename PROJECT NEW",
		Short: "Give a project another name; its history goes with it, and no app is touched",
		Long: `Give a project another name. Its history, roles, policy, secrets and webhooks go with it,
and its proposals and rollouts go on. No app is touched: nodes, trust files and ID tokens
keep the name that the project was created with. No other project can take the old name.`,
		Example: "  deployctl project rename shop storefront",
		Args:    cobra.ExactArgs(2),
		RunE: a.online(func(ctx context.Context, args []string) error {
			res, err := a.api.Projects.RenameProject(ctx, &deployv1.RenameProjectRequest{Org: a.org, Name: args[0], NewName: args[1]})
			if err != nil {
				return err
			}
			return a.result(res.GetProject(), func() {
				a.out.linef("Renamed %s to %s. Change the name in your pipelines and your config file.", args[0], args[1])
				a.out.formerNames(args[1], res.GetProject().GetFormerNames())
			})
		}),
	}
}

func (p *printer) formerNames(name string, former []string) {
	if words := present.FormerNames(name, former); words != "" {
		p.field("Formerly", normal.of(words))
	}
}
