package plan

import "github.com/countersign-deploy/countersign/internal/model/expr"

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

// Schedule is when a runbook runs by itself.
type Schedule struct {
	Cron string `json:"cron"`
	// Zone is a name such as Europe/Berlin.
	Zone string `json:"zone"`
}

// RunbookInput is a value that whoever runs a runbook gives. Text has Choices or a Pattern.
type RunbookInput struct {
	// Type is a string, a number or a bool.
	Type    expr.Type `json:"type"`
	Choices []string  `json:"choices,omitempty"`
	// Pattern must match the whole value.
	Pattern string `json:"pattern,omitempty"`
	// Default is written as a person would give the value. Without one, the input is required.
	Default *string `json:"default,omitempty"`
}
