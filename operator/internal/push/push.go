// Package push takes a git host's word that there was a push or a pull request, and manages the secret by which the
// host proves it.
package push

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/operator/internal/call"
	"github.com/countersign-deploy/countersign/operator/internal/edit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// Service handles SetWebhook, and the pushes themselves.
type Service struct {
	store *store.Store
}

// New returns a Service.
func New(st *store.Store) *Service {
	return &Service{store: st}
}

const (
	// Pattern is the route of Receive.
	Pattern = "POST /hooks/{org}/{project}"
	// maxPush is the most that GitHub sends.
	maxPush     = 25 << 20
	pushTimeout = 30 * time.Second
)

func webhookPurpose(project int64) string { return fmt.Sprint("webhook of project ", project) }

// SetWebhook gives a project a new secret for pushes, or removes the one that it has.
func (s *Service) SetWebhook(
	ctx context.Context, req *deployv1.SetWebhookRequest,
) (*deployv1.SetWebhookResponse, error) {
	c, res := call.CallerOf(ctx), new(deployv1.SetWebhookResponse)
	project, err := c.FindProject(ctx, s.store.Read(), policy.Admin, req.GetOrg(), req.GetProject())
	if err != nil {
		return nil, err
	}
	var sealed []byte
	change := ledger.Change{Field: "webhook"}
	if project.WebhookSecret != nil {
		change.Before = "on"
	}
	if !req.GetRemove() {
		change.After = "on, with a new secret"
		res.Path, res.Secret = "/hooks/"+project.Org+"/"+project.Name, id.NewSecret()
		if sealed, err = s.store.MasterKey().Seal(webhookPurpose(project.ID), []byte(res.GetSecret())); err != nil {
			return nil, err
		}
	}
	return res, call.Once(ctx, s.store, req, res, func(tx *store.Tx) error {
		if change.Before != change.After {
			changes := []ledger.Change{change}
			tx.Record(ledger.Receipt{
				Kind: ledger.ProjectChanged, Actor: c.Actor(),
				Subject: ledger.Subject{Org: project.Org, Project: project.Name},
				Summary: edit.Summary(changes), Changes: changes,
			})
		}
		return tx.SetWebhookSecret(ctx, project.ID, sealed)
	})
}

// Receive takes nothing from the payload. It only has the leader ask git and the forge, so a replayed or forged event
// can propose and plan nothing that is not there.
func (s *Service) Receive(w http.ResponseWriter, r *http.Request) {
	ctx, org, name := r.Context(), r.PathValue("org"), r.PathValue("project")
	const refusal = "there is no such webhook, or the secret is not its own"
	if id.OrgName.Check(org) != nil || id.ProjectName.Check(name) != nil {
		http.Error(w, refusal, http.StatusUnauthorized)
		return
	}
	project, err := s.store.Read().GetProject(ctx, org, name)
	secret, _ := s.store.MasterKey().Open(webhookPurpose(project.ID), project.WebhookSecret)
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(pushTimeout))
	switch {
	case err != nil && !store.IsMissing(err):
		http.Error(w, "the server cannot reach its database", http.StatusServiceUnavailable)
	case len(secret) == 0 || !provesSecret(r, http.MaxBytesReader(w, r.Body, maxPush), secret):
		http.Error(w, refusal, http.StatusUnauthorized)
	case s.wakeLeader(ctx, project.ID, r.Header) != nil:
		http.Error(w, "the server cannot reach its database", http.StatusServiceUnavailable)
	default:
		w.WriteHeader(http.StatusAccepted)
	}
}

// wakeLeader proposes nothing for a pull request's event, so a project that CI deploys can take just those.
func (s *Service) wakeLeader(ctx context.Context, project int64, event http.Header) error {
	q := s.store.Autocommit()
	if err := q.ForgeDutySoon(ctx, project, db.ForgeTopicComments); err != nil || isOfPullRequest(event) {
		return err
	}
	return q.LookSoon(ctx, project)
}

// isOfPullRequest also counts comments. Gitea sends GitHub's header too.
func isOfPullRequest(event http.Header) bool {
	github, gitlab := event.Get("X-GitHub-Event"), event.Get("X-Gitlab-Event")
	return strings.HasPrefix(github, "pull_request") || github == "issue_comment" ||
		gitlab == "Merge Request Hook" || gitlab == "Note Hook"
}
