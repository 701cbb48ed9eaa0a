package trust

import (
	"fmt"
	"slices"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
)

// Permission is something that a node does on the server's word alone, if the project's rule allows it.
type Permission string

// The permissions.
const (
	Logs     Permission = "logs"
	Runbooks Permission = "runbooks"
	Restart  Permission = "restart"
)

var permissions = []Permission{Logs, Runbooks, Restart}

func checkPermissions(allowed []Permission) error {
	for _, p := range allowed {
		if !slices.Contains(permissions, p) {
			return fmt.Errorf("allow may list %s, but not %q", text.List(permissions), p)
		}
	}
	return nil
}

// Allows says why the project, given as ORG/PROJECT, lacks the permission.
func (f *File) Allows(project string, p Permission) error {
	r, err := f.ruleFor(project)
	if err != nil {
		return err
	}
	if slices.Contains(r.Allow, p) {
		return nil
	}
	return fault.New(fault.Untrusted, "the node's trust file does not allow %s for %s", p, project).
		WithHint("Add allow: [%s] to its rule for %s.", p, r.Match)
}
