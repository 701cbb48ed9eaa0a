package cli

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/program"
	"github.com/countersign-deploy/countersign/internal/base/text"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// asking is what any proposal may be asked for with.
type asking struct {
	args            []string
	wait            waiting
	message, ticket string
	at              *timestamppb.Timestamp
	exception       deployv1.Exception
	publicVars      bool
	again           string
}

// proposing completes a command that opens a proposal, or a train, for what its arguments name.
func (a *app) proposing(cmd *cobra.Command, open func(context.Context, asking) error) *cobra.Command {
	var ask asking
	messageFlag(cmd, &ask.message, "why, for approvers and auditors")
	cmd.Flags().StringVar(&ask.ticket, "ticket", "", "the `link` to the change's ticket, or its number")
	ask.wait.flags(cmd)
	cmd.Flags().Func("at", "once approved, wait until this `time`: 2h, 22:00 or \"2026-01-31 22:00\" (local), or RFC 3339", func(value string) error {
		at, err := parseAt(value, a.proc.Now())
		ask.at = timestamppb.New(at)
		return err
	})
	breakGlass := cmd.Flags().Bool("break-glass", false, "go past approvals and freezes; needs the role of that name and -m, and is flagged for review")
	if cmd.Args == nil {
		cmd.Args = cobra.ExactArgs(1)
	}
	cmd.RunE = a.online(func(ctx context.Context, args []string) error {
		if ask.args = args; *breakGlass {
			ask.exception = deployv1.Exception_EXCEPTION_BREAK_GLASS
		}
		return open(ctx, ask)
	})
	return cmd
}

func (a *app) prepare(ctx context.Context, intent *deployv1.ReconcileIntent, ask asking) error {
	intent.Org = a.org
	res, err := a.api.Proposals.Prepare(ctx, &deployv1.PrepareRequest{
		Intent: intent, Message: ask.message, Ticket: ask.ticket, At: ask.at, Exception: ask.exception, PublicVars: ask.publicVars,
		Again: ask.again,
	})
	if err != nil {
		return err
	}
	return a.presentNew(ctx, res.GetProposal(), ask.wait)
}

func (a *app) presentNew(ctx context.Context, p *deployv1.Proposal, wait waiting) error {
	return a.conclude(ctx, p, wait, func() { a.out.proposal(p, !wait.wanted) })
}

func parseAt(value string, now time.Time) (time.Time, error) {
	if d, err := text.ParseDuration(value); err == nil {
		return now.Add(d), nil
	}
	if clock, err := time.Parse("15:04", value); err == nil {
		at := time.Date(now.Year(), now.Month(), now.Day(), clock.Hour(), clock.Minute(), 0, 0, now.Location())
		if at.Before(now) {
			at = at.AddDate(0, 0, 1)
		}
		return at, nil
	}
	if at, ok := present.ParseTime(value, now.Location()); ok {
		return at, nil
	}
	return now, errors.New("write 2h, 22:00, \"2026-01-31 22:00\" or 2026-01-31T22:00:00Z")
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
		Use:   "prepare PROJECT...",
		Args:  stagesOrAgain,
		Short: "Resolve an exact revision and propose it",
		Long: `Resolve an exact revision and propose it. No node is contacted until the proposal
has its approvals. In a project that requires none, that is at once.

Vars and placement given here carry forward to later proposals once this one is
deployed, until --unset or --unset-placement. Those of a job or a dry run do not,
and --fresh-data never does.

With no --version, an app that reads its version keeps the one that is deployed.

--again needs no PROJECT. It keeps what that proposal asked for, with its message and
its ticket, except for what you give anew. It never keeps --break-glass, --at or --fresh-data.

Several projects make a train, which is approved once and runs in stages. Each
argument is a stage, and commas join the projects that run side by side. Write
PROJECT@VERSION to give one its own version. The other flags go for every member,
but for those of a placement and --fresh-data, which a train refuses.`,
		Example: `  deployctl prepare shop -m "new checkout page"
  deployctl prepare shop --version 1.4.2
  deployctl prepare --again p-4k7mzq2xwd
  deployctl prepare shop --ref v1.4.0 --pin --var workers=8 --label tier=web --replicas 2
  deployctl prepare db api@1.4.2,worker@1.4.2 web
  deployctl prepare db-prod api-prod,worker-prod web-prod --from tr-6hw2kq4zpd`,
	}
	var public bool
	intent := intentFlags(cmd, &public)
	cmd.Flag("from").Usage += ", or in a whole train"
	again := cmd.Flags().String("again", "", "propose the stale or expired proposal or train with this `ID` anew, against what runs now")
	return a.proposing(cmd, func(ctx context.Context, ask asking) error {
		ask.publicVars, ask.again = public, *again
		return a.prepareStages(ctx, intent(), ask)
	})
}

