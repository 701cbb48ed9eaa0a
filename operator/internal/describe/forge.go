package describe

import (
	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/backend/forge"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// ForgeSite returns where a project's statuses and comments go.
func ForgeSite(p db.Project) (forge.Site, error) {
	if p.ForgeKind == db.ForgeKindNone {
		return forge.Site{}, fault.New(fault.InvalidArgument, "project %s has no forge", p.Name).
			WithHint("An admin sets github, gitlab or gitea, as in: deployctl project set %s --forge github", p.Name)
	}
	return forge.Setting{Kind: forge.Kind(p.ForgeKind), API: p.ForgeAPI, Repository: p.ForgeRepository}.Locate(p.Repository)
}

// Forge describes a project's forge, but for its errors. It returns nil if there is none.
func Forge(p db.Project) *deployv1.Forge {
	if p.ForgeKind == db.ForgeKindNone {
		return nil // without wording the refusal, which a list would do for each project
	}
	site, err := ForgeSite(p)
	if err != nil {
		return nil
	}
	return &deployv1.Forge{
		Kind: wire.EnumOf[deployv1.ForgeKind](p.ForgeKind), Api: site.API.String(), Repository: site.Repository,
		GivenApi: p.ForgeAPI, GivenRepository: p.ForgeRepository,
	}
}
