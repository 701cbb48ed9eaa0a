package manifest

import (
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/revision"
)

const withRunbook = "tasks: [{command: {run: x}, tags: a}]\nrunbooks:\n  backup:\n"

func TestRunbooksAreReadIntoThePlan(t *testing.T) {
	app := mustLoad(t, withRunbook+`    schedule: {cron: "15 3 * * *", zone: Europe/Berlin}
    inputs:
      table: {choices: [all, 1], default: 1}
      days: {default: 7}
      force: {type: bool, default: no}
    tasks: [{command: {run: [backup, "${{ inputs.table }}", "${{ app.commit }}"]}}]
  restore: {needs_approval: yes, tasks: [{command: {run: x}}]}
`, Input{Tags: revision.Tags{Only: []string{"a"}}})
	book := app.Plan.Runbooks["backup"]
	testkit.Equal(t, "its inputs", asJSON(t, book.Inputs), `{"days":{"default":"7","type":"number"},`+
		`"force":{"default":"false","type":"bool"},"table":{"choices":["all","1"],"default":"1","type":"string"}}`)
	testkit.Equal(t, "its nodes", string(book.Nodes), "one")
	testkit.Equal(t, "its zone", book.Schedule.Zone, "Europe/Berlin")
	testkit.Equal(t, "it needs approval", app.Plan.Runbooks["restore"].NeedsApproval, true)
	testkit.Equal(t, "a deploy's tags leave its task out", book.Tasks[0].LeftOut, false)
	testkit.Equal(t, "the plan reads the commit", app.Plan.UsesCommit, true)
}

func TestMistakesInRunbooksNameTheirLine(t *testing.T) {
	const ok = withRunbook + "    tasks: [{command: {run: x}}]\n"
	const input = ok + "    inputs:\n      a: "
	for manifest, want := range map[string]string{
		withRunbook + "    tasks: []\n":                                             "deploy.yaml:4: the runbook has no tasks",
		withRunbook + "    tasks: [{compose: {}}]\n":                                "deploy.yaml:4: a compose task cannot be in a runbook",
		withRunbook + "    tasks: [{command: {run: '${{ inputs.a }}'}}]\n":          "deploy.yaml:4: inputs.a is not defined",
		ok + "  two words: {tasks: [{command: {run: x}}]}\n":                        "runbook name",
		ok + "    nodes: some\n":                                                    `deploy.yaml:5: "some" is not one of`,
		ok + "    schedule: {cron: '0 0 * * *'}\n":                                  "deploy.yaml:5: zone is required",
		ok + "    schedule: {cron: '0 0 30 2 *', zone: UTC}\n":                      `deploy.yaml:5: cron "0 0 30 2 *" never fires`,
		ok + "    schedule: {cron: '@daily', zone: Berlin}\n":                       `deploy.yaml:5: zone "Berlin" is not an IANA time zone`,
		ok + "    schedule: {cron: '@daily', zone: UTC}\n    needs_approval: yes\n": "deploy.yaml:5: a runbook with needs_approval cannot have a schedule",
		ok + "stop: [{command: {run: '${{ inputs.a }}'}}]\n":                        "deploy.yaml:5: inputs.a is defined only in an action or a runbook",
		input + "{default: x}\n":                                                    "deploy.yaml:6: input a: text must have choices or a pattern",
		input + "{choices: []}\n":                                                   "text must have choices or a pattern",
		input + "{pattern: '['}\n":                                                  "deploy.yaml:6: input a: the pattern is no regular expression",
		input + "{choices: ['${{ app.dir }}']}\n":                                   "deploy.yaml:6: input a: it cannot contain an expression",
		input + "{type: list}\n":                                                    `deploy.yaml:6: "list" is not one of`,
		input + "{type: number, choices: [1, x]}\n":                                 `"x" is not a number`,
		input + "{choices: [x], default: y}\n":                                      `deploy.yaml:6: the default of input a: "y" is not one of x`,
		input + "{type: bool}\n    schedule: {cron: '0 0 * * *', zone: UTC}\n":      "deploy.yaml:6: input a needs a default",
	} {
		if _, err := load(t, testkit.Files{"deploy.yaml": manifest}, Input{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngot %v, want %s", manifest, err, want)
		}
	}
}

func TestARestartIsCheckedAgainstWhatThePlanKeepsRunning(t *testing.T) {
	const units = "tasks: [{service: {name: web.service}}, {service: {name: old, state: stopped}}]"
	for _, c := range []struct{ manifest, service, want string }{
		{units, "", ""},
		{units, "web", ""},
		{units, "web.service", ""},
		{units, "old", `no service or unit "old"; known: web`},
		{"tasks: [{command: {run: x}}]", "", "nothing to restart"},
		{"tasks: [{service: {name: '${{ node.name }}'}}]", "any", ""},
	} {
		err := mustLoad(t, c.manifest, Input{}).Plan.CheckRestart(c.service)
		if (err == nil) != (c.want == "") || (err != nil && !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%s, %q: got %v, want %q", c.manifest, c.service, err, c.want)
		}
	}
}
