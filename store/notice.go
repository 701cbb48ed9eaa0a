package store

import (
	"encoding/json"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/wake"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
)

// notice says whom a commit concerns. What it leaves out is only late, since every loop also polls.
type notice struct {
	// Slots are those of the proposals and trains that it has receipts of.
	Slots []byte
	// Gate is set if a proposal or a train may have become due.
	Gate bool
	// Fleet is set if a node or a setting may have changed, which can matter to any rollout.
	Fleet bool
	// Moved are the rollouts that the leader may have to advance, and Called those that have news for nodes.
	Moved, Called wake.News[int64]
}

// anything stands for the notices that may have been missed.
var anything = notice{Gate: true, Fleet: true, Moved: wake.News[int64]{All: true}, Called: wake.News[int64]{All: true}}

func slotOf(about string) byte { return byte(crc32.ChecksumIEEE([]byte(about))) }

func (n *notice) add(r ledger.Receipt) {
	for _, about := range []string{string(r.Proposal), string(r.Train)} {
		if slot := slotOf(about); about != "" && !slices.Contains(n.Slots, slot) {
			n.Slots = append(n.Slots, slot)
		}
	}
	switch family, _, _ := strings.Cut(string(r.Kind), "."); {
	case family == "run" || r.Kind == ledger.RolloutWave:
	case family == "rollout" || family == "proposal" || family == "train":
		n.Gate = true
	default:
		n.Gate, n.Fleet = true, true
	}
}

func (n *notice) isEmpty() bool {
	return len(n.Slots) == 0 && !n.Gate && !n.Fleet && n.Moved.IsEmpty() && n.Called.IsEmpty()
}

// encode begins with the sender, so that it can tell its own.
func (n *notice) encode(sender string) string {
	encoded, _ := json.Marshal(n) // it has only numbers and booleans
	return sender + " " + string(encoded)
}

func decodeNotice(payload string) (n notice) {
	if _, encoded, _ := strings.Cut(payload, " "); json.Unmarshal([]byte(encoded), &n) != nil {
		return anything
	}
	return n
}
