package agent

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/engine"
	"github.com/countersign-deploy/countersign/internal/ownership"
	"github.com/countersign-deploy/countersign/internal/text"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// volumeServices returns the services that keep data in an anonymous volume. Only a node can tell:
// an image may declare a volume that no Compose file names.
func volumeServices(stack ownership.Stack) (names []string) {
	for _, name := range text.Keys(stack.Services) {
		service := stack.Services[name]
		keepsData := func(m ownership.Mount) bool {
			return !m.ReadOnly && slices.ContainsFunc(slices.Collect(maps.Values(service.Anonymous)),
				func(byTarget map[string]string) bool {
					return m.Storage.Volume != "" && byTarget[m.Target] == m.Storage.Volume
				})
		}
		// Of a stack that an earlier release deployed, a service of which no container has been seen may have one.
		unseen := stack.Unread != nil && service.Image == ""
		if !service.Removed && (unseen || slices.ContainsFunc(service.Mounts, keepsData)) {
			names = append(names, name)
		}
	}
	return names
}

// leftovers returns what runs have left of a project, which the server cannot work out from their revisions.
func (a *agent) leftovers(project projectKey) (drained bool, withVolumes []string) {
	work := a.dir.work(project)
	record, err := ownership.Load(work)
	if err != nil {
		// Any service may have such a volume.
		o, _ := loadOrder(a.dir.installedFile(project))
		if stack := o.revision.Plan.Runs(); stack != nil {
			for _, service := range stack.Services {
				withVolumes = append(withVolumes, service.Name)
			}
		}
		return engine.IsDrained(work), withVolumes
	}
	return engine.IsDrained(work), volumeServices(record.Stack)
}

// idleLeftovers leaves out a project that has a run, whose outcome will tell, and one with nothing to tell.
func (a *agent) idleLeftovers() (reports []*deployv1.ReportLeftoversRequest) {
	a.mu.Lock()
	defer a.mu.Unlock()
	busy := map[projectKey]bool{}
	for _, r := range a.runs {
		busy[r.project] = true
	}
	for project, last := range a.fences.Projects {
		if busy[project] || strings.HasSuffix(string(project), jobSuffix) {
			continue
		}
		if drained, services := a.leftovers(project); drained || len(services) > 0 {
			reports = append(reports,
				&deployv1.ReportLeftoversRequest{RunId: string(last.Run), Drained: drained, VolumeServices: services})
		}
	}
	return reports
}

// reportLeftovers tells the server what it did not hear while either ran an earlier release.
func (a *agent) reportLeftovers(ctx context.Context) {
	for _, report := range a.idleLeftovers() {
		err := a.ask(ctx, func(ctx context.Context) error {
			_, err := a.server.ReportLeftovers(ctx, report)
			return err
		})
		if err != nil {
			return // the next link tries again
		}
	}
}
