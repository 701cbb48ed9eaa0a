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
go into a public pull request. A failure is then told by its reason alone.

With --comment, the server also posts that Markdown on the pull request, through the
project's forge. A pull request from a fork gets its comment in no other way.`,
		Example: `  deployctl plan shop --ref refs/pull/7/head
  deployctl plan shop --ref refs/pull/7/head --version 1.4.2 -o markdown
  deployctl plan shop --ref refs/pull/7/head --comment`,
		Args:        cobra.ExactArgs(1),
		Annotations: map[string]string{string(formatMarkdown): "yes"},
	}
	req := new(deployv1.PlanRequest)
	intent := intentFlags(cmd, &req.PublicVars)
	comment := cmd.Flags().Bool("comment", false, "have the server post the plan on the pull request that --ref names")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		req.Intent = intent()
		req.Intent.Project = args[0]
		if *comment {
			return a.online(func(ctx context.Context, _ []string) error { return a.planAndComment(ctx, req) })(cmd, args)
		}
		var plan *deployv1.Plan
		err := a.online(func(ctx context.Context, _ []string) error {
			req.Intent.Org = a.org
			res, err := a.api.Plans.Plan(ctx, req)
			plan = res.GetPlan()
			return err
		})(cmd, args)
		return a.showPlan(req.GetIntent(), plan, err)
	}
	return cmd
}

func (a *app) planRollback(ctx context.Context, req *deployv1.PlanRollbackRequest) error {
	res, err := a.api.Plans.PlanRollback(ctx, req)
	if err != nil {
		return err
	}
	return a.result(res, func() {
		a.out.plan(res.GetPlan())
		a.out.linef("To propose it, put --to %s in place of --plan.", res.GetTo())
	})
}

// showPlan takes a plan, or the failure to get one.
func (a *app) showPlan(intent *deployv1.ReconcileIntent, plan *deployv1.Plan, failure error) error {
	if a.format == formatMarkdown {
		outcome := planmd.Outcome{Intent: intent, Plan: plan, OfPullRequest: pullRequestRef.MatchString(intent.GetRef())}
		return a.planMarkdown(outcome, failure)
	}
	if failure != nil {
		return failure
	}
	return a.result(plan, func() { a.out.plan(plan) })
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
