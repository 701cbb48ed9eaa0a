package settings

import (
	"context"
	"errors"
	"slices"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/operator/internal/auth"
	"github.com/countersign-deploy/countersign/operator/internal/call"
	"github.com/countersign-deploy/countersign/operator/internal/guard"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

var errDryRun = errors.New("only a dry run")

// ApplyConfig makes a dry run by making the changes and rolling them back, so it cannot differ from the real one.
func (s *Service) ApplyConfig(
	ctx context.Context, req *deployv1.ApplyConfigRequest,
) (*deployv1.ApplyConfigResponse, error) {
	c, at, res := call.CallerOf(ctx), call.Scope(req.GetOrg(), ""), new(deployv1.ApplyConfigResponse)
	if !slices.ContainsFunc(c.Grants, func(g policy.Grant) bool { return g.Role == policy.Admin && g.Org == at.Org }) {
		return nil, c.Require(policy.Admin, at)
	}
	change := s.guard.ChangeSettings
	if len(req.GetUsers()) > 0 && c.Grants.Allow(policy.Admin, policy.Installation) {
		change = s.guard.ChangePeople
	}
	err := change(ctx, req, res, at, func(tx *store.Tx) error {
		before, err := tx.GetOrg(ctx, at.Org)
		if err != nil {
			return err
		}
		if err := s.applyConfig(ctx, tx, c, at.Org, req, res); err != nil {
			return err
		}
		if err := guard.RefuseLockOut(ctx, tx, at.Org); err != nil {
			return err
		}
		res.Digest = string(guard.DigestOfChanges(tx.Receipts()))
		res.NeedsSecondAdmin = guard.NeedsSecondAdmin(before.SecondAdmin, tx.Loosened())
		for _, r := range tx.Receipts() {
			res.Changes = append(res.Changes, wire.Receipt(r))
		}
		switch {
		case req.GetDryRun():
			res.WebhookSecrets = nil
			return errDryRun
		case req.GetDigest() != "" && req.GetDigest() != res.GetDigest():
			return fault.New(fault.SettingsChanged,
				"the settings have changed since the diff was drawn up, and nothing was applied").
				WithHint("Run it again.")
		}
		return nil
	})
	if errors.Is(err, errDryRun) {
		return res, nil
	}
	return res, err
}

// applyConfig makes each thing before those that may name it.
func (s *Service) applyConfig(
	ctx context.Context, tx *store.Tx, c call.Caller, org string,
	req *deployv1.ApplyConfigRequest, res *deployv1.ApplyConfigResponse,
) error {
	ofOrg := len(req.GetGroups()) + len(req.GetPools()) + len(req.GetNodes()) + len(req.GetWebhooks()) + len(req.GetMappings())
	if ofOrg > 0 || req.SecondAdmin != nil {
		if err := c.Require(policy.Admin, policy.Scope{Org: org}); err != nil {
			return err
		}
	}
	for _, user := range req.GetUsers() {
		if err := s.users.ApplyUser(ctx, tx, c, user); err != nil {
			return about("user "+user.GetName(), err)
		}
	}
	for _, group := range req.GetGroups() {
		if _, err := auth.ApplyGroup(ctx, tx, c.Actor(), org, group); err != nil {
			return about("group "+group.GetName(), err)
		}
	}
	// A policy may name a group that only a mapping fills, and a mapping may name a project.
	if err := applyMappings(ctx, tx, c, org, req, func(m *deployv1.Mapping) bool { return m.GetProject() == "" }); err != nil {
		return err
	}
	for _, pool := range req.GetPools() {
		if err := applyPool(ctx, tx, c.Actor(), org, pool); err != nil {
			return about("pool "+pool.GetName(), err)
		}
	}
	for _, project := range sourcesFirst(req.GetProjects()) {
		at := call.Scope(org, project.GetName())
		if err := s.setProject(ctx, tx, c, at, project, new(deployv1.SetProjectResponse), true); err != nil {
			return about("project "+project.GetName(), err)
		}
	}
	for _, grant := range req.GetGrants() {
		if err := auth.ApplyGrant(ctx, tx, c, org, grant); err != nil {
			return about("the grant to "+grant.GetUser(), err)
		}
	}
	if err := applyMappings(ctx, tx, c, org, req, func(m *deployv1.Mapping) bool { return m.GetProject() != "" }); err != nil {
		return err
	}
	if err := warnOfOtherMappings(ctx, tx, org, req, res); err != nil {
		return err
	}
	if err := applyJobRules(ctx, tx, c, org, req, res); err != nil {
		return err
	}
	if err := applyNodes(ctx, tx, c.Actor(), org, req, res); err != nil {
		return err
	}
	if err := s.applyWebhooks(ctx, tx, c, org, req, res); err != nil {
		return err
	}
	if _, err := setSecondAdmin(ctx, tx, c.Actor(), org, req.SecondAdmin); err != nil {
		return about("org "+org, err)
	}
	return nil
}

// about says which entry of the file was refused. The server's own failures pass as they are.
func about(entry string, err error) error {
	f := fault.From(err)
	if f.Cause == fault.Internal {
		return err
	}
	return &fault.Error{Cause: f.Cause, Message: entry + ": " + f.Message, Hint: f.Hint}
}

func applyPool(ctx context.Context, tx *store.Tx, by ledger.Actor, org string, req *deployv1.SetPoolRequest) error {
	_, err := tx.GetPool(ctx, org, req.GetName())
	switch {
	case store.IsMissing(err):
		_, err = createPool(ctx, tx, by, org, req)
	case err == nil:
		_, err = setPool(ctx, tx, by, org, req)
	}
	return err
}

// sourcesFirst puts each project after the one that it is promoted from.
func sourcesFirst(projects []*deployv1.SetProjectRequest) []*deployv1.SetProjectRequest {
	from := map[string]string{}
	for _, p := range projects {
		from[p.GetName()] = p.GetPolicy().GetPolicy().GetPromote().GetFrom()
	}
	depth := func(p *deployv1.SetProjectRequest) (n int) {
		for name := p.GetName(); from[name] != "" && n <= len(projects); name = from[name] {
			n++
		}
		return n
	}
	return slices.SortedStableFunc(slices.Values(projects), func(a, b *deployv1.SetProjectRequest) int {
		return depth(a) - depth(b)
	})
}
