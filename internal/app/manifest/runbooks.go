package manifest

import (
	"cmp"
	"encoding/json"
	"errors"
	"strconv"

	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/base/yamlfile"
	"github.com/countersign-deploy/countersign/internal/model/expr"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/model/schedule"
)

// These keep a review, and the list of an app's runbooks, readable.
const (
	maxRunbooks      = 100
	maxRunbookInputs = 50
)

type runbook struct {
	Description   string                  `json:"description" doc:"What it is for."`
	Tasks         taskList                `json:"tasks" required:"true" doc:"What it does."`
	Inputs        map[string]runbookInput `json:"inputs" doc:"What it is given with --input."`
	Nodes         plan.Reach              `json:"nodes" doc:"Whether it runs on one node, the default, or on all, in waves."`
	Schedule      *plan.Schedule          `json:"schedule" doc:"When it runs by itself."`
	NeedsApproval bool                    `json:"needs_approval" doc:"Asks for the approvals of a deploy each time."`
	StopsInFreeze bool                    `json:"stops_in_freeze" doc:"Lets a freeze hold it."`

	at *yamlfile.Node
}

type runbookInput struct {
	Description string    `json:"description" doc:"What it is for."`
	Type        inputType `json:"type" doc:"Without it, this is text if it has choices or a pattern, and else of its default's type."`
	Choices     []string  `json:"choices" doc:"The values that it may have."`
	Pattern     string    `json:"pattern" doc:"A regular expression that must match the whole value."`
	Default     *scalar   `json:"default" doc:"Its value if none is given. Without this, one must be."`

	at *yamlfile.Node
}

type inputType expr.Type

// Choices implements yamlfile.Choice.
func (inputType) Choices() []string {
	return []string{string(expr.String), string(expr.Number), string(expr.Bool)}
}

// runbookTasks returns the tasks of all runbooks, as they are written.
func (doc document) runbookTasks() (tasks taskList) {
	for _, name := range text.Keys(doc.Runbooks) {
		tasks = append(tasks, doc.Runbooks[name].Tasks...)
	}
	return tasks
}

// runbooks reads them into the plan. A deploy's tags do not choose among their tasks.
func (f *folder) runbooks(written map[string]runbook) error {
	for i, name := range text.Keys(written) {
		from := written[name]
		if err := id.RunbookName.Check(name); err != nil {
			return from.at.Errorf("%v", err)
		}
		if i == maxRunbooks {
			return from.at.Errorf("an app may have at most %d runbooks", maxRunbooks)
		}
		book, err := f.runbook(from)
		if err != nil {
			return err
		}
		if f.app.Plan.Runbooks == nil {
			f.app.Plan.Runbooks = map[string]plan.Runbook{}
		}
		f.app.Plan.Runbooks[name] = book
	}
	return nil
}

func (f *folder) runbook(from runbook) (book plan.Runbook, err error) {
	book = plan.Runbook{
		Description: from.Description, Nodes: cmp.Or(from.Nodes, plan.OneNode), Schedule: from.Schedule,
		NeedsApproval: from.NeedsApproval, StopsInFreeze: from.StopsInFreeze,
	}
	if book.Inputs, err = from.inputs(); err != nil {
		return book, err
	}
	if err := from.checkSchedule(); err != nil {
		return book, err
	}
	if len(from.Tasks) == 0 {
		return book, from.at.Errorf("the runbook has no tasks")
	}

	f.checker.InRunbook, f.checker.Inputs = true, text.Keys(book.Inputs)
	entries, err := f.tasks(from.Tasks)
	f.checker.InRunbook, f.checker.Inputs = false, nil
	if err != nil {
		return book, err
	}
	for _, e := range entries {
		if e.isTheAppsOwn() {
			return book, e.At.Errorf("a %s task cannot be in a runbook", e.Kind)
		}
	}
	book.Tasks = planned(entries, revision.Tags{}, nil)
	return book, nil
}

func (b runbook) checkSchedule() error {
	if b.Schedule == nil {
		return nil
	}
	at := b.at.Get("schedule")
	if b.NeedsApproval {
		return at.Errorf("a runbook with needs_approval cannot have a schedule, since nobody is there to approve a scheduled run")
	}
	if _, err := schedule.Parse(*b.Schedule); err != nil {
		return at.Errorf("%v", err)
	}
	return nil
}

func (b runbook) inputs() (map[string]plan.RunbookInput, error) {
	if len(b.Inputs) > maxRunbookInputs {
		return nil, b.at.Get("inputs").Errorf("a runbook may have at most %d inputs", maxRunbookInputs)
	}
	if err := checkNames(b.at.Get("inputs")); err != nil || len(b.Inputs) == 0 {
		return nil, err
	}
	inputs := map[string]plan.RunbookInput{}
	for _, name := range text.Keys(b.Inputs) {
		from := b.Inputs[name]
		in := from.declared()
		if err := from.check(in); err != nil {
			return nil, from.at.Errorf("input %s: %v", name, err)
		}
		if in.Default == nil && b.Schedule != nil {
			return nil, from.at.Errorf("input %s needs a default, since nobody gives one to a scheduled run", name)
		}
		if in.Default != nil {
			if _, err := in.Value(*in.Default); err != nil {
				return nil, from.Default.Errorf("the default of input %s: %v", name, err)
			}
		}
		inputs[name] = in
	}
	return inputs, nil
}

func (from runbookInput) check(in plan.RunbookInput) error {
	for value := range from.at.Scalars {
		if !expr.Template(value.Text).Literal() {
			return errors.New("it cannot contain an expression: use that in the runbook's tasks")
		}
	}
	if from.Type == "" && from.Default == nil && len(in.Choices) == 0 && in.Pattern == "" {
		return errors.New("give it type: number or bool, since text must have choices or a pattern")
	}
	return in.Check()
}

func (from runbookInput) declared() plan.RunbookInput {
	in := plan.RunbookInput{
		Description: from.Description, Type: expr.Type(from.Type), Choices: from.Choices, Pattern: from.Pattern,
	}
	if from.Default == nil {
		in.Type = cmp.Or(in.Type, expr.String)
		return in
	}
	if in.Type == "" && (len(in.Choices) > 0 || in.Pattern != "") {
		in.Type = expr.String
	}
	var raw json.RawMessage
	_ = yamlfile.Decoder{}.Decode(from.Default.Node, &raw) // any single value can be read
	asVar, _ := expr.FromJSON(raw)
	in.Type, in.Default = cmp.Or(in.Type, expr.TypeOf(asVar)), &from.Default.Text
	// YAML also spells them yes and off.
	if truth := false; in.Type == expr.Bool && (yamlfile.Decoder{}).Decode(from.Default.Node, &truth) == nil {
		in.Default = new(strconv.FormatBool(truth))
	}
	return in
}
