package operator

import (
	"testing"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func TestWhatAnIntentKeepsWhenItIsPreparedAgain(t *testing.T) {
	const pinned = `ref: "abc" pin: true images {key: "web" value: "sha256:1"} `
	const reused = pinned + `reuse: "sha256:2" `
	for name, c := range map[string]struct {
		was, given, want string
		byGit            bool
	}{
		"an apply":     {was: `ref: "main" version: "1" rerun: true fresh_data: "db"`, want: `ref: "main" version: "1" rerun: true`},
		"a stop":       {was: `kind: KIND_STOP forget: true`, want: `kind: KIND_STOP forget: true`},
		"a job":        {was: `kind: KIND_JOB tags: "a"`, given: `skip_tags: "b"`, want: `kind: KIND_JOB skip_tags: "b"`},
		"fresh data":   {was: `fresh_data: "db"`, given: `fresh_data: "cache"`, want: `fresh_data: "cache"`},
		"a pin":        {was: pinned, want: pinned},
		"a new ref":    {was: pinned, given: `ref: "v2"`, want: `ref: "v2" pin: true`},
		"from git":     {was: pinned, byGit: true},
		"kept images":  {was: `keep_images: true images {key: "web" value: "sha256:1"}`, want: `keep_images: true`},
		"current":      {was: reused, want: `current: true`},
		"a promotion":  {was: reused + `from: "staging" version: "1"`, want: `from: "staging" version: "1"`},
		"another one":  {was: reused + `from: "staging" version: "1"`, given: `from: "test"`, want: `from: "test"`},
		"a placement":  {was: `placement {nodes: "a"}`, given: `placement {nodes: "b"}`, want: `placement {nodes: "b"}`},
		"unset since":  {was: `unset_vars: ["carried", "cleared"]`, want: `unset_vars: "carried"`},
		"a var undone": {was: `vars {key: "a" value: "1"}`, given: `unset_vars: ["a", "typo"]`, want: `unset_vars: "typo"`},
	} {
		read := func(written string) *deployv1.ReconcileIntent {
			intent := new(deployv1.ReconcileIntent)
			testkit.Must(t, prototext.Unmarshal([]byte(written), intent))
			return intent
		}
		var given *deployv1.ReconcileIntent
		if c.given != "" {
			given = read(c.given)
		}
		if got := intentAgain(read(c.was), given, c.byGit, map[string]string{"carried": "1"}); !proto.Equal(got, read(c.want)) {
			t.Errorf("%s: got {%v}, want {%s}", name, got, c.want)
		}
	}
}
