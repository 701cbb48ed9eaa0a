package console

import (
	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

type nodePage struct {
	*deployv1.Node
	// Apps are one page of them. Those that are not in sync come first.
	Apps  []nodeApp
	Pager pager
	// TrustFile names its trust file, and TrustNote says what the node does for lack of a usable one.
	TrustFile present.Said
	TrustNote string
}

type nodeApp struct {
	*deployv1.Instance
	IsOnCall bool
}

func (c *console) node(v *visit) error {
	c.follow(v, "", "node,rollout,drift,health,project")
	v.Live.Pace = fleetPace
	name := text.Storable(v.r.PathValue("name"), 200)
	res, err := c.api.Fleet.GetNode(v.ctx, &deployv1.GetNodeRequest{Org: v.Org, Name: name, WithAbilities: true})
	if err != nil {
		return err
	}
	instances, pages := cutPage(v, "page", findInstances(res.GetInstances(), "", ""), pageSize)
	page := nodePage{Node: res.GetNode(), Pager: pages}
	page.TrustFile, page.TrustNote = present.TrustFile(page.GetTrust())
	for _, i := range instances {
		page.Apps = append(page.Apps, nodeApp{i, v.hasRole(policy.OnCallRole, v.Org, i.GetProject())})
	}
	return v.render("node", page.GetName(), page)
}

// hasLogs reports whether the node can be asked for the app's logs.
func hasLogs(i *deployv1.Instance) bool {
	return i.GetSync() != deployv1.Sync_SYNC_UNREACHABLE && i.GetAbilities().GetLogs()
}
