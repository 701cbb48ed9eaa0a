package console

import (
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/text"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// inputPrefix sets a runbook's inputs apart from the form's other fields.
const inputPrefix = "input."

type runbooksPage struct {
	operationsPage
	Runbooks []runbookCard
}

type runbookCard struct {
	*deployv1.InstalledRunbook
	Offer    operationOffer
	Node     picker
	Fields   []inputField
	Tasks    []*deployv1.PlannedTask
	Schedule *deployv1.Schedule
	// WasSent is set if its form has just come back: it was refused, or another node was chosen.
	WasSent bool
}

type inputField struct {
	*deployv1.InstalledInput
	Field, Value string
}

// IsMultiline reports whether a field of one line would change the value.
func (f inputField) IsMultiline() bool { return strings.Contains(f.Value, "\n") }

// HasSent reports whether the refusal has a runbook to stand beside.
func (p runbooksPage) HasSent() bool {
	return slices.ContainsFunc(p.Runbooks, func(card runbookCard) bool { return card.WasSent })
}

func (c *console) runbooks(v *visit) error {
	shared, err := c.loadOperations(v)
	if err != nil {
		return err
	}
	page := runbooksPage{operationsPage: shared}
	// A deploy's review has the tasks of all its runbooks, as they were approved.
	deploys := map[string]*deployv1.Proposal{}
	for _, book := range shared.Installed.GetRunbooks() {
		lead := book.GetPlan().GetLeadProposalId()
		if lead != "" && deploys[lead] == nil {
			if deploys[lead], err = c.getProposal(v, lead, false); err != nil {
				return err
			}
		}
		page.Runbooks = append(page.Runbooks, cardOf(v, book, deploys[lead].GetReview(), shared.Head.GetProject()))
	}
	return v.render("runbooks", "Runbooks of "+shared.Head.GetProject().GetName(), page)
}

func cardOf(v *visit, book *deployv1.InstalledRunbook, approved *deployv1.Review, project *deployv1.Project) runbookCard {
	card := runbookCard{InstalledRunbook: book, Offer: offerOf(book.GetPlan())}
	var chosen string
	if chosenFor := v.Param("runbook"); chosenFor == "" || chosenFor == book.GetName() {
		chosen = v.Param("node")
	}
	card.Node = nodePicker(chosen, book.GetNodes(), "The fittest node")
	if card.Node.ID = "node-" + book.GetName(); book.GetAllNodes() {
		card.Node.Empty = "All nodes"
	}
	card.WasSent = v.r.PostFormValue("runbook") == book.GetName()
	typed := typedInputs(v)
	for _, in := range book.GetInputs() {
		value, wasTyped := typed[in.GetName()]
		if !card.WasSent || !wasTyped {
			value = in.GetDefaultValue()
		}
		card.Fields = append(card.Fields, inputField{in, inputPrefix + in.GetName(), value})
	}
	for _, change := range approved.GetRunbooks() {
		if change.GetName() == book.GetName() {
			card.Tasks = change.GetTasks()
		}
	}
	for _, schedule := range project.GetSchedules() {
		if schedule.GetRunbook() == book.GetName() {
			card.Schedule = schedule
		}
	}
	return card
}

// typedInputs keeps spaces, which may be part of a value. It takes the first of a field's values: a checkbox is
// followed by a hidden "false".
func typedInputs(v *visit) map[string]string {
	inputs := map[string]string{}
	for field, values := range v.r.PostForm {
		if name, isInput := strings.CutPrefix(field, inputPrefix); isInput {
			inputs[text.Storable(name, 100)] = text.Storable(strings.ReplaceAll(values[0], "\r\n", "\n"), maxForm)
		}
	}
	return inputs
}

func (c *console) runRunbook(v *visit) (withProposal, error) {
	return c.api.Proposals.RunRunbook(v.ctx, &deployv1.RunRunbookRequest{
		Org: v.Org, Project: text.Storable(v.r.PathValue("name"), 100), Runbook: v.Param("runbook"),
		Inputs: typedInputs(v), Nodes: namedNodes(v), Message: v.Param("message"), Ticket: v.Param("ticket"),
		PlanDigest: v.Param("plan"), IdempotencyKey: v.Param("key"),
	})
}
