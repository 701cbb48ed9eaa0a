package plan

import (
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/expr"
)

// ServiceKind is the kind of task that manages a systemd unit.
const ServiceKind Kind = "service"

// Restartable names the Compose services and the units that a restart may reach. A unit's name lacks ".service".
// more is set if an expression names a unit, so that only a node knows them all.
func (p Plan) Restartable() (names []string, more bool) {
	if s := p.Runs(); s != nil {
		names = s.Lasting()
	}
	visitTasks(p.Tasks, func(t *Task) {
		if t.Kind != ServiceKind {
			return
		}
		name, state := t.Params.Get("name"), t.Params.Get("state")
		switch {
		case state != nil && (state.Text == "stopped" || state.Text == "masked"):
		case name == nil || !expr.Template(name.Text).Literal():
			more = true
		default:
			names = append(names, strings.TrimSuffix(name.Text, ".service"))
		}
	})
	return slices.Compact(slices.Sorted(slices.Values(names))), more
}

// CheckRestart refuses a restart that could restart nothing on any node. An empty service stands for all.
func (p Plan) CheckRestart(service string) error {
	names, more := p.Restartable()
	switch {
	case slices.Contains(names, service) || slices.Contains(names, strings.TrimSuffix(service, ".service")):
		return nil
	case p.Stack.IsOneShot(service):
		return fault.New(fault.InvalidArgument, "%s is a one-shot service, which a restart does not run again", service)
	case more || (service == "" && len(names) > 0):
		return nil
	case len(names) == 0:
		return fault.New(fault.InvalidArgument, "the app has nothing to restart: it keeps no Compose service and no unit running").
			WithHint("Put what restarts it in a runbook.")
	}
	return fault.New(fault.InvalidArgument, "the app has no service or unit %.80q%s", service, text.Suggest(service, names))
}

// Lasting names the services that are meant to keep running.
func (s Stack) Lasting() (names []string) {
	for _, service := range s.Services {
		if !service.OneShot && service.Replicas > 0 {
			names = append(names, service.Name)
		}
	}
	return names
}

// IsOneShot reports whether the stack, which may be nil, has such a service that runs to its end.
func (s *Stack) IsOneShot(name string) bool {
	return s != nil && slices.ContainsFunc(s.Services, func(one Service) bool { return one.Name == name && one.OneShot })
}
