package trust

import (
	"errors"
	"strings"

	"github.com/countersign-deploy/countersign/internal/model/signed"
)

// Listing is one line of allowed_signers, for people to compare with the key's owner.
type Listing struct {
	Names       []string           `json:"names"`
	Fingerprint signed.Fingerprint `json:"fingerprint"`
	// Type is "passkey", or OpenSSH's name for the type of key.
	Type string `json:"type"`
}

// ParseLine reads one line of allowed_signers.
func ParseLine(line string) (Listing, error) {
	if line = strings.TrimSpace(line); line == "" || line[0] == '#' || strings.ContainsAny(line, "\r\n") {
		return Listing{}, errors.New("write one line, with a name and then a public key")
	}
	s, err := parseSigner(line)
	if err != nil {
		return Listing{}, err
	}
	return s.listing(), nil
}

// Listings returns the file's keys, in its order.
func (f *File) Listings() []Listing {
	all := make([]Listing, len(f.signers))
	for i, s := range f.signers {
		all[i] = s.listing()
	}
	return all
}

func (s signer) listing() Listing {
	l := Listing{Names: s.principals, Fingerprint: s.key, Type: s.public.Type()}
	if signed.RelyingParty(s.public) != "" {
		l.Type = "passkey"
	}
	return l
}

// ThresholdOf returns how many people must sign for a project, given as ORG/PROJECT, or 0 if no rule matches it.
func (f *File) ThresholdOf(project string) int {
	r, err := f.ruleFor(project)
	if err != nil {
		return 0
	}
	return r.Threshold
}
