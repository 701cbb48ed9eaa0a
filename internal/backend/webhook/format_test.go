package webhook

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/countersign-deploy/countersign/internal/dev/mock"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/varmask"
)

const console = "https://deploy.example.com"

func body(t *testing.T, f Format, r ledger.Receipt, b Background) string {
	t.Helper()
	stored, err := json.Marshal(r)
	testkit.Must(t, err)
	b.Mask = new(varmask.Mask)
	posted, err := f.Body(stored, console, func(ledger.Receipt) (Background, error) { return b, nil })
	testkit.Must(t, err)
	return string(posted)
}

func TestAMessageNamesThePeopleTheVersionAndTheLink(t *testing.T) {
	shop := Proposal{Project: "shop", Version: "1.4.2", Commit: "1a2b3c4d5e6f", Requester: "alice", Approvers: []string{"carol", "bob"}}
	db := Proposal{Project: "db", Commit: "9f8e7d6c5b4a", Requester: "alice", Approvers: []string{"bob"}}
	proposal := ledger.Subject{Org: "default", Project: "shop", Proposal: "p-1", Version: shop.Version, Commit: shop.Commit}
	for _, c := range []struct {
		kind       ledger.Kind
		about      ledger.Subject
		background Background
		want, page string
	}{
		{ledger.RolloutFailed, proposal, Background{Proposals: []Proposal{shop}},
			"shop 1.4.2 (1a2b3c4d5e) p-1 rollout.failed|dave via slack: words|Requested by alice|Approved by bob, carol", "/proposals/p-1"},
		{ledger.ProposalPrepared, proposal, Background{Proposals: []Proposal{shop}},
			"shop 1.4.2 (1a2b3c4d5e) p-1 proposal.prepared|dave via slack: words|Requested by alice", "/proposals/p-1"},
		{ledger.TrainFailed, ledger.Subject{Org: "default", Train: "t-1"}, Background{Proposals: []Proposal{db, shop}},
			"t-1 train.failed|dave via slack: words|With db 9f8e7d6c5b, shop 1.4.2 (1a2b3c4d5e)|Requested by alice|Approved by bob, carol", "/trains/t-1"},
		{ledger.HealthSummary, ledger.Subject{Org: "payments", Project: "shop"}, Background{Version: "1.4.2"},
			"payments/shop 1.4.2 health.summary|dave via slack: words", "/projects/shop?org=payments"},
	} {
		r := ledger.Receipt{Kind: c.kind, Subject: c.about, Actor: ledger.Actor{Name: "dave", Via: "slack"}, Summary: "words"}
		inSlack := mock.ReadIncoming(t, body(t, Slack, r, c.background))
		testkit.Equal(t, "Slack's words", strings.ReplaceAll(inSlack.Text, "\n", "|"), c.want+"|")
		testkit.Equal(t, "Slack's link", strings.Join(inSlack.Links, " "), console+c.page)
		for _, f := range []Format{Teams, Mattermost, Discord} {
			testkit.Contains(t, body(t, f, r, c.background), append(strings.Split(c.want, "|"), console+c.page)...)
		}
	}
}

func TestTheLongestMessageFitsEachChatAndIsNoMarkup(t *testing.T) {
	long := strings.Repeat("n", 120)
	var b Background
	for _, letter := range strings.Split("abcdefghijkl", "") {
		name := letter + long + "@here"
		b.Proposals = append(b.Proposals, Proposal{Project: long[:63], Version: "www." + long, Requester: name, Approvers: []string{name}})
	}
	for _, filler := range []string{"x", "&", "<", "😀", "\x1b"} {
		r := ledger.Receipt{
			Kind: ledger.TrainStage, Subject: ledger.Subject{Org: long[:63], Train: "t-1"},
			Summary: "```\n<!channel> <@U1> <https://evil.example|here> " + strings.Repeat(filler, 5000),
		}
		inSlack := mock.ReadIncoming(t, body(t, Slack, r, b))
		testkit.Contains(t, inSlack.Text, "<!channel> <@U1>", "Approved by an")
		testkit.Equal(t, "Slack's links", len(inSlack.Links), 1)
		for _, f := range []Format{Discord, Mattermost} {
			var posted struct{ Content, Text string }
			testkit.Must(t, json.Unmarshal([]byte(body(t, f, r, b)), &posted))
			words := posted.Content + posted.Text
			fenced := strings.Split(words, "```")
			testkit.Equal(t, "parts around fences", len(fenced), 3)
			testkit.Equal(t, "what is outside them", strings.Trim(fenced[0]+fenced[2], "\n<>"), console+"/trains/t-1")
			testkit.Equal(t, "it fits Discord", len(utf16.Encode([]rune(words))) <= 2000, true)
		}
	}
}

func TestAChatHearsOfAScheduleAndNotOfEachOfItsRuns(t *testing.T) {
	about := ledger.Subject{Org: "default", Project: "shop", Proposal: "p-1", Operation: "runbook backup", Scheduled: true}
	step, news := ledger.Receipt{Kind: ledger.RolloutFailed, Subject: about}, ledger.Receipt{Kind: ledger.ScheduleFailing, Subject: about}
	testkit.Equal(t, "a chat's post for a step", body(t, Discord, step, Background{}), "")
	testkit.Contains(t, body(t, JSON, step, Background{}), "rollout.failed")
	testkit.Contains(t, body(t, Discord, news, Background{}), "shop runbook backup p-1 schedule.failing")
}
