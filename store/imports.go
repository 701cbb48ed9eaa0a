package store

import (
	"context"
	"fmt"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/revision"
)

// ImportOf returns a project's latest import. It is the zero one if there has been none.
func ImportOf(ctx context.Context, q db.Reader, project int64) (db.Import, error) {
	latest, err := q.GetImport(ctx, project)
	if IsMissing(err) {
		return db.Import{}, nil
	}
	return latest, err
}

// Ciphertext returns an imported file of the project that has this original name, checked against its digest.
func Ciphertext(ctx context.Context, q db.Reader, org, project string, file plan.Import) ([]byte, error) {
	ciphertext, err := q.GetImportedFile(ctx, org, project, file.Digest)
	if err != nil {
		return nil, fmt.Errorf("read the imported file %s: %w", file.Path, err)
	}
	if digest.Of(ciphertext) != file.Digest {
		return nil, fmt.Errorf("the stored content of the imported file %s does not match its digest", file.Path)
	}
	return ciphertext, nil
}

func (s *Store) readImported(
	ctx context.Context, rev revision.Revision, file plan.Import, yield func(data []byte, last bool) error,
) error {
	ciphertext, err := Ciphertext(ctx, s.Read(), rev.Org, rev.Project, file)
	if err != nil {
		return err
	}
	return yield(ciphertext, true)
}
