package plan

import (
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

func TestWhetherAStackWasMissedOnEveryNode(t *testing.T) {
	compose := func(status Status) Record { return Record{Key: "compose", Kind: ComposeKind, Status: status} }
	for name, c := range map[string]struct {
		evidence Evidence
		missed   bool
	}{
		"brought up":           {Evidence{compose(Changed)}, false},
		"ignored":              {Evidence{compose(Ignored)}, true},
		"skipped":              {Evidence{compose(Skipped), {Key: "get", Kind: DownloadKind, Status: Changed}}, true},
		"up on one of the two": {Evidence{compose(Ignored), compose(Unchanged)}, false},
		// A promotion must then leave it out too.
		"left out by tags": {Evidence{compose(LeftOut)}, false},
	} {
		testkit.Equal(t, name, c.evidence.MissedStack(), c.missed)
	}
}
