package trust

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/signed"
)

// MaxReported is the size of the largest trust file that a node reports.
const MaxReported = 256 << 10

// Report is what some nodes have told the server of their trust file. It has at most one of File, Damage and Keys.
type Report struct {
	Nodes []string
	// Offline nodes may have been given another file since, by hand or by a bundle.
	Offline bool
	File    *File
	// Damage is why the nodes refuse everything.
	Damage string
	// Keys are the file's fingerprints, which is all that an old agent reports.
	Keys []string
}

// Targets are the nodes of a change, as the server knows them. It foresees with them what the nodes will decide.
//
// A report is a node's bare word, and one stolen node must not stop a fleet. So a refusal is always told, but it
// holds a change only if it is that of most of the targets, and offline nodes have no say in that.
type Targets struct {
	Count int
	// Reports leave out the nodes that ask for no signature, or have never said.
	Reports []Report
}

// Refusal is why some nodes will not count a signature, or will not run a change.
type Refusal struct {
	Nodes   []string
	Offline bool
	Why     string
}

// Refusals have one entry for each cause.
type Refusals []Refusal

// Forecast is what the targets will make of a change with the signatures that it has.
type Forecast struct {
	Refusals Refusals
	// Holds is set if most will refuse it, and Unsignable if most would whoever signed it.
	Holds, Unsignable bool
	// Threshold is the most signatures that most of them ask for.
	Threshold int
}

// AreMost reports whether more than half of the targets are online and refuse.
func (t Targets) AreMost(refusals Refusals) bool { return 2*refusals.online() > t.Count }

// AreAll reports whether every target is online and refuses.
func (t Targets) AreAll(refusals Refusals) bool { return t.Count > 0 && refusals.online() == t.Count }

func (rs Refusals) online() (nodes int) {
	for _, r := range rs {
		if !r.Offline {
			nodes += len(r.Nodes)
		}
	}
	return nodes
}

// refusals gathers the nodes to whose report check objects.
func (t Targets) refusals(check func(Report) error) (all Refusals) {
	for _, report := range t.Reports {
		err := check(report)
		if err == nil {
			continue
		}
		i := slices.IndexFunc(all, func(r Refusal) bool { return r.Why == err.Error() && r.Offline == report.Offline })
		if i < 0 {
			i, all = len(all), append(all, Refusal{Offline: report.Offline, Why: err.Error()})
		}
		all[i].Nodes = append(all[i].Nodes, report.Nodes...)
	}
	return all
}

// Distrust returns the nodes that will not count a verified approval, however long it lasts.
func (t Targets) Distrust(a signed.Approval, now time.Time) Refusals {
	return t.refusals(func(r Report) error {
		if r.Keys != nil && !slices.Contains(r.Keys, string(a.Key)) {
			return fmt.Errorf("the key %s is not in the trust file", a.Key)
		}
		if err := r.checkUsable(a.Project); err != nil || r.File == nil {
			return err
		}
		if err := r.File.CheckKey(a.Project, a.Key, a.Purpose, now); err != nil {
			return err
		}
		return a.CheckOrigin(r.File.SigningOrigin)
	})
}

// Forecast takes the verified, unexpired approvals of a revision of a project, which is ORG/PROJECT by its original name.
func (t Targets) Forecast(project string, approvals []signed.Approval, now time.Time) Forecast {
	f := Forecast{Refusals: t.refusals(func(r Report) error { return r.checkChange(project, approvals, now) })}
	f.Holds = t.AreMost(f.Refusals)
	f.Unsignable = t.AreMost(t.refusals(func(r Report) error { return r.checkUsable(project) }))
	for t.mostAskFor(project, f.Threshold+1) {
		f.Threshold++
	}
	return f
}

// ToRenew returns how many of the signatures that a dispatched change was given must be unexpired for a node that
// lacks it. That is never more than it was given: the node may have missed a stricter trust file too.
func (t Targets) ToRenew(project string, given int) (count int) {
	for count < given && t.mostAskFor(project, count+1) {
		count++
	}
	return count
}

func (t Targets) mostAskFor(project string, signatures int) bool {
	nodes := 0
	for _, r := range t.Reports {
		if !r.Offline && r.threshold(project) >= signatures {
			nodes += len(r.Nodes)
		}
	}
	return 2*nodes > t.Count
}

// threshold is zero if it is not known.
func (r Report) threshold(project string) int {
	if r.Keys != nil {
		return 1 // no file asks for fewer
	}
	if r.File == nil {
		return 0
	}
	found, _ := r.File.ruleFor(project)
	return found.Threshold
}

// checkUsable says why the nodes take nothing of a project, whoever signs it.
func (r Report) checkUsable(project string) error {
	if r.Damage != "" {
		return errors.New(r.Damage)
	}
	if r.File == nil {
		return nil
	}
	_, err := r.File.ruleFor(project)
	return err
}

func (r Report) checkChange(project string, approvals []signed.Approval, now time.Time) error {
	isKnown := func(a signed.Approval) bool { return slices.Contains(r.Keys, string(a.Key)) }
	if r.Keys != nil && !slices.ContainsFunc(approvals, isKnown) {
		return errors.New("no key of the trust file has signed it")
	}
	if err := r.checkUsable(project); err != nil || r.File == nil {
		return err
	}
	found, _ := r.File.ruleFor(project)
	t := tally{file: r.File, rule: found}
	for _, a := range approvals {
		t.add(a, now, now)
	}
	if t.isEnough() {
		return nil
	}
	return fmt.Errorf("the trust file asks for %s, and it has %d", text.Count(found.Threshold, "signature"), t.approvers.count)
}
