package publish

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/backend/forge"
	"github.com/countersign-deploy/countersign/internal/base/credential"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/rollout"
)

// dispatched takes each rollout as its cause and its state.
func dispatched(d deploy, rollouts ...string) deploy {
	d.state = db.ProposalStateDispatched
	for _, r := range rollouts {
		cause, state, _ := strings.Cut(r, " ")
		d.rollouts = append(d.rollouts, rollout.Rollout{Cause: policy.Cause(cause), State: rollout.State(state)})
	}
	return d
}

func TestAStatusFollowsADeployToItsEnd(t *testing.T) {
	good := deploy{succeeded: true}
	for _, c := range []struct {
		deploy
		want string
	}{
		{deploy{state: db.ProposalStatePending}, "pending The deploy waits for approval"},
		{deploy{state: db.ProposalStateApproved}, "pending The deploy is approved, and waits to start"},
		{deploy{state: db.ProposalStateRejected}, "failure The deploy was rejected"},
		{deploy{state: db.ProposalStateWithdrawn}, "failure The deploy was withdrawn"},
		{deploy{state: db.ProposalStateExpired}, "failure The deploy has expired"},
		{deploy{state: db.ProposalStateStale}, "failure The deploy has gone stale"},
		{dispatched(deploy{}, "dispatch running"), "running The deploy is rolling out"},
		{dispatched(deploy{}, "dispatch paused"), "running The deploy is paused"},
		{dispatched(deploy{}, "dispatch canceling"), "running The deploy is being canceled"},
		{dispatched(deploy{}, "dispatch canceled"), "failure The deploy was canceled"},
		{dispatched(deploy{}, "dispatch failed"), "failure The deploy has failed"},
		{dispatched(good, "dispatch succeeded"), "success The deploy has succeeded"},
		{dispatched(deploy{dryRun: true}, "dispatch succeeded"), "success The deploy has passed as a dry run, and changed nothing"},
		{dispatched(deploy{}, "dispatch failed", "rollback running"), "failure The deploy is being rolled back"},
		{dispatched(deploy{}, "dispatch failed", "rollback failed"), "failure The deploy could not be rolled back in full"},
		{dispatched(deploy{}, "dispatch failed", "rollback succeeded", "retry running"), "running The deploy is rolling out"},
		{dispatched(good, "dispatch failed", "rollback succeeded", "retry succeeded"), "success The deploy has succeeded"},
		// As a train's member is, when a later stage fails.
		{dispatched(deploy{}, "dispatch succeeded", "rollback succeeded"), "failure The deploy was rolled back"},
		{dispatched(deploy{}, "dispatch succeeded"), "failure The deploy was rolled back"},
		{dispatched(deploy{succeeded: true, rolledBackTo: "abc"}, "dispatch succeeded"), "failure The deploy was rolled back to abc"},
		{dispatched(deploy{succeeded: true, isRollback: true}, "dispatch succeeded"), "success The rollback to this commit has succeeded"},
		{dispatched(deploy{version: "77"}, "dispatch failed"), "failure The deploy of version 77 has failed"},
		{
			dispatched(deploy{succeeded: true, isRollback: true, version: "2"}, "dispatch succeeded"),
			"success The rollback to version 2 of this commit has succeeded",
		},
		{
			dispatched(deploy{succeeded: true, isRollback: true, rolledBackTo: "abc"}, "dispatch succeeded"),
			"failure The rollback to this commit succeeded, but a later one went to abc",
		},
		{
			dispatched(deploy{isRollback: true}, "dispatch failed", "rollback succeeded"),
			"failure The rollback to this commit was undone",
		},
		{
			dispatched(deploy{version: strings.Repeat("9", 128)}, "dispatch failed"),
			"failure The deploy of version " + strings.Repeat("9", 104) + "… has failed",
		},
	} {
		state, words := c.status()
		testkit.Equal(t, "the status", string(state)+" "+words, c.want)
	}
}

