package policy

import (
	"slices"

	"github.com/countersign-deploy/countersign/internal/digest"
	"github.com/countersign-deploy/countersign/internal/id"
)

// Vote is one person's approval of a digest.
type Vote struct {
	Approver id.User
	Digest   digest.Digest
}

// Case is all that the gate weighs about a proposal.
type Case struct {
	Requester id.User
	Digest    digest.Digest
	Votes     []Vote
	// Approvers hold the approver role on the project now.
	Approvers []id.User
	// Required is the most approvals that the proposal has needed so far, and Policy what the project asks now.
	Required, Policy int
}

// Verdict is where a proposal stands.
type Verdict struct {
	Required int
	// Counted are the people whose votes count, in the order that they voted.
	Counted []id.User
	// Eligible are the people whose votes would count, and who have not voted.
	Eligible []id.User
}

// Approved reports whether the proposal may be dispatched.
func (v Verdict) Approved() bool { return len(v.Counted) >= v.Required }

// Judge counts the votes. A stricter policy applies at once. A looser one
// applies only to later proposals, so that loosening it never deploys anything.
func Judge(c Case) Verdict {
	v := Verdict{Required: max(c.Required, c.Policy)}
	mayStillVote := func(user id.User) bool {
		return user != c.Requester && slices.Contains(c.Approvers, user) && !slices.Contains(v.Counted, user)
	}
	for _, vote := range c.Votes {
		if vote.Digest == c.Digest && mayStillVote(vote.Approver) {
			v.Counted = append(v.Counted, vote.Approver)
		}
	}
	for _, user := range c.Approvers {
		if mayStillVote(user) {
			v.Eligible = append(v.Eligible, user)
		}
	}
	return v
}
