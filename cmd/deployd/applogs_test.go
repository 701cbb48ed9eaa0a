package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/scenario"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/host/ownership"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// mockJournalctl reads the file beside it that has the unit's name. A cursor is a line's number.
const mockJournalctl = `#!/bin/sh
for flag; do case $flag in
  --unit=*) file=${0%/*}/${flag#*=};;
  --lines=*) from=${flag#*=};;
  --after-cursor=*) from=+$((${flag#*=} + 1));;
  --follow) follow=-f;;
esac; done
exec tail $follow -n "$from" "$file"
`

// journal is that of a unit which the shop has on one node.
type journal struct {
	t       *testing.T
	file    string
	entries int
}

func newJournal(t *testing.T, dir string, node *rig.Node, unit string) *journal {
	t.Helper()
	work := filepath.Join(node.StateDir, "work/default/shop")
	testkit.Must(t, ownership.Update(work, func(record *ownership.Record) { record.Units = []string{unit} }))
	return &journal{t: t, file: filepath.Join(dir, unit)}
}

func (j *journal) print(ago time.Duration, lines ...string) {
	j.t.Helper()
	var entries []byte
	for _, line := range lines {
		j.entries++
		entry, _ := json.Marshal(map[string]string{
			"__CURSOR": fmt.Sprint(j.entries), "__REALTIME_TIMESTAMP": fmt.Sprint(time.Now().Add(-ago).UnixMicro()), "MESSAGE": line,
		})
		entries = append(append(entries, entry...), '\n')
	}
	f, err := os.OpenFile(j.file, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	testkit.Must(j.t, err)
	defer f.Close()
	_, err = f.Write(entries)
	testkit.Must(j.t, err)
}

// withoutTimes joins the lines that deployctl has printed.
func withoutTimes(printed string) string {
	var lines []string
	for line := range strings.Lines(printed) {
		lines = append(lines, strings.TrimSpace(line[len("2006-01-02 15:04:05.000"):]))
	}
	return strings.Join(lines, "; ")
}

func TestAppLogsComeMaskedAndMergedThroughEitherReplica(t *testing.T) {
	const former, current, marker = "Zq8vN2xK7wLp4TfR", "m3Jd9QaX5cVb1YuE", "a line that nobody keeps"
	dir := t.TempDir()
	testkit.Must(t, os.WriteFile(filepath.Join(dir, "journalctl"), []byte(mockJournalctl), 0o700))
	testkit.Must(t, os.Setenv("PATH", dir+":"+os.Getenv("PATH"))) // t.Setenv would keep the test from running beside others
	r := shop(t, rig.Options{Nodes: 1, ServerFlags: []string{"--etcd", sharedEtcd(t)}})
	r.Server = r.AddServer()
	far, near := r.Nodes[0], r.AddNode()
	r.AddUser("olga", &deployv1.Grant{Role: deployv1.Role_ROLE_ON_CALL, Project: "shop"})
	logs := func(args ...string) rig.Result {
		return r.Ctl("olga", append([]string{"logs", "shop", "--app"}, args...)...)
	}
	deploy := func(password string) rig.Proposal {
		r.EncryptFor("shop", "shop/password.age", password)
		r.Repo.Commit("Set the password", testkit.Files{"shop/deploy.yaml": `
secrets: {password: {age: password.age}}
tasks:
  - command: {run: [test, -n, "${{ secrets.password }}"]}
  - {service: {name: web, state: running}, when: "false"}`})
		return r.Deploy("shop")
	}
	logs().Exits(2, "shop runs on no node")
	p := deploy(former)
	logs("--node", "node-1").Exits(2, "no container and no unit")

	web, db := newJournal(t, dir, far, "web.service"), newJournal(t, dir, near, "db.service")
	logs().Exits(1, "node-1: web.service: cannot read its log: journalctl: exit status 1", "none of the 2 nodes")
	web.print(time.Hour, "old")
	db.print(4*time.Minute, "one "+former[:3], former[3:])
	web.print(3*time.Minute, "two \x1b[2J", marker)
	db.print(2*time.Minute, "three")
	testkit.Equal(t, "the merged logs", withoutTimes(logs("--since", "10m").OK()), "node-2 db.service | one ***; node-2 db.service | ***; "+
		`node-1 web.service | two \x1b[2J; node-1 web.service | `+marker+"; node-2 db.service | three")
	testkit.Equal(t, "a tail that begins within a secret", withoutTimes(logs("--node", "node-2", "-n", "2").OK()),
		"node-2 db.service | ***; node-2 db.service | three")
	logs("--service", "web", "-o", "json").OK(`"node":"node-1"`, `"text":"two \u001b[2J"`, `"reason":"not_found"`)
	logs("--service", "ssh").Exits(2, "node-1: the project has no service or unit ssh", "It has: db.service")
	r.Ctl("admin", "logs", "shop", "--app").Exits(4, "admin lacks the on_call role")
	r.Ctl("admin", "audit", "explain", p.ID).OK("olga", "read the logs of service web on node-1, node-2: the last 100 lines")
	receipts := r.Receipts(&deployv1.ReceiptFilter{Kind: "logs"})
	testkit.Equal(t, "receipts", len(receipts), 6)
	testkit.Equal(t, "a receipt's time", receipts[2].GetLogs().GetSince() != nil, true)
	readLogsInTheConsole(t, r)

	// A reader that takes nothing holds up no deploy, whose secret it must not see either.
	follower := scenario.FollowLogs(t, r.API("olga"), &deployv1.ReadAppLogsRequest{Project: "shop", Tail: new(int32(0))})
	web.print(0, strings.Split(strings.Repeat(strings.Repeat("flood ", 100)+"\n", 20_000), "\n")...)
	follower.Await("node-1 web.service: dropped")
	deploy(current)
	newJournal(t, dir, far, "web.service") // the deploy has written the records anew
	newJournal(t, dir, near, "db.service")
	web.print(0, "from "+former+" to "+current)
	db.print(0, "four")
	follower.Await("node-1 web.service | from *** to ***\n", "node-2 db.service | four\n")
	testkit.Equal(t, "an earlier line is among the new", strings.Contains(follower.Seen, "three"), false)
	follower.Leave()
	far.Await("it has stopped reading", func() bool {
		return strings.Count(far.Log(), "done with logs") == strings.Count(far.Log(), "asked for logs")
	})
	r.FindsNowhere(marker)

	trust := func(allow string) {
		testkit.Files{"trust.yaml": r.TrustFile("projects: [{match: '*', threshold: 1, allow: ["+allow+"]}]", "reviewer")}.WriteTo(t, far.StateDir)
	}
	trust("runbooks")
	logs("-n", "1").OK("node-1: the node's trust file does not allow logs", "db.service | four")
	logs("--node", "node-1").Exits(3, "[untrusted]", "allow: [logs]")
	trust("logs")
	for _, file := range []string{"secrets.age", "file-keys.json"} {
		logs("--node", "node-1", "-n", "1").OK("to ***")
		testkit.Must(t, os.Remove(filepath.Join(far.StateDir, "work/default/shop", file)))
	}
	logs("--node", "node-1").Exits(1, "no logs that it cannot mask", "secret password")

	far.Stop()
	r.AwaitConnected(far, false)
	follower = scenario.FollowLogs(t, r.API("olga"), &deployv1.ReadAppLogsRequest{Project: "shop"})
	follower.Await("node-1: its agent has no link [node_unreachable]", "db.service | four")
	r.Ctl("admin", "grant", "remove", "olga", "on_call", "--project", "shop").OK()
	testkit.Fails(t, follower.End(), "olga lacks the on_call role")
}
