// Package secrets tells whom to encrypt a secret to, and moves secrets from a pool's key to a project's.
package secrets

import (
	"context"

	"filippo.io/age"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/model/secret"
	"github.com/countersign-deploy/countersign/operator/internal/call"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// Service handles the calls of SecretService.
type Service struct {
	store *store.Store
}

// New returns a Service.
func New(st *store.Store) *Service {
	return &Service{store: st}
}

// maxRecipients bounds the projects, and the keys, that one request may name.
const maxRecipients = 1000

var errTooManyRecipients = fault.New(fault.InvalidArgument, "a secret can have at most %d recipients", maxRecipients)

// GetRecipients returns the keys of the named projects, and whose the named keys are.
func (s *Service) GetRecipients(
	ctx context.Context, req *deployv1.GetRecipientsRequest,
) (*deployv1.GetRecipientsResponse, error) {
	c, q, org := call.CallerOf(ctx), s.store.Read(), call.Org(req)
	if _, _, err := c.Visible(org); err != nil {
		return nil, err
	}
	if max(len(req.GetProjects()), len(req.GetKeys())) > maxRecipients {
		return nil, errTooManyRecipients
	}
	res := new(deployv1.GetRecipientsResponse)
	add := func(kind deployv1.RecipientKind, name, key string, visible bool) {
		if !visible {
			name = ""
		}
		res.Recipients = append(res.Recipients, &deployv1.Recipient{Kind: kind, Name: name, Key: key})
	}
	for _, name := range req.GetProjects() {
		project, err := c.FindProject(ctx, q, policy.Viewer, org, name)
		if err != nil {
			return nil, err
		}
		keys, err := s.store.SecretKeysOf(ctx, org, project.OriginalName, project.Pool)
		if err != nil {
			return nil, err
		}
		add(deployv1.RecipientKind_RECIPIENT_KIND_PROJECT, project.Name, keys.Latest.String(), true)
	}
	projects, err := q.ProjectsWithKeys(ctx, req.GetKeys())
	if err != nil {
		return nil, err
	}
	for _, p := range projects {
		visible := p.Org == org && c.Grants.Allow(policy.Viewer, call.Scope(org, p.Name))
		add(deployv1.RecipientKind_RECIPIENT_KIND_PROJECT, p.Name, p.Recipient, visible)
	}
	pools, err := q.PoolsWithKeys(ctx, req.GetKeys())
	for _, p := range pools {
		add(deployv1.RecipientKind_RECIPIENT_KIND_POOL, p.Name, p.Recipient, p.Org == org)
	}
	return res, err
}

// ListPoolSecrets finds the secrets that every project of a pool could read.
func (s *Service) ListPoolSecrets(
	ctx context.Context, req *deployv1.ListPoolSecretsRequest,
) (*deployv1.ListPoolSecretsResponse, error) {
	page, err := call.ReadPage(req)
	if err != nil {
		return nil, err
	}
	query := db.LatestRevisionsParams{Org: call.Org(req), After: page.After, PageSize: page.Limit()}
	if query.WholeOrg, query.Visible, err = call.CallerOf(ctx).Visible(query.Org); err != nil {
		return nil, err
	}
	rows, err := s.store.Read().LatestRevisions(ctx, query)
	if err != nil {
		return nil, err
	}
	res := new(deployv1.ListPoolSecretsResponse)
	rows, res.NextPageToken = call.Cut(page, rows, func(row db.LatestRevisionsRow) string { return row.Name })
	for _, row := range rows {
		rev, err := revision.Decode(row.Body, row.Digest)
		if err != nil {
			return nil, err
		}
		files, err := s.poolSecrets(ctx, rev, row)
		if err != nil {
			return nil, err
		}
		if files != nil {
			res.Projects = append(res.Projects,
				&deployv1.PoolSecrets{
					Project: row.Name, Pool: rev.Pool, Repository: rev.Source.Repository, Files: files,
				})
		}
	}
	return res, nil
}

// poolSecrets returns the revision's age files that are encrypted to its pool.
func (s *Service) poolSecrets(
	ctx context.Context, rev revision.Revision, row db.LatestRevisionsRow,
) (shared []string, err error) {
	switch {
	case row.Pruned && row.PredatesKey:
		// The files are gone, but they cannot have been encrypted to the project.
		return rev.AgeFiles(), nil
	case row.Pruned || len(rev.AgeFiles()) == 0:
		return nil, nil
	}
	pool, err := s.store.PoolIdentity(ctx, rev.Org, rev.Pool)
	if store.IsMissing(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	files, err := s.store.Release(ctx, rev.Release)
	if err != nil {
		return nil, err
	}
	for _, name := range rev.AgeFiles() {
		keys, err := secret.KeysOf(files, []string{name}, []age.Identity{pool})
		if err != nil {
			return nil, err
		}
		if len(keys) > 0 {
			shared = append(shared, name)
		}
	}
	return shared, nil
}

// MoveSecret can only narrow who reads a secret, which is why it needs no approval.
func (s *Service) MoveSecret(
	ctx context.Context, req *deployv1.MoveSecretRequest,
) (*deployv1.MoveSecretResponse, error) {
	if len(req.GetProjects()) == 0 {
		return nil, fault.New(fault.InvalidArgument, "name the projects that the secret is for")
	}
	if len(req.GetProjects()) > maxRecipients {
		return nil, errTooManyRecipients
	}
	var recipients []age.Recipient
	var identities []age.Identity
	header := secret.Header(req.GetFile())
	for _, name := range req.GetProjects() {
		project, err := call.CallerOf(ctx).FindProject(ctx, s.store.Read(), policy.Requester, req.GetOrg(), name)
		if err != nil {
			return nil, err
		}
		keys, err := s.store.SecretKeysOf(ctx, project.Org, project.OriginalName, project.Pool)
		if err != nil {
			return nil, err
		}
		if identities = keys.Identities; !secret.IsFor(header, identities...) {
			return nil, fault.New(fault.InvalidArgument,
				"it is encrypted neither to project %s nor to its pool, %s", name, project.Pool)
		}
		recipients = append(recipients, keys.Latest)
	}
	value, err := secret.Decrypt(req.GetFile(), identities)
	if err != nil {
		return nil, fault.New(fault.InvalidArgument, "%v", err)
	}
	file, err := secret.Encrypt(value, recipients)
	return &deployv1.MoveSecretResponse{File: file}, err
}
