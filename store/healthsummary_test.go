package store

import (
	"fmt"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/backend/webhook"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/status"
)

// deployedShop is a project that has succeeded on all its nodes, whose agents are linked. It takes their number.
const deployedShop = `
SET session_replication_role = replica;
INSERT INTO projects (org, name, pool, repository, path, ref, pin, stateful, placement, vars, policy, drift,
                      poll_seconds, proposal_ttl_seconds, generation)
VALUES ('default', 'shop', 'default', '', '', '', false, 'no', '{}', '{}', '{}', 'report', 0, 60, 1);
INSERT INTO nodes (id, org, pool, name, labels, public_key, process)
SELECT n, 'default', 'default', 'web-' || n, '{}', '', 'agent' FROM generate_series(1, %d) n;
INSERT INTO proposals (id, project_id, kind, state, digest, commit, nodes, intent, requester, message, change,
                       exception, since, expires_at, closed_at, succeeded_at)
VALUES (1, 1, 'apply', 'dispatched', 'sha256:' || repeat('0', 64), '', '{}', '', 'author', '', '{}', '', now(), now(), now(), now());
INSERT INTO rollouts (proposal_id, project_id, cause, term, generation, state, pace, ended_at)
VALUES (1, 1, 'dispatch', 1, 1, 'succeeded', '{}', now());
INSERT INTO runs (id, rollout_id, node_id, proposal_id, action, offline, broken, wave, effect, state, reported,
                  due_at, started_at, ended_at)
SELECT id, 1, id, 1, 'apply', false, false, 1, 'sha256:' || repeat('0', 64), 'succeeded', 'succeeded', now(), now(), now() FROM nodes;
INSERT INTO desired_state SELECT 1, node_id, id FROM runs`

var (
	shopRef       = ProjectRef{id.Default, "shop"}
	shopDigest    = digest.Digest("sha256:" + strings.Repeat("0", 64))
	strangeDigest = digest.Digest("sha256:" + strings.Repeat("1", 64))
)

// reportingShop sends the reports of deployedShop's nodes.
type reportingShop struct {
	*Store
	t        *testing.T
	url      string
	sequence int64
}

func newReportingShop(t *testing.T, nodes int) *reportingShop {
	t.Helper()
	cfg, _ := install(t)
	testkit.Must(t, testkit.Exec(t, cfg.DatabaseURL, fmt.Sprintf(deployedShop, nodes)))
	return &reportingShop{Store: open(t, cfg), t: t, url: cfg.DatabaseURL}
}

func shopWith(health status.Health, reason string) status.App {
	return status.App{Phase: status.Applied, Digest: shopDigest, Generation: 1, Health: health, HealthReason: reason}
}

// send has a range of nodes say the same, in one batch.
func (s *reportingShop) send(first, last int, app status.App) {
	s.t.Helper()
	s.sequence++
	var reports []*NodeReport
	for n := first; n <= last; n++ {
		reports = append(reports, &NodeReport{
			Node: id.Node(fmt.Sprint(n)), Process: "agent", Occasion: OnChange, Sequence: s.sequence,
			Apps: []ReportedApp{{Org: shopRef.Org, Project: shopRef.Name, App: app}},
		})
	}
	testkit.Must(s.t, s.Write(s.t.Context(), func(tx *Tx) error { return tx.SaveNodeReports(s.t.Context(), reports) }))
}

// sumUp does what a leader does, and returns the receipts of that.
func (s *reportingShop) sumUp(term int64) (recorded []ledger.Receipt, err error) {
	err = s.WriteInTerm(s.t.Context(), term, func(tx *Tx) error {
		err := tx.SumUpHealth(s.t.Context(), shopRef)
		recorded = tx.Receipts()
		return err
	})
	return recorded, err
}

func (s *reportingShop) summary() ledger.Receipt {
	s.t.Helper()
	recorded, err := s.sumUp(0)
	testkit.Must(s.t, err)
	testkit.Equal(s.t, "summaries", len(recorded), 1)
	return recorded[0]
}

// dueIf makes the untold changes as old as an SQL interval says.
func (s *reportingShop) dueIf(age string) string {
	s.t.Helper()
	testkit.Must(s.t, testkit.Exec(s.t, s.url, "UPDATE untold_health SET changed_at = now() - interval '"+age+"'"))
	due, err := s.DueHealthSummaries(s.t.Context())
	testkit.Must(s.t, err)
	return fmt.Sprint(due)
}

