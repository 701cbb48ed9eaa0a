package policy

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/ext"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/model/expr"
)

// maxCost lets a condition look at each path of the largest release a few times.
const maxCost = 20_000_000

// Rule asks more of the proposals that meet a condition.
type Rule struct {
	Name      string         `json:"name" required:"true"`
	When      string         `json:"when" required:"true"`
	Approvals int            `json:"approvals,omitempty"`
	Groups    map[string]int `json:"groups,omitempty"`
}

// Change is what the policy sees of a proposal. It is fixed at Prepare.
type Change struct {
	Kind string `json:"kind"`
	// Phase is a revision.Phase.
	Phase string `json:"phase,omitempty"`
	// Paths differ from what runs now.
	Paths           []string `json:"paths,omitempty"`
	Nodes           int      `json:"nodes"`
	ComposeWarnings []string `json:"compose_warnings,omitempty"`
	// FreshData are the services that it lets start on empty storage.
	FreshData []string `json:"fresh_data,omitempty"`
	// AnyNode is set for a job that one node runs, of those that it names.
	AnyNode bool `json:"any_node,omitempty"`
	// Authors are addresses.
	Authors []string `json:"authors,omitempty"`
	// AuthorsUnread is set if Authors may lack some: git was not asked, or there were too many commits.
	AuthorsUnread bool `json:"authors_unread,omitempty"`
	// NewRelease is unset if it brings no release that the project has not run.
	NewRelease bool `json:"new_release,omitempty"`
	// Promoted is the project that the release was taken from, and how long it had run there.
	Promoted Promotion `json:"promoted,omitzero"`
	// Idle is how long ago the revision that a rollback repeats, unaltered, last ran. It is nil for any other change.
	Idle   *Duration `json:"idle,omitempty"`
	Ticket string    `json:"ticket,omitempty"`
	// Accounts are set if a CI job asked for it, and the account that triggered that was no user's.
	Accounts []string `json:"accounts,omitempty"`
	// Committed is when the oldest of its new commits was made.
	Committed time.Time `json:"committed,omitzero"`
	// Operation is set for a runbook or a restart.
	Operation *Operation `json:"operation,omitempty"`
}

var conditions = sync.OnceValues(func() (*cel.Env, error) {
	texts := cel.ListType(cel.StringType)
	return cel.NewEnv(ext.Strings(), cel.Variable("kind", cel.StringType), cel.Variable("phase", cel.StringType), cel.Variable("paths", texts),
		cel.Variable("nodes", cel.IntType), cel.Variable("compose_warnings", texts), cel.Variable("fresh_data", texts))
})

func (r Rule) compile() (expr.Program, error) {
	env, err := conditions()
	if err != nil {
		return expr.Program{}, err
	}
	tree, issues := env.Compile(r.When)
	if issues.Err() != nil {
		message, _, _ := strings.Cut(issues.Errors()[0].Message, " (in container")
		return expr.Program{}, fmt.Errorf("when: %s; a condition sees kind, phase, paths, nodes, compose_warnings and fresh_data", message)
	}
	if tree.OutputType() != cel.BoolType {
		return expr.Program{}, errors.New("when must be true or false")
	}
	return expr.NewProgram(env, tree, maxCost)
}

func (r Rule) check() error {
	if _, err := r.compile(); err != nil {
		return err
	}
	if r.Name == "" || (r.Approvals == 0 && len(r.Groups) == 0) {
		return errors.New("give it a name, and approvals or groups")
	}
	return checkPlaces(r.Approvals, r.Groups)
}

// applies is true if it cannot tell.
func (r Rule) applies(ctx context.Context, c Change) bool {
	program, err := r.compile()
	if err != nil {
		return true
	}
	result, err := program.EvalUntil(ctx, c.names())
	return err != nil || result.Value() != false
}

// names are all that a condition sees of the change.
func (c Change) names() map[string]any {
	return map[string]any{
		"kind": c.Kind, "phase": c.Phase, "paths": c.Paths, "nodes": c.Nodes,
		"compose_warnings": c.ComposeWarnings, "fresh_data": c.FreshData,
	}
}

// Requirement is whose votes a proposal needs.
type Requirement struct {
	Approvals int            `json:"approvals,omitempty"`
	Groups    map[string]int `json:"groups,omitempty"`
	// Rules are the names of those that added to it.
	Rules          []string  `json:"rules,omitempty"`
	ExcludeAuthors bool      `json:"exclude_authors,omitempty"`
	Promote        Promotion `json:"promote,omitzero"`
	Signatures     int       `json:"signatures,omitempty"`
	Ticket         bool      `json:"ticket,omitempty"`
	Linked         bool      `json:"linked,omitempty"`
	// Weighed has a digest of each rule that is accounted for, whether or not it added anything.
	Weighed []digest.Digest `json:"weighed,omitempty"`
}

// People returns how many distinct people it takes.
func (r Requirement) People() int {
	places := 0
	for _, count := range r.Groups {
		places += count
	}
	return max(r.Approvals, places, r.Signatures)
}

// SignaturesUnder returns how many must sign. Under an exception that is its maker alone.
func (r Requirement) SignaturesUnder(exempt bool) int {
	if exempt {
		return min(r.Signatures, 1)
	}
	return r.Signatures
}

func (r Requirement) refusal(c Change) *fault.Error {
	if r.Ticket && c.Ticket == "" {
		return fault.New(fault.NoTicket, "the policy asks for a ticket, and the proposal names none").WithHint("Prepare it with --ticket LINK.")
	}
	if r.Linked && len(c.Accounts) > 0 {
		return fault.New(fault.NotLinked, "the policy takes only jobs that a known person triggered, and %s is no user's account", c.Accounts[0]).
			WithHint("An admin links it with: deployctl user set NAME --account %s", c.Accounts[0])
	}
	if r.ExcludeAuthors && c.AuthorsUnread && r.People() > 0 {
		return fault.New(fault.MaybeOnePerson, "no author may approve, and not all the authors of this change were read from git").
			WithHint("Prepare it again. If it has more than 100,000 commits, deploy an earlier one first, with --ref.")
	}
	return r.Promote.refusal(c)
}

// raised returns the requirement with all that the policy asks of the change, beside its rules.
func (r Requirement) raised(p Policy, c Change) Requirement {
	r.Approvals, r.Groups, r.ExcludeAuthors = max(r.Approvals, p.Approvals), most(r.Groups, p.Groups), r.ExcludeAuthors || p.ExcludeAuthors
	r.Signatures, r.Ticket, r.Linked = max(r.Signatures, p.Signatures), r.Ticket || p.RequireTicket, r.Linked || p.RequireLinkedJobs
	if r.Promote.refusal(c) == nil {
		r.Promote = p.Promote
	}
	return r
}

func (p Promotion) refusal(c Change) *fault.Error {
	switch {
	case p.From == "" || !c.NewRelease:
		return nil
	case c.Promoted.From != p.From:
		return fault.New(fault.NotPromoted, "the policy takes only releases that have run in %s", p.From).WithHint("Deploy it there, then prepare with: --from %s", p.From)
	case c.Promoted.Soak < p.Soak:
		return fault.New(fault.NotPromoted, "the release has run in %s for %s, and the policy asks for %s", p.From, c.Promoted.Soak, p.Soak).
			WithHint("Prepare it again in %s.", p.Soak-c.Promoted.Soak)
	}
	return nil
}
