package signing

import (
	"strings"
	"testing"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/dev/passkey"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/signed"
	"github.com/countersign-deploy/countersign/internal/model/trust"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func draw(t *testing.T, s Signer, id string) (Change, error) {
	t.Helper()
	d, err := s.Draft(t.Context(), id, "")
	if err != nil {
		return Change{}, err
	}
	return d.Draw(t.Context())
}

func drawTrain(t *testing.T, s Signer) (string, error) {
	t.Helper()
	d, err := s.DraftTrain(t.Context(), "tr-1", "")
	if err != nil {
		return "", err
	}
	changes, err := d.Draw(t.Context())
	if err != nil {
		return "", err
	}
	return d.HTML(changes)
}

// Each lie names the digest of the harmful change, and serves a part of the harmless one for the signer to read.
func TestAServerThatShowsOneChangeAndServesAnotherGetsNoDraft(t *testing.T) {
	type served = *deployv1.GetRevisionResponse
	for name, lie := range map[string]func(s *server, harmful, harmless served){
		"the revision":                    func(_ *server, harmful, harmless served) { harmful.Revision = harmless.GetRevision() },
		"the targets":                     func(_ *server, harmful, harmless served) { harmful.Targets = harmless.GetTargets() },
		"the manifest":                    func(_ *server, harmful, harmless served) { harmful.Release = harmless.GetRelease() },
		"all three":                       func(s *server, _, harmless served) { s.revisions[s.proposals["p-1"].GetDigest()] = harmless },
		"a file's bytes":                  func(s *server, _, _ served) { s.files[string(digest.Of([]byte("evil\n")))] = "good\n" },
		"a file's end":                    func(s *server, _, _ served) { s.files[string(digest.Of([]byte("evil\n")))] = "ev" },
		"another project's revision":      func(s *server, _, _ served) { s.proposals["p-1"].Project = "sandbox" },
		"another organization's revision": func(s *server, _, _ served) { s.proposals["p-1"].Org = "sandbox" },
		"another proposal":                func(s *server, _, _ served) { s.proposals["p-1"] = s.proposals["p-2"] },
	} {
		t.Run(name, func(t *testing.T) {
			s := newServer(t)
			harmful := s.propose("p-1", "shop", "prod-1", testkit.Files{"run.sh": "evil\n"}, withWord("evil"))
			harmless := s.propose("p-2", "shop", "test-1", testkit.Files{"run.sh": "good\n"}, withWord("good"))
			s.couple(s.propose("p-0", "db", "prod-1", nil), harmful)
			c, err := draw(t, s.signer(), "p-1")
			testkit.Must(t, err)
			testkit.Equal(t, "what an honest server gets signed", string(c.Digest), harmful.GetDigest())

			lie(s, s.revisions[harmful.GetDigest()], s.revisions[harmless.GetDigest()])
			c, err = draw(t, s.signer(), "p-1")
			testkit.Equal(t, "the reason", fault.From(err).Cause, fault.ForgedContent)
			testkit.Equal(t, "the draft", c.Approval, signed.Approval{})
			if harmful.GetOrg() == "default" { // in another, the signer has no role, and the member is left out
				_, err = drawTrain(t, s.signer())
				testkit.Equal(t, "the reason, in a train", fault.From(err).Cause, fault.ForgedContent)
			}
		})
	}
}

func TestATrainWithAnotherMemberGetsNoDraft(t *testing.T) {
	s := newServer(t)
	s.couple(s.propose("p-1", "db", "a", nil), s.propose("p-2", "shop", "a", nil, withWord("evil")))
	html, err := drawTrain(t, s.signer())
	testkit.Must(t, err)
	inOrder(t, html, "Deploy default/db", "Deploy default/shop", `class="sign-here" data-id="p-1"`, "evil", `class="sign-here" data-id="p-2"`)

	s.propose("p-2", "shop", "a", nil, withWord("good")).Stage = 2
	d, err := s.signer().DraftTrain(t.Context(), "tr-1", "")
	testkit.Equal(t, "the reason", fault.From(err).Cause, fault.ForgedContent)
	testkit.Equal(t, "drafts", len(d.Drafts), 0)
}

func TestAPasskeysBaselineIsWhatTheTrustFilesKeysForItsOwnerSigned(t *testing.T) {
	const origin = "https://sign.example.com"
	ann, cy := passkey.New(t, "ann", origin), passkey.New(t, "cy", origin)
	lines := "  " + strings.TrimSpace(ann.Line()) + "\n  " + strings.TrimSpace(cy.Line())
	trusted, err := trust.Parse("trust.yaml",
		[]byte("signing_origin: "+origin+"\nallowed_signers: |\n"+lines+"\nprojects: [{match: shop, threshold: 2}]\n"))
	testkit.Must(t, err)
	for name, c := range map[string]struct {
		signedBy   passkey.Passkey
		isCompared bool
	}{
		"her own":                  {ann, true},
		"another signer's alone":   {cy, false},
		"her own, on another page": {ann.At("https://console.sign.example.com"), false},
	} {
		s := newServer(t)
		base := s.propose("p-1", "shop", "a", testkit.Files{"run.sh": "slipped in\n"})
		s.addSignature(base, c.signedBy.Sign)
		s.propose("p-2", "shop", "a", testkit.Files{"run.sh": "slipped in\n"}, after(base))
		signer := s.signer()
		signer.Trusted = trusted
		change, err := draw(t, signer, "p-2")
		testkit.Must(t, err)
		testkit.Equal(t, name+": she vouches for it", strings.Contains(change.Against, "which you signed"), c.isCompared)
		testkit.Equal(t, name+": the file is left out", len(change.First.GetFiles()) == 0, c.isCompared)

		// The name is the server's word, so a change that was drawn for one signer takes no other's signature.
		testkit.Must(t, change.Accept(ann.Sign(change.Approval)))
		testkit.Fails(t, change.Accept(cy.Sign(change.Approval)), "is not among those of ann")
	}
}

func TestADraftSaysWhetherAVoteGoesWithIt(t *testing.T) {
	for name, c := range map[string]struct {
		alter   func(*deployv1.Proposal)
		votes   bool
		purpose signed.Purpose
	}{
		"pending":         {func(*deployv1.Proposal) {}, true, signed.ForApproval},
		"approved by her": {func(p *deployv1.Proposal) { p.Approvers = []string{"ann"} }, false, signed.ForApproval},
		"dispatched":      {func(p *deployv1.Proposal) { p.State = deployv1.ProposalState_PROPOSAL_STATE_DISPATCHED }, false, signed.ForApproval},
		"her own break-glass": {func(p *deployv1.Proposal) {
			p.Requester, p.Exception = "ann", deployv1.Exception_EXCEPTION_BREAK_GLASS
		}, false, signed.ForBreakGlass},
	} {
		s := newServer(t)
		c.alter(s.propose("p-1", "shop", "a", nil))
		d, err := s.signer().Draft(t.Context(), "p-1", "")
		testkit.Must(t, err)
		testkit.Equal(t, name+": votes", d.Votes, c.votes)
		testkit.Equal(t, name+": purpose", d.Purpose, c.purpose)
	}
}

func TestAProposalThatHasEndedGetsNoDraft(t *testing.T) {
	s := newServer(t)
	s.propose("p-1", "shop", "a", nil).State = deployv1.ProposalState_PROPOSAL_STATE_WITHDRAWN
	_, err := s.signer().Draft(t.Context(), "p-1", "")
	testkit.Equal(t, "the reason", fault.From(err).Cause, fault.Closed)
	testkit.Fails(t, err, "p-1 is withdrawn")
}

func TestABrowsersZoneIsNamedAsPeopleWriteIt(t *testing.T) {
	for name, want := range map[string]string{"UTC+0": "UTC", "UTC+10": "UTC+10"} {
		at := time.Date(2030, 1, 31, 18, 0, 0, 0, time.FixedZone(name, 0))
		testkit.Equal(t, name, Signer{Now: func() time.Time { return at }}.moment(at), "2030-01-31 18:00:00 "+want)
	}
}
