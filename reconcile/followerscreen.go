package reconcile

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/backend/evaluate"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/model/facts"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/store"
)

// maxKnownFollowers is for how many nodes, of all projects together, a server remembers what they would download.
const maxKnownFollowers = 50_000

var errNotScreened = errors.New("what the node would download has not been worked out")

// followerDownloads is what a revision comes to on one node.
type followerDownloads struct {
	uses revision.Uses
	// isInvalid is set if the app cannot be expanded for the node.
	isInvalid bool
}

// followerScreen compares what nodes that follow a proposal would download with what its approvers saw.
type followerScreen struct {
	*Service
	proposal store.Proposal
	// isLocked is set in a transaction, which waits for no child process, and goes by what the look before it found.
	isLocked bool

	// barred says of each node that a promotion leaves out why it does.
	barred []string
	// unlisted is what the added nodes of any other deploy download beyond its list.
	unlisted revision.Uses
}

// isPromotion includes a rollback or a change of settings under a policy that asks for promotion.
func (s *followerScreen) isPromotion() bool {
	p := s.proposal.Proposal
	return p.Change.Promoted.From != "" || p.Requirement.Promote.From != ""
}

// follow is placing.follow without the nodes that a promotion bars. The next in rank takes a barred replica's place.
func (s *followerScreen) follow(
	ctx context.Context, rev *store.Revision, place placing, running, excluded map[id.Node]bool,
) (added, replaced []candidate, err error) {
	for {
		added, replaced = place.follow(running, excluded)
		if !rev.MayDownload() {
			return added, replaced, nil
		}
		barredBefore := len(s.barred)
		for _, c := range added {
			found, err := s.downloadsOn(ctx, rev, c)
			if err != nil {
				return nil, nil, err
			}
			if !s.isPromotion() {
				s.noteUnlisted(found.uses)
			} else if why := found.whyBarred(s.proposal.Proposal.Artifacts); why != "" {
				excluded[c.id], s.barred = true, append(s.barred, c.name+" is not added, since "+why)
			}
		}
		if len(s.barred) == barredBefore {
			return added, replaced, nil
		}
	}
}

func (s *followerScreen) noteUnlisted(uses revision.Uses) {
	for _, a := range uses.List().DownloadsBeyond(s.proposal.Proposal.Artifacts) {
		s.unlisted = append(s.unlisted, revision.Use{Artifact: a})
	}
}

// whyBarred is empty if all that the node would download is approved. A promotion lists nothing without a digest.
func (d followerDownloads) whyBarred(approved revision.Artifacts) string {
	if d.isInvalid {
		return "the app is not valid with its labels and facts"
	}
	beyond := d.uses.List().DownloadsBeyond(approved)
	if len(beyond) == 0 {
		return ""
	}
	what := beyond[0].Words()
	if sum := beyond[0].Digest; sum != "" {
		what += " (" + sum.Short() + ")"
	}
	return what + " was not promoted with this proposal"
}

func (s *followerScreen) downloadsOn(ctx context.Context, rev *store.Revision, c candidate) (followerDownloads, error) {
	target, _ := followerTarget(rev, c)
	key := digest.Of(fmt.Appendf(nil, "%s %s %q", rev.Digest, target.Encode(), c.facts))
	if s.isLocked {
		return s.followerDownloads.GetWithoutWaiting(key, func() (followerDownloads, error) {
			return followerDownloads{}, errNotScreened
		})
	}
	return s.followerDownloads.Get(key, func() (followerDownloads, error) {
		session := s.evaluator.Begin(evaluate.Line{Org: rev.Org, Project: rev.Project, Approved: true})
		uses, err := session.Artifacts(ctx, rev.Revision, []revision.Target{target}, map[id.Node]facts.Facts{c.id: c.facts})
		if fault.Is(err, fault.InvalidApp) {
			return followerDownloads{isInvalid: true}, nil
		}
		return followerDownloads{uses: uses}, err
	})
}

// noteBarred keeps on the proposal which nodes it leaves out, with a receipt whenever there is something new to say.
func (s *followerScreen) noteBarred(ctx context.Context) error {
	named := slices.Sorted(slices.Values(s.barred))[:min(len(s.barred), maxNamed)]
	if more := len(s.barred) - maxNamed; more > 0 {
		named = append(named, fmt.Sprintf("and %d more", more))
	}
	p, detail := s.proposal.Proposal, strings.Join(named, "; ")
	if p.Detail == detail || (p.Reason != "" && p.Reason != string(fault.NotPromoted)) {
		return nil
	}
	return s.fleet.AsLeader(ctx, func(tx *store.Tx, _ int64) error {
		if detail == "" {
			_, err := tx.NoteBarredFollowers(ctx, p.ID, "", "")
			return err
		}
		noted, err := tx.NoteBarredFollowers(ctx, p.ID, string(fault.NotPromoted), detail)
		if noted > 0 {
			tx.Record(ledger.Receipt{
				Kind: ledger.ProposalHeld, Actor: ledger.Reconciler, Subject: s.proposal.Subject(),
				Reason: fault.NotPromoted, Summary: "a catch-up waits: " + detail,
			})
		}
		return err
	})
}
