package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/ui/config"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func (a *app) configCommand() *cobra.Command {
	return group("config", "Keep an org's settings as YAML", a.configApplyCommand(), &cobra.Command{
		Use:     "export",
		Short:   "Print the org's settings",
		Long:    "Print the org's projects, policy, pools, nodes, groups, grants, mappings, CI rules and webhooks as YAML.\nIt has no token or credential, and no webhook's URL or secret.",
		Example: "  deployctl config export > countersign.yaml",
		Args:    cobra.NoArgs,
		RunE: a.online(func(ctx context.Context, _ []string) error {
			org, err := a.readOrg(ctx)
			if err != nil {
				return err
			}
			written, err := config.Write(org)
			if err != nil {
				return err
			}
			if len(written) > config.MaxMiB<<20 {
				a.progress.line(caution.f("This is larger than the %d MiB that config apply takes. Split it into several files.", config.MaxMiB))
			}
			return a.resultValue(func() any { return map[string]string{"yaml": string(written)} }, func() {
				for line := range strings.Lines(string(written)) {
					a.out.linef("%s", strings.TrimSuffix(line, "\n"))
				}
			})
		}),
	})
}

func (a *app) readOrg(ctx context.Context) (org config.Org, err error) {
	settings, err := a.api.Access.GetOrg(ctx, &deployv1.GetOrgRequest{Org: a.org})
	if err != nil {
		return org, err
	}
	org.SecondAdmin = settings.GetSecondAdmin()
	if org.Grants, err = a.listGrants(ctx, ""); err != nil {
		return org, err
	}
	if org.Groups, err = a.listGroups(ctx); err != nil {
		return org, err
	}
	if org.Pools, err = a.listPools(ctx, new(deployv1.ListPoolsRequest)); err != nil {
		return org, err
	}
	if org.Projects, _, err = a.listProjects(ctx, false); err != nil {
		return org, err
	}
	if org.Nodes, err = a.listNodes(ctx, &deployv1.ListNodesRequest{PageSize: pageSize}); err != nil {
		return org, err
	}
	if org.Mappings, err = a.listMappings(ctx); err != nil {
		return org, err
	}
	if org.JobRules, err = a.listJobRules(ctx, &deployv1.ListJobRulesRequest{PageSize: pageSize}); err != nil {
		return org, err
	}
	if org.Webhooks, _, err = a.listWebhooks(ctx); fault.Is(err, fault.PermissionDenied) {
		a.progress.linef("Any webhooks are left out: only an admin of the org may list them.")
	} else if err != nil {
		return org, err
	}
	// Users belong to the installation, whose admins alone may list them.
	if org.Users, err = a.listUsers(ctx); fault.Is(err, fault.PermissionDenied) {
		return org, nil
	}
	return org, err
}

func (a *app) configApplyCommand() *cobra.Command {
	var path string
	var dryRun, yes, public, skipMissing bool
	cmd := &cobra.Command{
		Use:   "apply -f FILE",
		Short: "Show how a file differs from the org's settings, and make it so",
		Long: `Show how a file differs from the org's settings, and make it so: all of it or none.
Nothing that the file leaves out is changed or deleted. On a terminal it asks. Elsewhere it needs --yes.`,
		Example: "  deployctl config apply -f countersign.yaml\n  deployctl config apply -f countersign.yaml --dry-run",
		Args:    cobra.NoArgs,
		RunE: a.online(func(ctx context.Context, _ []string) error {
			req, err := config.Read(a.proc, path)
			if err != nil {
				return err
			}
			req.Org, req.DryRun, req.SkipMissing = a.org, true, skipMissing
			for _, node := range req.GetNodes() {
				node.PublicVars = public
			}
			for _, pool := range req.GetPools() {
				pool.PublicVars = public
			}
			for _, project := range req.GetProjects() {
				project.PublicVars = public
			}
			res, err := a.api.Config.ApplyConfig(ctx, req)
			if err != nil {
				return err
			}
			diff, count := a.out, len(res.GetChanges())
			if a.format == formatJSON {
				diff = a.progress
			}
			if diff.diff(res.GetChanges()); res.GetNeedsSecondAdmin() {
				diff.line(caution.of("This loosens the gate, so two admins must each apply it."))
			}
			for _, warning := range res.GetWarnings() {
				diff.line(caution.of("! " + warning))
			}
			if count == 0 || dryRun {
				return a.result(res, func() {
					a.out.linef("%s.", map[bool]string{true: "Nothing to change", false: "Nothing was applied"}[count == 0])
				})
			}
			if !yes && !a.proc.CanAsk() {
				return fault.New(fault.InvalidArgument, "nothing was applied, as there is no terminal to ask on").WithHint("Add --yes, or --dry-run.")
			}
			if !yes && !a.agrees(ctx, fmt.Sprintf("Apply %s?", text.Count(count, "change"))) {
				return fault.New(fault.Declined, "nothing was applied")
			}
			req.DryRun, req.Digest = false, res.GetDigest()
			if res, err = a.api.Config.ApplyConfig(ctx, req); err != nil {
				return err
			}
			return a.result(res, func() {
				a.out.linef("Applied %s.", text.Count(count, "change"))
				for _, name := range text.Keys(res.GetWebhookSecrets()) {
					a.out.linef("Webhook %s signs with this secret, which is shown only once: %s", name, res.GetWebhookSecrets()[name])
				}
			})
		}),
	}
	cmd.Flags().StringVarP(&path, "file", "f", "", "the YAML `file`; - is standard input")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "only show the diff")
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	cmd.Flags().BoolVar(&skipMissing, "skip-missing", false, "pass over nodes that have not enrolled, and new webhooks that have no URL")
	publicFlag(cmd, &public)
	_ = cmd.MarkFlagRequired("file")
	return cmd
}

// summedUp are the kinds of receipt whose summary says all that their changes do.
var summedUp = []ledger.Kind{ledger.GrantAdded, ledger.MappingChanged}

func (p *printer) diff(receipts []*deployv1.Receipt) {
	for _, r := range receipts {
		if slices.Contains(summedUp, ledger.Kind(r.GetKind())) {
			p.line(editMarks[deployv1.Edit_EDIT_ADDED], strong.of(" "+r.GetSummary()))
			continue
		}
		title, _, changed := strings.Cut(r.GetSummary(), ": changed ")
		switch {
		case strings.HasPrefix(title, "changed "):
			title, changed = "project "+r.GetProject(), true
		case r.GetNode() != "":
			title = "node " + r.GetNode()
		case ledger.Kind(r.GetKind()) == ledger.PolicyChanged && !changed && r.GetProject() != "":
			title = "project " + r.GetProject() + ": a CI rule"
		}
		mark := editMarks[deployv1.Edit_EDIT_ADDED]
		if changed {
			mark = editMarks[deployv1.Edit_EDIT_CHANGED]
		}
		p.line(mark, strong.of(" "+title))
		for _, c := range r.GetChanges() {
			if changed {
				p.linef("    %s: %s -> %s", c.GetField(), cmp.Or(c.GetBefore(), "unset"), cmp.Or(c.GetAfter(), "unset"))
			} else {
				p.linef("    %s: %s", c.GetField(), c.GetAfter())
			}
		}
	}
}
