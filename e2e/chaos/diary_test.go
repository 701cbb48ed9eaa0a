//go:build system

package chaos

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/countersign-deploy/countersign/internal/testkit"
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
	// what is "vote", or the start or end of a step.
	what string
	// change is the var that makes each proposal unlike any other.
	change string
	// who is the approver or the node.
	who              string
	run              string
	term, generation int64
}

const (
	vote     = "vote"
	lastStep = "second-ended"
)

// appLoggingTo is the app that every project deploys. Its step "first" waits for as long as there is a file "hold".
func appLoggingTo(dir string) testkit.Files {
	const task = `  - {id: %[1]s, command: {run: [./step, %[1]s, "${{ vars.change }}", "${{ node.name }}"]}}` + "\n"
	return testkit.Files{
		"deploy.yaml": "rollout: {batch: 50%, timeout: 30s}\nvars: {change: none}\ntasks:\n" + fmt.Sprintf(task, "first") +
			"  - file: {path: change, content: \"${{ vars.change }}\"}\n" + fmt.Sprintf(task, "second"),
		"step": `#!/bin/sh
note() { echo "$1 $2 $3 $COUNTERSIGN_RUN $COUNTERSIGN_TERM $COUNTERSIGN_GENERATION" >> ` + dir + `/diary; }
note "$1-began" "$2" "$3"
echo "working on $2"
sleep 0.3
while [ -e ` + dir + `/hold ]; do sleep 0.1; done
note "$1-ended" "$2" "$3"
`,
	}
}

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

func (d *diary) vote(change, approver string) {
	d.write(fmt.Sprint(vote, " ", change, " ", approver, " - 0 0"))
}

// remark is for whoever reads the diary after a failure.
func (d *diary) remark(format string, args ...any) {
	d.write("# " + time.Now().UTC().Format("15:04:05.000 ") + fmt.Sprintf(format, args...))
}

func (d *diary) read() (entries []entry) {
	for i, line := range strings.Split(testkit.Read(d.file.Name()), "\n") {
		if line == "" || line[0] == '#' {
			continue
		}
		e := entry{line: i + 1}
		if _, err := fmt.Sscan(line, &e.what, &e.change, &e.who, &e.run, &e.term, &e.generation); err != nil {
			d.t.Errorf("line %d of the diary: %v", e.line, err)
		}
		entries = append(entries, e)
	}
	return entries
}
