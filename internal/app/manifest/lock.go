package manifest

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/app/action"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/yamlfile"
	"github.com/countersign-deploy/countersign/internal/model/plan"
)

// errNarrowed starts a lock again, since a collection that was pinned is outside a range that came to light later.
// Each start knows a range more, so they come to an end.
var errNarrowed = errors.New("a collection has a new range of versions")

// Lock returns the pins of all that an app uses, through other actions and dependencies too.
// pin is told what the lockfile has of what is wanted, if anything.
func Lock(ctx context.Context, in Input, pin func(wanted action.Wanted, old action.Pin) (action.Pin, error)) (action.Lock, error) {
	l := newLoader(ctx, in)
	doc, err := l.document()
	if err != nil {
		return nil, err
	}
	if err := l.readLock(); err != nil {
		return nil, err
	}
	if l.manifest == "" {
		return nil, fault.New(fault.InvalidApp, "%s has no deploy.yaml", l.folderName())
	}
	locked, ranges := l.pin, map[string][]string{}
	l.pin = func(at *yamlfile.Node, wanted action.Wanted) (action.Pin, error) {
		name := wanted.Collection
		isNewRange := name != "" && wanted.Version != "" && !slices.Contains(ranges[name], wanted.Version)
		if isNewRange {
			ranges[name] = append(ranges[name], wanted.Version)
		}
		if known, ok := l.pins.Find(wanted); ok {
			return known, nil
		}
		switch isPinned := slices.ContainsFunc(l.pins, func(p action.Pin) bool { return name != "" && p.Collection == name }); {
		case isPinned && isNewRange:
			return action.Pin{}, errNarrowed
		case isPinned:
			return action.Pin{}, at.Errorf("%s is asked for from two servers, and an app has one version of a collection", name)
		case name != "":
			wanted.Version = strings.Join(ranges[name], ",")
		}
		old, _ := locked(at, wanted)
		return pin(wanted, old)
	}
	tasks := slices.Concat(doc.Tasks, doc.Stop, doc.Before, doc.Drain, doc.Undrain, doc.runbookTasks())
	for err = errNarrowed; errors.Is(err, errNarrowed); {
		l.pins = nil
		err = (&folder{loader: l, dir: l.dir}).openAll(tasks, map[string]bool{})
	}
	return l.pins, err
}

// openAll looks at nothing but each `uses`, plugin and playbook, so that locking needs none of the project's vars.
func (f *folder) openAll(tasks taskList, opened map[string]bool) error {
	for _, n := range tasks {
		if source := remotePlugin(n); source != nil {
			if _, err := f.remote(source); err != nil {
				return err
			}
		}
		if params := n.Get(string(plan.AnsibleKind)); params != nil {
			if err := f.pinPlaybook(params); err != nil {
				return err
			}
		}
		if n.Get("uses") == nil {
			continue
		}
		inner, doc, err := f.open(n.Get("uses"))
		if err == nil && !opened[inner.dir] {
			opened[inner.dir] = true
			err = inner.openAll(doc.Tasks, opened)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
