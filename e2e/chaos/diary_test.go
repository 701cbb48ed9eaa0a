//go:build system

package chaos

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

// diary is one file, outside the installation, to which the tasks on all nodes append what
// they do, and clients each vote before they send it. So its lines are in the order of events.
type diary struct {
	t    testing.TB
	file *os.File
}

// entry is a line of the diary.
type entry struct {
	line int
	// what is "vote", a phase, or the start or end of a step.
	what string
	// change is the var that makes each proposal unlike any other.
	change string
	// who is the approver or the node.
	who              string
	run, cause       string
	term, generation int64
	// call names the request for a runbook. The change is then the one that the runbook came with.
	call string
}

const (
	vote     = "vote"
	lastStep = "second-ended"
	// signedVote is the cause of a vote that has a signature.
	signedVote      = "signed"
	lastRunbookStep = "runbook-ended"
)

// appLoggingTo is the app that every project deploys. Its steps wait for as long as there is a file "hold".
// The file "change" in its folder names the change that a host has.
// A change whose name ends in "-bad" is never healthy, and also writes a file of its own in the folder "traces".
func appLoggingTo(dir string) testkit.Files {
	const runbook = `inputs: {call: {pattern: '[a-z0-9-]+'}}, tasks: [{command: {run: [./step, runbook, WHAT, "${{ inputs.call }}"]}}]`
	return testkit.Files{
		"deploy.yaml": strings.ReplaceAll(`
rollout: {batch: 50%, max_offline: 50%, timeout: 30s}
vars: {change: none}
before:  [{command: {run: [./note, before, WHAT]}}]
drain:   [{when: "!app.stopping", command: {run: [./note, drain, WHAT]}}]
undrain: [{when: "!app.stopping", command: {run: [./note, undrain, WHAT]}}]
tasks:
  - {when: 'vars.change.endsWith("-bad")', file: {path: "`+dir+`/traces/${{ vars.change }} ${{ node.name }}", content: ""}}
  - {id: first, command: {run: [./step, first, WHAT]}}
  - file: {path: change, content: "${{ vars.change }}"}
  - {id: second, command: {run: [./step, second, WHAT]}}
stop: [{file: {path: change, absent: true}}]
health: [{command: "! grep -q bad change", timeout: 1s}]
runbooks:
  backup:  {`+runbook+`}
  sweep:   {`+runbook+`, nodes: all}
  restore: {`+runbook+`, needs_approval: true}
`, "WHAT", `"${{ vars.change }} ${{ node.name }}"`),
		"note": "#!/bin/sh\necho \"$1 $2 $COUNTERSIGN_RUN $COUNTERSIGN_CAUSE $COUNTERSIGN_TERM $COUNTERSIGN_GENERATION ${3:--}\" >> " + dir + "/diary\n",
		"step": `#!/bin/sh
./note "$1-began" "$2" "$3"
echo "working on $2"
sleep 0.3
while [ -e ` + dir + `/hold ]; do sleep 0.1; done
./note "$1-ended" "$2" "$3"
`,
	}
}

func (e entry) project() string { return strings.Split(e.change, "-")[0] }

func (e entry) isTry() bool { return e.cause == "dispatch" || e.cause == "retry" }

func (e entry) isRunbook() bool { return strings.HasPrefix(e.what, "runbook-") }

func (c *cluster) openDiary() *diary {
	file, err := os.OpenFile(c.file("diary"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	testkit.Must(c.t, err)
	c.t.Cleanup(func() { _ = file.Close() })
	return &diary{c.t, file}
}

func (d *diary) write(line string) {
	if _, err := d.file.WriteString(line + "\n"); err != nil {
		d.t.Error(err)
	}
}

func (d *diary) vote(change, approver string, isSigned bool) {
	cause := "-"
	if isSigned {
		cause = signedVote
	}
	d.write(fmt.Sprint(vote, " ", change, " ", approver, " - ", cause, " 0 0 -"))
}

// remark is for whoever reads the diary after a failure.
func (d *diary) remark(format string, args ...any) {
	d.write("# " + time.Now().UTC().Format("15:04:05.000 ") + fmt.Sprintf(format, args...))
}

func (d *diary) read() []entry { return readDiary(d.t, testkit.Read(d.file.Name())) }

func readDiary(t testing.TB, lines string) (entries []entry) {
	for i, line := range strings.Split(lines, "\n") {
		if line == "" || line[0] == '#' {
			continue
		}
		e := entry{line: i + 1}
		if _, err := fmt.Sscan(line, &e.what, &e.change, &e.who, &e.run, &e.cause, &e.term, &e.generation, &e.call); err != nil {
			t.Errorf("line %d of the diary: %v", e.line, err)
		}
		entries = append(entries, e)
	}
	return entries
}
