package bot

import (
	"os"
	"testing"
	"time"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

// awaitingStart returns a state whose one message was sent at now, and is to be rechecked.
func awaitingStart(t *testing.T, now time.Time) *state {
	t.Helper()
	s, err := loadState(t.TempDir())
	testkit.Must(t, err)
	_, err = s.resume("i-1", 0)
	testkit.Must(t, err)
	s.note(1, subject{Proposal: "p-1"}, []string{"CSHOP"})
	m, _ := s.next("CSHOP", now)
	m.TS, m.recheck = "1.0", now.Add(recheckAfter)
	testkit.Must(t, s.settle(m))
	return s
}

func TestAChannelRestsUntilARecheckOrAReceipt(t *testing.T) {
	now := time.Now()
	s := awaitingStart(t, now)
	_, idle := s.next("CSHOP", now.Add(time.Second))
	testkit.Equal(t, "its rest before the recheck", idle, recheckAfter-time.Second)
	_, idle = s.next("CWEB", now)
	testkit.Equal(t, "another channel's rest", idle, maxIdle)

	s.note(2, subject{Proposal: "p-1"}, nil)
	m, idle := s.next("CSHOP", now)
	testkit.Equal(t, "its rest after a receipt", idle, 0)
	testkit.Must(t, s.settle(m))
	_, idle = s.next("CSHOP", now)
	testkit.Equal(t, "its rest once no run may start", idle, maxIdle)
}

func TestARecheckWritesTheStateOnlyIfItFoundNews(t *testing.T) {
	now := time.Now()
	s := awaitingStart(t, now)
	recheckWrites := func(ts string) bool {
		before, err := os.Stat(s.path)
		testkit.Must(t, err)
		now = now.Add(recheckAfter)
		m, idle := s.next("CSHOP", now)
		testkit.Equal(t, "its rest at the recheck", idle, 0)
		m.TS, m.recheck = ts, now.Add(recheckAfter)
		testkit.Must(t, s.settle(m))
		after, err := os.Stat(s.path)
		testkit.Must(t, err)
		return !os.SameFile(before, after)
	}
	testkit.Equal(t, "written without news", recheckWrites("1.0"), false)
	testkit.Equal(t, "written after a new post", recheckWrites("2.0"), true)
}

func TestNoticesKeepTheirOrderThroughFailuresAndARestart(t *testing.T) {
	dir, now := t.TempDir(), time.Now()
	s, err := loadState(dir)
	testkit.Must(t, err)
	_, err = s.resume("i-1", 0)
	testkit.Must(t, err)
	s.addNotice(1, notice{Words: "unhealthy"}, []string{"CSHOP", "CALL"})
	s.addNotice(2, notice{Words: "healthy again"}, []string{"CSHOP"})
	turn := func(channel, want string) message {
		t.Helper()
		now = now.Add(pace)
		m, idle := s.next(channel, now)
		testkit.Equal(t, "the rest before "+want, idle, 0)
		testkit.Equal(t, "whose turn it is", m.Notice.Words, want)
		return m
	}
	turn("CSHOP", "unhealthy") // Slack refuses it
	testkit.Must(t, s.settle(turn("CSHOP", "unhealthy")))

	s, err = loadState(dir)
	testkit.Must(t, err)
	testkit.Equal(t, "the receipt to go on after", s.file.After, 2)
	testkit.Must(t, s.settle(turn("CSHOP", "healthy again")))
	testkit.Must(t, s.settle(turn("CALL", "unhealthy")))
	testkit.Equal(t, "messages that are kept", len(s.file.Messages), 0)
}
