package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/countersign-deploy/countersign/internal/api/client"
	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/ui/audit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// receipts returns all that match, oldest first.
func (a *app) receipts(ctx context.Context, filter *deployv1.ReceiptFilter) ([]*deployv1.Receipt, error) {
	all, _, err := client.Gather(0, (*deployv1.ListReceiptsResponse).GetReceipts, func(token string) (*deployv1.ListReceiptsResponse, error) {
		return a.api.Audit.ListReceipts(ctx, &deployv1.ListReceiptsRequest{Filter: filter, PageSize: pageSize, PageToken: token})
	})
	return all, err
}

// needWholeOrg keeps part of an answer from passing for all of it.
func (a *app) needWholeOrg(ctx context.Context) error {
	_, err := a.api.Access.ListGrants(ctx, &deployv1.ListGrantsRequest{Org: a.org, PageSize: 1})
	return err
}

// needProject keeps an auditor's typo from reading as a clean result.
func (a *app) needProject(ctx context.Context, project string) error {
	_, err := a.originalName(ctx, project)
	return err
}

// originalName takes any name that a project has had, or none.
func (a *app) originalName(ctx context.Context, project string) (string, error) {
	if project == "" {
		return "", nil
	}
	res, err := a.api.Projects.GetProject(ctx, &deployv1.GetProjectRequest{Org: a.org, Name: project})
	return ledger.OriginalName(res.GetProject().GetName(), res.GetProject().GetFormerNames()), err
}

func (p *printer) moment(t time.Time) span { return normal.of(p.timestamp(timestamppb.New(t))) }

func actorOf(s audit.Step) string { return present.Actor(s.Actor, s.Via) }

func spaced[S ~string](word S) string { return strings.ReplaceAll(string(word), "_", " ") }

// authority words on whose say a change went out.
func authority(c audit.Change) span {
	var names []string
	for _, name := range c.Approvers {
		if slices.Contains(c.Signers, name) {
			name += " (signed)"
		}
		names = append(names, name)
	}
	switch {
	case c.DispatchedAt == nil && c.Train != "":
		return faint.of("it was not dispatched") // it may have passed, and waited for its stage
	case c.DispatchedAt == nil:
		return faint.of("it has not passed the gate")
	case slices.Contains(c.Flags, audit.BreakGlass), slices.Contains(c.Flags, audit.OnCall):
		if c.ReviewedBy == "" {
			return bad.f("%s alone, by %s; NOT REVIEWED", c.Requester, spaced(c.Flags[0]))
		}
		return caution.f("%s alone, by %s; reviewed by %s", c.Requester, spaced(c.Flags[0]), c.ReviewedBy)
	case c.Operation.IsPreapproved():
		return normal.of("none needed: it ran " + c.Operation.Authority(id.User(c.Requester)))
	case names == nil:
		return caution.of("nobody: no approval was required")
	}
	return normal.of(strings.Join(names, ", "))
}

func (a *app) auditAtCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "at NODE TIME",
		Short:   "Say what ran on a node at a time, and on whose approval",
		Long:    "Say what ran on a node at a time, and on whose approval. TIME is " + present.TimeForms + ".",
		Example: "  deployctl audit at web-1 \"2026-01-31 14:05\"\n  deployctl audit at web-1 now",
		Args:    cobra.ExactArgs(2),
		RunE: a.online(func(ctx context.Context, args []string) error {
			at, err := present.ParsePast("the time", args[1], a.proc.Now())
			if err != nil {
				return err
			}
			if err := id.NodeName.Check(args[0]); err != nil {
				return err
			}
			if err := a.needWholeOrg(ctx); err != nil {
				return err
			}
			org := cmp.Or(a.org, id.Default)
			receipts, err := a.receipts(ctx, &deployv1.ReceiptFilter{Org: org, Node: args[0], Kind: "run,drift,health,node.enrolled,node.reverted"})
			if err != nil {
				return err
			}
			if len(receipts) == 0 {
				return fault.New(fault.NotFound, "there has never been a node %s", args[0]).WithHint("List them with: deployctl nodes")
			}
			presences := audit.At(receipts, at)
			for i, p := range presences {
				decisions, err := a.receipts(ctx, &deployv1.ReceiptFilter{Org: org, Digest: p.Run.Digest, Kind: "proposal,rollout"})
				if err != nil {
					return err
				}
				// A rival that never passed may have had the same digest.
				if passed := slices.IndexFunc(decisions, func(r *deployv1.Receipt) bool { return r.GetKind() == string(ledger.ProposalDispatched) }); passed >= 0 {
					proposal := decisions[passed].GetProposalId()
					presences[i].Change = audit.ChangeOf(slices.DeleteFunc(decisions, func(r *deployv1.Receipt) bool { return r.GetProposalId() != proposal }))
				}
			}
			return a.resultValue(func() any { return presences }, func() { a.out.presences(args[0], at, presences) })
		}),
	}
}

