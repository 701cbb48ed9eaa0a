package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/countersign-deploy/countersign/internal/program"
	"github.com/countersign-deploy/countersign/internal/text"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func (a *app) poolCommand() *cobra.Command {
	return group("pool", "Show pools, set their vars, and let nodes in", a.poolListCommand(), a.poolSetCommand(), a.poolTokenCommand())
}

func (a *app) listPools(ctx context.Context) ([]*deployv1.Pool, error) {
	pools, _, err := gather(0, (*deployv1.ListPoolsResponse).GetPools, func(token string) (*deployv1.ListPoolsResponse, error) {
		return a.api.Fleet.ListPools(ctx, &deployv1.ListPoolsRequest{Org: a.org, PageSize: pageSize, PageToken: token})
	})
	return pools, err
}

func (a *app) poolListCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "list",
		Short:   "List pools, with the key that their secrets are encrypted to",
		Example: "  deployctl pool list",
		Args:    cobra.NoArgs,
		RunE: a.online(func(ctx context.Context, _ []string) error {
			pools, err := a.listPools(ctx)
			if err != nil {
				return err
			}
			return results(a, pools, func() {
				t := newTable("NAME", "RECIPIENT", "VARS")
				for _, p := range pools {
					t.add(normal.of(p.GetName()), normal.of(p.GetRecipient()), normal.of(text.Pairs(p.GetVars())))
				}
				a.out.list(t, "No pools.")
			})
		}),
	}
}

func (a *app) poolSetCommand() *cobra.Command {
	req := new(deployv1.SetPoolRequest)
	cmd := &cobra.Command{
		Use:     "set NAME",
		Short:   "Set or remove vars for every project in a pool",
		Example: "  deployctl pool set default --var region=eu",
		Args:    cobra.ExactArgs(1),
		RunE: a.online(func(ctx context.Context, args []string) error {
			req.Org, req.Name = a.org, args[0]
			res, err := a.api.Fleet.SetPool(ctx, req)
			if err != nil {
				return err
			}
			return a.result(res, func() { a.out.changes("pool "+req.GetName(), res.GetChanges()) })
		}),
	}
	varFlags(cmd, &req.Vars, &req.UnsetVars)
	return cmd
}

func (a *app) poolTokenCommand() *cobra.Command {
	req := new(deployv1.CreatePoolTokenRequest)
	var ttl lifetime
	create := &cobra.Command{
		Use:     "create",
		Short:   "Make a token that enrols nodes; it is shown once",
		Example: "  deployctl pool token create --label tier=web > pool.token",
		Args:    cobra.NoArgs,
		RunE: a.online(func(ctx context.Context, _ []string) error {
			req.Org, req.Ttl = a.org, ttl.Duration
			res, err := a.api.Fleet.CreatePoolToken(ctx, req)
			if err != nil {
				return err
			}
			return a.result(res, func() {
				a.out.linef("%s", res.GetSecret())
				a.progress.linef("It enrols nodes until %s. On each host, give it to: node-agent enrol", clock(res.GetExpiresAt()))
			})
		}),
	}
	create.Flags().StringVar(&req.Pool, "pool", "default", "the pool that nodes join")
	create.Flags().StringVar(&req.Description, "description", "", "what it is for")
	create.Flags().Var((*program.Pairs)(&req.Labels), "label", "give this label to the nodes that enrol with it; repeatable")
	create.Flags().Var(&ttl, "ttl", "how long it works (default 24h)")
	return group("token", "Make pool tokens", create)
}
