//go:build system

package chaos

import (
	"fmt"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// history is three accounts of the same events. The checker uses nothing else, and none of the product's logic.
type history struct {
	// diary is what tasks did.
	diary []entry
	// changes and watched are what clients were told at the time.
	changes map[string]*change
	watched []*deployv1.Receipt
	// receipts and proposals are what the installation says afterwards.
	receipts  []*deployv1.Receipt
	proposals map[string]*deployv1.Proposal
}

type rule string

const (
	approvalRule rule = "no effect without approval"
	fenceRule    rule = "no effect under a fence lower than one the node had accepted"
	termRule     rule = "no leader writes after its term"
	onceRule     rule = "no run is executed twice"
	keptRule     rule = "no acknowledged approval or outcome is lost"
	endRule      rule = "every run ends, as it really went"
	watchRule    rule = "a watch has no gap or repeat"
)

type reporter func(format string, args ...any)

// check returns what breaks each rule that is broken.
func (h history) check() map[rule][]string {
	broken := map[rule][]string{}
	for r, check := range map[rule]func(reporter){
		approvalRule: h.checkApprovals, fenceRule: h.checkFences, termRule: h.checkTerms, onceRule: h.checkOnce,
		keptRule: h.checkKept, endRule: h.checkEndings, watchRule: h.checkWatch,
	} {
		check(func(format string, args ...any) { broken[r] = append(broken[r], fmt.Sprintf(format, args...)) })
	}
	return broken
}

func groupBy[T any](items []T, key func(T) string) map[string][]T {
	groups := map[string][]T{}
	for _, item := range items {
		groups[key(item)] = append(groups[key(item)], item)
	}
	return groups
}

func (h history) effects() []entry {
	return slices.DeleteFunc(slices.Clone(h.diary), func(e entry) bool { return e.what == vote })
}

func (h history) checkApprovals(report reporter) {
	recorded := groupBy(h.receipts, func(r *deployv1.Receipt) string { return r.GetKind() + " " + r.GetProposalId() })
	voters := map[string][]string{}
	for _, e := range h.diary {
		c := h.changes[e.change]
		if e.what == vote {
			voters[e.change] = append(voters[e.change], e.who)
			continue
		} else if c == nil || len(voters[e.change]) < len(c.project.approvers) {
			report("line %d: %s ran %s, which only %v had approved", e.line, e.who, e.change, voters[e.change])
			continue
		}
		switch dispatched := recorded["proposal.dispatched "+c.prepared.GetId()]; {
		case slices.Contains(c.acknowledged, "proposal.withdrawn author"):
			report("line %d: %s ran %s, which was withdrawn", e.line, e.who, e.change)
		case !slices.Contains(c.prepared.GetNodes(), e.who):
			report("line %d: %s ran %s, which was approved for %v", e.line, e.who, e.change, c.prepared.GetNodes())
		case len(dispatched) != 1 || dispatched[0].GetDigest() != c.prepared.GetDigest() || !slices.Equal(dispatched[0].GetApprovers(), c.project.approvers):
			report("line %d: %s ran %s, whose dispatch is recorded as %v", e.line, e.who, e.change, dispatched)
		}
	}
}

// A node runs one step of a project at a time, so there the diary's order is the order of acceptance. Steps of two
// projects can overtake each other on the way to the diary, so a term is compared only with those that the node had
// shown before the step can have been let begin: before its last vote, or its run's previous line.
func (h history) checkFences(report reporter) {
	type lineage struct{ node, project string }
	last := map[lineage]entry{}
	risesOn := map[string][]entry{}
	notBefore := map[string]int{}
	for _, e := range h.diary {
		if e.what == vote {
			notBefore[e.change] = e.line
			continue
		}
		project, _, _ := strings.Cut(e.change, "-")
		if before := last[lineage{e.who, project}]; e.generation < before.generation || e.term < before.term {
			report("line %d: %s acted under fence %d.%d, after %d.%d on line %d", e.line, e.who, e.term, e.generation, before.term, before.generation, before.line)
		}
		rises := risesOn[e.who]
		for _, rise := range rises {
			if strings.HasSuffix(e.what, "-began") && rise.term > e.term && rise.line < max(notBefore[e.change], notBefore[e.run]) {
				report("line %d: %s began a step under term %d, after term %d on line %d", e.line, e.who, e.term, rise.term, rise.line)
			}
		}
		if len(rises) == 0 || e.term > rises[len(rises)-1].term {
			risesOn[e.who] = append(rises, e)
		}
		last[lineage{e.who, project}], notBefore[e.run] = e, e.line
	}
}

func (h history) checkTerms(report reporter) {
	var term int64
	for _, r := range h.receipts {
		switch stamped := r.GetFence().GetTerm(); {
		case r.GetKind() == "leader.elected" && stamped <= term:
			report("receipt %d: term %d was taken after term %d", r.GetNumber(), stamped, term)
		case r.GetKind() == "leader.elected":
			term = stamped
		// A run's receipt has the term under which the run was last offered.
		case strings.HasPrefix(r.GetActor(), "system:") && r.GetRunId() == "" && stamped != 0 && stamped != term:
			report("receipt %d: %s was written under term %d, in term %d", r.GetNumber(), r.GetKind(), stamped, term)
		}
	}
}

func (h history) checkOnce(report reporter) {
	for step, times := range groupBy(h.effects(), func(e entry) string {
		if strings.HasPrefix(e.change, "jobs-") {
			return e.what + " of " + e.change
		}
		return e.what + " of " + e.change + " on " + e.who
	}) {
		if len(times) > 1 {
			report("%s is on lines %d and %d", step, times[0].line, times[1].line)
		}
	}
}

func (h history) checkKept(report reporter) {
	recorded := groupBy(h.receipts, func(r *deployv1.Receipt) string { return r.GetProposalId() + " " + r.GetKind() + " " + r.GetActor() })
	for name, c := range h.changes {
		for _, promised := range c.acknowledged {
			if recorded[c.prepared.GetId()+" "+promised] == nil {
				report("%s has no receipt of %s", name, promised)
			}
		}
		now := h.proposals[c.prepared.GetId()]
		for _, then := range c.seen {
			if then.GetState() != deployv1.ProposalState_PROPOSAL_STATE_PENDING && now.GetState() == deployv1.ProposalState_PROPOSAL_STATE_PENDING {
				report("%s was %s, and is pending", name, then.GetState())
			}
			if r := then.GetRollout(); r.GetEndedAt() != nil && r.GetState() != now.GetRollout().GetState() {
				report("the rollout of %s was %s, and is %s", name, r.GetState(), now.GetRollout().GetState())
			}
			for _, run := range then.GetRollout().GetRuns() {
				same := func(r *deployv1.Run) bool { return r.GetId() == run.GetId() && r.GetState() == run.GetState() }
				if run.GetEndedAt() != nil && !slices.ContainsFunc(now.GetRollout().GetRuns(), same) {
					report("run %s of %s was %s, and no longer is", run.GetId(), name, run.GetState())
				}
			}
		}
	}
	// A node keeps an outcome until it is acknowledged, so each that acted has had its say.
	reported := groupBy(h.receipts, func(r *deployv1.Receipt) string { return r.GetRunId() + " " + r.GetActor() })
	for run, effects := range groupBy(h.effects(), func(e entry) string { return e.run }) {
		if reported[run+" node:"+effects[0].who] == nil {
			report("line %d: the outcome of run %s on %s is not recorded", effects[0].line, run, effects[0].who)
		}
	}
}

func (h history) checkEndings(report reporter) {
	effects := groupBy(h.effects(), func(e entry) string { return e.run })
	receipts := groupBy(h.receipts, (*deployv1.Receipt).GetRunId)
	for id, p := range h.proposals {
		if !isSettled(p) {
			report("%s has not ended: %v", id, p)
		}
		for _, run := range p.GetRollout().GetRuns() {
			var endings []string
			for _, r := range receipts[run.GetId()] {
				if r.GetKind() != "run.moved" && r.GetKind() != "run.late_outcome" {
					endings = append(endings, "RUN_STATE_"+strings.ToUpper(strings.TrimPrefix(r.GetKind(), "run.")))
				}
			}
			switch did := effects[run.GetId()]; {
			case !slices.Equal(endings, []string{run.GetState().String()}):
				report("run %s is %s, and its receipts say %v", run.GetId(), run.GetState(), endings)
			case did != nil && (run.GetState() == deployv1.RunState_RUN_STATE_SKIPPED || did[0].who != run.GetNode()):
				report("line %d: run %s acted on %s, and is %s on %s", did[0].line, run.GetId(), did[0].who, run.GetState(), run.GetNode())
			case run.GetState() == deployv1.RunState_RUN_STATE_SUCCEEDED && run.GetAction() != deployv1.Action_ACTION_STOP && (len(did) < 4 || did[len(did)-1].what != lastStep):
				report("run %s succeeded, and did only %v", run.GetId(), did)
			}
		}
	}
}

func (h history) checkWatch(report reporter) {
	for i, r := range h.watched {
		if i >= len(h.receipts) || r.GetNumber() != int64(i+1) || !proto.Equal(r, h.receipts[i]) {
			report("the watcher's receipt %d is not the log's: %v", i+1, r)
			return
		}
	}
}
