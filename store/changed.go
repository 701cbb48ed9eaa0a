package store

import (
	"context"
	"encoding/hex"
	"hash/crc32"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/wake"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
)

// signals wake those who wait for a commit. Proposals share them by a hash, so that
// hundreds of people who each wait for their own are not all woken by every receipt.
type signals struct {
	// sender marks this process's notifications, which it has no need to hear.
	sender     string
	any        wake.Signal
	byProposal [256]wake.Signal
}

func slotOf(about string) byte { return byte(crc32.ChecksumIEEE([]byte(about))) }

// Changed returns a channel that closes when any replica next commits a change.
// It is a nudge and can be missed, so those who wait on it also poll.
func (s *Store) Changed() <-chan struct{} { return s.changed.any.Next() }

// ChangedFor is Changed for the receipts of a proposal or a train or, if that is empty, for anything.
func (s *Store) ChangedFor(proposal id.Proposal) <-chan struct{} {
	if proposal == "" {
		return s.Changed()
	}
	return s.changed.byProposal[slotOf(string(proposal))].Next()
}

// notice words a commit for raise, here and on the other replicas.
func (s *signals) notice(receipts []ledger.Receipt) string {
	var slots []byte
	for _, r := range receipts {
		for _, about := range []string{string(r.Proposal), string(r.Train)} {
			if slot := slotOf(about); about != "" && !slices.Contains(slots, slot) {
				slots = append(slots, slot)
			}
		}
	}
	return s.sender + " " + hex.EncodeToString(slots)
}

func (s *signals) raise(notice string) {
	_, digits, _ := strings.Cut(notice, " ")
	slots, _ := hex.DecodeString(digits)
	for _, slot := range slots {
		s.byProposal[slot].Raise()
	}
	s.any.Raise()
}

// awaitOthers returns the next notice of another process. Meanwhile it takes in what others relay.
func (s *Store) awaitOthers(ctx context.Context, conn *pgx.Conn) (string, error) {
	for {
		heard, err := conn.WaitForNotification(ctx)
		if err != nil {
			return "", err
		}
		switch {
		case strings.HasPrefix(heard.Payload, s.changed.sender):
		case heard.Channel == relayChannel:
			s.hearPiece(heard.Payload)
		default:
			return heard.Payload, nil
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
		for notice := ""; ; {
			s.changed.raise(notice)
			if err := s.checkLog(ctx, conn); err != nil {
				return err
			}
			if notice, err = s.awaitOthers(ctx, conn); err != nil {
				return err
			}
		}
	}, func(err error) { s.log.Warn("not hearing of other replicas' changes; polling instead", "error", err) })
}
