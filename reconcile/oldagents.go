package reconcile

import (
	"context"

	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/model/secret"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// reviewOldAgents names the targets whose agents are too old for the revision. Servers are upgraded before nodes.
func (r *resolution) reviewOldAgents(ctx context.Context, out *deployv1.Review) error {
	nodes, err := r.targetsWithOldAgents(ctx)
	if err != nil || len(nodes) == 0 {
		return err
	}
	secrets, err := r.secretsOnlyForProject(ctx)
	if err != nil {
		return err
	}
	features := r.result.NewerThanFirstRelease()
	for _, name := range secrets {
		features = append(features, "the secret "+name+", which is encrypted to the project and not to its pool")
	}
	if len(features) == 0 {
		return nil
	}
	unsupported := &deployv1.Unsupported{Nodes: nodes}
	for _, feature := range features {
		unsupported.Violations = append(unsupported.Violations, "upgrade the agent: it is too old for "+feature)
	}
	out.Unsupported = append(out.Unsupported, unsupported)
	return nil
}

func (r *resolution) targetsWithOldAgents(ctx context.Context) (names []string, err error) {
	old, err := r.store.Read().NodesWithOldAgents(ctx, r.project.Org)
	if err != nil {
		return nil, err
	}
	isOld := make(map[id.Node]bool, len(old))
	for _, node := range old {
		isOld[node] = true
	}
	for _, target := range r.result.Chosen.List {
		if isOld[target.ID] {
			names = append(names, target.Name)
		}
	}
	return names, nil
}

// secretsOnlyForProject names those that an old agent cannot open, as it has only its pool's key.
// A plan tries no key, and names none.
func (r *resolution) secretsOnlyForProject(ctx context.Context) (names []string, err error) {
	if r.result.Kind == revision.Stop || len(r.result.AgeFiles()) == 0 || r.preview != nil {
		return nil, nil
	}
	keys, err := r.store.SecretKeysOf(ctx, r.project.Org, r.project.OriginalName, r.project.Pool)
	if err != nil {
		return nil, err
	}
	poolKey, err := r.store.PoolIdentity(ctx, r.project.Org, r.project.Pool)
	if err != nil {
		return nil, err
	}
	for _, name := range text.Keys(r.result.Plan.Secrets) {
		f, isAge := r.files.Lookup(r.result.Plan.Secrets[name].Age)
		if !isAge {
			continue
		}
		file, err := r.files.Read(f, secret.MaxFileSize)
		if err != nil {
			return nil, err
		}
		if secret.IsFor(file, keys.Identities...) && !secret.IsFor(file, poolKey) {
			names = append(names, name)
		}
	}
	return names, nil
}
