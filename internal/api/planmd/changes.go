package planmd

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/release"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func headline(p *deployv1.Plan) string {
	line := "Commit " + name(text.ShortCommit(p.GetCommit()))
	if since := p.GetReview().GetSinceCommit(); since != "" {
		line += ", compared with " + name(text.ShortCommit(since)) + ", which runs now."
	} else {
		line += ". Nothing runs now."
	}
	if p.GetReview().GetNothingToDo() {
		line += " Every node already runs this."
	}
	if standing := present.Standing(p); standing != "" {
		line += "\n\n**" + standing + "**"
	}
	return line
}

// changes is a list with a line for each sort of thing that changes.
func changes(p *deployv1.Plan, trusted bool) string {
	r := p.GetReview()
	var lines []string
	add := func(label string, parts ...string) {
		if parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" }); len(parts) > 0 {
			lines = append(lines, "- **"+label+":** "+strings.Join(parts, "; "))
		}
	}
	// These two word the names that an expression can select.
	selected, list := tallied, tally
	if trusted {
		selected, list = named, names
	}
	// A version that was not given is kept only if the images and downloads are.
	if trusted || !r.GetVersionCarried() {
		add("Version", version(p))
	}
	// An app that turns out to be stateful stays on its nodes.
	add("Nodes", selected("added", r.GetNodesAdded()), selected("kept", r.GetNodesKept()),
		selected("removed", r.GetNodesRemoved()))
	// Profiles can also remove or change any choice of the services that run now.
	add("Services", edits(r.GetServices(), (*deployv1.ServiceChange).GetName, selected)...)
	add("Downtime", downtime(r, selected)...)
	if n := len(p.GetArtifacts()); n > 0 {
		add("Images and downloads", strconv.Itoa(n))
	}
	add("Services whose images are not resolved", list(unresolved(r)))
	add("Empty storage allowed", list(r.GetFreshData()))
	add("Files", files(p, trusted)...)
	add("Vars", vars(r, trusted)...)
	add("Secrets", secrets(r, selected)...)
	// A Compose file can use any choice of the imported files.
	add("Imported files", edits(r.GetImports(), (*deployv1.ImportChange).GetPath, selected)...)
	add("Imported variables", importedVariables(r, selected)...)
	add("Groups of peers", edits(r.GetPeers(), (*deployv1.PeerGroupChange).GetName, selected)...)
	add("Tasks", tasks(r)...)
	// A var can change any choice of the runbooks.
	add("Runbooks", edits(r.GetRunbooks(), (*deployv1.RunbookChange).GetName, selected)...)
	warnings := present.WarningsOf(r)
	add("To read in the console", warnings.CountNew(), refusing(r), warnings.CountApprovedBefore())
	return strings.Join(lines, "\n")
}

var shownEdits = []deployv1.Edit{deployv1.Edit_EDIT_ADDED, deployv1.Edit_EDIT_CHANGED, deployv1.Edit_EDIT_REMOVED}

type edited interface{ GetEdit() deployv1.Edit }

// wording tells of the things that change in one way. It returns nothing if there are none.
type wording func(how string, given []string) string

func edits[T edited](items []T, nameOf func(T) string, word wording) (parts []string) {
	for _, edit := range shownEdits {
		var found []string
		for _, item := range items {
			if item.GetEdit() == edit {
				found = append(found, nameOf(item))
			}
		}
		// A var is listed once for each group of nodes.
		slices.Sort(found)
		parts = append(parts, word(wire.Word(edit), slices.Compact(found)))
	}
	return parts
}

func downtime(r *deployv1.Review, word wording) []string {
	var down, unsure, up []string
	for _, s := range r.GetServices() {
		switch s.GetDowntime() {
		case deployv1.Downtime_DOWNTIME_UNSPECIFIED:
		case deployv1.Downtime_DOWNTIME_NONE:
			up = append(up, s.GetName())
		case deployv1.Downtime_DOWNTIME_IF_NETWORK_CHANGED, deployv1.Downtime_DOWNTIME_UP_TO_PROXY,
			deployv1.Downtime_DOWNTIME_IF_NOT_READY, deployv1.Downtime_DOWNTIME_FIRST_UPDATE:
			unsure = append(unsure, s.GetName())
		default:
			down = append(down, s.GetName())
		}
	}
	return []string{word("down while recreated", down), word("may lose requests", unsure), word("staying up", up)}
}

