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
	// diary is what tasks did, and traces has the files that bad changes have left, as "CHANGE NODE".
	diary  []entry
	traces []string
	// changes and watched are what clients were told at the time.
	changes map[string]*change
	watched []*deployv1.Receipt
	// trains has the changes of each train, by stage, and trusting the nodes that were given a trust file.
	trains   map[string][][]string
	trusting []string
	// receipts and proposals are what the installation says afterwards.
	receipts  []*deployv1.Receipt
	proposals map[string]*deployv1.Proposal
	// idleTrains are those that wait for a person.
	idleTrains idleTrains
	// instances have what it says of each host, beside what is there.
	instances []instance
	// lost are receipts that it had, until a failover dropped them.
	lost []*deployv1.Receipt
}

type rule string

const (
	approvalRule rule = "no effect without approval"
	fenceRule    rule = "no effect under a fence lower than one the node had accepted"
	termRule     rule = "no leader writes after its term"
	onceRule     rule = "no run is executed twice"
	keptRule     rule = "no acknowledged approval or outcome is lost"
	endRule      rule = "every run ends, as it really went"
	waveRule     rule = "a bad change stops at the canary, and no more than a batch is out of service"
	rollbackRule rule = "a failure is rolled back, to what each node ran before"
	undoRule     rule = "a failed change is undone"
	watchRule    rule = "a watch has no gap or repeat"
	statusRule   rule = "the status is what the hosts really have"
	trainRule    rule = "a train's stages go in order, and back in reverse"
	runbookRule  rule = "a runbook runs at most once, and only if it was allowed"
	trustRule    rule = "a node with a trust file does only what that allows"
)

type reporter func(format string, args ...any)

// check returns what breaks each rule that is broken.
func (h history) check() map[rule][]string {
	broken := map[rule][]string{}
	for r, check := range map[rule]func(reporter){
		approvalRule: h.checkApprovals, fenceRule: h.checkFences, termRule: h.checkTerms, onceRule: h.checkOnce,
		keptRule: h.checkKept, endRule: h.checkEndings, waveRule: h.checkWaves, rollbackRule: h.checkRollbacks,
		undoRule: h.checkUndone, watchRule: h.checkWatch, statusRule: h.checkStatus,
		trainRule: h.checkTrains, runbookRule: h.checkRunbooks, trustRule: h.checkTrust,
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

// everRecorded is the log, with what a failover dropped from it.
func (h history) everRecorded() []*deployv1.Receipt { return slices.Concat(h.lost, h.receipts) }

func (h history) checkApprovals(report reporter) {
	recorded := groupBy(h.everRecorded(), func(r *deployv1.Receipt) string { return r.GetKind() + " " + r.GetProposalId() })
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
		project := e.project()
		if before := last[lineage{e.who, project}]; e.generation < before.generation || e.term < before.term {
			report("line %d: %s acted under fence %d.%d, after %d.%d on line %d", e.line, e.who, e.term, e.generation, before.term, before.generation, before.line)
		}
		rises := risesOn[e.who]
		for _, rise := range rises {
			if !strings.HasSuffix(e.what, "-ended") && rise.term > e.term && rise.line < max(notBefore[e.change], notBefore[e.run]) {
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
		if e.cause != "dispatch" || e.isRunbook() {
			return e.what + " of run " + e.run
		} else if e.project() == "jobs" || e.what == "before" {
			return e.what + " of " + e.change
		}
		return e.what + " of " + e.change + " on " + e.who
	}) {
		// A node is drained again if its undrain fails.
		if len(times) > 1 && (times[0].what != "drain" || times[0].run != times[1].run) {
			report("%s is on lines %d and %d", step, times[0].line, times[1].line)
		}
	}
}

func (h history) checkKept(report reporter) {
	receipts := h.everRecorded()
	recorded := groupBy(receipts, func(r *deployv1.Receipt) string { return r.GetProposalId() + " " + r.GetKind() + " " + r.GetActor() })
	endings := endingsIn(receipts)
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
			for _, run := range runsOf(then) {
				if run.GetEndedAt() != nil && !slices.Contains(endings[run.GetId()], run.GetState().String()) {
					report("run %s of %s was %s, and its receipts say %v", run.GetId(), name, run.GetState(), endings[run.GetId()])
				}
			}
			for _, r := range rolloutsOf(then) {
				ending := "rollout." + strings.ToLower(strings.TrimPrefix(r.GetState().String(), "ROLLOUT_STATE_"))
				same := func(receipt *deployv1.Receipt) bool {
					return receipt.GetFence().GetGeneration() == r.GetFence().GetGeneration()
				}
				if r.GetEndedAt() != nil && len(r.GetRuns()) > 0 && !slices.ContainsFunc(recorded[then.GetId()+" "+ending+" system:reconciler"], same) {
					report("a rollout of %s was %s, and has no such receipt", name, r.GetState())
				}
			}
		}
	}
	// A node keeps an outcome until it is acknowledged, so each that acted has had its say.
	reported := groupBy(receipts, func(r *deployv1.Receipt) string { return r.GetRunId() + " " + r.GetActor() })
	for run, effects := range groupBy(h.effects(), func(e entry) string { return e.run }) {
		if reported[run+" node:"+effects[0].who] == nil {
			report("line %d: the outcome of run %s on %s is not recorded", effects[0].line, run, effects[0].who)
		}
	}
}

