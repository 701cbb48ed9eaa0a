package settings

import (
	"cmp"
	"context"
	"strings"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/operator/internal/describe"
	"github.com/countersign-deploy/countersign/operator/internal/edit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// editForge checks the whole setting each time, since a new repository may no longer tell where the forge is.
func editForge(p *db.Project, req *deployv1.SetProjectRequest) error {
	if req.GetForge() == deployv1.ForgeKind_FORGE_KIND_NONE {
		if req.GetForgeApi() != "" || req.GetForgeRepository() != "" {
			return fault.New(fault.InvalidArgument, "the forge of %s is none, so it can have no API or repository", p.Name).
				WithHint("Name a forge, or leave out --forge-api and --forge-repo (in a file, forge_api and forge_repo).")
		}
		p.ForgeKind, p.ForgeAPI, p.ForgeRepository = db.ForgeKindNone, "", ""
		return nil
	}
	p.ForgeKind = cmp.Or(db.ForgeKind(wire.Word(req.GetForge())), p.ForgeKind)
	edit.SetIfGiven(&p.ForgeAPI, req.ForgeApi)
	edit.SetIfGiven(&p.ForgeRepository, req.ForgeRepository)
	p.ForgeRepository = strings.TrimSuffix(p.ForgeRepository, ".git")
	switch {
	case wire.EnumOf[deployv1.ForgeKind](p.ForgeKind) == 0:
		return fault.New(fault.InvalidArgument, "forge must be github, gitlab, gitea or none")
	case p.ForgeKind == db.ForgeKindNone && p.ForgeAPI == "" && p.ForgeRepository == "":
		return nil
	}
	_, err := describe.ForgeSite(*p)
	return err
}

// forgeFields spells a project's forge for receipts.
func forgeFields(p db.Project) map[string]string {
	if p.ForgeKind == db.ForgeKindNone {
		return nil
	}
	return map[string]string{"forge": string(p.ForgeKind), "forge_api": p.ForgeAPI, "forge_repo": p.ForgeRepository}
}

// resetForgeDuties is for after a change of settings or credentials. What had failed is tried at once, and each plan is
// made again.
func resetForgeDuties(ctx context.Context, tx *store.Tx, p db.Project) error {
	if p.ForgeKind == db.ForgeKindNone {
		return tx.EndForgeDuties(ctx, p.ID)
	}
	return tx.StartForgeDuties(ctx, p.ID)
}
