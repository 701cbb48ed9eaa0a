// Package config reads and writes an org's settings as YAML. docs/guides/automation.md describes the file.
package config

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/program"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/base/yamlfile"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// file has *yamlfile.Node for P when it is read, so that it is known which keys a project or a policy names.
type file[P any] struct {
	SecondAdmin *bool               `json:"second_admin,omitempty"`
	Users       map[string]user     `json:"users,omitempty"`
	Groups      map[string][]string `json:"groups,omitempty"`
	Pools       map[string]pool[P]  `json:"pools,omitempty"`
	Defaults    P                   `json:"defaults,omitempty"`
	Projects    map[string]P        `json:"projects,omitempty"`
	Grants      []grant             `json:"grants,omitempty"`
	Mappings    []mapping           `json:"mappings,omitempty"`
	CIRules     []ciRule            `json:"ci_rules,omitempty"`
	Webhooks    map[string]webhook  `json:"webhooks,omitempty"`
	Nodes       map[string]node     `json:"nodes,omitempty"`
}

// MaxMiB is the size of a file that has the settings of 10,000 nodes, with room to spare.
const MaxMiB = 4

type node struct {
	Address *string           `json:"address,omitempty"`
	Labels  map[string]string `json:"labels,omitempty"`
	Vars    map[string]string `json:"vars,omitempty"`
}

type user struct {
	Emails   []string `json:"emails,omitempty"`
	Accounts []string `json:"accounts,omitempty"`
	Bot      bool     `json:"bot,omitempty"`
}

type pool[P any] struct {
	Description *string           `json:"description,omitempty"`
	Allow       []string          `json:"allow,omitempty"`
	Vars        map[string]string `json:"vars,omitempty"`
	Policy      P                 `json:"policy,omitempty"`
}

type project[P any] struct {
	Repo          *string             `json:"repo,omitempty"`
	Path          *string             `json:"path,omitempty"`
	Ref           *string             `json:"ref,omitempty"`
	Pool          *string             `json:"pool,omitempty"`
	App           *string             `json:"app,omitempty"`
	Environment   *string             `json:"environment,omitempty"`
	Placement     *revision.Placement `json:"placement,omitempty"`
	Pin           *bool               `json:"pin,omitempty"`
	Stateful      stateful            `json:"stateful,omitempty"`
	Drift         drift               `json:"drift,omitempty"`
	Poll          *policy.Duration    `json:"poll,omitempty"`
	ProposalTTL   *policy.Duration    `json:"proposal_ttl,omitempty"`
	ComposeName   *string             `json:"compose_name,omitempty"`
	LocalImages   *[]string           `json:"local_images,omitempty"`
	AllowedRefs   *[]string           `json:"allowed_refs,omitempty"`
	CommitSigners *string             `json:"commit_signers,omitempty"`
	Forge         forge               `json:"forge,omitempty"`
	ForgeAPI      *string             `json:"forge_api,omitempty"`
	ForgeRepo     *string             `json:"forge_repo,omitempty"`
	Vars          map[string]string   `json:"vars,omitempty"`
	Policy        P                   `json:"policy,omitempty"`
}

type grant struct {
	User    string `json:"user" required:"true"`
	Role    role   `json:"role" required:"true"`
	Project string `json:"project,omitempty"`
}

type (
	stateful string
	drift    string
	forge    string
	role     string
)

func (*stateful) Choices() []string { return []string{"auto", "yes", "no", "true", "false"} }
func (*drift) Choices() []string    { return []string{"report", "repair"} }
func (*forge) Choices() []string    { return wire.Words[deployv1.ForgeKind]() }
func (*role) Choices() []string {
	return []string{"viewer", "requester", "approver", "admin", "on_call", "break_glass"}
}

func parse(proc program.Process, path string, mib int) (*yamlfile.Node, error) {
	data, err := proc.Read(path, int64(mib)*yamlfile.MaxSize+1)
	if err != nil {
		return nil, fault.New(fault.InvalidArgument, "%v", err)
	}
	top, err := yamlfile.ParseUpTo(path, data, mib)
	if err == nil && top.Shape == yamlfile.Null {
		err = top.Errorf("the file is empty")
	}
	return top, err
}

// asArgument keeps a mistake in these files from reading as one in an app's.
func asArgument(err error) error {
	if err == nil {
		return nil
	}
	f := fault.From(err)
	return &fault.Error{Cause: fault.InvalidArgument, Message: f.Message, Hint: f.Hint}
}

// ReadPolicy reads a file that contains the keys of a policy. No path means no edit.
func ReadPolicy(proc program.Process, path string) (*deployv1.PolicyEdit, error) {
	if path == "" {
		return nil, nil
	}
	top, err := parse(proc, path, 1)
	if err != nil {
		return nil, asArgument(err)
	}
	edit, err := policyEdit(top)
	return edit, asArgument(err)
}

