//go:build system

package chaos

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/countersign-deploy/countersign/internal/api/client"
	"github.com/countersign-deploy/countersign/internal/base/wake"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// project is one of those that clients work on.
type project struct {
	name      string
	approvers []string
	// placement is for deployctl project set. A project with none runs jobs on any node.
	placement []string
}

var (
	everywhere = project{"everywhere", []string{"reviewer"}, []string{"--all"}}
	guarded    = project{"guarded", []string{"reviewer", "reviewer2"}, []string{"--label", "half=0"}}
	jobs       = project{"jobs", []string{"reviewer"}, nil}
	projects   = []project{
		everywhere,
		guarded,
		{"roaming", []string{"reviewer2"}, []string{"--replicas", "3"}},
		jobs,
	}
)

// change is what a client asked for, and all that it was told.
type change struct {
	project project
	// prepared is nil if no answer came.
	prepared *deployv1.Proposal
	// acknowledged are the receipts that the answers promise, each as "KIND ACTOR".
	acknowledged []string
	// seen are later answers about the proposal.
	seen []*deployv1.Proposal
	// runbook and caller are set if it asks for a runbook.
	runbook, caller string
}

// clients act through the balancer, and remember the answers.
type clients struct {
	*cluster
	diary    *diary
	apis     map[string]*client.Client
	projects []project
	// trusting names the nodes that have a trust file, which lists the approvers' keys.
	trusting     []string
	keys         map[string]ssh.Signer
	installation string
	// stopWatching returns once the watcher has ended.
	stopWatching func()

	mu      sync.Mutex
	changes map[string]*change
	// trains has the changes of each train, by stage.
	trains  map[string][][]string
	watched []*deployv1.Receipt
}

func (c *cluster) newClients() *clients {
	c.repo.Commit("Add the app", appLoggingTo(c.dir))
	cs := &clients{
		cluster: c, diary: c.openDiary(),
		apis: map[string]*client.Client{}, changes: map[string]*change{}, trains: map[string][][]string{},
	}
	cs.addProjects(projects)
	for user := range c.tokens {
		cs.apis[user] = c.api(user)
	}
	cs.startWatching()
	return cs
}

func (cs *clients) addProjects(added []project) {
	for _, p := range added {
		settings := []string{"project", "set", p.name, "--repo", cs.repo.Dir, "--approvals", fmt.Sprint(len(p.approvers))}
		cs.ctl(append(settings, p.placement...)...).OK()
	}
	cs.projects = append(cs.projects, added...)
}

func (cs *clients) startWatching() {
	ctx, cancel := context.WithCancel(cs.t.Context())
	var watching sync.WaitGroup
	cs.watched = nil
	watching.Go(func() { cs.watch(ctx) })
	cs.stopWatching = func() {
		cancel()
		watching.Wait()
	}
	cs.t.Cleanup(cs.stopWatching)
}

// session follows one change. Each call is made once, as deployctl would make it, and may well get no answer.
type session struct {
	*clients
	*change
	ctx  context.Context
	name string
	// unsigned makes the approvers vote without their keys.
	unsigned bool
}

func (cs *clients) newSession(ctx context.Context, p project, suffix string) session {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	s := session{clients: cs, change: &change{project: p}, ctx: ctx, name: fmt.Sprintf("%s-%d%s", p.name, len(cs.changes)+1, suffix)}
	cs.changes[s.name] = s.change
	return s
}

func (s session) intent() *deployv1.ReconcileIntent {
	intent := &deployv1.ReconcileIntent{Project: s.project.name, Vars: map[string]string{"change": s.name}}
	if s.project.placement == nil {
		intent.Kind, intent.Placement = deployv1.Kind_KIND_JOB, &deployv1.Placement{Any: true}
	}
	return intent
}

func (cs *clients) prepare(ctx context.Context, p project, suffix string) session {
	s := cs.newSession(ctx, p, suffix)
	res, err := cs.apis["author"].Proposals.Prepare(ctx, &deployv1.PrepareRequest{Intent: s.intent()})
	s.prepared = res.GetProposal()
	s.note("proposal.prepared", "author", res.GetProposal(), err)
	return s
}

func (s session) note(kind, user string, answer *deployv1.Proposal, err error) {
	s.diary.remark("%s (%s): %s by %s: %v", s.name, s.prepared.GetId(), kind, user, err)
	if err == nil {
		s.acknowledged, s.seen = append(s.acknowledged, kind+" "+user), append(s.seen, answer)
	}
}

