package evidence

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/release"
	"github.com/countersign-deploy/countersign/internal/model/revision"
)

func day(n int) time.Time { return time.Date(2026, 1, n, 0, 0, 0, 0, time.UTC) }

// history is a made-up log. Its period is from day 10 up to day 20.
type history []ledger.Receipt

func (h *history) add(on int, project string, r ledger.Receipt) {
	r.Number, r.Time, r.Project = int64(len(*h)+1), day(on), project
	if r.Org == "" {
		r.Org = "shop"
	}
	*h = append(*h, r)
}

func (h *history) dispatch(on int, project, proposal string, q ledger.Request, end ledger.Kind, approvers ...string) {
	of := ledger.Subject{Proposal: id.Proposal(proposal)}
	h.add(on, project, ledger.Receipt{Kind: ledger.ProposalDispatched, Subject: of, Request: q, Approvers: approvers})
	h.add(on, project, ledger.Receipt{Kind: end, Subject: of})
}

func (h history) read(t *testing.T, project string) *Log {
	log := NewLog(Params{Org: "shop", Project: project, Since: day(10), Until: day(20), Seed: "s", Sample: 1})
	for _, r := range h {
		body, err := json.Marshal(r)
		testkit.Must(t, err)
		log.Add(ledger.Entry{Number: r.Number, Body: body})
	}
	return log
}

func TestThePopulationHasThePeriodsChangesEachAgainstTheLastSuccess(t *testing.T) {
	var h history
	apply, good := ledger.Request{Kind: revision.Apply}, ledger.RolloutSucceeded
	restart := ledger.Request{Kind: revision.Restart, Operation: new(policy.Operation)}
	h.add(1, "web", ledger.Receipt{Kind: ledger.ProjectCreated})
	h.dispatch(9, "web", "before", apply, good)
	h.dispatch(10, "web", "failed", apply, ledger.RolloutFailed, "ann")
	h.dispatch(11, "web", "job", ledger.Request{Kind: revision.Job}, good, "ann")
	h.dispatch(12, "web", "routine", restart, good)
	restart.Exception = policy.BreakGlass
	h.dispatch(12, "web", "urgent", restart, good)
	h.dispatch(13, "db", "other", apply, good)
	h.dispatch(19, "web", "mended", apply, good, "ann")
	h.dispatch(20, "web", "after", apply, good)
	for project, want := range map[string]string{
		"":    "failed<before job urgent other mended<before; break_glass no_approval; 1",
		"web": "failed<before job urgent mended<before; break_glass; 1",
	} {
		p, err := h.read(t, project).period()
		testkit.Must(t, err)
		var changes, exceptions []string
		for _, c := range p.changes {
			if changes = append(changes, c.Proposal); c.Earlier != nil {
				changes[len(changes)-1] += "<" + c.Earlier.Proposal
			}
		}
		for _, x := range p.exceptions {
			exceptions = append(exceptions, x.Kinds)
		}
		got := fmt.Sprintf("%s; %s; %d", strings.Join(changes, " "), strings.Join(exceptions, " "), p.operations)
		testkit.Equal(t, "the period of "+project, got, want)
	}
}

func TestAccessIsWhatWasHeldAtAnyTimeInThePeriod(t *testing.T) {
	var h history
	hold := func(user, role, org, project string, from, to int) {
		in := ledger.Subject{Org: org}
		h.add(from, project, ledger.Receipt{Kind: ledger.GrantAdded, Subject: in, Changes: []ledger.Change{{Field: role, After: user}}})
		if to > 0 {
			h.add(to, project, ledger.Receipt{Kind: ledger.GrantRemoved, Subject: in, Changes: []ledger.Change{{Field: role, Before: user}}})
		}
	}
	members := func(on int, before, after string) {
		h.add(on, "", ledger.Receipt{Kind: ledger.GroupChanged, Group: "sre", Changes: []ledger.Change{{Field: "members", Before: before, After: after}}})
	}
	h.add(1, "web", ledger.Receipt{Kind: ledger.ProjectCreated})
	hold("gone", "approver", "", "", 1, 9)
	hold("root", "admin", id.Default, "", 1, 0)
	hold("stranger", "approver", id.Default, "", 1, 0)
	hold("dba", "approver", "", "db", 1, 0)
	hold("twice", "approver", "", "web", 11, 12)
	hold("twice", "approver", "", "web", 13, 0)
	members(14, "", "bob,ann")
	members(15, "bob,ann", "bob")
	hold("late", "approver", "", "", 20, 0)
	p, err := h.read(t, "web").period()
	testkit.Must(t, err)
	var got []string
	for _, held := range p.access {
		got = append(got, fmt.Sprintf("%s %s%s %d-", held.User, held.Role, held.Group, held.Given.Time.Day()))
		if held.Taken != nil {
			got[len(got)-1] += fmt.Sprint(held.Taken.Time.Day())
		}
	}
	testkit.Equal(t, "access", strings.Join(got, ", "),
		"ann sre 14-15, bob sre 14-, root admin 1-, twice approver 11-12, twice approver 13-")
}

