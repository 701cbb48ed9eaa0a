package audit

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// Grantee is someone who had a role that bears on the gate.
type Grantee struct {
	User string      `json:"user"`
	Role policy.Role `json:"role"`
	// Project is empty for the whole org.
	Project   string    `json:"project"`
	Groups    []string  `json:"groups"`
	GrantedBy string    `json:"granted_by"`
	GrantedAt time.Time `json:"granted_at"`
	Receipt   int64     `json:"receipt"`

	// original is the project's name at its creation, which is the same in all its receipts.
	original string
}

// gateRoles are in the order that they are listed: who could approve, who could go without, and who could change either.
var gateRoles = []policy.Role{policy.Approver, policy.BreakGlassRole, policy.OnCallRole, policy.Admin}

// Access replays an org's receipts of grants and groups, oldest first. Given a project's original name, it leaves out the grants on others.
func Access(receipts []*deployv1.Receipt, project string) []Grantee {
	grantees, groups := []Grantee{}, map[string][]string{}
	for _, r := range receipts {
		for _, c := range r.GetChanges() {
			role, original := policy.Role(c.GetField()), present.OriginalName(r)
			switch kind := ledger.Kind(r.GetKind()); {
			case kind == ledger.GroupChanged && c.GetField() == "members":
				groups[r.GetGroup()] = strings.Split(c.GetAfter(), ",")
			case !slices.Contains(gateRoles, role) || (project != "" && original != "" && original != project):
			case kind == ledger.GrantAdded:
				grantees = append(grantees, Grantee{c.GetAfter(), role, r.GetProject(), []string{}, r.GetActor(), r.GetTime().AsTime(), r.GetNumber(), original})
			case kind == ledger.GrantRemoved:
				grantees = slices.DeleteFunc(grantees, func(h Grantee) bool { return h.User == c.GetBefore() && h.Role == role && h.original == original })
			}
		}
	}
	for _, group := range text.Keys(groups) {
		for i, h := range grantees {
			if h.Role == policy.Approver && slices.Contains(groups[group], h.User) {
				grantees[i].Groups = append(grantees[i].Groups, group)
			}
		}
	}
	slices.SortFunc(grantees, func(a, b Grantee) int {
		return cmp.Or(slices.Index(gateRoles, a.Role)-slices.Index(gateRoles, b.Role), cmp.Compare(a.User, b.User), cmp.Compare(a.Project, b.Project))
	})
	return grantees
}
