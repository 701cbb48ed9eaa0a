package inventory

import (
	"context"
	"slices"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// addAbilities says what a stop, a restart and a reading of logs would find on each of a project's nodes.
func (s *Service) addAbilities(ctx context.Context, q db.Reader, project db.Project, instances []*deployv1.Instance) error {
	strays, err := q.NodesOutsidePool(ctx, project.ID)
	if err != nil {
		return err
	}
	known := map[string]abilities{}
	of := func(revision string) abilities {
		if _, found := known[revision]; !found {
			known[revision] = s.loadAbilities(ctx, q, digest.Digest(revision))
		}
		return known[revision]
	}
	for _, i := range instances {
		has := i.GetInstalled()
		isInstalled := has.GetPhase() == deployv1.Phase_PHASE_APPLIED || has.GetPhase() == deployv1.Phase_PHASE_UNFINISHED
		switch {
		case isInstalled && has.GetProposalId() != "":
			can := of(has.GetDigest())
			_, isStray := slices.BinarySearch(strays, i.GetNode())
			i.Abilities = &deployv1.Abilities{Stop: can.stop, Restart: can.restart && !isStray, Logs: can.logs}
		case isInstalled:
			// The database lacks the revision, so only the node can tell.
			i.Abilities = &deployv1.Abilities{Stop: true, Logs: true}
		case i.GetAction() == deployv1.Action_ACTION_APPLY:
			i.Abilities = &deployv1.Abilities{Stop: of(i.GetDigest()).stop}
		}
	}
	return nil
}

type abilities struct{ stop, restart, logs bool }

// loadAbilities finds none in a revision that cannot be read, which must not hide the project's status.
func (s *Service) loadAbilities(ctx context.Context, q db.Reader, revision digest.Digest) abilities {
	rev, err := s.store.RevisionIn(ctx, q, revision)
	if err != nil {
		s.log.WarnContext(ctx, "cannot read a revision that a node has", "digest", revision, "error", err)
		return abilities{}
	}
	return abilitiesOf(rev.Plan)
}

func abilitiesOf(p plan.Plan) abilities {
	return abilities{stop: len(p.Stop) > 0, restart: p.CheckRestart("") == nil, logs: p.MayHaveLogs()}
}
