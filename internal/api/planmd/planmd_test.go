package planmd

import (
	"fmt"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

const console = "https://deploy.example.com"

// outcomeWith has each of the names in every place that is shown, and private in every place that must not be.
func outcomeWith(private string, names ...string) Outcome {
	r := &deployv1.Review{
		Repository: private, SinceCommit: "fedcba9876543210", SinceVersion: names[0] + "0", Placement: private,
		Warnings: []string{private, private}, Literals: []string{private}, Authors: []string{private},
		Commits:     []*deployv1.Commit{{Subject: private, Author: private}},
		TaskTexts:   []*deployv1.TaskText{{Key: private, Writes: private, Diff: private}},
		Unsupported: []*deployv1.Unsupported{{Nodes: names, Violations: []string{private}}},
		Files:       []*deployv1.FileChange{{Path: "lib/" + private, Edit: deployv1.Edit_EDIT_ADDED}},
		NodesAdded:  names, NodesKept: names, NodesRemoved: names, FreshData: names,
	}
	task := &deployv1.TaskChange{Key: private, Summary: private, Comparison: deployv1.Comparison_COMPARISON_CHANGED}
	r.TaskDiffs = []*deployv1.TaskDiff{{Tasks: []*deployv1.TaskChange{task}}, {Tasks: []*deployv1.TaskChange{task}}}
	for i, name := range names {
		edit := shownEdits[i%len(shownEdits)]
		r.Files = append(r.Files, &deployv1.FileChange{Path: name, Edit: edit, Diff: private, Note: private})
		r.Vars = append(r.Vars, &deployv1.VarChange{Name: name, Edit: edit, Before: private, After: private})
		r.Secrets = append(r.Secrets, &deployv1.SecretChange{Name: name, Edit: edit, Source: private})
		r.Services = append(r.Services, &deployv1.ServiceChange{Name: name, Edit: edit, Image: private, Unresolved: true})
	}
	intent := &deployv1.ReconcileIntent{
		Project: names[0], Ref: names[0], Version: names[0], Vars: map[string]string{"word": private},
	}
	return Outcome{Intent: intent, Plan: &deployv1.Plan{
		Intent: intent, Commit: "0123456789abcdef", Standing: deployv1.Standing_STANDING_DEPLOYABLE, Review: r,
		Version: names[0], Artifacts: []*deployv1.Artifact{{Name: private}},
		Paths: []string{private}, BorrowedFiles: []string{"lib/" + private},
	}}
}

func TestAPlanIsNamesCountsAndALink(t *testing.T) {
	testkit.Equal(t, "the Markdown", Render(console+"/", outcomeWith("PRIVATE", "a")), strings.ReplaceAll(`### Plan for 'a'

Commit '0123456789', compared with 'fedcba9876', which runs now.

- **Version:** 'a', in place of 'a0'
- **Nodes:** 1 added ('a'); 1 kept ('a'); 1 removed ('a')
- **Services:** 1 added ('a')
- **Images and downloads:** 1
- **Services whose images are not resolved:** 'a'
- **Empty storage allowed:** 'a'
- **Files:** 1 added ('a'); 1 in actions and submodules
- **Vars:** 1 added ('a')
- **Secrets:** 1 added ('a')
- **Tasks:** 1 changed
- **To read in the console:** 2 warnings; 1 node that would refuse the run

[See the full plan](https://deploy.example.com/projects/a/plan?commit=0123456789abcdef&org=default&ref=a&version=a)`+
		` in the console, which needs the requester role.`+
		" The link leaves out the vars, tags and other overrides that this plan was given.\n", "'", "`"))
}

func TestNoExpressionOfAPullRequestSelectsAName(t *testing.T) {
	refused, proposed := outcomeWith("PRIVATE", "a", "b", "c"), outcomeWith("PRIVATE", "a", "b", "c")
	refused.Plan.Standing, proposed.OfPullRequest = deployv1.Standing_STANDING_REF_NOT_ALLOWED, true
	for _, o := range []Outcome{refused, proposed} {
		r := o.Plan.GetReview()
		r.Path, r.VersionCarried, r.Vars[2].Nodes = "a", true, []string{"a"}
		r.Imports = []*deployv1.ImportChange{{Path: "a", Edit: deployv1.Edit_EDIT_CHANGED, Changed: []string{"b", "c"}}}
		testkit.Contains(t, Render("", o), strings.ReplaceAll(`

- **Nodes:** 3 added; 3 kept; 3 removed
- **Services:** 1 added; 1 changed; 1 removed
- **Images and downloads:** 1
- **Services whose images are not resolved:** 3
- **Empty storage allowed:** 3
- **Files:** 1 added (~a~); 2 outside the app's folder; 1 in actions and submodules
- **Vars:** 1 added (~a~); 1 changed (~b~); 1 set on nodes
- **Secrets:** 1 added (~a~); 1 changed; 1 removed (~c~)
- **Imported files:** 1 changed
- **Imported variables:** 2 changed
- **Tasks:** 1 changed
`, "~", "`"))
	}
	testkit.Contains(t, Render("", refused),
		"\n\n**This ref cannot be deployed: its commit is on none of the refs that the project allows.**\n\n")
}

func TestAFailureIsToldByItsReason(t *testing.T) {
	failed := Outcome{Intent: &deployv1.ReconcileIntent{Org: "pay", Project: "shop", From: "staging"}, Failure: fault.InvalidApp}
	const told = "### Plan for `shop`\n\n**There is no plan:** `invalid_app`.\n"
	testkit.Equal(t, "with no console", Render("", failed), told)
	testkit.Contains(t, Render(console, failed), told, "[See why]("+console+"/projects/shop/plan?from=staging&org=pay)")
}

func TestTheMarkdownIsBounded(t *testing.T) {
	names := make([]string, 3000)
	for i := range names {
		names[i] = fmt.Sprint(i, strings.Repeat("🙂", 1000))
	}
	markdown := Render(console, outcomeWith("PRIVATE", names...))
	testkit.Contains(t, markdown, "3000 added", "and 2990 more", "…`")
	testkit.Equal(t, fmt.Sprint(len(markdown), " bytes are less than 32 KiB"), len(markdown) < 32<<10, true)
}
