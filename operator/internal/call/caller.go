package call

import (
	"cmp"
	"context"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/server/lookup"
	"github.com/countersign-deploy/countersign/store"
)

// Caller is who made a call, and the roles that they had when it began.
type Caller struct {
	User   id.User
	Token  db.Token
	Grants policy.Grants
	// Renames has the projects of those grants that had other names.
	Renames ledger.Renames
	// Handle is set if the token is a bot's, and the user is whom it knows by that.
	Handle string
	// TokenBy is who issued the token or, through a bot, the one that the link was made with.
	TokenBy string
	// Makers are those of the token and, through a bot, of the link.
	Makers policy.Makers
}

type callerKey struct{}

// WithCaller returns a context in which CallerOf finds c.
func WithCaller(ctx context.Context, c Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, c)
}

// CallerOf returns the caller that was authenticated. The zero caller is allowed nothing.
func CallerOf(ctx context.Context) Caller {
	c, _ := ctx.Value(callerKey{}).(Caller)
	return c
}

// Actor names the caller in a receipt.
func (c Caller) Actor() ledger.Actor {
	actor := ledger.Actor{Name: string(c.User), Token: c.Token.ID}
	if c.Handle != "" {
		actor.Via = c.Token.UserName
	} else if c.Token.Job != nil {
		actor.Via = c.Token.Job.Via()
	}
	return actor
}

// LimitKey names whose limits the caller uses. Accounts that are no user's share one, since anyone can make more.
func (c Caller) LimitKey() string {
	if job := c.Token.Job; job != nil && c.User == job.Stranger() {
		return string(job.Via())
	}
	return string(c.User)
}

// Has reports whether the caller has the role within the scope, which may have a project's former name.
func (c Caller) Has(role policy.Role, scope policy.Scope) bool {
	scope.Project = c.Renames.Of(scope.Org, scope.Project).Name
	return c.Grants.Allow(role, scope)
}

// Require refuses a caller who lacks the role within the scope.
func (c Caller) Require(role policy.Role, scope policy.Scope) error {
	if c.Has(role, scope) {
		return nil
	}
	command := "deployctl grant add " + string(c.User) + " " + string(role)
	if scope.Org != id.Default {
		command += " --org " + scope.Org
	}
	if scope.Project != "" {
		command += " --project " + scope.Project
	}
	return c.lacks(role, scope.String(), "An admin gives it with: "+command)
}

// RequireOn is Require for the scope of something that the caller named by its ID, such as "proposal p-1".
// The refusal names the project and the org only to a caller who may see them.
func (c Caller) RequireOn(what string, role policy.Role, scope policy.Scope) error {
	if c.Has(policy.Viewer, scope) {
		return c.Require(role, scope)
	}
	return c.lacks(role, "the project of "+what, "Ask whoever gave you its ID, or an admin.")
}

func (c Caller) lacks(role policy.Role, where, hint string) error {
	if c.Token.Job != nil {
		return fault.New(fault.PermissionDenied, "this CI job lacks the %s role on %s", role, where).
			WithHint("A job can request, and never approve, on the projects that name its repository: " +
				"deployctl ci list")
	}
	return fault.New(fault.PermissionDenied, "%s lacks the %s role on %s", c.User, role, where).WithHint("%s", hint)
}

// RequireAnyRole refuses a caller who has no role anywhere.
func (c Caller) RequireAnyRole() error {
	if len(c.Grants) == 0 {
		return c.Require(policy.Viewer, policy.Installation)
	}
	return nil
}

// Visible returns what the caller may see of an org, and refuses if that is nothing.
func (c Caller) Visible(org string) (whole bool, projects []string, err error) {
	if whole, projects = c.Grants.Visible(org); !whole && len(projects) == 0 {
		err = c.Require(policy.Viewer, policy.Scope{Org: org})
	}
	return whole, projects, err
}

// Scope reads an org and a project from a request.
func Scope(org, project string) policy.Scope {
	return policy.Scope{Org: cmp.Or(org, id.Default), Project: project}
}

// ScopeOf returns a project's scope.
func ScopeOf(project db.Project) policy.Scope {
	return policy.Scope{Org: project.Org, Project: project.Name}
}

// Org reads the org from a request.
func Org(req interface{ GetOrg() string }) string { return cmp.Or(req.GetOrg(), id.Default) }

// FindProject checks the role first, so that a stranger cannot learn which projects exist.
// A former name leads a viewer to the project. To do more takes the name that it has now.
func (c Caller) FindProject(
	ctx context.Context, q db.Reader, role policy.Role, org, name string,
) (db.Project, error) {
	at := Scope(org, name)
	if err := id.ProjectName.Check(name); err != nil {
		return db.Project{}, err
	}
	if err := c.Require(role, at); err != nil {
		return db.Project{}, err
	}
	project, err := lookup.Project(ctx, q, at.Org, name)
	if role == policy.Viewer && fault.Is(err, fault.ProjectRenamed) {
		return project, nil
	}
	return project, err
}

// FindProposal returns a proposal that the caller may see.
func (c Caller) FindProposal(ctx context.Context, q db.Reader, proposal string) (store.Proposal, error) {
	p, err := lookup.Proposal(ctx, q, id.Proposal(proposal))
	if err != nil {
		return p, err
	}
	if err := c.RequireSigned(string(p.Proposal.ID), string(p.Train())); err != nil {
		return p, err
	}
	return p, c.RequireOn("proposal "+proposal, policy.Viewer, ScopeOf(p.Project))
}