func named(how string, given []string) string {
	if len(given) == 0 {
		return ""
	}
	return fmt.Sprintf("%d %s (%s)", len(given), how, names(given))
}

func tallied(how string, given []string) string {
	if len(given) == 0 {
		return ""
	}
	return fmt.Sprintf("%d %s", len(given), how)
}

func tally(given []string) string {
	if len(given) == 0 {
		return ""
	}
	return strconv.Itoa(len(given))
}

// vars counts those of single nodes wherever the nodes are counted, since they come and go with them.
func vars(r *deployv1.Review, trusted bool) []string {
	var shown []*deployv1.VarChange
	var ofNodes []string
	for _, v := range r.GetVars() {
		if trusted || len(v.GetNodes()) == 0 {
			shown = append(shown, v)
			continue
		}
		ofNodes = append(ofNodes, v.GetName())
	}
	slices.Sort(ofNodes)
	return append(edits(shown, (*deployv1.VarChange).GetName, named), tallied("set on nodes", slices.Compact(ofNodes)))
}

// secrets tells the changed ones apart: a secret's name is plain text, but its source can be an expression.
func secrets(r *deployv1.Review, changed wording) []string {
	return edits(r.GetSecrets(), (*deployv1.SecretChange).GetName, func(how string, given []string) string {
		if how == wire.Word(deployv1.Edit_EDIT_CHANGED) {
			return changed(how, given)
		}
		return named(how, given)
	})
}

func importedVariables(r *deployv1.Review, word wording) []string {
	var added, changed, removed []string
	for _, c := range r.GetImports() {
		added, changed = append(added, c.GetAdded()...), append(changed, c.GetChanged()...)
		removed = append(removed, c.GetRemoved()...)
	}
	return []string{word("added", added), word("changed", changed), word("removed", removed)}
}

// files only counts those of other repositories, which the pull request's readers may have no right to list.
// The app's folder is in the release as a whole, but an expression can bring in or leave out any file beyond it.
func files(p *deployv1.Plan, trusted bool) []string {
	borrowed := map[string]bool{}
	for _, path := range p.GetBorrowedFiles() {
		borrowed[path] = true
	}
	var shown []*deployv1.FileChange
	var outside []string
	for _, f := range p.GetReview().GetFiles() {
		switch {
		case borrowed[f.GetPath()]:
		case trusted || release.Within(f.GetPath(), []string{p.GetReview().GetPath()}):
			shown = append(shown, f)
		default:
			outside = append(outside, f.GetPath())
		}
	}
	parts := append(edits(shown, (*deployv1.FileChange).GetPath, named), tallied("outside the app's folder", outside))
	if len(borrowed) > 0 {
		parts = append(parts, fmt.Sprintf("%d in actions and submodules", len(borrowed)))
	}
	return parts
}

func unresolved(r *deployv1.Review) (services []string) {
	for _, s := range r.GetServices() {
		if s.GetUnresolved() {
			services = append(services, s.GetName())
		}
	}
	return services
}

func refusing(r *deployv1.Review) string {
	nodes := map[string]bool{}
	for _, u := range r.GetUnsupported() {
		for _, node := range u.GetNodes() {
			nodes[node] = true
		}
	}
	if len(nodes) == 0 {
		return ""
	}
	return text.Count(len(nodes), "node") + " that would refuse the run"
}

// tasks counts each task once, however many groups of nodes have it.
func tasks(r *deployv1.Review) (parts []string) {
	keys := map[deployv1.Comparison]map[string]bool{}
	for _, diff := range r.GetTaskDiffs() {
		for _, t := range diff.GetTasks() {
			if keys[t.GetComparison()] == nil {
				keys[t.GetComparison()] = map[string]bool{}
			}
			keys[t.GetComparison()][t.GetKey()] = true
		}
	}
	for _, c := range []deployv1.Comparison{
		deployv1.Comparison_COMPARISON_NEW, deployv1.Comparison_COMPARISON_CHANGED,
		deployv1.Comparison_COMPARISON_REMOVED, deployv1.Comparison_COMPARISON_UNCHANGED,
	} {
		if len(keys[c]) > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", len(keys[c]), wire.Word(c)))
		}
	}
	return parts
}

func version(p *deployv1.Plan) string {
	is, was := p.GetVersion(), p.GetReview().GetSinceVersion()
	switch {
	case is == "":
		return ""
	case was == "":
		return name(is)
	case was == is:
		return name(is) + ", as now"
	}
	return name(is) + ", in place of " + name(was)
}
