package reconcile

import (
	"context"
	"log/slog"
	"path/filepath"
	"sync"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/countersign-deploy/countersign/fleet"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/server/propose"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

func TestMain(m *testing.M) { testkit.Main(m) }

// bench is a leading reconciler with no operator before it, and the project "shop" on one node.
type bench struct {
	*Service
	t        *testing.T
	database string
	repo     *testkit.Repo
}

func newBench(t *testing.T) bench {
	t.Helper()
	t.Parallel()
	dir, repo, quiet := t.TempDir(), testkit.NewRepo(t), slog.New(slog.DiscardHandler)
	repo.Commit("Add the shop", testkit.Files{"deploy.yaml": "tasks: [{command: {run: 'true'}}]"})
	cfg := store.Config{DatabaseURL: testkit.MigratedDatabase(t), MasterKeyFile: filepath.Join(dir, "key"), Logger: quiet}
	_, err := store.Init(t.Context(), cfg, "admin")
	testkit.Must(t, err)
	st, err := store.Open(t.Context(), cfg)
	testkit.Must(t, err)
	t.Cleanup(st.Close)
	fl, err := fleet.Open(t.Context(), fleet.Config{Store: st, EtcdDir: filepath.Join(dir, "etcd"), Name: "test", Logger: quiet})
	testkit.Must(t, err)
	t.Cleanup(fl.Close)
	s, err := New(Config{Store: st, Fleet: fl, CacheDir: filepath.Join(dir, "git"), AllowLocalRepositories: true, Logger: quiet})
	testkit.Must(t, err)

	elected := make(chan struct{})
	once := sync.OnceFunc(func() { close(elected) })
	var running sync.WaitGroup
	running.Go(func() { fl.Run(t.Context(), func(context.Context) { once() }) })
	t.Cleanup(running.Wait)
	<-elected

	b := bench{s, t, cfg.DatabaseURL, repo}
	b.exec(`INSERT INTO nodes (id, org, pool, name, public_key, labels) VALUES ('n-1', 'default', 'default', 'web', '', '{}');
		INSERT INTO projects (org, name, pool, repository, path, ref, pin, stateful, placement, vars, policy, proposal_ttl_seconds, drift, poll_seconds)
		VALUES ('default', 'shop', 'default', '` + repo.Dir + `', '.', '', false, 'auto', '{}', '{}', '{"approvals": 1}', 3600, 'report', 0)`)
	return b
}

func (b bench) exec(sql string) { testkit.Must(b.t, testkit.Exec(b.t, b.database, sql)) }

func (b bench) rollouts() string {
	return testkit.Query(b.t, b.database, "SELECT count(*) FROM rollouts")
}

// approved returns a revision whose proposal is approved, with its intent cleared.
func (b bench) approved() (*deployv1.ReconcileIntent, *deployv1.ReconcileRevision) {
	ctx := b.t.Context()
	rev, err := b.Prepare(ctx, &deployv1.ReconcileIntent{Project: "shop"})
	testkit.Must(b.t, err)
	intent := proto.CloneOf(rev.GetIntent())
	testkit.Must(b.t, b.store.Write(ctx, func(tx *store.Tx) error {
		project, _ := tx.GetProject(ctx, "default", "shop")
		p, err := propose.Open(ctx, tx, ledger.Actor{Name: "author"}, project, rev, propose.Request{})
		testkit.Must(b.t, err)
		intent.Clearance = &deployv1.Clearance{ProposalId: string(p.Proposal.ID), SettingsVersion: 1, Approvers: []string{"reviewer"}}
		return tx.SetVerdict(ctx, db.SetVerdictParams{ID: p.Proposal.ID, State: db.ProposalStateApproved, ApprovalsRequired: 1, Approvers: []string{"reviewer"}})
	}))
	return intent, rev
}

func TestRepeatedCallsJoinOneRollout(t *testing.T) {
	b := newBench(t)
	intent, rev := b.approved()
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			evidence, err := b.ReconcileApproved(t.Context(), intent, rev)
			if runs := evidence.GetRollout().GetRuns(); err != nil || len(runs) != 1 || evidence.GetRollout().GetFence().GetGeneration() != 1 {
				t.Errorf("got %v, %v", evidence, err)
			}
		})
	}
	wg.Wait()
	testkit.Equal(t, "rollouts", b.rollouts(), "1")
}

