package trustapp

import (
	"fmt"
	"slices"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/facts"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/model/trust"
)

// Project is what a trust file must fit of a project in its pool.
type Project struct {
	Name string
	// Subject is ORG/PROJECT by the original name, as nodes know it.
	Subject   string
	Placement revision.Placement
}

// Pool is where a trust file is to go.
type Pool struct {
	// Projects include the one that carries the file.
	Projects []Project
	// Nodes has the facts of each node, by its name.
	Nodes map[string]facts.Facts
}

// Check refuses a file that would lock the pool out. Its warnings are about what the server's settings can still mend.
func (p Pool) Check(file *trust.File, now time.Time) (warnings []string, err error) {
	if err := file.Unmeetable(now); err != nil {
		return nil, err
	}
	var unmatched []string
	for _, project := range p.Projects {
		if file.ThresholdOf(project.Subject) == 0 {
			unmatched = append(unmatched, project.Subject)
		} else {
			warnings = append(warnings, project.warnings(file)...)
		}
	}
	if len(unmatched) > 0 {
		return nil, fault.New(fault.InvalidArgument, "the trust file has no rule for %s, so the nodes of pool %s would refuse every change there",
			text.List(unmatched), file.Pool).
			WithHint(`Add rules under projects, or end them with one for all: {match: "*/*", threshold: 1}`)
	}
	return warnings, nil
}

func (p Project) warnings(file *trust.File) (warnings []string) {
	if (p.Placement.Follow || p.Placement.Any) && !p.Placement.Matches(file.Labels) {
		warnings = append(warnings, fmt.Sprintf("The file lacks the labels {%s}, so a node that --follow or --any chooses for %s will refuse it.",
			text.Pairs(p.Placement.Labels), p.Name))
	}
	return warnings
}

// CheckAgents refuses agents from before passkeys, which neither say where their trust file is nor read signing_origin.
// A node that has never connected has no facts, and is left to its own check of the file.
func (p Pool) CheckAgents() error {
	old := slices.DeleteFunc(text.Keys(p.Nodes), func(name string) bool {
		return len(p.Nodes[name]) == 0 || p.Nodes[name][facts.TrustFile] != ""
	})
	if len(old) == 0 {
		return nil
	}
	return fault.New(fault.Unsupported, "the agent on %s is too old for this: it knows neither facts.trust_file nor signing_origin", text.List(old)).
		WithHint("Upgrade the agent first.")
}
