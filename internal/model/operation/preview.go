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

// SourcesDigest covers the nodes of an operation, and the revision that each runs it from. It is never stored.
func SourcesDigest(sources []policy.Source) digest.Digest {
	var body []byte
	for _, s := range sources {
		body = fmt.Appendf(body, "%s %q\n", s.Digest, s.Nodes)
	}
	return digest.Of(body)
}

// CheckSources refuses sources other than those that someone was shown.
func CheckSources(shown digest.Digest, sources []policy.Source) error {
	if SourcesDigest(sources) == shown {
		return nil
	}
	return fault.New(fault.DigestMismatch, "it would now run on other nodes, or from another revision, than you were shown").
		WithHint("Nothing was started. Look at what it would do now, and ask again.")
}
