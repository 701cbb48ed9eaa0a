package settings

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/operator/internal/call"
	"github.com/countersign-deploy/countersign/operator/internal/edit"
	"github.com/countersign-deploy/countersign/operator/internal/guard"
	"github.com/countersign-deploy/countersign/operator/internal/inventory"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

func allows(pool db.Pool, project string) bool {
	return pool.AllowedProjects == nil || slices.Contains(pool.AllowedProjects, project)
}

// refuseUnlessAllowed guards every way by which a project comes to be in a pool. The transaction has locked the org's
// settings.
func refuseUnlessAllowed(ctx context.Context, q db.Reader, p db.Project) error {
	pool, err := inventory.FindPool(ctx, q, p.Org, p.Pool)
	if err == nil && !allows(pool, p.Name) {
		return fault.New(fault.PoolNotAllowed, "project %s is not allowed to use pool %s", p.Name, p.Pool).
			WithHint("Choose another with --pool, or have an admin of the org run: deployctl pool set %s --allow %s",
				p.Pool, p.Name)
	}
	return err
}

func describePool(p db.Pool) *deployv1.Pool {
	return &deployv1.Pool{
		Name: p.Name, Description: p.Description, Vars: p.Vars, Recipient: p.Recipient,
		Restricted: p.AllowedProjects != nil, AllowedProjects: p.AllowedProjects,
		Policy: wire.Policy(p.Policy), CreatedAt: timestamppb.New(p.CreatedAt),
	}
}

// poolFields spells a pool for receipts.
func poolFields(p db.Pool) map[string]string {
	fields := map[string]string{"description": p.Description, "allowed": "the whole org"}
	if p.AllowedProjects != nil {
		fields["allowed"] = cmp.Or(strings.Join(p.AllowedProjects, ","), "no project")
	}
	maps.Copy(fields, edit.VarFields(p.Vars))
	return fields
}

// ListPools leaves out the names of projects that the caller may not see.
func (s *Service) ListPools(ctx context.Context, req *deployv1.ListPoolsRequest) (*deployv1.ListPoolsResponse, error) {
	org := call.Org(req)
	whole, visible, err := call.CallerOf(ctx).Visible(org)
	if err != nil {
		return nil, err
	}
	page, err := call.ReadPage(req)
	if err != nil {
		return nil, err
	}
	project, err := store.CurrentName(ctx, s.store.Read(), org, req.GetProject())
	if err != nil {
		return nil, err
	}
	rows, err := s.store.Read().ListPools(ctx, db.ListPoolsParams{
		Org: org, After: page.After, Name: req.GetName(), Project: project, PageSize: page.Limit(),
	})
	res := new(deployv1.ListPoolsResponse)
	rows, res.NextPageToken = call.Cut(page, rows, func(row db.ListPoolsRow) string { return row.Pool.Name })
	unseen := func(project string) bool { return !whole && !slices.Contains(visible, project) }
	for _, row := range rows {
		p := describePool(row.Pool)
		p.Nodes, p.AssignedProjects = row.Nodes, slices.DeleteFunc(row.Assigned, unseen)
		p.AllowedProjects = slices.DeleteFunc(p.GetAllowedProjects(), unseen)
		res.Pools = append(res.Pools, p)
	}
	return res, err
}

// CreatePool makes a pool, open to the whole org unless the request restricts it.
func (s *Service) CreatePool(
	ctx context.Context, req *deployv1.CreatePoolRequest,
) (*deployv1.CreatePoolResponse, error) {
	res := new(deployv1.CreatePoolResponse)
	return res, s.guard.AsOrgAdmin(ctx, req, res, func(tx *store.Tx, by ledger.Actor, org string) (err error) {
		res.Pool, err = createPool(ctx, tx, by, org, &deployv1.SetPoolRequest{
			Name: req.GetName(), Description: &req.Description, Vars: req.GetVars(),
			Allow: req.GetAllowedProjects(), AllowOnly: req.GetRestricted(),
			PublicVars: req.GetPublicVars(),
		})
		return err
	})
}

