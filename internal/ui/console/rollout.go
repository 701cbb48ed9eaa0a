package console

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

const (
	// mostNamed is how many runs the map shows by name. Above that each is a square.
	mostNamed   = 48
	mostNoted   = 10
	mostReports = 5
)

type rolloutPage struct {
	*deployv1.Proposal
	// Parts are the rollout that is shown and its rollback, and Others the proposal's other rollouts.
	Parts  []part
	Others []*deployv1.Rollout
	// Chosen is the ID of the rollout that is shown, unless that is the latest try.
	Chosen int64
	Dense  bool
	// Noted are the runs that most need to be seen.
	Noted     []present.Run
	MoreNoted int
	// Reports are the most common results, once the rollout has ended.
	Reports     []*deployv1.TaskReport
	MoreReports int

	Controls rolloutControls
	// Elsewhere is a rollout that has not ended, and is not shown.
	Elsewhere *deployv1.Rollout
	// Key makes a double tap act once.
	Key string

	Node       string
	Outputs    []*runOutput
	LogProblem *fault.Error
}

// part is a rollout, or its rollback.
type part struct {
	*deployv1.Rollout
	Tally []present.Said
	Bar   []stripe
	Waves []wave
}

// stripe is a part of a bar that is 100 wide.
type stripe struct {
	Tone     present.Tone
	X, Width float64
}

type wave struct {
	Name  string
	Tally []present.Said
	Runs  []present.Run
}

func partOf(r *deployv1.Rollout) part {
	runs := present.Runs(r)[:len(r.GetRuns())]
	p, x := part{Rollout: r, Tally: present.Tally(runs)}, 0.0
	for _, run := range slices.Backward(present.ByUrgency(runs)) {
		if tone := present.State(wire.Word(run.GetState())).Tone; tone != present.Faint {
			if len(p.Bar) == 0 || p.Bar[len(p.Bar)-1].Tone != tone {
				p.Bar = append(p.Bar, stripe{Tone: tone, X: x})
			}
			p.Bar[len(p.Bar)-1].Width += 100 / float64(len(runs))
			x += 100 / float64(len(runs))
		}
	}
	slices.SortStableFunc(runs, func(a, b present.Run) int { return cmp.Compare(a.GetWave(), b.GetWave()) })
	for len(runs) > 0 {
		number := runs[0].GetWave()
		end := slices.IndexFunc(runs, func(r present.Run) bool { return r.GetWave() != number })
		if end < 0 {
			end = len(runs)
		}
		w := wave{Name: fmt.Sprint("Wave ", number), Runs: runs[:end], Tally: present.Tally(runs[:end])}
		if number == 0 {
			w.Name = "Before"
		}
		p.Waves, runs = append(p.Waves, w), runs[end:]
	}
	return p
}

// rolloutOf lays one of a proposal's rollouts out. With no node named, it chooses the one that most needs a look.
func rolloutOf(p *deployv1.Proposal, shown *deployv1.Rollout, node string) rolloutPage {
	runs := present.Runs(shown)
	page := rolloutPage{Proposal: p, Dense: len(shown.GetRuns()) > mostNamed, Node: node}
	if shown.GetId() != p.GetRollout().GetId() {
		page.Chosen = shown.GetId()
	}
	reports := shown.GetReports()
	page.Reports, page.MoreReports = reports[:min(len(reports), mostReports)], max(0, len(reports)-mostReports)
	urgent := present.ByUrgency(runs)
	noted := slices.DeleteFunc(slices.Clone(urgent), func(r present.Run) bool {
		return !r.IsTrouble() && r.GetState() != deployv1.RunState_RUN_STATE_RUNNING && r.GetState() != deployv1.RunState_RUN_STATE_SKIPPED
	})
	page.Noted, page.MoreNoted = noted[:min(len(noted), mostNoted)], max(0, len(noted)-mostNoted)
	if first := slices.IndexFunc(urgent, func(r present.Run) bool { return r.GetStartedAt() != nil }); node == "" && first >= 0 {
		page.Node = urgent[first].GetNode()
	}
	for r := shown; r != nil; r = r.GetRollback() {
		page.addPart(r)
	}
	page.Others = slices.DeleteFunc(append([]*deployv1.Rollout{p.GetRollout()}, p.GetOtherRollouts()...), func(r *deployv1.Rollout) bool {
		return r == nil || page.shows(r)
	})
	slices.SortFunc(page.Others, func(a, b *deployv1.Rollout) int { return cmp.Compare(a.GetId(), b.GetId()) })
	return page
}

func (page *rolloutPage) addPart(r *deployv1.Rollout) {
	page.Parts = append(page.Parts, partOf(r))
	for _, run := range r.GetRuns() {
		if run.GetNode() == page.Node {
			page.Outputs = append(page.Outputs, &runOutput{Run: present.Run{Run: run, Cause: r.GetCause()}, RolloutID: r.GetId()})
		}
	}
}

func (page *rolloutPage) shows(r *deployv1.Rollout) bool {
	return slices.ContainsFunc(page.Parts, func(p part) bool { return p.GetId() == r.GetId() })
}

// addControls leaves them off the page of an earlier rollout, where they would seem to be about that one.
func (page *rolloutPage) addControls(steering *deployv1.GetSteeringResponse) {
	steered := steering.GetRollout()
	if steered != nil && steered.GetEndedAt() == nil && !page.shows(steered) {
		page.Elsewhere = steered
	}
	if page.Chosen == 0 || (page.shows(steered) && steered.GetEndedAt() == nil) {
		page.Controls = rolloutControlsOf(page.Proposal, steering)
	}
}

func (c *console) rollout(v *visit) error {
	proposal := text.Storable(v.r.PathValue("id"), 40)
	c.follow(v, proposal, "")
	// This is read first, so that no button is bound to a later state than the rest of the page shows.
	steering, err := c.api.Proposals.GetSteering(v.ctx, &deployv1.GetSteeringRequest{Id: proposal})
	if err != nil {
		return err
	}
	p, err := c.getProposal(v, proposal, true)
	if err != nil {
		return err
	}
	shown, err := c.rolloutToShow(v, p)
	if err != nil {
		return err
	}
	v.Org = p.GetOrg()
	page := rolloutOf(p, shown, v.Param("node"))
	page.Key = id.NewSecret()
	page.addControls(steering)
	if steered := steering.GetRollout(); v.Live != nil && steered != nil && steered.GetEndedAt() == nil {
		v.Live.Pace = busyPace
	}
	if err := c.readOutputs(v, page); err != nil {
		page.LogProblem = fault.From(err)
	}
	return v.render("rollout", p.GetProject()+" "+p.GetId(), page)
}

// rolloutToShow returns the rollout that the address names, or else the latest try. That is shown for its rollback too.
func (c *console) rolloutToShow(v *visit, p *deployv1.Proposal) (*deployv1.Rollout, error) {
	try := p.GetRollout()
	wanted := try.GetId()
	if param := v.Param("rollout"); param != "" {
		named, err := strconv.ParseInt(param, 10, 64)
		if err != nil || named <= 0 {
			return nil, fault.New(fault.NotFound, "%s has no rollout %.40q", p.GetId(), param)
		}
		if named != try.GetRollback().GetId() {
			wanted = named
		}
	}
	// The proposal lacks only the results, and those are shown once the rollout has ended.
	if wanted == try.GetId() && try.GetEndedAt() == nil {
		return try, nil
	}
	res, err := c.api.Proposals.GetRollout(v.ctx, &deployv1.GetRolloutRequest{Id: p.GetId(), RolloutId: wanted})
	return res.GetRollout(), err
}
