package evidence

import (
	"bytes"
	"fmt"
	"strings"
	"time"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/base/id"
)

// tables returns the rows of each CSV file, by its name.
func tables(p period, sample []sampled) map[string][][]string {
	changeColumns := []string{
		"proposal_id", "lot", "dispatched_at", "receipt", "project", "kind", "train_id", "requester", "approvers",
		"signers", "exceptions", "reviewed_by", "ticket", "message", "version", "commit", "digest", "artifacts", "outcome",
	}
	population, drawn := [][]string{changeColumns}, [][]string{changeColumns}
	for _, c := range p.changes {
		population = append(population, c.cells())
	}
	outcomes := [][]string{
		{"proposal_id", "time", "receipt", "node", "action", "cause", "state", "dry_run", "signed", "digest", "summary"},
	}
	for _, s := range sample {
		drawn = append(drawn, s.cells())
		for _, r := range s.Runs {
			outcomes = append(outcomes, []string{
				s.Proposal, stamp(r.Time), fmt.Sprint(r.Receipt), r.Node, r.Action, r.Cause, r.State,
				fmt.Sprint(r.DryRun), fmt.Sprint(r.Signed), r.Digest, r.Summary,
			})
		}
	}
	exceptions := [][]string{{"time", "receipt", "exceptions", "project", "proposal_id", "actor", "reviewed_by", "detail"}}
	for _, x := range p.exceptions {
		exceptions = append(exceptions, []string{
			stamp(x.Time), fmt.Sprint(x.Receipt), x.Kinds, x.Project, x.Proposal, x.Actor, x.ReviewedBy, x.Words,
		})
	}
	access := [][]string{{
		"user", "role", "group", "org", "project",
		"given_at", "given_by", "given_receipt", "taken_at", "taken_by", "taken_receipt",
	}}
	for _, t := range p.access {
		row := append([]string{t.User, t.Role, t.Group, t.Org, t.Project}, t.Given.cells()...)
		access = append(access, append(row, t.Taken.cells()...))
	}
	return map[string][][]string{
		"population.csv": population, "sample.csv": drawn, "outcomes.csv": outcomes,
		"exceptions.csv": exceptions, "access.csv": access,
	}
}

func (c *change) cells() []string {
	var artifacts []string
	for _, a := range c.Artifacts {
		artifacts = append(artifacts, strings.TrimSpace(fmt.Sprintf("%s %s %s", a.Kind, a.Name, a.Digest)))
	}
	return []string{
		c.Proposal, c.Lot, stamp(*c.DispatchedAt), fmt.Sprint(c.Receipt), c.Project, c.What(), c.Train, c.Requester,
		strings.Join(c.Approvers, " "), strings.Join(c.Signers, " "), strings.Join(id.Strings(c.Flags), " "),
		c.ReviewedBy, c.Ticket, c.Message, c.Version, c.Commit, c.Digest, strings.Join(artifacts, "; "), string(c.Outcome),
	}
}

func (a *act) cells() []string {
	if a == nil {
		return []string{"", "", ""}
	}
	return []string{stamp(a.Time), a.Actor, fmt.Sprint(a.Receipt)}
}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }

func encodeCSV(rows [][]string) ([]byte, error) {
	var out bytes.Buffer
	for _, row := range rows {
		if err := present.WriteCSV(&out, row...); err != nil {
			return nil, err
		}
	}
	return out.Bytes(), nil
}
