package reconcile

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/store"
)

// maxNamed is how many artifacts a refusal of a promotion names.
const maxNamed = 5

// promoted returns the revision that runs in the project which the intent is from. It is nil if that is no promotion.
func (r *resolution) promoted(ctx context.Context) (*store.Revision, error) {
	if r.intent.GetFrom() == "" {
		return nil, nil
	}
	return r.store.Revision(ctx, digest.Digest(r.intent.GetReuse()))
}

// takeWhatIsPromoted writes into a promotion's intent the version of the other project, and each var that an intent set
// there and that decides an artifact. What the requester says of a var stands, and the artifacts then tell if it may.
func (r *resolution) takeWhatIsPromoted(ctx context.Context) error {
	there, err := r.promoted(ctx)
	if there == nil || err != nil {
		return err
	}
	intent := r.intent
	if given := intent.GetVersion(); given != "" && given != there.Version {
		return fault.New(fault.NotPromoted, "version %s is not what runs in %s, which has %s",
			given, intent.GetFrom(), versionWords(there.Version)).
			WithHint("Leave --version out: a promotion takes the version along.")
	}
	intent.Version = there.Version
	if len(there.Vars.Intent) == 0 {
		return nil
	}
	deciding, err := r.artifactVarsOf(ctx, there)
	if err != nil {
		return err
	}
	if intent.Vars == nil {
		intent.Vars = map[string]string{}
	}
	for name, value := range there.Vars.Intent.Plain() {
		_, isGiven := intent.GetVars()[name]
		if slices.Contains(deciding, name) && !isGiven && !slices.Contains(intent.GetUnsetVars(), name) {
			intent.Vars[name], r.promotedVars = value, append(r.promotedVars, name)
		}
	}
	return nil
}

func versionWords(version string) string {
	if version == "" {
		return "no version"
	}
	return "version " + version
}

func (r *resolution) artifactVarsOf(ctx context.Context, rev *store.Revision) ([]string, error) {
	app, err := r.loadStored(ctx, rev, nil)
	return app.ArtifactVars, err
}

// refuseOtherRelease binds a promotion to the files that ran in the other project. Vars could choose others.
func (r *resolution) refuseOtherRelease(ctx context.Context, rev revision.Revision) error {
	there, err := r.promoted(ctx)
	switch from := r.intent.GetFrom(); {
	case there == nil || err != nil:
		return err
	case there.Source.Repository != r.project.Repository || there.Source.Path != r.project.Path:
		return fault.New(fault.InvalidArgument,
			"%s deploys another app: the folder %q of %s", from, there.Source.Path, there.Source.Repository)
	case there.Tags.LeaveOut() && !sameJSON(there.Tags, rev.Tags):
		return fault.New(fault.NotPromoted, "tags left some of the tasks out in %s", from).
			WithHint("Deploy it there in full, or give the same tags here.")
	case there.Release != rev.Release:
		return fault.New(fault.InvalidArgument,
			"with this project's vars, the app uses other files than it did in %s", from)
	}
	return nil
}

// refuseOtherArtifacts refuses a promotion unless each of its artifacts has run in the other project, in the same place.
// That project may have more, such as a service for testers, or a binary for another kind of processor.
func (r *resolution) refuseOtherArtifacts(ctx context.Context) error {
	there, err := r.promoted(ctx)
	if there == nil || err != nil {
		return err
	}
	from := r.intent.GetFrom()
	ran, err := r.artifactsRunBy(ctx, there)
	if fault.Is(err, fault.InvalidApp) {
		return fault.New(fault.NotPromoted, "cannot tell what %s downloads: %s", from, fault.From(err).Message)
	}
	if err != nil {
		return err
	}
	if unproven := r.artifacts.Unproven(ran); len(unproven) > 0 {
		return refuseUnproven(unproven, ran, from)
	}
	var left []string
	for _, use := range ran {
		if len(r.artifacts.InPlaceOf(use)) == 0 && !slices.Contains(left, use.By) {
			left = append(left, use.By)
		}
	}
	if left != nil {
		r.warn("These have an artifact in %s, and none here: %s.", from, text.List(left))
	}
	return nil
}

func refuseUnproven(unproven, ran revision.Uses, from string) error {
	var reasons []string
	for _, use := range unproven[:min(len(unproven), maxNamed)] {
		reasons = append(reasons, whyUnproven(use, ran.InPlaceOf(use), from))
	}
	if more := len(unproven) - maxNamed; more > 0 {
		reasons = append(reasons, fmt.Sprintf("and %d more", more))
	}
	return fault.New(fault.NotPromoted, "%s", strings.Join(slices.Compact(reasons), "; ")).
		WithHint("A promotion ships only what has run in %[1]s, by its digest. Deploy this there first, with --rerun "+
			"if nothing has changed. Or make the vars that decide it the same as there: "+
			"those of --var, and of the project, its pool and its nodes.", from)
}

// whyUnproven words one use. ran is what the same service or task had in the other project.
func whyUnproven(use revision.Use, ran revision.Uses, from string) string {
	what := use.Words()
	sameName := slices.IndexFunc(ran, func(u revision.Use) bool { return u.Name == use.Name })
	wasAsked := slices.ContainsFunc(ran, func(u revision.Use) bool { return u.Identity() == use.Identity() })
	switch {
	case use.Digest != "" && wasAsked:
		return fmt.Sprintf("no node of %s has reported that it ran %s: its task failed, was skipped or was only "+
			"checked there, or the node's facts have changed since", from, what)
	case use.Kind == revision.BuildArtifact && len(ran) > 0:
		return fmt.Sprintf("%s has other settings, such as args, than it had in %s", what, from)
	case use.Digest == "" && use.Kind == revision.DownloadArtifact:
		return fmt.Sprintf("%s cannot be told to be the same as in %s: only a node knows its checksum", what, from)
	case sameName >= 0 && (use.Digest == "" || ran[sameName].Digest == ""):
		return fmt.Sprintf("%s cannot be told to be the same as in %s: it is not pinned on both sides", what, from)
	case sameName >= 0:
		return fmt.Sprintf("%s has not run in %s: it is %s here, and was %s there",
			what, from, use.Digest.Short(), ran[sameName].Digest.Short())
	case len(ran) > 0:
		return fmt.Sprintf("%s has not run in %s, where %s has %s", what, from, use.By, ran[0].Name)
	}
	return fmt.Sprintf("%s has not run in %s", what, from)
}
