package task

import (
	"fmt"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/facts"
	"github.com/countersign-deploy/countersign/internal/model/plan"
)

// Unsupported lists, for each step that will run, what it needs and the node lacks. A step that may fail is exempt,
// but not from a node's demand for the sandbox.
func Unsupported(p plan.Plan, steps []*Step, f facts.Facts) (violations []string) {
	confining := f.Has(facts.RequireSandbox)
	for _, s := range steps {
		if !s.Runs() {
			continue
		}
		if lacks := s.lacks(f); confining && s.escapes() {
			violations = append(violations, fmt.Sprintf("task %s %s", s.Key, s.howItEscapes()))
		} else if lacks != nil && !s.IgnoreErrors {
			violations = append(violations, fmt.Sprintf("task %s needs %s", s.Key, strings.Join(lacks, " and ")))
		}
	}
	for _, name := range text.Keys(p.Secrets) {
		if source := p.Secrets[name]; confining && source.Age == "" {
			violations = append(violations, fmt.Sprintf("the secret %s comes from %s, outside the sandbox that the node requires", name, source))
		}
	}
	return violations
}

func (s *Step) lacks(f facts.Facts) (lacks []string) {
	needs := kinds[s.Kind].traits
	if spec, ok := s.spec.(interface{ needs(facts.Facts) Trait }); ok {
		needs |= spec.needs(f)
	}
	if s.become != "" && s.become != f[facts.User] && s.InService() == "" {
		needs |= needsRoot
	}
	if s.access().Sandbox {
		needs |= needsBubblewrap
	}
	for _, need := range []struct {
		trait Trait
		name  string
		met   bool
	}{
		{needsRoot, "root", f.Has(facts.Root)}, {needsSystemd, "systemd", f.Has(facts.Systemd)},
		{needsDocker, "Docker", f.Has(facts.Docker)}, {needsPackageManager, "apt or dnf", f[facts.PackageManager] != ""},
		{needsBubblewrap, "bubblewrap", f.Has(facts.Bubblewrap)},
		{needsTofu, "OpenTofu", f.Has(facts.Tofu)}, {needsTerraform, "Terraform", f.Has(facts.Terraform)},
	} {
		if needs&need.trait != 0 && !need.met {
			lacks = append(lacks, need.name)
		}
	}
	return lacks
}

func (s *Step) access() Access {
	if spec, ok := s.spec.(interface{ access() Access }); ok {
		return spec.access()
	}
	return Access{}
}

// escapes reports whether the step would run code, or change the host, outside a sandbox.
func (s *Step) escapes() bool {
	if w, isWait := s.spec.(*Wait); isWait && w.Command == nil {
		return false
	}
	return !s.access().Sandbox
}

func (s *Step) howItEscapes() string {
	if _, can := NewSpec(s.Kind).(interface{ access() Access }); can {
		return "needs sandbox: true, which the node requires"
	}
	return fmt.Sprintf("is a %s task, which cannot run in the sandbox that the node requires", s.Kind)
}

// NeedsServer reports whether the step cannot run from a folder or a bundle: a server issues ID tokens, proposes saved plans,
// and is what a new agent must link to.
func (s *Step) NeedsServer(dryRun bool) bool {
	return s.Runs() && (s.Audiences() != nil || ((s.Kind == plan.TofuKind || s.Kind == plan.AgentKind) && !dryRun))
}
