package review

import (
	"slices"

	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

var downtimes = map[plan.Downtime]deployv1.Downtime{
	plan.StaysUp:              deployv1.Downtime_DOWNTIME_NONE,
	plan.DownIfNetworkChanged: deployv1.Downtime_DOWNTIME_IF_NETWORK_CHANGED,
	plan.MayFailOnce:          deployv1.Downtime_DOWNTIME_FIRST_UPDATE,
	plan.MayFailUnchecked:     deployv1.Downtime_DOWNTIME_IF_NOT_READY,
	plan.MayFailAtProxy:       deployv1.Downtime_DOWNTIME_UP_TO_PROXY,
	plan.DownForNetwork:       deployv1.Downtime_DOWNTIME_FOR_NETWORK,
	plan.DownForPort:          deployv1.Downtime_DOWNTIME_FOR_PORT,
	plan.Down:                 deployv1.Downtime_DOWNTIME_DOWN,
}

// Services says what becomes of each Compose service, and whether it is down meanwhile.
// It compares the same hashes that the node puts in its labels.
func Services(before, after revision.Revision) (changes []*deployv1.ServiceChange) {
	if !after.Plan.RunsCompose() {
		return nil
	}
	var earlier plan.Stack
	if s := before.Plan.Runs(); s != nil {
		earlier = *s
	}
	stack := *after.Plan.Runs()
	had, has := earlier.ServicesByName(), stack.ServicesByName()
	var recreated []string
	for _, name := range text.Keys(had, has) {
		was, is, image := had[name], has[name], plan.ImageOf(after.Images, name)
		c := &deployv1.ServiceChange{
			Name: name, Image: image.Reference, Digest: string(image.Digest), Built: image.Build != "", OneShot: is.OneShot,
		}
		if was.Name == is.Name {
			c.Causes = causes(was, is, plan.ImageOf(before.Images, name), image)
			isRecreated := len(c.GetCauses()) > 0 || (was.Replicas == 0) != (is.Replicas == 0)
			if isRecreated {
				recreated = append(recreated, name)
			}
			if was.Replicas != is.Replicas {
				c.Causes = append(c.Causes, "replicas")
			}
		}
		c.Edit = Edit(was.Name != "", is.Name != "", len(c.GetCauses()) == 0)
		changes = append(changes, c)
	}
	replaced := stack.WithFollowers(recreated)
	for _, c := range changes {
		name := c.GetName()
		if !slices.Contains(replaced, name) || c.GetEdit() == deployv1.Edit_EDIT_ADDED {
			continue
		}
		if !slices.Contains(recreated, name) {
			c.Edit, c.Causes = deployv1.Edit_EDIT_CHANGED, append(c.Causes, "dependency")
		}
		if had[name].Replicas > 0 && !c.GetOneShot() {
			c.Downtime = downtimes[plan.DowntimeOf(name, earlier, stack)]
		}
	}
	return changes
}

func causes(was, is plan.Service, oldImage, image plan.Image) (found []string) {
	if was.Definition != is.Definition {
		found = append(found, "definition")
	}
	if was.Files != is.Files {
		found = append(found, "mounted files")
	}
	if oldImage.NameIn("") != image.NameIn("") {
		found = append(found, "image")
	}
	return found
}

// UncomparedServices is for a reader who cannot tell what runs now. It says of each service what a recreate would mean.
func UncomparedServices(rev revision.Revision) []*deployv1.ServiceChange {
	changes := Services(revision.Revision{}, rev)
	for _, c := range changes {
		c.Edit = deployv1.Edit_EDIT_UNSPECIFIED
		if !c.GetOneShot() {
			c.Downtime = deployv1.Downtime_DOWNTIME_DOWN
		}
		if s := rev.Plan.Runs().Service(c.GetName()); s.StartFirst != nil {
			c.Downtime = downtimes[max(s.StartFirst.AtBest(), plan.DownIfNetworkChanged)]
		}
	}
	return changes
}
