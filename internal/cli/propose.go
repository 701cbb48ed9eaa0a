package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/countersign-deploy/countersign/internal/program"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// proposing completes a command that opens a proposal for the project in its argument.
func (a *app) proposing(cmd *cobra.Command, open func(ctx context.Context, project, message string) (*deployv1.Proposal, error)) *cobra.Command {
	var message string
	var wait waiting
	messageFlag(cmd, &message, "why, for approvers and auditors")
	wait.flags(cmd)
	cmd.Args = cobra.ExactArgs(1)
	cmd.RunE = a.online(func(ctx context.Context, args []string) error {
		p, err := open(ctx, args[0], message)
		if err != nil {
			return err
		}
		return a.conclude(ctx, p, wait, func() { a.out.proposal(p, !wait.wanted) })
	})
	return cmd
}

// conclude prints what a command did to a proposal, and then follows the proposal if that was asked for.
func (a *app) conclude(ctx context.Context, p *deployv1.Proposal, wait waiting, human func()) error {
	if !wait.wanted {
		return a.result(p, human)
	}
	if a.format == formatText {
		human()
	}
	return a.follow(ctx, p, wait.timeout)
}

func (a *app) prepareCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "prepare PROJECT",
		Short: "Resolve an exact revision and propose it",
		Long: `Resolve an exact revision and propose it. No node is contacted until the proposal
has its approvals. In a project that requires none, that is at once.

Vars and placement given here carry forward to later proposals once this one is
deployed, until --unset or --unset-placement.`,
		Example: `  deployctl prepare shop -m "new checkout page"
  deployctl prepare shop --ref v1.4.0 --pin --var workers=8 --label tier=web --replicas 2`,
	}
	intent := new(deployv1.ReconcileIntent)
	flags := cmd.Flags()
	flags.StringVar(&intent.Ref, "ref", "", "branch, tag or commit (default: the project's)")
	flags.BoolVar(&intent.Pin, "pin", false, "hold this commit and these images, even if the ref or a tag moves before dispatch")
	flags.BoolVar(&intent.Current, "current", false, "take the deployed release and images again, without asking git or a registry")
	flags.BoolVar(&intent.KeepImages, "keep-images", false, "hold the running images, even if their tags have moved")
	flags.Var((*program.Pairs)(&intent.Vars), "var", "set a var; repeatable")
	flags.StringSliceVar(&intent.UnsetVars, "unset", nil, "forget a var that an earlier --var set; repeatable")
	flags.Var((*program.Names)(&intent.Tags), "tags", "run only the tasks with one of these tags")
	flags.Var((*program.Names)(&intent.SkipTags), "skip-tags", "leave out the tasks with one of these tags")
	flags.BoolVar(&intent.Rerun, "rerun", false, "run the tasks even if the nodes already run this revision")
	check := flags.Bool("check", false, "propose a dry run, in which each node reports what it would change")
	job := flags.Bool("job", false, "run the tasks once, in a folder of their own, and leave the app as it is")
	cmd.MarkFlagsMutuallyExclusive("check", "job")
	placement := placementFlags(cmd, &intent.UnsetPlacement)
	return a.proposing(cmd, func(ctx context.Context, project, message string) (*deployv1.Proposal, error) {
		intent.Org, intent.Project, intent.Placement = a.org, project, placement()
		if *check {
			intent.Kind = deployv1.Kind_KIND_CHECK
		} else if *job {
			intent.Kind = deployv1.Kind_KIND_JOB
		}
		res, err := a.api.Proposals.Prepare(ctx, &deployv1.PrepareRequest{Intent: intent, Message: message})
		return res.GetProposal(), err
	})
}

func (a *app) stopCommand() *cobra.Command {
	return a.proposing(&cobra.Command{
		Use:     "stop PROJECT",
		Short:   "Propose to stop a project on all its nodes",
		Example: `  deployctl stop shop -m "moved to the new pool"`,
	}, func(ctx context.Context, project, message string) (*deployv1.Proposal, error) {
		intent := &deployv1.ReconcileIntent{Org: a.org, Project: project, Kind: deployv1.Kind_KIND_STOP}
		res, err := a.api.Proposals.Prepare(ctx, &deployv1.PrepareRequest{Intent: intent, Message: message})
		return res.GetProposal(), err
	})
}

func (a *app) rollbackCommand() *cobra.Command {
	return a.proposing(&cobra.Command{
		Use:     "rollback PROJECT",
		Short:   "Propose the previous successful deploy again, from stored content",
		Example: `  deployctl rollback shop -m "checkout errors since the last deploy"`,
	}, func(ctx context.Context, project, message string) (*deployv1.Proposal, error) {
		res, err := a.api.Proposals.Rollback(ctx, &deployv1.RollbackRequest{Org: a.org, Project: project, Message: message})
		return res.GetProposal(), err
	})
}
