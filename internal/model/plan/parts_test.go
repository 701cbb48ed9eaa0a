package plan

import (
	"fmt"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

func TestFailuresAndChangesAreTheLastPartsToBeDropped(t *testing.T) {
	parts := []Part{{Name: "a", Status: Skipped}, {Name: "b", Status: Unchanged}, {Name: "c", Status: Changed}, {Name: "d", Status: Failed}}
	for room, want := range []string{"4", "d3", "cd2", "bcd1", "abcd0", "abcd0"} {
		var r Record
		r.KeepParts(parts, room)
		got := ""
		for _, part := range r.Parts {
			got += part.Name
		}
		testkit.Equal(t, fmt.Sprint("with room for ", room), fmt.Sprint(got, r.MoreParts), want)
	}
}
