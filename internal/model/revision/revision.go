// Package revision defines what people approve: everything that decides what
// will happen, in canonical bytes. docs/reference/formats.md describes the format.
package revision

import (
	"fmt"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/expr"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/signed"
)

// Format is the version of the encoding.
const Format = 1

// Kind is what a revision does.
type Kind string

// The kinds.
const (
	Apply Kind = "apply"
	Stop  Kind = "stop"
	// Check is a dry run.
	Check Kind = "check"
	// Job runs once.
	Job Kind = "job"
	// Runbook and Restart run once too, from what is installed. See Operation.
	Runbook Kind = "runbook"
	Restart Kind = "restart"
)

func (k Kind) known() bool {
	return k.ChangesDesiredState() || k == Check || k == Job || k.IsOperation()
}

// ChangesDesiredState reports whether the kind moves the project's base, and what its nodes should run.
func (k Kind) ChangesDesiredState() bool { return k == Apply || k == Stop }

// Revision contains no time or requester, so that equal inputs give equal bytes. Only what runs once has a nonce.
type Revision struct {
	Format       int           `json:"format"`
	Kind         Kind          `json:"kind"`
	Installation string        `json:"installation"`
	Org          string        `json:"org"`
	Project      string        `json:"project"`
	Source       Source        `json:"source"`
	Release      digest.Digest `json:"release"`
	Plan         plan.Plan     `json:"plan"`
	Images       []plan.Image  `json:"images,omitempty"`
	Vars         Vars          `json:"vars"`
	Tags         Tags          `json:"tags"`
	Pool         string        `json:"pool"`
	Placement    Placement     `json:"placement"`
	Stateful     bool          `json:"stateful"`
	Targets      TargetRoot    `json:"targets"`
	Base         Base          `json:"base"`
	// Rerun runs the tasks even where nothing has changed.
	Rerun bool `json:"rerun,omitempty"`
	// FreshData are the services that may get empty storage in place of storage with data.
	FreshData []string `json:"fresh_data,omitempty"`
	// Version is the team's own name for the build.
	Version string `json:"version,omitempty"`
	// Operation is set in a runbook and a restart.
	Operation *Operation `json:"operation,omitempty"`
	// Nonce tells apart two requests for the same job or operation, since a node with a trust file runs each digest once.
	Nonce string `json:"nonce,omitempty"`
}

// Source is where the release came from.
type Source struct {
	Repository string `json:"repository"`
	Commit     string `json:"commit"`
	Path       string `json:"path"`
}

// Vars contains each layer that all targets share, lowest first.
type Vars struct {
	App     expr.Vars `json:"app,omitempty"`
	Pool    expr.Vars `json:"pool,omitempty"`
	Project expr.Vars `json:"project,omitempty"`
	Intent  expr.Vars `json:"intent,omitempty"`
	// Imported names those of the project's that an import set. A rollback takes them back with its files.
	Imported []string `json:"imported,omitempty"`
}

// Merged returns the values that expressions see on a node that has these vars of its own.
func (v Vars) Merged(node expr.Vars) expr.Vars {
	return expr.Merge(v.App, v.Pool, v.Project, node, v.Intent)
}

// Tags are the filters that chose the plan's tasks.
type Tags struct {
	Only []string `json:"only,omitempty"`
	Skip []string `json:"skip,omitempty"`
}

// LeaveOut reports whether there is any filter.
func (t Tags) LeaveOut() bool { return len(t.Only)+len(t.Skip) > 0 }

// Base is the project's last dispatched apply or stop. It makes rival proposals exclusive.
type Base struct {
	Digest   digest.Digest `json:"digest,omitempty"`
	Sequence int64         `json:"sequence"`
}

// Subject returns what an approver signs of the revision, which has this digest.
func (r Revision) Subject(d digest.Digest) signed.Subject {
	return signed.Subject{Installation: r.Installation, Project: r.Org + "/" + r.Project, Digest: d}
}

// Encode returns the canonical bytes, whose hash is the digest.
func (r Revision) Encode() ([]byte, error) { return digest.CanonicalJSON(r) }

// maxSize keeps a call to a node within what gRPC clients accept.
const maxSize = 3 << 20

// EncodeWithinLimit is Encode for a new revision.
func (r Revision) EncodeWithinLimit() ([]byte, error) {
	body, err := r.Encode()
	if len(body) > maxSize {
		return nil, fault.New(fault.InvalidApp, "the plan and its vars exceed %d MiB", maxSize>>20).WithHint("Move large content into files of the app.")
	}
	return body, err
}

// Decode reads a revision. It refuses bytes that have another digest, and anything that it does not understand.
func Decode(body []byte, want digest.Digest) (Revision, error) {
	var r Revision
	if got := digest.Of(body); got != want {
		return r, fmt.Errorf("the revision has digest %s, not %s", got.Short(), want.Short())
	}
	if err := digest.ParseStrictJSON(body, &r); err != nil {
		return r, fmt.Errorf("this version cannot read the revision: %w", err)
	}
	if r.Format != Format || !r.Kind.known() {
		return r, fmt.Errorf("this version cannot read a revision of format %d and kind %q", r.Format, r.Kind)
	}
	return r, nil
}

// Effects returns a function that hashes all that the revision means for one
// target. A node that has reached an equal effect has nothing to do.
func (r Revision) Effects() (func(Target) digest.Digest, error) {
	commit := ""
	if r.Plan.UsesCommit {
		commit = r.Source.Commit
	}
	covered := []any{
		r.Release, r.Source.Path, commit, r.Plan.Tasks, r.Plan.Secrets, r.Plan.Stack, r.Images, r.Vars.Merged(nil),
	}
	// A node reports its version, so it must be given a new one even if no task reads that.
	// With none, the hash stays what the database has from earlier runs.
	if r.Version != "" {
		covered = append(covered, r.Version)
	}
	// A node runs a runbook from the revision that it has installed.
	if len(r.Plan.Runbooks) > 0 {
		covered = append(covered, r.Plan.Runbooks)
	}
	if len(r.Plan.Peers) > 0 {
		covered = append(covered, r.Plan.Peers)
	}
	shared, err := digest.CanonicalJSON(covered)
	sum := digest.Of(shared)
	return func(t Target) digest.Digest {
		if len(t.Vars) > 0 {
			t.Vars = r.Vars.Merged(t.Vars)
		}
		return digest.Of(append([]byte(sum), t.Encode()...))
	}, err
}

// CheckVersion refuses a version that could not stand in a URL, a shell or a chat as it is. It may be empty.
func CheckVersion(version string) error {
	if version == "" {
		return nil
	}
	return id.Version.Check(version)
}

// Limits on the vars of one layer.
const (
	maxVars    = 500
	maxVarSize = 64 << 10
)

// CheckVars refuses vars, given as text, that are misnamed or too large.
func CheckVars(vars map[string]string) error {
	if len(vars) > maxVars {
		return fault.New(fault.InvalidArgument, "there may be at most %d vars", maxVars)
	}
	for name, value := range vars {
		if err := id.VarName.Check(name); err != nil {
			return err
		}
		if len(value) > maxVarSize {
			return fault.New(fault.InvalidArgument, "var %s is larger than %d KiB: put it in a file of the app", name, maxVarSize>>10)
		}
	}
	return nil
}
