package plan

import (
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/expr"
)

// Runbook is tasks that are approved with a revision, and run later: on demand, or on a schedule.
type Runbook struct {
	Description string                  `json:"description,omitempty"`
	Tasks       []Task                  `json:"tasks"`
	Inputs      map[string]RunbookInput `json:"inputs,omitempty"`
	Nodes       Reach                   `json:"nodes"`
	Schedule    *Schedule               `json:"schedule,omitempty"`
	// NeedsApproval asks for the approvals of a deploy each time.
	NeedsApproval bool `json:"needs_approval,omitempty"`
	// StopsInFreeze says that a freeze holds it.
	StopsInFreeze bool `json:"stops_in_freeze,omitempty"`
}

// Reach is on how many of an app's nodes a runbook runs.
type Reach string

// The reaches. All nodes go in the rollout's waves.
const (
	OneNode  Reach = "one"
	AllNodes Reach = "all"
)

// Choices implements yamlfile.Choice.
func (Reach) Choices() []string { return []string{string(OneNode), string(AllNodes)} }

// Schedule is when a runbook runs by itself.
type Schedule struct {
	Cron string `json:"cron" required:"true" doc:"Minute, hour, day, month and weekday, as in a crontab."`
	Zone string `json:"zone" required:"true" doc:"The time zone, such as Europe/Berlin or UTC."`
}

// RunbookInput is a value that whoever runs a runbook gives. Text has Choices or a Pattern.
type RunbookInput struct {
	Description string `json:"description,omitempty"`
	// Type is a string, a number or a bool.
	Type    expr.Type `json:"type"`
	Choices []string  `json:"choices,omitempty"`
	// Pattern must match the whole value.
	Pattern string `json:"pattern,omitempty"`
	// Default is written as a person would give the value. Without one, the input is required.
	Default *string `json:"default,omitempty"`
}

// Runbook returns the runbook of that name.
func (p Plan) Runbook(name string) (Runbook, error) {
	book, found := p.Runbooks[name]
	switch {
	case found:
		return book, nil
	case len(p.Runbooks) == 0:
		return book, fault.New(fault.NotFound, "the installed revision has no runbooks").
			WithHint("Add runbooks: to deploy.yaml, and deploy that.")
	}
	return book, fault.New(fault.NotFound, "the installed revision has no runbook %.80q%s", name, text.Suggest(name, text.Keys(p.Runbooks)))
}

// RunbookTasks returns the tasks of all runbooks. Their ids may repeat.
func (p Plan) RunbookTasks() (tasks []Task) {
	for _, name := range text.Keys(p.Runbooks) {
		tasks = append(tasks, p.Runbooks[name].Tasks...)
	}
	return tasks
}
