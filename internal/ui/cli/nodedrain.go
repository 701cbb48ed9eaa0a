package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/countersign-deploy/countersign/internal/api/present"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func (a *app) nodeDrainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "drain NAME",
		Short: "Propose one train that moves or stops all that runs on a node",
		Long: `Propose one train that moves or stops all that runs on a node. Nothing changes until
the train is approved. It then cordons the node. An app with replicas gets another node
first, and any other stops there. Each keeps the commit, images, version and vars that
it runs now, and no placement is changed. A stateful app is named, and left for you.

To put the apps back, roll the train back.`,
		Example: `  deployctl node drain web-1 -m "new disks" --wait`,
	}
	return a.proposing(cmd, func(ctx context.Context, ask asking) error {
		node := ask.args[0]
		res, err := a.api.Trains.DrainNode(ctx, &deployv1.DrainNodeRequest{
			Org: a.org, Node: node, Message: ask.message, Ticket: ask.ticket, At: ask.at, Exception: ask.exception,
		})
		if err != nil {
			return err
		}
		if res.GetTrain() != nil {
			return a.presentNewTrain(ctx, res.GetTrain().GetId(), ask.wait)
		}
		return a.result(res, func() {
			a.out.linef("Nothing runs on %[1]s, so there is no train. To keep it empty, an admin runs: deployctl node cordon %[1]s", node)
		})
	})
}

// drain prints what a drain does to its node. It prints nothing for any other train.
func (p *printer) drain(t *deployv1.Train) {
	label := "Drain"
	for _, line := range present.DrainApps(t) {
		p.field(label, said(line))
		label = ""
	}
	p.drainedNode(t)
}

func (p *printer) drainedNode(t *deployv1.Train) {
	if cordon := present.DrainCordon(t); cordon != "" {
		p.field("Node", normal.of(cordon))
	}
	if remaining := present.DrainRemaining(t); remaining != "" {
		p.field("Not empty", caution.of(remaining))
	}
}