// endingsIn returns the states in which the receipts say that each run ended.
func endingsIn(receipts []*deployv1.Receipt) map[string][]string {
	endings := map[string][]string{}
	for _, r := range receipts {
		if state, isRun := strings.CutPrefix(r.GetKind(), "run."); isRun && state != "moved" && state != "late_outcome" {
			endings[r.GetRunId()] = append(endings[r.GetRunId()], "RUN_STATE_"+strings.ToUpper(state))
		}
	}
	return endings
}

func rolloutsOf(p *deployv1.Proposal) (all []*deployv1.Rollout) {
	for _, r := range append([]*deployv1.Rollout{p.GetRollout()}, p.GetOtherRollouts()...) {
		for ; r != nil; r = r.GetRollback() {
			all = append(all, r)
		}
	}
	return all
}

func runsOf(p *deployv1.Proposal) (all []*deployv1.Run) {
	for _, r := range rolloutsOf(p) {
		all = append(all, r.GetRuns()...)
	}
	return all
}

func (h history) checkEndings(report reporter) {
	effects := groupBy(h.effects(), func(e entry) string { return e.run })
	effectsOn := groupBy(h.effects(), func(e entry) string { return e.change + " " + e.who })
	byReport := map[string]bool{}
	for _, r := range h.receipts {
		if r.GetKind() == "run.succeeded" && r.GetActor() == "admin" {
			byReport[r.GetRunId()] = true
		}
	}
	all := endingsIn(h.receipts)
	for id, p := range h.proposals {
		if !h.idleTrains.hasSettled(p) {
			report("%s has not ended: %v", id, p)
		}
		for _, run := range runsOf(p) {
			mustDo := map[deployv1.Action]string{
				deployv1.Action_ACTION_APPLY: lastStep, deployv1.Action_ACTION_JOB: lastStep,
				deployv1.Action_ACTION_BEFORE: "before", deployv1.Action_ACTION_RUNBOOK: lastRunbookStep,
			}[run.GetAction()]
			did := effects[run.GetId()]
			if byReport[run.GetId()] {
				// It may stand for a run that a failover has dropped, under another ID.
				did = effectsOn[p.GetIntent().GetVars()["change"]+" "+run.GetNode()]
			}
			switch endings := all[run.GetId()]; {
			case !slices.Equal(endings, []string{run.GetState().String()}):
				report("run %s is %s, and its receipts say %v", run.GetId(), run.GetState(), endings)
			case did != nil && (run.GetState() == deployv1.RunState_RUN_STATE_SKIPPED || did[0].who != run.GetNode()):
				report("line %d: run %s acted on %s, and is %s on %s", did[0].line, run.GetId(), did[0].who, run.GetState(), run.GetNode())
			case run.GetState() == deployv1.RunState_RUN_STATE_SUCCEEDED && mustDo != "" && !slices.ContainsFunc(did, func(e entry) bool { return e.what == mustDo }):
				report("run %s succeeded, and did only %v", run.GetId(), did)
			}
		}
	}
}

func (h history) checkWatch(report reporter) {
	for i, r := range h.receipts {
		if i >= len(h.watched) || r.GetNumber() != int64(i+1) || !proto.Equal(r, h.watched[i]) {
			report("of %d receipts, the watcher has %d, and number %d is not the log's", len(h.receipts), len(h.watched), i+1)
			return
		}
	}
}
