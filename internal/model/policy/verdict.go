package policy

import (
	"context"
	"slices"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
)

// Vote is one person's approval of a digest.
type Vote struct {
	Approver id.User
	Digest   digest.Digest
}

// Exception is a way past approvals and freezes. Each needs the role of its name.
type Exception string

// The exceptions.
const (
	BreakGlass = Exception(BreakGlassRole)
	OnCall     = Exception(OnCallRole)
)

// Case is all that the gate weighs about a proposal.
type Case struct {
	Requester id.User
	// Triggerers have since been linked to the account that triggered its CI job.
	Triggerers []id.User
	// UnknownAccount triggered its CI job, and is neither a user's nor declared to be no person's.
	UnknownAccount string
	// Pushed is set if git proposed it, so that any person could be behind it.
	Pushed bool
	// UnknownAuthors are the addresses of its commits that are neither a user's nor declared to be no person's.
	UnknownAuthors []string
	// People has the requesters, the approvers, the authors and the makers of the voters' tokens.
	People People
	Opened time.Time
	Digest digest.Digest
	Change Change
	Votes  []Vote
	// VotedWith has the makers of the token that each voter used.
	VotedWith map[id.User]Makers
	// Signers are those whose signatures have not expired.
	Signers []id.User
	// NodesRefuse is set if most of its nodes would refuse it with the signatures that it has, whatever the policy asks.
	NodesRefuse bool
	// Required is the most that the proposal has needed so far, and Policy what applies to the project now.
	Required Requirement
	Policy   Policy
	// Approvers have the approver role on the project now, and Authors wrote its commits.
	Approvers, Authors []id.User
	Groups             map[string][]id.User
	// Exception is the one that was asked for, if the requester has its role now.
	Exception Exception
	// OffCall is set if a person asked for an operation, and no longer has the on_call role.
	OffCall bool
}

// Requesters returns every user who asked for the change.
func (c Case) Requesters() []id.User { return append([]id.User{c.Requester}, c.Triggerers...) }

// TokenRefusal says why a token cannot vote, if one of its makers could not.
func (c Case) TokenRefusal(makers Makers) *fault.Error {
	barred := c.Requesters()
	if c.Required.ExcludeAuthors || c.Policy.ExcludeAuthors {
		barred = append(barred, c.Authors...)
	}
	for _, user := range barred {
		if refusal := makers.Refusal(user, c.Opened); refusal != nil {
			return refusal
		}
	}
	return c.makerDoubt(makers)
}

// Verdict is where a proposal stands.
type Verdict struct {
	Required Requirement
	// Counted are the people whose votes count, in the order that they voted.
	Counted []id.User
	// Missing are the places of groups that no vote fills.
	Missing map[string]int
	// Unsigned is how many signatures it lacks.
	Unsigned int
	// Eligible are the people who have not voted, and whose vote would help.
	Eligible []id.User
	// Doubts say why approvers cannot be told from a requester, or from someone who is counted.
	Doubts []*fault.Error
	// Barred is set if no vote can let it through.
	Barred *fault.Error
	Exempt bool
}

// People returns how many must approve.
func (v Verdict) People() int {
	if v.Exempt {
		return 0
	}
	return v.Required.People()
}

// Approved reports whether the proposal may be dispatched.
func (v Verdict) Approved() bool {
	return v.Unsigned == 0 && (v.Exempt || (v.Barred == nil && len(v.Missing) == 0 && len(v.Counted) >= v.People()))
}

