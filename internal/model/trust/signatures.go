package trust

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/signed"
)

// maxFlaws bounds a refusal's words.
const maxFlaws = 5

func (f *File) ruleFor(project string) (rule, error) {
	i := slices.IndexFunc(f.rules, func(r rule) bool { return r.covers(project) })
	if i < 0 {
		return rule{}, fault.New(fault.Untrusted, "the trust file has no rule for project %s", project)
	}
	return f.rules[i], nil
}

// CheckKey says why a signature by the key would not count now for a project, which is ORG/PROJECT by its original name.
// For a passkey, the signature must also pass CheckOrigin with the file's SigningOrigin.
func (f *File) CheckKey(project string, key signed.Fingerprint, purpose signed.Purpose, now time.Time) error {
	r, err := f.ruleFor(project)
	if err != nil {
		return err
	}
	if _, err := f.signerFor(r, key, purpose, now); err != nil {
		return fault.New(fault.Untrusted, "%v", err)
	}
	return nil
}

// signerFor returns the key's line, or why the rule does not count the key.
func (f *File) signerFor(r rule, key signed.Fingerprint, purpose signed.Purpose, now time.Time) (signer, error) {
	i := slices.IndexFunc(f.signers, func(s signer) bool { return s.key == key })
	if i < 0 {
		return signer{}, fmt.Errorf("the key %s is not in the trust file", key)
	}
	s := f.signers[i]
	switch breaks := purpose == signed.ForBreakGlass; {
	case breaks && !s.isAmong(r.BreakGlass):
		return s, fmt.Errorf("%s may not break the glass", s.name())
	case !breaks && !r.takes(s):
		return s, fmt.Errorf("%s is no signer for this project", s.name())
	case !s.maySign(purpose, now):
		return s, fmt.Errorf("the options on the key of %s do not allow this", s.name())
	}
	return s, nil
}

// EverSigned reports whether enough people signed a revision, whether or not that has since expired.
func (f *File) EverSigned(subject signed.Subject, statements []signed.Statement, now time.Time) bool {
	r, err := f.ruleFor(subject.Project)
	return err == nil && f.checkSignatures(r, subject, statements, now, time.Time{}) == nil
}

// checkSignatures wants the rule's threshold of people, or one who breaks the glass, whose approvals last beyond a time.
func (f *File) checkSignatures(r rule, subject signed.Subject, statements []signed.Statement, now, beyond time.Time) error {
	var approvers people
	var flaws []string
	reason := fault.Untrusted
	for _, statement := range statements {
		a, err := statement.Approval(subject)
		if err == nil {
			err = a.CheckOrigin(f.SigningOrigin)
		}
		if err != nil {
			flaws = append(flaws, "one does not count, as "+err.Error())
			continue
		}
		switch s, err := f.signerFor(r, a.Key, a.Purpose, now); {
		case err != nil:
			flaws = append(flaws, err.Error())
		case !a.Expires.After(beyond):
			reason, flaws = fault.SignatureExpired, append(flaws, fmt.Sprintf("that of %s expired at %s", s.name(), a.Expires.Format(time.RFC3339)))
		case a.Purpose == signed.ForBreakGlass:
			return nil
		case !approvers.add(s):
			flaws = append(flaws, s.name()+" signed twice")
		}
	}
	if approvers.count >= r.Threshold {
		return nil
	}
	count := fmt.Sprintf("the trust file asks for %s, and the revision has %d", text.Count(r.Threshold, "signature"), approvers.count)
	return fault.New(reason, "%s", strings.Join(append([]string{count}, flaws[:min(len(flaws), maxFlaws)]...), "; "))
}
