package task

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/disk"
	"github.com/countersign-deploy/countersign/internal/model/release"
)

// RefuseOverwrites refuses a runbook's step that would change what the app's own steps, or its release, keep as approved.
// That would be drift, and the next repair or deploy would take it back. It touches no host. root is where the
// release is, and is empty for steps that Expand has returned.
func (a *App) RefuseOverwrites(runbook, own []*Step, root string) error {
	h := Host{App: a}
	if h.Site.Root, h.Site.AppPath = root, a.Path; root == "" {
		h.Site.Root = hiddenRoot
	}
	if !slices.ContainsFunc(runbook, func(s *Step) bool { return s.claims(h) != nil }) {
		return nil
	}
	var kept []Claim
	for _, s := range own {
		kept = append(kept, s.claims(h)...)
	}
	writable := a.Plan.Runs().Mounted(true)
	for _, f := range a.Files.Files {
		if !release.Within(f.Path, writable) {
			kept = append(kept, Claim{Named: filepath.Join(h.Site.Root, f.Path), Content: f.Digest})
		}
	}
	byPath := map[string]Claim{}
	for _, c := range kept {
		if earlier, taken := byPath[c.Named]; !taken || !earlier.erases() {
			byPath[c.Named] = c
		}
	}
	for _, s := range runbook {
		for _, c := range s.claims(h) {
			if why := c.overwrites(kept, byPath); why != "" && s.Runs() {
				words := fmt.Sprintf("the runbook's task %s %s", s.Key, why)
				return s.at.Errorf("%s", strings.ReplaceAll(words, h.appDir()+"/", "")).
					WithHint("Give the runbook a path of its own.")
			}
		}
	}
	return nil
}

// overwrites words how a runbook's claim meets those of the app, or returns "".
func (c Claim) overwrites(kept []Claim, byPath map[string]Claim) string {
	if c.erases() {
		if at := slices.IndexFunc(kept, func(k Claim) bool {
			return !k.Deletes && disk.Within(k.Named, c.Named) && (c.Deletes || k.Named != c.Named)
		}); at >= 0 {
			return fmt.Sprintf("would delete %s, which %s", kept[at].Named, kept[at].keeper())
		}
	}
	if c.Deletes {
		return ""
	}
	if same, found := byPath[c.Named]; found && !same.isFolder() && same.isKept() && c.isKept() {
		return fmt.Sprintf("would change %s, which %s", c.Named, same.keeper())
	}
	// The nearest folder that the app names decides: a prune spares one that another task makes.
	for at := c.Named; at != filepath.Dir(at); at = filepath.Dir(at) {
		above, found := byPath[at]
		switch {
		case found && above.erases() && (above.Deletes || at != c.Named):
			return fmt.Sprintf("would write %s, which the app's task %s deletes", c.Named, above.Task)
		case found:
			return ""
		}
	}
	return ""
}

// isKept is false of the path that a command only creates.
func (c Claim) isKept() bool { return c.step == nil || c.step.Kind != "command" }

func (c Claim) keeper() string {
	if c.step == nil {
		return "is a file of the release"
	}
	return "the app's task " + c.Task + " manages"
}

// isFolder reports whether the claim is to a folder that a step makes or fills.
func (c Claim) isFolder() bool {
	if c.step == nil || c.Content != "" || c.Deletes {
		return false
	}
	switch spec := c.step.spec.(type) {
	case *Directory:
		return true
	case *Download:
		return spec.Unpack
	}
	return false
}

// erases reports whether the step deletes the path, or all in it that it does not know.
func (c Claim) erases() bool {
	if !c.isFolder() {
		return c.Deletes
	}
	if directory, is := c.step.spec.(*Directory); is {
		return directory.Prune
	}
	download, is := c.step.spec.(*Download)
	return is && download.Prune
}
