package operator

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/panics"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/model/train"
	"github.com/countersign-deploy/countersign/operator/internal/call"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// maxResolving is how many members of one train are resolved at once.
const maxResolving = 4

// wantedTrain is a train that someone has asked for, before anything is resolved.
type wantedTrain struct {
	org string
	// members are in the order of their stages.
	members             []wantedMember
	promotes, rollsBack *id.Train
	drain               *train.Drain
}

type wantedMember struct {
	stage   int32
	project db.Project
	prepare preparer
}

// trainReader says which train a request asks for.
type trainReader func() (wantedTrain, error)

func (a api) PrepareTrain(ctx context.Context, req *deployv1.PrepareTrainRequest) (*deployv1.PrepareTrainResponse, error) {
	req, read, err := a.readerOf(ctx, req)
	if err != nil {
		return nil, err
	}
	shown, err := a.proposeTrain(ctx, req, read)
	return &deployv1.PrepareTrainResponse{Train: shown}, err
}

// readerOf also returns the request with what it takes from the train that it repeats, if any.
func (a api) readerOf(
	ctx context.Context, req *deployv1.PrepareTrainRequest,
) (*deployv1.PrepareTrainRequest, trainReader, error) {
	if req.GetAgain() != "" {
		return a.againReader(ctx, req)
	}
	return req, func() (wantedTrain, error) { return a.readTrain(ctx, req) }, nil
}

func (a api) readTrain(ctx context.Context, req *deployv1.PrepareTrainRequest) (wantedTrain, error) {
	wanted := wantedTrain{org: call.Org(req)}
	names := make([][]string, len(req.GetStages()))
	for i, stage := range req.GetStages() {
		for _, intent := range stage.GetIntents() {
			names[i] = append(names[i], intent.GetProject())
		}
	}
	if err := train.CheckShape(names); err != nil {
		return wanted, err
	}
	var intents []*deployv1.ReconcileIntent
	for i, stage := range req.GetStages() {
		for _, given := range stage.GetIntents() {
			intent, err := memberIntent(wanted.org, given)
			if err != nil {
				return wanted, err
			}
			project, err := a.findProjectToChange(ctx, wanted.org, intent.GetProject())
			if err != nil {
				return wanted, err
			}
			intents = append(intents, intent)
			wanted.members = append(wanted.members,
				wantedMember{int32(i + 1), project, a.intentPreparer(ctx, intent, req.GetPublicVars())})
		}
	}
	if req.GetFrom() == "" {
		return wanted, nil
	}
	return a.promoteTrain(ctx, wanted, intents, id.Train(req.GetFrom()))
}

// memberIntent pins an intent, so that a push between two stages cannot make the later one stale.
func memberIntent(org string, given *deployv1.ReconcileIntent) (*deployv1.ReconcileIntent, error) {
	if given.GetOrg() != "" && given.GetOrg() != org {
		return nil, fault.New(fault.InvalidArgument, "all members of a train are in its own org, %s", org)
	}
	intent := proto.CloneOf(given)
	intent.Org, intent.Pin = org, intent.GetKind() != deployv1.Kind_KIND_STOP
	return intent, refuseGateFields(intent)
}

// proposeTrain opens a train for a person, with all of its members or none.
func (a api) proposeTrain(ctx context.Context, req proposalRequest, read trainReader) (*deployv1.Train, error) {
	if err := call.CallerOf(ctx).RequireAnyRole(); err != nil {
		return nil, err
	}
	opened := new(deployv1.Train)
	isRepeat, err := a.beginProposing(ctx, req, opened)
	if err != nil {
		return nil, err
	}
	if isRepeat {
		return a.showTrain(ctx, id.Train(opened.GetId()))
	}
	wanted, err := read()
	if err != nil {
		return nil, err
	}
	drafts, err := a.resolveMembers(ctx, req, wanted.members)
	if err != nil {
		return nil, err
	}
	err = call.Once(ctx, a.store, req, opened, func(tx *store.Tx) error {
		if err := bindToPlan(req, drafts); err != nil {
			return err
		}
		which := id.NewTrain()
		opened.Id = string(which)
		return openTrain(ctx, tx, which, wanted, drafts)
	})
	if err != nil {
		return nil, a.recordRefusal(ctx, ledger.Subject{Org: wanted.org}, "prepare a train", err)
	}
	return a.showTrain(ctx, id.Train(opened.GetId()))
}

