package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/countersign-deploy/countersign/internal/dev/mock"
	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/scenario"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// scheduledShop backs up each night at 03:15. Its deploy and its backup each wait while a file of their name exists,
// and the backup fails while the file "broken" does.
const scheduledShop = `
vars: {host: db.internal, edition: 1}
tasks:
  - command: {run: "while test -e DIR/deploy; do sleep 0.05; done # ${{ vars.edition }}"}
runbooks:
  backup:
    schedule: {cron: "15 3 * * *", zone: Europe/Berlin}
    tasks:
      - command:
          run: |
            echo ${{ vars.edition }} >> DIR/backups
            while test -e DIR/backup; do sleep 0.05; done
            if test -e DIR/broken; then echo ${{ vars.host }} is full; exit 1; fi
`

// nights is an installation whose schedules go by a clock that stands still.
type nights struct {
	*rig.Rig
	t     *testing.T
	clock *atomic.Int64
}

// newNights deploys the shop at noon on 1 January 2027.
func newNights(t *testing.T, options rig.Options) nights {
	n := nights{t: t, clock: new(atomic.Int64)}
	n.setClock(1, "12:00")
	options.Nodes, options.Clock = 1, func() time.Time { return time.Unix(n.clock.Load(), 0) }
	n.Rig = shop(t, options)
	n.Repo.Commit("Back up each night", testkit.Files{"shop/deploy.yaml": strings.ReplaceAll(scheduledShop, "DIR", n.Dir)})
	n.Deploy("shop")
	n.AwaitStatus("shop", "15 3 * * * in Europe/Berlin", "2027-01-02 03:15 CET", "none yet")
	return n
}

func (n nights) setClock(day int, inBerlin string) {
	at, err := time.Parse("2006-01-02 15:04 -07", fmt.Sprintf("2027-01-%02d %s +01", day, inBerlin))
	testkit.Must(n.t, err)
	n.clock.Store(at.Unix())
}

// put makes a file, and returns what removes it.
func (n nights) put(name string) (remove func()) {
	testkit.Files{name: ""}.WriteTo(n.t, n.Dir)
	return func() { testkit.Must(n.t, os.Remove(filepath.Join(n.Dir, name))) }
}

// backups has the edition of each backup that has begun.
func (n nights) backups() string {
	content, _ := os.ReadFile(filepath.Join(n.Dir, "backups"))
	return strings.Join(strings.Fields(string(content)), " ")
}

func (n nights) awaitBackups(want string) {
	testkit.Eventually(n.t, "the backups are "+want, func() bool { return n.backups() == want })
}

func TestAScheduleRunsOnceForEachDueTime(t *testing.T) {
	n := newNights(t, rig.Options{})

	// A new leader neither repeats a run, nor starts the next beside it.
	release := n.put("backup")
	n.setClock(2, "03:15")
	n.awaitBackups("1")
	n.Server.Stop()
	n.setClock(3, "03:15")
	n.Server.Start()
	n.AwaitStatus("shop", "runbook backup is due, and waits: an earlier run", "started, due 2027-01-02 03:15 CET")
	testkit.Equal(t, "proposals by the schedule", n.Query("SELECT count(*) FROM proposals WHERE scheduled"), "1")
	release()
	n.AwaitStatus("shop", "succeeded, due 2027-01-03 03:15 CET")

	// A clock that goes back comes to the same time again.
	n.setClock(2, "12:00")
	n.AwaitStatus("shop", "Europe/Berlin 2027-01-03 03:15 CET")
	n.setClock(3, "03:15")
	n.AwaitStatus("shop", "Europe/Berlin 2027-01-04 03:15 CET")

	// However long a deploy takes, the run follows it, from the new revision.
	release = n.put("deploy")
	n.Launch("shop", "--var", "edition=2")
	n.AwaitStatus("shop", "apply running")
	n.setClock(4, "03:15")
	n.AwaitStatus("shop", "runbook backup is due, and waits: the rollout of")
	n.setClock(4, "04:14")
	testkit.Eventually(t, "it is seen to wait on", func() bool {
		return n.Query("SELECT excused_at - awaited_at FROM schedules") == "00:59:00"
	})
	n.setClock(4, "05:00")
	n.AwaitStatus("shop", "runbook backup is failing: the run due at 2027-01-04 03:15 CET (+01:00) is still waiting")
	release()
	n.AwaitStatus("shop", "Project shop: deployed Source", "succeeded, due 2027-01-04 03:15 CET")

	// After an outage, only the latest runs.
	n.setClock(8, "04:00")
	n.AwaitStatus("shop", "Project shop: deployed Source", "succeeded, due 2027-01-08 03:15 CET")
	n.Ctl("admin", "audit", "list", "--kind", "schedule.missed").OK("missed 3 runs due from 2027-01-05 03:15 CET (+01:00)")
	testkit.Equal(t, "backups", n.backups(), "1 1 2 2")

	// A stop ends the schedule, and the next deploy owes nothing for the time between.
	n.Finish(n.Proposal("author", "stop", "shop", "--forget"))
	testkit.Eventually(t, "the schedule has ended", func() bool { return n.Query("SELECT count(*) FROM schedules") == "0" })
	n.setClock(12, "03:20")
	n.Deploy("shop")
	n.AwaitStatus("shop", "Project shop: deployed Source", "Europe/Berlin 2027-01-13 03:15 CET")
	testkit.Equal(t, "misses", len(n.Receipts(&deployv1.ReceiptFilter{Kind: "schedule.missed"})), 1)
	testkit.Equal(t, "backups in the end", n.backups(), "1 1 2 2")
}

