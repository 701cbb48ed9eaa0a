package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/expr"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/secret"
)

// MaskInstalled adds to Host.Mask all that the installed app may print: its secrets, what its tasks make from them,
// and their earlier values. It fails if it cannot learn a secret that a task was given. It takes the place of Do.
//
// It runs no command, since nobody has approved a reading of logs. What a command gave the app is in the history.
func (r *Run) MaskInstalled(ctx context.Context) error {
	earlier, err := r.Host.Secrets.Recall()
	if err != nil {
		return err
	}
	for _, past := range earlier {
		r.Host.Mask.AddEarlier(past)
	}
	for _, file := range r.hostFiles() {
		r.Host.Mask.AddEnvFile(string(file.Value))
	}
	app := r.Host.App
	if len(app.Plan.Secrets)+len(app.Plan.Imports()) == 0 {
		return nil
	}
	if _, err := r.fetch(ctx); err != nil {
		return err
	}
	if err := r.maskInstalledImports(earlier); err != nil {
		return err
	}
	values, failures := map[string]string{}, map[string]error{}
	for _, name := range text.Keys(app.Plan.Secrets) {
		value, err := r.openOrRecall(ctx, name, earlier)
		if failures[name] = err; err == nil {
			values[name] = string(value)
			r.Host.Mask.Add(values[name])
		}
	}
	app.Derived = r.Host.Mask.AddFound
	steps, err := app.Bind(ctx, app.Plan.Tasks, r.Host.Node, r.Host.Site.Root, values)
	if err != nil {
		return err
	}
	for _, s := range steps {
		for _, name := range expr.SecretsAmong(s.Hides) {
			if failures[name] != nil && s.Status != plan.Skipped {
				return fmt.Errorf("cannot read the secret %s from %s: %w", name, app.Plan.Secrets[name], failures[name])
			}
		}
	}
	return nil
}

func (r *Run) openOrRecall(ctx context.Context, name string, latestFirst []secret.PastValue) (value []byte, err error) {
	source := r.Host.App.Plan.Secrets[name]
	if err = errNoCode; source.Command == nil {
		value, err = r.open(ctx, source)
	}
	known := slices.IndexFunc(latestFirst, func(past secret.PastValue) bool { return past.Name == name })
	if err != nil && known >= 0 {
		return latestFirst[known].Value, nil
	}
	return value, err
}

// SecretFiles returns the node's own files from which a plan takes secrets.
func SecretFiles(p plan.Plan) (paths []string) {
	for _, name := range text.Keys(p.Secrets) {
		if path := p.Secrets[name].File; path != "" {
			paths = append(paths, path)
		}
	}
	if s := p.Runs(); s != nil {
		for _, service := range s.Services {
			paths = append(paths, service.HostFiles...)
		}
	}
	return paths
}
