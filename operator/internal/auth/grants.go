package auth

import (
	"context"
	"slices"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/server/lookup"
	"github.com/countersign-deploy/countersign/operator/internal/call"
	"github.com/countersign-deploy/countersign/operator/internal/describe"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// WhoAmI returns the caller's token, roles and links.
func (s *Service) WhoAmI(ctx context.Context, _ *deployv1.WhoAmIRequest) (*deployv1.WhoAmIResponse, error) {
	c, q := call.CallerOf(ctx), s.store.Read()
	rows, err := q.UserGrants(ctx, c.User)
	if err != nil {
		return nil, err
	}
	res := &deployv1.WhoAmIResponse{User: string(c.User), Token: describeToken(c.Token), SigningOrigin: string(s.signingOrigin)}
	for _, g := range c.Grants {
		fromSSO := c.Token.Job == nil && slices.ContainsFunc(rows, func(row db.Grant) bool {
			return row.FromSSO && row.Role == g.Role && grantScope(row) == g.Scope
		})
		grant := db.Grant{UserName: c.User, Role: g.Role, Org: g.Org, Project: g.Project, FromSSO: fromSSO}
		res.Grants = append(res.Grants, describe.Grant(grant))
	}
	links, err := q.ListLinks(ctx, string(c.User))
	for _, link := range links {
		res.Links = append(res.Links, string(link.Bot)+" as "+link.Handle)
	}
	return res, err
}

func asParams(g db.Grant) db.AddGrantParams {
	return db.AddGrantParams{UserName: g.UserName, Role: g.Role, Org: g.Org, Project: g.Project, FromSSO: g.FromSSO}
}

// mayGrant refuses a caller who may not give a role within a scope, or take it away.
func mayGrant(c call.Caller, role policy.Role, at policy.Scope) error {
	if err := c.Require(policy.Admin, at); err != nil {
		return err
	}
	// A project's own admin could otherwise get past the policy of its pool.
	if role == policy.BreakGlassRole || role == policy.OnCallRole {
		return c.Require(policy.Admin, policy.Scope{Org: at.Org})
	}
	return nil
}

func grantScope(g db.Grant) policy.Scope { return policy.Scope{Org: g.Org, Project: g.Project} }

// readGrant checks a grant from a request, and that the caller may add or remove it.
func readGrant(
	ctx context.Context, q db.Reader, c call.Caller, at policy.Scope, g *deployv1.Grant,
) (db.AddGrantParams, error) {
	role := policy.Role(wire.Word(g.GetRole()))
	if err := mayGrant(c, role, at); err != nil {
		return db.AddGrantParams{}, err
	}
	if at.Project != "" {
		if _, err := lookup.Project(ctx, q, at.Org, at.Project); err != nil {
			return db.AddGrantParams{}, err
		}
	}
	if wire.EnumOf[deployv1.Role](role) == 0 {
		return db.AddGrantParams{}, fault.New(fault.InvalidArgument,
			"the role must be viewer, requester, approver, admin, on_call or break_glass")
	}
	return db.AddGrantParams{UserName: id.User(g.GetUser()), Role: role, Org: at.Org, Project: at.Project}, nil
}

// AddGrant gives a user a role.
func (s *Service) AddGrant(ctx context.Context, req *deployv1.AddGrantRequest) (*deployv1.AddGrantResponse, error) {
	at := call.Scope(req.GetGrant().GetOrg(), req.GetGrant().GetProject())
	grant, err := readGrant(ctx, s.store.Read(), call.CallerOf(ctx), at, req.GetGrant())
	if err != nil {
		return nil, err
	}
	res := new(deployv1.AddGrantResponse)
	return res, s.guard.ChangeSettings(ctx, req, res, at, func(tx *store.Tx) (err error) {
		if _, err := lookup.EnabledUser(ctx, tx, grant.UserName); err != nil {
			return err
		}
		res.Changed, err = tx.Grant(ctx, call.CallerOf(ctx).Actor(), grant)
		return err
	})
}

// RemoveGrant takes a role away, unless it is from SSO or leaves the org with no admin.
func (s *Service) RemoveGrant(
	ctx context.Context, req *deployv1.RemoveGrantRequest,
) (*deployv1.RemoveGrantResponse, error) {
	c, at := call.CallerOf(ctx), call.Scope(req.GetGrant().GetOrg(), req.GetGrant().GetProject())
	grant, err := readGrant(ctx, s.store.Read(), c, at, req.GetGrant())
	if err != nil {
		return nil, err
	}
	res := new(deployv1.RemoveGrantResponse)
	return res, s.guard.ChangeSettings(ctx, req, res, at, func(tx *store.Tx) error {
		removed, err := tx.Revoke(ctx, c.Actor(), grant)
		if err != nil {
			return err
		}
		// A mapping may give the same role.
		if err := followMappings(ctx, tx, at.Org, grant.UserName); err != nil {
			return err
		}
		left, err := tx.UserGrants(ctx, grant.UserName)
		if err != nil {
			return err
		}
		res.FromSso = slices.ContainsFunc(left, func(g db.Grant) bool {
			return g.Role == grant.Role && grantScope(g) == at
		})
		switch {
		case !removed && res.GetFromSso():
			return fault.New(fault.InvalidArgument, "%s has that role from SSO", grant.UserName).WithHint(fromSSOHint)
		case !removed:
			return fault.New(fault.NotFound, "%.140s has no %s grant on %s", grant.UserName, grant.Role, at).
				WithHint("See the grants with: deployctl grant list")
		}
		admins, err := tx.UsersWithRole(ctx, at.Org, "", policy.Admin)
		if err == nil && len(admins) == 0 {
			return fault.New(fault.LastAdmin, "%s is the last admin of org %s", grant.UserName, at.Org).
				WithHint("Make someone else an admin first.")
		}
		return err
	})
}

// ListGrants lists who has which role within a scope.
func (s *Service) ListGrants(
	ctx context.Context, req *deployv1.ListGrantsRequest,
) (*deployv1.ListGrantsResponse, error) {
	at := call.Scope(req.GetOrg(), req.GetProject())
	if err := call.CallerOf(ctx).Require(policy.Viewer, at); err != nil {
		return nil, err
	}
	page, after, err := call.ReadNumberedPage(req)
	if err != nil {
		return nil, err
	}
	if at.Project, err = store.CurrentName(ctx, s.store.Read(), at.Org, at.Project); err != nil {
		return nil, err
	}
	query := db.ListGrantsParams{Org: at.Org, Project: at.Project, After: after, PageSize: page.Limit()}
	rows, err := s.store.Read().ListGrants(ctx, query)
	res := new(deployv1.ListGrantsResponse)
	rows, res.NextPageToken = call.Cut(page, rows, func(g db.Grant) string { return call.NumberKey(g.ID) })
	for _, row := range rows {
		res.Grants = append(res.Grants, describe.Grant(row))
	}
	return res, err
}

// ApplyGrant adds a grant that a config file names, if the caller may.
func ApplyGrant(ctx context.Context, tx *store.Tx, c call.Caller, org string, g *deployv1.Grant) error {
	grant, err := readGrant(ctx, tx.Queries, c, call.Scope(org, g.GetProject()), g)
	if err != nil {
		return err
	}
	if _, err := lookup.EnabledUser(ctx, tx, grant.UserName); err != nil {
		return err
	}
	_, err = tx.Grant(ctx, c.Actor(), grant)
	return err
}
