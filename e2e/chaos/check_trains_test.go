//go:build system

package chaos

import (
	"slices"
	"strings"

	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func (h history) checkTrains(report reporter) {
	effects := groupBy(h.effects(), func(e entry) string { return e.change })
	receipts := groupBy(h.receipts, (*deployv1.Receipt).GetTrainId)
	for id, stages := range h.trains {
		h.checkStagesOnHosts(stages, effects, report)
		h.checkStagesInLog(stages, receipts[id], report)
	}
}

// The hosts cannot tell when a rollout has succeeded, since some may have been away. One at least has come through it.
func (h history) checkStagesOnHosts(stages [][]string, effects map[string][]entry, report reporter) {
	for i, stage := range stages {
		for _, name := range stage {
			if effects[name] == nil {
				continue
			}
			began := effects[name][0]
			for _, earlier := range slices.Concat(stages[:i]...) {
				cameThrough := func(e entry) bool { return e.what == "undrain" && e.isTry() && e.line < began.line }
				if strings.HasSuffix(earlier, "-bad") || !slices.ContainsFunc(effects[earlier], cameThrough) {
					report("line %d: %s began before %s had succeeded anywhere", began.line, name, earlier)
				}
				h.checkOrderOnEachHost(earlier, name, effects, report)
			}
		}
	}
}

// A host that was away for the earlier member must have caught up with it before it takes part in the later one.
func (h history) checkOrderOnEachHost(earlier, later string, effects map[string][]entry, report reporter) {
	for node, tries := range groupBy(effects[later], func(e entry) string { return e.who }) {
		first := slices.IndexFunc(tries, entry.isTry)
		if first < 0 || !slices.Contains(h.changes[earlier].prepared.GetNodes(), node) {
			continue
		}
		cameThrough := func(e entry) bool { return e.who == node && e.what == "undrain" && e.line < tries[first].line }
		if !slices.ContainsFunc(effects[earlier], cameThrough) {
			report("line %d: %s began on %s, which had not come through %s", tries[first].line, later, node, earlier)
		}
	}
}

// progress is where a member of a train stands.
type progress struct {
	// isAhead is set from its success until its train takes it back.
	isAhead, isRollingOut bool
	// failedCatchUp is set if a rollback would be that of a catch-up, which says nothing of the train.
	failedCatchUp bool
}

func (h history) checkStagesInLog(stages [][]string, receipts []*deployv1.Receipt, report reporter) {
	names, stageOf, members := map[string]string{}, map[string]int{}, map[string]progress{}
	for i, stage := range stages {
		for _, name := range stage {
			names[h.changes[name].prepared.GetId()], stageOf[name] = name, i
		}
	}
	for _, r := range receipts {
		name := names[r.GetProposalId()]
		m, stage := members[name], stageOf[name]
		begins := r.GetKind() == "proposal.dispatched" || r.GetKind() == "rollout.started"
		succeeds := r.GetKind() == "rollout.succeeded" || r.GetKind() == "rollout.noop"
		ends := succeeds || r.GetKind() == "rollout.failed" || r.GetKind() == "rollout.canceled"
		switch cause := r.GetCause(); {
		case !begins && !ends:
		case cause == deployv1.Cause_CAUSE_CATCH_UP:
			m.failedCatchUp = r.GetKind() == "rollout.failed"
		case cause == deployv1.Cause_CAUSE_ROLLBACK && m.failedCatchUp:
			m.failedCatchUp = begins
		case cause == deployv1.Cause_CAUSE_ROLLBACK:
			for _, later := range slices.Concat(stages[stage+1:]...) {
				if begins && m.isAhead && (members[later].isAhead || members[later].isRollingOut) {
					report("receipt %d: %s went back ahead of %s", r.GetNumber(), name, later)
				}
			}
			m = progress{isRollingOut: begins}
		case begins:
			for _, earlier := range slices.Concat(stages[:stage]...) {
				if !members[earlier].isAhead {
					report("receipt %d: %s began, and %s had not succeeded", r.GetNumber(), name, earlier)
				}
			}
			m = progress{isRollingOut: true}
		default:
			m = progress{isAhead: m.isAhead || succeeds}
		}
		members[name] = m
	}
}
