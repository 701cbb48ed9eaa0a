package reconcile

import (
	"context"

	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/secret"
)

// warnUnlessReadable warns of an age file whose key no run of the project would bring. A plan tries no key.
func (r *resolution) warnUnlessReadable(ctx context.Context, name string, s plan.Secret) error {
	f, isAge := r.files.Lookup(s.Age)
	if !isAge || r.preview != nil {
		return nil
	}
	keys, err := r.store.SecretKeysOf(ctx, r.project.Org, r.project.OriginalName, r.project.Pool)
	if err != nil {
		return err
	}
	file, err := r.files.Read(f, secret.MaxFileSize)
	if err == nil && !secret.IsFor(file, keys.Identities...) {
		r.warn("The secret %s is not encrypted to project %s, or to pool %s. Only a node with an --identity of its own can read it.",
			name, r.project.Name, r.project.Pool)
	}
	return err
}
