package operator

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/model/rollout"
	"github.com/countersign-deploy/countersign/internal/server/lookup"
	"github.com/countersign-deploy/countersign/internal/server/propose"
	"github.com/countersign-deploy/countersign/operator/internal/call"
	"github.com/countersign-deploy/countersign/operator/internal/edit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// prepareAgain proposes a stale or expired change anew. Its exception and its time are never kept.
func (a api) prepareAgain(ctx context.Context, req *deployv1.PrepareRequest) (*deployv1.Proposal, error) {
	ended, err := a.findToAskAgain(ctx, req.GetAgain(), req.GetIntent())
	if err != nil {
		return nil, err
	}
	asked, err := a.firstAskedOf(ctx, ended)
	if err != nil {
		return nil, err
	}
	req = proto.CloneOf(req)
	req.Message = cmp.Or(req.GetMessage(), asked.Proposal.Message)
	req.Ticket = cmp.Or(req.GetTicket(), asked.Proposal.Change.Ticket)
	prepare := a.onlyIfEnded(ctx, ended, a.againPreparer(ctx, ended, req.GetIntent(), req.GetPublicVars()))
	return a.propose(ctx, req, ended.Project.Org, ended.Project.Name, prepare)
}

// findToAskAgain refuses a member of a train, and a proposal of another project than the intent names.
func (a api) findToAskAgain(ctx context.Context, which string, given *deployv1.ReconcileIntent) (store.Proposal, error) {
	ended, err := call.CallerOf(ctx).FindProposal(ctx, a.store.Read(), which)
	if err != nil {
		return ended, err
	}
	switch project := ended.Project; {
	case cmp.Or(given.GetProject(), project.Name) != project.Name || cmp.Or(given.GetOrg(), project.Org) != project.Org:
		return ended, fault.New(fault.InvalidArgument, "%s is a proposal of project %s, in org %s",
			ended.Proposal.ID, project.Name, project.Org)
	case ended.Train() != "":
		return ended, fault.New(fault.InvalidArgument, "%s is a member of train %s", ended.Proposal.ID, ended.Train()).
			WithHint("%s", policy.AgainHint(string(ended.Train())))
	}
	return ended, nil
}

func (a api) onlyIfEnded(ctx context.Context, p store.Proposal, prepare preparer) preparer {
	return func(project db.Project, request *propose.Request) (*deployv1.ReconcileRevision, error) {
		if err := a.refuseUnlessStaleOrExpired(ctx, p.Proposal); err != nil {
			return nil, err
		}
		return prepare(project, request)
	}
}

func (a api) refuseUnlessStaleOrExpired(ctx context.Context, p db.Proposal) error {
	now, err := a.store.Read().Now(ctx)
	if err != nil {
		return err
	}
	isExpired := !now.Before(p.ExpiresAt)
	notOver := fault.New(fault.InvalidArgument, "%s is %s, and --again takes a stale or expired proposal", p.ID, p.State)
	switch p.State {
	case db.ProposalStateStale, db.ProposalStateExpired:
		return nil
	case db.ProposalStateRejected, db.ProposalStateWithdrawn:
		return notOver.WithHint("Someone has ended it. To ask all the same, prepare it from the start.")
	case db.ProposalStatePending, db.ProposalStateApproved:
		if isExpired {
			return nil
		}
		return notOver.WithHint("See what it waits for with: deployctl show %s", p.ID)
	case db.ProposalStateDispatched:
	}
	// One that has failed keeps its state, and is stale or expired once that bars a retry.
	tries, err := store.LoadTries(ctx, a.store.Read(), p.ID)
	if err != nil {
		return err
	}
	notOver = notOver.WithHint("To run it again on the nodes that lack it, run: deployctl retry %s", p.ID)
	hasSucceeded := p.SucceededAt != nil || slices.ContainsFunc(tries, func(r rollout.Rollout) bool {
		return r.Cause.IsTry() && r.State == rollout.Succeeded
	})
	checker, canTell := a.reconciler.(StaleChecker)
	switch {
	case !hasSucceeded && isExpired:
		return nil
	case hasSucceeded || !canTell:
		return notOver
	}
	switch err := checker.CheckStale(ctx, string(p.ID)); {
	case err == nil:
		return notOver
	case !fault.Is(err, fault.StaleRevision):
		return err
	}
	return nil
}

// againPreparer asks for what an ended proposal asked for, with what is given anew, which may be nil, laid over that.
// The result goes through every check of a first request. Whether the proposal has ended is for the caller to say.
func (a api) againPreparer(
	ctx context.Context, ended store.Proposal, given *deployv1.ReconcileIntent, publicVars bool,
) preparer {
	return func(project db.Project, request *propose.Request) (*deployv1.ReconcileRevision, error) {
		asked, err := a.firstAskedOf(ctx, ended)
		if err != nil {
			return nil, err
		}
		was, err := propose.IntentOf(asked)
		if err != nil {
			return nil, err
		}
		if was.GetOperation() != nil {
			return a.operationAgain(ctx, was, given)(project, request)
		}
		if was.GetRollback() {
			earlier, err := a.sameRollbackTarget(ctx, ended.Proposal, was, given)
			if err != nil {
				return nil, err
			}
			return a.rollbackPreparer(ctx, earlier, given.GetFreshData())(project, request)
		}
		// The vars that are kept are on record already.
		if err := edit.RefuseSecretVars(project.CarriedVars, given.GetVars(), publicVars); err != nil {
			return nil, err
		}
		intent := intentAgain(was, given, string(asked.Proposal.Requester) == ledger.Git.Name, project.CarriedVars)
		if was.GetFrom() != "" && !choosesSource(given) {
			if err := a.refuseIfSourceMoved(ctx, project, intent, digest.Digest(was.GetReuse())); err != nil {
				return nil, err
			}
		}
		return a.intentPreparer(ctx, intent, true)(project, request)
	}
}

