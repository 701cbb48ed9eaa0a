package review

import (
	"encoding/json"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/revision"
)

func TestOnlyWhatDiffersIsShown(t *testing.T) {
	before := revision.Content{Body: []byte(`{"base":1,"plan":{"tasks":[{"id":"a","run":"x\ny\n"},{"id":"b","run":"z"}]}}`)}
	after := revision.Content{Body: []byte(`{"base":2,"plan":{"tasks":[{"id":"new","run":["w"]},{"id":"a","run":"x\nY\n"},{"id":"b","run":"z"}]}}`)}
	after.Targets.List = []revision.Target{{Name: "web-1", Action: revision.ActionApply}, {Name: "web-2", Action: revision.ActionApply}}
	var lines []string
	for _, change := range Settings(before, after) {
		lines = append(lines, change.String())
	}
	testkit.Equal(t, "the diff", strings.Join(lines, "\n"), `+ plan.tasks[new].run: ["w"]
- plan.tasks[a].run| "y\n"
+ plan.tasks[a].run| "Y\n"
+ nodes[web-1, web-2]: {"action":"apply"}`)
}

// jsonValue draws from so few words that two values often differ only in how they nest.
func jsonValue(depth int) *rapid.Generator[any] {
	words := rapid.SampledFrom([]string{"id", "name", "a", "a.a", "#1", "", "a\na\n", "a]: 1"})
	if depth == 0 {
		return words.AsAny()
	}
	inner := jsonValue(depth - 1)
	return rapid.OneOf(words.AsAny(), rapid.SliceOfN(inner, 0, 2).AsAny(), rapid.MapOfN(words, inner, 0, 2).AsAny())
}

func TestNoTwoRevisionsLookAlike(t *testing.T) {
	seen := map[string]string{}
	rapid.Check(t, func(t *rapid.T) {
		for range 50 {
			body, _ := json.Marshal(map[string]any{"vars": jsonValue(3).Draw(t, "vars")})
			shown, _ := written(outline(revision.Content{Body: body}))
			if other, taken := seen[shown]; taken && other != string(body) {
				t.Fatalf("%s and %s are both shown as:\n%s", body, other, shown)
			}
			seen[shown] = string(body)
		}
	})
}
