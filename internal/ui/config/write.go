package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// Org is all that the API says of an org's settings.
type Org struct {
	SecondAdmin bool
	Users       []*deployv1.User
	Groups      []*deployv1.Group
	Pools       []*deployv1.Pool
	Projects    []*deployv1.Project
	Grants      []*deployv1.Grant
	Nodes       []*deployv1.Node
	Webhooks    []*deployv1.Webhook
	Mappings    []*deployv1.Mapping
	JobRules    []*deployv1.JobRule
}

// keys is a mapping whose values can be compared.
type keys map[string]json.RawMessage

func keysOf[T any](value T) (k keys, err error) {
	encoded, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	return k, json.Unmarshal(encoded, &k)
}

func policyKeys(m *deployv1.Policy) (keys, error) {
	p, err := wire.ReadPolicy(m)
	k, keysErr := keysOf(p)
	return k, errors.Join(err, keysErr)
}

// ifSet leaves out what a new project has anyway.
func ifSet[T comparable](value, usual T) *T {
	if value == usual {
		return nil
	}
	return &value
}

func ifAny(values []string) *[]string {
	if len(values) == 0 {
		return nil
	}
	return &values
}

func projectKeys(p *deployv1.Project) (keys, error) {
	gate, err := policyKeys(p.GetPolicy())
	placement, placementErr := wire.ReadPlacement(p.GetPlacement())
	if err := errors.Join(err, placementErr); err != nil {
		return nil, err
	}
	if gate["approvals"] == nil {
		gate["approvals"] = json.RawMessage("0")
	}
	out := project[keys]{
		Repo: &p.Repository, Path: &p.Path, Ref: ifSet(p.GetRef(), ""), Pool: &p.Pool, Pin: ifSet(p.GetPin(), false),
		Stateful: stateful(wire.Word(p.GetStateful())), Drift: drift(wire.Word(p.GetDrift())),
		Poll: ifSet(policy.Duration(p.GetPoll().AsDuration()), 0), ProposalTTL: new(policy.Duration(p.GetProposalTtl().AsDuration())),
		ComposeName: ifSet(p.GetComposeName(), ""), LocalImages: ifAny(p.GetLocalImages()), AllowedRefs: ifAny(p.GetAllowedRefs()),
		CommitSigners: ifSet(p.GetCommitSignerKeys(), ""), Vars: p.GetVars(), Policy: gate,
		Forge:    forge(wire.Word(p.GetForge().GetKind())),
		ForgeAPI: ifSet(p.GetForge().GetGivenApi(), ""), ForgeRepo: ifSet(p.GetForge().GetGivenRepository(), ""),
		App: ifSet(p.GetGivenApp(), ""), Environment: ifSet(p.GetGivenEnvironment(), ""),
	}
	if !placement.IsZero() {
		out.Placement = &placement
	}
	return keysOf(out)
}

// shared takes out of the projects what all of them have alike.
func shared(projects map[string]keys) keys {
	var defaults keys
	for _, p := range projects {
		if defaults == nil {
			defaults = maps.Clone(p)
		}
		maps.DeleteFunc(defaults, func(key string, value json.RawMessage) bool { return len(projects) == 1 || !bytes.Equal(p[key], value) })
	}
	for _, p := range projects {
		maps.DeleteFunc(p, func(key string, _ json.RawMessage) bool { return defaults[key] != nil })
	}
	return defaults
}

// Write returns the file that makes these settings.
func Write(org Org) ([]byte, error) {
	f := file[keys]{
		SecondAdmin: ifSet(org.SecondAdmin, false),
		Users:       map[string]user{}, Groups: map[string][]string{}, Pools: map[string]pool[keys]{}, Projects: map[string]keys{},
	}
	named := map[string]bool{}
	for _, g := range org.Groups {
		// Applied, what came from SSO would no longer lapse.
		for _, member := range g.GetMembers() {
			if !slices.Contains(g.GetSsoMembers(), member) {
				f.Groups[g.GetName()], named[member] = append(f.Groups[g.GetName()], member), true
			}
		}
	}
	var failures []error
	for _, p := range org.Pools {
		gate, err := policyKeys(p.GetPolicy())
		f.Pools[p.GetName()] = pool[keys]{Description: ifSet(p.GetDescription(), ""), Allow: p.GetAllowedProjects(), Vars: p.GetVars(), Policy: gate}
		failures = append(failures, err)
	}
	for _, p := range org.Projects {
		k, err := projectKeys(p)
		f.Projects[p.GetName()], failures = k, append(failures, err)
	}
	for _, g := range org.Grants {
		// Those on an archived project would not apply anywhere else.
		if !g.GetFromSso() && (g.GetProject() == "" || f.Projects[g.GetProject()] != nil) {
			f.Grants, named[g.GetUser()] = append(f.Grants, grant{g.GetUser(), role(wire.Word(g.GetRole())), g.GetProject()}), true
		}
	}
	for _, u := range org.Users {
		if named[u.GetName()] {
			f.Users[u.GetName()] = user{u.GetEmails(), u.GetAccounts(), u.GetBot()}
		}
	}
	f.Nodes = map[string]node{}
	for _, n := range org.Nodes {
		if n.GetPeerAddress() != "" || len(n.GetLabels())+len(n.GetVars()) > 0 {
			f.Nodes[n.GetName()] = node{ifSet(n.GetPeerAddress(), ""), n.GetLabels(), n.GetVars()}
		}
	}
	writeIntegrations(org, &f)
	f.Defaults = shared(f.Projects)
	encoded, err := json.Marshal(f)
	if err := errors.Join(append(failures, err)...); err != nil {
		return nil, err
	}
	var ordered yaml.MapSlice
	if err := yaml.UnmarshalWithOptions(encoded, &ordered, yaml.UseOrderedMap()); err != nil {
		return nil, err
	}
	return yaml.MarshalWithOptions(ordered, yaml.IndentSequence(true), yaml.CustomMarshaler(quoted))
}

// quoted writes all but plain words as JSON does, which every YAML reader takes for just that text.
func quoted(s string) ([]byte, error) {
	if isPlain.MatchString(s) && !slices.Contains([]string{"null", "true", "false", "yes", "no", "on", "off", "y", "n"}, strings.ToLower(s)) {
		return []byte(s), nil
	}
	var out bytes.Buffer
	enc := json.NewEncoder(&out)
	enc.SetEscapeHTML(false)
	err := enc.Encode(s)
	return bytes.TrimSpace(out.Bytes()), err
}

var isPlain = regexp.MustCompile(`^[A-Za-z/]([A-Za-z0-9_./@:+-]*[A-Za-z0-9_/])?$`)
