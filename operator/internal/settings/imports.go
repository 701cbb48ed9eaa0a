package settings

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"

	"github.com/countersign-deploy/countersign/internal/api/review"
	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/imports"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/model/secret"
	"github.com/countersign-deploy/countersign/internal/server/lookup"
	"github.com/countersign-deploy/countersign/operator/internal/call"
	"github.com/countersign-deploy/countersign/operator/internal/edit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// ImportFiles replaces what a project has imported. It is the one place where a server opens imported files:
// in memory, to learn their names and which values have changed.
func (s *Service) ImportFiles(
	ctx context.Context, req *deployv1.ImportFilesRequest,
) (*deployv1.ImportFilesResponse, error) {
	c, res := call.CallerOf(ctx), new(deployv1.ImportFilesResponse)
	project, err := c.FindProject(ctx, s.store.Read(), policy.Admin, req.GetOrg(), req.GetProject())
	if err != nil {
		return nil, err
	}
	keys, err := s.store.ProjectKeys(ctx, project.Org, project.OriginalName)
	if err != nil {
		return nil, err
	}
	given, err := openGiven(req.GetFiles(), project, keys)
	if err != nil {
		return nil, err
	}
	in := importing{req: req, at: call.Scope(project.Org, project.Name), keys: keys, given: given}
	if req.GetDryRun() {
		return res, s.store.Snapshot(ctx, func(q db.Reader) error {
			change, err := in.plan(ctx, q)
			change.describe(res)
			return err
		})
	}
	return res, s.guard.ChangeSettings(ctx, req, res, in.at, func(tx *store.Tx) error {
		change, err := in.plan(ctx, tx.Queries)
		if change.describe(res); err != nil || !change.changes() {
			return err
		}
		return in.save(ctx, tx, c.Actor(), change)
	})
}

func openGiven(files []*deployv1.EncryptedFile, project db.Project, keys store.SecretKeys) ([]imports.Given, error) {
	plain, given := make([]imports.File, len(files)), make([]imports.Given, len(files))
	for i, f := range files {
		plain[i] = imports.File{Path: f.GetPath(), Format: plan.ImportFormat(wire.Word(f.GetFormat())), Executable: f.GetExecutable()}
		if f.Owner != nil {
			plain[i].Owner = new(int(f.GetOwner()))
		}
	}
	// Once before the work of opening them, and once with their sizes.
	if err := imports.Check(plain); err != nil {
		return nil, err
	}
	for i, f := range files {
		content, err := imports.Decrypt(f.GetCiphertext(), plain[i].Path, plain[i].Format, keys.Identities)
		if errors.Is(err, secret.ErrNoIdentity) {
			return nil, fault.New(fault.InvalidArgument, "%s is not encrypted to the key of project %s", f.GetPath(), project.Name)
		}
		if err != nil {
			return nil, fault.New(fault.InvalidArgument, "cannot import %s: %v", f.GetPath(), err)
		}
		plain[i].Content = content
		given[i] = imports.Given{File: plain[i], Ciphertext: f.GetCiphertext()}
	}
	return given, imports.Check(plain)
}

// importing is a request whose files are open.
type importing struct {
	req   *deployv1.ImportFilesRequest
	at    policy.Scope
	keys  store.SecretKeys
	given []imports.Given
}

// importChange is one that has passed every check.
type importChange struct {
	project       db.Project
	before, after db.Import
	// vars are all of the project's afterwards.
	vars map[string]string
}

// plan works out what the request would do, and writes nothing.
func (in importing) plan(ctx context.Context, q db.Reader) (importChange, error) {
	project, err := lookup.ActiveProject(ctx, q, in.at.Org, in.at.Project)
	if err != nil {
		return importChange{}, err
	}
	before, err := store.ImportOf(ctx, q, project.ID)
	if err != nil {
		return importChange{}, err
	}
	if err := edit.RefuseSecretVars(project.Vars, in.req.GetVars(), in.req.GetPublicVars()); err != nil {
		return importChange{}, err
	}
	vars := imports.ReplaceVars(project.Vars, before.Vars, in.req.GetVars())
	if err := revision.CheckVars(vars); err != nil {
		return importChange{}, err
	}
	stored, err := in.openStored(ctx, q, project, before.Files)
	if err != nil {
		return importChange{}, err
	}
	pool, err := q.GetPool(ctx, project.Org, project.Pool)
	if err != nil {
		return importChange{}, err
	}
	after := db.Import{Number: before.Number + 1, Vars: in.req.GetVars()}
	known := slices.Concat(text.Keys(vars, project.CarriedVars, pool.Vars), in.req.GetOtherVariables())
	if after.Files, err = imports.Next(imports.NewID(after.Number), in.given, stored, known); err != nil {
		return importChange{}, err
	}
	return importChange{project: project, before: before, after: after, vars: vars}, nil
}

func (in importing) openStored(
	ctx context.Context, q db.Reader, project db.Project, files plan.Imports,
) (stored []imports.Stored, err error) {
	for _, f := range files {
		ciphertext, err := store.Ciphertext(ctx, q, project.Org, project.OriginalName, f)
		if err != nil {
			return nil, err
		}
		content, err := imports.Decrypt(ciphertext, f.Path, f.Format, in.keys.Identities)
		if err != nil {
			return nil, err
		}
		hasOldKey := !secret.IsFor(ciphertext, in.keys.Identities[0])
		stored = append(stored, imports.Stored{Import: f, Content: content, HasOldKey: hasOldKey})
	}
	return stored, nil
}

func (c importChange) changesFiles() bool {
	return !slices.EqualFunc(c.before.Files, c.after.Files, func(a, b plan.Import) bool { return reflect.DeepEqual(a, b) })
}

func (c importChange) changes() bool {
	return c.changesFiles() || !maps.Equal(c.before.Vars, c.after.Vars) || !maps.Equal(c.project.Vars, c.vars)
}

func (in importing) save(ctx context.Context, tx *store.Tx, by ledger.Actor, c importChange) error {
	for _, g := range in.given {
		if f, _ := c.after.Files.At(g.Path); f.Digest == digest.Of(g.Ciphertext) {
			if err := tx.PutImportedFile(ctx, c.project.ID, f.Digest, g.Ciphertext); err != nil {
				return err
			}
		}
	}
	if err := tx.ReplaceImportedFiles(ctx, c.project.ID, c.after.Files.Digests()); err != nil {
		return err
	}
	row := db.PutImportParams{
		ProjectID: c.project.ID, Number: c.after.Number, Files: c.after.Files, Vars: c.after.Vars, ImportedBy: by.Name,
	}
	if err := tx.PutImport(ctx, row); err != nil {
		return err
	}
	withVars := c.project
	withVars.Vars = c.vars
	saved, err := saveProject(ctx, tx, withVars, false)
	if err != nil {
		return err
	}
	set := overridden{vars: text.Keys(c.after.Vars)}.changed(c.project, saved)
	cleared, err := clearOverrides(ctx, tx, by, saved, set)
	if err != nil {
		return err
	}
	receipt := c.receipt(review.Imports(c.before.Files, c.after.Files))
	receipt.Changes = append(receipt.Changes, ledger.Changes(overrideFields(saved), overrideFields(cleared))...)
	receipt.Actor, receipt.Subject = by, ledger.Subject{Org: in.at.Org, Project: in.at.Project}
	tx.Record(receipt)
	return nil
}
