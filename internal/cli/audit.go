package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/countersign-deploy/countersign/internal/fault"
	"github.com/countersign-deploy/countersign/internal/text"
	"github.com/countersign-deploy/countersign/internal/wake"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func (a *app) auditCommand() *cobra.Command {
	return group("audit", "Read and verify the receipt log", a.auditListCommand(), a.auditVerifyCommand())
}

func (a *app) auditListCommand() *cobra.Command {
	filter := new(deployv1.ReceiptFilter)
	var since string
	var limit int
	var follow bool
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
			if follow {
				return a.followReceipts(ctx, filter, receipts)
			}
			defer a.noteMore(more, "receipts")
			return results(a, receipts, func() { a.out.list(receiptTable(receipts), "No receipts match.") })
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&filter.Project, "project", "", "only this project's")
	flags.StringVar(&filter.ProposalId, "proposal", "", "only this proposal's")
	flags.StringVar(&filter.Actor, "actor", "", "only what this user did")
	flags.StringVar(&filter.Node, "node", "", "only this node's")
	flags.StringVar(&filter.Kind, "kind", "", "only these kinds, such as run.failed, or all of a sort, such as proposal,node")
	flags.StringVar(&filter.RunId, "run", "", "only this run's")
	flags.StringVar(&filter.Pool, "pool", "", "only those of this pool, its tokens, its nodes and their runs")
	flags.BoolVarP(&follow, "follow", "f", false, "go on printing them as they come; in JSON, one on each line")
	flags.StringVar(&since, "since", "", "only from this time on: 24h, 7d, 2026-01-31 (local time) or RFC 3339")
	flags.IntVar(&limit, "limit", 1000, "show only the latest this many; 0 shows all")
	return cmd
}

// followReceipts prints receipts as they come. It goes on from the last one after a break, so it skips and repeats none.
func (a *app) followReceipts(ctx context.Context, filter *deployv1.ReceiptFilter, earlier []*deployv1.Receipt) error {
	req := &deployv1.WatchRequest{Filter: filter}
	show := func(r *deployv1.Receipt) {
		if req.After = r.GetNumber(); a.format == formatJSON {
			_ = a.out.json(plain(r.ProtoReflect()), false)
		} else {
			a.out.table("", aligned(receiptTable([]*deployv1.Receipt{r})[1]))
		}
	}
	if a.format == formatText {
		a.out.table("", aligned(receiptTable(nil)[0]))
	}
	for _, r := range earlier {
		show(r)
	}
	for lastAnswer, away := time.Now(), false; ; {
		// A stream says nothing until there is a receipt, so it cannot tell whether the server is there.
		_, err := a.api.Access.WhoAmI(ctx, new(deployv1.WhoAmIRequest))
		if err == nil {
			err = a.api.Explain(a.watch(ctx, req, show))
			lastAnswer, away = time.Now(), false
		} else if !away && ctx.Err() == nil {
			away = true
			a.progress.linef("The server does not answer; trying again")
		}
		if !wake.Wait(ctx, nil, time.Second) {
			return nil
		} else if err != nil && (fault.From(err).Cause.ExitCode() != 1 || time.Since(lastAnswer) > outagePatience) {
			return err
		}
	}
}

func (a *app) watch(ctx context.Context, req *deployv1.WatchRequest, each func(*deployv1.Receipt)) error {
	stream, err := a.api.Audit.Watch(ctx, req)
	if err != nil {
		return err
	}
	defer stream.Close()
	for stream.Receive() {
		req.After = stream.Msg().GetReceipt().GetNumber()
		each(stream.Msg().GetReceipt())
	}
	return stream.Err()
}

// aligned pads a row of receipts to widths that most fit, since those to come are not known.
func aligned(row []span) table {
	for i, width := range []int{6, 23, 20, 17, 12, 12} {
		row[i].text = fmt.Sprintf("%-*s", width, row[i].text)
	}
	return table{row}
}

func parseSince(value string, now time.Time) (*timestamppb.Timestamp, error) {
	if value == "" {
		return nil, nil
	}
	if d, err := text.ParseDuration(value); err == nil && d >= 0 {
		return timestamppb.New(now.Add(-d)), nil
	}
	if t, ok := parseTime(value, now.Location()); ok {
		return timestamppb.New(t), nil
	}
	return nil, fault.New(fault.InvalidArgument, "--since %q is not a time: write 24h, 7d, 2026-01-31 or 2026-01-31T09:00:00Z", value)
}

func parseTime(value string, zone *time.Location) (time.Time, bool) {
	for _, layout := range []string{time.RFC3339, time.DateOnly, time.DateTime, "2006-01-02 15:04"} {
		if t, err := time.ParseInLocation(layout, value, zone); err == nil {
			return t, true
		}
	}
	return time.Time{}, false
}

func receiptTable(receipts []*deployv1.Receipt) table {
	t := newTable("NO.", "TIME", "KIND", "ACTOR", "PROJECT", "PROPOSAL", "WHAT")
	for _, r := range receipts {
		t.add(normal.f("%d", r.GetNumber()), normal.of(clock(r.GetTime())), normal.of(r.GetKind()), normal.of(strings.TrimSuffix(r.GetActor()+" via "+r.GetVia(), " via ")),
			normal.of(cmp.Or(r.GetProject(), "-")), normal.of(cmp.Or(r.GetProposalId(), "-")), normal.of(r.GetSummary()))
	}
	return t
}
