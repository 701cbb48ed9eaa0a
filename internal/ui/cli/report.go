package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/ui/audit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

const (
	reportKinds = audit.FigureKinds + ",proposal,project.changed," + widerKinds
	// widerKinds can bear on a project without naming it.
	widerKinds = "policy.changed,org.changed,token.replaced,log"
	// longestWait is how long before its dispatch a change is looked for among the signatures.
	longestWait = 100 * 24 * time.Hour
)

func (a *app) auditReportCommand() *cobra.Command {
	var during period
	var project string
	cmd := &cobra.Command{
		Use:         "report",
		Short:       "List every change of a period, exceptions first, with the four delivery figures",
		Example:     "  deployctl audit report --since 2026-01-01 --until 2026-03-31\n  deployctl audit report --since 90d --project shop -o csv",
		Args:        cobra.NoArgs,
		Annotations: map[string]string{string(formatCSV): "yes"},
		RunE: a.online(func(ctx context.Context, _ []string) error {
			now := a.proc.Now()
			since, until, err := during.read(now)
			if err != nil {
				return err
			}
			if project == "" {
				err = a.needWholeOrg(ctx)
			} else {
				err = a.needProject(ctx, project)
			}
			if err != nil {
				return err
			}
			if until == nil || until.AsTime().After(now) {
				until = timestamppb.New(now)
			}
			if since.AsTime().After(now) {
				return fault.New(fault.InvalidArgument, "--since is in the future")
			}
			filter := &deployv1.ReceiptFilter{Org: cmp.Or(a.org, id.Default), Project: project, Kind: reportKinds, Since: since}
			receipts, err := a.receipts(ctx, filter)
			if err != nil {
				return err
			}
			filter.Kind, filter.Since, filter.Until = "proposal.voted,proposal.signed", timestamppb.New(since.AsTime().Add(-longestWait)), timestamppb.New(since.AsTime())
			votes, err := a.receipts(ctx, filter)
			if err != nil {
				return err
			}
			wider, err := a.bearingOn(ctx, project, since)
			if err != nil {
				return err
			}
			if receipts, err = audit.AddSuccesses(ctx, a.api.Audit, receipts); err != nil {
				return err
			}
			receipts = slices.SortedFunc(slices.Values(slices.Concat(votes, receipts, wider)), byNumber)
			report := audit.NewReport(receipts, since.AsTime(), until.AsTime())
			if a.format == formatCSV {
				return a.out.reportCSV(report)
			}
			return a.resultValue(func() any { return report }, func() { a.out.report(report) })
		}),
	}
	during.flags(cmd, "30d")
	cmd.Flags().StringVar(&project, "project", "", "only this project's")
	return cmd
}

// bearingOn returns the receipts of a project's pool, its org and the log, as far as the caller may read them.
func (a *app) bearingOn(ctx context.Context, project string, since *timestamppb.Timestamp) ([]*deployv1.Receipt, error) {
	if project == "" {
		return nil, nil
	}
	res, err := a.api.Projects.GetProject(ctx, &deployv1.GetProjectRequest{Org: a.org, Name: project})
	if err != nil {
		return nil, err
	}
	receipts, err := a.receipts(ctx, &deployv1.ReceiptFilter{Org: cmp.Or(a.org, id.Default), Kind: widerKinds, Since: since})
	return slices.DeleteFunc(receipts, func(r *deployv1.Receipt) bool {
		return r.GetProject() != "" || (r.GetKind() == string(ledger.PolicyChanged) && r.GetPool() != res.GetProject().GetPool())
	}), err
}

func (p *printer) report(r audit.Report) {
	p.line(strong.f("Changes from %s to %s", p.moment(r.Since).text, p.moment(r.Until).text))
	ordinary := slices.IndexFunc(append(slices.Clip(r.Changes), audit.Change{}), func(c audit.Change) bool { return len(c.Flags) == 0 })
	p.heading("Exceptions")
	var notes table
	for _, s := range r.Breaks {
		notes.add(p.moment(s.Time), bad.of("LOG IN DOUBT"), normal.of(actorOf(s)+": "+s.Summary),
			faint.f("receipt %d", s.Receipt))
	}
	for _, s := range r.Replacements {
		notes.add(p.moment(s.Time), caution.of("token exchanged"), normal.of(s.Summary),
			faint.f("receipt %d", s.Receipt))
	}
	for _, l := range r.Loosenings {
		notes.add(p.moment(l.Time), caution.of("policy loosened"),
			normal.of(actorOf(l.Step)+": "+strings.Join(l.What, "; ")), faint.f("receipt %d", l.Receipt))
	}
	if p.changeTable(r.Changes[:ordinary]); ordinary > 0 && notes != nil {
		p.line()
	}
	if p.table("  ", notes); ordinary == 0 && notes == nil {
		p.line(faint.of("  none"))
	}
	p.heading("Other changes")
	if p.changeTable(r.Changes[ordinary:]); ordinary == len(r.Changes) {
		p.line(faint.of("  none"))
	}
	p.operations(r.Operations)
	p.figures(r.Figures)
}

