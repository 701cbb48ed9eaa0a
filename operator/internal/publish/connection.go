package publish

import (
	"cmp"
	"context"
	"errors"
	"net/http"

	"github.com/countersign-deploy/countersign/internal/app/githubapp"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/backend/forge"
	"github.com/countersign-deploy/countersign/internal/base/credential"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/operator/internal/describe"
	"github.com/countersign-deploy/countersign/store"
)

// connection opens a project's credentials, and a client of its forge, when there is first something to ask.
type connection struct {
	project db.Project
	store   *store.Store
	tokens  *githubapp.Tokens

	login  credential.Credential
	client *forge.Client
}

func (s *Service) connect(project db.Project) *connection {
	return &connection{project: project, store: s.cfg.Store, tokens: s.apps}
}

func (c *connection) forge(ctx context.Context) (*forge.Client, error) {
	if c.client != nil {
		return c.client, nil
	}
	site, err := describe.ForgeSite(c.project)
	if err != nil {
		return nil, err
	}
	credentials, err := c.store.AllCredentials(ctx, c.project.ID)
	if err != nil {
		return nil, err
	}
	c.login = loginFor(site, credentials)
	login := forge.Login{Token: c.login.Secret, Authority: c.login.Trust}
	if c.login.App != nil && site.Kind == forge.GitHub {
		exchanged := c.tokens.Exchange(ctx, credential.Set{c.login})[0]
		if exchanged.Failure != nil {
			return nil, exchanged.Failure
		}
		login.Token, login.App = exchanged.Secret, c.login.App.ID
	}
	if login.Token == "" {
		return nil, fault.New(fault.NoAccess, "the project has no token for %s", site.CredentialHost()).
			WithHint("An admin stores one with: deployctl credential set %s forge", c.project.Name)
	}
	c.client, err = forge.Open(site, login)
	return c.client, err
}

// loginFor prefers the forge's own credential to git's. Both must be for the forge's host.
func loginFor(site forge.Site, credentials credential.Set) credential.Credential {
	git := credentials.For(credential.HTTPS, site.CredentialHost())
	own := credentials.For(credential.Forge, site.CredentialHost())
	if own.Kind == "" {
		return git
	}
	own.Trust = cmp.Or(own.Trust, git.Trust)
	return own
}

// forgetRefusedToken has an app ask for a new token, if the error says that the last was revoked.
func (c *connection) forgetRefusedToken(err error) {
	if refusal, ok := errors.AsType[*forge.Error](err); ok && refusal.Status == http.StatusUnauthorized {
		c.tokens.Forget(credential.Set{c.login})
	}
}

func (c *connection) close() {
	if c.client != nil {
		c.client.Close()
	}
}

// label names the project at its forge, where projects of several orgs may meet.
// A rename does not change it, since a branch's rules may require a status of this name.
func (c *connection) label() string {
	if c.project.Org == id.Default {
		return c.project.OriginalName
	}
	return c.project.Org + "/" + c.project.OriginalName
}