func (s session) vote(user, digest string) {
	req := &deployv1.ApproveRequest{Id: s.prepared.GetId(), Digest: digest}
	if user != "author" && digest == s.prepared.GetDigest() {
		req.Signature = s.signature(user)
		s.diary.vote(s.name, user, req.GetSignature() != nil)
	}
	res, err := s.apis[user].Proposals.Approve(s.ctx, req)
	s.note("proposal.voted", user, res.GetProposal(), err)
}

func (s session) approve(approvers []string) {
	for _, user := range approvers {
		s.vote(user, s.prepared.GetDigest())
	}
}

func (s session) withdraw() {
	res, err := s.apis["author"].Proposals.Withdraw(s.ctx, &deployv1.WithdrawRequest{Id: s.prepared.GetId()})
	s.note("proposal.withdrawn", "author", res.GetProposal(), err)
}

func (s session) cancel(force bool) {
	res, err := s.apis["author"].Proposals.Cancel(s.ctx, &deployv1.CancelRequest{Id: s.prepared.GetId(), Force: force, Rollback: true})
	kind := "rollout.canceling"
	if res.GetProposal().GetClosedBy() != "" {
		kind = "proposal.closed"
	}
	s.note(kind, "author", res.GetProposal(), err)
}

func (s session) retry() {
	res, err := s.apis["author"].Proposals.Retry(s.ctx, &deployv1.RetryRequest{Id: s.prepared.GetId()})
	s.note("rollout.started", "author", res.GetProposal(), err)
}

// isSettled reports whether nothing more will happen to a proposal unless someone acts.
func isSettled(p *deployv1.Proposal) bool {
	if p.GetState() == deployv1.ProposalState_PROPOSAL_STATE_DISPATCHED {
		return !slices.ContainsFunc(rolloutsOf(p), func(r *deployv1.Rollout) bool { return r.GetEndedAt() == nil })
	}
	return p.GetState() != deployv1.ProposalState_PROPOSAL_STATE_APPROVED
}

// follow returns the proposal once it is as wanted, or nil if the context ends first.
func (s session) follow(wanted func(*deployv1.Proposal) bool) *deployv1.Proposal {
	for wake.Wait(s.ctx, nil, 200*time.Millisecond) {
		if res, err := s.apis["author"].Proposals.GetProposal(s.ctx, &deployv1.GetProposalRequest{Id: s.prepared.GetId(), Brief: true}); err == nil {
			if s.seen = append(s.seen, res.GetProposal()); wanted(res.GetProposal()) {
				return res.GetProposal()
			}
		}
	}
	return nil
}

// work makes one change after another, until ctx ends.
func (cs *clients) work(ctx context.Context, p project, dice *rand.Rand) {
	for wake.Wait(ctx, nil, 200*time.Millisecond) {
		suffix := ""
		if dice.IntN(6) == 0 && p.placement != nil {
			suffix = "-bad"
		}
		s := cs.prepare(ctx, p, suffix)
		if s.prepared == nil {
			continue
		}
		s.unsigned = dice.IntN(8) == 0
		switch delay := time.Duration(dice.IntN(2000)) * time.Millisecond; dice.IntN(10) {
		case 0: // every way of falling one vote short
			s.approve(p.approvers[1:])
			s.vote("author", s.prepared.GetDigest())
			s.vote(p.approvers[0], fmt.Sprintf("sha256:%064d", 0))
		case 1: // a race with the dispatch
			s.approve(p.approvers)
			s.withdraw()
		case 2, 3:
			s.approve(p.approvers)
			wake.Wait(ctx, nil, delay)
			s.cancel(dice.IntN(2) == 0)
		default:
			s.approve(p.approvers)
		}
		if end := s.follow(isSettled); end.GetRollout().GetState() == deployv1.RolloutState_ROLLOUT_STATE_FAILED && dice.IntN(3) == 0 {
			s.retry()
			s.follow(isSettled)
		}
		if p.placement != nil {
			cs.tryRunbook(ctx, p, s.prepared.GetNodes(), dice)
		}
	}
}

// watch follows the log from its start, through every break, until ctx ends.
func (cs *clients) watch(ctx context.Context) {
	for req := new(deployv1.WatchRequest); wake.Wait(ctx, nil, 200*time.Millisecond); {
		// A client of its own, so that each attempt has a new connection.
		stream, err := cs.api("admin").Audit.Watch(ctx, req)
		for err == nil && stream.Receive() {
			cs.mu.Lock()
			cs.watched, req.After = append(cs.watched, stream.Msg().GetReceipt()), stream.Msg().GetReceipt().GetNumber()
			cs.mu.Unlock()
		}
	}
}
