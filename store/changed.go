package store

import (
	"context"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/wake"
)

// signals wake those who wait for a commit. Proposals share them by a hash, so that
// hundreds of people who each wait for their own are not all woken by every receipt.
type signals struct {
	// sender marks this process's notifications, which it has no need to hear.
	sender           string
	any, gate, fleet wake.Signal
	byProposal       [256]wake.Signal
	moved, called    wake.Feed[int64]
}

// Changed returns a channel that closes when any replica next commits a change.
// It is a nudge and can be missed, so those who wait on it also poll. The same goes for the narrower ones below.
func (s *Store) Changed() <-chan struct{} { return s.changed.any.Next() }

// ChangedFor is Changed for the receipts of a proposal or a train or, if that is empty, for anything.
func (s *Store) ChangedFor(proposal id.Proposal) <-chan struct{} {
	if proposal == "" {
		return s.Changed()
	}
	return s.changed.byProposal[slotOf(string(proposal))].Next()
}

// GateChanged is Changed without the waves and runs of rollouts.
func (s *Store) GateChanged() <-chan struct{} { return s.changed.gate.Next() }

// FleetChanged is Changed without proposals, trains, rollouts and runs.
func (s *Store) FleetChanged() <-chan struct{} { return s.changed.fleet.Next() }

// FollowRollouts tells of the rollouts that the leader may have to advance.
func (s *Store) FollowRollouts() *wake.Follower[int64] { return s.changed.moved.Follow() }

// FollowCalls tells of the rollouts that have offered runs, or have asked theirs to stop.
func (s *Store) FollowCalls() *wake.Follower[int64] { return s.changed.called.Follow() }

func (s *signals) raise(n notice) {
	s.called.Post(n.Called)
	if n.Fleet {
		s.fleet.Raise()
		n.Moved = anything.Moved
	}
	s.moved.Post(n.Moved)
	if n.Gate {
		s.gate.Raise()
	}
	for _, slot := range n.Slots {
		s.byProposal[slot].Raise()
	}
	s.any.Raise()
}

// awaitOthers returns the next notice of another process. Meanwhile it takes in what others relay.
func (s *Store) awaitOthers(ctx context.Context, conn *pgx.Conn) (notice, error) {
	for {
		heard, err := conn.WaitForNotification(ctx)
		if err != nil {
			return notice{}, err
		}
		switch {
		case strings.HasPrefix(heard.Payload, s.changed.sender):
		case heard.Channel == relayChannel:
			s.hearPiece(heard.Payload)
		default:
			return decodeNotice(heard.Payload), nil
		}
	}
}

// listen turns notifications into nudges, and follows the checkpoints of other replicas.
// It has a connection of its own.
func (s *Store) listen(ctx context.Context) {
	wake.Every(ctx, time.Second, func(ctx context.Context) error {
		conn, err := pgx.ConnectConfig(ctx, s.pool.Config().ConnConfig)
		if err != nil {
			return err
		}
		defer conn.Close(ctx)
		if _, err := conn.Exec(ctx, "LISTEN countersign; LISTEN "+relayChannel); err != nil {
			return err
		}
		if err := s.checkConnection(ctx, conn); err != nil {
			return err
		}
		for heard := anything; ; {
			s.changed.raise(heard)
			if err := s.checkLog(ctx, conn); err != nil {
				return err
			}
			if heard, err = s.awaitOthers(ctx, conn); err != nil {
				return err
			}
		}
	}, func(err error) { s.log.Warn("not hearing of other replicas' changes; polling instead", "error", err) })
}