// resolveMembers goes stage by stage, since a member's peers may be the nodes of an earlier one.
func (a api) resolveMembers(ctx context.Context, req proposalRequest, members []wantedMember) (drafts []draft, err error) {
	for len(drafts) < len(members) {
		var stage []wantedMember
		for _, m := range members[len(drafts):] {
			if m.stage == members[len(drafts)].stage {
				stage = append(stage, m.after(drafts))
			}
		}
		resolved, err := a.resolveStage(ctx, req, stage)
		if err != nil {
			return nil, err
		}
		drafts = append(drafts, resolved...)
	}
	return drafts, a.checkPeersAmong(ctx, drafts)
}

// resolveStage fails with the error of the first member that has one, whichever was found first.
func (a api) resolveStage(ctx context.Context, req proposalRequest, members []wantedMember) ([]draft, error) {
	drafts, failures := make([]draft, len(members)), make([]error, len(members))
	var resolving errgroup.Group
	resolving.SetLimit(maxResolving)
	for i, m := range members {
		resolving.Go(func() error {
			drafts[i], failures[i] = panics.CatchValue(func() (draft, error) { return resolveMember(ctx, req, m) })
			return failures[i]
		})
	}
	if resolving.Wait() == nil {
		return drafts, nil
	}
	i := slices.IndexFunc(failures, func(err error) bool { return err != nil })
	return nil, aboutMember(members[i].project.Name, a.recordPrepareRefusal(ctx, members[i].project, failures[i]))
}

func resolveMember(ctx context.Context, req proposalRequest, m wantedMember) (draft, error) {
	d, err := newDraft(ctx, req, m.project, m.prepare)
	if err != nil {
		return d, err
	}
	d.request.Stage = m.stage
	rev, err := revision.Decode(d.prepared.GetCanonical(), digest.Digest(d.prepared.GetDigest()))
	if err == nil && rev.Plan.HasTofu() {
		err = fault.New(fault.InvalidArgument, "an app with a tofu task cannot be in a train: "+
			"its plan needs an approval of its own, and the next stage would not wait for that").
			WithHint("Apply it first, and prepare the train without it.")
	}
	return d, err
}

func openTrain(ctx context.Context, tx *store.Tx, which id.Train, wanted wantedTrain, drafts []draft) error {
	if _, err := tx.LockSettings(ctx, wanted.org); err != nil {
		return err
	}
	stages := make([][]digest.Digest, drafts[len(drafts)-1].request.Stage)
	for _, d := range drafts {
		stages[d.request.Stage-1] = append(stages[d.request.Stage-1], digest.Digest(d.prepared.GetDigest()))
	}
	row := db.CreateTrainParams{
		ID: which, Org: wanted.org, Digest: train.Digest(stages), Promotes: wanted.promotes, RollsBack: wanted.rollsBack,
		Drain: wanted.drain,
	}
	if err := tx.CreateTrain(ctx, row); err != nil {
		return err
	}
	var members []ledger.Member
	for _, d := range drafts {
		d.request.Train = &which
		p, err := d.open(ctx, tx)
		if err != nil {
			return aboutMember(d.project.Name, err)
		}
		members = append(members, ledger.Member{
			Stage: int(p.Proposal.Stage), Project: p.Project.Name, Proposal: p.Proposal.ID, Digest: p.Proposal.Digest,
		})
	}
	subject := ledger.Subject{Org: wanted.org, Train: which, Digest: row.Digest}
	if wanted.drain != nil {
		subject.Node = wanted.drain.Node
	}
	tx.Record(ledger.Receipt{
		Kind: ledger.TrainPrepared, Actor: call.CallerOf(ctx).Actor(), Members: members, Subject: subject,
		Summary: call.WithMessage(wanted.summary(), drafts[0].request.Message),
	})
	_, err := advanceTrain(ctx, tx, which)
	return err
}

func (w wantedTrain) summary() string {
	var words strings.Builder
	for i, m := range w.members {
		switch {
		case i == 0:
			words.WriteString("proposed a train of ")
		case m.stage == w.members[i-1].stage:
			words.WriteString(" and ")
		default:
			words.WriteString(", then ")
		}
		words.WriteString(m.project.Name)
	}
	if w.promotes != nil {
		fmt.Fprintf(&words, ", promoted from %s", *w.promotes)
	}
	if w.rollsBack != nil {
		fmt.Fprintf(&words, ", to roll back %s", *w.rollsBack)
	}
	if w.drain != nil {
		words.WriteString(w.drain.Purpose())
	}
	return words.String()
}