// firstAskedOf goes back from the apply of a saved plan to its planning job. That plan was made from the state of its
// time, so it is planned anew.
func (a api) firstAskedOf(ctx context.Context, p store.Proposal) (store.Proposal, error) {
	planning, err := a.store.Read().PlanningProposal(ctx, &p.Proposal.ID)
	if store.IsMissing(err) {
		return p, nil
	}
	if err != nil {
		return p, err
	}
	return lookup.Proposal(ctx, a.store.Read(), planning)
}

// sameRollbackTarget returns the deploy that a rollback was to go back to, which need not be the previous one any more.
func (a api) sameRollbackTarget(
	ctx context.Context, rollback db.Proposal, was, given *deployv1.ReconcileIntent,
) (db.Proposal, error) {
	allowed := &deployv1.ReconcileIntent{
		Org: given.GetOrg(), Project: given.GetProject(), Pin: given.GetPin(), FreshData: given.GetFreshData(),
	}
	if given != nil && !proto.Equal(given, allowed) {
		return db.Proposal{}, fault.New(fault.InvalidArgument,
			"%s is a rollback, which takes its source, version, vars and placement from an earlier deploy", rollback.ID)
	}
	return a.store.Read().SucceededWith(ctx, rollback.ProjectID, digest.Digest(was.GetReuse()))
}

// refuseIfSourceMoved keeps the message and the ticket of one build from being put on the promotion of another.
func (a api) refuseIfSourceMoved(
	ctx context.Context, project db.Project, intent *deployv1.ReconcileIntent, promoted digest.Digest,
) error {
	bound := proto.CloneOf(intent)
	if _, err := a.promote(ctx, project, bound); err != nil {
		return err
	}
	was, err := a.store.Revision(ctx, promoted)
	if err != nil {
		return err
	}
	is, err := a.store.Revision(ctx, digest.Digest(bound.GetReuse()))
	if err != nil {
		return err
	}
	sameImages := slices.Equal(revision.ImageUses(was.Images), revision.ImageUses(is.Images))
	if was.Release == is.Release && was.Version == is.Version && sameImages {
		if same, err := a.haveSameDownloads(ctx, was, is); same || err != nil {
			return err
		}
	}
	return fault.New(fault.NotPromoted, "%s no longer runs what was to be promoted", intent.GetFrom()).
		WithHint("To promote what runs there now, run: deployctl prepare %s --from %s", project.Name, intent.GetFrom())
}

// haveSameDownloads goes by what was listed when two revisions of one project and release were deployed.
func (a api) haveSameDownloads(ctx context.Context, was, is *store.Revision) (bool, error) {
	if was.Digest == is.Digest || !is.MayDownload() {
		return true, nil
	}
	q := a.store.Read()
	project, err := q.GetProject(ctx, is.Org, is.Project)
	if err != nil {
		return false, err
	}
	earlier, err := q.SucceededWith(ctx, project.ID, was.Digest)
	if err != nil {
		return false, err
	}
	later, err := q.SucceededWith(ctx, project.ID, is.Digest)
	if err != nil {
		return false, err
	}
	had, has := earlier.Artifacts, later.Artifacts
	// The first release listed none, so two empty lists show nothing.
	return len(has) > 0 && len(has.DownloadsBeyond(had)) == 0 && len(had.DownloadsBeyond(has)) == 0, nil
}

func choosesSource(intent *deployv1.ReconcileIntent) bool {
	return intent.GetRef() != "" || intent.GetCurrent() || intent.GetFrom() != ""
}

// intentAgain takes out of a stored intent what Prepare wrote into it about what ran then, and adds what is given anew.
// A version that was carried is not in the intent, so the one that is deployed now is carried.
func intentAgain(was, given *deployv1.ReconcileIntent, byGit bool, carried map[string]string) *deployv1.ReconcileIntent {
	intent := proto.CloneOf(was)
	intent.FreshData, intent.Reuse = nil, ""
	// A pin that someone asked for keeps its commit and its images. Nobody chose the pin of what git proposed.
	if was.GetReuse() != "" || byGit || choosesSource(given) || !was.GetPin() {
		intent.Images = nil
	}
	if was.GetReuse() != "" || byGit {
		intent.Ref, intent.Pin = "", false
		intent.Current = was.GetReuse() != "" && was.GetFrom() == ""
	}
	if choosesSource(given) {
		intent.Ref, intent.Current, intent.From = "", false, ""
		if was.GetFrom() != "" {
			intent.Version = "" // it came with the promotion
		}
	}
	if given.GetPlacement() != nil || given.GetUnsetPlacement() {
		intent.Placement, intent.UnsetPlacement = nil, false
	}
	if len(given.GetTags())+len(given.GetSkipTags()) > 0 {
		intent.Tags, intent.SkipTags = nil, nil
	}
	maps.DeleteFunc(intent.Vars, func(name, _ string) bool { return slices.Contains(given.GetUnsetVars(), name) })
	proto.Merge(intent, given)
	// There is nothing left to unset of a var that a rival has cleared, or that only the ended proposal had.
	intent.UnsetVars = slices.DeleteFunc(intent.UnsetVars, func(name string) bool {
		_, isCarried := carried[name]
		_, wasSet := was.GetVars()[name]
		return !isCarried && (wasSet || slices.Contains(was.GetUnsetVars(), name))
	})
	return intent
}
