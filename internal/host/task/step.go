package task

import (
	"context"
	"errors"

	"github.com/countersign-deploy/countersign/internal/base/yamlfile"
	"github.com/countersign-deploy/countersign/internal/host/undo"
	"github.com/countersign-deploy/countersign/internal/model/plan"
)

// Step is one task on one node, for one item.
type Step struct {
	// Record has no status unless the step is skipped or left out.
	plan.Record
	IgnoreErrors bool
	// Restarts are the steps that a change in this one restarts. It is nil if there are none.
	Restarts *Dependents
	// Hides names what the parameters need and do not have. Such a step cannot run.
	Hides []string

	spec Spec
	// instead, if set, is what the step does in place of bringing its spec about.
	instead            doer
	become             string
	handler, hasSecret bool
	// hasSecretArgument is as Prepare sees it, with the secrets hidden.
	hasSecretArgument bool
	// at is where the task is written, and doubtful is set if its condition depends on what is not known of the node.
	at       *yamlfile.Node
	doubtful bool
}

// doer is the part of a Spec that acts.
type doer interface {
	Check(ctx context.Context, h *Host) (change string, err error)
	Apply(ctx context.Context, h *Host) error
}

func (s *Step) doer() doer {
	if s.instead != nil {
		return s.instead
	}
	return s.spec
}

// Runs reports whether the step is neither skipped nor left out.
func (s *Step) Runs() bool { return s.Status == "" }

// TakesRestart reports whether the step can be owed a restart.
func (s *Step) TakesRestart() bool { return s.handler || keepsRunning.AppliesTo(s.Kind) }

// BringsStackUp reports whether the step is the one that deploys the app's Compose stack.
func (s *Step) BringsStackUp() bool {
	compose, ok := s.spec.(*Compose)
	return ok && s.Runs() && !compose.Stopped
}

// IsDeed reports whether the step does something each time, and describes no state that a host could drift from.
func (s *Step) IsDeed() bool {
	switch spec := s.spec.(type) {
	case *Command:
		return spec.Creates == nil && spec.Unless == nil
	case *Reboot, *Tofu:
		return true
	}
	return false
}

// ChecksOnlyHost reports whether the step's Check is known to run no program of the app's, and to obey no file in its folder.
func (s *Step) ChecksOnlyHost() bool {
	switch spec := s.spec.(type) {
	case *Command:
		return spec.Unless == nil
	case *Agent, *Directory, *Download, *File, *Link, *Package, *Service, *User:
		return true
	}
	return false
}

// ChecksByProgram reports whether the step's Check runs a program that the app chose.
func (s *Step) ChecksByProgram() bool {
	switch spec := s.spec.(type) {
	case *Command:
		return spec.Unless != nil
	case *Ansible, *Plugin:
		return true
	}
	return false
}

// ManagesFiles reports whether all that the step describes is files, links and folders.
func (s *Step) ManagesFiles() bool {
	switch s.spec.(type) {
	case *Directory, *Download, *File, *Link:
		return true
	}
	return false
}

// Spec returns the step's parameters, or nil for a skipped step that has no valid ones.
func (s *Step) Spec() Spec { return s.spec }

// Repeatable reports whether a step of the kind may safely begin again after a crash cut it short.
func Repeatable(k plan.Kind) bool { return !runsOnce.AppliesTo(k) }

func (s *Step) on(ctx context.Context, h Host, work func(*Host) error) error {
	if h.Setup.RequireSandbox && s.escapes() {
		return errors.New("it " + s.howItEscapes())
	}
	h.step, h.handler, h.hasSecret = s, s.handler, s.hasSecret
	if s.InService() != "" {
		return work(&h) // it becomes a user of the container
	}
	return h.as(ctx, s.become, work)
}

// Stage does what can fail before anything on the host is changed, such as a download. Few kinds have any of that.
func (s *Step) Stage(ctx context.Context, h Host) error {
	if stager, ok := s.spec.(interface {
		stage(context.Context, *Host) error
	}); ok {
		return stager.stage(ctx, &h)
	}
	return nil
}

// Check words the change that is needed, or returns "" if none is. It changes nothing.
func (s *Step) Check(ctx context.Context, h Host) (change string, err error) {
	err = s.on(ctx, h, func(h *Host) error {
		change, err = s.doer().Check(ctx, h)
		return err
	})
	return change, err
}

// Apply makes the change, and keeps the undo record.
func (s *Step) Apply(ctx context.Context, h Host) error {
	// An upgrade of the agent lasts only if it is kept, and then notes that itself.
	lasting := !Undoable.AppliesTo(s.Kind) && s.Kind != plan.AgentKind
	if err := h.Undo.NoteStep(undo.Step{Key: s.Key, Lasting: lasting, Restarted: len(h.Restart) > 0}); err != nil {
		return untouched{err}
	}
	if err := s.noteUnitsOfFiles(ctx, &h); err != nil {
		return untouched{err}
	}
	apply := func() error { return s.on(ctx, h, func(h *Host) error { return s.doer().Apply(ctx, h) }) }
	if lasting {
		return h.Undo.Around(apply)
	}
	if h.Batch != nil {
		return apply() // the record has the files of the batch's later steps too, so it is sealed at the batch's end
	}
	err := apply()
	if sealErr := h.Undo.Seal(); err == nil {
		return sealErr
	}
	return err
}

// Records returns what is kept of each step.
func Records(steps []*Step) []plan.Record {
	records := make([]plan.Record, len(steps))
	for i, s := range steps {
		records[i] = s.Record
	}
	return records
}

const maxSummary = 160
