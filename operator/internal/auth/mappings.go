package auth

import (
	"context"
	"fmt"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/operator/internal/call"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

const (
	maxSSOGroup = 500
	fromSSOHint = "Change their groups at the provider, or a mapping: deployctl sso list. " +
		"To stop them at once: deployctl user disable"
)

// SetMapping adds or removes a mapping, and applies that at once to those in the provider's group.
func (s *Service) SetMapping(
	ctx context.Context, req *deployv1.SetMappingRequest,
) (*deployv1.SetMappingResponse, error) {
	res := new(deployv1.SetMappingResponse)
	return res, s.guard.AsOrgAdmin(ctx, req, res, func(tx *store.Tx, by ledger.Actor, org string) (err error) {
		res.Changed, err = ApplyMapping(ctx, tx, by, org, req)
		return err
	})
}

// ApplyMapping is SetMapping within a transaction, whose caller is an admin of the org.
func ApplyMapping(
	ctx context.Context, tx *store.Tx, by ledger.Actor, org string, req *deployv1.SetMappingRequest,
) (changed bool, err error) {
	m, gives, err := readMapping(ctx, tx, org, req.GetMapping())
	if err != nil {
		return false, err
	}
	change := addMapping
	if req.GetRemove() {
		change = removeMapping
	}
	if changed, err = change(ctx, tx, by, m, gives); err != nil || !changed {
		return false, err
	}
	members, err := tx.IdentitiesInGroup(ctx, m.SSOGroup)
	if err != nil {
		return false, err
	}
	for _, member := range members {
		if err := followMappings(ctx, tx, org, member.UserName); err != nil {
			return false, err
		}
	}
	admins, err := tx.UsersWithRole(ctx, org, "", policy.Admin)
	if err == nil && len(admins) == 0 {
		return false, fault.New(fault.LastAdmin, "org %s would have no admin", org).
			WithHint("Make someone else an admin first.")
	}
	return true, err
}

func addMapping(
	ctx context.Context, tx *store.Tx, by ledger.Actor, m db.AddMappingParams, gives string,
) (changed bool, err error) {
	added, err := tx.AddMapping(ctx, m)
	if err != nil || added == 0 {
		return false, err
	}
	if mappingLoosens(m.Role) {
		tx.Loosen("give the SSO group %q %s", m.SSOGroup, gives)
	}
	tx.Record(ledger.Receipt{
		Kind: ledger.MappingChanged, Actor: by, Subject: ledger.Subject{Org: m.Org, Project: m.Project},
		Summary: fmt.Sprintf("gave the SSO group %q %s", m.SSOGroup, gives),
		Changes: []ledger.Change{{Field: "sso." + m.SSOGroup, After: gives}},
	})
	return true, nil
}

// mappingLoosens is also true of a mapping with no role, which gives a place in a group.
func mappingLoosens(role policy.Role) bool { return role != policy.Viewer && role != policy.Requester }

func removeMapping(
	ctx context.Context, tx *store.Tx, by ledger.Actor, m db.AddMappingParams, gives string,
) (changed bool, err error) {
	removed, err := tx.RemoveMapping(ctx, db.RemoveMappingParams(m))
	if err != nil {
		return false, err
	}
	if removed == 0 {
		return false, fault.New(fault.NotFound, "no mapping gives the SSO group %q %s", m.SSOGroup, gives).
			WithHint("List them with: deployctl sso list")
	}
	tx.Record(ledger.Receipt{
		Kind: ledger.MappingChanged, Actor: by, Subject: ledger.Subject{Org: m.Org, Project: m.Project},
		Summary: fmt.Sprintf("took from the SSO group %q %s", m.SSOGroup, gives),
		Changes: []ledger.Change{{Field: "sso." + m.SSOGroup, Before: gives}},
	})
	return true, nil
}

// readMapping also words what the mapping gives.
func readMapping(
	ctx context.Context, tx *store.Tx, org string, given *deployv1.Mapping,
) (m db.AddMappingParams, gives string, err error) {
	m = db.AddMappingParams{
		Org: org, SSOGroup: given.GetSsoGroup(), Project: given.GetProject(), GroupName: given.GetGroup(),
	}
	switch {
	case m.SSOGroup == "" || len(m.SSOGroup) > maxSSOGroup:
		return m, "", fault.New(fault.InvalidArgument, "name the provider's group, in up to %d bytes", maxSSOGroup)
	case (given.GetRole() == 0) == (m.GroupName == "") || (m.GroupName != "" && m.Project != ""):
		return m, "", fault.New(fault.InvalidArgument,
			"a mapping gives either a role, on the org or a project, or a place in a group")
	case m.GroupName != "":
		return m, "a place in group " + m.GroupName, id.GroupName.Check(m.GroupName)
	}
	at := call.Scope(org, m.Project)
	grant, err := readGrant(ctx, tx.Queries, call.CallerOf(ctx), at, &deployv1.Grant{Role: given.GetRole()})
	m.Role = grant.Role
	return m, fmt.Sprintf("the %s role on %s", m.Role, at), err
}

// ListMappings lists what the provider's groups give in an org.
func (s *Service) ListMappings(
	ctx context.Context, req *deployv1.ListMappingsRequest,
) (*deployv1.ListMappingsResponse, error) {
	at := call.Scope(req.GetOrg(), "")
	if err := call.CallerOf(ctx).Require(policy.Viewer, at); err != nil {
		return nil, err
	}
	page, after, err := call.ReadNumberedPage(req)
	if err != nil {
		return nil, err
	}
	rows, err := s.store.Read().ListMappings(ctx, at.Org, after, page.Limit())
	res := new(deployv1.ListMappingsResponse)
	rows, res.NextPageToken = call.Cut(page, rows, func(m db.Mapping) string { return call.NumberKey(m.ID) })
	for _, m := range rows {
		res.Mappings = append(res.Mappings, &deployv1.Mapping{
			SsoGroup: m.SSOGroup, Role: wire.EnumOf[deployv1.Role](m.Role), Project: m.Project, Group: m.GroupName,
		})
	}
	return res, err
}
