package reconcile

import (
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/fault"
	"github.com/countersign-deploy/countersign/internal/revision"
	"github.com/countersign-deploy/countersign/internal/text"
)

// storageNames returns what --fresh-data calls an app's data: the services that have storage or,
// in a stateful app with no such service, the project.
func storageNames(rev revision.Revision, statefulServices []string) []string {
	if len(statefulServices) == 0 && rev.Stateful {
		return []string{rev.Project}
	}
	return statefulServices
}

// checkFreshData refuses a name that would allow nothing.
func checkFreshData(rev revision.Revision, storage []string) error {
	if len(rev.FreshData) == 0 {
		return nil
	}
	if rev.Kind == revision.Job {
		return fault.New(fault.InvalidArgument, "a job has no data of its own, so --fresh-data does not apply to it")
	}
	known := slices.Clone(storage)
	if stack := rev.Plan.Runs(); stack != nil {
		// One that has no storage now may be losing it.
		for _, service := range stack.Services {
			known = append(known, service.Name)
		}
	}
	if len(known) == 0 {
		return fault.New(fault.InvalidArgument,
			"project %s has no Compose stack and is not stateful, so --fresh-data does not apply to it", rev.Project)
	}
	known = slices.Compact(slices.Sorted(slices.Values(known)))
	for _, name := range rev.FreshData {
		if slices.Contains(known, name) {
			continue
		}
		if rev.Plan.Runs() == nil {
			return fault.New(fault.InvalidArgument, "the app has no Compose stack, and so no service %.80q", name).
				WithHint("The project's name stands for its data: --fresh-data %s", rev.Project)
		}
		return fault.New(fault.InvalidArgument,
			"--fresh-data: the stack has no service %.80q%s", name, text.Suggest(name, known))
	}
	return nil
}

// move is how a change of nodes stands to a stateful project's data.
type move struct {
	// left have the data, and are not to run the project any more.
	left []string
	// empty and stale are to run it, and have none of its data, or what they had when it last left them.
	empty, stale []string
}

// moveOf compares the chosen nodes with those that have the data. lostHomes had it, and have been removed.
func moveOf(nodes []candidate, lostHomes, chosen []string) (m move) {
	isChosen := setOf(chosen)
	for _, c := range nodes {
		switch {
		case !isChosen[c.name] && c.home && c.hasData:
			m.left = append(m.left, c.name)
		case isChosen[c.name] && !c.hasData:
			m.empty = append(m.empty, c.name)
		case isChosen[c.name] && !c.home:
			m.stale = append(m.stale, c.name)
		}
	}
	for _, name := range lostHomes {
		m.left = append(m.left, name+" (removed)")
	}
	return m
}

// refusal is nil unless the move swaps data for none, and fresh does not allow that for all of storage.
// To add nodes, or to take some away, swaps nothing.
func (m move) refusal(storage, fresh []string) *fault.Error {
	allowed := !slices.ContainsFunc(storage, func(name string) bool { return !slices.Contains(fresh, name) })
	if len(m.left) == 0 || len(m.empty) == 0 || allowed {
		return nil
	}
	return fault.New(fault.DataLeftBehind, "the project's data is on %s, and this would start it on %s, with none",
		text.List(m.left), text.List(m.empty)).
		WithHint("Data is never moved. To start empty, or once you have copied the data there, add: --fresh-data %s",
			strings.Join(storage, " --fresh-data "))
}

// guardData refuses a move that nobody has said may start empty, and warns of one that goes ahead.
func (r *resolution) guardData() error {
	rev := r.result.Revision
	storage := storageNames(rev, r.statefulServices)
	if err := checkFreshData(rev, storage); err != nil {
		return err
	}
	if !rev.Stateful || (rev.Kind != revision.Apply && rev.Kind != revision.Check) {
		return nil
	}
	m := moveOf(r.nodes, r.lostHomes, r.result.Chosen.Names(rev.Kind.Action()))
	switch refusal := m.refusal(storage, rev.FreshData); {
	case refusal != nil && rev.Kind == revision.Apply:
		return refusal
	case refusal != nil:
		r.warn("An apply would be refused without --fresh-data: %s.", refusal.Message)
	case len(m.left) > 0 && len(m.empty) > 0:
		r.warn("The data on %s is not moved. Unless it was copied by hand, the app starts empty on %s.",
			text.List(m.left), text.List(m.empty))
	case len(m.left) > 0 && rev.Kind == revision.Apply:
		r.warn("The project is stateful, and its data on %s is not moved.", text.List(m.left))
	}
	if len(m.left) > 0 && len(m.stale) > 0 {
		r.warn("The data on %s is as old as when the project last ran there.", text.List(m.stale))
	}
	return nil
}
