package store

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
)

const (
	relayChannel = "countersign_relay"
	// relayPiece fits, in base64 and with its heading, into the 8000 bytes of a notification.
	relayPiece = 5850
	// MaxRelayed is the size of the largest message that Relay passes on.
	MaxRelayed = 2 << 20
)

// relayed puts other replicas' messages together. A transaction's notifications arrive in order, with none between them.
type relayed struct {
	hear atomic.Pointer[func([]byte)]
	// sealed is the message in hand. Only the listener uses it.
	sealed []byte
}

// Relay passes a message to the other replicas, through no table. It may be lost.
// It is sealed, since any role of the database can listen and notify, and PostgreSQL may log or spill what it passes on.
func (s *Store) Relay(ctx context.Context, message []byte) error {
	aead, err := s.master.Shared(relayChannel)
	if err != nil {
		return err
	}
	nonce := make([]byte, aead.NonceSize())
	_, _ = rand.Read(nonce) // it never fails
	chunks := slices.Collect(slices.Chunk(aead.Seal(nonce, nonce, message, nil), relayPiece))
	pieces := make([]string, len(chunks))
	for i, chunk := range chunks {
		pieces[i] = fmt.Sprint(s.changed.sender, " ", i+1, " ", len(chunks), " ", base64.StdEncoding.EncodeToString(chunk))
	}
	return s.Autocommit().Relay(ctx, pieces)
}

// HearRelayed has the messages of other replicas passed to a function, which must not wait for anything.
func (s *Store) HearRelayed(hear func(message []byte)) { s.relayed.hear.Store(&hear) }

// hearPiece drops whatever no replica has sealed.
func (s *Store) hearPiece(piece string) {
	r, words := &s.relayed, strings.Split(piece, " ")
	hear := r.hear.Load()
	if hear == nil || len(words) != 4 {
		return
	}
	number, of, content := words[1], words[2], words[3]
	if number == "1" || len(r.sealed) > MaxRelayed+relayPiece {
		r.sealed = nil
	}
	if r.sealed, _ = base64.StdEncoding.AppendDecode(r.sealed, []byte(content)); number != of {
		return
	}
	sealed := r.sealed
	r.sealed = nil
	aead, err := s.master.Shared(relayChannel)
	if err != nil || len(sealed) < aead.NonceSize() {
		return
	}
	if message, err := aead.Open(nil, sealed[:aead.NonceSize()], sealed[aead.NonceSize():], nil); err == nil {
		(*hear)(message)
	}
}
