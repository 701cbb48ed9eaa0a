package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/ui/audit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func (a *app) auditExplainCommand() *cobra.Command {
	var against verifying
	var file string
	var partial bool
	cmd := &cobra.Command{
		Use:   "explain ID",
		Short: "Say who asked for a change or a train, who approved it under which policy, and what each node did",
		Example: `  deployctl audit explain p-4k7mzq2xwd
  deployctl audit explain tr-6hw2kq4zpd --file receipts.jsonl --key log.pub`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if against.whole = !partial; cmd.Flags().Changed("file") {
				return a.explainFromExport(against, file, args[0])
			}
			if slices.ContainsFunc([]string{"key", "checkpoint", "partial"}, cmd.Flags().Changed) {
				return fault.New(fault.InvalidArgument, "--key, --checkpoint and --partial go with --file")
			}
			return a.online(func(ctx context.Context, args []string) error { return a.explainFromServer(ctx, args[0]) })(cmd, args)
		},
	}
	against.flags(cmd)
	cmd.Flags().StringVar(&file, "file", "", "verify this `export` and answer from it, with no server; needs --key or --checkpoint")
	cmd.Flags().BoolVar(&partial, "partial", false, "take an export that has only the hashes of some receipts")
	return cmd
}

func byNumber(a, b *deployv1.Receipt) int { return cmp.Compare(a.GetNumber(), b.GetNumber()) }

func (a *app) explainFromServer(ctx context.Context, which string) error {
	receipts, err := a.receipts(ctx, &deployv1.ReceiptFilter{ProposalId: cmp.Or(which, "-")})
	if err != nil {
		return err
	}
	for _, digest := range audit.Dispatched(receipts) {
		health, err := a.receipts(ctx, &deployv1.ReceiptFilter{Digest: digest, Kind: "health"})
		if err != nil {
			return err
		}
		receipts = append(receipts, health...)
	}
	if len(receipts) == 0 || receipts[0].GetTrainId() == "" || id.IsTrain(which) {
		return a.explain(which, receipts)
	}
	ofTrain, err := a.receipts(ctx, &deployv1.ReceiptFilter{ProposalId: receipts[0].GetTrainId(), Kind: "train,gate"})
	if err != nil {
		return err
	}
	ofTrain = slices.DeleteFunc(ofTrain, func(r *deployv1.Receipt) bool { return !audit.IsTrainsOwn(r) })
	return a.explain(which, slices.SortedFunc(slices.Values(slices.Concat(receipts, ofTrain)), byNumber))
}

// explainFromExport reads the file once, so that the answer rests on the very bytes that were verified.
func (a *app) explainFromExport(against verifying, file, which string) error {
	picked := audit.NewSelection(which)
	against.each = func(e ledger.Entry) {
		if len(e.Body) > 0 {
			picked.Add(wire.StoredReceipt(e.Number, e.Body))
		}
	}
	found, err := against.export(file)
	if err != nil {
		return err
	}
	if found.Withheld > 0 {
		a.progress.line(caution.f("The export lacks the text of %s, so this may not be all.", text.Count(found.Withheld, "receipt")))
	}
	return a.explain(which, picked.Receipts)
}

func (a *app) explain(which string, receipts []*deployv1.Receipt) error {
	switch {
	case len(receipts) == 0 && id.IsTrain(which):
		return fault.New(fault.NotFound, "no receipt that you may read is about a train %.40q", which).
			WithHint("List them with: deployctl trains")
	case len(receipts) == 0:
		return fault.New(fault.NotFound, "no receipt that you may read is about a proposal %.40q", which).
			WithHint("List them with: deployctl proposals")
	case id.IsTrain(which):
		t := audit.ExplainTrain(receipts)
		return a.resultValue(func() any { return t }, func() { a.out.trainExplanation(t) })
	}
	e := audit.Explain(receipts)
	return a.resultValue(func() any { return e }, func() { a.out.explanation(e) })
}

