package cli

import (
	"strings"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

const maxNodeVars = 30

var editMarks = map[deployv1.Edit]span{
	deployv1.Edit_EDIT_ADDED:     good.of("+"),
	deployv1.Edit_EDIT_CHANGED:   caution.of("~"),
	deployv1.Edit_EDIT_REMOVED:   bad.of("-"),
	deployv1.Edit_EDIT_UNCHANGED: faint.of("="),
}

func (p *printer) review(r *deployv1.Review, of *deployv1.Proposal) {
	p.commits(r)
	p.files(r, present.Baseline(of))
	p.vars(r.GetVars())
	p.secrets(r.GetSecrets())
	p.importChanges(r.GetImports())
	p.services(r.GetServices())
	p.peers(r.GetPeers())
	p.artifacts(wire.ReadArtifacts(of.GetArtifacts()))
	if of.GetKind() != deployv1.Kind_KIND_JOB {
		p.nodes(r)
	}
	switch {
	case r.GetNothingToDo():
		p.heading("Nothing to do")
		p.linef("  Every node is already as this revision asks, so no task will run.")
		p.linef("  To undo a change that was made by hand, prepare with --rerun.")
	case len(r.GetTasks()) > 0:
		p.heading("Tasks")
		p.tasks(r.GetTasks())
	default:
		p.taskDiffs(r.GetTaskDiffs(), of.GetAnyNode())
	}
	if len(r.GetPhases()) > 0 && !r.GetNothingToDo() {
		p.heading("Around them")
		p.tasks(r.GetPhases())
	}
	p.runbookChanges(r.GetRunbooks())
	p.leftOut(r.GetLeftOut())
	if !r.GetNothingToDo() {
		p.taskTexts(r.GetTaskTexts(), r.GetMoreTaskTexts(), present.TextNodes)
	}
	p.savedPlan(r.GetSavedPlan())
	p.unsupported(r.GetUnsupported())
	p.rankedWarnings(r)
}

func (p *printer) artifacts(artifacts revision.Artifacts) {
	var t table
	for _, a := range artifacts {
		t.add(faint.of(string(a.Kind)), normal.of(a.Name), said(present.ArtifactDigest(a)))
	}
	if t != nil {
		p.heading("Artifacts")
		p.table("  ", t)
	}
}

func (p *printer) commits(r *deployv1.Review) {
	if len(r.GetCommits()) == 0 {
		return
	}
	if since := r.GetSinceCommit(); since != "" {
		p.heading("Commits since %s", text.ShortCommit(since))
	} else {
		p.heading("Latest commits")
	}
	for _, c := range r.GetCommits() {
		p.line(accent.of("  "+text.ShortCommit(c.GetId())), normal.of(" "+c.GetSubject()), faint.of("  "+c.GetAuthor()))
	}
	if r.GetMoreCommits() {
		p.line(faint.of("  and earlier ones"))
	}
}

func (p *printer) files(r *deployv1.Review, baseline string) {
	switch {
	case r.GetSinceCommit() != "":
		p.heading("Files, %s", baseline)
		if len(r.GetFiles()) == 0 {
			p.line(faint.of("  no change"))
		}
	case len(r.GetFiles()) > 0:
		p.heading("Files (%s)", baseline)
	}
	p.fileChanges(r.GetFiles())
}

var diffTones = map[byte]tone{'+': good, '-': bad, '@': accent, '\\': faint}

func (p *printer) fileChanges(files []*deployv1.FileChange) {
	for _, f := range files {
		title := []span{normal.of("  "), editMarks[f.GetEdit()], strong.of(" " + f.GetPath())}
		if f.GetNote() != "" {
			title = append(title, caution.of(" ("+f.GetNote()+")"))
		}
		p.line(title...)
		p.diffLines(f.GetDiff(), f.GetCut())
	}
}

func (p *printer) diffLines(diff string, cut bool) {
	for line := range strings.Lines(diff) {
		p.line(normal.of("      "), diffTones[line[0]].of(strings.TrimSuffix(line, "\n")))
	}
	if cut {
		p.line(caution.of("    … cut here" + p.rest(": the pages that follow have the rest")))
	}
}

// savedPlan ends with the list of changes, where the engine's long text cannot scroll it away.
func (p *printer) savedPlan(plan *deployv1.SavedPlan) {
	if plan == nil {
		return
	}
	p.heading("Saved plan %s", digest.Digest(plan.GetDigest()).Short())
	for line := range strings.Lines(plan.GetDiff()) {
		p.line(normal.of(strings.TrimRight("  "+line, " \n")))
	}
	p.heading("It applies: %s", plan.GetSummary())
	for _, change := range plan.GetChanges() {
		p.line(normal.of("  "), said(present.PlanChange(change)))
	}
}

func (p *printer) vars(vars []*deployv1.VarChange) {
	if len(vars) == 0 {
		return
	}
	p.heading("Vars")
	perNode := 0
	for i, v := range vars {
		value, origin := present.Var(v)
		if origin != "" {
			origin = " (" + origin + ")"
		}
		if v.GetNodes() != nil {
			if perNode++; perNode > maxNodeVars {
				p.line(caution.f("  and %d more changes to the vars of single nodes, which -o json lists", len(vars)-i))
				return
			}
		}
		p.line(normal.of("  "), editMarks[v.GetEdit()], normal.f(" %s = %s", v.GetName(), value), faint.of(origin))
	}
}

func (p *printer) secrets(secrets []*deployv1.SecretChange) {
	if len(secrets) > 0 {
		p.heading("Secrets")
	}
	for _, s := range secrets {
		p.line(normal.of("  "), editMarks[s.GetEdit()], normal.of(" "+s.GetName()), faint.of(" (from "+s.GetSource()+")"))
	}
}

func (p *printer) runbookChanges(runbooks []*deployv1.RunbookChange) {
	if len(runbooks) > 0 {
		p.heading("Runbooks")
	}
	for _, c := range runbooks {
		p.line(normal.of("  "), editMarks[c.GetEdit()], strong.of(" "+c.GetName()+"  "), said(present.RunbookTerms(c)))
		if c.GetEdit() == deployv1.Edit_EDIT_REMOVED {
			continue
		}
		if c.GetDescription() != "" {
			p.line(faint.of("      " + strings.TrimSpace(c.GetDescription())))
		}
		for _, input := range c.GetInputs() {
			p.line(faint.of("      input  "), normal.of(input))
		}
		for _, t := range c.GetTasks() {
			p.line(faint.of("      task   "), normal.of(t.GetKey()+"  "+t.GetSummary()))
		}
	}
}

func (p *printer) services(services []*deployv1.ServiceChange) {
	if len(services) == 0 {
		return
	}
	p.heading("Services")
	var t table
	for _, s := range services {
		t.add(editMarks[s.GetEdit()], normal.of(s.GetName()), normal.of(present.Service(s)), normal.of(s.GetImage()), said(present.Pin(s)))
	}
	p.table("  ", t)
}

// signedServices leaves out the images, which a signer reads next.
func (p *printer) signedServices(services []*deployv1.ServiceChange) {
	if len(services) == 0 {
		return
	}
	p.heading("Services")
	var t table
	for _, s := range services {
		t.add(editMarks[s.GetEdit()], normal.of(s.GetName()), normal.of(present.Service(s)))
	}
	p.table("  ", t)
}

// nodes names every node that is added or removed. Only those that stay are abridged.
func (p *printer) nodes(r *deployv1.Review) {
	if len(r.GetNodesAdded())+len(r.GetNodesKept())+len(r.GetNodesRemoved()) > 0 {
		p.heading("Nodes")
	}
	for _, group := range []struct {
		edit        deployv1.Edit
		names, note string
	}{
		{deployv1.Edit_EDIT_ADDED, strings.Join(r.GetNodesAdded(), ", "), "added"},
		{deployv1.Edit_EDIT_UNCHANGED, text.List(r.GetNodesKept()), "kept"},
		{deployv1.Edit_EDIT_REMOVED, strings.Join(present.NodesStopped(r), ", "), "removed: the app is stopped there"},
		{deployv1.Edit_EDIT_REMOVED, strings.Join(r.GetNodesForgotten(), ", "), "forgotten: the app may still run there"},
	} {
		if group.names != "" {
			p.line(normal.of("  "), editMarks[group.edit], normal.of(" "+group.names), faint.of(" ("+group.note+")"))
		}
	}
}
