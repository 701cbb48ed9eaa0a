package console

import (
	"slices"

	"github.com/countersign-deploy/countersign/internal/api/present"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// latestTrains is how many of an org's trains the inbox looks at, beside those that have an open member.
const latestTrains = 50

// foldTrains takes the members of trains out of the inbox, and puts each of their trains in one section.
// The train's own state picks that, since a member may be approved while its train is pending, or has failed.
func (c *console) foldTrains(v *visit, org string, page *inboxPage) error {
	res, err := c.api.Trains.ListTrains(v.ctx, &deployv1.ListTrainsRequest{Org: org, PageSize: latestTrains})
	if err != nil {
		return err
	}
	trains := res.GetTrains()
	forMe, toReview := takeMembers(&page.ForMe), takeMembers(&page.ToReview)
	// Only the trains that ended last can be shown, so the others are not worth a call.
	ended := slices.Compact(takeMembers(&page.Recent))
	ended = ended[:min(len(ended), mostRecent)]
	for _, id := range slices.Concat(forMe, toReview, takeMembers(&page.Mine), takeMembers(&page.Approved), takeMembers(&page.Underway), ended) {
		if slices.ContainsFunc(trains, func(t *deployv1.Train) bool { return t.GetId() == id }) {
			continue
		}
		older, err := c.getTrain(v, id)
		if err != nil {
			return err
		}
		trains = append(trains, older)
	}
	for _, t := range trains {
		row, isPending := inboxRow{Train: t}, t.GetState() == deployv1.TrainState_TRAIN_STATE_PENDING
		switch {
		case isPending && slices.Contains(forMe, t.GetId()):
			page.ForMe = append(page.ForMe, row)
		case slices.Contains(toReview, t.GetId()):
			page.ToReview = append(page.ToReview, row)
		case present.TrainEnded(t):
			page.Recent = append(page.Recent, row)
		case !isPending:
			page.Underway = append(page.Underway, row)
		case t.GetRequester() == v.Me.GetUser():
			page.Mine = append(page.Mine, row)
		case slices.ContainsFunc(present.SeenMembers(t), func(m *deployv1.Proposal) bool { return slices.Contains(m.GetApprovers(), v.Me.GetUser()) }):
			page.Approved = append(page.Approved, row)
		}
	}
	return nil
}

// takeMembers removes the members of trains from a section, and returns their trains' IDs.
func takeMembers(section *[]inboxRow) (trains []string) {
	*section = slices.DeleteFunc(*section, func(row inboxRow) bool {
		if id := row.Proposal.GetTrainId(); id != "" {
			trains = append(trains, id)
			return true
		}
		return false
	})
	return trains
}
