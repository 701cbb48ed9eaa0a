package trust

import (
	"crypto/ed25519"
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
	"pgregory.net/rapid"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/model/signed"
)

var now = time.Date(2027, 1, 31, 12, 0, 0, 0, time.UTC)

func keyOf(name string) ssh.Signer {
	seed := sha256.Sum256([]byte(name))
	key, _ := ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(seed[:]))
	return key
}

// parse reads a file in which <a>, <b> and <c> stand for public keys.
func parse(content string) (*File, error) {
	for _, name := range []string{"a", "b", "c"} {
		content = strings.ReplaceAll(content, "<"+name+">", strings.TrimSpace(string(ssh.MarshalAuthorizedKey(keyOf(name).PublicKey()))))
	}
	return Parse("trust.yaml", []byte(content))
}

func request(kind revision.Kind, base int64, variant string, signers ...string) Request {
	req := Request{
		Revision: revision.Revision{Kind: kind, Installation: "i-1", Org: id.Default, Project: "shop", Base: revision.Base{Sequence: base}},
		Digest:   digest.Of(fmt.Append(nil, kind, base, variant)), Action: kind.Action(), Target: revision.Target{Action: kind.Action()},
	}
	for _, name := range signers {
		s, _ := signed.Approval{Subject: req.Revision.Subject(req.Digest), Purpose: signed.ForApproval, Expires: now.Add(time.Hour)}.Sign(keyOf(name))
		req.Signatures = append(req.Signatures, s)
	}
	return req
}

func TestAMistakeInATrustFileIsNamedWithItsLine(t *testing.T) {
	const two, one = "allowed_signers: |\n  a <a>\n  b <b>\n", "projects: [{match: '*', threshold: 1}]"
	for content, want := range map[string]string{
		"":                                     "trust.yaml",
		two:                                    "projects",
		two + "  c <a>\n" + one:                "trust.yaml:4: c has the key of a",
		two + "  <c>\n" + one:                  "trust.yaml:4: write a name",
		two + "  c cert-authority <c>\n" + one: `"cert-authority" is not supported`,
		two + "pool: Prod\n" + one:             `trust.yaml:4: "Prod" is not a valid pool name`,
		two + "labels: {'a b': c}\n" + one:     "trust.yaml:4: ",
		two + "  c valid-before=soon <c>\n" + one:                                    "is not a time",
		"allowed_signers:\n  a <a>\n  b <b>\n" + one:                                 "two keys are on one line",
		two + "projects: [{match: '*', threshold: 0}]":                               "1 or more",
		two + "projects: [{match: '*', treshold: 1}]":                                "threshold",
		two + "projects: [{match: 'Shop ', threshold: 1}]":                           "not a pattern",
		two + "projects: [{match: '[', threshold: 1}]":                               "not a pattern",
		two + "projects: [{match: '*', threshold: 1, signers: [x]}]":                 `"x" is not in allowed_signers`,
		two + "projects: [{match: '*', threshold: 2, break_glass: [b]}]":             "the rule has 1 signer",
		two + "  b <c>\nprojects: [{match: '*', threshold: 3}]":                      "the rule has 2 signers",
		two + "projects:\n- {match: '*', threshold: 1}\n- {match: db, threshold: 2}": "trust.yaml:6: this rule would never apply",
	} {
		_, err := parse(content)
		testkit.Fails(t, err, want)
	}
}

func TestARuleThatItsKeysCannotMeetNowIsFound(t *testing.T) {
	for options, met := range map[string]bool{"valid-before=20270130Z": false, `namespaces="git"`: false, "valid-before=20280101Z": true} {
		f, err := parse("allowed_signers: |\n  a <a>\n  b " + options + " <b>\nprojects: [{match: '*', threshold: 2}]")
		testkit.Must(t, err)
		testkit.Equal(t, "it can be met with "+options, f.Unmeetable(now) == nil, met)
	}
}

func TestWhoseSignatureCounts(t *testing.T) {
	for signers, refusal := range map[string]string{
		"b <b>": "",
		`"b,ops" namespaces="git,countersign-*" <b> laptop`:      "",
		"b valid-after=20270131Z,valid-before=202701311200Z <b>": "",
		"b <b>\n  a <c>":                             "",
		"c <c>\n  a <b>":                             "a signed twice",
		"c <c>\n  b,a <b>":                           "b signed twice",
		`b namespaces="git" <b>`:                     "options",
		`b namespaces="*,!countersign-approval" <b>`: "options",
		"b valid-before=20270130Z <b>":               "options",
		"b valid-after=20270201Z <b>":                "options",
	} {
		f, err := parse("allowed_signers: |\n  # ops\n  a <a>\n  " + signers + "\nprojects: [{match: other/*, threshold: 1}, {match: 's*', threshold: 2}]")
		testkit.Must(t, err)
		if _, err = f.Verify(Accepted{}, request(revision.Apply, 0, "", "a", "b"), now); refusal == "" {
			testkit.Must(t, err)
		} else {
			testkit.Fails(t, err, refusal)
		}
	}
}

func TestWhateverTheServerSendsANodeGoesAtMostOneStepBack(t *testing.T) {
	f, err := parse("allowed_signers: a <a>\nprojects: [{match: shop, threshold: 1}]")
	testkit.Must(t, err)
	rapid.Check(t, func(t *rapid.T) {
		var memory Accepted
		var newest, wellBefore, well digest.Digest
		highest, jobs := int64(-1), map[digest.Digest]bool{}
		for i := range 30 {
			kind := rapid.SampledFrom([]revision.Kind{revision.Apply, revision.Apply, revision.Stop, revision.Job}).Draw(t, "kind")
			signers := rapid.SampledFrom([][]string{nil, {"a"}, {"a"}, {"b"}}).Draw(t, "signers")
			base := rapid.Int64Range(0, 6).Draw(t, "base")
			req := request(kind, base, rapid.SampledFrom([]string{"", "rival"}).Draw(t, "variant"), signers...)
			req.Run = id.Run(fmt.Sprint(i))
			isNew := len(signers) == 1 && signers[0] == "a" && base > highest && !jobs[req.Digest]
			next, err := f.Verify(memory, req, now)
			if want := isNew || req.Digest == newest || req.Digest == wellBefore; want != (err == nil) {
				t.Fatalf("%s on base %d, after %d: %v", kind, base, highest, err)
			} else if err != nil {
				continue
			}
			if kind == revision.Job {
				jobs[req.Digest] = true
			} else if isNew {
				highest, newest, wellBefore = base, req.Digest, well
			}
			succeeded := rapid.Bool().Draw(t, "succeeded")
			if memory = next.After(req, succeeded, true); succeeded && kind != revision.Job {
				well = map[revision.Kind]digest.Digest{revision.Apply: req.Digest}[kind]
			}
		}
	})
}

func TestAJobGoesOnAfterARestartAndCountsOnlyIfItBegan(t *testing.T) {
	f, err := parse("allowed_signers: a <a>\nprojects: [{match: shop, threshold: 1}]")
	testkit.Must(t, err)
	job := request(revision.Job, 0, "", "a")
	first := job
	first.Run = "r-1"
	memory, err := f.Verify(Accepted{}, first, now)
	testkit.Must(t, err)
	_, err = f.Verify(memory, first, now.Add(48*time.Hour))
	testkit.Must(t, err)
	_, err = f.Verify(memory.After(first, false, true), job, now)
	testkit.Fails(t, err, "runs once")
	_, err = f.Verify(memory.After(first, false, false), job, now)
	testkit.Must(t, err)
}
