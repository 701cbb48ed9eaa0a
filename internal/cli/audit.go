package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/countersign-deploy/countersign/internal/fault"
	"github.com/countersign-deploy/countersign/internal/id"
	"github.com/countersign-deploy/countersign/internal/ledger"
	"github.com/countersign-deploy/countersign/internal/text"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func (a *app) auditCommand() *cobra.Command {
	return group("audit", "Read and verify the receipt log", a.auditListCommand(), a.auditVerifyCommand())
}

func (a *app) auditListCommand() *cobra.Command {
	filter := new(deployv1.ReceiptFilter)
	var since string
	var limit int
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List receipts, oldest first",
		Example: "  deployctl audit list --project shop --since 24h\n  deployctl audit list --kind gate.refused",
		Args:    cobra.NoArgs,
		RunE: a.online(func(ctx context.Context, _ []string) (err error) {
			if filter.Since, err = parseSince(since, time.Now()); err != nil {
				return err
			}
			filter.Org = a.org
			if err := checkKind(filter.GetKind()); err != nil {
				return err
			}
			receipts, more, err := gather(limit, (*deployv1.ListReceiptsResponse).GetReceipts, func(token string) (*deployv1.ListReceiptsResponse, error) {
				return a.api.Audit.ListReceipts(ctx, &deployv1.ListReceiptsRequest{Filter: filter, NewestFirst: true, PageSize: pageSize, PageToken: token})
			})
			if err != nil {
				return err
			}
			// An auditor's typo must not read as a clean result.
			if len(receipts) == 0 && filter.GetProject() != "" {
				if _, err := a.api.Projects.GetProject(ctx, &deployv1.GetProjectRequest{Org: a.org, Name: filter.GetProject()}); err != nil {
					return err
				}
			}
			slices.Reverse(receipts)
			defer a.noteMore(more, "receipts")
			return results(a, receipts, func() { a.out.list(receiptTable(receipts), "No receipts match.") })
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&filter.Project, "project", "", "only this project's")
	flags.StringVar(&filter.ProposalId, "proposal", "", "only this proposal's")
	flags.StringVar(&filter.Actor, "actor", "", "only what this user did")
	flags.StringVar(&filter.Node, "node", "", "only this node's")
	flags.StringVar(&filter.Kind, "kind", "", "only this kind, such as run.failed, or all of one sort, such as run")
	flags.StringVar(&since, "since", "", "only from this time on: 24h, 7d, 2026-01-31 (local time) or RFC 3339")
	flags.IntVar(&limit, "limit", 1000, "show only the latest this many; 0 shows all")
	return cmd
}

func checkKind(kind string) error {
	known := id.Strings(ledger.Kinds)
	if kind == "" || slices.ContainsFunc(known, func(k string) bool { return k == kind || strings.HasPrefix(k, kind+".") }) {
		return nil
	}
	return fault.New(fault.InvalidArgument, "there is no kind of receipt %q%s", kind, text.Suggest(kind, known))
}

func parseSince(value string, now time.Time) (*timestamppb.Timestamp, error) {
	if value == "" {
		return nil, nil
	}
	if d, err := parseDuration(value); err == nil && d >= 0 {
		return timestamppb.New(now.Add(-d)), nil
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly, time.DateTime, "2006-01-02 15:04"} {
		if t, err := time.ParseInLocation(layout, value, now.Location()); err == nil {
			return timestamppb.New(t), nil
		}
	}
	return nil, fault.New(fault.InvalidArgument, "--since %q is not a time: write 24h, 7d, 2026-01-31 or 2026-01-31T09:00:00Z", value)
}

func receiptTable(receipts []*deployv1.Receipt) table {
	t := newTable("NO.", "TIME", "KIND", "ACTOR", "PROJECT", "PROPOSAL", "WHAT")
	for _, r := range receipts {
		t.add(normal.f("%d", r.GetNumber()), normal.of(clock(r.GetTime())), normal.of(r.GetKind()), normal.of(r.GetActor()),
			normal.of(cmp.Or(r.GetProject(), "-")), normal.of(cmp.Or(r.GetProposalId(), "-")), normal.of(r.GetSummary()))
	}
	return t
}
