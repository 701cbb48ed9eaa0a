package stack

import (
	"context"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/disk"
	"github.com/countersign-deploy/countersign/internal/ownership"
	"github.com/countersign-deploy/countersign/internal/text"
)

// guardData refuses a change that would give a service empty storage in place of storage with data.
// It returns what to tell about the services that the approvers let start empty.
func (d Deployment) guardData(ctx context.Context, c change) (notes []string, err error) {
	if d.StepsBack {
		return nil, nil
	}
	past, err := d.pastOf(ctx, c)
	if err != nil {
		return nil, err
	}
	swaps := past.swaps(d.Stack, c.mounts(), c.borrowers())
	if len(swaps) == 0 {
		return nil, nil
	}
	look, err := d.newLook(c)
	if err != nil {
		return nil, err
	}
	var losses, flags []string
	found := map[[2]string]bool{}
	for _, s := range swaps {
		// One loss at a path is reason enough, and a host may have many strays.
		at := [2]string{s.service, s.from.Target}
		if found[at] {
			continue
		}
		loss := look.lossBy(ctx, s)
		found[at] = loss != ""
		switch flag := " --fresh-data " + s.service; {
		case loss == "":
		case slices.Contains(d.FreshData, s.service) || slices.Contains(d.FreshData, s.was):
			notes = append(notes, fmt.Sprintf("service %s starts on fresh data, and leaves %s as it is",
				s.service, s.from.Storage))
		case slices.Contains(flags, flag):
			losses = append(losses, loss)
		default:
			losses, flags = append(losses, loss), append(flags, flag)
		}
	}
	if ctx.Err() != nil || len(losses) == 0 {
		return notes, context.Cause(ctx)
	}
	return nil, fmt.Errorf("%s. Mount the old storage, or stop the stack and copy the data over. "+
		"To start empty: deployctl prepare %s%s", strings.Join(losses, "; "), path.Base(d.Project), strings.Join(flags, ""))
}

// lossBy words the data that a swap would take from its service, or returns "" if there is none.
func (l look) lossBy(ctx context.Context, s swap) string {
	if s.from.ReadOnly && !l.strandsSettings(s) {
		return ""
	}
	example, err := l.dataIn(ctx, s, s.from.Storage)
	if err == nil && example == "" {
		return ""
	}
	for _, storage := range append([]ownership.Storage{s.to}, s.orTo...) {
		if found, err := l.dataIn(ctx, s, storage); err == nil && found != "" {
			return ""
		}
	}
	has := "which has data (" + text.Line(example) + ")"
	if err != nil {
		has = "which cannot be read (" + err.Error() + ")"
	}
	who, gets := "would get", s.to.String()
	if s.was != s.service {
		who = "service " + s.service + " would get"
	}
	if s.to.Volume == newAnonymous {
		gets = "a new anonymous volume"
	} else if canHoldData(s.to) {
		gets += ", which has none"
	}
	mounts := "now mounts"
	if s.supposed {
		mounts = "may have had"
	}
	return fmt.Sprintf("service %s %s %s at %s, %s, and %s %s", s.was, mounts, s.from.Storage, s.from.Target, has, who, gets)
}

// strandsSettings reports whether a read-only mount keeps its relative path while the app's folder moves, and gets
// nothing from the release or a task. What was put there by hand, such as a certificate, would be left behind.
func (l look) strandsSettings(s swap) bool {
	relative, err := filepath.Rel(l.projectDir(disk.RealDir(l.Root)), s.to.Path)
	if err != nil || !filepath.IsLocal(relative) || !strings.HasSuffix(s.from.Storage.Path, "/"+relative) {
		return false
	}
	anyFile := func(string, string) bool { return true }
	written := slices.ContainsFunc(text.Keys(l.Written), func(path string) bool { return isWithin(path, s.to.Path) })
	return !written && findFile(filepath.Join(l.projectDir(l.release), relative), anyFile) == ""
}