func outcomeOf(outcome audit.Outcome, detail string) []span {
	return []span{state(spaced(outcome)), normal.of(text.AfterState(spaced(outcome), detail))}
}

func (p *printer) asked(requester, message, ticket string) {
	p.field("Asked by", normal.of(requester))
	p.fields("Why", strings.FieldsFunc(message, func(r rune) bool { return r == '\n' }))
	p.fields("Ticket", strings.Fields(ticket))
}

func (p *printer) steps(heading string, steps []audit.Step) {
	var t table
	for _, s := range steps {
		t.add(faint.f("%d", s.Receipt), p.moment(s.Time), normal.of(actorOf(s)), normal.of(s.Summary))
	}
	if t != nil {
		p.heading("%s", heading)
		p.table("  ", t)
	}
}

func (p *printer) explanation(e audit.Explanation) {
	p.line(strong.f("Proposal %s: %s", e.Proposal, present.Titled(cmp.Or(e.Operation.Title(), e.Kind), e.Project, e.Operation != nil)))
	p.formerNames(e.Project, e.FormerNames)
	p.asked(e.Requester, e.Message, e.Ticket)
	p.operation(wire.Operation(e.Operation))
	p.field("Commit", normal.of(e.Commit))
	p.fields("Version", strings.Fields(e.Version))
	p.field("Digest", normal.of(e.Digest))
	p.field("Approved", authority(e.Change))
	var keys []string
	for _, key := range text.Keys(e.Policy) {
		keys = append(keys, key+": "+e.Policy[key])
	}
	p.fields("Policy", keys)
	p.fields("Rules met", e.Rules)
	p.fields("LOOSENED", e.Loosened)
	p.field("Outcome", outcomeOf(e.Outcome, e.Detail)...)
	p.placeInTrain(e)
	p.artifacts(e.Artifacts)
	p.steps("Decisions", e.Steps)
	var runs table
	for _, r := range e.Runs {
		word := faint.of("the server's word")
		if r.Signed {
			word = good.of("signed by the node")
		}
		runs.add(faint.f("%d", r.Receipt), p.moment(r.EndedAt), normal.of(spaced(r.Cause)), word, normal.of(r.Summary))
	}
	if runs != nil {
		p.heading("Nodes")
		p.table("  ", runs)
	}
	p.steps("Health since", e.Health)
}

func (p *printer) trainExplanation(t audit.Train) {
	p.line(strong.f("Train %s", t.ID))
	p.asked(t.Requester, t.Message, t.Ticket)
	p.fields("Digest", strings.Fields(t.Digest))
	p.field("Outcome", outcomeOf(t.Outcome, t.Detail)...)
	if t.Outcome == audit.Unknown {
		p.field("PARTIAL", caution.of("the train's own receipts need a role on the whole org, and it may have more members"))
	}
	members := newTable("STAGE", "PROJECT", "COMMIT", "PROPOSAL", "APPROVED BY", "OUTCOME")
	for _, m := range t.Members {
		members.add(normal.of(stageNumber(m)), normal.of(m.Project), normal.of(text.Versioned(m.Version, m.Commit)),
			normal.of(m.Proposal), authority(m.Change), state(spaced(m.Outcome)))
	}
	p.line()
	p.table("  ", members)
	p.steps("Decisions", t.Steps)
	for _, m := range t.Members {
		p.trainHeading("Stage " + stageNumber(m) + ": " + m.Project)
		p.explanation(m.Explanation)
	}
}

func stageNumber(m audit.Member) string {
	if m.Stage == 0 {
		return "?"
	}
	return fmt.Sprint(m.Stage)
}

func (p *printer) placeInTrain(e audit.Explanation) {
	if e.Place == nil {
		p.fields("Train", strings.Fields(e.Train))
		return
	}
	lead := normal.f("stage %d of %d in %s, whose outcome is ", e.Place.Stage, e.Place.Stages, e.Train)
	p.field("Train", append([]span{lead}, outcomeOf(e.Place.Outcome, e.Place.Detail)...)...)
}