func createPool(
	ctx context.Context, tx *store.Tx, by ledger.Actor, org string, req *deployv1.SetPoolRequest,
) (*deployv1.Pool, error) {
	if err := id.PoolName.Check(req.GetName()); err != nil {
		return nil, err
	}
	err := tx.AddPool(ctx, org, req.GetName())
	if fault.Is(err, fault.AlreadyExists) {
		return nil, fault.From(err).WithHint("Change it with: deployctl pool set %s", req.GetName())
	}
	if err != nil {
		return nil, err
	}
	_, pool, err := savePool(ctx, tx, org, req)
	if err != nil {
		return nil, err
	}
	gate := ledger.Changes(policy.Policy{}.Fields(), pool.Policy.Fields())
	tx.Record(ledger.Receipt{
		Kind: ledger.PoolCreated, Actor: by, Subject: ledger.Subject{Org: org, Pool: pool.Name},
		Summary: "created pool " + pool.Name, Changes: append(ledger.Changes(nil, poolFields(pool)), gate...),
	})
	return describePool(pool), nil
}

// SetPool changes the settings that a request names.
func (s *Service) SetPool(ctx context.Context, req *deployv1.SetPoolRequest) (*deployv1.SetPoolResponse, error) {
	res := new(deployv1.SetPoolResponse)
	return res, s.guard.AsOrgAdmin(ctx, req, res, func(tx *store.Tx, by ledger.Actor, org string) (err error) {
		res.Changes, err = setPool(ctx, tx, by, org, req)
		return err
	})
}

func setPool(
	ctx context.Context, tx *store.Tx, by ledger.Actor, org string, req *deployv1.SetPoolRequest,
) ([]*deployv1.Change, error) {
	before, after, err := savePool(ctx, tx, org, req)
	if err != nil {
		return nil, err
	}
	receipt := ledger.Receipt{
		Kind: ledger.PoolChanged, Actor: by, Subject: ledger.Subject{Org: org, Pool: after.Name},
		Summary: "pool " + after.Name,
	}
	guard.NoteLoosened(tx, poolOpened(before, after))
	changes := edit.Record(tx, poolFields(before), poolFields(after), receipt)
	receipt.Kind, receipt.Loosened = ledger.PolicyChanged, guard.NoteLoosened(tx, poolPolicyLoosened(before, after))
	return append(changes, edit.Record(tx, before.Policy.Fields(), after.Policy.Fields(), receipt)...), nil
}

func savePool(
	ctx context.Context, tx *store.Tx, org string, req *deployv1.SetPoolRequest,
) (before, after db.Pool, err error) {
	if before, err = inventory.FindPool(ctx, tx.Queries, org, req.GetName()); err != nil {
		return before, after, err
	}
	if after, err = editPool(before, req); err != nil {
		return before, after, err
	}
	if err := checkNames(ctx, tx.Queries, policy.Scope{Org: org}, before.Policy, after.Policy); err != nil {
		return before, after, err
	}
	assigned, err := tx.PoolProjects(ctx, org, after.Name)
	if err != nil {
		return before, after, err
	}
	if err := refuseShutOut(after, assigned); err != nil {
		return before, after, err
	}
	return before, after, tx.SavePool(ctx, db.SavePoolParams{
		Org: org, Name: after.Name, Description: after.Description,
		AllowedProjects: after.AllowedProjects, Vars: after.Vars, Policy: after.Policy,
	})
}

// editPool returns the pool with what the request names changed.
func editPool(p db.Pool, req *deployv1.SetPoolRequest) (_ db.Pool, err error) {
	edit.SetIfGiven(&p.Description, req.Description)
	if p.AllowedProjects, err = editAllowed(p, req); err != nil {
		return p, err
	}
	if p.Vars, err = edit.Vars(p.Vars, req); err != nil {
		return p, err
	}
	if p.Policy, err = wire.EditPolicy(p.Policy, req.GetPolicy()); err != nil {
		return p, err
	}
	if err := revision.CheckVars(p.Vars); err != nil {
		return p, err
	}
	return p, call.CheckMessage(p.Description)
}

