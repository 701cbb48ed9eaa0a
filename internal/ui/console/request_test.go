package console

import (
	"fmt"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func TestVarsAreReadAsTyped(t *testing.T) {
	vars, err := parseVars("\n  a= two  words \n\nb=\nc=x=y\t\n  ")
	testkit.Must(t, err)
	testkit.Equal(t, "the vars", fmt.Sprintf("%q", vars), `map["a":" two  words " "b":"" "c":"x=y\t"]`)

	for typed, refusal := range map[string]string{
		"a=1\nhunter2":         "line 2 of the vars is not NAME=VALUE",
		"a=1\n\na=hunter2":     "line 3 of the vars sets a var that an earlier line has set",
		"a=hunter2\u202ezxcvb": "line 1 of the vars has an invisible character",
	} {
		_, err := parseVars(typed)
		testkit.Fails(t, err, refusal)
		testkit.Equal(t, "the refusal quotes the line", strings.Contains(err.Error(), "hunter2"), false)
	}
}

func TestTheButtonsUnderAPlanSayWhatTheyWillDo(t *testing.T) {
	both := []deployv1.Exception{deployv1.Exception_EXCEPTION_ON_CALL, deployv1.Exception_EXCEPTION_BREAK_GLASS}
	frozen := &deployv1.Project{Frozen: "the weekend freeze is on"}
	busy := &deployv1.Project{LastDispatched: &deployv1.Proposal{Id: "p-ahead", Rollout: new(deployv1.Rollout)}}
	for name, c := range map[string]struct {
		outlook *deployv1.Outlook
		project *deployv1.Project
		want    string
	}{
		"not deployable": {nil, nil, "||"},
		"with approvals": {&deployv1.Outlook{Approvals: 2}, frozen, "Propose to X||"},
		"with none":      {&deployv1.Outlook{Exceptions: both}, nil, "X now||"},
		"behind another": {new(deployv1.Outlook), busy, "X as soon as it can start||"},
		"in a freeze": {
			&deployv1.Outlook{Exceptions: both}, frozen,
			"X as soon as it can start|X now, on call|X now, breaking the glass",
		},
		"refused": {
			&deployv1.Outlook{Refusal: new(deployv1.Objection), Exceptions: both[1:]}, nil, "||X now, breaking the glass",
		},
		"an exception must be signed": {
			&deployv1.Outlook{Approvals: 1, Signatures: 1, Exceptions: both[:1]}, nil, "Propose to X|Propose to X, on call|",
		},
	} {
		plan := &deployv1.Plan{Intent: &deployv1.ReconcileIntent{Rollback: true}, Version: "1.0", Commit: "abc", Outlook: c.outlook}
		o := offerToPropose(plan, c.project, "p-earlier")
		labels := strings.Join([]string{o.Propose, o.OnCall, o.BreakGlass}, "|")
		short := strings.NewReplacer("roll back to 1.0 (abc)", "X", "Roll back to 1.0 (abc)", "X")
		testkit.Equal(t, name, short.Replace(labels), c.want)
	}
}

func TestAPlanIsNamedByWhatItDoes(t *testing.T) {
	stop := &deployv1.ReconcileIntent{Project: "shop", Kind: deployv1.Kind_KIND_STOP}
	for want, c := range map[string]struct {
		intent    *deployv1.ReconcileIntent
		forgotten []string
	}{
		"deploy abc with fresh data":                  {intent: &deployv1.ReconcileIntent{FreshData: []string{"db"}}},
		"promote abc from staging":                    {intent: &deployv1.ReconcileIntent{From: "staging"}},
		"roll back to abc (p-earlier)":                {intent: &deployv1.ReconcileIntent{Rollback: true}},
		"run abc as a job":                            {intent: &deployv1.ReconcileIntent{Kind: deployv1.Kind_KIND_JOB}},
		"make a dry run of abc":                       {intent: &deployv1.ReconcileIntent{Kind: deployv1.Kind_KIND_CHECK}},
		"stop shop on 2 nodes":                        {stop, nil},
		"stop shop on 1 node and forget it on 1 node": {stop, []string{"a"}},
		"forget shop on 2 nodes":                      {stop, []string{"a", "b"}},
	} {
		plan := &deployv1.Plan{
			Intent: c.intent, Commit: "abc", Nodes: []string{"a", "b"}, Review: &deployv1.Review{NodesForgotten: c.forgotten},
		}
		testkit.Equal(t, "the deed", deedOf(plan, "p-earlier"), want)
	}
}
