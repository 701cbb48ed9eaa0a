// Package trust decides, on a node, whether approvers' signatures let a revision run. docs/guides/signing.md describes the trust file.
package trust

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/base/yamlfile"
	"github.com/countersign-deploy/countersign/internal/model/signed"
)

// FileName is the trust file's name in a node's state folder.
const FileName = "trust.yaml"

// File is whose signatures a node asks for.
type File struct {
	// Pool and Labels stand in for the server's word, where a revision chooses nodes by a rule.
	Pool   string
	Labels map[string]string
	// SigningOrigin is the only place where a passkey's signature may be made. Without it, the file has no passkeys.
	SigningOrigin signed.Origin

	signers []signer
	rules   []rule
}

type rule struct {
	Match     string `json:"match" required:"true"`
	Threshold int    `json:"threshold" required:"true"`
	// Signers are principals. If there are none, they are all but those of BreakGlass.
	Signers    []string `json:"signers"`
	BreakGlass []string `json:"break_glass"`
	// Allow is what needs no signature.
	Allow []Permission `json:"allow"`
}

// Read reads a trust file. If there is none, the error is fs.ErrNotExist.
func Read(name string) (*File, error) {
	data, err := os.ReadFile(name)
	if err != nil {
		return nil, err
	}
	f, err := Parse(name, data)
	if err != nil {
		return nil, fault.New(fault.InvalidArgument, "%v", err)
	}
	return f, nil
}

// Parse refuses a file under which some project could never run, as that would be found only in an emergency.
func Parse(name string, data []byte) (*File, error) {
	var written struct {
		Pool           string            `json:"pool"`
		Labels         map[string]string `json:"labels"`
		SigningOrigin  *yamlfile.Node    `json:"signing_origin"`
		AllowedSigners *yamlfile.Node    `json:"allowed_signers" required:"true"`
		Projects       []*yamlfile.Node  `json:"projects" required:"true"`
	}
	written.Pool = id.Default
	top, err := yamlfile.Parse(name, data)
	if err == nil {
		err = yamlfile.Decoder{}.Decode(top, &written)
	}
	if err != nil {
		return nil, err
	}
	if err := id.PoolName.Check(written.Pool); err != nil {
		return nil, cmp.Or(top.Get("pool"), top).Errorf("%v", err)
	}
	if err := id.CheckLabels(written.Labels); err != nil {
		return nil, cmp.Or(top.Get("labels"), top).Errorf("%v", err)
	}
	if written.AllowedSigners == nil || len(written.Projects) == 0 {
		return nil, top.Errorf("a trust file needs allowed_signers, and a rule under projects")
	}
	f := &File{Pool: written.Pool, Labels: written.Labels}
	if f.SigningOrigin, err = parseOrigin(written.SigningOrigin); err != nil {
		return nil, err
	}
	if f.signers, err = parseSigners(written.AllowedSigners, f.SigningOrigin); err != nil {
		return nil, err
	}
	for _, n := range written.Projects {
		var r rule
		if err := (yamlfile.Decoder{}).Decode(n, &r); err != nil {
			return nil, err
		}
		if err := f.addRule(r); err != nil {
			return nil, n.Errorf("%v", err)
		}
	}
	return f, nil
}

func parseOrigin(n *yamlfile.Node) (signed.Origin, error) {
	if n == nil {
		return "", nil
	}
	if err := n.Want(yamlfile.Scalar); err != nil {
		return "", err
	}
	origin, err := signed.ParseOrigin(n.Text)
	if err != nil {
		return "", n.Errorf("%v", err)
	}
	return origin, nil
}

var matchPattern = regexp.MustCompile(`^[a-z0-9*-]+/[a-z0-9*-]+$`)

func (f *File) addRule(r rule) error {
	if !strings.Contains(r.Match, "/") {
		r.Match = id.Default + "/" + r.Match
	}
	if !matchPattern.MatchString(r.Match) {
		return fmt.Errorf("%q is not a pattern such as shop-* or payments/*", r.Match)
	}
	if err := checkPermissions(r.Allow); err != nil {
		return err
	}
	var known []string
	for _, s := range f.signers {
		known = append(known, s.principals...)
	}
	for _, name := range slices.Concat(r.Signers, r.BreakGlass) {
		if !slices.Contains(known, name) {
			return fmt.Errorf("%q is not in allowed_signers%s", name, text.Suggest(name, known))
		}
	}
	var people people
	for _, s := range f.signers {
		if r.takes(s) {
			people.add(s)
		}
	}
	if r.Threshold < 1 {
		return errors.New("the threshold must be 1 or more: a node with a trust file runs nothing unsigned")
	}
	if r.Threshold > people.count {
		return fmt.Errorf("the threshold is %d, and the rule has %s", r.Threshold, text.Count(people.count, "signer"))
	}
	if i := slices.IndexFunc(f.rules, func(earlier rule) bool { return earlier.covers(r.Match) }); i >= 0 {
		return fmt.Errorf("this rule would never apply, since %s comes first", f.rules[i].Match)
	}
	f.rules = append(f.rules, r)
	return nil
}

func (r rule) covers(project string) bool {
	matches, _ := path.Match(r.Match, project)
	return matches
}

// takes reports whether a key's approvals count towards the threshold.
func (r rule) takes(s signer) bool {
	return s.isAmong(r.Signers) || (len(r.Signers) == 0 && !s.isAmong(r.BreakGlass))
}

// Unmeetable says if a rule has too few keys that may sign now. Such a file is still read, since its other rules still apply.
func (f *File) Unmeetable(now time.Time) error {
	for _, r := range f.rules {
		var people people
		for _, s := range f.signers {
			if r.takes(s) && s.maySign(signed.ForApproval, now) {
				people.add(s)
			}
		}
		if people.count < r.Threshold {
			return fault.New(fault.InvalidArgument, "the threshold of %s is %d, and the keys of only %s may sign approvals now", r.Match, r.Threshold, text.Count(people.count, "signer")).
				WithHint("Look at their options valid-after, valid-before and namespaces.")
		}
	}
	return nil
}

// Rules words each rule, in order.
func (f *File) Rules() (words []string) {
	for _, r := range f.rules {
		var names []string
		for _, s := range f.signers {
			if r.takes(s) && !slices.Contains(names, s.name()) {
				names = append(names, s.name())
			}
		}
		line := fmt.Sprintf("%s: %d of %s", r.Match, r.Threshold, strings.Join(names, ", "))
		if len(r.BreakGlass) > 0 {
			line += "; break-glass: " + strings.Join(r.BreakGlass, ", ")
		}
		if len(r.Allow) > 0 {
			line += "; unsigned: " + strings.Join(id.Strings(r.Allow), ", ")
		}
		words = append(words, line)
	}
	return words
}

// Keys returns each key's fingerprint, with its principals joined by commas. The file may be nil.
func (f *File) Keys() map[string]string {
	keys := map[string]string{}
	for i := 0; f != nil && i < len(f.signers); i++ {
		s := f.signers[i]
		keys[string(s.key)] = strings.Trim(keys[string(s.key)]+","+strings.Join(s.principals, ","), ",")
	}
	return keys
}

// Passkeys returns the keys that are passkeys. The file may be nil.
func (f *File) Passkeys() (keys []ssh.PublicKey) {
	for i := 0; f != nil && i < len(f.signers); i++ {
		if key := f.signers[i].public; signed.RelyingParty(key) != "" {
			keys = append(keys, key)
		}
	}
	return keys
}
