package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/countersign-deploy/countersign/internal/api/client"
	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/base/program"
	"github.com/countersign-deploy/countersign/internal/base/text"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func (a *app) poolTokenCommand() *cobra.Command {
	return group("token", "Make, list and revoke pool tokens", a.poolTokenCreateCommand(), a.poolTokenListCommand(), &cobra.Command{
		Use:     "revoke ID",
		Short:   "End a pool token; the nodes that it enrolled stay",
		Example: "  deployctl pool token revoke t-x2mq7k4wzd",
		Args:    cobra.ExactArgs(1),
		RunE: a.online(func(ctx context.Context, args []string) error {
			res, err := a.api.Pools.RevokePoolToken(ctx, &deployv1.RevokePoolTokenRequest{Org: a.org, Id: args[0]})
			if err != nil {
				return err
			}
			return a.result(res.GetToken(), func() { a.out.linef("Revoked pool token %s. The nodes that it enrolled stay.", args[0]) })
		}),
	})
}

func (a *app) poolTokenCreateCommand() *cobra.Command {
	req := new(deployv1.CreatePoolTokenRequest)
	var ttl lifetime
	cmd := &cobra.Command{
		Use:     "create",
		Short:   "Make a token that enrols nodes; it is shown once",
		Example: "  deployctl pool token create --label tier=web --max-uses 3 > pool.token",
		Args:    cobra.NoArgs,
		RunE: a.online(func(ctx context.Context, _ []string) error {
			req.Org, req.Ttl = a.org, ttl.Duration
			res, err := a.api.Pools.CreatePoolToken(ctx, req)
			if err != nil {
				return err
			}
			return a.result(res, func() {
				nodes := "nodes"
				if req.GetMaxUses() > 0 {
					nodes = text.Count(req.GetMaxUses(), "node")
				}
				a.out.linef("%s", res.GetSecret())
				a.progress.linef("Token %s enrols %s until %s. On each host, give it to: node-agent join",
					res.GetToken().GetId(), nodes, a.out.timestamp(res.GetToken().GetExpiresAt()))
			})
		}),
	}
	cmd.Flags().StringVar(&req.Pool, "pool", "default", "the pool that nodes join")
	cmd.Flags().StringVar(&req.Description, "description", "", "what it is for")
	cmd.Flags().Var((*program.Pairs)(&req.Labels), "label", "give this label to the nodes that enrol with it; repeatable")
	cmd.Flags().Var(&ttl, "ttl", "how long it works (default 24h)")
	cmd.Flags().Int32Var(&req.MaxUses, "max-uses", 0, "how many nodes it may enrol (default: any number)")
	return cmd
}

func (a *app) poolTokenListCommand() *cobra.Command {
	var pool string
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List pool tokens",
		Example: "  deployctl pool token list --pool payments",
		Args:    cobra.NoArgs,
		RunE: a.online(func(ctx context.Context, _ []string) error {
			tokens, _, err := client.Gather(0, (*deployv1.ListPoolTokensResponse).GetTokens, func(token string) (*deployv1.ListPoolTokensResponse, error) {
				return a.api.Pools.ListPoolTokens(ctx, &deployv1.ListPoolTokensRequest{Org: a.org, Pool: pool, PageSize: pageSize, PageToken: token})
			})
			if err != nil {
				return err
			}
			return results(a, tokens, func() {
				t := newTable("ID", "POOL", "EXPIRES", "USES", "LAST USED", "LABELS", "DESCRIPTION")
				for _, token := range tokens {
					uses := fmt.Sprint(token.GetUses())
					if token.GetMaxUses() > 0 {
						uses += fmt.Sprint(" of ", token.GetMaxUses())
					}
					t.add(normal.of(token.GetId()), normal.of(token.GetPool()), a.out.expiry(token), normal.of(uses),
						normal.of(present.Ago(token.GetLastUsedAt(), a.proc.Now())),
						normal.of(cmp.Or(text.Pairs(token.GetLabels()), "-")), normal.of(token.GetDescription()))
				}
				a.out.list(t, "No pool tokens. Make one with: deployctl pool token create")
			})
		}),
	}
	cmd.Flags().StringVar(&pool, "pool", "", "only this pool's")
	return cmd
}

func (p *printer) expiry(token interface {
	GetExpiresAt() *timestamppb.Timestamp
	GetRevokedAt() *timestamppb.Timestamp
}) span {
	switch {
	case token.GetRevokedAt() != nil:
		return faint.of("revoked")
	case token.GetExpiresAt().AsTime().Before(p.now()):
		return faint.of("expired")
	}
	return normal.of(present.Distance(token.GetExpiresAt(), p.now()))
}
