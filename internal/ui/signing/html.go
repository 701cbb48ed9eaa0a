package signing

import (
	_ "embed"
	"html/template"
	"strings"
	"sync"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/ui/diffview"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// Stylesheet goes with the HTML, which has no style and no script of its own.
//
//go:embed change.css
var Stylesheet string

//go:embed change.html
var templateText string

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"edit": wire.Word, "line": text.Line, "join": strings.Join, "count": text.Count[int], "groups": Groups,
		"service": present.Service, "runbookTerms": present.RunbookTerms, "importDetail": present.ImportDetail,
		"textNodes": present.TextNodes, "stopsNote": func() string { return StopsNote },
		"titled": func(title string, rows []Row) Group { return Group{Subject: title, Rows: rows} },
	}).Parse(templateText))
})

// render shows what would hide from a reader, such as a change of writing direction, as an escape.
// It does so to all of the HTML, so that no template can forget to.
func render[View any](name string, view View) (string, error) {
	var out strings.Builder
	if err := templates().ExecuteTemplate(&out, name, view); err != nil {
		return "", err
	}
	return text.Lines(out.String()), nil
}

type changeView struct {
	Change
	Sections Sections
	Diffs    diffview.Diffs
	// Cut names what is only on the later pages.
	Cut  string
	Next nextPage
}

// nextPage is a button that reads on. It has no Number if there is no such page.
type nextPage struct {
	ID     string
	Number int32
}

func (c Change) view() changeView {
	view := changeView{Change: c, Sections: c.Sections(), Cut: present.Cut(c.First)}
	view.Diffs = diffview.Show(c.Proposal, c.First.GetFiles(), c.First.GetTaskTexts())
	view.Diffs.Fold()
	if view.Cut != "" {
		view.Next = nextPage{c.Proposal.GetId(), 2}
	}
	return view
}

// HTML renders the change. The caller acts on two kinds of element, whose data-id is the proposal's ID:
//   - div.sign-here, at the end, is the place for the button that signs.
//   - button.read-on, if a diff is cut, is to be replaced with the PageHTML of its data-page when it is pressed.
func (c Change) HTML() (string, error) { return render("change", c.view()) }

type pageView struct {
	Number int32
	Diffs  diffview.Diffs
	Next   nextPage
}

// PageHTML fetches, checks and renders a page after the first. It ends with the next button.read-on, if there is more.
func (c Change) PageHTML(number int32) (string, error) {
	view := pageView{Number: number}
	err := c.Rest.Pages(max(number, 1), "", func(page *deployv1.ReadDiffResponse) error {
		if view.Diffs = diffview.Show(c.Proposal, page.GetFiles(), page.GetTaskTexts()); page.GetMore() {
			view.Next = nextPage{c.Proposal.GetId(), number + 1}
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	return render("page", view)
}

type trainView struct {
	Digest  string
	Stages  int
	Members []memberView
}

// memberView has either a change, or why the caller does not sign the member.
type memberView struct {
	Stage  int32
	Change *changeView
	// Name is the server's word, and is empty if the caller may not see the member.
	Name, WhyNot string
}

// HTML renders the train's stages, and then each of the changes that Draw returned as Change.HTML does.
func (d TrainDraft) HTML(changes map[string]Change) (string, error) {
	view := trainView{Digest: d.Train.GetDigest(), Stages: len(d.Train.GetStages())}
	for _, m := range present.Members(d.Train) {
		member := memberView{Stage: m.GetStage(), Name: m.GetProject(), WhyNot: d.LeftOut[m.GetId()]}
		if c, isDrawn := changes[m.GetId()]; isDrawn {
			member.Change = new(c.view())
		}
		view.Members = append(view.Members, member)
	}
	return render("train", view)
}
