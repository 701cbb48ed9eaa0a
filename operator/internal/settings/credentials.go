package settings

import (
	"cmp"
	"context"
	"fmt"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/app/source"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/credential"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/operator/internal/call"
	"github.com/countersign-deploy/countersign/operator/internal/describe"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

const maxCredential = 64 << 10

// SetCredential stores or removes a project's login to a git host, a registry or its forge.
func (s *Service) SetCredential(
	ctx context.Context, req *deployv1.SetCredentialRequest,
) (*deployv1.SetCredentialResponse, error) {
	by := call.CallerOf(ctx)
	project, err := by.FindProject(ctx, s.store.Read(), policy.Admin, req.GetOrg(), req.GetProject())
	if err != nil {
		return nil, err
	}
	c, err := readCredential(project, req)
	if err != nil {
		return nil, err
	}
	res := &deployv1.SetCredentialResponse{Credential: &deployv1.Credential{Kind: req.GetKind(), Host: c.Host}}
	if req.GetRemove() {
		return res, call.Once(ctx, s.store, req, new(deployv1.SetCredentialResponse), func(tx *store.Tx) error {
			return removeCredential(ctx, tx, by.Actor(), project, c)
		})
	}
	description, err := c.Describe()
	if err != nil {
		return nil, err
	}
	sealed, err := s.store.SealCredential(project.ID, c)
	if err != nil {
		return nil, err
	}
	res.Credential.Description = description
	return res, call.Once(ctx, s.store, req, new(deployv1.SetCredentialResponse), func(tx *store.Tx) error {
		tx.Record(ledger.Receipt{
			Kind: ledger.CredentialSet, Actor: by.Actor(),
			Subject: ledger.Subject{Org: project.Org, Project: project.Name},
			Summary: fmt.Sprintf("stored the %s credential for %s: %s", c.Kind, c.Host, description),
		})
		if err := resetForgeDuties(ctx, tx, project); err != nil {
			return err
		}
		return tx.PutCredential(ctx, db.PutCredentialParams{
			ProjectID: project.ID, Kind: string(c.Kind), Host: c.Host, Description: description, Sealed: sealed,
		})
	})
}

// readCredential checks a request. One to remove a credential needs only its kind and host.
func readCredential(project db.Project, req *deployv1.SetCredentialRequest) (credential.Credential, error) {
	kind := credential.Kind(wire.Word(req.GetKind()))
	c := credential.Credential{
		Kind: kind, Host: credential.NormalHost(kind, cmp.Or(req.GetHost(), usualHost(project, kind))),
		User: req.GetUser(), Secret: req.GetSecret(), Trust: req.GetTrust(),
	}
	isApp := req.GetGithubApp() != "" || req.GetGithubInstallation() != 0
	switch isEmpty := c.Secret == "" && c.Trust == ""; {
	case c.Host == "" && kind == credential.Forge:
		_, err := describe.ForgeSite(project)
		return c, err
	case c.Host == "":
		return c, fault.New(fault.InvalidArgument,
			"the repository of %s names no host for a credential of the kind %s", project.Name, kind).
			WithHint("Name the host: deployctl credential set %s %s HOST", project.Name, kind)
	case req.GetRemove():
		return c, nil
	case req.GetAnonymous() && (c.Secret != "" || c.User != "" || kind == credential.SSH || isApp):
		return c, fault.New(fault.InvalidArgument,
			"an anonymous credential is for https or a registry, and has no user or secret")
	case isEmpty && !isApp && !req.GetAnonymous() && kind != credential.SSH:
		return c, fault.New(fault.InvalidArgument, "give a token, a private authority, or both").
			WithHint("For a host that needs no login, give --anonymous.")
	case max(len(c.User), len(c.Secret), len(c.Trust)) > maxCredential:
		return c, fault.New(fault.InvalidArgument, "a credential is larger than %d KiB", maxCredential>>10)
	}
	if isApp {
		c.App = &credential.GitHubApp{ID: req.GetGithubApp(), Installation: req.GetGithubInstallation(), Key: c.Secret}
		c.Secret = ""
	}
	return c, nil
}

// usualHost returns the host that a credential is for unless it names another, or "".
func usualHost(project db.Project, kind credential.Kind) string {
	if kind != credential.Forge {
		return source.HostOf(project.Repository, kind)
	}
	site, err := describe.ForgeSite(project)
	if err != nil {
		return ""
	}
	return site.CredentialHost()
}

func removeCredential(
	ctx context.Context, tx *store.Tx, by ledger.Actor, project db.Project, c credential.Credential,
) error {
	inherited, err := tx.ForgetInheritedHost(ctx, c.Host, project.ID)
	if err != nil {
		return err
	}
	removed, err := tx.DeleteCredential(ctx, project.ID, string(c.Kind), c.Host)
	if err != nil {
		return err
	}
	if removed+inherited == 0 {
		return fault.New(fault.NotFound, "project %s has no such credential", project.Name).
			WithHint("See those it has with: deployctl status %s", project.Name)
	}
	tx.Record(ledger.Receipt{
		Kind: ledger.CredentialRemoved, Actor: by, Subject: ledger.Subject{Org: project.Org, Project: project.Name},
		Summary: fmt.Sprintf("removed the %s credential for %s", c.Kind, c.Host),
	})
	return resetForgeDuties(ctx, tx, project)
}
