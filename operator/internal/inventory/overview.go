package inventory

import (
	"context"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/countersign-deploy/countersign/fleet"
	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/environment"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/server/reply"
	"github.com/countersign-deploy/countersign/operator/internal/describe"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// instancesAtOnce bounds the memory that a page of large projects takes.
const instancesAtOnce = 20_000

// overview describes some projects of one org, in the same few queries however many they are.
type overview struct {
	projects []db.Project
	// described and rows are by the project's ID.
	described map[int64]*deployv1.Project
	rows      map[int64]db.ProjectOverviewsRow
}

// DescribeProject is for a transaction, which must not wait for etcd. It goes by the leader's last word on who is
// unreachable.
func DescribeProject(ctx context.Context, q db.Reader, p db.Project) (*deployv1.Project, error) {
	o, err := loadOverview(ctx, q, []db.Project{p})
	if err != nil {
		return nil, err
	}
	return o.described[p.ID], o.countNodes(ctx, q, fleet.View{})
}

// loadOverview leaves out all that takes judging each node.
func loadOverview(ctx context.Context, q db.Reader, projects []db.Project) (overview, error) {
	o := overview{
		projects: projects, described: map[int64]*deployv1.Project{}, rows: map[int64]db.ProjectOverviewsRow{},
	}
	if len(projects) == 0 {
		return o, nil
	}
	rows, err := q.ProjectOverviews(ctx, idsOf(projects))
	if err != nil {
		return o, err
	}
	for _, row := range rows {
		o.rows[row.ID] = row
	}
	for _, p := range projects {
		o.described[p.ID] = describeSettings(p)
	}
	if err := o.addCredentials(ctx, q); err != nil {
		return o, err
	}
	if err := o.addForgeErrors(ctx, q); err != nil {
		return o, err
	}
	if err := o.addGates(ctx, q); err != nil {
		return o, err
	}
	if err := o.addAwaitingSignatures(ctx, q); err != nil {
		return o, err
	}
	if err := o.addTrains(ctx, q); err != nil {
		return o, err
	}
	if err := o.addSchedules(ctx, q); err != nil {
		return o, err
	}
	if err := o.addNodesOutOfService(ctx, q); err != nil {
		return o, err
	}
	return o, o.addDeploys(ctx, q)
}

func idsOf(projects []db.Project) []int64 {
	ids := make([]int64, len(projects))
	for i, p := range projects {
		ids[i] = p.ID
	}
	return ids
}

func describeSettings(p db.Project) *deployv1.Project {
	place := environment.Of(p.Name, p.Pool, environment.Place{App: p.App, Environment: environment.Name(p.Environment)})
	out := &deployv1.Project{
		Org: p.Org, Name: p.Name, FormerNames: p.FormerNames,
		App: place.App, Environment: string(place.Environment), GivenApp: p.App, GivenEnvironment: p.Environment,
		Repository: p.Repository, Path: p.Path, Ref: p.Ref, Pool: p.Pool,
		Placement: wire.Placement(p.Placement), Vars: p.Vars, Pin: p.Pin,
		ProposalTtl: durationpb.New(time.Duration(p.ProposalTTLSeconds) * time.Second),
		Stateful:    wire.EnumOf[deployv1.Stateful](p.Stateful), ArchivedAt: wire.Time(p.ArchivedAt),
		CarriedVars: p.CarriedVars, CarriedPlacement: wire.Placement(p.CarriedPlacement),
		ComposeName: p.ComposeName, LocalImages: p.LocalImages, AllowedRefs: p.AllowedRefs,
		CommitSigners: describe.CommitSigners(p), CommitSignerKeys: p.CommitSigners,
		Policy: wire.Policy(p.Policy), Drift: wire.EnumOf[deployv1.Drift](p.Drift),
		Webhook: p.WebhookSecret != nil, GitError: p.LookError, Forge: describe.Forge(p),
	}
	if p.PollSeconds > 0 {
		out.Poll = durationpb.New(time.Duration(p.PollSeconds) * time.Second)
	}
	return out
}

func (o overview) addCredentials(ctx context.Context, q db.Reader) error {
	credentials, err := q.DescribeCredentials(ctx, idsOf(o.projects))
	for _, c := range credentials {
		out := o.described[c.ProjectID]
		out.Credentials = append(out.Credentials, &deployv1.Credential{
			Kind: wire.EnumOf[deployv1.CredentialKind](c.Kind), Host: c.Host, Description: c.Description,
		})
	}
	return err
}

func (o overview) addForgeErrors(ctx context.Context, q db.Reader) error {
	failures, err := q.ForgeErrors(ctx, idsOf(o.projects))
	for _, failure := range failures {
		if forge := o.described[failure.ProjectID].GetForge(); forge != nil {
			forge.Errors = append(forge.Errors, failure.Error)
		}
	}
	return err
}

func (o overview) addTrains(ctx context.Context, q db.Reader) error {
	trains, err := q.TakingTrains(ctx, idsOf(o.projects))
	for _, t := range trains {
		o.described[t.ProjectID].TakenBy = &deployv1.TakingTrain{
			Id: string(t.ID), State: wire.EnumOf[deployv1.TrainState](t.State), Stage: t.Stage, HeldReason: t.HeldReason,
		}
	}
	return err
}

func (o overview) addGates(ctx context.Context, q db.Reader) error {
	names := make([]string, len(o.projects))
	for i, p := range o.projects {
		names[i] = p.Pool
	}
	pools, err := q.GetPools(ctx, o.projects[0].Org, names)
	if err != nil {
		return err
	}
	now, err := q.Now(ctx)
	if err != nil {
		return err
	}
	// The pool of an archived project may be gone.
	floors := map[string]policy.Policy{}
	for _, pool := range pools {
		floors[pool.Name] = pool.Policy
	}
	for _, p := range o.projects {
		out, row, applies := o.described[p.ID], o.rows[p.ID], p.Policy.AtLeast(floors[p.Pool])
		out.Approvals = int32(policy.Requirement{
			Approvals: applies.Approvals, Groups: applies.Groups, Signatures: applies.Signatures,
		}.People())
		out.Frozen, _ = applies.Frozen(now)
		out.PoolPolicy = wire.Policy(floors[p.Pool])
		out.Unreviewed = row.Unreviewed
	}
	return nil
}

// addAwaitingSignatures leaves out a proposal that no longer stands, since no catch-up waits for it.
func (o overview) addAwaitingSignatures(ctx context.Context, q db.Reader) error {
	var unsigned []int64
	for project, row := range o.rows {
		if row.UnsignedSuccess != "" {
			unsigned = append(unsigned, project)
		}
	}
	successes, err := store.LoadLastSuccesses(ctx, q, unsigned...)
	if err != nil {
		return err
	}
	for project, last := range successes {
		if proposal := o.rows[project].UnsignedSuccess; last.StandsAs(id.Proposal(proposal)) {
			o.described[project].AwaitingSignatures = proposal
		}
	}
	return nil
}

func (o overview) addNodesOutOfService(ctx context.Context, q db.Reader) error {
	var deployed []int64
	for _, p := range o.projects {
		if p.BaseProposalID != nil {
			deployed = append(deployed, p.ID)
		}
	}
	nodes, err := q.NodesOutOfService(ctx, deployed)
	for _, n := range nodes {
		if out := o.described[n.ProjectID]; n.Drained {
			out.DrainedNodes = append(out.DrainedNodes, n.Name)
		} else {
			out.AbandonedNodes = append(out.AbandonedNodes, n.Name)
		}
	}
	return err
}

func (o overview) addDeploys(ctx context.Context, q db.Reader) error {
	var wanted []string
	byID := map[int64]db.Project{}
	for _, p := range o.projects {
		out, row := o.described[p.ID], o.rows[p.ID]
		if byID[p.ID] = p; row.LastOneOff != "" {
			wanted = append(wanted, row.LastOneOff)
		}
		if p.BaseProposalID != nil {
			wanted = append(wanted, string(*p.BaseProposalID))
			out.InDoubt = p.InDoubt
		}
	}
	proposals, err := q.GetProposals(ctx, wanted)
	if err != nil {
		return err
	}
	shown := make([]*deployv1.Proposal, len(proposals))
	for i, proposal := range proposals {
		shown[i] = describe.Proposal(store.Proposal{Proposal: proposal, Project: byID[proposal.ProjectID]})
		if out := o.described[proposal.ProjectID]; string(proposal.ID) == o.rows[proposal.ProjectID].LastOneOff {
			out.LastOneOff = shown[i]
		} else {
			out.LastDispatched = shown[i]
		}
	}
	return reply.AddRollouts(ctx, q, reply.Bare, shown...)
}

// countNodes adds to each project how many of its nodes are in each state.
func (o overview) countNodes(ctx context.Context, q db.Reader, view fleet.View) error {
	for _, batch := range o.batches() {
		if err := countAlike(ctx, q, batch, view, o.described); err != nil {
			return err
		}
	}
	return nil
}

// batches groups the projects' IDs so that a group has at most instancesAtOnce instances, or only one project.
func (o overview) batches() (batches [][]int64) {
	var size int64
	for _, p := range o.projects {
		instances := o.rows[p.ID].Instances
		if size += instances; len(batches) == 0 || size > instancesAtOnce {
			batches, size = append(batches, nil), instances
		}
		batches[len(batches)-1] = append(batches[len(batches)-1], p.ID)
	}
	return batches
}
