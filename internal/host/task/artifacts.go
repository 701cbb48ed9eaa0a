package task

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/expr"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/revision"
)

const maxArtifactName = 300

// Downloads returns each task that downloads among the tasks, alone inside copies of the actions that lead to it.
// Expanding those costs far less than expanding the whole plan.
func Downloads(tasks []plan.Task) (found []plan.Task) {
	for _, t := range tasks {
		t.RestartOn = nil
		if t.Kind.Downloads() {
			found = append(found, t)
		}
		if t.Action == nil {
			continue
		}
		action := *t.Action
		for _, inner := range Downloads(action.Tasks) {
			t.Action = &plan.Action{Dir: action.Dir, Inputs: action.Inputs, Tasks: []plan.Task{inner}}
			found = append(found, t)
		}
	}
	return found
}

// Fetches returns what one of the tasks from Downloads fetches on a node.
func (a *App) Fetches(download plan.Task, n Node) (uses revision.Uses, err error) {
	steps, err := a.Expand([]plan.Task{download}, n)
	if err != nil {
		return nil, err
	}
	by := lineage(download)
	for _, s := range slices.DeleteFunc(steps, func(s *Step) bool { return !s.Runs() }) {
		use := revision.Use{By: by, Step: s.Fingerprint(), Doubtful: s.doubtful}
		use.Kind, use.Name = revision.DownloadArtifact, by
		if d, isBound := downloadOf(s.spec); isBound {
			use.Request = digest.Of(fmt.Appendf(nil, "%q %q", d.URL, d.Headers))
			if sum, err := d.digest(); err == nil {
				use.Digest = sum
			} else {
				use.Asked = s.Hash
			}
			if address, ok := publicAddress(d.URL); ok {
				use.Name = address
			}
		}
		if agent, ok := s.spec.(*Agent); ok && agent.Version != "" {
			use.Name, use.Request = agent.Summary(), digest.Of([]byte(agent.Summary()))
		}
		use.Name = text.Storable(use.Name, maxArtifactName)
		uses = append(uses, use)
	}
	return uses, nil
}

func downloadOf(spec Spec) (d *Download, ok bool) {
	if agent, ok := spec.(*Agent); ok {
		return agent.download(), true
	}
	d, ok = spec.(*Download)
	return d, ok
}

// lineage is a task's key without the items of any for_each, which may contain a credential, and differ by project.
func lineage(t plan.Task) string {
	if t.Action == nil {
		return t.ID
	}
	return t.ID + "/" + lineage(t.Action.Tasks[0])
}

// publicAddress leaves out the parts of a URL where a credential goes: the user, the query and the fragment.
// A * stands for what only the node knows, since the expression could spell a credential out.
func publicAddress(address string) (public string, ok bool) {
	starred, _, err := expr.Template(address).RenderWith(expr.Scope{}, func(string) string { return "*" })
	// With the branches of a block side by side, a credential could pass for a part of the path.
	if err != nil || expr.Template(address).HasBlocks() {
		return "", false
	}
	u, err := url.Parse(starred)
	switch {
	case err != nil || u.Opaque != "":
		return "", false
	case u.Host == "":
		// With its start hidden, nothing tells where the user ends.
		return u.EscapedPath(), strings.Contains(u.Path, "/") && !strings.Contains(u.Path, "@")
	}
	return strings.TrimPrefix(u.Scheme+"://", "://") + u.Host + u.EscapedPath(), true
}