// Judge counts the votes. A stricter policy applies at once. A looser one
// applies only to later proposals, so that loosening it never deploys anything.
func Judge(c Case) Verdict {
	required, _ := c.Unweighed().Weigh(context.Background()) // a caller that has locks has weighed them already
	v := Verdict{Required: required.raised(c.Policy, c.Change), Exempt: c.Exception != "" && c.Exception.Refusal(c.Policy, c.Change) == nil}
	isApprover := func(user id.User) bool {
		return !slices.Contains(c.Requesters(), user) && slices.Contains(c.Approvers, user) && !slices.Contains(v.Counted, user) &&
			(!v.Required.ExcludeAuthors || !slices.Contains(c.Authors, user))
	}
	mayStillVote := func(user id.User) bool { return isApprover(user) && c.Doubt(user, v.Counted) == nil }
	for _, vote := range c.Votes {
		if vote.Digest == c.Digest && mayStillVote(vote.Approver) && c.TokenRefusal(c.VotedWith[vote.Approver]) == nil {
			v.Counted = append(v.Counted, vote.Approver)
		}
	}
	signed := slices.DeleteFunc(slices.Clone(c.Signers), func(u id.User) bool {
		if v.Exempt {
			return u != c.Requester
		}
		return !slices.Contains(v.Counted, u)
	})
	if v.Unsigned = max(0, v.Required.SignaturesUnder(v.Exempt)-len(signed)); c.NodesRefuse {
		v.Unsigned = max(v.Unsigned, 1)
	}
	if v.Exempt {
		return v
	}
	var open int
	if v.Barred = v.Required.refusal(c.Change); c.OffCall {
		v.Barred = fault.New(fault.NotApproved, "%s no longer has the on_call role", c.Requester)
	}
	v.Missing, open = c.seat(v.Required.Groups, v.Counted)
	_, unfillable := c.seat(v.Required.Groups, slices.Concat(v.Counted, slices.DeleteFunc(slices.Clone(c.Approvers), func(u id.User) bool { return !mayStillVote(u) })))
	anyoneHelps := v.People()-len(v.Counted) > open || v.Unsigned > 0
	for _, user := range c.Approvers {
		if doubt := c.Doubt(user, v.Counted); isApprover(user) && doubt != nil && doubt.Cause == fault.MaybeOnePerson {
			v.Doubts = append(v.Doubts, doubt)
		}
		if !mayStillVote(user) || v.Barred != nil || unfillable > 0 {
			continue
		}
		if _, then := c.seat(v.Required.Groups, append(slices.Clip(v.Counted), user)); anyoneHelps || then < open {
			v.Eligible = append(v.Eligible, user)
		}
	}
	return v
}

// seat fills as many places as can be filled, one for each person. Someone who is in two
// groups moves over if that makes room, so the order of the votes does not matter.
func (c Case) seat(groups map[string]int, people []id.User) (missing map[string]int, open int) {
	var places []string
	for _, group := range text.Keys(groups) {
		places = append(places, slices.Repeat([]string{group}, groups[group])...)
	}
	seated := make([]id.User, len(places))
	var place func(user id.User, tried []bool) bool
	place = func(user id.User, tried []bool) bool {
		for i, group := range places {
			if tried[i] || !slices.Contains(c.Groups[group], user) {
				continue
			}
			if tried[i] = true; seated[i] == "" || place(seated[i], tried) {
				seated[i] = user
				return true
			}
		}
		return false
	}
	for _, user := range people {
		place(user, make([]bool, len(places)))
	}
	missing = map[string]int{}
	for i, group := range places {
		if seated[i] == "" {
			missing[group]++
			open++
		}
	}
	return missing, open
}

// Refusal says why the exception does not cover a change, if it does not.
func (e Exception) Refusal(p Policy, c Change) *fault.Error {
	const hint = "Ask for approval as usual, or use --break-glass."
	switch {
	case e != OnCall:
		return nil
	case p.OnCall == 0:
		return fault.New(fault.NoException, "the policy of the project, or of its pool, lets nobody roll back alone").WithHint(hint)
	case len(c.FreshData) > 0:
		return fault.New(fault.NoException, "on call, you may not let a service start on empty storage").WithHint(hint)
	case c.Idle == nil:
		return fault.New(fault.NoException, "on call, you may only go back to just what ran before, and this differs in its vars, tags, peers, labels or nodes").WithHint(hint)
	case *c.Idle > p.OnCall:
		return fault.New(fault.NoException, "that revision last ran %s ago, and the policy allows %s", c.Idle, p.OnCall).WithHint(hint)
	}
	return nil
}
