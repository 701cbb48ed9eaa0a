package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/train"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// concludeTrain is conclude for a train.
func (a *app) concludeTrain(ctx context.Context, t *deployv1.Train, wait waiting, human func()) error {
	if !wait.wanted {
		return a.result(t, human)
	}
	if a.format == formatText {
		human()
	}
	return a.followTrain(ctx, t, wait.timeout)
}

// followTrain shows a train's progress until it ends, and returns an error unless it succeeded.
func (a *app) followTrain(parent context.Context, first *deployv1.Train, timeout time.Duration) error {
	ctx, cancel := limited(parent, timeout)
	defer cancel()
	view, earlier := a.newProgress(), earlierTriesOf(first)
	t, err := a.trackTrain(ctx, first, view, func(t *deployv1.Train) { view.showTrain(earlier.leaveOut(t)) })
	if err == nil {
		err = trainVerdict(t, a.proc.Now())
		for _, m := range present.SeenMembers(t) {
			if a.format == formatText && m.GetRollout().GetDryRun() {
				a.out.memberHeading(t, m)
				a.reportsOf(ctx, m, view)
			}
		}
	} else {
		err = whyStopped(parent, err, t.GetId(), timeout, trainStatus(t, a.proc.Now()))
	}
	return errors.Join(err, a.result(t, func() {
		if err == nil {
			a.out.line(good.f("Done: %s.", present.TrainShape(t)))
			a.out.drainedNode(t)
		}
	}))
}

// earlierTries has, by the member's ID, the start of a try that had ended before its train was retried.
// The server gives that try as the member's rollout until the member's turn comes again.
type earlierTries map[string]time.Time

func earlierTriesOf(t *deployv1.Train) earlierTries {
	tries := earlierTries{}
	for _, m := range present.SeenMembers(t) {
		try := m.GetRollout()
		if try == nil || !present.Ended(m) || try.GetState() == deployv1.RolloutState_ROLLOUT_STATE_SUCCEEDED {
			continue
		}
		// A failure since the retry would have stopped the train, and at that member's stage.
		if t.GetState() == deployv1.TrainState_TRAIN_STATE_RUNNING || m.GetStage() > t.GetStage() {
			tries[m.GetId()] = try.GetStartedAt().AsTime()
		}
	}
	return tries
}

// leaveOut returns the train with each member that still has such a try as one that waits for its turn.
func (e earlierTries) leaveOut(t *deployv1.Train) *deployv1.Train {
	t = proto.CloneOf(t)
	for _, m := range present.SeenMembers(t) {
		if started, found := e[m.GetId()]; found && started.Equal(m.GetRollout().GetStartedAt().AsTime()) {
			m.Rollout, m.State, m.Reason = nil, deployv1.ProposalState_PROPOSAL_STATE_APPROVED, string(fault.InTrain)
		}
	}
	return t
}

func (a *app) trackTrain(
	ctx context.Context, first *deployv1.Train, view *progress, show func(*deployv1.Train),
) (*deployv1.Train, error) {
	nodes := 0
	for _, m := range present.Members(first) {
		nodes += len(m.GetNodes())
	}
	return track(ctx, a, first, view, tracking[*deployv1.Train]{
		nodes: nodes, show: show, ended: present.TrainEnded,
		fetch: func() (*deployv1.Train, error) { return a.getTrain(ctx, first.GetId()) },
	})
}

// trainStatus words where an unfinished train stands and, if it waits for a person, what they can run.
func trainStatus(t *deployv1.Train, now time.Time) string {
	standing := present.TrainStanding(t)
	switch state := t.GetState(); {
	case state == deployv1.TrainState_TRAIN_STATE_PENDING:
		approvals := present.TrainApprovals(t, now)
		if len(approvals) == 1 {
			return "pending, with approvals " + approvals[0]
		}
		return "pending, with approvals (" + strings.Join(approvals, ") (") + ")"
	case state == deployv1.TrainState_TRAIN_STATE_PAUSED:
		return fmt.Sprintf("%s; it waits for: deployctl %s %s", standing, strings.Join(id.Strings(present.TrainActs(t)), "|"), t.GetId())
	case waitsForResume(t):
		return fmt.Sprintf("%s; a rollout is paused, and waits for: deployctl resume|cancel %s", standing, t.GetId())
	}
	return standing
}

// trainVerdict turns the end of a train into an error, unless it succeeded.
func trainVerdict(t *deployv1.Train, now time.Time) error {
	state := train.State(wire.Word(t.GetState()))
	reason, hint := state.Reason(), hintOf(trainSteps(t, now))
	switch state {
	case train.Succeeded:
		return nil
	case train.Failed:
		reason = fault.RolloutFailed
	case train.Canceled:
		reason = fault.RolloutCanceled
	default:
		hint = strings.TrimSpace("No node was changed. " + hint)
	}
	why := strings.TrimPrefix(present.TrainStanding(t), state.Words())
	return fault.New(reason, "train %s %s%s", t.GetId(), state.Verb(), why).WithHint("%s", hint)
}

// hintOf words steps as the hint of an error.
func hintOf(steps []step) string {
	return strings.Join(wordsOf(steps, func(s step) string { return s.lead + ": deployctl " + s.command }), ". ")
}

func (v *progress) showTrain(t *deployv1.Train) {
	headline := v.headline(t.GetId(), trainStatus(t, v.now()), present.TrainEnded(t))
	if v.isTerminal() {
		v.redraw(headline, func(room int) (table, string) { return memberRows(t, room) })
		return
	}
	// Between two looks one stage may have ended and the next begun, so what has ended goes above the headline.
	members := present.SeenMembers(t)
	for _, m := range members {
		if present.Ended(m) {
			v.logMember(m)
		}
	}
	v.logOnce(t.GetId(), headline)
	for _, m := range members {
		v.logMember(m)
	}
}

func (v *progress) logMember(m *deployv1.Proposal) {
	lead := fmt.Sprintf("stage %d, %s", m.GetStage(), present.MemberName(m))
	v.logRuns(lead+", ", m)
	note, state := memberNote(m), present.Stage(m)
	if note == "" {
		return
	}
	if !strings.HasPrefix(note, state) {
		note = state + ": " + note
	}
	v.logOnce(m.GetId(), lead+": "+note)
}

// memberNote says how a member ended, or what other than its train it waits for.
func memberNote(m *deployv1.Proposal) string {
	switch {
	case isPaused(m):
		return present.Current(m).GetDetail()
	case m.GetRollout() != nil && present.Ended(m):
		return present.Outcome(m.GetRollout())
	case m.GetRollout() != nil, m.GetReason() == string(fault.InTrain):
		return ""
	}
	return m.GetDetail()
}

// memberRows has a row for each member. If they do not fit, it starts as near the train's stage as it can.
func memberRows(t *deployv1.Train, room int) (rows table, rest string) {
	members := present.Members(t)
	if over := len(members) - room; over > 0 {
		start := max(0, slices.IndexFunc(members, func(m *deployv1.Proposal) bool { return m.GetStage() == t.GetStage() }))
		members, rest = members[min(start, over):][:room], "and "+text.Count(over, "other member")
	}
	for _, m := range members {
		note := cmp.Or(memberNote(m), present.Join(present.Tally(present.Runs(m.GetRollout()))))
		rows.add(faint.f("stage %d", m.GetStage()), normal.of(present.MemberName(m)), faint.of(m.GetId()),
			said(present.MemberState(m)), normal.of(note))
	}
	return rows, rest
}
