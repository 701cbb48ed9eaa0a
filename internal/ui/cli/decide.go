package cli

import (
	"bufio"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/ui/signing"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func (a *app) approveCommand() *cobra.Command {
	req := new(deployv1.ApproveRequest)
	var wait waiting
	sign := signFlags{occasion: signing.WithVote}
	cmd := &cobra.Command{
		Use:   "approve ID",
		Short: "Approve the digest of a proposal or a train",
		Long: "Approve the digest of a proposal or a train. On a terminal this shows the change and asks. Elsewhere it needs --digest.\n" +
			"A vote on a train counts on each member that you may approve.\n\n" + signingHelp,
		Example: `  deployctl approve p-4k7mzq2xwd --wait
  deployctl approve p-4k7mzq2xwd --digest "$DIGEST"
  deployctl approve p-4k7mzq2xwd --key ~/.ssh/id_ed25519`,
		Args: cobra.ExactArgs(1),
		RunE: a.online(func(ctx context.Context, args []string) (err error) {
			if req.Id = args[0]; id.IsTrain(req.GetId()) {
				return a.approveTrain(ctx, req, sign, wait)
			}
			if sign.keyFile != "" {
				req.Digest, req.Signature, err = a.countersign(ctx, req.GetId(), req.GetDigest(), sign)
			} else if req.GetDigest() == "" {
				req.Digest, err = a.confirm(ctx, req.GetId())
			}
			if err != nil {
				return err
			}
			res, err := a.api.Proposals.Approve(ctx, req)
			if err != nil {
				return err
			}
			p := res.GetProposal()
			return a.conclude(ctx, p, wait, func() {
				a.out.linef("Approved %s: %s.", p.GetId(), present.Approvals(p, a.proc.Now()))
				a.out.trustCautions(p)
				if !wait.wanted || len(present.Unsigned(p, a.proc.Now())) > 0 {
					a.out.nextStep(p)
				}
			})
		}),
	}
	cmd.Flags().StringVar(&req.Digest, "digest", "", "the digest that you reviewed")
	messageFlag(cmd, &req.Message, "a comment for the receipt")
	sign.flags(cmd)
	wait.flags(cmd)
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if sign.keyFile == "" && slices.ContainsFunc([]string{"key", "ttl", "trust-file"}, cmd.Flags().Changed) {
			return fault.New(fault.InvalidArgument, "to sign, --key must name a file")
		}
		return nil
	}
	return cmd
}

// confirm shows a proposal and asks. It returns the digest of what it showed.
func (a *app) confirm(ctx context.Context, proposal string) (string, error) {
	if err := a.needTerminal("show " + proposal); err != nil {
		return "", err
	}
	res, err := a.api.Proposals.GetProposal(ctx, &deployv1.GetProposalRequest{Id: proposal})
	if err != nil {
		return "", err
	}
	me, err := a.api.Access.WhoAmI(ctx, new(deployv1.WhoAmIRequest))
	if err != nil {
		return "", err
	}
	p := res.GetProposal()
	shown := string(digest.Of(p.GetRevision()))
	// Nobody should read a whole diff only to be refused. The server says why, and records it.
	barred := p.GetReason() != "" && p.GetState() != deployv1.ProposalState_PROPOSAL_STATE_APPROVED
	if me.GetUser() == p.GetRequester() || barred || p.GetTrainId() != "" {
		return shown, nil
	}
	if !slices.ContainsFunc(me.GetGrants(), func(g *deployv1.Grant) bool { return g.GetRole() == deployv1.Role_ROLE_APPROVER }) {
		return "", fault.New(fault.PermissionDenied, "%s lacks the approver role", me.GetUser()).
			WithHint("An admin gives it with: deployctl grant add %s approver --project %s", me.GetUser(), p.GetProject())
	}
	a.progress.proposal(p, false)
	if a.agrees(ctx, fmt.Sprintf("Approve %s as %s?", digest.Digest(shown).Short(), me.GetUser())) {
		return shown, nil
	}
	return "", notApproved(proposal)
}

func notApproved(which string) error {
	return fault.New(fault.Declined, "you did not approve, and %s is as it was", which).
		WithHint("To turn it down for everyone, run: deployctl reject %s -m WHY", which)
}

func (a *app) needTerminal(toRead string) error {
	if a.proc.CanAsk() {
		return nil
	}
	return fault.New(fault.InvalidArgument, "there is no terminal to ask on, so --digest must say what you reviewed").
		WithHint("Read the change, and its digest, with: deployctl %s", toRead)
}

