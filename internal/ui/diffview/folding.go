package diffview

import (
	"fmt"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/base/text"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

const (
	// phoneColumns is about how much of a line a phone shows in one row.
	phoneColumns = 36
	// Diffs that need up to smallRows in all are open. Of more, those are open that fit in previewRows.
	smallRows, previewRows = 150, 40
	// Of a large change, mostHeadings diffs have their heading in sight. The rest are folded as one.
	mostHeadings = 15
)

// Diff is the diff of a file or of a task, as a page shows it.
type Diff struct {
	Hunks
	// One of File and Task is set.
	File *deployv1.FileChange
	Task *deployv1.TaskText
	// Anchor is unique on a page, also among the members of a train.
	Anchor string
	Open   bool
	// inRest is set if even its heading is folded away.
	inRest bool
	// ProposalID is empty in a plan, which has no pages behind what is cut.
	ProposalID string
}

// List is the diffs of one card.
type List []*Diff

// Card is the tasks' texts under one heading.
type Card struct {
	Title string
	Diffs List
}

// Diffs are all of a review's, or those of a page that follows it.
type Diffs struct {
	Files List
	Texts []Card
}

// Show leaves every diff open.
func Show(p *deployv1.Proposal, files []*deployv1.FileChange, texts []*deployv1.TaskText) (all Diffs) {
	var number int
	show := func(hunks string, file *deployv1.FileChange, task *deployv1.TaskText) *Diff {
		number++
		d := parse(hunks)
		markChanges(d.Lines)
		return &Diff{
			Hunks: d, File: file, Task: task, Open: len(d.Lines) > 0, ProposalID: p.GetId(),
			Anchor: fmt.Sprintf("diff-%s-%d", AnchorOf(p), number),
		}
	}
	for _, f := range files {
		all.Files = append(all.Files, show(f.GetDiff(), f, nil))
	}
	for _, section := range present.TextSections(texts) {
		card := Card{Title: section.Title}
		for _, t := range section.Texts {
			card.Diffs = append(card.Diffs, show(t.GetDiff(), nil, t))
		}
		all.Texts = append(all.Texts, card)
	}
	return all
}

// AnchorOf tells apart the reviews on one page. A plan has no ID, and a train has a project only once.
func AnchorOf(p *deployv1.Proposal) string {
	if p.GetId() == "" {
		return p.GetProject()
	}
	return p.GetId()
}

// Fold keeps a large change to a few screens. Files and tasks fold apart, so that many files hide no command.
func (s Diffs) Fold() {
	s.Files.fold()
	s.allTexts().fold()
}

func (s Diffs) allTexts() (all List) {
	for _, card := range s.Texts {
		all = append(all, card.Diffs...)
	}
	return all
}

// Folded words what is out of sight until the reader opens it. It is empty if nothing is.
func (s Diffs) Folded() string {
	var parts []string
	if n := s.Files.Folded(); n > 0 {
		parts = append(parts, fmt.Sprintf("%d of %s", n, text.Count(len(s.Files), "file")))
	}
	if texts := s.allTexts(); texts.Folded() > 0 {
		parts = append(parts, fmt.Sprintf("%d of %s", texts.Folded(), text.Count(len(texts), "task text")))
	}
	return strings.Join(parts, " and ")
}

func (l List) fold() {
	var total int
	for _, d := range l {
		total += 1 + d.rows()
	}
	if total <= smallRows {
		return
	}
	room := previewRows
	for i, d := range l {
		d.inRest = i >= mostHeadings
		if d.Open = d.Open && !d.inRest && d.rows() <= room; d.Open {
			room -= d.rows()
		}
	}
}

// rows is about how many a phone needs for the diff.
func (d Hunks) rows() (n int) {
	for _, l := range d.Lines {
		n += 1 + len(l.Text)/phoneColumns
	}
	return n
}

// InSight are the diffs whose headings show.
func (l List) InSight() List {
	if i := slices.IndexFunc(l, func(d *Diff) bool { return d.inRest }); i >= 0 {
		return l[:i]
	}
	return l
}

// Rest are the diffs that are folded as one.
func (l List) Rest() List { return l[len(l.InSight()):] }

// Folded counts the diffs that have something out of sight.
func (l List) Folded() int {
	n := len(l.Rest())
	for _, d := range l.InSight() {
		if !d.Open && len(d.Lines) > 0 {
			n++
		}
	}
	return n
}

// Total counts the lines that are added and removed in all.
func (l List) Total() (sum Hunks) {
	for _, d := range l {
		sum.Added, sum.Removed = sum.Added+d.Added, sum.Removed+d.Removed
	}
	return sum
}
