package operator

import (
	"context"
	"maps"
	"strings"
	"time"
	"unicode"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/server/lookup"
	"github.com/countersign-deploy/countersign/internal/server/propose"
	"github.com/countersign-deploy/countersign/operator/internal/call"
	"github.com/countersign-deploy/countersign/operator/internal/edit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

const (
	// maxSchedule bounds how long an approval can be kept for later.
	maxSchedule = 90 * 24 * time.Hour
	maxTicket   = 500
)

type proposalRequest interface {
	call.Mutation
	GetMessage() string
	GetTicket() string
	GetAt() *timestamppb.Timestamp
	GetException() deployv1.Exception
}

// preparer resolves what a request asks of a project, and adds to it what the policy needs to know.
type preparer func(db.Project, *propose.Request) (*deployv1.ReconcileRevision, error)

func (a api) Prepare(ctx context.Context, req *deployv1.PrepareRequest) (*deployv1.PrepareResponse, error) {
	intent := proto.CloneOf(req.GetIntent())
	if err := refuseGateFields(intent); err != nil {
		return nil, err
	}
	if req.GetAgain() != "" {
		proposal, err := a.prepareAgain(ctx, req)
		return &deployv1.PrepareResponse{Proposal: proposal}, err
	}
	prepare := a.intentPreparer(ctx, intent, req.GetPublicVars())
	proposal, err := a.propose(ctx, req, intent.GetOrg(), intent.GetProject(), prepare)
	return &deployv1.PrepareResponse{Proposal: proposal}, err
}

func (a api) intentPreparer(ctx context.Context, intent *deployv1.ReconcileIntent, publicVars bool) preparer {
	return func(project db.Project, request *propose.Request) (_ *deployv1.ReconcileRevision, err error) {
		if err := edit.RefuseSecretVars(project.CarriedVars, intent.GetVars(), publicVars); err != nil {
			return nil, err
		}
		if intent.GetFrom() != "" {
			if request.Promoted, err = a.promote(ctx, project, intent); err != nil {
				return nil, err
			}
		}
		intent.EarlierMembers = request.EarlierMembers
		return a.resolve(ctx, intent)
	}
}

func refuseGateFields(intent *deployv1.ReconcileIntent) error {
	if intent.GetClearance() != nil || intent.GetReuse() != "" || len(intent.GetImages()) > 0 ||
		intent.GetRollback() || intent.GetSavedPlan() != nil || intent.GetDrain() != nil || len(intent.GetEarlierMembers()) > 0 {
		return fault.New(fault.InvalidArgument,
			"only the gate sets an intent's clearance, reuse, images, rollback, saved_plan, drain and earlier_members")
	}
	if intent.GetOperation() != nil || revision.Kind(wire.Word(intent.GetKind())).IsOperation() {
		return fault.New(fault.InvalidArgument, "a runbook is asked for with RunRunbook, and a restart with Restart")
	}
	return nil
}

// promote binds an intent to what runs in the project that it is from.
func (a api) promote(ctx context.Context, to db.Project, intent *deployv1.ReconcileIntent) (policy.Promotion, error) {
	q := a.store.Read()
	if intent.GetRef() != "" || intent.GetCurrent() || intent.GetKeepImages() || intent.GetFrom() == to.Name {
		return policy.Promotion{}, fault.New(fault.InvalidArgument,
			"a promotion takes its release and images from another project, and from nowhere else")
	}
	from, err := call.CallerOf(ctx).FindProject(ctx, q, policy.Viewer, to.Org, intent.GetFrom())
	if err != nil {
		return policy.Promotion{}, err
	}
	if intent.From = from.Name; from.ID == to.ID {
		return policy.Promotion{}, fault.New(fault.InvalidArgument, "a project cannot be promoted from itself")
	}
	there, err := q.LastSucceeded(ctx, from.ID)
	if store.IsMissing(err) || (err == nil && there.Kind != revision.Apply) {
		return policy.Promotion{}, fault.New(fault.NotPromoted, "no successful deploy runs in %s", from.Name).
			WithHint("See it with: deployctl history %s", from.Name)
	}
	if err != nil {
		return policy.Promotion{}, err
	}
	now, err := q.Now(ctx)
	intent.Reuse = string(there.Digest)
	return policy.Promotion{
		From: from.Name, Soak: policy.Duration(now.Sub(*there.SucceededAt).Truncate(time.Second)),
	}, err
}

// requestBy has what the gate needs to know of the caller.
func requestBy(c call.Caller, org string) (request propose.Request) {
	if job := c.Token.Job; job != nil && c.User == job.Stranger() {
		request.Accounts = job.Accounts
	}
	request.ByOrgAdmin = c.Grants.Allow(policy.Admin, policy.Scope{Org: org})
	return request
}

func readRequest(c call.Caller, req proposalRequest, at policy.Scope) (request propose.Request, err error) {
	request = requestBy(c, at.Org)
	request.Message, request.Ticket = req.GetMessage(), strings.TrimSpace(req.GetTicket())
	isUnprinted := func(r rune) bool { return unicode.IsSpace(r) || text.Hidden(r) }
	if len(request.Ticket) > maxTicket || strings.ContainsFunc(request.Ticket, isUnprinted) {
		return request, fault.New(fault.InvalidArgument,
			"a ticket is a link or a number of up to %d bytes, with no spaces", maxTicket)
	}
	if req.GetAt() != nil {
		request.NotBefore = new(req.GetAt().AsTime())
		if wait := time.Until(*request.NotBefore); wait < 0 || wait > maxSchedule {
			return request, fault.New(fault.InvalidArgument,
				"%s is not within the next 90 days", request.NotBefore.Format(time.RFC3339))
		}
	}
	if err := call.CheckMessage(request.Message); err != nil {
		return request, err
	}
	request.Exception, err = readException(c, req, at)
	return request, err
}

// open is the one way in which a proposal comes before the gate. The transaction has locked the org's settings.
func open(
	ctx context.Context, tx *store.Tx, by ledger.Actor, project db.Project,
	prepared *deployv1.ReconcileRevision, request propose.Request,
) (store.Proposal, error) {
	// The reconciler only reports a placement that is too wide, since it does not know who asks.
	if prepared.GetWidening() != nil && !request.ByOrgAdmin {
		return store.Proposal{}, refuseWidening(project, prepared)
	}
	p, err := propose.Open(ctx, tx, by, project, warnOfTrain(project, prepared, request), request)
	if err != nil {
		return p, err
	}
	if err := refuseIfFrozen(ctx, tx, p); err != nil {
		return p, err
	}
	// Whoever pushed is the true requester of what git proposes.
	p.Proposal.Requirement.ExcludeAuthors = by == ledger.Git
	if request.Exception != "" {
		recordException(tx, by, p)
	}
	verdict, err := settle(ctx, tx, &p)
	if err == nil && verdict.Barred != nil {
		err = verdict.Barred
	}
	return p, err
}

func refuseWidening(project db.Project, prepared *deployv1.ReconcileRevision) error {
	w, how := prepared.GetWidening(), "follows, and could later reach nodes beyond it"
	if len(w.GetNodes()) > 0 {
		how = "also chooses " + text.List(w.GetNodes())
	} else if w.GetMostNodes() > 0 {
		how = "chooses more than " + text.Count(w.GetMostNodes(), "node")
	}
	which, wayOut := "this one", "Choose among the project's nodes, or give no placement"
	if prepared.GetIntent().GetPlacement() == nil {
		which, wayOut = "the one carried from an earlier deploy", "Prepare with --unset-placement"
	}
	return fault.New(fault.PermissionDenied, "a placement can only narrow that of project %s, which is %s, and %s %s",
		project.Name, project.Placement, which, how).
		WithHint("%s. An admin of the org may go beyond it.", wayOut)
}

// propose opens a proposal for a person.
func (a api) propose(
	ctx context.Context, req proposalRequest, org, name string, prepare preparer,
) (*deployv1.Proposal, error) {
	project, err := a.findProjectToChange(ctx, org, name)
	if err != nil {
		return nil, err
	}
	opened := new(deployv1.Proposal)
	isRepeat, err := a.beginProposing(ctx, req, opened)
	if err != nil {
		return nil, err
	}
	if isRepeat {
		return a.loadProposal(ctx, id.Proposal(opened.GetId()), whole)
	}
	d, err := newDraft(ctx, req, project, prepare)
	if err != nil {
		return nil, a.recordPrepareRefusal(ctx, project, err)
	}
	err = call.Once(ctx, a.store, req, opened, func(tx *store.Tx) error {
		p, err := d.open(ctx, tx)
		opened.Id = string(p.Proposal.ID)
		return err
	})
	if err != nil {
		return nil, a.recordPrepareRefusal(ctx, project, err)
	}
	return a.loadProposal(ctx, id.Proposal(opened.GetId()), whole)
}

func (a api) findProjectToChange(ctx context.Context, org, name string) (db.Project, error) {
	project, err := call.CallerOf(ctx).FindProject(ctx, a.store.Read(), policy.Requester, org, name)
	if at := call.Scope(org, name); err != nil && id.OrgName.Check(at.Org) == nil {
		return project, a.recordRefusal(ctx, ledger.Subject{Org: at.Org, Project: at.Project}, "prepare", err)
	}
	return project, err
}

func (a api) recordPrepareRefusal(ctx context.Context, project db.Project, refusal error) error {
	return a.recordRefusal(ctx, ledger.Subject{Org: project.Org, Project: project.Name}, "prepare", refusal)
}

// beginProposing applies the caller's limit. If the call is a repeat, it fills in what the first one opened.
func (a api) beginProposing(ctx context.Context, req proposalRequest, opened proto.Message) (isRepeat bool, err error) {
	// An emergency does not queue behind a script.
	if req.GetException() == 0 {
		if err := a.prepares.Allow(string(call.CallerOf(ctx).User)); err != nil {
			return false, err
		}
	}
	// A repeat is answered before git is asked, which may since have changed or gone down.
	err = call.Replay(ctx, a.store, a.store.Read(), req, opened)
	if store.IsMissing(err) {
		return false, nil
	}
	return err == nil, err
}

// draft is a person's proposal that has been resolved, and not yet opened.
type draft struct {
	project  db.Project
	request  propose.Request
	prepared *deployv1.ReconcileRevision
	// expected is nil unless the request is bound to a plan.
	expected *deployv1.Expectation
}

func newDraft(ctx context.Context, req proposalRequest, project db.Project, prepare preparer) (d draft, err error) {
	d.project = project
	if d.expected, err = readExpectation(req); err != nil {
		return d, err
	}
	if d.request, err = readRequest(call.CallerOf(ctx), req, call.ScopeOf(project)); err != nil {
		return d, err
	}
	d.prepared, err = prepare(project, &d.request)
	return d, err
}

func (d draft) open(ctx context.Context, tx *store.Tx) (store.Proposal, error) {
	was := d.project
	if _, err := tx.LockSettings(ctx, was.Org); err != nil {
		return store.Proposal{}, err
	}
	current, err := lookup.ActiveProject(ctx, tx.Queries, was.Org, was.Name)
	if err != nil {
		return store.Proposal{}, err
	}
	if !maps.Equal(current.Vars, was.Vars) || current.Placement.String() != was.Placement.String() {
		return store.Proposal{}, fault.New(fault.SettingsChanged,
			"the vars or the placement of project %s changed meanwhile", was.Name).WithHint("Run it again.")
	}
	if err := refuseOtherRevision(d.expected, d.prepared); err != nil {
		return store.Proposal{}, err
	}
	p, err := open(ctx, tx, call.CallerOf(ctx).Actor(), current, d.prepared, d.request)
	if err != nil {
		return p, err
	}
	return p, refuseOtherApprovals(d.expected, p.Proposal.ApprovalsRequired)
}
