package wire

import (
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// FuzzStages checks that the words of a train which is accepted lose nothing, and name no empty project.
func FuzzStages(f *testing.F) {
	for _, seed := range []string{"db api@1.4.2,worker@1.4.2 web", "a,,b", "a@ b", "org/a@1@2"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, line string) {
		words := strings.Fields(line)
		stages, err := ParseStages(words, new(deployv1.ReconcileIntent))
		if err != nil {
			return
		}
		testkit.Equal(t, "the stages", len(stages), len(words))
		for i, stage := range stages {
			var members []string
			for _, intent := range stage.GetIntents() {
				member := intent.GetProject()
				testkit.Equal(t, "it names a project", member != "" && !strings.ContainsAny(member, "@,"), true)
				if intent.GetVersion() != "" {
					member += "@" + intent.GetVersion()
				}
				members = append(members, member)
			}
			testkit.Equal(t, "the stage, written again", strings.Join(members, ","), words[i])
		}
	})
}
