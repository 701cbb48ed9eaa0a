package task

import (
	"strings"
	"testing"
	"time"

	"github.com/countersign-deploy/countersign/internal/host/health"
	"github.com/countersign-deploy/countersign/internal/model/plan"
)

func TestWhatStepsDemandOfAUnit(t *testing.T) {
	service := func(state ServiceState, status plan.Status, ignoreErrors bool) *Step {
		return &Step{Record: plan.Record{Status: status}, IgnoreErrors: ignoreErrors, spec: &Service{Name: "web", State: state}}
	}
	running, stopped, asIs := service("", "", false), service("stopped", "", false), service("as-is", "", false)
	for name, c := range map[string]struct {
		steps []*Step
		want  demand
	}{
		"started":                      {[]*Step{running}, mustRun},
		"stopped, then started":        {[]*Step{stopped, running}, mustRun},
		"started, then stopped":        {[]*Step{running, stopped}, notProbed},
		"as it is":                     {[]*Step{asIs}, mustNotFail},
		"started, then left as it is":  {[]*Step{running, asIs}, mustRun},
		"allowed to fail":              {[]*Step{service("", "", true)}, notProbed},
		"skipped by its condition":     {[]*Step{service("", plan.Skipped, false)}, 0},
		"started, with a skipped stop": {[]*Step{running, service("stopped", plan.Skipped, false)}, mustRun},
		"left out by tags":             {[]*Step{service("", plan.LeftOut, false)}, mustNotFail},
		"stopped, with no start":       {[]*Step{stopped, service("", plan.LeftOut, false)}, notProbed},
	} {
		if _, units := demands(c.steps); units["web.service"] != c.want {
			t.Errorf("%s: got %v, want %v", name, units["web.service"], c.want)
		}
	}
}

func TestACheckThatNeedsAnIDTokenIsNotProbed(t *testing.T) {
	s := &Step{spec: &Wait{Command: &Question{Run: Run{Script: "true"}}, Access: Access{IDTokenFiles: map[string]string{"TOKEN": "vault"}}}}
	if why := s.ProbeObstacle(Host{}); why != "it needs an ID token, which only a run can get" {
		t.Errorf("the obstacle is %q", why)
	}
}

func TestAUnitIsAssessedAfterItsRun(t *testing.T) {
	const (
		active    = "ActiveState=active NRestarts=0"
		inactive  = "ActiveState=inactive"
		jobFailed = "Type=oneshot ActiveState=failed Result=exit-code ExecMainStatus=3"
		jobRuns   = "Type=oneshot ActiveState=activating SubState=start"
	)
	for _, c := range []struct {
		asked demand
		// probes are what systemd says, ten seconds apart.
		probes []string
		want   health.State
		reason string
	}{
		{mustRun, []string{active}, health.Well, ""},
		{mustRun, []string{inactive}, health.Unwell, "unit u is stopped"},
		{mustRun, []string{inactive + " LoadState=not-found"}, health.Unwell, "unit u is not installed"},
		{mustRun, []string{inactive + " Type=oneshot"}, health.Well, ""},
		{mustRun, []string{inactive + " Type=oneshot RemainAfterExit=yes"}, health.Unwell, "unit u is stopped"},
		{mustRun, []string{inactive + " TriggeredBy=u.socket"}, health.Well, ""},
		{mustRun, []string{"ActiveState=failed Result=signal"}, health.Unwell, "unit u has failed: a signal killed it"},
		{mustRun, []string{"ActiveState=activating SubState=auto-restart"}, health.Unwell, "unit u is in a crash loop"},
		{mustRun, []string{"ActiveState=activating SubState=start"}, health.Undecided, "unit u is activating"},
		{mustRun, []string{active, active + " NRestarts=1"}, health.Undecided, ""},
		{mustRun, []string{active, active + " NRestarts=1", active + " NRestarts=2"}, health.Unwell, "unit u is in a crash loop"},
		{mustNotFail, []string{inactive + " LoadState=not-found"}, health.Well, ""},
		{mustNotFail, []string{jobRuns}, health.Well, ""},
		{mustNotFail, []string{jobFailed, jobRuns}, health.Unwell, "unit u has failed: it exited with code 3"},
		{mustNotFail, []string{jobFailed, jobRuns, inactive}, health.Well, ""},
	} {
		check := newUnitsCheck(Host{Node: Node{Facts: map[string]string{"systemd": "true"}}}, map[string]demand{"u": c.asked}, Whole)
		var got health.Finding
		for i, said := range c.probes {
			got = check.assess([]unit{parseUnit(strings.ReplaceAll(said, " ", "\n"))}, time.Unix(1e9+10*int64(i), 0))
		}
		if got != (health.Finding{State: c.want, Reason: c.reason}) {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}
