package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/countersign-deploy/countersign/internal/api/client"
	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/wake"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func (a *app) auditCommand() *cobra.Command {
	return group("audit", "Read and verify the receipt log",
		a.auditListCommand(), a.auditExplainCommand(), a.auditAtCommand(), a.auditAccessCommand(), a.auditReportCommand(),
		a.auditVerifyCommand(), a.auditExportCommand(), a.auditEvidenceCommand(), a.auditImportCommand())
}

// period has the flags that bound a search in time.
type period struct{ since, until string }

func (p *period) flags(cmd *cobra.Command, defaultSince string) {
	cmd.Flags().StringVar(&p.since, "since", defaultSince, "from this `time` on: "+present.TimeForms)
	cmd.Flags().StringVar(&p.until, "until", "", "up to this `time`; a date alone includes that day")
}

// read returns nil for a bound that is not given.
func (p period) read(now time.Time) (since, until *timestamppb.Timestamp, err error) {
	var from, to time.Time
	if p.since != "" {
		from, err = present.ParsePast("--since", p.since, now)
		since = timestamppb.New(from)
	}
	if p.until == "" || err != nil {
		return since, nil, err
	}
	to, err = present.ParseUntil("--until", p.until, now)
	if err == nil && !to.After(from) {
		err = fault.New(fault.InvalidArgument, "--until is not after --since, which is %s", timestamp(since, now))
	}
	return since, timestamppb.New(to), err
}

func (a *app) auditListCommand() *cobra.Command {
	req := &deployv1.ListReceiptsRequest{Filter: new(deployv1.ReceiptFilter), PageSize: pageSize}
	var during period
	var limit int
	var follow bool
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List receipts, oldest first",
		Example: `  deployctl audit list --project shop --since 24h
  deployctl audit list --kind gate.refused -o csv --limit 0
  deployctl audit list --after 5000 -o jsonl --follow`,
		Args:        cobra.NoArgs,
		Annotations: map[string]string{string(formatLines): "yes", string(formatCSV): "yes"},
	}
	filter, flags := req.GetFilter(), cmd.Flags()
	cmd.RunE = a.online(func(ctx context.Context, _ []string) (err error) {
		filter.Org = a.org
		if filter.Since, filter.Until, err = during.read(a.proc.Now()); err != nil {
			return err
		}
		if err := a.needProject(ctx, filter.GetProject()); err != nil {
			return err
		}
		if req.GetAfter() < 0 {
			return fault.New(fault.InvalidArgument, "--after cannot be negative")
		}
		a.warnOfUnseen(ctx, filter)
		if flags.Changed("after") && follow {
			limit = 0
		}
		req.NewestFirst = limit > 0 && !flags.Changed("after")
		return a.listReceipts(ctx, req, limit, follow)
	})
	flags.StringVar(&filter.Project, "project", "", "only this project's")
	flags.StringVar(&filter.ProposalId, "proposal", "", "only this proposal's, or this train's and its members'")
	flags.StringVar(&filter.Actor, "actor", "", "only what this user did")
	flags.StringVar(&filter.Node, "node", "", "only this node's")
	flags.StringVar(&filter.Kind, "kind", "", "only these kinds, such as run.failed, or all of a sort, such as proposal,node")
	flags.StringVar(&filter.Digest, "digest", "", "only this revision's; 7 hex digits will do")
	flags.StringVar(&filter.Commit, "commit", "", "only this commit's; 7 hex digits will do")
	flags.StringVar(&filter.Version, "version", "", "only this version's")
	flags.StringVar(&filter.RunId, "run", "", "only this run's")
	flags.StringVar(&filter.Pool, "pool", "", "only those of this pool, its tokens, its nodes and their runs")
	flags.BoolVarP(&follow, "follow", "f", false, "go on printing them as they come; in JSON, one on each line")
	during.flags(cmd, "")
	flags.Int64Var(&req.After, "after", 0, "page forward from this receipt `number`; 0 starts at the first")
	limitFlag(cmd, &limit, 1000, "show only this `many`: the latest, or the first after --after")
	cmd.MarkFlagsMutuallyExclusive("follow", "until")
	return cmd
}