func (p *printer) presences(node string, at time.Time, presences []audit.Presence) {
	p.line(strong.f("On %s at %s", node, p.moment(at).text))
	t := newTable("PROJECT", "STATE", "COMMIT", "SINCE", "PROPOSAL", "ASKED BY", "APPROVED BY", "RECEIPT")
	for _, one := range presences {
		standing, since := state(string(one.Standing)), p.moment(one.Run.EndedAt)
		if one.Standing == audit.WasChanging || one.Standing == audit.WasReverted {
			since = faint.of("-")
		} else if one.Drift != "" {
			standing = caution.of(standing.text + ", drifted")
		}
		if one.Trouble != "" {
			standing = caution.of(standing.text + ", in trouble")
		}
		t.add(normal.of(one.Project), standing, normal.of(text.Versioned(one.Run.Version, one.Run.Commit)), since,
			normal.of(one.Change.Proposal), normal.of(one.Change.Requester), authority(one.Change), faint.f("%d", one.Run.Receipt))
	}
	t = withTrains(t, "PROPOSAL", presences, func(one audit.Presence) string { return one.Change.Train })
	p.list(t, "Nothing had been deployed there.")
	for _, one := range presences {
		if one.Trouble != "" {
			p.line(caution.of(one.Trouble))
		}
	}
}

func (a *app) auditAccessCommand() *cobra.Command {
	var when, project string
	cmd := &cobra.Command{
		Use:     "access",
		Short:   "Say who could approve at a time, who could go without, and who could change that",
		Example: "  deployctl audit access --at 2026-01-31 --project shop",
		Args:    cobra.NoArgs,
		RunE: a.online(func(ctx context.Context, _ []string) error {
			at, err := present.ParsePast("--at", when, a.proc.Now())
			if err != nil {
				return err
			}
			if err := a.needWholeOrg(ctx); err != nil {
				return err
			}
			original, err := a.originalName(ctx, project)
			if err != nil {
				return err
			}
			// The filter leaves its end out, and the database counts in microseconds.
			receipts, err := a.receipts(ctx, &deployv1.ReceiptFilter{Org: cmp.Or(a.org, id.Default), Kind: "grant,group", Until: timestamppb.New(at.Add(time.Microsecond))})
			if err != nil {
				return err
			}
			people := audit.Access(receipts, original)
			return a.resultValue(func() any { return people }, func() {
				a.out.line(strong.f("At %s", a.out.moment(at).text))
				t := newTable("ROLE", "USER", "ON", "GROUPS", "GIVEN BY", "SINCE", "RECEIPT")
				for _, h := range people {
					t.add(normal.of(string(h.Role)), normal.of(h.User), normal.of(cmp.Or(h.Project, "the whole org")), normal.of(cmp.Or(strings.Join(h.Groups, ", "), "-")),
						normal.of(h.GrantedBy), a.out.moment(h.GrantedAt), faint.f("%d", h.Receipt))
				}
				a.out.list(t, "Nobody had a role yet.")
			})
		}),
	}
	cmd.Flags().StringVar(&when, "at", "now", "the `time`: "+present.TimeForms)
	cmd.Flags().StringVar(&project, "project", "", "only the roles that bear on this project")
	return cmd
}
