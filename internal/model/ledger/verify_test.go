package ledger

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/countersign-deploy/countersign/internal/api/pki"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/merkle"
	"github.com/countersign-deploy/countersign/internal/model/signed"
)

func newKey(t *testing.T) (note.Signer, note.Verifier) {
	t.Helper()
	private, public, err := NewKey("i-test")
	testkit.Must(t, err)
	signer, _ := note.NewSigner(private)
	verifier, _ := note.NewVerifier(public)
	return signer, verifier
}

// logOf makes a log as a server with the key would, one receipt to a transaction.
func logOf(t testing.TB, signer note.Signer, bodies ...string) []Entry {
	t.Helper()
	var tree merkle.Frontier
	var entries []Entry
	for _, body := range bodies {
		leaf := tree.Append(tlog.RecordHash([]byte(body)))[0]
		signed, err := Checkpoint{tree.Size(), tree.Root()}.Sign(signer)
		testkit.Must(t, err)
		entries = append(entries, Entry{Number: tree.Size(), Body: []byte(body), StoredHash: leaf[:], Checkpoint: signed})
	}
	return entries
}

func verify(key note.Verifier, entries []Entry, head, kept string) error {
	v, err := NewVerifier(key, head, Kept{Checkpoint: kept})
	for i := 0; i < len(entries) && err == nil; i++ {
		err = v.Add(entries[i])
	}
	if err == nil {
		_, err = v.Finish()
	}
	return err
}

func TestVerify(t *testing.T) {
	signer, key := newKey(t)
	stranger, _ := newKey(t)
	honest := logOf(t, signer, "a", "b", "c", "d", "e")
	head, kept := honest[4].Checkpoint, honest[2].Checkpoint
	testkit.Must(t, verify(key, honest, head, kept))

	rebuilt, forged := logOf(t, signer, "a", "X", "c", "d", "e"), logOf(t, stranger, "a", "X", "c", "d", "e")
	swapped := slices.Clone(honest)
	swapped[1].Body, swapped[2].Body = swapped[2].Body, swapped[1].Body
	for want, err := range map[string]error{
		"not signed by the log's key":                        verify(key, forged, forged[4].Checkpoint, ""),
		"receipts 1 to 5 do not match the signed checkpoint": verify(key, forged, head, ""),
		"receipts 4 to 5 were deleted":                       verify(key, honest[:3], head, ""),
		"receipt 2 was altered":                              verify(key, swapped, head, ""),
		"receipt 3 was cut off":                              verify(key, honest[:2], honest[1].Checkpoint, kept),
		// Even the server's own key cannot make another past fit a checkpoint that was kept.
		"history was rewritten": verify(key, rebuilt, rebuilt[4].Checkpoint, kept),
	} {
		testkit.Fails(t, err, want)
	}
}

// Auditors parse these names.
func TestAReceiptsFieldsAreStable(t *testing.T) {
	body, err := json.Marshal(Receipt{
		Number: 7, Time: time.Date(2026, 1, 2, 3, 4, 5, 6000, time.UTC), Kind: ProposalDispatched, Actor: Actor{"a", "t-1", "bot"},
		Subject: Subject{
			Org: "o", Project: "p", Proposal: "p-1", Digest: "sha256:d", Commit: "c", Version: "v",
			Pool: "w", Node: "n", Run: "r-1", Fence: Fence{1, 2},
		},
		Summary: "s", Reason: "r", Approvers: []string{"b"}, Nodes: []string{"n"}, Changes: []Change{{"f", "x", "y"}},
	})
	testkit.Must(t, err)
	testkit.Equal(t, "body", string(body), fmt.Sprint(
		`{"number":7,"time":"2026-01-02T03:04:05.000006Z","kind":"proposal.dispatched","actor":"a","token_id":"t-1","via":"bot",`,
		`"org":"o","project":"p","proposal_id":"p-1","digest":"sha256:d","commit":"c","version":"v","pool":"w","node":"n","run_id":"r-1","fence":{"term":1,"generation":2},`,
		`"summary":"s","reason":"r","approvers":["b"],"nodes":["n"],"changes":[{"field":"f","before":"x","after":"y"}]}`))
}

func TestSignaturesAreCheckedUnlessAnEarlierRunHas(t *testing.T) {
	signer, key := newKey(t)
	node, err := pki.NewKey()
	testkit.Must(t, err)
	outcome := func(signedState string) string {
		statement, err := signed.Outcome{Installation: strings.TrimPrefix(key.Name(), keyPrefix), Run: "r-1", State: signedState}.Sign(node)
		testkit.Must(t, err)
		body, err := json.Marshal(Receipt{Kind: RunSucceeded, Subject: Subject{Node: "n", Run: "r-1"}, Conduct: Conduct{State: "succeeded"}, Signed: statement})
		testkit.Must(t, err)
		return string(body)
	}
	check := func(bodies []string, keptAt int, checkedBefore bool) (int64, error) {
		log := logOf(t, signer, bodies...)
		v, err := NewVerifier(key, log[len(log)-1].Checkpoint, Kept{Checkpoint: log[keptAt-1].Checkpoint, SignaturesChecked: checkedBefore})
		for i := 0; i < len(log) && err == nil; i++ {
			err = v.Add(log[i])
		}
		if err == nil {
			_, err = v.Finish()
		}
		return v.Signed(), err
	}
	honest, lie := outcome("succeeded"), outcome("failed")
	many := slices.Repeat([]string{honest}, maxWaiting+2)
	for checkedBefore, want := range map[bool]int64{false: maxWaiting + 2, true: 2} {
		checked, err := check(many, maxWaiting, checkedBefore)
		testkit.Must(t, err)
		testkit.Equal(t, "signatures checked", checked, want)
	}

	_, err = check([]string{lie, honest}, 1, false)
	testkit.Fails(t, err, "receipt 1 carries", "another outcome")
	_, err = check([]string{honest, lie, lie}, 1, true)
	testkit.Fails(t, err, "receipt 2 carries")
	// The keys of the part that is passed over still count.
	_, err = check([]string{`{"node":"n","key":"SHA256:another"}`, honest}, 1, true)
	testkit.Fails(t, err, "its key was never that of n")
}