// operations lists what people ran, and only counts what schedules did.
func (p *printer) operations(all []audit.Change) {
	asked := newTable("DISPATCHED", "PROPOSAL", "PROJECT", "WHAT", "INPUTS", "ASKED BY", "OUTCOME")
	runs, successes := map[string]int{}, map[string]int{}
	for _, c := range all {
		if !c.Operation.IsRoutine() {
			asked.add(p.moment(*c.DispatchedAt), normal.of(c.Proposal), normal.of(c.Project), normal.of(c.Operation.Title()),
				normal.of(text.Storable(text.Pairs(c.Operation.Inputs), 60)), normal.of(c.Requester), state(spaced(c.Outcome)))
			continue
		}
		name := present.Titled(c.Operation.Title(), c.Project, true)
		if runs[name]++; c.Outcome == audit.Succeeded {
			successes[name]++
		}
	}
	if len(all) > 0 {
		p.heading("Runbooks and restarts, from approved revisions")
	}
	if len(asked) > 1 {
		p.table("  ", asked)
	}
	for _, name := range text.Keys(runs) {
		p.linef("  %s: %s by its schedule, of which %d succeeded", name, text.Count(runs[name], "run"), successes[name])
	}
}

func (p *printer) changeTable(changes []audit.Change) {
	t := newTable("DISPATCHED", "PROPOSAL", "PROJECT", "KIND", "COMMIT", "ASKED BY", "APPROVED BY", "TICKET", "OUTCOME")
	for _, c := range changes {
		by := authority(c)
		if slices.Contains(c.Flags, audit.PolicyLoosened) {
			by = caution.of(by.text + "; policy loosened before it")
		}
		t.add(p.moment(*c.DispatchedAt), normal.of(c.Proposal), normal.of(c.Project), normal.of(kindOf(c)),
			normal.of(text.Versioned(c.Version, c.Commit)),
			normal.of(c.Requester), by, normal.of(cmp.Or(c.Ticket, "-")), state(spaced(c.Outcome)))
	}
	if len(changes) > 0 {
		p.table("  ", withTrains(t, "PROPOSAL", changes, func(c audit.Change) string { return c.Train }))
	}
}

func kindOf(c audit.Change) string {
	if c.Rollback {
		return "rollback"
	}
	return cmp.Or(c.Operation.Title(), c.Kind)
}

func (p *printer) figures(f audit.Figures) {
	p.heading("Figures")
	p.table("  ", table{
		{faint.of("Deployment frequency"), normal.of(f.Frequency())},
		{faint.of("Lead time"), normal.of(f.LeadTime())},
		{faint.of("Failure rate"), normal.of(f.FailureShare())},
		{faint.of("Time to restore"), normal.of(f.TimeToRestore())},
	})
}

// reportCSV has a row for each change, and one with no proposal for each of the other exceptions.
func (p *printer) reportCSV(r audit.Report) error {
	rows := [][]string{{"time", "exceptions", "proposal_id", "project", "kind", "commit", "digest", "requester",
		"approvers", "signers", "reviewed_by", "ticket", "outcome", "message", "version", "artifacts", "train_id"}}
	note := func(s audit.Step, flag, project, what string) {
		rows = append(rows, []string{s.Time.Format(time.RFC3339), flag, "", project, s.Kind, "", "", s.Actor, "", "",
			"", "", "", what, "", "", ""})
	}
	for _, s := range r.Breaks {
		note(s, "log_in_doubt", "", s.Summary)
	}
	for _, s := range r.Replacements {
		note(s, "token_replaced", "", s.Summary)
	}
	for _, l := range r.Loosenings {
		note(l.Step, string(audit.PolicyLoosened), l.Project, strings.Join(l.What, "; "))
	}
	for _, c := range r.Changes {
		rows = append(rows, []string{c.DispatchedAt.Format(time.RFC3339), strings.Join(id.Strings(c.Flags), " "),
			c.Proposal, c.Project, kindOf(c), c.Commit, c.Digest,
			c.Requester, strings.Join(c.Approvers, " "), strings.Join(c.Signers, " "), c.ReviewedBy, c.Ticket,
			string(c.Outcome), c.Message, c.Version, present.ArtifactsCell(c.Artifacts), c.Train})
	}
	for _, row := range rows {
		if err := p.csv(row...); err != nil {
			return err
		}
	}
	return nil
}
