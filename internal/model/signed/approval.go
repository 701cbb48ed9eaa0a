package signed

import (
	"errors"
	"fmt"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/countersign-deploy/countersign/internal/base/digest"
)

const approvalText = "%s v1\ninstallation %s\nproject %s\ndigest %s\nexpires %s\n"

// Subject is the revision that an approval is for.
type Subject struct {
	Installation string
	// Project is ORG/PROJECT.
	Project string
	Digest  digest.Digest
}

// Approval is a person's word that nodes may accept a revision, until it expires.
type Approval struct {
	Subject
	Purpose Purpose
	Expires time.Time
	// Key and Ceremony are set once the signature has been checked.
	Key Fingerprint
	Ceremony
}

func (a Approval) text() string {
	return fmt.Sprintf(approvalText, a.Purpose, a.Installation, a.Project, a.Digest, a.Expires.UTC().Format(time.RFC3339))
}

// Sign returns the approval as a signed statement.
func (a Approval) Sign(key ssh.Signer) (Statement, error) { return sign(a.text(), a.Purpose, key) }

// Approval checks the signature, and that it is for the subject. It does not look at the clock.
// A passkey's approval counts only if CheckOrigin passes too.
func (s Statement) Approval(of Subject) (a Approval, err error) {
	var expires string
	if _, err = fmt.Sscanf(s.Text, approvalText, &a.Purpose, &a.Installation, &a.Project, &a.Digest, &expires); err == nil {
		a.Expires, err = time.Parse(time.RFC3339, expires)
	}
	if err != nil || a.text() != s.Text || (a.Purpose != ForApproval && a.Purpose != ForBreakGlass) {
		return Approval{}, errors.New("its statement is not an approval")
	}
	switch a.Key, a.Ceremony, err = s.open(a.Purpose); {
	case err != nil:
	case a.Installation != of.Installation:
		err = fmt.Errorf("it is for installation %.40q", a.Installation)
	case a.Project != of.Project:
		err = fmt.Errorf("it is for project %.140q", a.Project)
	case a.Digest != of.Digest:
		err = fmt.Errorf("it is for another revision, %s", a.Digest.Short())
	}
	return a, err
}
