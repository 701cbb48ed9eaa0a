package console

import (
	"slices"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/model/environment"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

const (
	mostBuildsInTile    = 3
	mostProposalsInTile = 2
)

// urgency orders projects by how much they need a person.
type urgency int

const (
	atRest urgency = iota
	underWay
	needsALook
	failing
	// unwell is an app that fails its checks now. A node that is down, or a deploy that failed, may have done no harm.
	unwell
)

var urgencies = map[present.Tone]urgency{present.Busy: underWay, present.Caution: needsALook, present.Bad: failing}

// tile is one project in the overview.
type tile struct {
	*deployv1.Project
	// Tone is that of the worst of its health and its troubles.
	Tone   present.Tone
	Health []present.Said
	Notes  []present.Note
	// Builds are the most common of those that its nodes report.
	Builds                    []*deployv1.Running
	MoreBuilds, MoreProposals int
	// IsNamed is set if its row and its column do not say which project it is.
	IsNamed   bool
	Promotion *promotionOffer

	open                  []*deployv1.Proposal
	urgency               urgency
	stage                 int
	isChanging, isWaiting bool
}

type promotionOffer struct{ From, Build string }

func tilesOf(projects []*deployv1.Project, open []*deployv1.Proposal) []*tile {
	byProject := map[string][]*deployv1.Proposal{}
	for _, p := range open {
		byProject[p.GetProject()] = append(byProject[p.GetProject()], p)
	}
	tiles := make([]*tile, len(projects))
	for i, p := range projects {
		tiles[i] = newTile(p, byProject[p.GetName()])
	}
	return tiles
}

func newTile(p *deployv1.Project, open []*deployv1.Proposal) *tile {
	builds, proposals := min(len(p.GetRunning()), mostBuildsInTile), min(len(open), mostProposalsInTile)
	troubles := present.Troubles(p)
	t := &tile{
		Project: p, Health: present.Health(p), Notes: slices.Concat(troubles, present.Waits(p, open[:proposals])),
		Builds: p.GetRunning()[:builds], MoreBuilds: len(p.GetRunning()) - builds, MoreProposals: len(open) - proposals,
		open: open, stage: environment.Name(p.GetEnvironment()).Stage(),
		isChanging: present.IsChanging(p), isWaiting: len(open) > 0 || p.GetDeployDue(),
	}
	// Health has its worst first.
	t.Tone, t.urgency = t.Health[0].Tone, urgencies[t.Health[0].Tone]
	if p.GetUnhealthy() > 0 {
		t.urgency = unwell
	}
	if t.isChanging {
		t.raiseTo(present.Busy)
	}
	for _, note := range troubles {
		t.raiseTo(note.Tone)
	}
	return t
}

func (t *tile) raiseTo(tone present.Tone) {
	if urgencies[tone] > t.urgency {
		t.Tone, t.urgency = tone, urgencies[tone]
	}
}

func (t *tile) environment() environment.Name { return environment.Name(t.GetEnvironment()) }

func (t *tile) columnAmong(columns []environment.Name) environment.Name {
	if slices.Contains(columns, t.environment()) {
		return t.environment()
	}
	return ""
}

// hasSourceOf reports whether both deploy the same folder of the same repository, as a promotion needs.
func (t *tile) hasSourceOf(other *tile) bool {
	return t.GetRepository() == other.GetRepository() && t.GetPath() == other.GetPath()
}

// promotionBetween is nil unless the one project has settled on a build that the other neither runs nor awaits.
func promotionBetween(from, to *tile) *promotionOffer {
	if !from.hasSourceOf(to) || !from.runsItsLastSuccess() || to.isChanging || to.GetTakenBy() != nil {
		return nil
	}
	build := present.Versioned(from.GetRunning()[0])
	runsIt := len(to.GetRunning()) == 1 && present.Versioned(to.GetRunning()[0]) == build
	brings := func(p *deployv1.Proposal) bool {
		return p.GetKind() == deployv1.Kind_KIND_APPLY && present.Versioned(p) == build
	}
	last := to.GetLastDispatched()
	hasDeployedIt := brings(last) && last.GetRollout().GetState() == deployv1.RolloutState_ROLLOUT_STATE_SUCCEEDED
	if runsIt || hasDeployedIt || slices.ContainsFunc(to.open, brings) {
		return nil
	}
	return &promotionOffer{from.GetName(), present.Build(from.GetRunning()[0])}
}

// runsItsLastSuccess reports whether a promotion, which takes the last success, would bring what the tile shows.
func (t *tile) runsItsLastSuccess() bool {
	const succeeded = deployv1.RolloutState_ROLLOUT_STATE_SUCCEEDED
	last := t.GetLastDispatched()
	if len(t.GetRunning()) != 1 || last.GetKind() != deployv1.Kind_KIND_APPLY {
		return false
	}
	if last.GetRollout().GetState() == succeeded {
		return present.Versioned(last) == present.Versioned(t.GetRunning()[0])
	}
	return last.GetRollout().GetRollback().GetState() == succeeded
}
