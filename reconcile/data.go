package reconcile

import (
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/app/manifest"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/model/warning"
)

// declaredStorage is what an app's files and its project's settings say of its data.
type declaredStorage struct {
	// services have writable storage in the Compose files.
	services []string
	// waived is set if someone has said that the app is not stateful.
	waived bool
	// doubtful is set if nobody has said that it is, and it can only write to files of the repository.
	doubtful bool
}

func storageOf(app manifest.App, setting db.Stateful) declaredStorage {
	return declaredStorage{
		services: app.StatefulServices,
		waived:   setting == db.StatefulNo || (setting == db.StatefulAuto && app.SaysStateless),
		doubtful: setting == db.StatefulAuto && app.OnlyMountsRepository,
	}
}

// with adds the services that nodes have found to have anonymous volumes. They change
// with each report, so they must have no part in the revision.
func (s declaredStorage) with(volumeServices []string) declaredStorage {
	if !s.waived && len(volumeServices) > 0 {
		s.services = slices.Compact(slices.Sorted(slices.Values(slices.Concat(s.services, volumeServices))))
		s.doubtful = false
	}
	return s
}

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
	// latecomers are set if all the chosen nodes run it already, but were added, empty, after a node that is left.
	latecomers []string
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
	if keepsOnlyLatecomers(nodes, isChosen) {
		m.latecomers = chosen
	}
	for _, name := range lostHomes {
		m.left = append(m.left, name+" (removed)")
	}
	return m
}

func keepsOnlyLatecomers(nodes []candidate, isChosen map[string]bool) bool {
	var kept, left []int64
	for _, c := range nodes {
		switch runs := c.home && c.hasData; {
		case isChosen[c.name] && !runs:
			return false
		case isChosen[c.name]:
			kept = append(kept, c.dataSince)
		case runs:
			left = append(left, c.dataSince)
		}
	}
	return len(kept) > 0 && len(left) > 0 && slices.Min(left) < slices.Min(kept)
}

// refusal is nil unless the move swaps data for none, at once or as its second step, and fresh does not allow that
// for all of storage. To add nodes swaps nothing.
func (m move) refusal(storage, fresh []string, doubtful bool) *fault.Error {
	allowed := !slices.ContainsFunc(storage, func(name string) bool { return !slices.Contains(fresh, name) })
	if len(m.left) == 0 || len(m.empty)+len(m.latecomers) == 0 || allowed {
		return nil
	}
	where := "the project's data is on "
	hint := "Data is never moved. To start empty, or once you have copied the data there, add: --fresh-data " +
		strings.Join(storage, " --fresh-data ")
	if doubtful {
		where = "the project may have data on "
		hint = "It can write to files of the repository that it mounts. If it only reads them, mount them with :ro, " +
			"or put stateful: false in deploy.yaml. " + hint
	}
	harm := "start it on " + text.List(m.empty) + ", with none"
	if len(m.empty) == 0 {
		harm = "keep it only on " + text.List(m.latecomers) + ", where it started later, with none"
	}
	return fault.New(fault.DataLeftBehind, "%s%s, and this would %s", where, text.List(m.left), harm).
		WithHint("%s", hint)
}

// guardData refuses a move that nobody has said may start empty, and warns of one that goes ahead.
func (r *resolution) guardData() error {
	rev, known := r.result.Revision, r.storage.with(r.volumeServices)
	storage := storageNames(rev, known.services)
	if err := checkFreshData(rev, storage); err != nil {
		return err
	}
	if known.waived || len(storage) == 0 || (rev.Kind != revision.Apply && rev.Kind != revision.Check) {
		return nil
	}
	m := moveOf(r.nodes, r.lostHomes, r.result.Chosen.Names(rev.Kind.Action()))
	switch refusal := m.refusal(storage, rev.FreshData, known.doubtful); {
	case refusal != nil && rev.Kind == revision.Apply:
		return refusal
	case refusal != nil:
		r.warn("An apply would be refused without --fresh-data: %s.", refusal.Message)
	case len(m.left) > 0 && len(m.empty) > 0:
		r.warnAs(warning.Loss, "The data on %s is not moved. Unless it was copied by hand, the app starts empty on %s.",
			text.List(m.left), text.List(m.empty))
	case len(m.left) > 0 && rev.Kind == revision.Apply:
		r.warn("The project is stateful, and its data on %s is not moved.", text.List(m.left))
	}
	if len(m.left) > 0 && len(m.stale) > 0 {
		r.warnAs(warning.Loss, "The data on %s is as old as when the project last ran there.", text.List(m.stale))
	}
	return nil
}
