package reconcile

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/countersign-deploy/countersign/internal/db"
	"github.com/countersign-deploy/countersign/internal/id"
	"github.com/countersign-deploy/countersign/internal/revision"
	"github.com/countersign-deploy/countersign/internal/task"
	"github.com/countersign-deploy/countersign/internal/testkit"
)

func TestWaves(t *testing.T) {
	var targets []revision.Target
	for _, name := range "abcdefghi" {
		targets = append(targets, revision.Target{Name: string(name), Action: revision.ActionApply})
	}
	targets[1].Action = revision.ActionStop
	got := ""
	for _, wave := range waves(targets, task.DefaultRollout, func(t revision.Target) bool { return t.Name != "a" }) {
		for _, target := range wave {
			got += target.Name
		}
		got += " "
	}
	testkit.Equal(t, "a canary that is connected, quarters, the absent node, then the stop", got, "c de fg hi a b ")
}

// Nodes, people, leaders and the clock do as they like. The leader only takes the steps that next gives it.
func TestEveryRolloutEndsAndNeverRunsAhead(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := progress{rollout: db.Rollout{State: db.RolloutStateRunning, TimeoutSeconds: 60}, term: 1, now: time.Unix(0, 0), patience: time.Minute}
		wave, count := int32(1), rapid.IntRange(1, 6).Draw(t, "runs")
		for i := range count {
			run := db.Run{ID: id.Run(fmt.Sprint(i)), State: db.RunStateQueued, Action: revision.ActionApply}
			if i > 0 && i == count-1 && rapid.Bool().Draw(t, "stop") {
				run.Action, wave = revision.ActionStop, wave+1
			} else if i > 0 {
				wave += rapid.Int32Range(0, 1).Draw(t, "new wave")
			}
			run.Wave = wave
			p.runs = append(p.runs, db.ListRunsRow{Run: run, Node: string(run.ID)})
		}
		for round := 0; ; round++ {
			if round > 100 {
				t.Fatalf("the rollout does not end: %+v", p.runs)
			}
			if s := p.next(); s.verdict != "" {
				take(t, &p, s)
				allWell := !slices.ContainsFunc(p.runs, func(r db.ListRunsRow) bool { return r.Run.State != db.RunStateSucceeded })
				if (s.verdict == db.RolloutStateSucceeded) != allWell || slices.ContainsFunc(p.runs, unfinished) {
					t.Fatalf("%s, with %+v", s.verdict, p.runs)
				}
				return
			} else if take(t, &p, s); round > 30 {
				p.now = p.now.Add(time.Hour) // from here on, everything hangs
			} else {
				happen(t, &p)
			}
		}
	})
}

func unfinished(r db.ListRunsRow) bool {
	return slices.Contains([]db.RunState{db.RunStateQueued, db.RunStateAllocated, db.RunStateRunning}, r.Run.State)
}

func take(t *rapid.T, p *progress, s steps) {
	now := p.now
	for i := range p.runs {
		run := &p.runs[i].Run
		for _, e := range s.end {
			if e.run != run.ID {
				continue
			}
			if !unfinished(p.runs[i]) || (e.state == db.RunStateLost) != (run.State == db.RunStateRunning) {
				t.Fatalf("a run that is %s was ended as %s", run.State, e.state)
			}
			run.State = e.state
		}
		if slices.Contains(s.restamp, run.ID) {
			run.Term, run.OfferedAt = p.term, &now
		}
	}
	for _, opened := range s.wave {
		for i, r := range p.runs {
			passable := r.Run.State == db.RunStateSucceeded || (r.Run.State == db.RunStateSkipped && opened.Run.Action == revision.ActionApply)
			if (r.Run.Wave < opened.Run.Wave && !passable) || p.rollout.State == db.RolloutStateCanceling {
				t.Fatalf("wave %d opened, with %+v", opened.Run.Wave, p.runs)
			}
			if run := &p.runs[i].Run; run.ID == opened.Run.ID {
				run.DueAt = &now
			}
		}
	}
}

func happen(t *rapid.T, p *progress) {
	now, r := p.now, &p.runs[rapid.IntRange(0, len(p.runs)-1).Draw(t, "node")]
	switch event := rapid.SampledFrom([]string{"work", "work", "work", "work", "work", "work", "fail", "vanish", "cordon", "elect", "cancel", "time"}).Draw(t, "event"); {
	case event == "work" && r.Run.State == db.RunStateQueued && r.Run.DueAt != nil:
		r.Run.State, r.Run.Term, r.Run.OfferedAt = db.RunStateAllocated, p.term, &now
	case event == "cordon":
		r.Cordoned = true
	case event == "work" && r.Run.State == db.RunStateAllocated:
		r.Run.State, r.Run.StartedAt = db.RunStateRunning, &now
	case event == "work" && r.Run.State == db.RunStateRunning:
		r.Run.State = db.RunStateSucceeded
	case event == "fail" && r.Run.State == db.RunStateRunning:
		r.Run.State = db.RunStateFailed
	case event == "vanish":
		r.Unreachable = true
	case event == "elect":
		p.term++
	case event == "cancel" && r.Run.State == db.RunStateRunning:
		p.rollout.State = db.RolloutStateCanceling
	case event == "time":
		p.now = p.now.Add(time.Minute)
	}
}