// policyEdit lays the keys of each node over those of the one before.
func policyEdit(nodes ...*yamlfile.Node) (*deployv1.PolicyEdit, error) {
	var p policy.Policy
	merged := &yamlfile.Node{Shape: yamlfile.Mapping}
	var fields []string
	taken := map[string]bool{}
	for _, n := range slices.Backward(nodes) {
		if n == nil {
			continue
		}
		if err := n.Want(yamlfile.Mapping); err != nil {
			return nil, err
		}
		for _, pair := range n.Pairs {
			if pair.Value.Shape == yamlfile.Null {
				return nil, pair.Key.Errorf("%s has no value; to clear a list write [], and a mapping {}", pair.Key.Text)
			}
			if !taken[pair.Key.Text] {
				taken[pair.Key.Text] = true
				fields, merged.Pairs = append(fields, pair.Key.Text), append(merged.Pairs, pair)
			}
		}
	}
	if err := (yamlfile.Decoder{}).Decode(merged, &p); err != nil || fields == nil {
		return nil, err
	}
	return &deployv1.PolicyEdit{Policy: wire.Policy(p), Fields: fields}, nil
}

// Read reads a file of settings.
func Read(proc program.Process, path string) (*deployv1.ApplyConfigRequest, error) {
	top, err := parse(proc, path, MaxMiB)
	if err != nil {
		return nil, asArgument(err)
	}
	top.Pairs = slices.DeleteFunc(top.Pairs, func(p yamlfile.Pair) bool { return strings.HasPrefix(p.Key.Text, "x-") })
	var f file[*yamlfile.Node]
	if err := (yamlfile.Decoder{Special: checkIntegration}).Decode(top, &f); err != nil {
		return nil, asArgument(err)
	}
	req, err := request(f)
	if err != nil {
		return nil, asArgument(err)
	}
	return req, readIntegrations(proc, path, f, req)
}

func request(f file[*yamlfile.Node]) (*deployv1.ApplyConfigRequest, error) {
	req := &deployv1.ApplyConfigRequest{SecondAdmin: f.SecondAdmin}
	for _, name := range text.Keys(f.Users) {
		req.Users = append(req.Users, &deployv1.SetUserRequest{Name: name, AddEmails: f.Users[name].Emails, AddAccounts: f.Users[name].Accounts, Bot: f.Users[name].Bot})
	}
	for _, name := range text.Keys(f.Groups) {
		req.Groups = append(req.Groups, &deployv1.SetGroupRequest{Name: name, Add: f.Groups[name]})
	}
	for _, g := range f.Grants {
		req.Grants = append(req.Grants, &deployv1.Grant{User: g.User, Role: wire.EnumOf[deployv1.Role](g.Role), Project: g.Project})
	}
	for _, name := range text.Keys(f.Nodes) {
		n := f.Nodes[name]
		req.Nodes = append(req.Nodes, &deployv1.NodeSettings{Name: name, Labels: n.Labels, Vars: n.Vars, Address: n.Address})
	}
	for _, name := range text.Keys(f.Pools) {
		p := f.Pools[name]
		edit, err := policyEdit(p.Policy)
		if err != nil {
			return nil, err
		}
		req.Pools = append(req.Pools, &deployv1.SetPoolRequest{Name: name, Description: p.Description, Allow: p.Allow, Vars: p.Vars, Policy: edit})
	}
	for _, name := range text.Keys(f.Projects) {
		p, err := projectRequest(name, f.Defaults, f.Projects[name])
		if err != nil {
			return nil, err
		}
		req.Projects = append(req.Projects, p)
	}
	return req, nil
}

// projectRequest lays a project over the defaults. Vars and the policy are laid over them key by key.
func projectRequest(name string, layers ...*yamlfile.Node) (req *deployv1.SetProjectRequest, err error) {
	var p project[*yamlfile.Node]
	var policies []*yamlfile.Node
	vars := map[string]string{}
	for _, layer := range layers {
		if layer == nil {
			continue
		}
		// A project that turns its forge off does not take that forge's address from the defaults.
		if kind := layer.Get("forge"); kind != nil && kind.Text == "none" {
			p.ForgeAPI, p.ForgeRepo = nil, nil
		}
		if err := (yamlfile.Decoder{}).Decode(layer, &p); err != nil {
			return nil, err
		}
		maps.Copy(vars, p.Vars)
		policies = append(policies, p.Policy)
	}
	req = &deployv1.SetProjectRequest{
		Name: name, Repository: p.Repo, Path: p.Path, Ref: p.Ref, Pool: p.Pool, Pin: p.Pin, Vars: vars,
		Stateful: wire.EnumOf[deployv1.Stateful](cmp.Or(map[stateful]stateful{"true": "yes", "false": "no"}[p.Stateful], p.Stateful)),
		Drift:    wire.EnumOf[deployv1.Drift](p.Drift), Poll: duration(p.Poll), ProposalTtl: duration(p.ProposalTTL),
		ComposeName: p.ComposeName, LocalImages: list(p.LocalImages), AllowedRefs: list(p.AllowedRefs), CommitSigners: p.CommitSigners,
		Forge: wire.EnumOf[deployv1.ForgeKind](p.Forge), ForgeApi: p.ForgeAPI, ForgeRepository: p.ForgeRepo,
		App: p.App, Environment: p.Environment,
	}
	if p.Placement != nil {
		req.Placement = wire.Placement(*p.Placement)
		req.UnsetPlacement = req.GetPlacement() == nil
	}
	req.Policy, err = policyEdit(policies...)
	return req, err
}

func duration(d *policy.Duration) *durationpb.Duration {
	if d == nil {
		return nil
	}
	return durationpb.New(time.Duration(*d))
}

func list(values *[]string) *deployv1.StringList {
	if values == nil {
		return nil
	}
	return &deployv1.StringList{Values: *values}
}
