package planmd

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/text"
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
func changes(p *deployv1.Plan) string {
	r := p.GetReview()
	var lines []string
	add := func(label string, parts ...string) {
		if parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" }); len(parts) > 0 {
			lines = append(lines, "- **"+label+":** "+strings.Join(parts, "; "))
		}
	}
	add("Version", version(p))
	add("Nodes", named("added", r.GetNodesAdded()), named("kept", r.GetNodesKept()), named("removed", r.GetNodesRemoved()))
	add("Services", edits(r.GetServices(), (*deployv1.ServiceChange).GetName)...)
	if n := len(p.GetArtifacts()); n > 0 {
		add("Images and downloads", strconv.Itoa(n))
	}
	add("Services whose images are not resolved", names(unresolved(r)))
	add("Empty storage allowed", names(r.GetFreshData()))
	add("Files", files(p)...)
	add("Vars", edits(r.GetVars(), (*deployv1.VarChange).GetName)...)
	add("Secrets", edits(r.GetSecrets(), (*deployv1.SecretChange).GetName)...)
	add("Tasks", tasks(r)...)
	add("To read in the console", counted(len(r.GetWarnings()), "warning"), refusing(r))
	return strings.Join(lines, "\n")
}

var shownEdits = []deployv1.Edit{deployv1.Edit_EDIT_ADDED, deployv1.Edit_EDIT_CHANGED, deployv1.Edit_EDIT_REMOVED}

type edited interface{ GetEdit() deployv1.Edit }

func edits[T edited](items []T, nameOf func(T) string) (parts []string) {
	for _, edit := range shownEdits {
		var found []string
		for _, item := range items {
			if item.GetEdit() == edit {
				found = append(found, nameOf(item))
			}
		}
		// A var is listed once for each group of nodes.
		slices.Sort(found)
		parts = append(parts, named(wire.Word(edit), slices.Compact(found)))
	}
	return parts
}

func named(how string, given []string) string {
	if len(given) == 0 {
		return ""
	}
	return fmt.Sprintf("%d %s (%s)", len(given), how, names(given))
}

func counted(n int, noun string) string {
	if n == 0 {
		return ""
	}
	return text.Count(n, noun)
}

// files only counts those of other repositories, which the pull request's readers may have no right to list.
func files(p *deployv1.Plan) []string {
	borrowed := map[string]bool{}
	for _, path := range p.GetBorrowedFiles() {
		borrowed[path] = true
	}
	own := slices.DeleteFunc(slices.Clone(p.GetReview().GetFiles()), func(f *deployv1.FileChange) bool {
		return borrowed[f.GetPath()]
	})
	parts := edits(own, (*deployv1.FileChange).GetPath)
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
