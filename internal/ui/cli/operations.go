package cli

import (
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/program"
	"github.com/countersign-deploy/countersign/internal/base/text"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// operating has the flags that run and restart share.
type operating struct {
	nodes           []string
	message, ticket string
	breakGlass      bool
	wait            waiting
}

func (o *operating) flags(cmd *cobra.Command) {
	cmd.Flags().Var((*program.Names)(&o.nodes), "node", "only on this node; repeatable")
	messageFlag(cmd, &o.message, "why, for the receipt")
	cmd.Flags().StringVar(&o.ticket, "ticket", "", "the `link` to the ticket, or its number")
	cmd.Flags().BoolVar(&o.breakGlass, "break-glass", false,
		"go past approvals and freezes, if any apply; needs the role of that name and -m, and is flagged for review")
	o.wait.flags(cmd)
	cmd.Flag("wait").Usage = "show what it prints, until it ends"
}

func (o *operating) exception() deployv1.Exception {
	if o.breakGlass {
		return deployv1.Exception_EXCEPTION_BREAK_GLASS
	}
	return deployv1.Exception_EXCEPTION_UNSPECIFIED
}

func (a *app) runCommand() *cobra.Command {
	var o operating
	var inputs map[string]string
	cmd := &cobra.Command{
		Use:   "run PROJECT [RUNBOOK]",
		Short: "Run a runbook of the installed revision, or list them",
		Long: "Run a runbook of the revision that the nodes have installed. It needs the on_call role, and no\n" +
			"approval unless the runbook asks for that. With no RUNBOOK, list them with their inputs and schedules.",
		Example: "  deployctl run shop\n  deployctl run shop backup --input table=orders --wait",
		Args:    cobra.RangeArgs(1, 2),
		RunE: a.online(func(ctx context.Context, args []string) error {
			if len(args) == 1 && (len(inputs)+len(o.nodes) > 0 || o.wait.wanted) {
				return fault.New(fault.InvalidArgument, "name the runbook to run").WithHint("List them with: deployctl run %s", args[0])
			}
			if len(args) == 1 {
				return a.listRunbooks(ctx, args[0])
			}
			res, err := a.api.Proposals.RunRunbook(ctx, &deployv1.RunRunbookRequest{
				Org: a.org, Project: args[0], Runbook: args[1], Inputs: inputs, Nodes: o.nodes,
				Message: o.message, Ticket: o.ticket, Exception: o.exception(),
			})
			if err != nil {
				return err
			}
			return a.presentNew(ctx, res.GetProposal(), o.wait)
		}),
	}
	cmd.Flags().Var((*program.Pairs)(&inputs), "input", "give the runbook an input; repeatable")
	o.flags(cmd)
	return cmd
}

func (a *app) restartCommand() *cobra.Command {
	var o operating
	var service string
	var cmd *cobra.Command
	cmd = &cobra.Command{
		Use:   "restart PROJECT",
		Short: "Restart an app's Compose services and units, in waves",
		Long: "Restart the Compose services and the units of the installed app, in the rollout's waves, with its drain\n" +
			"and health tasks. Nodes where it is unhealthy go first. It needs the on_call role, and no approval.",
		Example: "  deployctl restart shop --wait\n  deployctl restart shop --service web --node web-1 -m \"it is out of memory\"",
		Args:    cobra.ExactArgs(1),
		RunE: a.online(func(ctx context.Context, args []string) error {
			// As from a variable that is not set. It must not widen the restart to the whole app.
			if service == "" && cmd.Flags().Changed("service") {
				return fault.New(fault.InvalidArgument, "--service is empty").WithHint("Name a service, or leave the flag out to restart all.")
			}
			res, err := a.api.Proposals.Restart(ctx, &deployv1.RestartRequest{
				Org: a.org, Project: args[0], Service: service, Nodes: o.nodes,
				Message: o.message, Ticket: o.ticket, Exception: o.exception(),
			})
			if err != nil {
				return err
			}
			return a.presentNew(ctx, res.GetProposal(), o.wait)
		}),
	}
	cmd.Flags().StringVar(&service, "service", "", "only the Compose service, or the unit, of this `name`")
	o.flags(cmd)
	return cmd
}

func (a *app) listRunbooks(ctx context.Context, project string) error {
	res, err := a.api.Proposals.GetRunbooks(ctx, &deployv1.GetRunbooksRequest{Org: a.org, Project: project})
	if err != nil {
		return err
	}
	return results(a, res.GetRunbooks(), func() {
		if len(res.GetRunbooks()) == 0 {
			a.out.linef("No node has a revision of %s with runbooks. Add runbooks: to deploy.yaml, and deploy that.", project)
			return
		}
		for _, book := range res.GetRunbooks() {
			a.out.runbook(book)
			a.out.line()
		}
		a.out.step(step{"Run one with", "run " + project + " RUNBOOK [--input NAME=VALUE] --wait"})
	})
}

func (p *printer) runbook(book *deployv1.InstalledRunbook) {
	p.line(strong.of(book.GetName()), normal.of(strings.TrimSuffix(": "+book.GetDescription(), ": ")))
	reach := "one of "
	if book.GetAllNodes() {
		reach = "all of "
	}
	p.field("  Runs on", normal.of(reach+text.List(book.GetNodes())))
	if book.GetCron() != "" {
		p.field("  Schedule", normal.f("%s in %s", book.GetCron(), book.GetZone()))
	}
	var inputs, needs []string
	for _, in := range book.GetInputs() {
		inputs = append(inputs, describeInput(in))
	}
	p.fields("  Inputs", inputs)
	if book.GetNeedsApproval() {
		needs = append(needs, "the approvals of a deploy, each time")
	}
	if book.GetStopsInFreeze() {
		needs = append(needs, "a time outside every freeze")
	}
	p.fields("  Needs", needs)
}

func describeInput(in *deployv1.InstalledInput) string {
	need := "by default " + in.GetDefaultValue()
	if in.GetRequired() {
		need = "required"
	}
	return strings.TrimSuffix(in.GetName()+": "+in.GetTakes()+"; "+need+". "+in.GetDescription(), ". ")
}

// operation prints what sets a runbook's run or a restart apart from other proposals. It takes nil.
func (p *printer) operation(o *deployv1.Operation) {
	if o.GetDueAt() != nil {
		p.field("Due", normal.of(p.timestamp(o.GetDueAt())))
	}
	p.fields("Inputs", present.Inputs(o))
	p.fields("Runs from", present.Sources(o))
}

// followOperation shows an operation's output as it comes, with a line whenever it waits for something else.
// It returns the proposal as it last saw it, even with an error.
func (a *app) followOperation(ctx context.Context, first *deployv1.Proposal, how tracking[*deployv1.Proposal]) (*deployv1.Proposal, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	view, printing, printed := a.newProgress(), new(sync.Mutex), make(chan error, 1)
	go func() {
		printed <- a.newLogView("", printing).print(ctx, &deployv1.StreamLogsRequest{Id: first.GetId(), Follow: true})
	}()
	how.show = func(p *deployv1.Proposal) {
		printing.Lock()
		defer printing.Unlock()
		if isPending(p) || isPaused(p) || view.outage || (present.IsOpen(p) && p.GetDetail() != "") {
			view.logOnce(p.GetId(), view.headline(p.GetId(), status(p, view.now()), present.Ended(p)))
		}
	}
	p, err := track(ctx, a, first, view, how)
	if err != nil {
		stop()
	}
	if outputErr := <-printed; outputErr != nil && err == nil && !errors.Is(outputErr, context.Canceled) {
		view.linef("Some output is missing. See all of it with: deployctl logs %s", p.GetId())
	}
	view.logRuns("", p)
	return p, err
}

// runbookNames completes the second argument of run.
func (a *app) runbookNames(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	return a.completeInstalled(func(res *deployv1.GetRunbooksResponse) []string {
		return wordsOf(res.GetRunbooks(), func(b *deployv1.InstalledRunbook) string { return b.GetName() + "\t" + b.GetDescription() })
	})(cmd, args, typed)
}

// inputPairs completes --input with each choice of each input, or else with its name.
func (a *app) inputPairs(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	offered, directive := a.completeInstalled(func(res *deployv1.GetRunbooksResponse) (pairs []string) {
		for _, book := range res.GetRunbooks() {
			if len(args) < 2 || book.GetName() != args[1] {
				continue
			}
			for _, in := range book.GetInputs() {
				if len(in.GetChoices()) == 0 {
					pairs = append(pairs, in.GetName()+"=")
				}
				pairs = append(pairs, wordsOf(in.GetChoices(), func(choice string) string { return in.GetName() + "=" + choice })...)
			}
		}
		return pairs
	})(cmd, args, typed)
	if len(offered) == 1 && strings.HasSuffix(offered[0], "=") {
		directive |= cobra.ShellCompDirectiveNoSpace
	}
	return offered, directive
}

// completeInstalled offers something of the project that is the command's first argument.
func (a *app) completeInstalled(words func(*deployv1.GetRunbooksResponse) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		return a.completing(func(ctx context.Context) ([]string, error) {
			if len(args) == 0 {
				return nil, nil
			}
			res, err := a.api.Proposals.GetRunbooks(ctx, &deployv1.GetRunbooksRequest{Org: a.org, Project: args[0]})
			return words(res), err
		})(cmd, args, typed)
	}
}
