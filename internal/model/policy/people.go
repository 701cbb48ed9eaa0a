package policy

import (
	"fmt"
	"maps"
	"slices"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
)

// Person is what tells one user from another.
type Person struct {
	// Addresses include the user's name, if that is one.
	Addresses []string
	// FromSSO is set if a first single sign-on made the user, and no admin did.
	FromSSO bool
	// NoPerson is set for a bot, and for a user whom an admin has declared to be no person.
	NoPerson bool
}

// People are users by name. A requester who is no user, such as git, is not among them.
type People map[id.User]Person

// Refusal says why a user's consent does not count as that of one more person, beside the others, if it does not.
func (p People) Refusal(user id.User, others ...id.User) *fault.Error {
	if p[user].NoPerson {
		return fault.New(fault.NotAPerson, "%s is declared to be no person, and so cannot approve", user).
			WithHint("Ask a person. An admin takes the declaration back with: deployctl user no-person %s --remove", user)
	}
	for _, other := range others {
		if them, isUser := p[other]; !isUser || them.NoPerson || other == user {
			continue
		}
		if refusal := p.mayBeOne(user, other); refusal != nil {
			return refusal
		}
	}
	return nil
}

func (p People) mayBeOne(a, b id.User) *fault.Error {
	for _, address := range p[a].Addresses {
		if slices.Contains(p[b].Addresses, address) {
			return fault.New(fault.SelfApproval, "%s and %s are one person, who has the address %s", a, b, address).
				WithHint("Ask someone else.")
		}
	}
	if p[b].FromSSO {
		a, b = b, a
	}
	if !p[a].FromSSO || len(p[b].Addresses) > 0 {
		return nil
	}
	return fault.New(fault.MaybeOnePerson, "%s came by single sign-on, and could be the same person as %s, who has no address", a, b).
		WithHint("An admin gives the address with: deployctl user set %s --email ADDRESS; "+
			"or, if nobody is behind that user, runs: deployctl user no-person %[1]s", b)
}

// Doubt says why a vote cannot be told from that of a requester, or of someone who is counted already, if it cannot.
// Doubt bars only the vote, and not the sign-in or the proposal. It goes by the links as they are now, so a new link
// mends proposals that are already open.
func (c Case) Doubt(voter id.User, counted []id.User) *fault.Error {
	if refusal := c.People.Refusal(voter, slices.Concat(c.Requesters(), counted)...); refusal != nil {
		return refusal
	}
	if c.UnknownAccount != "" {
		return fault.New(fault.MaybeOnePerson, "%s triggered the CI job and is no user's account, so it could be any approver's", c.UnknownAccount).
			WithHint("An admin links it with: deployctl user set NAME --account '%s'; "+
				"or, if nobody is behind it, as with a dependency bot, runs: deployctl user no-person '%[1]s'", c.UnknownAccount)
	}
	return c.mayBeAuthor(voter)
}

func (c Case) mayBeAuthor(user id.User) *fault.Error {
	barsAuthors := c.Pushed || (c.Policy.ExcludeAuthors && len(c.Change.Authors) > 0)
	if barsAuthors && len(c.People[user].Addresses) == 0 {
		return fault.New(fault.MaybeOnePerson, "%s has no address, and so could have written the commits", user).
			WithHint("An admin gives the address that they commit with: deployctl user set %s --email ADDRESS", user)
	}
	return nil
}

// makerDoubt says why someone who could have a token cannot be told from an author or a requester, if they cannot.
func (c Case) makerDoubt(makers Makers) *fault.Error {
	for _, maker := range slices.Sorted(maps.Keys(makers)) {
		if c.People[maker].NoPerson || makers.Refusal(maker, c.Opened) == nil {
			continue
		}
		doubt := c.mayBeAuthor(maker)
		if doubt == nil {
			doubt = c.People.Refusal(maker, c.Requesters()...)
		}
		if doubt != nil {
			doubt.Message = fmt.Sprintf("this token comes from one that %s made; %s", maker, doubt.Message)
			return doubt
		}
	}
	return nil
}
