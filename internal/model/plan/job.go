package plan

import "slices"

// AsJob returns the plan for a job, which leaves nothing installed. So it has no runbooks, and
// no stack: its commands may run in the one that is deployed, and its compose tasks would replace that.
func (p Plan) AsJob() Plan {
	isCompose := func(t Task) bool { return t.Kind == ComposeKind }
	p.Tasks, p.Stop = slices.DeleteFunc(slices.Clone(p.Tasks), isCompose), slices.DeleteFunc(slices.Clone(p.Stop), isCompose)
	p.Runbooks, p.Stack = nil, nil
	return p
}

// RunsInServices reports whether any command of the plan names a Compose service to run in.
func (p Plan) RunsInServices() (found bool) {
	p.visit(func(t *Task) {
		inCommand := t.Kind == "command" && t.Params.Get("service") != nil
		found = found || inCommand || (t.Kind == "wait" && t.Params.Get("command").Get("service") != nil)
	})
	return found
}
