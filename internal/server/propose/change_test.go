package propose

import (
	"fmt"
	"testing"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func TestThePolicyTakesFromTheRevisionAllThatItSays(t *testing.T) {
	body, err := revision.Revision{
		Format: revision.Format, Kind: revision.Job, Placement: revision.Placement{Any: true},
		Targets: revision.TargetRoot{Count: 3}, FreshData: []string{"db"}, Plan: plan.Plan{Rollout: plan.DefaultRollout},
	}.Encode()
	testkit.Must(t, err)
	prepared := &deployv1.ReconcileRevision{
		Digest: string(digest.Of(body)), Canonical: body,
		Review:     &deployv1.Review{Phase: "check", Placement: "exactly a", NodesAdded: []string{"a"}, Authors: []string{"shown"}},
		Difference: &deployv1.Difference{Authors: []string{"ann@example.com"}},
	}
	c, err := Request{}.Change(prepared)
	testkit.Must(t, err)
	testkit.Equal(t, "the change", fmt.Sprintf("%s %s %d %t %v", c.Kind, c.Phase, c.Nodes, c.AnyNode, c.FreshData),
		"job job 3 true [db]")

	testkit.Equal(t, "the authors", fmt.Sprint(c.Authors), "[ann@example.com]")

	prepared.Difference = nil
	_, err = Request{}.Change(prepared)
	testkit.Fails(t, err, "did not say how the revision differs")

	prepared.Digest = string(digest.Of(nil))
	_, err = Request{}.Change(prepared)
	testkit.Fails(t, err, "the revision has digest")
}
