package task

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/countersign-deploy/countersign/internal/model/plan"
)

// ForRestart keeps the steps of the phases. Of the app's own it keeps those that leave a stack or a unit running,
// and has them restart that and do nothing else.
func (a *App) ForRestart(steps []*Step) (kept []*Step, err error) {
	wanted, isKnown := a.operation.Service, a.operation.Service == ""
	deciders := lastWords(steps)
	for _, s := range steps {
		var instead doer
		switch spec := s.spec.(type) {
		case *Compose:
			if stack := a.Plan.Runs(); stack != nil && !spec.Stopped && (wanted == "" || slices.Contains(stack.Lasting(), wanted)) {
				instead = stackRestart{spec, wanted}
			}
		case *Service:
			if spec.demand() != notProbed && (wanted == "" || fullUnitName(wanted) == fullUnitName(spec.Name)) {
				instead = unitRestart{spec, wanted != ""}
			}
		}
		isKnown = isKnown || (instead != nil && s.Phase() == "")
		switch {
		case s.Phase() != "":
			kept = append(kept, s)
		case instead != nil && deciders[s]:
			restarting := *s
			restarting.instead, restarting.Restarts, restarting.Summary = instead, nil, "restart "+cmp.Or(wanted, keptRunningBy(s), "the stack")
			kept = append(kept, &restarting)
		}
	}
	// A unit whose task is skipped here may well run on other nodes.
	if !isKnown {
		return nil, fmt.Errorf("the app keeps no service or unit %q running on this node", wanted)
	}
	return kept, nil
}

// keptRunningBy returns the unit that a step is about, or "" for the stack.
func keptRunningBy(s *Step) string {
	if service, isUnit := s.spec.(*Service); isUnit {
		return fullUnitName(service.Name)
	}
	return ""
}

// lastWords returns, for the stack and for each unit, the step that says last whether it is to run.
func lastWords(steps []*Step) map[*Step]bool {
	last := map[string]*Step{}
	for _, s := range steps {
		if !s.Runs() || s.Phase() != "" || s.spec == nil || (s.Kind != plan.ComposeKind && s.Kind != plan.ServiceKind) {
			continue
		}
		if service, isUnit := s.spec.(*Service); !isUnit || service.demand() != mustNotFail || last[keptRunningBy(s)] == nil {
			last[keptRunningBy(s)] = s
		}
	}
	deciders := map[*Step]bool{}
	for _, s := range last {
		deciders[s] = true
	}
	return deciders
}

// stackRestart restarts one service, or all if that is empty.
type stackRestart struct {
	compose *Compose
	service string
}

func (r stackRestart) Check(ctx context.Context, h *Host) (string, error) {
	d, err := r.compose.deployment(h)
	if err != nil {
		return "", err
	}
	return d.NeedsRestart(ctx, r.service)
}

func (r stackRestart) Apply(ctx context.Context, h *Host) error {
	d, err := r.compose.deployment(h)
	if err != nil {
		return err
	}
	return d.RestartContainers(ctx, r.service)
}

// unitRestart restarts a unit as systemd has it. It writes no unit file, and enables nothing.
type unitRestart struct {
	service *Service
	// named is set if the restart is for this unit alone.
	named bool
}

func (r unitRestart) ask(ctx context.Context, h *Host) (unit, error) {
	return h.unitWith(ctx, r.service.Name, "Type,RemainAfterExit,MainPID")
}

// verbs returns what systemctl must do, or why the unit is left alone.
func (r unitRestart) verbs(u unit) (verbs []string, whyNot string) {
	isDown := u["ActiveState"] == "inactive" || u["ActiveState"] == "failed"
	switch {
	case u["MainPID"] == strconv.Itoa(os.Getpid()):
		return nil, "it is the agent itself"
	case u["Type"] == "oneshot" && (!r.named || u["RemainAfterExit"] != "yes"):
		return nil, "it is a one-shot service"
	case isDown && r.service.demand() == mustNotFail && !r.named:
		return nil, "it is not running, and its task has state: as-is"
	case u["ActiveState"] == "failed":
		return []string{"reset-failed", "start"}, ""
	case isDown:
		return []string{"start"}, ""
	case !r.named && !strings.HasSuffix(fullUnitName(r.service.Name), ".service"):
		return nil, "it is active, and no service" // a mount or a socket would take down what uses it
	}
	// A restart counts towards the limit on starts, which a crash loop may have used up.
	return []string{"reset-failed", "restart"}, ""
}

func (r unitRestart) Check(ctx context.Context, h *Host) (string, error) {
	name := fullUnitName(r.service.Name)
	u, err := r.ask(ctx, h)
	if err != nil {
		return "", err
	}
	switch _, whyNot := r.verbs(u); {
	case u["LoadState"] == "not-found" && r.service.demand() == mustRun:
		return "", fmt.Errorf("unit %s is not installed, and a restart installs nothing: prepare with --current --rerun", name)
	case whyNot != "" && r.named:
		return "", fmt.Errorf("%s is not restarted, since %s", name, whyNot)
	case whyNot != "":
		h.Site.Note("left " + name + " alone, since " + whyNot)
		return "", nil
	}
	return "restart " + name, nil
}

func (r unitRestart) Apply(ctx context.Context, h *Host) error {
	u, err := r.ask(ctx, h)
	if err != nil {
		return err
	}
	verbs, _ := r.verbs(u)
	if _, err := h.systemctlEach(ctx, r.service.Name, verbs); err != nil {
		return err
	}
	if err := r.service.awaitSettled(ctx, h); err != nil {
		return err
	}
	h.Site.Note("restarted " + fullUnitName(r.service.Name))
	return nil
}
