package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/countersign-deploy/countersign/internal/enum"
	"github.com/countersign-deploy/countersign/internal/fault"
	"github.com/countersign-deploy/countersign/internal/program"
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
				t := newTable("NAME", "POOL", "STATE", "SYSTEM", "AGENT", "LABELS", "VARS")
				for _, n := range nodes {
					facts, agent := n.GetFacts(), n.GetVersion()
					if facts["dry_run"] == "true" {
						agent += " (dry run)"
					}
					t.add(normal.of(n.GetName()), normal.of(n.GetPool()), state(enum.Word(n.GetState())),
						normal.f("%s %s %s", facts["distro"], facts["distro_version"], facts["arch"]), normal.of(agent),
						normal.of(text.Pairs(n.GetLabels())), normal.of(text.Pairs(n.GetVars())))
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
				if err := (*program.Pairs)(&req.Labels).Set(pair); err != nil {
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
	return group("node", "Set a node's labels and vars", label, a.nodeSetCommand())
}

func (a *app) nodeSetCommand() *cobra.Command {
	req := new(deployv1.SetNodeRequest)
	cmd := &cobra.Command{
		Use:     "set NAME",
		Short:   "Set or remove vars for every project on a node",
		Example: "  deployctl node set web-1 --var bind=10.0.0.7",
		Args:    cobra.ExactArgs(1),
		RunE: a.online(func(ctx context.Context, args []string) error {
			req.Org, req.Name = a.org, args[0]
			res, err := a.api.Fleet.SetNode(ctx, req)
			if err != nil {
				return err
			}
			return a.result(res, func() { a.out.changes("node "+req.GetName(), res.GetChanges()) })
		}),
	}
	varFlags(cmd, &req.Vars, &req.UnsetVars)
	return cmd
}
