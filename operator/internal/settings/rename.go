package settings

import (
	"context"
	"fmt"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/server/lookup"
	"github.com/countersign-deploy/countersign/operator/internal/inventory"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// RenameProject changes the name that people use. Revisions keep the original name, so no digest changes and no node
// hears of it, and open proposals and rollouts go on. It is for an admin of the org, since pools and other projects'
// policies name the project.
func (s *Service) RenameProject(
	ctx context.Context, req *deployv1.RenameProjectRequest,
) (*deployv1.RenameProjectResponse, error) {
	res, name := new(deployv1.RenameProjectResponse), req.GetNewName()
	return res, s.guard.AsOrgAdmin(ctx, req, res, func(tx *store.Tx, by ledger.Actor, org string) error {
		found, err := lookup.Project(ctx, tx, org, req.GetName())
		if err != nil {
			return err
		}
		before, err := tx.LockProject(ctx, found.ID)
		if err != nil {
			return err
		}
		if err := checkNewName(ctx, tx, before, name); err != nil {
			return err
		}
		after, err := tx.RenameProject(ctx, name, before.ID)
		if err != nil {
			return err
		}
		if err := tx.RenameReferences(ctx, before.Name, name, org); err != nil {
			return err
		}
		tx.Record(ledger.Receipt{
			Kind: ledger.ProjectRenamed, Actor: by, Subject: ledger.Subject{Org: org, Project: name},
			Summary: fmt.Sprintf("renamed project %s to %s", before.Name, name),
			Changes: append([]ledger.Change{{Field: "name", Before: before.Name, After: name}},
				ledger.Changes(projectFields(before), projectFields(after))...),
		})
		res.Project, err = inventory.DescribeProject(ctx, tx.Queries, after)
		return err
	})
}

// checkNewName refuses a name that would bring the project anything of another's.
func checkNewName(ctx context.Context, q db.Reader, project db.Project, name string) error {
	if err := id.ProjectName.Check(name); err != nil {
		return err
	}
	switch other, err := q.GetProject(ctx, project.Org, name); {
	case store.IsMissing(err):
	case err != nil:
		return err
	case other.Name == name:
		return fault.New(fault.AlreadyExists, "there is already a project %s", name)
	case other.ID != project.ID:
		return fault.New(fault.AlreadyExists, "%s is a former name of project %s, and stays taken", name, other.Name)
	}
	pools, err := q.PoolsAllowingOnly(ctx, project.Org, name, project.Name)
	if err == nil && len(pools) > 0 {
		err = fault.New(fault.AlreadyExists, "pool %s allows a project called %s, and does not allow %s", text.List(pools), name, project.Name).
			WithHint("Take the name off its list first, with: deployctl pool set %s --disallow %s", pools[0], name)
	}
	return err
}
