package auth

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/backend/sso"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/operator/internal/call"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

func ruleOf(row db.JobRule) sso.Rule {
	return sso.Rule{System: row.System, Issuer: row.Issuer, Repository: row.Repository, Claims: row.Claims}
}

func describeJobRule(row db.JobRule) *deployv1.JobRule {
	return &deployv1.JobRule{
		Id: row.ID, Project: row.Project, System: wire.EnumOf[deployv1.CISystem](row.System),
		Repository: row.Repository, Issuer: row.Issuer, Claims: row.Claims,
	}
}

func jobRuleReceipt(by ledger.Actor, row db.JobRule, added bool) ledger.Receipt {
	rule := ruleOf(row).String()
	summary, change := "let "+rule+" request", ledger.Change{Field: "jobs", After: rule}
	if !added {
		summary, change = "no longer lets "+rule+" request", ledger.Change{Field: "jobs", Before: rule}
	}
	return ledger.Receipt{
		Kind: ledger.PolicyChanged, Actor: by, Subject: ledger.Subject{Org: row.Org, Project: row.Project},
		Summary: summary, Changes: []ledger.Change{change},
	}
}

func givenRule(given *deployv1.JobRule) sso.Rule {
	system := sso.System(wire.Word(given.GetSystem()))
	return sso.Rule{
		System: system, Issuer: cmp.Or(given.GetIssuer(), system.PublicIssuer()),
		Repository: given.GetRepository(), Claims: given.GetClaims(),
	}
}

// readJobRule checks a rule from a request, and that the caller may name its issuer.
func readJobRule(c call.Caller, given *deployv1.JobRule) (sso.Rule, error) {
	rule := givenRule(given)
	// The server fetches from an issuer, and takes its word on who triggered a job.
	if !rule.IsPublic() {
		if err := c.Require(policy.Admin, policy.Installation); err != nil {
			return sso.Rule{}, err
		}
	}
	err := rule.Check()
	return rule, err
}

// jobRuleLoosens is true if a stranger's job could then propose, or an approver could have an issuer of their own
// name someone else.
func jobRuleLoosens(rule sso.Rule, gate policy.Policy) bool {
	return !gate.RequireLinkedJobs || !rule.IsPublic()
}

// AddJobRule lets the CI jobs of a repository request on a project.
func (s *Service) AddJobRule(
	ctx context.Context, req *deployv1.AddJobRuleRequest,
) (*deployv1.AddJobRuleResponse, error) {
	c, res := call.CallerOf(ctx), new(deployv1.AddJobRuleResponse)
	project, err := c.FindProject(ctx, s.store.Read(), policy.Admin, req.GetOrg(), req.GetRule().GetProject())
	if err != nil {
		return nil, err
	}
	rule, err := readJobRule(c, req.GetRule())
	if err != nil {
		return nil, err
	}
	return res, s.guard.ChangeSettings(ctx, req, res, call.ScopeOf(project), func(tx *store.Tx) (err error) {
		res.Rule, err = addJobRule(ctx, tx, c, project, rule)
		return err
	})
}

func addJobRule(ctx context.Context, tx *store.Tx, c call.Caller, project db.Project, rule sso.Rule) (*deployv1.JobRule, error) {
	row, err := tx.AddJobRule(ctx, db.AddJobRuleParams{
		Org: project.Org, Project: project.Name, CreatedBy: string(c.User),
		System: rule.System, Issuer: rule.Issuer, Repository: rule.Repository, Claims: rule.Claims,
	})
	if store.IsMissing(err) {
		return nil, fault.New(fault.AlreadyExists, "%s may already request on %s", rule, project.Name)
	}
	if err != nil {
		return nil, err
	}
	gate, err := store.PolicyOf(ctx, tx.Queries, project)
	if err != nil {
		return nil, err
	}
	if jobRuleLoosens(rule, gate) {
		tx.Loosen("let %s request on %s", rule, project.Name)
	}
	tx.Record(jobRuleReceipt(c.Actor(), row, true))
	return describeJobRule(row), nil
}

