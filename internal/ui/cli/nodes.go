package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/countersign-deploy/countersign/internal/api/client"
	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/program"
	"github.com/countersign-deploy/countersign/internal/base/text"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// nodesCommand is both `nodes` and `node list`.
func (a *app) nodesCommand(path ...string) *cobra.Command {
	req := &deployv1.ListNodesRequest{PageSize: pageSize}
	cmd := &cobra.Command{
		Use:     path[len(path)-1],
		Short:   "List nodes",
		Long:    "List nodes. With -o json, each also has its facts, its vars and the IDs of its runs.",
		Example: "  deployctl " + strings.Join(path, " ") + " --pool payments",
		Args:    cobra.NoArgs,
		RunE: a.online(func(ctx context.Context, _ []string) error {
			nodes, err := a.listNodes(ctx, req)
			if err != nil {
				return err
			}
			return results(a, nodes, func() {
				t := newTable("NAME", "POOL", "STATE", "RUNS", "LAST PING", "FROM", "ADDRESS", "SYSTEM", "AGENT", "LABELS")
				for _, n := range nodes {
					facts := n.GetFacts()
					t.add(normal.of(n.GetName()), normal.of(n.GetPool()), state(wire.Word(n.GetState())), normal.f("%d/%d", len(n.GetRuns()), n.GetMaxJobs()),
						normal.of(present.Ago(n.GetLastPingAt(), a.proc.Now())), normal.of(n.GetAddress()), normal.of(cmp.Or(n.GetPeerAddress(), "-")),
						normal.f("%s %s %s", facts["distro"], facts["distro_version"], facts["arch"]),
						normal.of(n.GetVersion()), normal.of(text.Pairs(n.GetLabels())),
						caution.of(strings.Join(present.NodeNotes(n, a.proc.Now()), "; ")))
				}
				if req.GetHideServerNodes() {
					a.out.list(t, "No nodes, besides any that servers name as their own.")
				} else {
					a.out.list(t, "No nodes. An admin lets one in with: deployctl pool token create")
				}
			})
		}),
	}
	cmd.Flags().StringVar(&req.Pool, "pool", "", "only this pool's")
	cmd.Flags().BoolVar(&req.HideServerNodes, "hide-server-nodes", false, "leave out those that a server names with --own-node")
	return cmd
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
	return group("node", "List, show, label, configure, cordon, drain and remove nodes", a.nodesCommand("node", "list"), a.nodeShowCommand(), label, a.nodeSetCommand(),
		a.nodeCordonCommand("cordon", "Give a node no more runs, but for stops; its apps go on", true),
		a.nodeCordonCommand("uncordon", "Give a node runs again", false), a.nodeDrainCommand(), a.nodeRemoveCommand())
}

func (a *app) setNode(ctx context.Context, name string, req *deployv1.SetNodeRequest) error {
	req.Org, req.Name = a.org, name
	res, err := a.api.Fleet.SetNode(ctx, req)
	if err != nil {
		return err
	}
	return a.result(res, func() { a.out.changes("node "+name, res.GetChanges()) })
}

func (a *app) nodeSetCommand() *cobra.Command {
	req := new(deployv1.SetNodeRequest)
	cmd := &cobra.Command{
		Use:     "set NAME",
		Short:   "Change a node's vars or address, or how many runs it may have at once",
		Example: "  deployctl node set web-1 --var bind=10.0.0.7 --max-jobs 2\n  deployctl node set web-1 --address 10.0.0.7",
		Args:    cobra.ExactArgs(1),
	}
	maxJobs := cmd.Flags().Int32("max-jobs", 5, "how many runs it may have at once")
	address := cmd.Flags().String("address", "", "the IP address or `host` name by which apps know it as a peer; \"\" leaves that to its name")
	varFlags(cmd, &req.Vars, &req.UnsetVars, &req.PublicVars)
	cmd.RunE = a.online(func(ctx context.Context, args []string) error {
		req.MaxJobs, req.Address = ifGiven(cmd, "max-jobs", maxJobs), ifGiven(cmd, "address", address)
		return a.setNode(ctx, args[0], req)
	})
	return cmd
}

func (a *app) nodeCordonCommand(verb, short string, cordoned bool) *cobra.Command {
	return &cobra.Command{
		Use: verb + " NAME", Short: short, Example: "  deployctl node " + verb + " web-1", Args: cobra.ExactArgs(1),
		RunE: a.online(func(ctx context.Context, args []string) error {
			return a.setNode(ctx, args[0], &deployv1.SetNodeRequest{Cordoned: &cordoned})
		}),
	}
}

func (a *app) nodeRemoveCommand() *cobra.Command {
	req := new(deployv1.RemoveNodeRequest)
	cmd := &cobra.Command{
		Use:     "remove NAME",
		Short:   "Revoke a node's certificate and close its link, for good",
		Example: "  deployctl node remove web-1",
		Args:    cobra.ExactArgs(1),
		RunE: a.online(func(ctx context.Context, args []string) error {
			req.Org, req.Name = a.org, args[0]
			res, err := a.api.Fleet.RemoveNode(ctx, req)
			if err != nil {
				return err
			}
			return a.result(res, func() {
				a.out.linef("Removed %s. Its name is free again. The host can still read the secrets of what it ran.", args[0])
				if running := text.List(res.GetProjects()); running != "" {
					a.out.line(caution.f("It may still run %s.", running))
				}
			})
		}),
	}
	cmd.Flags().BoolVar(&req.Force, "force", false, "remove it even if projects may still run there")
	return cmd
}

func (a *app) listNodes(ctx context.Context, req *deployv1.ListNodesRequest) ([]*deployv1.Node, error) {
	nodes, _, err := client.Gather(0, (*deployv1.ListNodesResponse).GetNodes, func(token string) (*deployv1.ListNodesResponse, error) {
		req.Org, req.PageToken = a.org, token
		return a.api.Fleet.ListNodes(ctx, req)
	})
	return nodes, err
}
