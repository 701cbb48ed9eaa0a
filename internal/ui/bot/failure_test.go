package bot

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/slack-go/slack"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

func TestEachOfSlacksErrorsHasItsConsequence(t *testing.T) {
	code := func(code string) error { return slack.SlackErrorResponse{Err: code} }
	for want, errs := range map[failure][]error{
		noFailure: {nil},
		outage: {
			code("internal_error"), code("fatal_error"), code("service_unavailable"), code("request_timeout"), code("org_login_required"),
			slack.StatusCodeError{Code: 503}, slack.StatusCodeError{Code: 404}, &slack.RateLimitedError{}, context.DeadlineExceeded,
			fault.New(fault.ServerUnreachable, "down"),
		},
		badToken: {code("invalid_auth"), code("token_revoked"), code("token_expired"), code("account_inactive"), code("missing_scope")},
		barred: {
			code("not_in_channel"), code("is_archived"), code("restricted_action_read_only_channel"), slack.StatusCodeError{Code: 403},
			fault.New(fault.PermissionDenied, "the bot has lost its role"),
		},
		rejected: {code("msg_blocks_too_long"), code("invalid_blocks"), code("a_code_of_tomorrow"), slack.StatusCodeError{Code: 413}},
	} {
		for _, err := range errs {
			testkit.Equal(t, fmt.Sprintf("%#v", err), classify(err), want)
		}
	}
}

// drain gives a channel's messages their turns until none is due, on a clock of its own. It returns how long that took.
func drain(t *testing.T, s *state, send func(message) failure) time.Duration {
	t.Helper()
	start := time.Now()
	for now := start; now.Sub(start) < 3*maxBarred; now = now.Add(pace) {
		m, idle := s.next("CSHOP", now)
		if idle == maxIdle {
			return now.Sub(start)
		}
		if idle > 0 {
			now = now.Add(idle)
			continue
		}
		m.record(send(m), now)
		testkit.Must(t, s.settle(m))
	}
	t.Fatal("a message is tried for ever")
	return 0
}

func newState(t *testing.T) *state {
	t.Helper()
	s, err := loadState(t.TempDir())
	testkit.Must(t, err)
	_, err = s.resume("i-1", 0)
	testkit.Must(t, err)
	return s
}

func TestARejectedMessageIsGivenUpAndDelaysNoOther(t *testing.T) {
	s := newState(t)
	s.note(1, subject{Proposal: "p-bad"}, []string{"CSHOP"})
	s.addNotice(2, notice{Words: "bad"}, []string{"CSHOP"})
	s.note(3, subject{Proposal: "p-good"}, []string{"CSHOP"})
	s.addNotice(4, notice{Words: "good"}, []string{"CSHOP"})
	var turns []string
	send := func(m message) failure {
		name := string(m.Proposal)
		if m.Notice != nil {
			name = m.Notice.Words
		}
		if turns = append(turns, fmt.Sprint(name, m.rejections)); name == "bad" || name == "p-bad" {
			return rejected
		}
		return noFailure
	}
	drain(t, s, send)
	testkit.Equal(t, "the turns", fmt.Sprint(turns), "[p-bad0 bad0 p-good0 p-bad1 bad1 p-bad2 bad2 p-bad3 bad3 p-bad4 bad4 good0]")

	turns = nil
	s.note(5, subject{Proposal: "p-bad"}, nil)
	drain(t, s, send)
	testkit.Equal(t, "the turns after news", fmt.Sprint(turns), "[p-bad0 p-bad1 p-bad2 p-bad3 p-bad4]")
}

func TestAllThatIsBarredIsGivenUpAfterOneDay(t *testing.T) {
	s := newState(t)
	s.note(1, subject{Proposal: "p-1"}, []string{"CSHOP"})
	for receipt := range int64(3) {
		s.addNotice(2+receipt, notice{}, []string{"CSHOP"})
	}
	took := drain(t, s, func(message) failure { return barred })
	testkit.Equal(t, "how long they were tried, on the test's clock", took.Round(time.Hour), maxBarred)
}