func TestWhatAPullRequestNeedsNext(t *testing.T) {
	now := time.Now()
	own, fork := forge.PullRequest{Head: "new"}, forge.PullRequest{Head: "new", FromFork: true}
	listed := pull{PullRequest: own}.listing(survey{})
	done := func(change func(*db.PullRequest)) db.PullRequest {
		row := db.PullRequest{ListedFor: listed, Touches: true, Body: "a plan", Posted: true}
		_, row.Basis = pull{own, row}.next(survey{now: now, base: "p-1"}, 0)
		change(&row)
		return row
	}
	for name, c := range map[string]struct {
		pull
		want step
	}{
		"new":               {pull{own, db.PullRequest{}}, listFiles},
		"of another app":    {pull{own, db.PullRequest{ListedFor: listed, RelistAt: new(now.Add(time.Second))}}, nothing},
		"to be read again":  {pull{own, db.PullRequest{ListedFor: listed, RelistAt: &now}}, listFiles},
		"of this app":       {pull{own, db.PullRequest{ListedFor: listed, Touches: true}}, makePlan},
		"up to date":        {pull{own, done(func(*db.PullRequest) {})}, nothing},
		"not posted":        {pull{own, done(func(row *db.PullRequest) { row.Posted = false })}, post},
		"pushed to":         {pull{own, done(func(row *db.PullRequest) { row.ListedFor = "old" })}, listFiles},
		"retargeted":        {pull{forge.PullRequest{Head: "new", Base: "v1"}, done(func(*db.PullRequest) {})}, listFiles},
		"reverted":          {pull{own, done(func(row *db.PullRequest) { row.Touches = false })}, sayUntouched},
		"asked again":       {pull{own, done(func(row *db.PullRequest) { row.Asks++ })}, makePlan},
		"of a fork":         {pull{fork, db.PullRequest{}}, nothing},
		"asked for":         {pull{fork, db.PullRequest{AskedHead: "new"}}, makePlan},
		"pushed to at once": {pull{fork, db.PullRequest{AskedHead: "old"}}, nothing},
		"pushed to since":   {pull{fork, done(func(row *db.PullRequest) { row.AskedHead = "old" })}, sayOutOfDate},
	} {
		due, _ := c.next(survey{now: now, base: "p-1"}, 0)
		testkit.Equal(t, name, due, c.want)
	}
	planned := pull{own, done(func(*db.PullRequest) {})}
	afterDeploy, _ := planned.next(survey{now: now, base: "p-2"}, 0)
	afterSetting, _ := planned.next(survey{now: now, base: "p-1"}, 1)
	testkit.Equal(t, "after a deploy, and after a new setting", [2]step{afterDeploy, afterSetting}, [2]step{makePlan, makePlan})
	afterMove, _ := planned.next(survey{now: now, base: "p-1", roots: []string{"moved"}}, 0)
	testkit.Equal(t, "after the app's paths change", afterMove, listFiles)
}

func TestWhichPathsTouchAnApp(t *testing.T) {
	roots := []string{"apps/shop", "secrets/db.age", "lib/conf"}
	for path, want := range map[string]bool{
		"apps/shop/x": true, "secrets/db.age": true, "lib": true, "apps/shop2/x": false, "secrets/other.age": false,
	} {
		testkit.Equal(t, path, touches([]string{path}, roots), want)
	}
	testkit.Equal(t, "an app at the top", touches([]string{"README.md"}, []string{"."}), true)
}

func TestATokenIsUsedOnlyForItsOwnHost(t *testing.T) {
	site, err := forge.Setting{Kind: forge.GitHub}.Locate("https://github.com/acme/apps")
	testkit.Must(t, err)
	set := credential.Set{
		{Kind: credential.Forge, Host: "git.example", Secret: "elsewhere"},
		{Kind: credential.Registry, Host: "github.com", Secret: "registry"},
		{Kind: credential.HTTPS, Host: "github.com", Secret: "git", Trust: "ca"},
		{Kind: credential.Forge, Host: "github.com", Secret: "forge"},
	}
	for n, want := range map[int]string{2: " ", 3: "git ca", 4: "forge ca"} {
		login := loginFor(site, set[:n])
		testkit.Equal(t, fmt.Sprint("of the first ", n), login.Secret+" "+login.Trust, want)
	}
}

func TestBackoffGrowsAndHeedsTheForge(t *testing.T) {
	waits := fmt.Sprint(backoff(0, nil), backoff(3, nil), backoff(1000, nil), backoff(0, &forge.Error{Wait: time.Hour}))
	testkit.Equal(t, "waits", waits, "1s 8s 5m0s 1h0m0s")
}
