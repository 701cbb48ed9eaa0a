package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/countersign-deploy/countersign/internal/api/planmd"
	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func (a *app) planCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plan PROJECT",
		Short: "Show what a ref would deploy, and propose nothing",
		Long: `Show what prepare would propose, also for a ref that the project may not deploy.
Nothing is stored, no secret is opened, and nobody is notified.

With -o markdown it prints only names, counts and a link to the console, which can
go into a public pull request. A failure is then told by its reason alone.`,
		Example: `  deployctl plan shop --ref refs/pull/7/head
  deployctl plan shop --ref refs/pull/7/head --version 1.4.2 -o markdown`,
		Args:        cobra.ExactArgs(1),
		Annotations: map[string]string{string(formatMarkdown): "yes"},
	}
	req := new(deployv1.PlanRequest)
	intent := intentFlags(cmd, &req.PublicVars)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		req.Intent = intent()
		req.Intent.Project = args[0]
		var plan *deployv1.Plan
		err := a.online(func(ctx context.Context, _ []string) error {
			req.Intent.Org = a.org
			res, err := a.api.Plans.Plan(ctx, req)
			plan = res.GetPlan()
			return err
		})(cmd, args)
		if a.format == formatMarkdown {
			return a.planMarkdown(planmd.Outcome{Intent: req.GetIntent(), Plan: plan}, err)
		}
		if err != nil {
			return err
		}
		return a.result(plan, func() { a.out.plan(plan) })
	}
	return cmd
}

// planMarkdown also keeps the text of a failure off standard error, since a CI job's log may be as public as its pull
// request. Only a failure to get as far as the app is told in full.
func (a *app) planMarkdown(outcome planmd.Outcome, failure error) error {
	var consoleURL string
	if a.api != nil {
		consoleURL = a.api.Server()
	}
	if failure != nil {
		outcome.Failure = fault.From(failure).Cause
	}
	for line := range strings.Lines(planmd.Render(consoleURL, outcome)) {
		a.out.linef("%s", strings.TrimSuffix(line, "\n"))
	}
	class := outcome.Failure.Class()
	if failure == nil || a.api == nil || outcome.Failure == fault.ServerUnreachable ||
		class == fault.ClassSignedOut || class == fault.ClassForbidden {
		return failure
	}
	return fault.New(outcome.Failure, "there is no plan").
		WithHint("The cause may quote files or vars. To read it, follow the link, or leave out -o markdown.")
}

func (p *printer) plan(plan *deployv1.Plan) {
	prop := present.AsProposal(plan)
	p.line(strong.f("Plan: %s %s", wire.Word(prop.GetKind()), prop.GetProject()))
	p.source(prop)
	p.unpaged = true
	p.review(plan.GetReview(), prop)
	p.line()
	if cut := present.Cut(plan.GetReview()); cut != "" {
		p.field("CUT", caution.of(cut))
	}
	p.freshData(plan.GetIntent().GetFreshData())
	if plan.GetDigest() != "" {
		p.field("Digest", strong.of(plan.GetDigest()))
	}
	if standing := present.Standing(plan); standing != "" {
		p.line(caution.of(standing))
	}
	p.line(faint.of("This is only a plan: nothing was stored or proposed."))
}

// rest says where the rest of what is cut can be read.
func (p *printer) rest(onPages string) string {
	if p.unpaged {
		return ": " + present.RestOfPlan
	}
	return onPages
}