func TestALogThatCouldHideAChangeIsRefused(t *testing.T) {
	var h history
	h.add(19, "", ledger.Receipt{Kind: ledger.OrgCreated})
	testkit.Fails(t, h.read(t, "").checkCoverage(), "may end before the period does")
	h.add(20, "", ledger.Receipt{Kind: ledger.LeaderElected})
	log := h.read(t, "")
	testkit.Must(t, log.checkCoverage())
	testkit.Fails(t, h.read(t, "typo").checkCoverage(), "never had a project")
	log.Add(ledger.Entry{Number: 3, WithheldHash: []byte("hash")})
	testkit.Fails(t, log.checkCoverage(), "lacks the text of receipt 3")
}

func TestAPeriodThatOutlastsTheLogEndsWithItsLastReceipt(t *testing.T) {
	var h history
	h.add(9, "", ledger.Receipt{Kind: ledger.OrgCreated})
	testkit.Fails(t, h.read(t, "").fitPeriod(), "no receipt since the period's start")
	h.add(15, "", ledger.Receipt{Kind: ledger.PolicyChanged, Loosened: []string{"approvals: 0"}})
	log := h.read(t, "")
	testkit.Must(t, log.fitPeriod())
	p, err := log.period()
	testkit.Must(t, err)
	testkit.Equal(t, "the period's end", log.params.Until, day(15).Add(time.Microsecond))
	testkit.Equal(t, "the exceptions", len(p.exceptions), 1)
}

func TestTheSampleIsTheLowestLots(t *testing.T) {
	// printf 'a b:p-1' | sha256sum
	testkit.Equal(t, "a lot", lot("a b", "p-1"), "e4b3c87d8c325db2778befad892d84600dfafb044b38d266d376c465356e17d1")
	population := []*change{{Lot: "c"}, {Lot: "a"}, {Lot: "b"}}
	testkit.Equal(t, "two of three", slices.Equal(draw(population, 2), population[1:]), true)
	testkit.Equal(t, "more than there are", len(draw(population, 9)), 3)
	for _, seed := range []string{"", "a ", "a  b", "a\n", "\u0430", strings.Repeat("a", maxSeed+1)} {
		testkit.Fails(t, Params{Seed: seed, Sample: 1}.Check(), "the seed must be")
	}
}

func TestADiffShowsEachChangedLine(t *testing.T) {
	for _, c := range []struct{ before, after, want string }{
		{"a\n", "a\n", ""},
		{"", "a\n", "@ line 1|+a"},
		{"a\n", "a", "@ line 1|-a|+a [no line feed]"},
		{"a\nb\nc\n", "b\nx\nc\nd\n", "@ line 1|-a| b|+x| c|+d"},
		{"a\n1\n2\n3\n4\nb\n", "1\n2\n3\n4\nc\n", "@ line 1|-a| 1|@ line 4| 4|-b|+c"},
	} {
		got := diffLines(linesOf([]byte(c.before)), linesOf([]byte(c.after)), 1)
		testkit.Equal(t, fmt.Sprintf("%q to %q", c.before, c.after), strings.Join(got.Lines, "|"), c.want)
	}
	long := diffLines(slices.Repeat([]string{"a"}, 3000), slices.Repeat([]string{"b"}, 3000), 1)
	testkit.Equal(t, "the lines that a long diff counts", long.More, 6001-maxDiffLines)
}

func TestBulkIsCountedAndHidesNoEdit(t *testing.T) {
	file := func(name, content string) release.File {
		return release.File{Path: name, Mode: release.Regular, Size: maxFileSize + 1, Digest: digest.Of([]byte(content))}
	}
	var before, after side
	before.Release.Files, after.Release.Files = []release.File{file("z", "old")}, []release.File{file("z", "new")}
	for i := range maxFiles {
		after.Release.Files = append(after.Release.Files, file(fmt.Sprint("a", i), ""))
	}
	files, more, err := newContent(nil).compareFiles(new(change), before, after)
	testkit.Must(t, err)
	testkit.Equal(t, "the first file", files[0].Path+": "+files[0].Skipped, "z: it is too large for this page")
	testkit.Equal(t, "the files that are only counted", more, 1)
}

func TestWhatMayBeASecretIsLeftOut(t *testing.T) {
	for file, want := range map[string]Reason{
		"port: 80\npassword: ${{ secrets.db }}\n": "", "password: hunter22\n": seemSecret, "\xff\x00": binary,
	} {
		testkit.Equal(t, file, screenFile([]byte(file)), want)
	}
	for body, want := range map[string]Reason{
		`{"plan":{"secrets":{"db_password":{"age":"db.age"}}}}`:              "",
		`{"plan":{"tasks":[{"params":{"content":"a\npassword=hunter22"}}]}}`: seemSecret,
		`{"inputs":{"token":{"type":"string","value":"hunter22"}}}`:          seemSecret,
		`{"vars":{"app":{"api_token":"hunter22"}}}`:                          seemSecret,
	} {
		testkit.Equal(t, body, screenRevision([]byte(body)), want)
	}
}
