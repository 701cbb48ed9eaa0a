package bot

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/slack-go/slack"
	"pgregory.net/rapid"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/train"
	"github.com/countersign-deploy/countersign/internal/model/varmask"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// fullTrain has a stage for each of the most members that a train can have. Only the last has fresh data.
func fullTrain(name, words string, items int) *deployv1.Train {
	t := &deployv1.Train{
		Id: "tr-1", State: deployv1.TrainState_TRAIN_STATE_PENDING, Digest: "sha256:" + strings.Repeat("0", 64), Message: words, Ticket: words,
	}
	for i := range train.MaxMembers {
		m := crowded(words, items)
		m.Id, m.Org, m.Project, m.Stage, m.Version = fmt.Sprintf("p-%010d", i), "default", fmt.Sprint(name, i), int32(i+1), name
		m.Kind, m.Commit, m.ApprovalsRequired = deployv1.Kind_KIND_APPLY, strings.Repeat("c", 40), int32(i)
		if i < train.MaxMembers-1 {
			m.Review.FreshData = nil
		}
		t.Stages = append(t.Stages, &deployv1.TrainStage{Members: []*deployv1.Proposal{m}})
	}
	return t
}

func TestATrainOfFiftyFitsAndKeepsWhatAnApproverNeeds(t *testing.T) {
	testkit.Contains(t, strings.Join(sections(trainCard(fullTrain("service-", "a change", 12), links{}).fit(maxMessage)), "\n"),
		"Stage 1 · ⏳ pending · service-0: apply", "Stage 25 ·", "Stage 26 ·", "Stage 50 · ⏳ pending · service-49: apply")
	rapid.Check(t, func(t *rapid.T) {
		piece := rapid.StringOfN(rapid.RuneFrom([]rune("a&<\"\n語😀")), 1, 3, -1).Draw(t, "piece")
		name := strings.Repeat("n", rapid.IntRange(1, 61).Draw(t, "name"))
		full := fullTrain(name, strings.Repeat(piece, rapid.IntRange(1, 300).Draw(t, "length")), rapid.IntRange(0, 2).Draw(t, "items"))
		blocks := trainCard(full, links{page: "https://deploy.example.com"}).fit(maxMessage)
		if size := sizeOf(blocks); size > maxMessage {
			t.Fatalf("it has %d bytes", size)
		}
		for _, words := range sections(blocks) {
			if size := len(utf16.Encode([]rune(words))); size > maxSection {
				t.Fatalf("a section has %d characters", size)
			}
		}
		actions, _ := blocks[len(blocks)-1].(*slack.ActionBlock)
		approve, _ := actions.Elements.ElementSet[0].(*slack.ButtonBlockElement)
		if !strings.Contains(strings.Join(sections(blocks), ""), "49: FRESH DATA: db") || !strings.HasPrefix(approve.Confirm.Text.Text, "FRESH DATA") {
			t.Fatalf("the caution is gone: %q", sections(blocks))
		}
		if v := parseBallot(approve.Value); len(approve.Value) > 2000 || v.digest != full.GetDigest() || len(v.shown) != train.MaxMembers {
			t.Fatalf("the button carries %q", approve.Value)
		}
	})
}

func TestACardNamesNothingOfAMemberThatIsLeftOut(t *testing.T) {
	whole := fullTrain("secret", "a change", 1)
	whole.Detail, whole.HeldReason, whole.HeldDetail = "secret1 failed", "frozen", "secret2 is frozen"
	whole.Stages[0].Members[0].Project, whole.Stages[0].Members[0].Version = "db", ""
	keepMembers(whole, func(m *deployv1.Proposal) bool { return m.GetProject() == "db" })
	encoded, err := json.Marshal(drawing{trainCard(whole, links{}), whole.GetId(), trainNotification(whole)}.forms())
	testkit.Must(t, err)
	testkit.Contains(t, string(encoded), "Train of db, with 49 other projects", "waiting: frozen", "Stage 2 · a project that is not shown here")
	testkit.Equal(t, "it names another", strings.Contains(string(encoded), "secret") || strings.Contains(string(encoded), "p-0000000001"), false)
}

