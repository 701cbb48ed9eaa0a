//go:build system

package chaos

import (
	"fmt"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// These rules are shown to fail on histories that are written out, which takes no installation.

func breachesOf(check func(reporter)) string {
	var all []string
	check(func(format string, args ...any) { all = append(all, fmt.Sprintf(format, args...)) })
	return strings.Join(all, "; ")
}

func TestTheCheckerNoticesWhatWasNotAllowed(t *testing.T) {
	const signedDeploy = "vote everywhere-1 reviewer - signed 0 0 -\n"
	ran := func(call, node string) string {
		return "runbook-began everywhere-1 " + node + " r dispatch 1 1 " + call + "\n"
	}
	changes := map[string]*change{
		"backup":   {project: everywhere, runbook: "backup", caller: onCall},
		"sweep":    {project: everywhere, runbook: runbookForAllNodes, caller: onCall},
		"restore":  {project: everywhere, runbook: runbookWithApproval, caller: onCall},
		"stranger": {project: everywhere, runbook: "backup", caller: "reviewer"},
		"guarded":  {project: guarded, runbook: "backup", caller: onCall},
	}
	for diary, want := range map[string]string{
		signedDeploy + ran("backup", "trusting") + ran("sweep", "trusting") + ran("sweep", "plain"): "",
		ran("backup", "plain") + ran("backup", "other"):                                             "runbook-began of backup is on lines 1 and 2",
		ran("sweep", "plain") + ran("sweep", "plain"):                                               "runbook-began of sweep on plain is on lines 1 and 2",
		ran("stranger", "plain"):                                                                    "line 1: plain ran stranger for reviewer, who is not on call",
		ran("restore", "plain"):                                                                     "line 1: plain ran restore, which had 0 votes",
		signedDeploy + "vote restore reviewer - - 0 0 -\n" + ran("restore", "trusting"):             "line 3: trusting ran restore, which had 0 signatures",
		"vote guarded-1 reviewer - signed 0 0 -\nvote guarded-1 reviewer2 - - 0 0 -\n" +
			"drain guarded-1 trusting r dispatch 1 1 -": "line 3: trusting ran guarded-1, which had 1 signatures",
		strings.Repeat("vote guarded-1 reviewer - signed 0 0 -\n", 2) +
			"runbook-began guarded-1 trusting r dispatch 1 1 guarded": "line 3: trusting ran guarded, and its trust file allows no runbook there",
	} {
		h := history{diary: readDiary(t, diary), changes: changes, trusting: []string{"trusting"}}
		testkit.Equal(t, diary, breachesOf(h.checkRunbooks)+breachesOf(h.checkTrust), want)
	}
}

func TestTheCheckerNoticesATrainOutOfOrder(t *testing.T) {
	h := history{trains: map[string][][]string{"train": {{"db"}, {"web"}}}, changes: map[string]*change{}}
	for _, name := range []string{"db", "web"} {
		h.changes[name] = &change{prepared: &deployv1.Proposal{Id: name}}
	}
	events := map[string]*deployv1.Receipt{
		"begins": {Kind: "proposal.dispatched"}, "succeeds": {Kind: "rollout.succeeded"}, "fails": {Kind: "rollout.failed"},
		"reverts":  {Kind: "rollout.started", Cause: deployv1.Cause_CAUSE_ROLLBACK},
		"reverted": {Kind: "rollout.succeeded", Cause: deployv1.Cause_CAUSE_ROLLBACK},
	}
	const failure = "db begins, db succeeds, web begins, web fails, web reverts, "
	for story, want := range map[string]string{
		failure + "web reverted, db reverts":                          "",
		failure + "db reverts":                                        "receipt 6: db went back ahead of web",
		failure + "web reverted, db reverts, db reverted, web begins": "receipt 9: web began, and db had not succeeded",
		"db begins, web begins":                                       "receipt 2: web began, and db had not succeeded",
	} {
		h.receipts = nil
		for i, words := range strings.Split(story, ", ") {
			name, event, _ := strings.Cut(words, " ")
			h.receipts = append(h.receipts, &deployv1.Receipt{
				Number: int64(i + 1), TrainId: "train", ProposalId: name, Kind: events[event].GetKind(), Cause: events[event].GetCause(),
			})
		}
		testkit.Equal(t, story, breachesOf(h.checkTrains), want)
	}
	h.receipts, h.diary = nil, readDiary(t, "before web node r dispatch 1 1 -\nundrain db node r dispatch 1 1 -")
	testkit.Equal(t, "on the hosts", breachesOf(h.checkTrains), "line 1: web began before db had succeeded anywhere")

	h.changes["db"].prepared.Nodes = []string{"node", "late"}
	h.diary = readDiary(t, "undrain db node r dispatch 1 1 -\ndrain web late r dispatch 1 1 -\nundrain db late r catch_up 1 2 -")
	testkit.Equal(t, "on one host", breachesOf(h.checkTrains), "line 2: web began on late, which had not come through db")
}
