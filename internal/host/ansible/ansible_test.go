package ansible

import (
	"fmt"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/expr"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/secret"
)

func TestLabelsAreGroups(t *testing.T) {
	for label, want := range map[string]string{
		"role=webservers":     "role_webservers webservers",
		"zone=eu-west":        "eu-west zone_eu_west",
		"monitored=true":      "monitored monitored_true",
		"dbservers=false":     "dbservers_false",
		"rack=7":              "rack_7",
		"scope=all":           "scope_all",
		"name=web-1":          "name_web_1",
		"example.com/own=a:b": "example_com_own_a_b",
	} {
		key, value, _ := strings.Cut(label, "=")
		testkit.Equal(t, label, strings.Join(Groups("web-1", map[string]string{key: value}), " "), want)
	}
}

func TestVarsThatCannotStayTextAreRefused(t *testing.T) {
	for want, value := range map[string]expr.Value{
		"is not UTF-8":   []expr.Value{"\xff"},
		"would evaluate": map[string]expr.Value{"{{ a }}": true},
		"has a key":      map[string]expr.Value{"__ansible_vault": "x"},
	} {
		_, err := encodeVars(map[string]expr.Value{"v": value})
		testkit.Fails(t, err, "the var v", want)
	}
}

func TestOnlyAStateThatDiffersIsDrift(t *testing.T) {
	for _, c := range []struct {
		event
		inDryRun, inDriftCheck plan.Status
	}{
		{event{Outcome: ok}, plan.Unchanged, plan.Unchanged},
		{event{Outcome: changed}, plan.WouldChange, plan.WouldChange},
		{event{Outcome: changed, Deed: true}, plan.WouldChange, plan.Skipped},
		{event{Outcome: unchecked}, plan.WouldChange, plan.Skipped},
		{event{Outcome: unknown}, plan.WouldChange, plan.Skipped},
		{event{Outcome: broken}, plan.WouldChange, plan.WouldChange},
		{event{Outcome: ignored}, plan.Ignored, plan.Ignored},
		{event{Outcome: "a word of a later version"}, plan.Failed, plan.Failed},
	} {
		for drift, want := range map[bool]plan.Status{false: c.inDryRun, true: c.inDriftCheck} {
			report := Report{job: Job{Check: true}, Drift: drift}
			testkit.Equal(t, fmt.Sprint(c.event, drift), report.add(c.event).Status, want)
			testkit.Equal(t, "it is a change", report.Change() != "", want == plan.WouldChange)
		}
	}
}

func TestEventsAreReadWhereverTheOutputIsCut(t *testing.T) {
	const output = `MARK{"event": "play"}
MARK{"event": "secret", "detail": "from-the-vault"}
[WARNING]: /private/release/site.yml has from-the-vault
Press enter MARK{"event": "task", "name": "a", "outcome": "changed", "detail": "from-the-vault"}
MARK{"event": "end"}`
	for cut := range len(output) {
		var log strings.Builder
		mask := new(secret.Mask)
		masked := mask.Writer(&log)
		l := (&Workspace{marker: "MARK", private: "/private", root: "/private/release"}).Listen(Job{}, masked, mask)
		fmt.Fprint(l, output[:cut])
		fmt.Fprint(l, output[cut:])
		l.Flush()
		testkit.Must(t, masked.Flush())
		testkit.Must(t, l.Idle())
		testkit.Equal(t, "the log", log.String(), "[WARNING]: site.yml has ***\nPress enter changed: a\n  ***\n")
	}
}
