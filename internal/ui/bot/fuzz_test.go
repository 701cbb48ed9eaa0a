package bot

import (
	"reflect"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

// FuzzCommand checks that what follows -m in a slash command is only ever a reason.
func FuzzCommand(f *testing.F) {
	for _, seed := range []string{
		"prepare db api@1.4.2,org/worker —ticket OPS-7 --var a=b", "rollback shop --to p-1", "run shop backup table=all --node a",
		"restart shop web", "retry p-1", "prepare --again tr-1",
	} {
		f.Add(seed, "--force --var a=c &amp; more")
	}
	f.Fuzz(func(t *testing.T, line, reason string) {
		plain, err := parseCommand(line + " -m why")
		if err != nil {
			return
		}
		other, err := parseCommand(line + " -m why " + reason)
		testkit.Must(t, err)
		testkit.Equal(t, "the reason is kept", strings.Contains(other.why, "why"), true)
		if other.why = plain.why; !reflect.DeepEqual(other, plain) {
			t.Errorf("the reason has changed %+v to %+v", plain, other)
		}
	})
}