func (a *app) agrees(ctx context.Context, question string) bool {
	fmt.Fprintf(a.progress.w, "\n%s", a.progress.render(strong.of(question+" [y/N] ")))
	answered := make(chan string, 1)
	go func() {
		answer, _ := bufio.NewReader(a.proc.Stdin).ReadString('\n')
		answered <- strings.ToLower(strings.TrimSpace(answer))
	}()
	select {
	case answer := <-answered:
		return slices.Contains([]string{"y", "yes"}, answer)
	case <-ctx.Done():
		a.progress.line()
		return false
	}
}

func (a *app) rejectCommand() *cobra.Command {
	req := new(deployv1.RejectRequest)
	cmd := &cobra.Command{
		Use:     "reject ID -m WHY",
		Short:   "Turn a proposal or a train down; one rejection ends it",
		Example: `  deployctl reject p-4k7mzq2xwd -m "the migration locks the orders table"`,
		Args:    cobra.ExactArgs(1),
		RunE: a.online(func(ctx context.Context, args []string) error {
			if req.Id = args[0]; id.IsTrain(req.GetId()) {
				return a.steerTrain(ctx, req.GetId(), req.GetMessage(), a.rejectTrain, waiting{}, false)
			}
			res, err := a.api.Proposals.Reject(ctx, req)
			if err != nil {
				return err
			}
			return a.result(res.GetProposal(), func() { a.out.linef("Rejected %s.", req.GetId()) })
		}),
	}
	messageFlag(cmd, &req.Message, "why (required)")
	return cmd
}

func (a *app) withdrawCommand() *cobra.Command {
	req := new(deployv1.WithdrawRequest)
	cmd := &cobra.Command{
		Use:     "withdraw ID",
		Short:   "Take back your proposal or train",
		Example: "  deployctl withdraw p-4k7mzq2xwd",
		Args:    cobra.ExactArgs(1),
		RunE: a.online(func(ctx context.Context, args []string) error {
			if req.Id = args[0]; id.IsTrain(req.GetId()) {
				return a.steerTrain(ctx, req.GetId(), req.GetMessage(), a.withdrawTrain, waiting{}, false)
			}
			res, err := a.api.Proposals.Withdraw(ctx, req)
			if err != nil {
				return err
			}
			return a.result(res.GetProposal(), func() { a.out.linef("Withdrew %s.", req.GetId()) })
		}),
	}
	messageFlag(cmd, &req.Message, "why")
	return cmd
}

func (a *app) cancelCommand() *cobra.Command {
	req := new(deployv1.CancelRequest)
	cmd := &cobra.Command{
		Use:     "cancel ID",
		Short:   "Stop a rollout, or a train",
		Long:    "Stop a rollout. Running tasks get SIGINT, and nodes that have not started are skipped.\nNothing is undone, and the project is free for another proposal at once.\nA change that has already failed is closed, so that nobody can retry it.\nOf a train, the remaining stages end too.\nIf a rollback has begun, the cancel is refused, unless you give --rollback.",
		Example: "  deployctl cancel p-4k7mzq2xwd",
		Args:    cobra.ExactArgs(1),
		RunE: a.online(func(ctx context.Context, args []string) error {
			if req.Id = args[0]; id.IsTrain(req.GetId()) {
				return a.cancelTrain(ctx, req.GetId(), req.GetForce(), req.GetRollback())
			}
			res, err := a.api.Proposals.Cancel(ctx, req)
			if err != nil {
				return err
			}
			return a.result(res.GetProposal(), func() {
				if res.GetProposal().GetClosedBy() != "" && present.Ended(res.GetProposal()) {
					a.out.linef(closedWords, req.GetId())
					return
				}
				if res.GetProposal().GetRollout() == nil {
					a.out.linef("Withdrew %s, which had not started.", req.GetId())
					return
				}
				if warning := present.CanceledRollback(res.GetProposal()); warning != "" {
					a.out.linef("%s", warning)
					return
				}
				a.out.linef("Asked the rollout of %[1]s to stop. See it end with: deployctl wait %[1]s", req.GetId())
			})
		}),
	}
	cmd.Flags().BoolVar(&req.Force, "force", false, "kill running tasks with SIGKILL")
	cmd.Flags().BoolVar(&req.Rollback, "rollback", false, "stop a rollback too, which leaves nodes on the change that failed")
	return cmd
}
