package reconcile

import (
	"fmt"
	"testing"

	"filippo.io/age"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/secret"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

func TestPrepareNamesTheNodesThatAreTooOldForARevision(t *testing.T) {
	b := newBench(t)
	shop, err := b.store.Read().GetProject(t.Context(), "default", "shop")
	testkit.Must(t, err)
	testkit.Must(t, b.store.Write(t.Context(), func(tx *store.Tx) error { return tx.AddProjectKey(t.Context(), shop) }))
	keys, err := b.store.SecretKeysOf(t.Context(), "default", "shop", "default")
	testkit.Must(t, err)
	poolKey, err := b.store.PoolIdentity(t.Context(), "default", "default")
	testkit.Must(t, err)
	refusals := func(to age.Recipient) (said string) {
		file, err := secret.Encrypt([]byte("open-sesame"), []age.Recipient{to})
		testkit.Must(t, err)
		b.repo.Commit("Add a secret", testkit.Files{"db.age": string(file), "deploy.yaml": "secrets: {db: {age: db.age}}\ntasks: [{command: {run: 'true'}}]"})
		rev, err := b.Prepare(t.Context(), &deployv1.ReconcileIntent{Project: "shop"})
		testkit.Must(t, err)
		for _, u := range rev.GetReview().GetUnsupported() {
			said += fmt.Sprint(u.GetNodes(), u.GetViolations())
		}
		return said
	}
	testkit.Equal(t, "a node that has never linked", refusals(keys.Latest), "")

	b.exec("UPDATE nodes SET process = 'old'")
	testkit.Equal(t, "an old agent, with its pool's secret", refusals(poolKey.Recipient()), "")
	testkit.Contains(t, refusals(keys.Latest), "[web] [upgrade the agent: it is too old for the secret db,")

	versioned, err := b.Prepare(t.Context(), &deployv1.ReconcileIntent{Project: "shop", Version: "1.4.2"})
	testkit.Must(t, err)
	testkit.Contains(t, fmt.Sprint(versioned.GetReview().GetUnsupported()[0].GetViolations()), "it is too old for --version")

	b.repo.Commit("Add a loop", testkit.Files{
		"hosts": "${{ for h in ['b', 'a'].sort() }}${{ h }}${{ end }}", "deploy.yaml": "tasks: [{file: {path: out, template: hosts}}]",
	})
	looping, err := b.Prepare(t.Context(), &deployv1.ReconcileIntent{Project: "shop"})
	testkit.Must(t, err)
	testkit.Contains(t, fmt.Sprint(looping.GetReview().GetUnsupported()[0].GetViolations()),
		"it is too old for blocks in templates", "it is too old for the function sort")

	b.exec("INSERT INTO node_reports (node_id, process) VALUES ('n-1', 'old')")
	testkit.Equal(t, "an agent that reports", refusals(keys.Latest), "")
}
