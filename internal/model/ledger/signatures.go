package ledger

import (
	"bytes"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/countersign-deploy/countersign/internal/model/signed"
)

// Echoes reports whether a run's receipt says what its node signed.
func (r Receipt) Echoes(o signed.Outcome, installation string) bool {
	orderFits := (o.Digest == "" && o.Action == "") || (o.Digest == r.Digest && o.Action == string(r.Action))
	return o.Installation == installation && o.Run == r.Run && o.State == r.State && orderFits && o.DryRun == r.DryRun && o.Untouched == r.Untouched
}

// maxWaiting is how many receipts have their signatures checked together, on all cores.
const maxWaiting = 1024

// signatures checks the statements that receipts carry.
type signatures struct {
	installation string
	// keys has those that the log has given to each node's name, in each org. An outcome may be committed just after a renewal, so old ones stay.
	keys    map[[2]string]map[signed.Fingerprint]bool
	waiting []reading
	checked int64
	// pinned are the only signing origins that count, if there are any. origins are those at which passkeys have signed.
	pinned, origins []signed.Origin
}

// reading is a receipt on its way through the check.
type reading struct {
	number int64
	body   []byte
	// vouched is set if its statement was checked in an earlier run, so that only its key is wanted.
	vouched bool

	receipt Receipt
	// signer is the key that signed an outcome.
	signer signed.Fingerprint
	// origin is where a passkey signed an approval.
	origin signed.Origin
	err    error
}

// add may leave the check to a later add, or to flush.
func (s *signatures) add(number int64, body []byte, vouched bool) error {
	if bytes.Contains(body, []byte(`key":`)) || (!vouched && bytes.Contains(body, []byte(`signed":`))) {
		s.waiting = append(s.waiting, reading{number: number, body: body, vouched: vouched})
	}
	if len(s.waiting) < maxWaiting {
		return nil
	}
	return s.flush()
}

func (s *signatures) flush() error {
	var cores sync.WaitGroup
	for share := range slices.Chunk(s.waiting, 1+len(s.waiting)/runtime.GOMAXPROCS(0)) {
		cores.Go(func() {
			for i := range share {
				share[i].err = share[i].check(s.installation)
			}
		})
	}
	cores.Wait()
	for _, r := range s.waiting {
		err := r.err
		if err == nil {
			err = s.checkKey(r)
		}
		if err == nil {
			err = s.checkOrigin(r)
		}
		if err != nil {
			return tampered("receipt %d carries a signature that is not valid: %v", r.number, err)
		}
		if r.needsCheck() {
			s.checked++
		}
	}
	s.waiting = s.waiting[:0]
	return nil
}

func (r *reading) needsCheck() bool { return !r.vouched && r.receipt.Signed != (signed.Statement{}) }

func (r *reading) check(installation string) (err error) {
	if r.receipt, err = Decode(r.body); err != nil || !r.needsCheck() {
		return err
	}
	if !strings.HasPrefix(string(r.receipt.Kind), "run.") {
		project := r.receipt.Org + "/" + OriginalName(r.receipt.Project, r.receipt.FormerNames)
		a, err := r.receipt.Signed.Approval(signed.Subject{Installation: installation, Project: project, Digest: r.receipt.Digest})
		if err != nil {
			return err
		}
		r.origin = a.Origin
		return a.CheckOrigin(r.receipt.SigningOrigin)
	}
	o, err := r.receipt.Signed.Outcome()
	if r.signer = o.Key; err == nil && !r.receipt.Echoes(o, installation) {
		return errors.New("the node signed another outcome")
	}
	return err
}

func (s *signatures) checkOrigin(r reading) error {
	if r.origin == "" || slices.Contains(s.origins, r.origin) {
		return nil
	}
	if len(s.pinned) > 0 && !slices.Contains(s.pinned, r.origin) {
		return fmt.Errorf("it was made at %.100q, which is not a signing origin that you named", r.origin)
	}
	s.origins = append(s.origins, r.origin)
	return nil
}

// checkKey must see the receipts in order.
func (s *signatures) checkKey(r reading) error {
	node := [2]string{r.receipt.Org, r.receipt.Node}
	if r.receipt.Key != "" {
		if s.keys[node] == nil {
			s.keys[node] = map[signed.Fingerprint]bool{}
		}
		s.keys[node][r.receipt.Key] = true
	}
	// Someone who may read only a project is not shown enrolments.
	if r.signer != "" && s.keys[node] != nil && !s.keys[node][r.signer] {
		return fmt.Errorf("its key was never that of %s", r.receipt.Node)
	}
	return nil
}
