package revision

import (
	"slices"

	"github.com/countersign-deploy/countersign/internal/model/plan"
)

// NewerThanFirstRelease names what the revision has that an agent of the first release does not know. Such an agent
// refuses the whole revision, since it would otherwise act on less than was approved.
func (r Revision) NewerThanFirstRelease() (features []string) {
	if r.Version != "" {
		features = append(features, "--version")
	}
	if len(r.Plan.Runbooks) > 0 {
		features = append(features, "runbooks")
	}
	if len(r.Plan.Peers) > 0 {
		features = append(features, "peers")
	}
	if r.Plan.RunsInServices() {
		features = append(features, "a command in a service")
	}
	if r.Plan.UpgradesAgent() {
		features = append(features, "the agent task, so install its new package by hand this once")
	}
	if len(r.Plan.Imports())+len(r.Vars.Imported) > 0 {
		features = append(features, "what deployctl project import has stored")
	}
	for _, feature := range r.Plan.TemplateFeatures {
		features = append(features, feature.Words())
	}
	if r.Plan.HasAnsible() {
		features = append(features, "the ansible task")
	}
	if len(r.FreshData) > 0 {
		features = append(features, "--fresh-data")
	}
	if slices.ContainsFunc(r.Images, func(image plan.Image) bool { return len(image.Bases) > 0 }) {
		features = append(features, "a build with pinned base images")
	}
	if r.Plan.Stack.StartsFirst() {
		features = append(features, "a start-first update")
	}
	if r.Plan.Stack != nil {
		if r.Plan.Stack.Home != "" {
			features = append(features, "a path that starts with ~")
		}
		for _, key := range r.Plan.Stack.LateKeys {
			features = append(features, "the Compose key "+string(key))
		}
	}
	return features
}