func refuseShutOut(pool db.Pool, assigned []string) error {
	shutOut := slices.DeleteFunc(slices.Clone(assigned), func(project string) bool { return allows(pool, project) })
	if len(shutOut) == 0 {
		return nil
	}
	return fault.New(fault.PoolAssigned,
		"that would shut out %s, which pool %s is assigned to", text.List(shutOut), pool.Name).
		WithHint("Allow each too, or first move it with: deployctl project set PROJECT --pool OTHER")
}

func editAllowed(pool db.Pool, req *deployv1.SetPoolRequest) ([]string, error) {
	named := slices.Concat(req.GetAllow(), req.GetDisallow())
	switch {
	case req.GetWholeOrg() && (len(named) > 0 || req.GetAllowOnly()):
		return nil, fault.New(fault.InvalidArgument, "open the pool to the whole org, or name projects, not both")
	case req.GetWholeOrg():
		return nil, nil
	case req.GetAllowOnly():
		pool.AllowedProjects = nil
	case len(named) == 0:
		return pool.AllowedProjects, nil
	}
	allowed := slices.Compact(slices.Sorted(slices.Values(slices.Concat(pool.AllowedProjects, req.GetAllow()))))
	for _, project := range named {
		if err := id.ProjectName.Check(project); err != nil {
			return nil, err
		}
		if !slices.Contains(allowed, project) {
			return nil, fault.New(fault.InvalidArgument,
				"pool %s does not list the project %q%s", pool.Name, project, text.Suggest(project, allowed)).
				WithHint("An open pool is restricted by naming those that may use it, with --allow.")
		}
	}
	return edit.Without(allowed, req.GetDisallow()...), nil
}

// DeletePool refuses a pool that has nodes or projects.
func (s *Service) DeletePool(
	ctx context.Context, req *deployv1.DeletePoolRequest,
) (*deployv1.DeletePoolResponse, error) {
	res := new(deployv1.DeletePoolResponse)
	return res, s.guard.AsOrgAdmin(ctx, req, res, func(tx *store.Tx, by ledger.Actor, org string) error {
		pool, err := inventory.FindPool(ctx, tx.Queries, org, req.GetName())
		if err != nil {
			return err
		}
		if pool.Name == id.Default {
			return fault.New(fault.InvalidArgument, "every org has the pool %s", id.Default)
		}
		// Before the check, since it waits for any enrolment with one of the pool's tokens. A refusal rolls it back.
		if err := tx.DeletePool(ctx, org, pool.Name); err != nil {
			return err
		}
		if err := refuseInUse(ctx, tx.Queries, org, pool.Name); err != nil {
			return err
		}
		tx.Record(ledger.Receipt{
			Kind: ledger.PoolDeleted, Actor: by, Subject: ledger.Subject{Org: org, Pool: pool.Name},
			Summary: "deleted pool " + pool.Name + ", with its tokens and its key",
			Changes: ledger.Changes(poolFields(pool), nil),
		})
		return nil
	})
}

func refuseInUse(ctx context.Context, q db.Reader, org, pool string) error {
	projects, err := q.PoolProjects(ctx, org, pool)
	if err != nil {
		return err
	}
	nodes, err := q.PoolNodes(ctx, org, pool)
	if err != nil {
		return err
	}
	var uses []string
	for noun, names := range map[string][]string{"node": nodes, "project": projects} {
		if len(names) > 0 {
			uses = append(uses, fmt.Sprintf("%s (%s)", text.Count(len(names), noun), text.List(names)))
		}
	}
	if len(uses) == 0 {
		return nil
	}
	slices.Sort(uses)
	return fault.New(fault.PoolInUse, "pool %s has %s", pool, strings.Join(uses, " and ")).
		WithHint("Move or archive its projects, and remove its nodes, first.")
}
