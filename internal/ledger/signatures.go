package ledger

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/countersign-deploy/countersign/internal/signed"
)

// Echoes reports whether a run's receipt says what its node signed.
func (r Receipt) Echoes(o signed.Outcome, installation string) bool {
	orderFits := (o.Digest == "" && o.Action == "") || (o.Digest == r.Digest && o.Action == string(r.Action))
	return o.Installation == installation && o.Run == r.Run && o.State == r.State && orderFits && o.DryRun == r.DryRun && o.Untouched == r.Untouched
}

// nodeKeys has the keys that the log has given to each node's name, in each org. An outcome may be committed just after a renewal, so old ones stay.
type nodeKeys map[[2]string]map[signed.Fingerprint]bool

// check verifies the statement that a receipt carries, and reports whether there was one.
func (keys nodeKeys) check(body []byte, installation string) (checked bool, err error) {
	if !bytes.Contains(body, []byte(`"signed":`)) && !bytes.Contains(body, []byte(`"key":`)) {
		return false, nil
	}
	r, err := Decode(body)
	node := [2]string{r.Org, r.Node}
	if r.Key != "" {
		if keys[node] == nil {
			keys[node] = map[signed.Fingerprint]bool{}
		}
		keys[node][r.Key] = true
	}
	if err != nil || r.Signed == (signed.Statement{}) {
		return false, err
	} else if !strings.HasPrefix(string(r.Kind), "run.") {
		_, err = r.Signed.Approval(signed.Subject{Installation: installation, Project: r.Org + "/" + r.Project, Digest: r.Digest})
		return true, err
	}
	switch o, err := r.Signed.Outcome(); {
	case err != nil:
		return true, err
	case !r.Echoes(o, installation):
		return true, errors.New("the node signed another outcome")
	// Someone who may read only a project is not shown enrolments.
	case keys[node] != nil && !keys[node][o.Key]:
		return true, fmt.Errorf("its key was never that of %s", r.Node)
	}
	return true, nil
}
