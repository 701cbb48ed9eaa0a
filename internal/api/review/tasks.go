package review

import (
	"cmp"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/host/task"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/release"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

const (
	// maxTaskText bounds all that is drawn of the tasks, on all pages.
	maxTaskText = 64 << 20
	// plainForms forms of one text are shown as they are. More are made shorter where they can be.
	plainForms = 5
	nodeName   = "${{ node.name }}"
)

// Tasks collects what steps will do, and groups the nodes on which that reads the same. The zero value is ready to use.
type Tasks struct {
	order  []*stepTexts
	byStep map[stepKey]*stepTexts
	// nodes has those that were added, by whether they are stopped.
	nodes map[bool]map[string]bool
	size  int
}

// StepChange is a step that will run on a node.
type StepChange struct {
	Node string
	// Stop is set if the app is being stopped there.
	Stop bool
	// Runbook is set if the step is one of that runbook's.
	Runbook string
	App     *task.App
	Step    *task.Step
	// Had is the hash of the step as the node has it, if it has. Earlier is where to look for that step.
	Had     digest.Digest
	Earlier func(key string) (EarlierStep, bool)
	// Installed is the release that the node has, and is empty if it has none.
	Installed release.Release
}

type stepKey struct {
	stop         bool
	runbook, key string
}

// stepTexts has the forms that one step takes.
type stepTexts struct {
	stepKey
	params, written forms
	// known has the groups of each transition, so that equal nodes cost no more drawing.
	known map[transition][]*deployv1.TaskText
}

// transition is a step's hashes before and after, on a node that has a release or has none.
type transition struct {
	had, has   digest.Digest
	hasRelease bool
}

// forms are the groups of nodes for a step's parameters, or for the text that it writes.
type forms struct {
	groups []*deployv1.TaskText
	// byDiff goes by a diff's hash, and byPattern by its hash with the node's name taken out.
	byDiff, byPattern map[digest.Digest]*deployv1.TaskText
	// model is the whole text of the first group, if its diff shows most of that.
	model string
}

// Add leaves out a step that is as the node has it, unless it runs code.
func (t *Tasks) Add(c StepChange) error {
	texts := t.textsOf(c)
	if !c.Step.Runs() || (c.Had == c.Step.Hash && !c.Step.RunsCode()) {
		return nil
	}
	hashes := transition{c.Had, c.Step.Hash, len(c.Installed.Files) > 0}
	if groups, known := texts.known[hashes]; known {
		for _, g := range groups {
			g.Nodes = append(g.Nodes, c.Node)
		}
		return nil
	}
	is := c.App.Describe(c.Step)
	was, wasIn, note := c.before(is)
	var groups []*deployv1.TaskText
	shared := true
	add := func(to *forms, writes, whole, diff string) {
		g := &deployv1.TaskText{
			Key: c.Step.Key, Kind: string(c.Step.Kind), Stop: c.Stop, Runbook: c.Runbook, Writes: text.Line(writes), Note: note,
			Nodes: []string{c.Node}, Diff: diff,
		}
		joined, exact, grown := to.add(g, whole)
		groups, shared, t.size = append(groups, joined), shared && exact, t.size+grown
	}
	if is.Params != "" && (is.Params != was.Params || c.Step.RunsCode()) {
		add(&texts.params, "", is.Params, wholeDiff(was.Params, is.Params))
	}
	if is.Writes != was.Writes {
		was.Text = "" // it is another file
	}
	// An edit to the same source is among the changed files. The choice of another source is not.
	if is.Source != "" && is.Source != was.Source {
		if was.Params == "" {
			is.Files = alreadyIn(c.Installed, is.Files)
		}
		diff, err := sourceDiff(wasIn, c.App.Files, was, is)
		if err != nil {
			return err
		}
		if diff != "" {
			add(&texts.written, cmp.Or(is.Writes, is.Source), diff, diff)
		}
	} else if is.Text != was.Text {
		add(&texts.written, is.Writes, is.Text, textDiff(was.Text, is.Text))
	}
	if shared {
		texts.known[hashes] = groups
	}
	if t.size > maxTaskText {
		return fault.New(fault.InvalidApp, "what the tasks change comes to more than %d MiB of text, which is too much to review", maxTaskText>>20).
			WithHint("Deploy to fewer nodes at once, or copy large files with source in place of template.")
	}
	return nil
}

// before returns what the step is to be compared with, and the release of that.
func (c StepChange) before(is task.Description) (was task.Description, wasIn release.Tree, note string) {
	if c.Stop && c.Step.Phase() == plan.Undrain {
		return was, wasIn, "only if the stop is canceled"
	}
	switch c.Had {
	case "":
		return was, wasIn, ""
	case c.Step.Hash:
		return is, wasIn, ""
	}
	// The earlier step is expanded with today's facts. Unless it has the hash that the node recorded, a change of facts
	// could be on both sides of the diff, and so go unseen.
	if earlier, found := c.Earlier(c.Step.Key); found && earlier.Hash == c.Had {
		return earlier.app.Describe(earlier.Step), earlier.app.Files, ""
	}
	return was, wasIn, "shown whole: the node's facts have changed, or it last ran another revision"
}

func (t *Tasks) textsOf(c StepChange) *stepTexts {
	if t.byStep == nil {
		t.byStep, t.nodes = map[stepKey]*stepTexts{}, map[bool]map[string]bool{false: {}, true: {}}
	}
	t.nodes[c.Stop][c.Node] = true
	key := stepKey{c.Stop, c.Runbook, c.Step.Key}
	if t.byStep[key] == nil {
		t.byStep[key] = &stepTexts{stepKey: key, known: map[transition][]*deployv1.TaskText{}}
		t.order = append(t.order, t.byStep[key])
	}
	return t.byStep[key]
}

// add takes a group of one node, and returns the group that the node is now in, and by how many bytes all have grown.
// exact says that any node with the same text may join that group.
func (f *forms) add(g *deployv1.TaskText, whole string) (joined *deployv1.TaskText, exact bool, grown int) {
	if f.groups == nil {
		f.byDiff, f.byPattern = map[digest.Digest]*deployv1.TaskText{}, map[digest.Digest]*deployv1.TaskText{}
		if 2*len(g.GetDiff()) > len(whole) {
			f.model = whole
		}
	}
	node, shown := g.GetNodes()[0], g.GetWrites()+"\n"+g.GetNote()+"\n"+g.GetDiff()
	index, hash := f.byDiff, digest.Of([]byte(shown))
	exact = index[hash] != nil || len(f.groups) < plainForms || !strings.Contains(shown, node) || strings.Contains(shown, nodeName)
	if !exact {
		index, hash = f.byPattern, digest.Of([]byte(strings.ReplaceAll(shown, node, nodeName)))
	}
	if joined = index[hash]; joined != nil {
		if !exact && len(joined.GetNodes()) == 1 {
			grown = len(g.GetDiff())
			joined.Diff, joined.Writes = strings.ReplaceAll(g.GetDiff(), node, nodeName), strings.ReplaceAll(g.GetWrites(), node, nodeName)
			joined.Note = g.GetNote()
		}
		joined.Nodes = append(joined.Nodes, node)
		return joined, exact, grown
	}
	if len(f.groups) >= plainForms && f.model != "" {
		f.shorten(g, whole)
	}
	index[hash], f.groups = g, append(f.groups, g)
	return g, exact, len(g.GetDiff())
}

// shorten shows a long text by how it differs from the first group's.
func (f *forms) shorten(g *deployv1.TaskText, whole string) {
	if diff := textDiff(f.model, whole); 2*len(diff) < len(g.GetDiff()) {
		g.Diff, g.Note = diff, "against what "+f.groups[0].GetNodes()[0]+" gets"
	}
}

// These bound the tasks on the first page.
const maxListed, maxListedForms, fewNodes = 2000, 10, 8

// Split returns the first page, and the rest of each text that is cut there or has no room. unlisted counts the latter.
func (t *Tasks) Split() (first, overflow []*deployv1.TaskText, unlisted int32) {
	spent := 0
	// A runbook may be new only on a later node, and its texts still go together, after the app's own.
	slices.SortStableFunc(t.order, func(a, b *stepTexts) int { return cmp.Compare(a.runbook, b.runbook) })
	for _, step := range t.order {
		for _, f := range []forms{step.params, step.written} {
			slices.SortStableFunc(f.groups, func(a, b *deployv1.TaskText) int { return cmp.Compare(len(b.GetNodes()), len(a.GetNodes())) })
			for i, g := range f.groups {
				if g.NodeCount = int32(len(g.GetNodes())); len(g.GetNodes()) == len(t.nodes[step.stop]) {
					g.Nodes = g.GetNodes()[:min(len(g.GetNodes()), fewNodes)]
				}
				if i >= maxListedForms || len(first) == maxListed {
					overflow, unlisted = append(overflow, g), unlisted+1
					continue
				}
				head := beginningOf(g, shareAfter(spent))
				if first, spent = append(first, head), spent+sizeOf(head); head.GetCut() {
					overflow = append(overflow, withDiff(g, g.GetDiff()[len(head.GetDiff()):]))
				}
			}
		}
	}
	return first, overflow, unlisted
}

func beginningOf(g *deployv1.TaskText, limit int) *deployv1.TaskText {
	diff, rest := cutLines(g.GetDiff(), limit)
	head := withDiff(g, diff)
	if head.Cut = rest != ""; sizeOf(head) > limit && len(g.GetNodes()) > fewNodes {
		head.Nodes, head.Cut = g.GetNodes()[:fewNodes], true
	}
	return head
}

func withDiff(g *deployv1.TaskText, diff string) *deployv1.TaskText {
	return &deployv1.TaskText{
		Key: g.GetKey(), Kind: g.GetKind(), Stop: g.GetStop(), Runbook: g.GetRunbook(), Writes: g.GetWrites(), Note: g.GetNote(),
		Nodes: g.GetNodes(), NodeCount: g.GetNodeCount(), Diff: diff,
	}
}

func sizeOf(g *deployv1.TaskText) int {
	size := len(g.GetKey()) + len(g.GetWrites()) + len(g.GetDiff())
	for _, node := range g.GetNodes() {
		size += len(node)
	}
	return size
}
