package trust

import (
	"fmt"
	"testing"
	"time"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/signed"
)

func TestOnlyMostOfTheNodesHoldAChange(t *testing.T) {
	const project = "default/shop"
	file := func(r rule) *File {
		f := &File{rules: []rule{r}}
		for _, name := range []string{"ann", "bob", "sos"} {
			f.signers = append(f.signers, signer{principals: []string{name}, key: signed.Fingerprint(name)})
		}
		return f
	}
	one, two := file(rule{Match: project, Threshold: 1}), file(rule{Match: project, Threshold: 2, BreakGlass: []string{"sos"}})
	by := func(purpose signed.Purpose, keys ...signed.Fingerprint) (all []signed.Approval) {
		for _, key := range keys {
			all = append(all, signed.Approval{
				Subject: signed.Subject{Project: project}, Purpose: purpose, Key: key, Expires: time.Now().Add(time.Hour),
			})
		}
		return all
	}
	ann, a, ab := by(signed.ForApproval, "ann"), []string{"a"}, []string{"a", "b"}
	for name, c := range map[string]struct {
		reports   []Report
		approvals []signed.Approval
		// want is: causes of refusal, holds, unsignable, threshold.
		want string
	}{
		"no files":                {nil, nil, "0 false false 0"},
		"unsigned":                {[]Report{{Nodes: ab, File: one}}, nil, "1 true false 1"},
		"signed":                  {[]Report{{Nodes: ab, File: one}}, ann, "0 false false 1"},
		"by a stranger":           {[]Report{{Nodes: ab, File: one}}, by(signed.ForApproval, "eve"), "1 true false 1"},
		"too few":                 {[]Report{{Nodes: ab, File: two}}, ann, "1 true false 2"},
		"the glass is broken":     {[]Report{{Nodes: ab, File: two}}, by(signed.ForBreakGlass, "sos"), "0 false false 2"},
		"one odd node":            {[]Report{{Nodes: a, File: two}, {Nodes: []string{"b", "c"}, File: one}}, ann, "1 false false 1"},
		"one damaged node":        {[]Report{{Nodes: a, Damage: "torn"}}, nil, "1 false false 0"},
		"most are damaged":        {[]Report{{Nodes: ab, Damage: "torn"}}, ann, "1 true true 0"},
		"no rule for the project": {[]Report{{Nodes: ab, File: file(rule{Match: "x/y", Threshold: 1})}}, ann, "1 true true 0"},
		"offline":                 {[]Report{{Nodes: ab, Offline: true, File: two}}, nil, "1 false false 0"},
		"old agents, unsigned":    {[]Report{{Nodes: ab, Keys: []string{"ann"}}}, nil, "1 true false 1"},
		"old agents, signed":      {[]Report{{Nodes: ab, Keys: []string{"ann"}}}, ann, "0 false false 1"},
		"a file of a later kind":  {[]Report{{Nodes: ab}}, nil, "0 false false 0"},
	} {
		f := Targets{Count: 3, Reports: c.reports}.Forecast(project, c.approvals, time.Now())
		testkit.Equal(t, name, fmt.Sprint(len(f.Refusals), f.Holds, f.Unsignable, f.Threshold), c.want)
	}

	eve := by(signed.ForApproval, "eve")[0]
	for name, c := range map[string]struct {
		other Report
		// want is: most, all.
		want string
	}{
		"all refuse":          {Report{Keys: []string{"ann"}}, "true true"},
		"one knows the key":   {Report{Keys: []string{"eve"}}, "true false"},
		"one may have a file": {Report{File: one, Offline: true}, "true false"},
	} {
		c.other.Nodes = []string{"c"}
		targets := Targets{Count: 3, Reports: []Report{{Nodes: ab, File: one}, c.other}}
		refusals := targets.Distrust(eve, time.Now())
		testkit.Equal(t, name, fmt.Sprint(targets.AreMost(refusals), targets.AreAll(refusals)), c.want)
	}
}