// warnOfUnseen keeps a typo from reading as a clean result. It is no error: a user may just have done nothing.
func (a *app) warnOfUnseen(ctx context.Context, f *deployv1.ReceiptFilter) {
	terms, _ := a.api.Unmatched(ctx, f) // the search itself reports what is wrong with the filter
	for _, term := range terms {
		a.progress.line(caution.f("No receipt that you may read has ever had %q there. Check its spelling.", term.Value))
	}
}

// listReceipts prints each page as it comes, where the format and the order let it.
func (a *app) listReceipts(ctx context.Context, req *deployv1.ListReceiptsRequest, limit int, follow bool) error {
	streams, last := follow || a.format == formatLines || a.format == formatCSV, req.GetAfter()
	begin := sync.OnceFunc(a.beginReceipts)
	show := func(receipts ...*deployv1.Receipt) {
		begin()
		for _, r := range receipts {
			a.showReceipt(r)
			last = r.GetNumber()
		}
	}
	receipts, more, err := client.Gather(limit, (*deployv1.ListReceiptsResponse).GetReceipts, func(token string) (*deployv1.ListReceiptsResponse, error) {
		req.PageToken = token
		res, err := a.api.Audit.ListReceipts(ctx, req)
		if err == nil && streams && limit == 0 {
			show(res.GetReceipts()...)
			res.Receipts = nil
		}
		return res, err
	})
	if err != nil {
		return err
	}
	if req.GetNewestFirst() {
		slices.Reverse(receipts)
		defer a.noteMore(more && !follow, "receipts")
	} else if more {
		defer a.progress.line(faint.f("There are more. Go on with --after %d.", receipts[len(receipts)-1].GetNumber()))
	}
	if !streams {
		return results(a, receipts, func() { a.out.list(a.out.receiptTable(receipts), "No receipts match.") })
	}
	if show(receipts...); !follow {
		return nil
	}
	return a.followReceipts(ctx, &deployv1.WatchRequest{Filter: req.GetFilter(), After: last})
}

func (a *app) beginReceipts() {
	switch a.format {
	case formatText:
		a.out.table("", aligned(a.out.receiptTable(nil)[0]))
	case formatCSV:
		_ = a.out.csv(present.ReceiptColumns...)
	}
}

func (a *app) showReceipt(r *deployv1.Receipt) {
	switch a.format {
	case formatText:
		a.out.table("", aligned(a.out.receiptTable([]*deployv1.Receipt{r})[1]))
	case formatCSV:
		_ = a.out.csv(present.ReceiptCells(r)...)
	default:
		_ = a.out.json(present.Plain(r.ProtoReflect()), false)
	}
}

// followReceipts prints receipts as they come. It goes on from the last one after a break, so it skips and repeats none.
func (a *app) followReceipts(ctx context.Context, req *deployv1.WatchRequest) error {
	for lastAnswer, away := a.proc.Now(), false; ; {
		// A stream says nothing until there is a receipt, so it cannot tell whether the server is there.
		_, err := a.api.Access.WhoAmI(ctx, new(deployv1.WhoAmIRequest))
		if err == nil {
			err = a.api.Explain(a.watch(ctx, req, a.showReceipt))
			lastAnswer, away = a.proc.Now(), false
		} else if !away && ctx.Err() == nil {
			away = true
			a.progress.linef("The server does not answer; trying again")
		}
		if !wake.Wait(ctx, nil, time.Second) {
			return ctx.Err()
		}
		if err != nil && (fault.From(err).Cause.ExitCode() != 1 || a.proc.Now().Sub(lastAnswer) > outagePatience) {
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

func (p *printer) receiptTable(receipts []*deployv1.Receipt) table {
	t := newTable("NO.", "TIME", "KIND", "ACTOR", "PROJECT", "PROPOSAL", "WHAT")
	for _, r := range receipts {
		t.add(normal.f("%d", r.GetNumber()), normal.of(p.timestamp(r.GetTime())), normal.of(r.GetKind()),
			normal.of(present.Actor(r.GetActor(), r.GetVia())),
			normal.of(cmp.Or(r.GetProject(), "-")), normal.of(cmp.Or(r.GetProposalId(), r.GetTrainId(), "-")), normal.of(r.GetSummary()))
	}
	return t
}