func TestDispatchChecksItsClearance(t *testing.T) {
	b := newBench(t)
	refusal := func(_ *deployv1.ReconcileEvidence, err error) fault.Reason {
		t.Helper()
		testkit.Fails(t, err)
		return fault.From(err).Cause
	}
	ctx := t.Context()
	intent, rev := b.approved()
	testkit.Equal(t, "no clearance", refusal(b.ReconcileApproved(ctx, rev.GetIntent(), rev)), fault.NotApproved)
	testkit.Equal(t, "skipping a required approval", refusal(b.Reconcile(ctx, intent)), fault.NotApproved)

	other, err := b.Prepare(ctx, &deployv1.ReconcileIntent{Project: "shop", Vars: map[string]string{"a": "b"}})
	testkit.Must(t, err)
	testkit.Equal(t, "another revision", refusal(b.ReconcileApproved(ctx, intent, other)), fault.DigestMismatch)

	for _, c := range []struct {
		do, undo string
		want     fault.Reason
	}{
		{"UPDATE orgs SET settings_version = 2", "UPDATE orgs SET settings_version = 1", fault.SettingsChanged},
		{"UPDATE proposals SET expires_at = now()", "UPDATE proposals SET expires_at = now() + '1h'", fault.Expired},
		{"UPDATE proposals SET state = 'pending'", "UPDATE proposals SET state = 'approved'", fault.NotApproved},
	} {
		b.exec(c.do)
		testkit.Equal(t, c.do, refusal(b.ReconcileApproved(ctx, intent, rev)), c.want)
		b.exec(c.undo)
	}

	intent.Vars = other.GetIntent().GetVars()
	testkit.Equal(t, "another intent", refusal(b.ReconcileApproved(ctx, intent, rev)), fault.StaleRevision)
	testkit.Equal(t, "rollouts", b.rollouts(), "0")
}

func TestReconcileWithoutAProposalSaysThatNoOneApproved(t *testing.T) {
	b := newBench(t)
	evidence, err := b.Reconcile(t.Context(), &deployv1.ReconcileIntent{Project: "shop"})
	testkit.Must(t, err)
	testkit.Equal(t, "the run", evidence.GetRollout().GetRuns()[0].GetState(), deployv1.RunState_RUN_STATE_ALLOCATED)
	testkit.Contains(t, testkit.Query(t, b.database, "SELECT convert_from(body, 'UTF8') FROM receipts WHERE kind = 'proposal.dispatched'"),
		"no one approved", evidence.GetDigest())
}

func TestARevertMakesAPinStaleOnlyIfGitProposedIt(t *testing.T) {
	b := newBench(t)
	b.exec("UPDATE projects SET pin = true")
	intent, rev := b.approved()
	_, err := b.ReconcileApproved(t.Context(), intent, rev)
	testkit.Must(t, err)
	proposal := intent.GetClearance().GetProposalId()
	b.repo.Commit("Revert", testkit.Files{"deploy.yaml": "tasks: [{command: {run: 'false'}}]"})
	testkit.Must(t, b.CheckStale(t.Context(), proposal))
	b.exec("UPDATE proposals SET requester = 'system:git'")
	testkit.Fails(t, b.CheckStale(t.Context(), proposal), "the app's files differ")
	b.repo.Git("revert", "--no-edit", "HEAD")
	testkit.Must(t, b.CheckStale(t.Context(), proposal))
}

func TestAReviewSaysIfItsAuthorsWereNotRead(t *testing.T) {
	b := newBench(t)
	_, first := b.approved()
	testkit.Equal(t, "from git", first.GetReview().GetAuthorsUnread(), false)
	again, err := b.Prepare(t.Context(), &deployv1.ReconcileIntent{Project: "shop", Ref: first.GetCommit(), Pin: true})
	testkit.Must(t, err)
	testkit.Equal(t, "from stored content", again.GetReview().GetAuthorsUnread(), true)
}
