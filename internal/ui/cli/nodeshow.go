package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/text"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func (a *app) nodeShowCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "show NAME",
		Short:   "Show a node, and what runs on it",
		Example: "  deployctl node show web-1",
		Args:    cobra.ExactArgs(1),
		RunE: a.online(func(ctx context.Context, args []string) error {
			res, err := a.api.Fleet.GetNode(ctx, &deployv1.GetNodeRequest{Org: a.org, Name: args[0]})
			if err != nil {
				return err
			}
			return a.result(res, func() { a.out.node(res.GetNode(), res.GetInstances()) })
		}),
	}
}

func (p *printer) node(n *deployv1.Node, instances []*deployv1.Instance) {
	facts := n.GetFacts()
	p.line(strong.f("Node %s: ", n.GetName()), state(wire.Word(n.GetState())))
	p.field("Pool", normal.of(n.GetPool()))
	if n.GetPeerAddress() != "" {
		p.field("Address", normal.of(n.GetPeerAddress()))
	} else {
		p.field("Address", faint.of("not set, so peers know it by its name"))
	}
	if n.GetLastPingAt() != nil {
		p.field("Agent", normal.f("%s at %s, last heard %s", n.GetVersion(), n.GetAddress(),
			present.Distance(n.GetLastPingAt(), p.now())))
		p.field("System", normal.f("%s %s %s", facts["distro"], facts["distro_version"], facts["arch"]))
	}
	if len(n.GetLabels()) > 0 {
		p.field("Labels", normal.of(text.Pairs(n.GetLabels())))
	}
	for _, note := range present.NodeNotes(n, p.now()) {
		p.line(caution.of("! " + note))
	}
	p.line()
	if len(instances) == 0 {
		p.linef("No project that you may see is on this node.")
		return
	}
	p.instances("PROJECT", (*deployv1.Instance).GetProject, instances)
}
