package operator

import (
	"context"
	"fmt"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/countersign-deploy/countersign/internal/db"
	"github.com/countersign-deploy/countersign/internal/enum"
	"github.com/countersign-deploy/countersign/internal/fault"
	"github.com/countersign-deploy/countersign/internal/ledger"
	"github.com/countersign-deploy/countersign/internal/policy"
	"github.com/countersign-deploy/countersign/internal/text"
	"github.com/countersign-deploy/countersign/internal/wire"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

func (a api) GetProject(ctx context.Context, req *deployv1.GetProjectRequest) (*deployv1.GetProjectResponse, error) {
	res := new(deployv1.GetProjectResponse)
	return res, a.store.Snapshot(ctx, func(q *db.Queries) error {
		project, err := callerOf(ctx).findProject(ctx, q, policy.Viewer, req.GetOrg(), req.GetName())
		if err != nil {
			return err
		}
		if res.Project, err = describeProject(ctx, q, project); err != nil {
			return err
		}
		instances, err := q.ListInstances(ctx, project.ID)
		for _, i := range instances {
			res.Instances = append(res.Instances, &deployv1.Instance{
				Node: i.Node, Action: enum.Of[deployv1.Action](i.Action), ProposalId: string(i.ProposalID), Digest: string(i.Digest),
				Commit: i.Commit, RunState: enum.Of[deployv1.RunState](i.State), Reached: i.Reached, DryRun: i.DryRun,
			})
		}
		return err
	})
}

func (a api) ListProjects(ctx context.Context, req *deployv1.ListProjectsRequest) (*deployv1.ListProjectsResponse, error) {
	page, err := readPage(req)
	if err != nil {
		return nil, err
	}
	query := db.ListProjectsParams{Org: scope(req.GetOrg(), "").Org, After: page.after, IncludeArchived: req.GetIncludeArchived(), PageSize: page.limit()}
	if query.WholeOrg, query.Visible, err = callerOf(ctx).visible(query.Org); err != nil {
		return nil, err
	}
	rows, err := a.store.Read().ListProjects(ctx, query)
	if err != nil {
		return nil, err
	}
	res := new(deployv1.ListProjectsResponse)
	rows, res.NextPageToken = cut(page, rows, func(p db.Project) string { return p.Name })
	for _, row := range rows {
		project, err := describeProject(ctx, a.store.Read(), row)
		if err != nil {
			return nil, err
		}
		res.Projects = append(res.Projects, project)
	}
	return res, nil
}

func describeProject(ctx context.Context, q *db.Queries, p db.Project) (*deployv1.Project, error) {
	out := &deployv1.Project{
		Org: p.Org, Name: p.Name, Repository: p.Repository, Path: p.Path, Ref: p.Ref, Pool: p.Pool,
		Placement: wire.Placement(p.Placement), Vars: p.Vars, Approvals: p.Approvals, Pin: p.Pin,
		ProposalTtl: durationpb.New(time.Duration(p.ProposalTTLSeconds) * time.Second),
		Stateful:    enum.Of[deployv1.Stateful](p.Stateful), ArchivedAt: wire.Time(p.ArchivedAt),
		CarriedVars: p.CarriedVars, CarriedPlacement: wire.Placement(p.CarriedPlacement),
		ComposeName: p.ComposeName, LocalImages: p.LocalImages, AllowedRefs: p.AllowedRefs, CommitSigners: signersOf(p),
	}
	credentials, err := q.ListCredentials(ctx, p.ID)
	for _, c := range credentials {
		out.Credentials = append(out.Credentials, &deployv1.Credential{Kind: enum.Of[deployv1.CredentialKind](c.Kind), Host: c.Host, Description: c.Description})
	}
	if err != nil || p.BaseProposalID == nil {
		return out, err
	}
	base, err := store.FindProposal(ctx, q, *p.BaseProposalID)
	if err != nil {
		return nil, err
	}
	out.LastDispatched = listed(base)
	return out, addRollouts(ctx, q, out.GetLastDispatched())
}

func (a api) ArchiveProject(ctx context.Context, req *deployv1.ArchiveProjectRequest) (*deployv1.ArchiveProjectResponse, error) {
	c, res := callerOf(ctx), new(deployv1.ArchiveProjectResponse)
	project, err := c.findProject(ctx, a.store.Read(), policy.Admin, req.GetOrg(), req.GetName())
	if err != nil {
		return nil, err
	}
	return res, a.once(ctx, req, res, func(tx *store.Tx) error {
		return changeSettings(ctx, tx, scopeOf(project), func() (err error) {
			if project, err = tx.LockProject(ctx, project.ID); err != nil {
				return err
			}
			if archive := !req.GetRestore(); archive != (project.ArchivedAt != nil) {
				if project, err = setArchived(ctx, tx, c, project, archive); err != nil {
					return err
				}
			}
			res.Project, err = describeProject(ctx, tx.Queries, project)
			return err
		})
	})
}

func setArchived(ctx context.Context, tx *store.Tx, c caller, project db.Project, archive bool) (db.Project, error) {
	kind, verb := ledger.ProjectRestored, "restored"
	if archive {
		kind, verb = ledger.ProjectArchived, "archived"
		if err := windUp(ctx, tx, c, project); err != nil {
			return project, err
		}
	} else if err := refuseUnlessAllowed(ctx, tx.Queries, project); err != nil {
		return project, fault.From(err).WithHint("It was in pool %s. Make that pool again, or let the project use it; once it is restored it can move.", project.Pool)
	}
	tx.Record(ledger.Receipt{Kind: kind, Actor: c.actor(), Subject: ledger.Subject{Org: project.Org, Project: project.Name},
		Summary: fmt.Sprintf("%s project %s", verb, project.Name)})
	return tx.SetArchived(ctx, archive, project.ID)
}

// windUp refuses a project that may still run somewhere, and withdraws its open proposals.
func windUp(ctx context.Context, tx *store.Tx, c caller, project db.Project) error {
	if nodes, err := tx.NodesThatMayRun(ctx, project.ID); err != nil {
		return err
	} else if len(nodes) > 0 {
		return fault.New(fault.ProjectRunning, "project %s may still run on %s", project.Name, text.Count(len(nodes), "node")).
			WithHint("Stop it first, with: deployctl stop %s", project.Name)
	}
	open, err := tx.LockOpenProposals(ctx, project.Org, project.Name)
	for i := 0; i < len(open) && err == nil; i++ {
		err = tx.EndProposal(ctx, c.actor(), store.Proposal(open[i]), fault.Withdrawn, "the project was archived")
	}
	return err
}
