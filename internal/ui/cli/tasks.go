package cli

import (
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/text"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// maxGroups is how many groups of nodes are printed. JSON has them all.
const maxGroups = 10

var comparisonTones = map[deployv1.Comparison]tone{
	deployv1.Comparison_COMPARISON_NEW: good, deployv1.Comparison_COMPARISON_CHANGED: caution, deployv1.Comparison_COMPARISON_REMOVED: bad,
	deployv1.Comparison_COMPARISON_UNCHANGED: faint, deployv1.Comparison_COMPARISON_STATUS_ONLY: accent,
}

// groups prints a table for each of the largest groups of nodes.
func groups[G interface{ GetNodes() []string }](p *printer, title string, all []G, rows func(G) table) {
	for _, g := range all[:min(len(all), maxGroups)] {
		p.heading("%s on %s", title, present.NodeGroup(g.GetNodes()))
		p.table("  ", rows(g))
	}
	var rest []string
	for _, g := range all[min(len(all), maxGroups):] {
		rest = append(rest, g.GetNodes()...)
	}
	if slices.Sort(rest); rest != nil {
		p.heading("%s differ again on %s", title, present.NodeGroup(rest))
		p.line(faint.of("  -o json lists them"))
	}
}

func (p *printer) taskDiffs(diffs []*deployv1.TaskDiff, oneOfThem bool) {
	title := "Tasks"
	if oneOfThem {
		title = "Tasks, for one node in all,"
	}
	groups(p, title, diffs, func(diff *deployv1.TaskDiff) (t table) {
		for _, c := range diff.GetTasks() {
			word := strings.ToUpper(strings.ReplaceAll(wire.Word(c.GetComparison()), "_", "-"))
			about := c.GetSummary()
			if c.GetNote() != "" {
				about = strings.TrimSpace(about + " (" + c.GetNote() + ")")
			}
			t.add(comparisonTones[c.GetComparison()].of(word), normal.of(c.GetKey()), faint.of(c.GetKind()), normal.of(about))
			for _, e := range c.GetExceptions() {
				t.add(span{}, span{}, span{}, caution.f("%s (on %s)", e.GetSummary(), present.NodeGroup(e.GetNodes())))
			}
			if more := c.GetMoreExceptions(); more > 0 {
				t.add(span{}, span{}, span{}, caution.f("and %s on other nodes", text.Count(more, "more form")))
			}
		}
		return t
	})
}

func (p *printer) unsupported(all []*deployv1.Unsupported) {
	groups(p, "The run will be refused", all, func(u *deployv1.Unsupported) (t table) {
		for _, violation := range u.GetViolations() {
			t.add(bad.of("! " + violation))
		}
		return t
	})
}

func (p *printer) reports(reports []*deployv1.TaskReport) {
	groups(p, "Results", reports, func(report *deployv1.TaskReport) (t table) {
		for _, r := range report.GetTasks() {
			t.add(said(present.Result(r)), normal.of(r.GetKey()), normal.of(r.GetDetail()))
			for _, part := range r.GetParts() {
				t.add(said(present.Result(part)), normal.of("  "+part.GetName()), normal.of(part.GetDetail()))
			}
			if more := r.GetMoreParts(); more > 0 {
				t.add(span{}, faint.f("  and %s, in the log", text.Count(more, "more task")), span{})
			}
		}
		return t
	})
}

func (p *printer) tasks(tasks []*deployv1.PlannedTask) {
	var t table
	for _, task := range tasks {
		t.add(normal.of(task.GetKey()), faint.of(task.GetKind()), normal.of(task.GetSummary()))
	}
	p.table("  ", t)
}

// taskTexts prints commands and rendered files. where words the nodes of each.
func (p *printer) taskTexts(texts []*deployv1.TaskText, unlisted int32, where func(*deployv1.TaskText) string) {
	for _, section := range present.TextSections(texts) {
		p.heading("%s", section.Title)
		for _, t := range section.Texts {
			title := []span{strong.of("  " + t.GetKey()), faint.of(" (" + t.GetKind() + ")")}
			if t.GetWrites() != "" {
				title[1] = normal.of(" writes " + t.GetWrites())
			}
			if title = append(title, faint.of(" on "+where(t))); t.GetNote() != "" {
				title = append(title, caution.of(" ("+t.GetNote()+")"))
			}
			p.line(title...)
			p.diffLines(t.GetDiff(), t.GetCut())
		}
	}
	if unlisted > 0 {
		p.line(caution.f("  … and %d more%s", unlisted, p.rest(", on the pages that follow")))
	}
}

func (p *printer) leftOut(tasks []*deployv1.PlannedTask) {
	if len(tasks) > 0 {
		p.heading("Left out by tags")
		p.tasks(tasks)
	}
}
