package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/countersign-deploy/countersign/internal/enum"
	"github.com/countersign-deploy/countersign/internal/fault"
	"github.com/countersign-deploy/countersign/internal/text"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func (a *app) nodesCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "nodes",
		Short:   "List nodes",
		Example: "  deployctl nodes",
		Args:    cobra.NoArgs,
		RunE: a.online(func(ctx context.Context, _ []string) error {
			nodes, _, err := gather(0, (*deployv1.ListNodesResponse).GetNodes, func(token string) (*deployv1.ListNodesResponse, error) {
				return a.api.Fleet.ListNodes(ctx, &deployv1.ListNodesRequest{Org: a.org, PageSize: pageSize, PageToken: token})
			})
			if err != nil {
				return err
			}
			return results(a, nodes, func() {
				t := newTable("NAME", "POOL", "STATE", "SYSTEM", "AGENT", "LABELS")
				for _, n := range nodes {
					facts := n.GetFacts()
					t.add(normal.of(n.GetName()), normal.of(n.GetPool()), state(enum.Word(n.GetState())),
						normal.f("%s %s %s", facts["distro"], facts["distro_version"], facts["arch"]), normal.of(n.GetVersion()), normal.of(text.Pairs(n.GetLabels())))
				}
				a.out.list(t, "No nodes. An admin lets one in with: deployctl pool token create")
			})
		}),
	}
}

func (a *app) nodeCommand() *cobra.Command {
	req := new(deployv1.LabelNodeRequest)
	label := &cobra.Command{
		Use:     "label NAME [KEY=VALUE]...",
		Short:   "Set or remove a node's labels",
		Example: "  deployctl node label web-1 tier=web zone=a\n  deployctl node label web-1 --unset zone",
		Args:    cobra.MinimumNArgs(1),
		RunE: a.online(func(ctx context.Context, args []string) error {
			req.Org, req.Name = a.org, args[0]
			for _, pair := range args[1:] {
				if err := (*pairs)(&req.Labels).Set(pair); err != nil {
					return fault.New(fault.InvalidArgument, "label %q: %v", pair, err).WithHint("To remove one, use --unset %s", strings.TrimSuffix(pair, "-"))
				}
			}
			res, err := a.api.Fleet.LabelNode(ctx, req)
			if err != nil {
				return err
			}
			return a.result(res, func() { a.out.changes("the labels of "+req.GetName(), res.GetChanges()) })
		}),
	}
	label.Flags().StringSliceVar(&req.Unset, "unset", nil, "remove this label; repeatable")
	return group("node", "Label nodes", label)
}

func (a *app) poolCommand() *cobra.Command {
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
	create.Flags().Var((*pairs)(&req.Labels), "label", "give this label to the nodes that enrol with it; repeatable")
	create.Flags().Var(&ttl, "ttl", "how long it works (default 24h)")
	return group("pool", "Let nodes into a pool", group("token", "Make pool tokens", create))
}
