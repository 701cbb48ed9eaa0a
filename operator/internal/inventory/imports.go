package inventory

import (
	"context"
	"slices"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/imports"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// describeImport returns nil if the project has no import, or has cleared it and deployed that.
func (s *Service) describeImport(ctx context.Context, q db.Reader, project db.Project) (*deployv1.ProjectImport, error) {
	latest, err := store.ImportOf(ctx, q, project.ID)
	if err != nil || latest.Number == 0 {
		return nil, err
	}
	out := &deployv1.ProjectImport{
		Number: latest.Number, By: latest.ImportedBy, Time: timestamppb.New(latest.ImportedAt),
		Vars: imports.VarsInForce(project.Vars, latest.Vars),
	}
	for _, f := range latest.Files {
		out.Files = append(out.Files, &deployv1.ImportedFile{
			Path: f.Path, Format: wire.EnumOf[deployv1.ImportFormat](f.Format), Names: text.Keys(f.Variables),
		})
	}
	if out.Undeployed, err = s.isUndeployed(ctx, q, latest, out.GetVars()); err != nil {
		return nil, err
	}
	if len(latest.Files)+len(latest.Vars) == 0 && !out.GetUndeployed() {
		return nil, nil
	}
	return out, nil
}

func (s *Service) isUndeployed(ctx context.Context, q db.Reader, latest db.Import, vars []string) (bool, error) {
	succeeded, err := q.LastSucceeded(ctx, latest.ProjectID)
	if store.IsMissing(err) || (err == nil && succeeded.Kind != revision.Apply) {
		return len(latest.Files)+len(vars) > 0, nil
	}
	if err != nil {
		return false, err
	}
	deployed, err := s.store.RevisionIn(ctx, q, succeeded.Digest)
	if err != nil {
		return false, err
	}
	isReplaced := func(was plan.Import) bool {
		is, _ := latest.Files.At(was.Path)
		return is.Fingerprint() != was.Fingerprint()
	}
	// A file that a later revision lacks is one that its stack does not use.
	hasNewFile := len(latest.Files) > len(deployed.Plan.Imports()) && latest.ImportedAt.After(succeeded.CreatedAt)
	values := deployed.Vars.Project.Plain()
	hasNewVar := slices.ContainsFunc(vars, func(name string) bool {
		value, isSet := values[name]
		return !isSet || value != latest.Vars[name]
	})
	return hasNewFile || hasNewVar || slices.ContainsFunc(deployed.Plan.Imports(), isReplaced), nil
}
