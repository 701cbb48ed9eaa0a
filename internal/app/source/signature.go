package source

import (
	"bytes"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/object"
	"github.com/hiddeco/sshsig"
	"golang.org/x/crypto/ssh"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
)

var gpgBlock = regexp.MustCompile(`(?s)-----BEGIN PGP PUBLIC KEY BLOCK-----.*?-----END PGP PUBLIC KEY BLOCK-----`)

type signers struct {
	ssh []ssh.PublicKey
	gpg openpgp.EntityList
}

func parseSigners(list string) (signers, error) {
	var s signers
	for _, block := range gpgBlock.FindAllString(list, -1) {
		keys, err := openpgp.ReadArmoredKeyRing(strings.NewReader(block))
		if err != nil {
			return s, fault.New(fault.InvalidArgument, "a GPG key among the signers cannot be read: %v", err)
		}
		s.gpg = append(s.gpg, keys...)
	}
	blanked := gpgBlock.ReplaceAllStringFunc(list, func(block string) string { return strings.Repeat("\n", strings.Count(block, "\n")) })
	for i, line := range strings.Split(blanked, "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		// A name may stand before the key, as in git's allowed signers. Options, which we would not honour, may not.
		key, _, _, _, err := ssh.ParseAuthorizedKey([]byte(strings.Replace(line, ` namespaces="git"`, "", 1)))
		if _, isCertificate := key.(*ssh.Certificate); err != nil || isCertificate || strings.Contains(line, "cert-authority") {
			return s, fault.New(fault.InvalidArgument, "line %d of the signers is not a plain SSH public key, or part of an armored GPG public key", i+1)
		}
		s.ssh = append(s.ssh, key)
	}
	return s, nil
}

// SignerFingerprints checks a list of signers, and returns their fingerprints.
func SignerFingerprints(list string) ([]string, error) {
	s, err := parseSigners(list)
	var prints []string
	for _, key := range s.ssh {
		prints = append(prints, ssh.FingerprintSHA256(key))
	}
	for _, key := range s.gpg {
		prints = append(prints, fmt.Sprintf("GPG:%X", key.PrimaryKey.Fingerprint))
	}
	if err == nil && list != "" && len(prints) == 0 {
		err = fault.New(fault.InvalidArgument, "the signers contain no key")
	}
	return prints, err
}

func checkSignature(list string, commit *object.Commit) error {
	s, err := parseSigners(list)
	if err != nil {
		return err
	}
	encoded := new(plumbing.MemoryObject)
	if err := commit.EncodeWithoutSignature(encoded); err != nil {
		return err
	}
	signed, err := encoded.Reader()
	if err != nil {
		return err
	}
	if why := s.refuse(signed, commit.PGPSignature); why != "" {
		return fault.New(fault.UnsignedCommit, "commit %s %s", text.ShortCommit(commit.Hash.String()), why).
			WithHint("The project deploys only commits signed by its listed keys. See them with: deployctl status PROJECT")
	}
	return nil
}

// refuse says what is wrong with a signature, or nothing.
func (s signers) refuse(signed io.Reader, armored string) string {
	if armored == "" {
		return "is not signed"
	}
	if !strings.HasPrefix(armored, "-----BEGIN SSH SIGNATURE-----") {
		if _, err := openpgp.CheckArmoredDetachedSignature(s.gpg, signed, strings.NewReader(armored), nil); err != nil {
			return "has no valid signature by a listed key: " + err.Error()
		}
		return ""
	}
	signature, err := sshsig.Unarmor([]byte(armored))
	if err != nil {
		return "has a signature that cannot be read"
	}
	i := slices.IndexFunc(s.ssh, func(key ssh.PublicKey) bool { return bytes.Equal(key.Marshal(), signature.PublicKey.Marshal()) })
	if i < 0 {
		return "is signed by " + ssh.FingerprintSHA256(signature.PublicKey) + ", which is not a listed key"
	}
	if sshsig.Verify(signed, signature, s.ssh[i], signature.HashAlgorithm, "git") != nil {
		return "does not match its signature"
	}
	return ""
}
