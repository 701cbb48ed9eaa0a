package cli

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/text"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// train prints all that an approver needs: the stages, each member as if it went alone, and last what decides.
func (p *printer) train(t *deployv1.Train, withNextStep bool) {
	p.line(strong.f("Train %s: %s", t.GetId(), present.TrainShape(t)))
	p.request(t)
	if origin := present.TrainOrigin(t); origin != "" {
		p.field("Origin", normal.of(origin))
	}
	p.line()
	p.table("  ", stageTable(t))
	for _, m := range present.SeenMembers(t) {
		p.member(t, m)
	}
	p.trainHeading("The whole train")
	p.trainStanding(t)
	if withNextStep {
		p.trainNextStep(t)
	}
}

func stageTable(t *deployv1.Train) table {
	rows := newTable("STAGE", "PROJECT", "KIND", "COMMIT", "PROPOSAL", "STATE")
	for _, m := range present.Members(t) {
		rows.add(normal.f("%d", m.GetStage()), normal.of(present.MemberName(m)), normal.of(wire.Word(m.GetKind())),
			normal.of(text.ShortCommit(m.GetCommit())), normal.of(m.GetId()), said(present.MemberState(m)))
	}
	return rows
}

// trainHeading stands out among the headings of the members' reviews.
func (p *printer) trainHeading(title string) { p.heading("==== %s ====", title) }

func (p *printer) memberHeading(t *deployv1.Train, m *deployv1.Proposal) {
	p.trainHeading(fmt.Sprintf("Stage %d of %d: %s", m.GetStage(), len(t.GetStages()), present.MemberName(m)))
}

func (p *printer) member(t *deployv1.Train, m *deployv1.Proposal) {
	p.memberHeading(t, m)
	p.title(m)
	p.content(m)
}

// trainStanding repeats what must not be missed in a member, since the members that follow scroll it away.
func (p *printer) trainStanding(t *deployv1.Train) {
	p.field("Stages", normal.of(present.TrainShape(t)))
	p.drain(t)
	seen := present.SeenMembers(t)
	for _, m := range seen {
		if present.Cut(m.GetReview()) != "" {
			p.field("CUT", caution.f("the review of %s. Read the rest with: ", m.GetProject()),
				accent.f("deployctl show %s --page 2", m.GetId()))
		}
		if n := len(present.WarningsOf(m.GetReview()).New) + len(m.GetPolicyChanges()); n > 0 {
			p.field("Look at", caution.f("%s: %s marked with ! above", m.GetProject(), text.Count(n, "line")))
		}
	}
	p.hiddenMembers(t)
	p.field("Digest", strong.of(t.GetDigest()))
	if len(seen) > 0 {
		p.timing(seen[0]) // it is the same in all
	}
	if slices.ContainsFunc(seen, awaitsReview) {
		p.field("Exception", bad.f("%s, not yet reviewed", strings.ToUpper(present.Exception(seen[0]))))
	}
	p.fields("Approvals", present.TrainApprovals(t, p.now()))
	p.trainTrustCautions(t)
	standing := present.TrainState(t)
	p.field("State", said(standing), normal.of(strings.TrimPrefix(present.TrainStanding(t), standing.Text)))
}

func (p *printer) hiddenMembers(t *deployv1.Train) {
	if n := len(present.Members(t)) - len(present.SeenMembers(t)); n > 0 {
		p.field("Not shown", caution.f("%s that you may not see. Your vote does not count there", text.Count(n, "member")))
	}
}

func awaitsReview(p *deployv1.Proposal) bool { return p.GetException() != 0 && p.GetReviewedBy() == "" }

func isPaused(p *deployv1.Proposal) bool {
	return present.Current(p).GetState() == deployv1.RolloutState_ROLLOUT_STATE_PAUSED
}

func hasFailed(p *deployv1.Proposal) bool {
	return p.GetRollout().GetState() == deployv1.RolloutState_ROLLOUT_STATE_FAILED
}

// waitsForResume reports whether a train that runs stands still at a member's pause.
func waitsForResume(t *deployv1.Train) bool {
	return t.GetState() == deployv1.TrainState_TRAIN_STATE_RUNNING && slices.ContainsFunc(present.Members(t), isPaused)
}

func (p *printer) trainNextStep(t *deployv1.Train) {
	if steps := trainSteps(t, p.now()); len(steps) > 0 {
		p.line()
		for _, s := range steps {
			p.step(s)
		}
	}
}

// trainStepAtGate is that of the pending member which takes the most: a vote alone would not let that one through.
func trainStepAtGate(t *deployv1.Train, now time.Time) step {
	// With no member pending, the train's state has yet to catch up.
	next := step{"Follow it with", "wait " + t.GetId()}
	if slices.ContainsFunc(present.Members(t), present.IsHidden) {
		next.lead = "A member that you may not see lacks approvals. " + next.lead
	}
	for _, m := range present.SeenMembers(t) {
		if !isPending(m) {
			continue
		}
		if next = stepAtGate(m, now); next.command != "approve "+t.GetId() {
			break
		}
	}
	return next
}

func trainSteps(t *deployv1.Train, now time.Time) (steps []step) {
	seen, follow := present.SeenMembers(t), "wait "+t.GetId()
	switch state := t.GetState(); {
	case state == deployv1.TrainState_TRAIN_STATE_PENDING:
		return []step{trainStepAtGate(t, now)}
	case waitsForResume(t):
		return []step{{"A member's rollout is paused. Run one of", "resume|cancel " + t.GetId()}}
	case state == deployv1.TrainState_TRAIN_STATE_PAUSED:
	case present.TrainHeld(t) != "":
		return []step{{"It waits, because " + present.TrainHeld(t) + ". Follow it with", follow}}
	case !present.TrainEnded(t):
		return []step{{"Follow it with", follow}}
	}
	if slices.ContainsFunc(seen, func(m *deployv1.Proposal) bool { return hasFailed(m) || isPaused(m) }) {
		steps = append(steps, step{"See what the tasks printed with", "logs " + t.GetId()})
	}
	if slices.ContainsFunc(seen, func(m *deployv1.Proposal) bool { return awaitsReview(m) && m.GetRollout() != nil }) {
		steps = append(steps, step{"Someone else takes its flags down with", "review " + t.GetId() + " -m TEXT"})
	}
	for _, act := range present.TrainActs(t) {
		command := string(act) + " " + t.GetId()
		if act == present.CloseTrain {
			command += " -m WHY"
		}
		steps = append(steps, step{"To " + act.Purpose(), command})
	}
	return steps
}
