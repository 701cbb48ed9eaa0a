//go:build system

package bench

import (
	"crypto/ecdsa"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/countersign-deploy/countersign/internal/digest"
	"github.com/countersign-deploy/countersign/internal/id"
	"github.com/countersign-deploy/countersign/internal/ledger"
	"github.com/countersign-deploy/countersign/internal/pki"
	"github.com/countersign-deploy/countersign/internal/revision"
	"github.com/countersign-deploy/countersign/internal/rig"
	"github.com/countersign-deploy/countersign/internal/signed"
	"github.com/countersign-deploy/countersign/internal/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

const (
	logProjects, logNodes, logPeople = 200, 1000, 50
	// Each change leaves 6 receipts, and one for each of its nodes.
	nodesPerChange = 44
)

// history appends made-up changes to a rig's log, through the store, as a server would.
type history struct {
	b     *testing.B
	store *store.Store
	// key signs outcomes, if it is set.
	key     *ecdsa.PrivateKey
	changes int
	// early and late are the first and the latest change, and began is when the latest growth did.
	early, late ledger.Subject
	began       time.Time
}

func newHistory(b *testing.B, r *rig.Rig, key *ecdsa.PrivateKey) *history {
	s, err := store.Open(b.Context(), store.Config{DatabaseURL: r.Database, MasterKeyFile: r.MasterKey()})
	testkit.Must(b, err)
	b.Cleanup(s.Close)
	return &history{b: b, store: s, key: key}
}

func (h *history) growTo(receipts int) {
	for h.began = time.Now(); h.changes*(6+nodesPerChange) < receipts; h.changes++ {
		testkit.Must(h.b, h.store.Write(h.b.Context(), h.change))
	}
}

func (h *history) change(tx *store.Tx) (err error) {
	sum := digest.Of(fmt.Append(nil, h.changes))
	h.late = ledger.Subject{Org: id.Default, Project: fmt.Sprint("project-", h.changes%logProjects), Proposal: id.NewProposal(), Digest: sum, Commit: sum.Hex()[24:]}
	if h.changes == 0 {
		h.early = h.late
	}
	person := func(offset int) ledger.Actor {
		return ledger.Actor{Name: fmt.Sprint("person-", (h.changes+offset)%logPeople)}
	}
	record := func(kind ledger.Kind, by ledger.Actor) {
		tx.Record(ledger.Receipt{Kind: kind, Actor: by, Subject: h.late, Summary: "a summary of about the usual length"})
	}
	record(ledger.ProposalPrepared, person(0))
	record(ledger.ProposalVoted, person(1))
	record(ledger.ProposalApproved, ledger.Gate)
	record(ledger.ProposalDispatched, ledger.Reconciler)
	record(ledger.RolloutWave, ledger.Reconciler)
	for i := 0; i < nodesPerChange && err == nil; i++ {
		r := ledger.Receipt{Kind: ledger.RunSucceeded, Subject: h.late, Conduct: ledger.Conduct{Action: revision.ActionApply, State: "succeeded", Started: time.Now()}}
		r.Pool, r.Node, r.Run, r.Fence = id.Default, fmt.Sprint("node-", (h.changes*nodesPerChange+i)%logNodes), id.NewRun(), ledger.Fence{Term: 1, Generation: 1}
		if r.Actor, r.Summary = ledger.NodeActor(r.Node), "apply on "+r.Node+" succeeded: 1 changed"; h.key != nil {
			said := signed.Outcome{Installation: h.store.Installation(), Node: id.NewNode(), Run: r.Run, Digest: sum, Action: "apply", State: r.State, Detail: "1 changed", Time: time.Now()}
			r.Signed, err = said.Sign(h.key)
		}
		tx.Record(r)
	}
	record(ledger.RolloutSucceeded, ledger.Reconciler)
	return err
}

// filters have many matches, few and none, early in the log and late.
func (h *history) filters() map[string]*deployv1.ReceiptFilter {
	return map[string]*deployv1.ReceiptFilter{
		"project": {Org: id.Default, Project: "project-7"}, "actor": {Actor: "person-7"}, "node": {Node: "node-7"}, "pool": {Pool: id.Default},
		"kind": {Kind: "proposal.voted"}, "kinds": {Kind: "rollout"}, "rare kind": {Kind: "installation.created"}, "absent kind": {Kind: "run.lost"},
		"early proposal": {ProposalId: string(h.early.Proposal)}, "late proposal": {ProposalId: string(h.late.Proposal)},
		"digest": {Digest: h.early.Digest.Hex()[:12]}, "commit": {Commit: h.late.Commit[:7]},
		"since": {Since: timestamppb.New(h.began)}, "until": {Until: timestamppb.New(h.began)},
		"project and kind": {Org: id.Default, Project: "project-7", Kind: "proposal.voted"}, "project and node": {Org: id.Default, Project: "project-7", Node: "node-7"},
		"actor and since": {Actor: "person-7", Since: timestamppb.New(h.began)}, "none": nil,
	}
}

func BenchmarkAudit(b *testing.B) {
	key, err := pki.NewKey()
	testkit.Must(b, err)
	// A node signs each outcome. The log without those signatures shows what the rest costs.
	for name, key := range map[string]*ecdsa.PrivateKey{"signed": key, "unsigned": nil} {
		b.Run(name, func(b *testing.B) {
			r := install(b, 0)
			r.Project("project-7")
			r.AddUser("viewer", &deployv1.Grant{Role: deployv1.Role_ROLE_VIEWER, Org: id.Default, Project: "project-7"})
			h := newHistory(b, r, key)
			for _, size := range []int{100_000, 1_000_000} {
				b.Run(fmt.Sprint("receipts=", size), func(b *testing.B) {
					h.growTo(size)
					r.Exec("VACUUM ANALYZE") // which PostgreSQL would have done by itself in the time that such a log takes to grow
					r.Exec("CHECKPOINT")
					if b.ReportMetric(0, "ns/op"); key != nil {
						pages(b, r, h.filters())
					}
					verify(b, r, size)
				})
			}
		})
	}
}

// pages reports the slowest of the filters, in either order, for an admin and for someone who sees one project.
func pages(b *testing.B, r *rig.Rig, filters map[string]*deployv1.ReceiptFilter) {
	var medians times
	for _, user := range []string{"admin", "viewer"} {
		api := r.API(user)
		for name, filter := range filters {
			for _, newestFirst := range []bool{true, false} {
				ask := asking(api.Audit.ListReceipts, &deployv1.ListReceiptsRequest{Filter: filter, NewestFirst: newestFirst, PageSize: 100})
				took := rounds(11, func(int) time.Duration { return timed(func() { testkit.Must(b, ask(b.Context())) }) }).median()
				if medians = append(medians, took); took > 10*time.Millisecond {
					b.Logf("%s for %s, newest first %v: %s", name, user, newestFirst, took)
				}
			}
		}
	}
	b.ReportMetric(ms(medians.median()), "page-median-ms")
	b.ReportMetric(ms(medians.worst()), "page-slowest-ms")
}

func verify(b *testing.B, r *rig.Rig, receipts int) {
	// deployctl is the one child of this process that comes and goes.
	own, server := process(os.Getpid()).watchMemory(), process(r.Server.PID()).watchMemory()
	took := timed(func() {
		r.Ctl("admin", "audit", "verify", "--checkpoint", filepath.Join(b.TempDir(), "checkpoint")).OK("Verified")
	})
	b.ReportMetric(float64(receipts)/took.Seconds(), "verified/s")
	b.ReportMetric(own()/megabyte, "verify-MB")
	b.ReportMetric(server()/megabyte, "server-extra-MB")
}
