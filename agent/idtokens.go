package agent

import (
	"context"
	"errors"
	"sync"
	"time"

	"google.golang.org/grpc/status"

	"github.com/countersign-deploy/countersign/internal/host/task"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// idTokens are those that a run has, by audience. Each is used for half of its life, however many programs the run starts.
type idTokens struct {
	mu         sync.Mutex
	byAudience map[string]task.IDToken
}

func (r *run) idToken(ctx context.Context, audience string) (task.IDToken, error) {
	r.tokens.mu.Lock()
	defer r.tokens.mu.Unlock()
	if token := r.tokens.byAudience[audience]; time.Now().Before(token.RenewAt) {
		return token, nil
	}
	var token task.IDToken
	err := r.ask(ctx, func(ctx context.Context) error {
		asked := time.Now()
		res, err := r.server.IssueIDToken(ctx, &deployv1.IssueIDTokenRequest{RunId: string(r.run), Audience: audience})
		token = task.IDToken{Value: res.GetToken(), RenewAt: asked.Add(res.GetLife().AsDuration() / 2)}
		return err
	})
	if refusal, fromServer := status.FromError(err); err != nil && fromServer {
		return token, errors.New(refusal.Message())
	}
	if r.tokens.byAudience == nil {
		r.tokens.byAudience = map[string]task.IDToken{}
	}
	r.tokens.byAudience[audience] = token
	return token, err
}
