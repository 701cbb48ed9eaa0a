package wire

import (
	"cmp"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// ParseStages reads a train as people write it: db api@1.4.2,worker@1.4.2 web. Each word is a stage.
// Each member's intent is a copy of common, with its project, and with its own version if it names one.
func ParseStages(words []string, common *deployv1.ReconcileIntent) ([]*deployv1.StageIntents, error) {
	const hint = "Put a space between stages, and only a comma between the projects of one: db api@1.4.2,worker web"
	if len(words) == 0 {
		return nil, fault.New(fault.InvalidArgument, "name the projects").WithHint(hint)
	}
	stages := make([]*deployv1.StageIntents, len(words))
	for i, word := range words {
		stages[i] = new(deployv1.StageIntents)
		for member := range strings.SplitSeq(word, ",") {
			project, version, hasVersion := strings.Cut(member, "@")
			if project == "" {
				return nil, fault.New(fault.InvalidArgument, "stage %d, %.80q, lacks the name of a project", i+1, word).WithHint(hint)
			}
			if hasVersion && version == "" {
				return nil, fault.New(fault.InvalidArgument, "%.80q lacks a version after the @", member).WithHint(hint)
			}
			intent := &deployv1.ReconcileIntent{}
			proto.Merge(intent, common)
			intent.Project, intent.Version = project, cmp.Or(version, common.GetVersion())
			stages[i].Intents = append(stages[i].Intents, intent)
		}
	}
	return stages, nil
}
