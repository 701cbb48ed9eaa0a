package bot

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/slack-go/slack"
	"pgregory.net/rapid"

	"github.com/countersign-deploy/countersign/internal/api/review"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/warning"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// crowded has n items in every list, each with the words.
func crowded(words string, n int) *deployv1.Proposal {
	return &deployv1.Proposal{
		Id: "p-1", State: deployv1.ProposalState_PROPOSAL_STATE_PENDING, Digest: "sha256:" + strings.Repeat("0", 64),
		Message: words, Ticket: words, Detail: words,
		Review: &deployv1.Review{
			FreshData: []string{"db"}, Warnings: slices.Repeat([]string{words}, n),
			Commits:   slices.Repeat([]*deployv1.Commit{{Subject: words}}, n),
			Files:     slices.Repeat([]*deployv1.FileChange{{Path: words}}, n),
			SavedPlan: &deployv1.SavedPlan{Summary: words, Changes: slices.Repeat([]string{words}, n)},
		},
	}
}

func sections(blocks []slack.Block) (all []string) {
	for _, block := range blocks {
		if s, isSection := block.(*slack.SectionBlock); isSection {
			all = append(all, s.Text.Text)
		}
	}
	return all
}

func TestEveryCardFitsAndKeepsWhatAnApproverNeeds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		piece := rapid.StringOfN(rapid.RuneFrom([]rune("a&<\"\n語😀")), 1, 3, -1).Draw(t, "piece")
		p := crowded(strings.Repeat(piece, rapid.IntRange(1, 700).Draw(t, "length")), rapid.IntRange(0, 12).Draw(t, "items"))
		blocks := card(p, links{page: "https://deploy.example.com"}).fit(maxMessage)
		if size := sizeOf(blocks); size > maxMessage {
			t.Fatalf("it has %d bytes", size)
		}
		for _, words := range sections(blocks) {
			if size := len(utf16.Encode([]rune(words))); size > maxSection {
				t.Fatalf("a section has %d characters", size)
			}
		}
		actions, _ := blocks[len(blocks)-1].(*slack.ActionBlock)
		if !strings.Contains(strings.Join(sections(blocks), ""), "• FRESH DATA: db") || len(actions.Elements.ElementSet) != 3 {
			t.Fatalf("the caution or a button is gone: %q", sections(blocks))
		}
	})
}

func TestACardSetsNewDangersApart(t *testing.T) {
	p := crowded("a", 1)
	old := warning.List{{Kind: warning.HostNetwork, Subject: "vpn"}}
	review.SetWarnings(p.GetReview(), append(warning.Others(strings.Split("abcdefghij", "")...), old[0], warning.Warning{Kind: warning.Privileged, Subject: "web"}), old)
	testkit.Contains(t, strings.Join(sections(card(p, links{}).fit(maxMessage)), "\n"),
		"New dangers\n• DANGER: Service web is privileged", "Unchanged warnings\n• Service vpn uses the host's network")
}

func TestAShortenedCardSaysWhatIsLeftOut(t *testing.T) {
	read := func(blocks []slack.Block) string { return strings.Join(sections(blocks), "\n") }
	testkit.Equal(t, "a small one says so", strings.Contains(read(drawingOf(crowded("a", 12), links{}).forms()[0]), "left out"), false)

	p := crowded(strings.Repeat("a", 2000), 12)
	p.Review.Warnings = []string{strings.Repeat("w", 300)}
	forms := drawingOf(p, links{}).forms()
	testkit.Contains(t, read(forms[0]), "Too long for Slack, so text is left out of: ", "Files (the first 10 of 12)", p.GetReview().GetWarnings()[0])
	testkit.Contains(t, read(forms[1]), "left out of: Why, Saved plan, Commits, Files. ", p.GetReview().GetWarnings()[0])
	testkit.Equal(t, "the second form is short", sizeOf(forms[1]) <= shortMessage, true)
	testkit.Contains(t, read(forms[2]), "summary and buttons are left out", "deployctl show p-1")
	testkit.Contains(t, read(card(p, links{}).fit(0)), "Files (12 left out)", "FRESH DATA")
}
