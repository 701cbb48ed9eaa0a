package console

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// trainOrigins are the parameters that name the train from which a request starts.
var trainOrigins = map[requestKind]string{askPromote: "from", askRollback: "rollback", askAgain: "again"}

// trainRequestPage asks for a train: the fields that say which, its plan, and the button that proposes just that.
// It is not live, so that the plan stays the one that the button is bound to.
type trainRequestPage struct {
	Kind requestKind
	// Source is the train to promote, roll back or repeat, and Origin the parameter that names it.
	Source *deployv1.Train
	Origin string
	// Targets has a field for each member of a train that is promoted, and Projects what those suggest.
	Targets  []promotionField
	Projects []string
	// Plan is nil until the fields are filled in, and if there can be none.
	Plan *trainPlan
}

type promotionField struct {
	Member       *deployv1.Proposal
	Field, Value string
}

// requestTrain serves each step of a request. Only a POST of the button that proposes stores anything.
func (c *console) requestTrain(v *visit) error {
	page, err := c.beginTrainRequest(v)
	if err != nil {
		return err
	}
	isFirstLook := v.r.PostFormValue("action") == ""
	if isFirstLook && page.lacksChoice(v) {
		return v.render("train-request", page.Title(), page)
	}
	req, err := page.request(v)
	// After a sign-in, a GET has the fields of the form that was not sent.
	if err == nil && v.r.Method == http.MethodPost && v.Param("action") == "propose" {
		made, err := c.proposeTrain(v, req)
		if err == nil {
			return v.redirect(trainPath(made.GetTrain().GetId()))
		}
		v.Problem = fault.From(err)
	}
	if err == nil {
		page.Plan, err = c.planTrain(v, page.Kind, req)
	}
	if err != nil {
		v.Problem = fault.From(err)
	}
	return v.render("train-request", page.Title(), page)
}

func (c *console) beginTrainRequest(v *visit) (page trainRequestPage, err error) {
	page.Kind = askPrepare
	for _, kind := range []requestKind{askPromote, askRollback, askAgain} {
		if v.Param(trainOrigins[kind]) != "" {
			page.Kind, page.Origin = kind, trainOrigins[kind]
		}
	}
	if page.Kind != askPrepare {
		if page.Source, err = c.getTrain(v, v.Param(page.Origin)); err != nil {
			return page, err
		}
		v.Org = page.Source.GetOrg()
	}
	if !v.mayRequestIn(v.Org) {
		return page, fault.New(fault.PermissionDenied, "you need the requester role on its projects to propose a train").
			WithHint("Ask an admin for it.")
	}
	if page.Kind != askPromote {
		return page, nil
	}
	projects, err := c.projectsWithoutNodes(v, v.Org)
	members := present.SeenMembers(page.Source)
	targets := promotionTargets(v, members, projects)
	for _, m := range members {
		field := promotionField{Member: m, Field: "to-" + m.GetProject(), Value: v.Param("to-" + m.GetProject())}
		if !v.r.Form.Has(field.Field) {
			field.Value = onlySibling(m.GetProject(), members, projects, targets)
		}
		page.Targets = append(page.Targets, field)
	}
	for _, target := range targets {
		page.Projects = append(page.Projects, target.GetName())
	}
	return page, err
}

// promotionTargets returns the projects outside a train that the visitor may change.
func promotionTargets(v *visit, members []*deployv1.Proposal, projects []*deployv1.Project) []*deployv1.Project {
	return slices.DeleteFunc(slices.Clone(projects), func(p *deployv1.Project) bool {
		isMember := slices.ContainsFunc(members, func(m *deployv1.Proposal) bool { return m.GetProject() == p.GetName() })
		return isMember || !v.hasRole(policy.Requester, p.GetOrg(), p.GetName())
	})
}

// onlySibling names the target that is another environment of the same app, if there is just one and no other member
// would be given it too.
func onlySibling(name string, members []*deployv1.Proposal, projects, targets []*deployv1.Project) string {
	apps := map[string]string{}
	for _, p := range projects {
		apps[p.GetName()] = p.GetApp()
	}
	app, known := apps[name]
	isRival := func(m *deployv1.Proposal) bool { return m.GetProject() != name && apps[m.GetProject()] == app }
	siblings := slices.DeleteFunc(slices.Clone(targets), func(p *deployv1.Project) bool { return p.GetApp() != app })
	if !known || len(siblings) != 1 || slices.ContainsFunc(members, isRival) {
		return ""
	}
	return siblings[0].GetName()
}

