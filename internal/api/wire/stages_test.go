package wire

import (
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func TestStagesAreReadAsPeopleWriteThem(t *testing.T) {
	for given, want := range map[string]string{
		"db":                      "db/7/main;",
		"db api@1.4.2,worker web": "db/7/main; api/1.4.2/main worker/7/main; web/7/main;",
		"":                        "name the projects",
		"db api, worker":          `stage 2, "api,", lacks the name of a project`,
		"@1.4.2":                  `stage 1, "@1.4.2", lacks the name of a project`,
		"db api@":                 `"api@" lacks a version after the @`,
	} {
		stages, err := ParseStages(strings.Fields(given), &deployv1.ReconcileIntent{Version: "7", Ref: "main"})
		var got []string
		for _, stage := range stages {
			for _, intent := range stage.GetIntents() {
				got = append(got, intent.GetProject()+"/"+intent.GetVersion()+"/"+intent.GetRef())
			}
			got[len(got)-1] += ";"
		}
		if err != nil {
			got = []string{err.Error()}
		}
		testkit.Equal(t, given, strings.Join(got, " "), want)
	}
}
