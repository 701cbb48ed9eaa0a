package trust

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/countersign-deploy/countersign/internal/base/yamlfile"
	"github.com/countersign-deploy/countersign/internal/model/signed"
)

// signer is one line of OpenSSH's allowed signers.
type signer struct {
	principals []string
	key        signed.Fingerprint
	public     ssh.PublicKey
	// namespaces are patterns. None allows all.
	namespaces              []string
	validAfter, validBefore time.Time
}

func (s signer) name() string { return s.principals[0] }

func (s signer) isAmong(names []string) bool {
	return slices.ContainsFunc(s.principals, func(p string) bool { return slices.Contains(names, p) })
}

func (s signer) maySign(purpose signed.Purpose, now time.Time) bool {
	allowed := s.namespaces == nil
	for _, pattern := range s.namespaces {
		pattern, negated := strings.CutPrefix(pattern, "!")
		matches, _ := path.Match(pattern, string(purpose))
		if matches && negated {
			return false
		}
		allowed = allowed || matches
	}
	return allowed && !now.Before(s.validAfter) && (s.validBefore.IsZero() || !now.After(s.validBefore))
}

// people counts signers. Keys that share a principal are one person's.
type people struct {
	count int
	names []string
}

func (p *people) add(s signer) (isNew bool) {
	if isNew = !s.isAmong(p.names); isNew {
		p.count++
	}
	p.names = append(p.names, s.principals...)
	return isNew
}

func parseSigners(n *yamlfile.Node, origin signed.Origin) (signers []signer, err error) {
	if err := n.Want(yamlfile.Scalar); err != nil {
		return nil, err
	}
	for i, line := range strings.Split(n.Text, "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		s, err := parseSigner(line)
		if twin := slices.IndexFunc(signers, func(other signer) bool { return other.key == s.key }); err == nil && twin >= 0 {
			err = fmt.Errorf("%s has the key of %s", s.name(), signers[twin].name())
		}
		if err == nil {
			err = s.checkRelyingParty(origin)
		}
		if err != nil {
			return nil, n.Line(i+1).Errorf("%v", err)
		}
		signers = append(signers, s)
	}
	return signers, nil
}

// checkRelyingParty refuses a passkey that could never count, and would yet seem to help meet a threshold.
func (s signer) checkRelyingParty(origin signed.Origin) error {
	switch party := signed.RelyingParty(s.public); {
	case party == "" || party == origin.Host():
		return nil
	case origin == "":
		return fmt.Errorf("the key of %s is a passkey, so the file needs a line such as signing_origin: https://%s",
			s.name(), party)
	default:
		return fmt.Errorf("the passkey of %s belongs to %s, and signing_origin is %s", s.name(), party, origin)
	}
}

func parseSigner(line string) (s signer, err error) {
	principals := strings.Fields(line)[0]
	key, comment, options, _, err := ssh.ParseAuthorizedKey([]byte(line[len(principals):]))
	if err != nil {
		return s, errors.New("write a name and then a public key, as in: NAME ssh-ed25519 AAAA")
	}
	if _, isCertificate := key.(*ssh.Certificate); isCertificate {
		return s, signed.ErrCertificate
	}
	if strings.Contains(comment, " AAAA") {
		return s, errors.New("two keys are on one line: write allowed_signers: | and then each on a line of its own")
	}
	s.principals, s.key = strings.Split(strings.Trim(principals, `"`), ","), signed.FingerprintOf(key)
	s.public = key
	for _, option := range options {
		name, value, _ := strings.Cut(option, "=")
		switch value = strings.Trim(value, `"`); strings.ToLower(name) {
		case "namespaces":
			s.namespaces = strings.Split(value, ",")
		case "valid-after":
			s.validAfter, err = parseValidity(value)
		case "valid-before":
			s.validBefore, err = parseValidity(value)
		default:
			err = fmt.Errorf("the option %q is not supported: only namespaces, valid-after and valid-before are", name)
		}
		if err != nil {
			return s, err
		}
	}
	return s, nil
}

// parseValidity reads a time as OpenSSH does: local, unless it ends in Z.
func parseValidity(value string) (time.Time, error) {
	digits, zone := value, time.Local
	if cut, isUTC := strings.CutSuffix(value, "Z"); isUTC {
		digits, zone = cut, time.UTC
	}
	for _, layout := range []string{"20060102", "200601021504", "20060102150405"} {
		if t, err := time.ParseInLocation(layout, digits, zone); err == nil {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("%q is not a time such as 20270131 or 202701311200Z", value)
}