// Title says what is asked for.
func (page trainRequestPage) Title() string {
	switch which := page.Source.GetId(); page.Kind {
	case askPromote:
		return "Promote " + which
	case askRollback:
		return "Roll back " + which
	case askAgain:
		return "Propose " + which + " anew"
	default:
		return "Prepare a train"
	}
}

func (page trainRequestPage) lacksChoice(v *visit) bool {
	return (page.Kind == askPrepare && v.Param("stages") == "") ||
		slices.ContainsFunc(page.Targets, func(f promotionField) bool { return f.Value == "" })
}

// request leaves out the message and the ticket, which no plan depends on.
func (page trainRequestPage) request(v *visit) (_ *deployv1.PlanTrainRequest, err error) {
	prepare := &deployv1.PrepareTrainRequest{Org: v.Org}
	switch page.Kind {
	case askRollback:
		back := &deployv1.RollbackTrainRequest{Id: page.Source.GetId()}
		return &deployv1.PlanTrainRequest{Request: &deployv1.PlanTrainRequest_Rollback{Rollback: back}}, nil
	case askAgain:
		prepare.Again = page.Source.GetId()
	case askPromote:
		prepare.From = page.Source.GetId()
		prepare.Stages, err = page.promotedStages()
	default:
		shared := &deployv1.ReconcileIntent{Version: v.Param("version")}
		prepare.Stages, err = wire.ParseStages(strings.Fields(v.Param("stages")), shared)
	}
	return &deployv1.PlanTrainRequest{Request: &deployv1.PlanTrainRequest_Prepare{Prepare: prepare}}, err
}

func (page trainRequestPage) promotedStages() (stages []*deployv1.StageIntents, err error) {
	for i, f := range page.Targets {
		if f.Value == "" {
			return nil, fault.New(fault.InvalidArgument, "name a project for each member to be promoted to")
		}
		if i == 0 || f.Member.GetStage() != page.Targets[i-1].Member.GetStage() {
			stages = append(stages, new(deployv1.StageIntents))
		}
		stage := stages[len(stages)-1]
		stage.Intents = append(stage.Intents, &deployv1.ReconcileIntent{Project: f.Value})
	}
	return stages, nil
}

// proposeTrain sends the digests and the approvals that the page showed, and never any that it has looked up since.
func (c *console) proposeTrain(v *visit, asked *deployv1.PlanTrainRequest) (withTrain, error) {
	expected, err := parseExpected(v.r.PostForm["expected"])
	if err != nil {
		return nil, err
	}
	message, ticket, key := v.Param("message"), v.Param("ticket"), v.Param("key")
	if back := asked.GetRollback(); back != nil {
		return c.api.Trains.RollbackTrain(v.ctx, &deployv1.RollbackTrainRequest{
			Id: back.GetId(), Message: message, Ticket: ticket, Expected: expected, IdempotencyKey: key,
		})
	}
	prepare := asked.GetPrepare()
	return c.api.Trains.PrepareTrain(v.ctx, &deployv1.PrepareTrainRequest{
		Org: prepare.GetOrg(), Stages: prepare.GetStages(), From: prepare.GetFrom(), Again: prepare.GetAgain(),
		Message: message, Ticket: ticket, Expected: expected, IdempotencyKey: key,
	})
}

// expectedFormat has a member's stage, its approvals and its digest.
const expectedFormat = "%d %d %s"

func parseExpected(fields []string) (stages []*deployv1.StageExpectations, err error) {
	unbound := fault.New(fault.InvalidArgument, "the form does not say which plan it showed, so nothing was proposed")
	if len(fields) == 0 {
		return nil, unbound
	}
	var last int
	for _, field := range fields {
		number, expected := 0, &deployv1.Expectation{Approvals: new(int32)}
		if _, err := fmt.Sscanf(field, expectedFormat, &number, expected.Approvals, &expected.Digest); err != nil {
			return nil, unbound
		}
		if stages == nil || number != last {
			stages, last = append(stages, new(deployv1.StageExpectations)), number
		}
		stage := stages[len(stages)-1]
		stage.Members = append(stage.Members, expected)
	}
	return stages, nil
}
