//go:build system

package bench

import (
	"context"
	"flag"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/wake"
	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

var fleetSize = flag.Int("fleet", 10000, "how many agents the large fleet has")

// oneTask writes a file in the app's folder, so that each round changes every node.
func oneTask(round int) string {
	return fmt.Sprintf("%stasks:\n  - file: {path: greeting, content: 'round %d on ${{ node.name }}'}\n", oneWave, round)
}

func BenchmarkFleet(b *testing.B) {
	var small time.Duration
	for _, agents := range []int{*fleetSize / 10, *fleetSize} {
		b.Run(fmt.Sprint("nodes=", agents), func(b *testing.B) {
			var released rolloutCost
			if agents == *fleetSize {
				// First, so that each has the machine to itself.
				b.Run("released", func(b *testing.B) { released = measureReleased(b, agents) })
			}
			r := install(b, 0)
			empty := process(r.Server.PID()).resident()
			fleet := load(b, r, agents)
			r.Project("all", "--all", "--pin")
			measure := func(name string, do func(b *testing.B)) {
				b.Run(name, func(b *testing.B) {
					b.ReportMetric(0, "ns/op")
					defer traceSQL(b, r)()
					do(b)
				})
			}
			idle := func(b *testing.B) {
				// Only the rest afterwards is measured, so this goes in gentle waves.
				app := strings.Replace(oneTask(2), oneWave, "rollout: {canary: 0, batch: 10%}\n", 1) + "health: [{path: greeting}]\n"
				r.Repo.Commit("Add a health check", testkit.Files{"deploy.yaml": app})
				approve(b, r, r.Prepare("all"))
				time.Sleep(rest(agents))
				server := process(r.Server.PID())
				percents := percentsOfACore(time.Minute, server, process(r.Postgres.PID()))
				b.ReportMetric((server.resident()-empty)/1e3/float64(agents), "server-KB/node")
				b.ReportMetric(percents[0], "server-core-%")
				b.ReportMetric(percents[1], "postgres-core-%")
				healthy := r.Query("SELECT count(*) FROM app_reports WHERE health = 'healthy'")
				testkit.Equal(b, "nodes that report health", healthy, fmt.Sprint(agents))
			}
			measure("rollout", func(b *testing.B) {
				spenders := map[string]process{"server": process(r.Server.PID()), "postgres": process(r.Postgres.PID()), "agents": process(fleet.PID())}
				spent, prepared := map[string]times{}, times{}
				took := rounds(3, func(round int) time.Duration {
					r.Repo.Commit("next", testkit.Files{"deploy.yaml": oneTask(round)})
					if round > 0 {
						time.Sleep(rest(agents))
					}
					var p rig.Proposal
					prepared = append(prepared, timed(func() { p = r.Prepare("all") }))
					for name, spender := range spenders {
						before := spender.busy()
						defer func() { spent[name] = append(spent[name], spender.busy()-before) }()
					}
					return approve(b, r, p)
				})
				ours := rolloutCost{took.median().Seconds(), ms(spent["server"].median()+spent["postgres"].median()) / float64(agents)}
				if ours.report(b); released.seconds > 0 {
					b.ReportMetric(ours.seconds/released.seconds, "of-released-time")
					b.ReportMetric(ours.msForEachNode/released.msForEachNode, "of-released-cpu")
				}
				b.ReportMetric(took.worst().Seconds(), "worst-s")
				b.ReportMetric(prepared.median().Seconds(), "prepare-s")
				for name, busy := range spent {
					b.ReportMetric(ms(busy.median())/float64(agents), name+"-cpu-ms/node")
				}
				if agents < *fleetSize {
					small = took.median()
				} else if small > 0 {
					b.ReportMetric(ratio(took.median(), small), "times-a-tenth")
				}
			})
			if agents == *fleetSize {
				measure("idle", idle)
				measure("restart", func(b *testing.B) { restart(b, r, agents) })
				measure("rollout-through-restart", func(b *testing.B) {
					disturbRollout(b, r, 3, func() {
						r.Server.Stop()
						r.Server.Start()
					})
				})
				measure("rollout-through-stall", func(b *testing.B) {
					disturbRollout(b, r, 4, func() { process(r.Postgres.PID()).freeze(8 * time.Second) })
				})
			}
		})
	}
}

// rest lets pass the calls that agents spread over the time after a rollout.
func rest(agents int) time.Duration { return time.Second + time.Duration(agents)*6*time.Millisecond }

// restart times from SIGTERM until every agent is back, and meanwhile what people would ask.
func restart(b *testing.B, r *rig.Rig, agents int) {
	api := r.API("admin")
	questions := []func(context.Context) error{
		asking(api.Fleet.GetStatus, new(deployv1.GetStatusRequest)),
		asking(api.Fleet.ListNodes, new(deployv1.ListNodesRequest)),
		asking(api.Projects.ListProjects, new(deployv1.ListProjectsRequest)),
		asking(api.Proposals.ListProposals, new(deployv1.ListProposalsRequest)),
		asking(api.Audit.ListReceipts, &deployv1.ListReceiptsRequest{NewestFirst: true}),
	}
	answers := make([]times, len(questions))
	took := timed(func() {
		r.Server.Stop()
		r.Server.Start()
		var people sync.WaitGroup
		defer people.Wait()
		asked, enough := context.WithCancel(b.Context())
		defer enough()
		for i, ask := range questions {
			people.Go(func() {
				for wake.Wait(asked, nil, 250*time.Millisecond) {
					answers[i] = append(answers[i], timed(func() {
						if err := ask(b.Context()); err != nil {
							b.Error(err)
						}
					}))
				}
			})
		}
		awaitConnected(b, r, agents)
	})
	all := slices.Concat(answers...)
	b.ReportMetric(took.Seconds(), "all-back-s")
	b.ReportMetric(ms(all.quantile(0.99)), "api-p99-ms")
	b.ReportMetric(ms(all.worst()), "api-worst-ms")
}

// disturbRollout times a rollout that meets trouble once a quarter of its runs have ended. Every run must still succeed.
func disturbRollout(b *testing.B, r *rig.Rig, round int, trouble func()) {
	r.Repo.Commit("next", testkit.Files{"deploy.yaml": oneTask(round)})
	p := r.Prepare("all")
	time.Sleep(rest(len(p.Nodes)))
	var ended int
	took := timed(func() {
		r.Approve("reviewer", p).OK()
		ended = awaitSuccesses(b, r, p, len(p.Nodes)/4)
		trouble()
		awaitSuccesses(b, r, p, len(p.Nodes))
		r.Wait(p).OK()
	})
	testkit.Equal(b, "receipts of runs that succeeded", succeeded(r, p), len(p.Nodes))
	b.ReportMetric(took.Seconds(), "s")
	b.ReportMetric(100*float64(ended)/float64(len(p.Nodes)), "ended-before-%")
}

// awaitSuccesses waits for as long as runs keep succeeding, since a whole fleet can take longer than one wait may.
func awaitSuccesses(b *testing.B, r *rig.Rig, p rig.Proposal, atLeast int) (count int) {
	b.Helper()
	for count < atLeast {
		before := count
		testkit.Eventually(b, fmt.Sprintf("more than %d runs have succeeded", before), func() bool {
			time.Sleep(250 * time.Millisecond)
			count = succeeded(r, p)
			return count > before
		})
	}
	return count
}

func asking[Request, Response any](call func(context.Context, Request) (Response, error), req Request) func(context.Context) error {
	return func(ctx context.Context) error {
		_, err := call(ctx, req)
		return err
	}
}

// BenchmarkProjects approves 200 projects at once. Each goes to 3 of 100 nodes, so they also contend for slots.
func BenchmarkProjects(b *testing.B) {
	const projects, agents = 200, 100
	r := install(b, 0)
	load(b, r, agents)
	r.Repo.Commit("first", testkit.Files{"deploy.yaml": oneTask(0)})
	var proposals []rig.Proposal
	for i := range projects {
		name, placement := fmt.Sprint("project-", i), []string{"--pin"}
		for replica := range 3 {
			placement = append(placement, "--node", fmt.Sprint("node-", 1+(3*i+replica)%agents))
		}
		r.Project(name, placement...)
		proposals = append(proposals, r.Prepare(name))
	}
	api := r.API("reviewer")
	defer traceSQL(b, r)()
	var approvers sync.WaitGroup
	each := make(times, projects)
	all := timed(func() {
		for i, p := range proposals {
			approvers.Go(func() {
				each[i] = timed(func() {
					if _, err := api.Proposals.Approve(b.Context(), &deployv1.ApproveRequest{Id: p.ID, Digest: p.Digest}); err != nil {
						b.Error(err)
						return
					}
					stream, err := api.Audit.Watch(b.Context(), &deployv1.WatchRequest{Filter: &deployv1.ReceiptFilter{ProposalId: p.ID, Kind: "rollout.succeeded,rollout.failed"}})
					if err != nil || !stream.Receive() || stream.Msg().GetReceipt().GetKind() != "rollout.succeeded" {
						b.Errorf("%s did not succeed: %v", p.ID, err)
						return
					}
					go stream.Close() //nolint:errcheck // it has served
				})
			})
		}
		approvers.Wait()
	})
	b.ReportMetric(projects/all.Seconds(), "rollouts/s")
	b.ReportMetric(each.median().Seconds(), "median-s")
	b.ReportMetric(each.worst().Seconds(), "worst-s")
}
