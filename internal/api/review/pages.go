package review

import (
	"errors"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/model/release"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

const pageSize = 256 << 10

// Rest is what the pages after the first are drawn from.
// Diffs of files are drawn on demand, since files are kept under their hashes. The text of tasks is stored, since it
// depends on the nodes' facts at Prepare.
type Rest struct {
	// Tasks is the overflow of Tasks.Split.
	Tasks []*deployv1.TaskText
	// Files is what Files made of Before and After.
	Files         []*deployv1.FileChange
	Before, After release.Tree
}

// Pages sends one page, or all of them if that is 0. They contain the rest of each diff that is cut on the first page.
// Given a path, they contain only the diff of that file, all of it, and start at 1.
func (r Rest) Pages(page int32, path string, send func(*deployv1.ReadDiffResponse) error) error {
	p := pager{wanted: page, send: send, page: &deployv1.ReadDiffResponse{Page: 2}}
	if path != "" {
		p.page.Page, r.Tasks = 1, nil
	}
	if page != 0 && page < p.page.GetPage() {
		return fault.New(fault.InvalidArgument, "these pages start at %d", p.page.GetPage())
	}
	if err := r.fill(&p, path); errors.Is(err, errSent) {
		return nil
	} else if err != nil {
		return err
	}
	switch last := p.page.GetPage(); {
	case p.size == 0 && path != "":
		return fault.New(fault.NotFound, "%.200q is not among the changed files", path).WithHint("Give its path from the repository's root.")
	case p.size == 0 && page == 0:
		return nil
	case p.size == 0:
		return fault.New(fault.NotFound, "there is no page %d: nothing is cut from the first", page)
	case page > last:
		return fault.New(fault.NotFound, "there is no page %d: the last is %d", page, last)
	}
	return send(p.page)
}

func (r Rest) fill(p *pager, path string) error {
	for _, t := range r.Tasks {
		if err := p.addTask(t); err != nil {
			return err
		}
	}
	// The bytes of binary files come last, where they bury no text.
	for _, binary := range []bool{false, true} {
		for _, f := range r.Files {
			var err error
			switch {
			case f.GetBinary() != binary:
			case f.GetPath() == path:
				err = r.addFile(p, f, "")
			case f.GetCut() && path == "":
				err = r.addFile(p, f, f.GetDiff())
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// addFile leaves out the hunks that are whole in shown.
func (r Rest) addFile(p *pager, f *deployv1.FileChange, shown string) error {
	c := release.Change{Path: f.GetPath()}
	c.Before, _ = r.Before.Lookup(c.Path)
	c.After, _ = r.After.Lookup(c.Path)
	both, err := openBoth(r.Before, r.After, c)
	if err != nil {
		return err
	}
	defer both.close()
	if err := p.addHunk(f, ""); err != nil || both.subject.encrypted {
		return err
	}
	for hunk, err := range hunks(both.was, both.is) {
		if err != nil {
			return err
		}
		var seen bool
		if shown, seen = strings.CutPrefix(shown, hunk); seen {
			continue
		}
		shown = ""
		if err := p.addHunk(f, hunk); err != nil {
			return err
		}
	}
	return nil
}

// errSent ends the drawing once the one page that was wanted is done.
var errSent = errors.New("the page has been sent")

type pager struct {
	wanted int32
	send   func(*deployv1.ReadDiffResponse) error
	page   *deployv1.ReadDiffResponse
	size   int
}

// makeRoom turns the page if it is full.
func (p *pager) makeRoom() error {
	if p.size < pageSize {
		return nil
	}
	full := p.page
	full.More, p.page, p.size = true, &deployv1.ReadDiffResponse{Page: full.GetPage() + 1}, 0
	if p.wanted != 0 && p.wanted != full.GetPage() {
		return nil
	}
	if err := p.send(full); err != nil || p.wanted == 0 {
		return err
	}
	return errSent
}

func (p *pager) addTask(t *deployv1.TaskText) error {
	for rest, first := t.GetDiff(), true; first || rest != ""; first = false {
		if err := p.makeRoom(); err != nil {
			return err
		}
		var head string
		// There is always room for the longest line, with all its bytes escaped.
		head, rest = cutLines(rest, pageSize-p.size+5*maxLine)
		part := withDiff(t, head)
		p.page.TaskTexts, p.size = append(p.page.TaskTexts, part), p.size+sizeOf(part)
	}
	return nil
}

func (p *pager) addHunk(f *deployv1.FileChange, hunk string) error {
	if err := p.makeRoom(); err != nil {
		return err
	}
	if n := len(p.page.GetFiles()); n == 0 || p.page.GetFiles()[n-1].GetPath() != f.GetPath() {
		p.page.Files = append(p.page.Files, &deployv1.FileChange{Path: f.GetPath(), Edit: f.GetEdit(), Note: f.GetNote()})
		p.size += len(f.GetPath())
	}
	p.page.Files[len(p.page.GetFiles())-1].Diff += hunk
	p.size += len(hunk)
	return nil
}
