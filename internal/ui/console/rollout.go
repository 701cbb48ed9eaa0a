package console

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

const (
	// mostNamed is how many runs the map shows by name. Above that each is a square.
	mostNamed   = 48
	mostNoted   = 10
	mostReports = 5
	logTail     = 128 << 10
)

type rolloutPage struct {
	*deployv1.Proposal
	Parts []part
	Dense bool
	// Noted are the runs that most need to be seen.
	Noted     []present.Run
	MoreNoted int
	// Reports are the most common results, once the rollout has ended.
	Reports     []*deployv1.TaskReport
	MoreReports int
	// Actions are what the visitor may do now.
	Actions []string

	Node, Log  string
	NodeRuns   []present.Run
	LogIsCut   bool
	LogProblem *fault.Error
}

// part is a rollout, or its rollback.
type part struct {
	*deployv1.Rollout
	Tally []present.Said
	Bar   []stripe
	Waves []wave
}

// stripe is a part of a bar that is 100 wide.
type stripe struct {
	Tone     present.Tone
	X, Width float64
}

type wave struct {
	Name  string
	Tally []present.Said
	Runs  []present.Run
}

func partOf(r *deployv1.Rollout) part {
	runs := present.Runs(r)[:len(r.GetRuns())]
	p, x := part{Rollout: r, Tally: present.Tally(runs)}, 0.0
	for _, run := range slices.Backward(present.ByUrgency(runs)) {
		if tone := present.State(wire.Word(run.GetState())).Tone; tone != present.Faint {
			if len(p.Bar) == 0 || p.Bar[len(p.Bar)-1].Tone != tone {
				p.Bar = append(p.Bar, stripe{Tone: tone, X: x})
			}
			p.Bar[len(p.Bar)-1].Width += 100 / float64(len(runs))
			x += 100 / float64(len(runs))
		}
	}
	slices.SortStableFunc(runs, func(a, b present.Run) int { return cmp.Compare(a.GetWave(), b.GetWave()) })
	for len(runs) > 0 {
		number := runs[0].GetWave()
		end := slices.IndexFunc(runs, func(r present.Run) bool { return r.GetWave() != number })
		if end < 0 {
			end = len(runs)
		}
		w := wave{Name: fmt.Sprint("Wave ", number), Runs: runs[:end], Tally: present.Tally(runs[:end])}
		if number == 0 {
			w.Name = "Before"
		}
		p.Waves, runs = append(p.Waves, w), runs[end:]
	}
	return p
}

// actionsOn leaves it to a member's train to retry and to close. An operation that nobody approves is asked for anew.
func actionsOn(p *deployv1.Proposal) []string {
	return slices.DeleteFunc(actionsOnRollout(p), func(action string) bool {
		return (p.GetTrainId() != "" || present.IsPreapproved(p)) && (action == "retry" || action == "close")
	})
}

func actionsOnRollout(p *deployv1.Proposal) []string {
	switch now := present.Current(p); {
	case now.GetState() == deployv1.RolloutState_ROLLOUT_STATE_RUNNING:
		return []string{"pause", "cancel"}
	case now.GetState() == deployv1.RolloutState_ROLLOUT_STATE_PAUSED && now == p.GetRollout() && slices.ContainsFunc(present.Runs(now), present.Run.IsTrouble):
		return []string{"retry", "resume", "cancel"}
	case now.GetState() == deployv1.RolloutState_ROLLOUT_STATE_PAUSED:
		return []string{"resume", "cancel"}
	case now.GetState() == deployv1.RolloutState_ROLLOUT_STATE_CANCELING:
		return []string{"kill"}
	case p.GetRollout().GetState() == deployv1.RolloutState_ROLLOUT_STATE_FAILED && p.GetClosedBy() == "":
		return []string{"retry", "close"}
	}
	return nil
}

// rolloutOf lays a proposal's rollout out. With no node named, it chooses the one that most needs a look.
func rolloutOf(p *deployv1.Proposal, node string) rolloutPage {
	runs := present.Runs(p.GetRollout())
	page := rolloutPage{Proposal: p, Dense: len(p.GetRollout().GetRuns()) > mostNamed, Node: node}
	for r := p.GetRollout(); r != nil; r = r.GetRollback() {
		page.Parts = append(page.Parts, partOf(r))
	}
	reports := p.GetRollout().GetReports()
	page.Reports, page.MoreReports = reports[:min(len(reports), mostReports)], max(0, len(reports)-mostReports)
	urgent := present.ByUrgency(runs)
	noted := slices.DeleteFunc(slices.Clone(urgent), func(r present.Run) bool {
		return !r.IsTrouble() && r.GetState() != deployv1.RunState_RUN_STATE_RUNNING && r.GetState() != deployv1.RunState_RUN_STATE_SKIPPED
	})
	page.Noted, page.MoreNoted = noted[:min(len(noted), mostNoted)], max(0, len(noted)-mostNoted)
	if first := slices.IndexFunc(urgent, func(r present.Run) bool { return r.GetStartedAt() != nil }); node == "" && first >= 0 {
		page.Node = urgent[first].GetNode()
	}
	page.NodeRuns = slices.DeleteFunc(runs, func(r present.Run) bool { return r.GetNode() != page.Node })
	return page
}

func (c *console) rollout(v *visit) error {
	c.follow(v, v.r.PathValue("id"), "")
	p, err := c.getProposal(v, v.r.PathValue("id"), true)
	if err == nil && p.GetRollout().GetEndedAt() != nil {
		p, err = c.getProposal(v, p.GetId(), false)
	}
	if err != nil {
		return err
	}
	v.Org = p.GetOrg()
	page := rolloutOf(p, v.Param("node"))
	isOnCall := p.GetOperation() != nil && v.hasRole(policy.OnCallRole, p.GetOrg(), p.GetProject())
	if isOnCall || v.Me.GetUser() == p.GetRequester() || v.hasRole(policy.Approver, p.GetOrg(), p.GetProject()) || v.hasRole(policy.Admin, p.GetOrg(), p.GetProject()) {
		page.Actions = actionsOn(p)
	}
	if v.Live != nil && p.GetRollout() != nil && !present.Ended(p) {
		v.Live.Pace = busyPace
	}
	if page.Node != "" {
		if page.Log, page.LogIsCut, err = c.tail(v, p.GetId(), page.Node); err != nil {
			page.LogProblem = fault.From(err)
		}
	}
	return v.render("rollout", p.GetProject()+" "+p.GetId(), page)
}

// tail returns the end of a node's output, without the colours that were meant for a terminal.
func (c *console) tail(v *visit, proposal, node string) (output string, isCut bool, err error) {
	stream, err := c.api.Proposals.StreamLogs(v.ctx, &deployv1.StreamLogsRequest{Id: proposal, Node: node})
	if err != nil {
		return "", false, c.api.Explain(err)
	}
	defer stream.Close()
	var kept []byte
	for stream.Receive() {
		if piece := stream.Msg(); piece.GetOffset() == 0 && kept != nil {
			kept = fmt.Appendf(kept, "\n--- %s: %s\n", present.Cause(piece.GetCause()), wire.Word(piece.GetAction()))
		}
		if kept = append(kept, stream.Msg().GetData()...); len(kept) > logTail {
			kept, isCut = kept[len(kept)-logTail:], true
		}
	}
	if _, rest, hasLines := bytes.Cut(kept, []byte("\n")); isCut && hasLines {
		kept = rest
	}
	return text.Lines(ansi.Strip(strings.ReplaceAll(string(kept), "\r\n", "\n"))), isCut, c.api.Explain(stream.Err())
}