func freshDataFlag(cmd *cobra.Command, services *[]string) {
	cmd.Flags().Var((*program.Names)(services), "fresh-data",
		"let this `service` start on empty storage in place of its data; repeatable")
}

func (a *app) stopCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "stop PROJECT",
		Short:   "Propose to stop a project on all its nodes",
		Example: `  deployctl stop shop -m "moved to the new pool"`,
	}
	forget := cmd.Flags().Bool("forget", false, "go ahead with no stop task to run: the app is forgotten, and may still run")
	return a.proposing(cmd, func(ctx context.Context, ask asking) error {
		return a.prepare(ctx, &deployv1.ReconcileIntent{Project: ask.args[0], Kind: deployv1.Kind_KIND_STOP, Forget: *forget}, ask)
	})
}

func (a *app) rollbackCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rollback PROJECT|TRAIN",
		Short: "Propose an earlier successful deploy again, from stored content",
		Long: "Propose an earlier successful deploy again, from stored content. For a train, propose\n" +
			"a new train that goes back to what ran before it, with the stages in reverse.",
		Example: `  deployctl rollback shop -m "checkout errors since the last deploy"
  deployctl rollback shop --plan
  deployctl rollback shop --to p-4k7mzq2xwd --on-call
  deployctl rollback tr-6hw2kq4zpd`,
	}
	to := cmd.Flags().String("to", "", "the proposal's `ID`, from deployctl history (default: the previous one that was not rolled back from)")
	onlyPlan := cmd.Flags().Bool("plan", false, "show what it would change, and propose nothing")
	onCall := cmd.Flags().Bool("on-call", false, "go back alone and past freezes, if the policy lets the on_call role; it is flagged for review")
	var freshData []string
	freshDataFlag(cmd, &freshData)
	a.proposing(cmd, func(ctx context.Context, ask asking) error {
		if *onCall {
			ask.exception = deployv1.Exception_EXCEPTION_ON_CALL
		}
		isTrain, err := a.namesTrain(ctx, ask.args[0])
		if err != nil {
			return err
		}
		switch {
		case isTrain && *onlyPlan:
			return fault.New(fault.InvalidArgument, "--plan takes a project, and not a train")
		case isTrain:
			return a.rollBackTrain(ctx, ask, *to, freshData)
		case *onlyPlan:
			return a.planRollback(ctx, &deployv1.PlanRollbackRequest{Org: a.org, Project: ask.args[0], To: *to, FreshData: freshData})
		}
		res, err := a.api.Proposals.Rollback(ctx, &deployv1.RollbackRequest{
			Org: a.org, Project: ask.args[0], Message: ask.message, Ticket: ask.ticket, To: *to, At: ask.at, Exception: ask.exception,
			FreshData: freshData,
		})
		if err != nil {
			return err
		}
		return a.presentNew(ctx, res.GetProposal(), ask.wait)
	})
	cmd.MarkFlagsMutuallyExclusive("on-call", "break-glass")
	cmd.MarkFlagsMutuallyExclusive("plan", "wait")
	return cmd
}
