package operation

import (
	"fmt"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/model/policy"
)

// Preview is Choose for a request whose inputs are yet to be given.
func (r Request) Preview(installs []Install) (Choice, error) {
	c, err := r.place(installs)
	if err != nil {
		return c, err
	}
	c.Operation = r.terms(c.Installs)
	return c, nil
}

// Restarts names the services and units that a restart covers, as far as that is known without a node.
func (c Choice) Restarts() []string {
	switch {
	case c.Operation.Runbook != "":
		return nil
	case c.Operation.Service != "":
		return []string{c.Operation.Service}
	}
	return Services(c.Installs)
}

// Nodes names those that an operation can be limited to.
func Nodes(installs []Install) []string {
	return names(where(installs, func(i Install) bool { return !i.OtherPool }))
}

// PlanDigest covers what an operation acts on: its runbook or service, its nodes, and the revision that each of them
// runs it from. It is never stored.
func PlanDigest(o policy.Operation) digest.Digest {
	body := []byte(o.Title())
	for _, s := range o.Sources {
		body = fmt.Appendf(body, "\n%s %q", s.Digest, s.Nodes)
	}
	return digest.Of(body)
}

// CheckPlan refuses an operation other than the one that someone was shown.
func CheckPlan(shown digest.Digest, o policy.Operation) error {
	if PlanDigest(o) == shown {
		return nil
	}
	return fault.New(fault.PlanChanged, "its nodes, its service or the installed revision are not those that you were shown").
		WithHint("Nothing was started. Look at what it would do now, and ask again.")
}
