package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/signed"
	"github.com/countersign-deploy/countersign/internal/model/trust"
	"github.com/countersign-deploy/countersign/internal/ui/signing"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

const signingHelp = `With --key, the change is drawn here, from bytes that were checked against the digest, and not by the server.
It is compared with the last revision that you signed, or that the people in --trust-file did.`

// signFlags has the flags of a command that can sign.
type signFlags struct {
	keyFile, trustFile string
	validFor           lifetime
	occasion           signing.Occasion
}

func (s *signFlags) verb() string {
	if s.occasion == signing.WithVote {
		return "Approve and sign"
	}
	return "Sign"
}

func (s *signFlags) flags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&s.keyFile, "key", "", "sign with this SSH private key `file`, or with the key in ssh-agent whose .pub file this is")
	cmd.Flags().StringVar(&s.trustFile, "trust-file", "", "your copy of the nodes' trust `file` (DEPLOY_TRUST_FILE)")
	cmd.Flags().Var(&s.validFor, "ttl", "how long nodes may first accept it (default: until the proposal expires, from one to seven days)")
}

func (a *app) signCommand() *cobra.Command {
	var sign signFlags
	var wait waiting
	var reviewed string
	var show bool
	var pages paging
	cmd := &cobra.Command{
		Use:   "sign ID --key FILE",
		Short: "Sign a proposal that you have approved, that needs fresh signatures, or whose glass you broke",
		Long: "Sign a proposal that you have approved, that needs fresh signatures, or whose glass you broke.\n" +
			"Of a train, it signs each such member, after one question.\n\n" + signingHelp,
		Example: `  deployctl sign p-4k7mzq2xwd --key ~/.ssh/id_ed25519.pub
  deployctl sign p-4k7mzq2xwd --key ~/.ssh/id_ed25519.pub --show`,
		Args: cobra.ExactArgs(1),
		RunE: a.online(func(ctx context.Context, args []string) error {
			if !show && pages.wantsMore() {
				return fault.New(fault.InvalidArgument, "--page and --file go with --show")
			}
			if id.IsTrain(args[0]) && show {
				sign.occasion = signing.Either
				return a.showTrainDraft(ctx, args[0], sign, pages)
			}
			if id.IsTrain(args[0]) {
				return a.signTrain(ctx, args[0], reviewed, sign, wait)
			}
			if show {
				d, key, err := a.draft(ctx, args[0], "", sign)
				if err != nil {
					return err
				}
				return a.showDraft(ctx, d, key, pages)
			}
			_, signature, err := a.countersign(ctx, args[0], reviewed, sign)
			if err != nil {
				return err
			}
			res, err := a.api.Proposals.Sign(ctx, &deployv1.SignRequest{Id: args[0], Signature: signature})
			if err != nil {
				return err
			}
			return a.conclude(ctx, res.GetProposal(), wait, func() {
				a.out.linef("Signed %s.", args[0])
				if a.out.signatures(res.GetProposal()); !wait.wanted && present.IsOpen(res.GetProposal()) {
					a.out.nextStep(res.GetProposal())
				}
			})
		}),
	}
	cmd.Flags().StringVar(&reviewed, "digest", "", "the digest that you reviewed")
	cmd.Flags().BoolVar(&show, "show", false, "only show what you would sign")
	pages.flags(cmd)
	sign.flags(cmd)
	wait.flags(cmd)
	_ = cmd.MarkFlagRequired("key")
	return cmd
}

// countersign returns the digest that it computed, and a signature over that. Unless one was reviewed, it shows the change and asks.
func (a *app) countersign(ctx context.Context, proposal, reviewed string, s signFlags) (string, *deployv1.SignedStatement, error) {
	if reviewed == "" {
		if err := a.needTerminal("sign " + proposal + " --show --key " + s.keyFile); err != nil {
			return "", nil, err
		}
	}
	d, key, err := a.draft(ctx, proposal, reviewed, s)
	if err != nil {
		return "", nil, err
	}
	if reviewed == "" {
		change, err := d.Draw(ctx)
		if err != nil {
			return "", nil, err
		}
		if a.progress.change(change, key); !a.agrees(ctx, fmt.Sprintf("%s %s?", s.verb(), d.Digest.Short())) {
			return "", nil, notSigned(proposal)
		}
	}
	statement, err := key.sign(d.Approval, a.proc)
	return string(d.Digest), wire.Statement(statement), err
}

func notSigned(which string) error {
	return fault.New(fault.Declined, "you did not sign, and %s is as it was", which)
}

// signer reads the key and the trust file that the flags name.
func (a *app) signer(ctx context.Context, s signFlags) (signing.Signer, *sshKey, error) {
	signer := signing.Signer{API: a.api, Occasion: s.occasion, Now: a.proc.Now}
	key, err := a.readKey(ctx, s.keyFile)
	if err != nil {
		return signer, nil, err
	}
	signer.Keys = []signed.Fingerprint{signed.FingerprintOf(key.public)}
	if s.validFor.Duration != nil {
		signer.ValidFor = new(s.validFor.AsDuration())
	}
	if file := cmp.Or(s.trustFile, a.proc.Getenv("DEPLOY_TRUST_FILE")); file != "" {
		if signer.Trusted, err = trust.Read(file); err != nil {
			return signer, nil, fault.New(fault.InvalidArgument, "%v", err)
		}
	}
	return signer, key, nil
}

func (a *app) draft(ctx context.Context, proposal, reviewed string, s signFlags) (signing.Draft, *sshKey, error) {
	signer, key, err := a.signer(ctx, s)
	if err != nil {
		return signing.Draft{}, nil, err
	}
	d, err := signer.Draft(ctx, proposal, reviewed)
	return d, key, a.explainEnded(err)
}

// explainEnded gives the reason, the exit code and the next step that any other command would.
func (a *app) explainEnded(err error) error {
	ended, hasEnded := errors.AsType[*signing.EndedError](err)
	if !hasEnded {
		return err
	}
	explained := verdict(ended.Proposal)
	if ended.Train != nil {
		explained = trainVerdict(ended.Train, a.proc.Now())
	}
	if explained == nil { // the server says that it both ended at the gate and succeeded
		return err
	}
	return explained
}

func (a *app) showDraft(ctx context.Context, d signing.Draft, key *sshKey, pages paging) error {
	c, err := d.Draw(ctx)
	if err != nil {
		return err
	}
	if pages.wantsFirst() {
		if err := a.resultValue(func() any { return jsonOfChange(c, key) }, func() { a.out.change(c, key) }); err != nil {
			return err
		}
	}
	if !pages.wantsMore() {
		return nil
	}
	return c.Rest.Pages(pages.number(), pages.file, func(page *deployv1.ReadDiffResponse) error {
		return a.showPage(page, pages, key.showCommand(c))
	})
}