func TestAStormOnAThousandNodesIsOneSummary(t *testing.T) {
	s := newReportingShop(t, 1000)
	s.send(1, 1000, shopWith(status.Healthy, ""))
	testkit.Equal(t, "what is due while all is well", s.dueIf("1 hour"), "[]")

	s.send(1, 10, shopWith(status.Unhealthy, "the disk is full"))
	for first := 11; first < 1000; first += 99 {
		s.send(first, first+98, shopWith(status.Unhealthy, "it answered 503"))
	}
	testkit.Equal(t, "what is due before its time", s.dueIf("-1 hour"), "[]")
	testkit.Equal(t, "what is due once it is quiet", s.dueIf("10 seconds"), "[{default shop}]")
	storm := s.summary()
	testkit.Equal(t, "the storm", storm.Summary,
		"shop is unhealthy on 1000 nodes (web-1, web-10, web-100 and 997 more). Cause on 990 nodes: it answered 503")
	testkit.Equal(t, "its nodes", len(storm.Nodes), 1000)
	testkit.Equal(t, "the revision whose vars it may quote", storm.Digest, shopDigest)
	testkit.Equal(t, "what is due once it is told", s.dueIf("1 hour"), "[]")

	s.send(2, 1000, shopWith(status.Healthy, ""))
	testkit.Equal(t, "the recovery", s.summary().Summary,
		"shop is healthy again on 999 nodes (web-10, web-100, web-1000 and 996 more). In all, it is unhealthy or unchecked on 1 node.")
	const kinds = `SELECT string_agg(kind || ' ' || n, ', ' ORDER BY kind)
		FROM (SELECT kind, count(*) AS n FROM receipts WHERE kind LIKE 'health.%' GROUP BY kind) counted`
	testkit.Equal(t, "receipts", testkit.Query(t, s.url, kinds), "health.failed 1000, health.recovered 999, health.summary 2")
}

func TestANewLeaderTellsAChangeOfHealthOnce(t *testing.T) {
	s := newReportingShop(t, 1)
	s.send(1, 1, shopWith(status.Unchecked, "Docker does not answer"))
	testkit.Must(t, testkit.Exec(t, s.url, "UPDATE leadership SET term = 1"))
	_, err := s.sumUp(0)
	testkit.Equal(t, "the former leader is refused", fault.Is(err, fault.NotLeader), true)
	for _, want := range []int{1, 0} {
		recorded, err := s.sumUp(1)
		testkit.Must(t, err)
		testkit.Equal(t, "summaries", len(recorded), want)
	}
}

func TestASummaryQuotesNoReasonFromAnUnknownRevision(t *testing.T) {
	s := newReportingShop(t, 1)
	app := shopWith(status.Unhealthy, "GET http://db.internal failed")
	app.Digest = strangeDigest
	s.send(1, 1, app)
	testkit.Equal(t, "the summary", s.summary().Summary, "shop is unhealthy on web-1.")
}

func TestGaugesCountEachConditionOfAProjectsNodes(t *testing.T) {
	s := newReportingShop(t, 22)
	damaged, strange := shopWith(status.Healthy, ""), shopWith(status.Healthy, "")
	damaged.Damage, strange.Generation = []string{"owned.json is empty"}, 9
	s.send(1, 1, shopWith(status.Unhealthy, "503"))
	s.send(2, 2, shopWith(status.Unchecked, "no Docker"))
	s.send(3, 3, shopWith("", ""))
	s.send(4, 6, damaged)
	s.send(7, 10, strange)
	s.send(11, 15, status.App{Phase: status.Absent})
	s.send(16, 16, shopWith(status.Unhealthy, "503"))
	testkit.Must(t, testkit.Exec(t, s.url, "UPDATE nodes SET removed_at = now() WHERE id = '16'"))
	gauges, err := s.Read().InstanceGauges(t.Context())
	testkit.Must(t, err)
	testkit.Equal(t, "the gauges", fmt.Sprintf("%+v", gauges),
		"[{Org:default Name:shop Unhealthy:1 Unchecked:2 Damaged:3 Unrecorded:4 Reverted:5 NotReporting:6}]")
}

func TestAnUpgradeGivesSummariesOfHealthToChatsWithTheUsualKinds(t *testing.T) {
	const usual = "{proposal.prepared,proposal.rejected,proposal.withdrawn,proposal.stale,proposal.expired,proposal.break_glass," +
		"proposal.on_call,rollout.paused,rollout.succeeded,rollout.noop,rollout.failed,rollout.canceled}"
	url := upgraded(t, `SET session_replication_role = replica;
		INSERT INTO webhooks (org, name, host, sealed, format, project, kinds, all_orgs, created_by, after)
		SELECT 'default', name, '', '', format::webhook_format, '', kinds::text[], false, '', 0
		FROM (VALUES ('usual', 'teams', '`+usual+`'), ('chosen', 'teams', '{rollout.failed}'),
		             ('all', 'json', '{}'), ('siem', 'json', '`+usual+`')) given (name, format, kinds)`)
	testkit.Equal(t, "who gets them", testkit.Query(t, url, "SELECT string_agg(name, ' ') FROM webhooks WHERE 'health.summary' = ANY (kinds)"), "usual")
	testkit.Equal(t, "who hears of trains", testkit.Query(t, url, "SELECT string_agg(name, ' ') FROM webhooks WHERE 'train.paused' = ANY (kinds)"), "usual")
	now := "{" + strings.Join(webhook.Teams.UsualKinds(), ",") + "}"
	testkit.Equal(t, "its kinds", testkit.Query(t, url, "SELECT kinds::text FROM webhooks WHERE name = 'usual'"), now)
}