// ApplyJobRules adds those of a config file's rules for one project that it lacks. It warns of each other rule for one
// of their repositories, and refuses if that one is wider: the file would then promise a limit that does not hold.
func ApplyJobRules(
	ctx context.Context, tx *store.Tx, c call.Caller, org, name string, rules []*deployv1.JobRule,
) (warnings []string, err error) {
	project, err := c.FindProject(ctx, tx.Queries, policy.Admin, org, name)
	if err != nil {
		return nil, err
	}
	rows, err := tx.JobRulesOfProject(ctx, org, name)
	if err != nil {
		return nil, err
	}
	for i, given := range rules {
		isSame := func(other *deployv1.JobRule) bool { return sameRule(givenRule(other), givenRule(given)) }
		isStored := slices.ContainsFunc(rows, func(row db.JobRule) bool { return sameRule(ruleOf(row), givenRule(given)) })
		if isStored || slices.ContainsFunc(rules[:i], isSame) {
			continue
		}
		rule, err := readJobRule(c, given)
		if err != nil {
			return nil, err
		}
		if _, err := addJobRule(ctx, tx, c, project, rule); err != nil {
			return nil, err
		}
	}
	for _, row := range rows {
		isListed := slices.ContainsFunc(rules, func(given *deployv1.JobRule) bool { return sameRule(ruleOf(row), givenRule(given)) })
		isForIt := func(given *deployv1.JobRule) bool { return strings.EqualFold(given.GetRepository(), row.Repository) }
		isNarrower := func(given *deployv1.JobRule) bool { return ruleOf(row).Covers(givenRule(given)) }
		if !isListed && slices.ContainsFunc(rules, isNarrower) {
			return nil, fault.New(fault.InvalidArgument,
				"the file's stricter CI rule would have no effect, since %s still lets %s request", name, ruleOf(row)).
				WithHint("Nothing was applied. First end that with: deployctl ci remove %d", row.ID)
		}
		if !isListed && slices.ContainsFunc(rules, isForIt) {
			warnings = append(warnings, fmt.Sprintf("%s also lets %s request, which the file does not say. End that with: deployctl ci remove %d",
				name, ruleOf(row), row.ID))
		}
	}
	return warnings, nil
}

// sameRule ignores the case of a repository, as signing in does.
func sameRule(a, b sso.Rule) bool {
	return a.System == b.System && a.Issuer == b.Issuer && strings.EqualFold(a.Repository, b.Repository) && maps.Equal(a.Claims, b.Claims)
}

// RemoveJobRule takes effect at once, for jobs that have signed in too.
func (s *Service) RemoveJobRule(
	ctx context.Context, req *deployv1.RemoveJobRuleRequest,
) (*deployv1.RemoveJobRuleResponse, error) {
	c, res := call.CallerOf(ctx), new(deployv1.RemoveJobRuleResponse)
	return res, call.Once(ctx, s.store, req, res, func(tx *store.Tx) error {
		rows, err := tx.GetJobRules(ctx, []int64{req.GetId()})
		if err != nil {
			return err
		}
		if len(rows) == 0 || rows[0].Org != call.Org(req) {
			return fault.New(fault.NotFound, "there is no rule %d", req.GetId()).
				WithHint("List them with: deployctl ci list")
		}
		rule := rows[0]
		what := fmt.Sprintf("rule %d", rule.ID)
		if err := c.RequireOn(what, policy.Admin, call.Scope(rule.Org, rule.Project)); err != nil {
			return err
		}
		res.Rule = describeJobRule(rule)
		tx.Record(jobRuleReceipt(c.Actor(), rule, false))
		_, err = tx.RemoveJobRule(ctx, rule.ID)
		return err
	})
}

// ListJobRules lists those of the projects that the caller may see.
func (s *Service) ListJobRules(
	ctx context.Context, req *deployv1.ListJobRulesRequest,
) (*deployv1.ListJobRulesResponse, error) {
	page, f, err := call.ReadProjectPage(ctx, s.store.Read(), req)
	if err != nil {
		return nil, err
	}
	rows, err := s.store.Read().ListJobRules(ctx, db.ListJobRulesParams{
		Org: f.Org, Project: f.Project, WholeOrg: f.WholeOrg, Visible: f.Visible, After: f.Before, PageSize: f.PageSize,
	})
	res := new(deployv1.ListJobRulesResponse)
	rows, res.NextPageToken = call.Cut(page, rows, func(row db.JobRule) string { return call.NumberKey(row.ID) })
	for _, row := range rows {
		res.Rules = append(res.Rules, describeJobRule(row))
	}
	return res, err
}