func TestATrainsOwnWordsHaveNoVars(t *testing.T) {
	mask, full := new(varmask.Mask), fullTrain("s", "", 0)
	mask.Add("host", "db.internal")
	testkit.Equal(t, "known", hideInTrain(full, mask, "cannot reach db.internal"), "cannot reach ‹host›")
	full.State = deployv1.TrainState_TRAIN_STATE_CANCELED
	present.Members(full)[0].Rollout = &deployv1.Rollout{State: deployv1.RolloutState_ROLLOUT_STATE_FAILED}
	const canceled = "ann canceled it; not rolled back: s0"
	testkit.Equal(t, "canceled after a failure", hideInTrain(full, mask, canceled), canceled)
	stale := present.Members(full)[1]
	stale.State, stale.Detail = deployv1.ProposalState_PROPOSAL_STATE_STALE, "host is now db.other; port is now 1"
	lead := "s1 (" + stale.GetId() + ") is stale: "
	testkit.Equal(t, "canceled with a stale member", hideInTrain(full, mask, canceled), canceled)
	testkit.Equal(t, "stale", hideInTrain(full, mask, lead+stale.GetDetail()+"; rolled back: s0"), lead+varmask.Stale+"; rolled back: s0")
	testkit.Equal(t, "stale, and quoted in part", hideInTrain(full, mask, lead+"host is now db.other"), staleMember)
}

func TestCommandsTellATrainFromAProposal(t *testing.T) {
	for line, want := range map[string]string{
		"prepare shop -m two words":               "proposal default [shop] two words",
		"prepare shop@1.4 --from stage":           "proposal default [shop@1.4<stage]",
		"prepare pay/db api@2,pay/web —version 1": "train pay [db@1 api@2 web@1]",
		"prepare prod --from tr-1":                "train tr-1 default [prod]",
		"prepare --again tr-1":                    "train tr-1 []",
		"rollback tr-1 it is wrong":               "train tr-1 default [] it is wrong",
		"rollback default/tr-shop":                "proposal default []",
		"cancel p-1 --force":                      "proposal p-1 []",
		"prepare a/db b/api":                      "all projects of a train are in one org",
		"prepare db, api":                         `stage 1, "db,", lacks the name of a project`,
		"prepare db --again tr-1":                 "--again asks for the same as before, so it takes no project, and only --public, --ticket and -m",
		"reject tr-1":                             "to reject it, say why",
		"cancel tr-1 tr-2":                        "cancel takes one ID, and no reason",
		"retry":                                   "name the proposal or the train",
	} {
		typed, err := parseCommand(line)
		if err != nil {
			testkit.Equal(t, line, err.Error(), want)
			continue
		}
		var members []string
		for _, intent := range typed.intents() {
			members = append(members, strings.TrimSuffix(strings.TrimSuffix(intent.GetProject()+"@"+intent.GetVersion(), "@")+"<"+intent.GetFrom(), "<"))
			testkit.Equal(t, line+": a member's org", intent.GetOrg(), typed.org)
		}
		kind := map[bool]string{true: "train", false: "proposal"}[typed.isAboutTrain()]
		got := strings.Fields(fmt.Sprintln(kind, typed.subject, typed.org, members, typed.why))
		testkit.Equal(t, line, strings.Join(got, " "), want)
	}
}

func TestTheFirstReleasesStateOpensAndTakesTrains(t *testing.T) {
	dir := t.TempDir()
	testkit.Files{"state.json": `{"version": 1, "installation": "i-1", "after": 7, "messages": [
		{"proposal": "p-1", "channel": "CSHOP", "wanted": 2, "shown": 2, "channel_id": "CSHOP", "ts": "1.0"}]}`}.WriteTo(t, dir)
	s, err := loadState(dir)
	testkit.Must(t, err)
	s.note(8, subjectOf("p-2", "tr-1"), []string{"CSHOP"})
	s.note(9, subjectOf("p-3", "tr-1"), []string{"CSHOP"})
	s.note(10, subjectOf("p-1", ""), []string{"CSHOP"})
	testkit.Must(t, s.save())

	s, err = loadState(dir)
	testkit.Must(t, err)
	var due []string
	for m, idle := s.next("CSHOP", time.Now()); idle == 0; m, idle = s.next("CSHOP", time.Now()) {
		due = append(due, string(m.Proposal)+string(m.Train)+"/"+m.TS)
		testkit.Must(t, s.settle(m))
	}
	slices.Sort(due)
	testkit.Equal(t, "the messages", strings.Join(due, " "), "p-1/1.0 tr-1/")
}
