package agent

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"path/filepath"
	"slices"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/bundle"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/model/trust"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// Bundle is a file that deployctl stage wrote, and where what comes of it goes.
type Bundle struct {
	File string
	// Before runs the revision's before tasks instead of applying it.
	Before bool
	// BeforeDone says that another node has run them.
	BeforeDone bool
	// OutcomeFile defaults to one in the state folder.
	OutcomeFile string
	// Output takes what the tasks print.
	Output io.Writer
}

// Applied is how a bundle's run ended.
type Applied struct {
	Succeeded bool
	Detail    string
	// OutcomeFile contains the node's signed word on it, for deployctl audit import.
	OutcomeFile string
	// Notes are things that whoever applied it should know.
	Notes []string
}

// ApplyBundle carries a bundle out as it would a call, with no network. The trust file stands in for the
// server, so there must be one. If ctx ends or the host reboots first, the same bundle goes on from where it was.
func ApplyBundle(ctx context.Context, cfg Config, given Bundle) (Applied, error) {
	cfg.Logger = cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler))
	b, err := bundle.Open(given.File)
	if err != nil {
		return Applied{}, err
	}
	defer b.Close()
	a, unlock, err := open(cfg)
	if err != nil {
		return Applied{}, err
	}
	defer unlock()
	file, remembered, err := loadTrust(cfg)
	if err != nil {
		return Applied{}, err
	}
	if file == nil {
		return Applied{}, fault.New(fault.Untrusted, "there is no trust file %s, and with no server only signatures can vouch for a bundle", cfg.trustFile())
	}
	server := &bundleServer{Bundle: given, content: b, dir: a.dir, node: a.self.id}
	a.server, a.journals, a.staged, a.images = server, a.dir.bundleRuns(), b.Proposal, b
	a.stopping, a.reporting, a.identities = ctx, context.WithoutCancel(ctx), append(a.identities, b.Identity())

	a.recordInstalled(ctx)
	call, err := a.callIn(b, file, given.Before)
	if was := remembered[b.Revision.Installation+"/"+b.Revision.Org+"/"+b.Revision.Project]; err == nil && !given.Before && !given.BeforeDone && owesBefore(b, was) {
		err = fault.New(fault.InvalidArgument, "the app has before tasks, which must run on one node first").
			WithHint("Run them here with --before. If another node has, add --before-done.")
	}
	if err == nil {
		err = a.takeBundle(ctx, call)
	}
	if err != nil {
		return Applied{}, err
	}
	defer context.AfterFunc(ctx, a.abandonRuns)()
	a.alive.Wait()
	if server.applied.Notes = notesOn(b); server.applied.OutcomeFile == "" && server.err == nil {
		return Applied{}, fault.New(fault.Interrupted, "the run has not ended").WithHint("Apply the same bundle again, and it goes on from where it was.")
	}
	return server.applied, server.err
}

// owesBefore is false of a repeat and of the step back, which never run them.
func owesBefore(b *bundle.Reader, was trust.Accepted) bool {
	rev := b.Revision
	isNew := b.Digest != was.Running && b.Digest != was.Back && rev.Base.Sequence+1 >= was.Sequence
	return len(rev.Plan.Before) > 0 && rev.Kind == revision.Apply && isNew && (b.Digest != was.Latest || !was.BeforeDone)
}

func notesOn(b *bundle.Reader) (notes []string) {
	if len(b.FileKeys) > 0 {
		notes = append(notes, "Anyone who has this bundle can read its secrets. Delete it now.")
	}
	return notes
}

// callIn makes the call that a server would. Its fence is the node's own, so that it neither is stale nor makes a later call so.
// A bundle carries no fence, because nobody signs fences and anyone could edit it. Their signed bases order bundles.
func (a *agent) callIn(b *bundle.Reader, file *trust.File, before bool) (*deployv1.Call, error) {
	rev := b.Revision
	call := &deployv1.Call{
		RunId: string(id.NewRun()), Digest: string(b.Digest), Revision: b.Body, Cause: deployv1.Cause_CAUSE_DISPATCH,
		Fence: &deployv1.Fence{Term: a.fences.Term, Generation: a.fences.Projects[projectKey(rev.Org+"/"+rev.Project)].Generation},
	}
	for _, s := range b.Signatures {
		call.Signatures = append(call.Signatures, wire.Statement(s))
	}
	if before {
		call.Action = wire.EnumOf[deployv1.Action](revision.ActionBefore)
	}
	at := slices.IndexFunc(b.Targets.List, func(t revision.Target) bool { return t.ID == a.self.id })
	switch {
	case before && len(rev.Plan.Before) == 0:
		return nil, fault.New(fault.InvalidArgument, "the bundle's app has no before tasks")
	case at >= 0:
		proof, err := b.Targets.Prove(at)
		call.Target, call.TargetIndex, call.TargetProof = proof.Leaf, proof.Index, proof.Hashes
		return call, err
	case rev.Placement.Follow && rev.Kind == revision.Apply:
		call.Target, call.Follower = a.asFollower(file).Encode(), true
		return call, nil
	}
	return nil, fault.New(fault.Untrusted, "this node, %s, is not among the bundle's targets", a.self.Name)
}

// takeBundle goes on with the bundle's own unfinished run, or else begins one. That of another bundle is given up.
func (a *agent) takeBundle(ctx context.Context, call *deployv1.Call) error {
	o, err := a.self.verify(call)
	if err != nil {
		return fault.New(fault.Untrusted, "%v", err)
	}
	left, _ := filepath.Glob(filepath.Join(a.journals, "*"))
	a.mu.Lock()
	defer a.mu.Unlock()
	var others []string
	for _, dir := range left {
		j, unreadable := openJournal(dir)
		if err := killLeftovers(ctx, id.Run(filepath.Base(dir)), j, unreadable); err != nil {
			return err
		}
		if unreadable != nil {
			return fault.New(fault.Unwell, "cannot tell which commands an earlier bundle ran: %v", unreadable).
				WithHint("If they may run again, run node-agent mend, and apply the bundle again.")
		}
		if earlier, err := a.self.verify(j.call); err == nil && earlier.digest == o.digest && earlier.action == o.action {
			earlier.generation, j.call.Fence = o.generation, call.GetFence()
			a.launch(earlier, j)
			return nil
		}
		others = append(others, dir)
	}
	err = a.begin(o, call, a.fences)
	for i := 0; i < len(others) && err == nil; i++ {
		_ = deleteRunDir(others[i])
	}
	return err
}
