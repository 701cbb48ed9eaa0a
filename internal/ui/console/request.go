package console

import (
	"net/http"
	"strconv"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

var requestTitles = map[requestKind]string{
	askPrepare: "Prepare", askPromote: "Promote to", askRollback: "Roll back", askStop: "Stop", askAgain: "Propose anew in",
}

// requestPage asks for a change to one project: first a form, and then the plan with the button that proposes it.
// It is not live, so that the plan stays the one that the button is bound to.
type requestPage struct {
	Head            projectHead
	Form            requestForm
	Message, Ticket string
	// Plan is nil while the form is shown.
	Plan *shownPlan
	requestChoices
	refusal fault.Reason
}

// WasRefused lets a form offer the field that answers a refusal.
func (page requestPage) WasRefused(reason fault.Reason) bool { return page.refusal == reason }

// requesting serves each step of a request. Only a POST of a button that proposes stores anything.
func (c *console) requesting(kind requestKind) func(*visit) error {
	return func(v *visit) error {
		page, err := c.beginRequest(v, kind)
		if err != nil {
			return err
		}
		action := v.Param("action")
		// A GET can have the fields of a form too, from a link or after a sign-in.
		if exception, proposes := proposingActions[action]; proposes && v.r.Method == http.MethodPost {
			p, err := c.propose(v, page, exception)
			if err == nil {
				return v.redirect(whereToFollow(p))
			}
			v.Problem = fault.From(err)
		}
		if isFirstLook := action == "" && kind == askPrepare; !isFirstLook && action != "edit" && !page.Form.lacksChoice() {
			if page.Plan, err = c.planRequest(v, page); err != nil {
				v.Problem = fault.From(err)
			}
		}
		if v.Problem != nil {
			page.refusal = v.Problem.Cause
		}
		if page.Plan == nil {
			if page.requestChoices, err = c.loadChoices(v, page); err != nil {
				return err
			}
		}
		return v.render("request", requestTitles[kind]+" "+page.Head.GetProject().GetName(), page)
	}
}

func (c *console) beginRequest(v *visit, kind requestKind) (page requestPage, err error) {
	if page.Head, err = c.loadProjectHead(v); err != nil {
		return page, err
	}
	switch project := page.Head.GetProject(); {
	case project.GetArchivedAt() != nil:
		return page, fault.New(fault.ProjectArchived, "project %s is archived", project.GetName())
	case !page.Head.May.Prepare:
		return page, fault.New(fault.PermissionDenied, "you need the requester role to change project %s", project.GetName()).
			WithHint("Ask an admin for it.")
	}
	page.Form, page.Message, page.Ticket = readRequestForm(v, kind), v.Param("message"), v.Param("ticket")
	if kind != askAgain || v.Param("action") != "" {
		return page, nil
	}
	ended, err := c.getProposal(v, page.Form.Again, true)
	page.Message, page.Ticket = ended.GetMessage(), ended.GetTicket()
	return page, err
}

// proposingActions are the buttons that propose, each with the exception that it asks for.
var proposingActions = map[string]deployv1.Exception{
	"propose":     deployv1.Exception_EXCEPTION_UNSPECIFIED,
	"on_call":     deployv1.Exception_EXCEPTION_ON_CALL,
	"break_glass": deployv1.Exception_EXCEPTION_BREAK_GLASS,
}

// propose sends the digest and the approvals that the page showed, and never any that it has looked up since.
func (c *console) propose(v *visit, page requestPage, exception deployv1.Exception) (*deployv1.Proposal, error) {
	project, form := page.Head.GetProject(), page.Form
	approvals, err := strconv.ParseInt(v.Param("approvals"), 10, 32)
	if err != nil || form.lacksChoice() {
		return nil, fault.New(fault.InvalidArgument, "the form does not say which plan it showed, so nothing was proposed")
	}
	if exception != deployv1.Exception_EXCEPTION_UNSPECIFIED {
		approvals = 0
	}
	if exception == deployv1.Exception_EXCEPTION_BREAK_GLASS && page.Message == "" {
		return nil, fault.New(fault.InvalidArgument, "to break the glass, say why in the message")
	}
	expected := &deployv1.Expectation{Digest: v.Param("digest"), Approvals: new(int32(approvals))}
	if form.Kind == askRollback {
		res, err := c.api.Proposals.Rollback(v.ctx, &deployv1.RollbackRequest{
			Org: project.GetOrg(), Project: project.GetName(), To: form.To, FreshData: form.freshData(),
			Message: page.Message, Ticket: page.Ticket, Exception: exception, Expected: expected, IdempotencyKey: v.Param("key"),
		})
		return res.GetProposal(), err
	}
	intent, err := form.intent(project)
	if err != nil {
		return nil, err
	}
	res, err := c.api.Proposals.Prepare(v.ctx, &deployv1.PrepareRequest{
		Intent: intent, PublicVars: form.Public, Again: form.Again,
		Message: page.Message, Ticket: page.Ticket, Exception: exception, Expected: expected, IdempotencyKey: v.Param("key"),
	})
	return res.GetProposal(), err
}

// againLink is empty for a member, which is proposed anew with its train, and for an operation, which has no plan.
func againLink(v *visit, p *deployv1.Proposal) string {
	if present.Again(p) != p.GetId() || p.GetOperation() != nil || !v.hasRole(policy.Requester, p.GetOrg(), p.GetProject()) {
		return ""
	}
	return v.In("/projects/"+p.GetProject()+"/"+string(askAgain), "proposal", p.GetId())
}

func whereToFollow(p *deployv1.Proposal) string {
	if p.GetState() == deployv1.ProposalState_PROPOSAL_STATE_PENDING {
		return "/proposals/" + p.GetId()
	}
	return "/proposals/" + p.GetId() + "/rollout"
}
