package console

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// changeOf has a file, and a task's text, with each number of added lines.
func changeOf(id string, lines ...int) *deployv1.Proposal {
	review := &deployv1.Review{SinceCommit: "abc"}
	for i, n := range lines {
		diff := strings.Repeat("+new\n", n)
		review.Files = append(review.Files, &deployv1.FileChange{Path: fmt.Sprint("file-", i), Diff: diff})
		review.TaskTexts = append(review.TaskTexts, &deployv1.TaskText{Key: fmt.Sprint("task-", i), Diff: diff})
	}
	return &deployv1.Proposal{Id: id, Project: "shop", State: deployv1.ProposalState_PROPOSAL_STATE_PENDING, Review: review}
}

func renderReviewed(t *testing.T, name string, page any) string {
	t.Helper()
	out := httptest.NewRecorder()
	v := &visit{w: out, r: httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil)}
	testkit.Must(t, v.render(name, "", page))
	return out.Body.String()
}

func TestALargeChangeIsFoldedAndSaysSo(t *testing.T) {
	for _, c := range []struct {
		name   string
		lines  []int
		folded string
	}{
		{"small", []int{40, 40, 40}, ""},
		{"a small edit beside bulk", []int{5000, 3}, "1 of 2 files and 1 of 2 task texts"},
		{"with no lines to hide", []int{0, 200}, "1 of 2 files and 1 of 2 task texts"},
		{"many with no lines", make([]int, 200), "185 of 200 files and 185 of 200 task texts"},
	} {
		page := reviewPage(changeOf("p-1", c.lines...))
		page.MayApprove = true
		html := renderReviewed(t, "proposal", page)
		testkit.Equal(t, c.name, page.Diffs.Folded(), c.folded)
		testkit.Equal(t, c.name+": said beside the button", strings.Contains(html, "Folded on this page: "+c.folded), c.folded != "")
		testkit.Equal(t, c.name+": each is on the page", strings.Count(html, `<div id="diff-`), 2*len(c.lines))
		testkit.Equal(t, c.name+": once unfolded", unfoldedPage(changeOf("p-1", c.lines...)).Diffs.Folded(), "")
	}
}

func TestEachFileOfEachMemberHasALinkOfItsOwn(t *testing.T) {
	var html string
	for _, id := range []string{"p-1", "p-2", ""} {
		html += renderReviewed(t, "proposal", reviewPage(changeOf(id, 200, 200)))
	}
	links := regexp.MustCompile(`<li><a href="#([\w-]+)"`).FindAllStringSubmatch(html, -1)
	testkit.Equal(t, "links", len(links), 6)
	for _, link := range links {
		testkit.Equal(t, "targets of "+link[1], strings.Count(html, `id="`+link[1]+`"`), 1)
	}
}

func TestWarningsVarsServicesAndTasksComeBeforeTheFiles(t *testing.T) {
	p := changeOf("p-1", 1)
	p.Review.Warnings = []string{"Mind the gap."}
	p.Review.Vars = []*deployv1.VarChange{{Name: "word", After: "one"}}
	p.Review.Tasks = []*deployv1.PlannedTask{{Key: "migrate"}}
	p.Review.Services = []*deployv1.ServiceChange{
		{Name: "db", Edit: deployv1.Edit_EDIT_CHANGED, Downtime: deployv1.Downtime_DOWNTIME_FOR_PORT},
		{Name: "web", Edit: deployv1.Edit_EDIT_CHANGED, Downtime: deployv1.Downtime_DOWNTIME_NONE},
	}
	ahead, _, found := strings.Cut(renderReviewed(t, "proposal", reviewPage(p)), "file-0")
	testkit.Equal(t, "the file is shown", found, true)
	testkit.Contains(t, ahead, "Mind the gap.", "word = one", "migrate", "task-0",
		"<strong>db</strong> recreate: DOWN meanwhile, to give up its port", "<strong>web</strong> recreate: stays up")
}

func TestApproveSaysWhetherThisVoteStartsTheChange(t *testing.T) {
	now := time.Now()
	for want, change := range map[string]func(*deployv1.Proposal){
		"Approve and deploy":             func(*deployv1.Proposal) {},
		"Approve and stop the app":       func(p *deployv1.Proposal) { p.Kind = deployv1.Kind_KIND_STOP },
		"Approve and roll back":          func(p *deployv1.Proposal) { p.Intent = &deployv1.ReconcileIntent{Rollback: true} },
		"Approve":                        func(p *deployv1.Proposal) { p.Approvers = nil },
		"Approve ":                       func(p *deployv1.Proposal) { p.GroupsMissing = map[string]int32{"dba": 1, "web": 1} },
		"Approve for the scheduled time": func(p *deployv1.Proposal) { p.At = timestamppb.New(now.Add(time.Hour)) },
	} {
		p := &deployv1.Proposal{Kind: deployv1.Kind_KIND_APPLY, ApprovalsRequired: 2, Approvers: []string{"ann"}}
		change(p)
		testkit.Equal(t, "the label", offerApproval(p, now).Label, strings.TrimSpace(want))
	}
	testkit.Equal(t, "kinds with a verb", len(startVerbs), len(deployv1.Kind_name)-1)
}

func TestTheLastApprovalSaysInWhichOrderTheNodesChange(t *testing.T) {
	p := &deployv1.Proposal{
		Kind: deployv1.Kind_KIND_APPLY, ApprovalsRequired: 1, Nodes: []string{"a", "b", "c"},
		Review: &deployv1.Review{Rollout: "a canary of 1, then 2 nodes at a time"},
	}
	testkit.Contains(t, offerApproval(p, time.Now()).Effect, "3 nodes: a canary of 1, then 2 nodes at a time.")
}
