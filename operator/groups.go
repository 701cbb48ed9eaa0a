package operator

import (
	"cmp"
	"context"
	"net/mail"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/db"
	"github.com/countersign-deploy/countersign/internal/fault"
	"github.com/countersign-deploy/countersign/internal/id"
	"github.com/countersign-deploy/countersign/internal/ledger"
	"github.com/countersign-deploy/countersign/internal/policy"
	"github.com/countersign-deploy/countersign/internal/text"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// editedList returns a sorted copy of current with some items added and others removed.
func editedList(what string, current, add, remove []string) ([]string, error) {
	for _, item := range remove {
		if !slices.Contains(current, item) {
			return nil, fault.New(fault.NotFound, "%.140q is not %s%s", item, what, text.Suggest(item, current))
		}
	}
	all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(current, add))))
	return append([]string{}, slices.DeleteFunc(all, func(item string) bool { return slices.Contains(remove, item) })...), nil
}

func listField(name string, items []string) map[string]string {
	return map[string]string{name: strings.Join(items, ",")}
}

func (a api) SetGroup(ctx context.Context, req *deployv1.SetGroupRequest) (*deployv1.SetGroupResponse, error) {
	res := new(deployv1.SetGroupResponse)
	return res, a.administer(ctx, req, res, func(tx *store.Tx, by ledger.Actor, org string) (err error) {
		res.Changes, err = setGroup(ctx, tx, by, org, req)
		return err
	})
}

func setGroup(ctx context.Context, tx *store.Tx, by ledger.Actor, org string, req *deployv1.SetGroupRequest) ([]*deployv1.Change, error) {
	name := req.GetName()
	groups, err := groupsOf(ctx, tx.Queries, org, []string{name})
	before := id.Strings(groups[name])
	after, editErr := editedList("in group "+name, before, req.GetAdd(), req.GetRemove())
	if err := cmp.Or(id.GroupName.Check(name), err, editErr); err != nil {
		return nil, err
	}
	for _, user := range after {
		if slices.Contains(before, user) {
			continue
		} else if err := tx.NeedUser(ctx, id.User(user)); err != nil {
			return nil, err
		}
		tx.Loosen("add %s to group %s", user, name)
	}
	changes := recordChanges(tx, listField("members", before), listField("members", after),
		ledger.Receipt{Kind: ledger.GroupChanged, Actor: by, Subject: ledger.Subject{Org: org}, Summary: "group " + name, Group: name})
	return changes, tx.SaveGroup(ctx, org, name, after)
}

func groupsOf(ctx context.Context, q *db.Queries, org string, names []string) (map[string][]id.User, error) {
	if len(names) == 0 {
		return nil, nil
	}
	rows, err := q.GetGroups(ctx, org, names)
	groups := map[string][]id.User{}
	for _, g := range rows {
		for _, member := range g.Members {
			groups[g.Name] = append(groups[g.Name], id.User(member))
		}
	}
	return groups, err
}

// checkNames refuses a policy that newly names a group or a project which is not there, as nothing could then pass it.
func checkNames(ctx context.Context, q *db.Queries, at policy.Scope, before, after policy.Policy) error {
	groups, err := groupsOf(ctx, q, at.Org, after.GroupNames())
	for _, name := range after.GroupNames() {
		if err == nil && groups[name] == nil && !slices.Contains(before.GroupNames(), name) {
			return fault.New(fault.NotFound, "the policy asks for group %s, which has no members", name).WithHint("Add one with: deployctl group add %s USER", name)
		} else if wanted := after.Groups[name]; err == nil && wanted > before.Groups[name] && wanted > len(groups[name]) {
			return fault.New(fault.InvalidArgument, "the policy asks for %d from group %s, which has %s", wanted, name, text.Count(len(groups[name]), "member"))
		}
	}
	switch from := after.Promote.From; {
	case err != nil || from == "" || from == before.Promote.From:
		return err
	case at.Project == "" || from == at.Project:
		return fault.New(fault.InvalidArgument, "promote belongs in the policy of one project, and names another")
	default:
		_, err = store.FindProject(ctx, q, at.Org, from)
		return err
	}
}

func (a api) ListGroups(ctx context.Context, req *deployv1.ListGroupsRequest) (*deployv1.ListGroupsResponse, error) {
	org := scope(req.GetOrg(), "").Org
	_, _, denied := callerOf(ctx).visible(org)
	page, err := readPage(req)
	if err := cmp.Or(denied, err); err != nil {
		return nil, err
	}
	rows, err := a.store.Read().ListGroups(ctx, org, page.after, page.limit())
	res := new(deployv1.ListGroupsResponse)
	rows, res.NextPageToken = cut(page, rows, func(g db.Group) string { return g.Name })
	for _, g := range rows {
		res.Groups = append(res.Groups, &deployv1.Group{Name: g.Name, Members: g.Members})
	}
	return res, err
}

func (a api) SetUser(ctx context.Context, req *deployv1.SetUserRequest) (*deployv1.SetUserResponse, error) {
	c, res := callerOf(ctx), new(deployv1.SetUserResponse)
	if err := c.require(policy.Admin, policy.Installation); err != nil {
		return nil, err
	}
	return res, a.once(ctx, req, res, func(tx *store.Tx) error {
		return changeSettings(ctx, tx, policy.Installation, func() (err error) {
			if err = tx.NeedUser(ctx, id.User(req.GetName())); err == nil {
				res.Changes, err = setEmails(ctx, tx, c, req)
			}
			return err
		})
	})
}

func setEmails(ctx context.Context, tx *store.Tx, c caller, req *deployv1.SetUserRequest) ([]*deployv1.Change, error) {
	lower := func(addresses []string) (out []string) {
		for _, address := range addresses {
			out = append(out, strings.ToLower(address))
		}
		return out
	}
	user, err := tx.GetUser(ctx, id.User(req.GetName()))
	after, editErr := editedList("an address of "+req.GetName(), user.Emails, lower(req.GetAddEmails()), lower(req.GetRemoveEmails()))
	if err := cmp.Or(err, editErr); err != nil || slices.Equal(after, user.Emails) {
		return nil, err
	}
	for _, address := range after {
		// The name of a GitHub bot has brackets, which mail would not take.
		if parsed, err := mail.ParseAddress(strings.NewReplacer("[", "", "]", "").Replace(address)); err != nil || parsed.Name != "" || strings.ContainsAny(address, "<,") {
			return nil, fault.New(fault.InvalidArgument, "%.140q is not an e-mail address", address)
		}
	}
	for _, address := range req.GetRemoveEmails() {
		tx.Loosen("take the address %s from %s", address, user.Name)
	}
	changes := recordChanges(tx, listField("emails", user.Emails), listField("emails", after),
		ledger.Receipt{Kind: ledger.UserChanged, Actor: c.actor(), Subject: ledger.Subject{Org: id.Default}, Summary: "user " + req.GetName()})
	return changes, cmp.Or(c.require(policy.Admin, policy.Installation), tx.SetEmails(ctx, user.Name, after))
}
