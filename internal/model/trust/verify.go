package trust

import (
	"maps"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/model/signed"
)

// Accepted is what a node remembers of one project, so that nothing older can be played to it again.
type Accepted struct {
	// Latest is the last apply or stop that it took, and Sequence is one more than that of its base.
	Latest   digest.Digest `json:"latest,omitempty"`
	Sequence int64         `json:"sequence"`
	// Running last applied well, unless the app has stopped since. Back was that when Latest came.
	Running digest.Digest `json:"running,omitempty"`
	Back    digest.Digest `json:"back,omitempty"`
	// BeforeDone is set once the before tasks of Latest have succeeded here.
	BeforeDone bool `json:"before_done,omitempty"`
	// Jobs have run since Latest came. Earlier ones are refused by their base. A runbook that asks for approvals counts as one.
	Jobs map[digest.Digest]id.Run `json:"jobs,omitempty"`
}

// Request is a run that the node is asked for. Its revision and target have been checked against the digest.
type Request struct {
	Revision   revision.Revision
	Digest     digest.Digest
	Action     revision.Action
	Target     revision.Target
	Follower   bool
	Signatures []signed.Statement
	// Installed is what an operation acts on.
	Installed Installed
	// Run is set once the node has the run in its journal, so that a job can go on after a restart.
	Run id.Run
}

// Verify returns what the node must remember before it acts, or why it refuses.
func (f *File) Verify(was Accepted, req Request, now time.Time) (Accepted, error) {
	subject := req.Revision.Subject(req.Digest)
	r, err := f.ruleFor(subject.Project)
	if err != nil {
		return was, err
	}
	if req.Action.IsOperation() {
		if needsSignatures, err := f.checkOperation(was, req, now); err != nil || !needsSignatures {
			return was, err
		}
	}
	is, kind := was, req.Revision.Kind
	switch run, ran := was.Jobs[req.Digest]; {
	case ran && run == req.Run:
		return was, nil
	case ran:
		return was, fault.New(fault.Replayed, "this %s has already run here, as %s, and a %[1]s runs once for each digest", kind, run)
	case req.Digest == was.Latest || req.Digest == was.Back:
	case req.Revision.Base.Sequence < was.Sequence:
		return was, fault.New(fault.Replayed, "the revision is older than one that this node has accepted: its base is number %d, and the node is at %d",
			req.Revision.Base.Sequence, was.Sequence)
	default:
		if err := f.checkSignatures(r, subject, req.Signatures, now, now); err != nil {
			return was, err
		}
		if kind.ChangesDesiredState() {
			is = Accepted{Latest: req.Digest, Sequence: req.Revision.Base.Sequence + 1, Running: was.Running, Back: was.Running}
		} else if kind == revision.Job || kind == revision.Runbook {
			is.Jobs = map[digest.Digest]id.Run{req.Digest: req.Run}
			maps.Copy(is.Jobs, was.Jobs)
		}
	}
	if err := f.checkPlace(req); err != nil {
		return was, err
	}
	return is, is.checkAction(req)
}

// checkPlace covers the two ways in which the server, and not the signed list, picks the node.
func (f *File) checkPlace(req Request) error {
	rule := req.Revision.Placement
	if (req.Follower || rule.Any) && (req.Revision.Pool != f.Pool || !rule.Matches(f.Labels)) {
		return fault.New(fault.Untrusted, "the revision is for pool %s and the labels {%s}, and the trust file has pool %s and {%s}",
			req.Revision.Pool, text.Pairs(rule.Labels), f.Pool, text.Pairs(f.Labels))
	}
	return nil
}

// checkAction bounds what the server may ask of an apply besides applying it.
func (a Accepted) checkAction(req Request) error {
	replaceable := req.Revision.Placement.Follow && req.Revision.Placement.Replicas > 0
	switch {
	case req.Action == req.Target.Action:
	case req.Action == revision.ActionBefore && (req.Digest != a.Latest || a.BeforeDone || req.Digest == a.Running || req.Follower):
		return fault.New(fault.Replayed, "the before tasks of this revision have had their turn")
	case req.Action == revision.ActionUndo && req.Digest != a.Latest:
		return fault.New(fault.Untrusted, "only the latest revision can be undone")
	case req.Action == revision.ActionStop && !replaceable:
		return fault.New(fault.Untrusted, "nobody signed a stop")
	}
	return nil
}

// After returns what is remembered once a run that Verify accepted has ended.
func (a Accepted) After(req Request, succeeded, touched bool) Accepted {
	switch run, isCounted := a.Jobs[req.Digest]; {
	case isCounted && run == req.Run && !touched && !succeeded:
		a.Jobs = maps.Clone(a.Jobs)
		delete(a.Jobs, req.Digest)
	case !succeeded:
	case req.Action == revision.ActionApply:
		a.Running = req.Digest
	case req.Action == revision.ActionStop:
		a.Running = ""
	case req.Action == revision.ActionUndo:
		a.Running = a.Back
	case req.Action == revision.ActionBefore && req.Digest == a.Latest:
		a.BeforeDone = true
	}
	return a
}
