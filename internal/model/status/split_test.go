package status

import (
	"testing"

	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

func TestWhichChangeStoppedHalfWay(t *testing.T) {
	failed := Unresolved{Split: Split{Proposal: "failed"}}
	onSome := Unresolved{Split: Split{Proposal: "on some"}, Adopted: true, Nodes: 3, Runs: 2}
	onAll := Unresolved{Split: Split{Proposal: "on all"}, Adopted: true, Nodes: 3, Runs: 3}
	for _, c := range []struct {
		name     string
		changes  []Unresolved
		standing bool
		want     id.Proposal
	}{
		{"none", nil, false, ""},
		{"a failure", []Unresolved{failed}, false, "failed"},
		{"a failure, where a success stands", []Unresolved{failed}, true, ""},
		{"one that a recovery found on some nodes", []Unresolved{onSome}, true, "on some"},
		{"one that it found on all", []Unresolved{onAll}, false, ""},
		{"the newest that counts", []Unresolved{onAll, failed, onSome}, false, "failed"},
	} {
		testkit.Equal(t, c.name, LastSplit(c.changes, c.standing).Proposal, c.want)
	}
}
