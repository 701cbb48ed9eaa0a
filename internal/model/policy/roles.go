// Package policy decides who may do what, and whether a proposal may pass the
// gate. It does no I/O.
package policy

import (
	"slices"

	"github.com/countersign-deploy/countersign/internal/base/id"
)

// Role is what a grant allows.
type Role string

// The roles.
const (
	Viewer    Role = "viewer"
	Requester Role = "requester"
	Approver  Role = "approver"
	Admin     Role = "admin"
	// These two may each make the exception of its name.
	OnCallRole     Role = "on_call"
	BreakGlassRole Role = "break_glass"
)

// includes reports whether r allows all that other does. Admin does not
// include approver, so that the approver grants alone say who can approve.
func (r Role) includes(other Role) bool {
	return r == other || other == Viewer || (other == Requester && r != Viewer && r != Approver)
}

// Scope is an org, or one project in it.
type Scope struct {
	Org     string
	Project string // empty for the whole org
}

// Installation is the scope whose admins manage users, tokens and orgs.
var Installation = Scope{Org: id.Default}

func (s Scope) String() string {
	switch {
	case s.Project == "":
		return "org " + s.Org
	case s.Org == id.Default:
		return "project " + s.Project
	}
	return "project " + s.Org + "/" + s.Project
}

// Grant is a role within a scope.
type Grant struct {
	Role Role
	Scope
}

// Grants is all that one user has.
type Grants []Grant

// Allow reports whether the grants give the role throughout the scope.
func (gs Grants) Allow(role Role, scope Scope) bool {
	return slices.ContainsFunc(gs, func(g Grant) bool {
		return g.Org == scope.Org && (g.Project == "" || g.Project == scope.Project) && g.Role.includes(role)
	})
}

// Visible returns what the grants let their owner see of an org: all of it, or some projects.
func (gs Grants) Visible(org string) (whole bool, projects []string) {
	for _, g := range gs {
		if g.Org == org && g.Project != "" {
			projects = append(projects, g.Project)
		}
	}
	return gs.Allow(Viewer, Scope{Org: org}), projects
}

// BearsOnGate reports whether the role can help a change to pass. To give one loosens the gate, and no bot may have one.
func (r Role) BearsOnGate() bool { return r != Viewer && r != Requester }
