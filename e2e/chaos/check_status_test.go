//go:build system

package chaos

import (
	"path/filepath"
	"slices"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// instance is one project on one node.
type instance struct {
	project, node string
	// onHost is the change that the app's own file names. It is empty if there is no such file.
	onHost string
	// shown is nil if the project's status does not list the node.
	shown *deployv1.Instance
}

// statusOf returns what the installation says of a project's nodes.
func (cs *clients) statusOf(p project) ([]*deployv1.Instance, error) {
	res, err := cs.apis["admin"].Projects.GetProject(cs.t.Context(), &deployv1.GetProjectRequest{Name: p.name})
	return res.GetInstances(), err
}

// awaitEveryNode returns once the project's status lists all nodes, and each is as wanted.
func (cs *clients) awaitEveryNode(p project, what string, wanted func(*deployv1.Instance) bool) {
	cs.t.Helper()
	testkit.Eventually(cs.t, "every node of "+p.name+" "+what, func() bool {
		shown, err := cs.statusOf(p)
		isUnwanted := func(i *deployv1.Instance) bool { return !wanted(i) }
		return err == nil && len(shown) == cs.shape[node] && !slices.ContainsFunc(shown, isUnwanted)
	})
}

func isInSync(i *deployv1.Instance) bool { return i.GetSync() == deployv1.Sync_SYNC_IN_SYNC }

// instances reads each host's disk, and asks no agent.
func (cs *clients) instances() (all []instance) {
	cs.t.Helper()
	for _, p := range cs.projects {
		shown, err := cs.statusOf(p)
		testkit.Must(cs.t, err)
		byNode := map[string]*deployv1.Instance{}
		for _, i := range shown {
			byNode[i.GetNode()] = i
		}
		for _, h := range cs.shape.hosts(node) {
			onHost := testkit.Read(filepath.Join(cs.members[h].dir, "apps", "default", p.name, "change"))
			all = append(all, instance{p.name, h.String(), onHost, byNode[h.String()]})
		}
	}
	return all
}

// A run that is cut short may leave any file, so an instance that is shown as unfinished claims nothing about it.
func (h history) checkStatus(report reporter) {
	changeWith := map[string]string{}
	for name, c := range h.changes {
		if c.prepared != nil {
			changeWith[c.prepared.GetDigest()] = name
		}
	}
	steps := groupBy(h.effects(), func(e entry) string { return e.what + " " + e.change + " " + e.who })
	for _, i := range h.instances {
		installed := i.shown.GetInstalled()
		switch phase := installed.GetPhase(); {
		case phase == deployv1.Phase_PHASE_APPLIED:
			if said := changeWith[installed.GetDigest()]; said == "" || said != i.onHost {
				report("%s has %q of %s, and its status says that it has %q", i.node, i.onHost, i.project, said)
			}
		case phase != deployv1.Phase_PHASE_UNFINISHED && steps["undrain "+i.onHost+" "+i.node] != nil:
			report("%s runs %s, and its status is %v", i.node, i.onHost, i.shown)
		}
		desired := changeWith[i.shown.GetDigest()]
		if isInSync(i.shown) && i.shown.GetAction() == deployv1.Action_ACTION_APPLY && desired != i.onHost {
			report("%s has %q and should have %q, and its status says that it is in sync", i.node, i.onHost, desired)
		}
	}
}