func TestAFailedOrMissedRunIsReportedUntilOneSucceeds(t *testing.T) {
	address := rig.NewHost() + ":7402"
	n := newNights(t, rig.Options{ServerFlags: []string{"--metrics-listen", address}})
	chat, monitor := scenario.NewReceiver(t), scenario.NewVisitor(t, "http://"+address)
	n.Ctl("admin", "webhook", "allow", "127.0.0.1").OK()
	scenario.CreateWebhook(t, n.Rig, chat.URL, "ops", "--format", "slack").OK()
	const failing = `countersign_schedule_failing{org="default",project="shop",runbook="backup"} `
	monitor.Get("/metrics").Is(t, http.StatusOK, failing+"0")

	mend := n.put("broken")
	n.setClock(2, "03:15")
	n.AwaitStatus("shop", "a schedule is failing", "the run due at 2027-01-02 03:15 CET (+01:00) did not succeed", "db.internal is full")
	monitor.Get("/metrics").Is(t, http.StatusOK, failing+"1")
	testkit.Contains(t, n.Ctl("admin", "doctor").Stdout, "the scheduled runbook backup of shop is failing")
	n.setClock(3, "04:16")
	n.AwaitStatus("shop", "missed the run due at 2027-01-03 03:15 CET (+01:00): no server could start it within 1h")

	mend()
	n.Ctl("admin", "grant", "add", "author", "on_call").OK()
	n.Ctl("author", "run", "shop", "backup", "--wait").OK()
	posts, _ := chat.Await(t, "schedule.recovered")
	monitor.Get("/metrics").Is(t, http.StatusOK, failing+"0")
	// Between the two are the start and the end of the run by hand. The scheduled run and the miss add none.
	testkit.Equal(t, "posts", len(posts), 4)
	testkit.Contains(t, mock.ReadIncoming(t, posts[0]).Text, "runbook backup is failing", "‹host› is full")

	// A node that is away is waited for.
	n.Nodes[0].Stop()
	n.AwaitConnected(n.Nodes[0], false)
	n.setClock(4, "03:20")
	n.AwaitStatus("shop", "is still waiting: no node that could run it is connected")
	n.Nodes[0].Start()
	n.AwaitStatus("shop", "Project shop: deployed Source", "succeeded, due 2027-01-04 03:15 CET")
	n.Ctl("admin", "audit", "verify").OK()

	// A node that is cut off goes on with its run, so the next waits for its word.
	n.Exec("UPDATE runs SET state = 'lost', reported = NULL WHERE rollout_id = (SELECT max(id) FROM rollouts)")
	n.setClock(5, "03:15")
	n.AwaitStatus("shop", "runbook backup is due, and waits: an earlier run", "may go on for up to 1h on node-1")
	n.Exec("UPDATE runs SET reported = 'succeeded' WHERE state = 'lost'")
	n.AwaitStatus("shop", "succeeded, due 2027-01-05 03:15 CET")
}
