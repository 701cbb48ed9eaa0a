package ledger

import (
	"bytes"
	"fmt"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/model/merkle"
	"github.com/countersign-deploy/countersign/internal/model/signed"
)

// Entry is a receipt as the database stores it.
type Entry struct {
	Number int64
	Body   []byte
	// WithheldHash stands in for a body that the reader may not see.
	WithheldHash []byte
	// The rest is not trusted. It only helps to name what was changed.
	StoredHash    []byte
	Checkpoint    string
	AlteredColumn string
}

// Verifier checks a log, entry by entry. It keeps no more than a batch of them, and the nodes' keys.
type Verifier struct {
	head, kept Checkpoint
	tree       merkle.Frontier
	// sound is the size of the last stored checkpoint that matched.
	sound int64
	// vouched is how many receipts have had their signatures checked before.
	vouched    int64
	signatures signatures
}

// NewVerifier starts on a log that claims to end at the checkpoint head. If
// kept has a checkpoint, the log must also extend that.
func NewVerifier(key note.Verifier, head string, kept Kept) (*Verifier, error) {
	v := Verifier{signatures: signatures{installation: strings.TrimPrefix(key.Name(), keyPrefix), keys: map[[2]string]map[signed.Fingerprint]bool{}}}
	var err error
	if v.head, err = OpenCheckpoint(head, key); err != nil {
		return nil, tampered("the latest checkpoint is not valid: %v", err)
	}
	if kept.Checkpoint == "" {
		return &v, nil
	}
	if v.kept, err = OpenCheckpoint(kept.Checkpoint, key); err != nil {
		return nil, tampered("the kept checkpoint does not fit this log: %v", err)
	}
	if v.kept.Size > v.head.Size {
		return nil, tampered("the log ends at receipt %d, but the kept checkpoint covers %d: %s cut off",
			v.head.Size, v.kept.Size, span(v.head.Size+1, v.kept.Size))
	}
	// The hashes show that those receipts are the same bytes as then.
	if kept.SignaturesChecked {
		v.vouched = v.kept.Size
	}
	return &v, nil
}

// PinOrigins refuses a passkey's signature that was made anywhere else. Without it, a signature need only be from the
// origin that its receipt names, which is the server's word. Call it before Add. With no origins, it does nothing.
func (v *Verifier) PinOrigins(origins ...signed.Origin) {
	if len(origins) > 0 {
		// An earlier run may have had no pin, so its signatures are checked again.
		v.signatures.pinned, v.vouched = origins, 0
	}
}

// SigningOrigins returns where the passkey signatures that were checked had been made, in the order of first use.
func (v *Verifier) SigningOrigins() []signed.Origin { return v.signatures.origins }

// Add checks the next entry.
func (v *Verifier) Add(e Entry) error {
	number := v.tree.Size() + 1
	switch {
	case number > v.head.Size:
		return tampered("receipt %d was added without a signed checkpoint", e.Number)
	case e.Number > number:
		return tampered("%s deleted", span(number, e.Number-1))
	case e.Number < number:
		return tampered("receipt %d is out of order", e.Number)
	}
	leaf := tlog.RecordHash(e.Body)
	if len(e.Body) == 0 && len(e.WithheldHash) == tlog.HashSize {
		leaf = tlog.Hash(e.WithheldHash)
	}
	if !bytes.Equal(leaf[:], e.StoredHash) {
		return tampered("receipt %d was altered: it does not match the hash stored with it", number)
	}
	if e.AlteredColumn != "" {
		return tampered("receipt %d was altered: its column %q disagrees with its hashed body", number, e.AlteredColumn)
	}
	v.tree.Append(leaf)

	if e.Checkpoint != "" {
		if c, err := parseCheckpoint(e.Checkpoint); err != nil || c != v.checkpoint() {
			return v.mismatch()
		}
		v.sound = number
	}
	if number == v.kept.Size && v.kept != v.checkpoint() {
		return tampered("history was rewritten: receipts 1 to %d are not those of the kept checkpoint", number)
	}
	return v.signatures.add(number, e.Body, number <= v.vouched)
}

// Finish checks that the entries were exactly those that the head signs.
func (v *Verifier) Finish() (Checkpoint, error) {
	if size := v.tree.Size(); size < v.head.Size {
		return Checkpoint{}, tampered("%s deleted", span(size+1, v.head.Size))
	}
	if v.head != v.checkpoint() {
		return Checkpoint{}, tampered("receipts 1 to %d do not match the signed checkpoint", v.head.Size)
	}
	return v.head, v.signatures.flush()
}

// Signed returns how many statements have had their signatures checked.
func (v *Verifier) Signed() int64 { return v.signatures.checked }

// KeptSize returns how many receipts the kept checkpoint covers.
func (v *Verifier) KeptSize() int64 { return v.kept.Size }

func (v *Verifier) checkpoint() Checkpoint {
	return Checkpoint{Size: v.tree.Size(), Root: v.tree.Root()}
}

func (v *Verifier) mismatch() error {
	if first, last := v.sound+1, v.tree.Size(); first < last {
		return tampered("one of receipts %d to %d was altered: they do not match the checkpoint signed after them", first, last)
	}
	return tampered("receipt %d was altered: it does not match the checkpoint signed after it", v.tree.Size())
}

func span(first, last int64) string {
	if first == last {
		return fmt.Sprintf("receipt %d was", first)
	}
	return fmt.Sprintf("receipts %d to %d were", first, last)
}

func tampered(format string, args ...any) error {
	return fault.New(fault.LogTampered, format, args...).
		WithHint("Treat this as an incident: keep a copy of the database, and compare it with a backup.")
}
