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

// checkSignatures wants enough approvals that last beyond a time.
func (f *File) checkSignatures(r rule, subject signed.Subject, statements []signed.Statement, now, beyond time.Time) error {
	t := tally{file: f, rule: r}
	for _, statement := range statements {
		if a, err := statement.Approval(subject); err != nil {
			t.discount(err)
		} else {
			t.add(a, now, beyond)
		}
		if t.isEnough() {
			return nil
		}
	}
	reason := fault.Untrusted
	if t.someExpired {
		reason = fault.SignatureExpired
	}
	count := fmt.Sprintf("the trust file asks for %s, and the revision has %d", text.Count(r.Threshold, "signature"), t.approvers.count)
	return fault.New(reason, "%s", strings.Join(append([]string{count}, t.flaws[:min(len(t.flaws), maxFlaws)]...), "; "))
}

// tally counts the approvals of one change. A node decides by it, and the server foresees that with it.
type tally struct {
	file *File
	rule rule

	approvers               people
	brokeGlass, someExpired bool
	flaws                   []string
}

// isEnough wants the rule's threshold of people, or one who breaks the glass.
func (t *tally) isEnough() bool { return t.brokeGlass || t.approvers.count >= t.rule.Threshold }

func (t *tally) discount(why error) { t.flaws = append(t.flaws, "one does not count, as "+why.Error()) }

// add takes an approval whose signature has been verified.
func (t *tally) add(a signed.Approval, now, beyond time.Time) {
	if err := a.CheckOrigin(t.file.SigningOrigin); err != nil {
		t.discount(err)
		return
	}
	switch s, err := t.file.signerFor(t.rule, a.Key, a.Purpose, now); {
	case err != nil:
		t.flaws = append(t.flaws, err.Error())
	case !a.Expires.After(beyond):
		t.someExpired = true
		t.flaws = append(t.flaws, fmt.Sprintf("that of %s expired at %s", s.name(), a.Expires.Format(time.RFC3339)))
	case a.Purpose == signed.ForBreakGlass:
		t.brokeGlass = true
	case !t.approvers.add(s):
		t.flaws = append(t.flaws, s.name()+" signed twice")
	}
}
