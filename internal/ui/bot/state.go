package bot

import (
	"encoding/json"
	"errors"
	"io/fs"
	"log/slog"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/disk"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/wake"
)

const (
	stateVersion = 1
	// A proposal that is retried later than this gets a new message.
	keepEnded = 30 * 24 * time.Hour
	maxIdle   = time.Hour
)

// state is saved whole, so that After never passes a receipt whose message is not marked as due.
// It need not be saved at each receipt: one that is read again only marks its message again.
type state struct {
	path    string
	changed wake.Signal

	mu   sync.Mutex
	file stateFile
	// saved is of what was last written, so that a recheck which finds no news does not sync the disk.
	saved digest.Digest
}

type stateFile struct {
	Version      int        `json:"version"`
	Installation string     `json:"installation"`
	After        int64      `json:"after"`
	Messages     []*message `json:"messages"`
}

// subject is the proposal or the train that a card is about.
type subject struct {
	Proposal id.Proposal `json:"proposal"`
	Train    id.Train    `json:"train,omitempty"`
}

// subjectOf gives a member no card of its own.
func subjectOf(proposal, train string) subject {
	if train != "" {
		return subject{Train: id.Train(train)}
	}
	return subject{Proposal: id.Proposal(proposal)}
}

func (s subject) logged() slog.Attr {
	if s.Train != "" {
		return slog.String("train", string(s.Train))
	}
	return slog.String("proposal", string(s.Proposal))
}

// message is one card or one notice, in one channel. It is due while Shown is below Wanted.
type message struct {
	subject
	Notice  *notice `json:"notice,omitempty"`
	Channel string  `json:"channel"`
	Wanted  int64   `json:"wanted"`
	Shown   int64   `json:"shown"`
	// ChannelID and TS are Slack's names for it, once it is posted.
	ChannelID string        `json:"channel_id,omitempty"`
	TS        string        `json:"ts,omitempty"`
	Content   digest.Digest `json:"content,omitempty"`
	EndedAt   time.Time     `json:"ended_at,omitzero"`
	// WaitingSince is when a notice became due, or when a proposal's message was first barred.
	WaitingSince time.Time `json:"waiting_since,omitzero"`

	// barrings and rejections count those failures since it was last sent or given up.
	barrings, rejections int

	tried time.Time
	// recheck, if set, keeps it due after it is sent, but gives it no turn before then unless it is wanted again.
	recheck time.Time
}

func loadState(dir string) (*state, error) {
	s := &state{path: filepath.Join(dir, "state.json")}
	var err error
	if s.file, err = disk.ReadJSON[stateFile](s.path); errors.Is(err, fs.ErrNotExist) {
		s.file, err = stateFile{Version: stateVersion}, nil
	} else if err == nil && s.file.Version != stateVersion {
		err = errors.New("a later version of deploybot wrote it")
	}
	if err != nil {
		return nil, fault.New(fault.InvalidArgument, "cannot read %s: %v", s.path, err).WithHint("Without that file, the bot posts each open proposal anew and goes on from now.")
	}
	return s, nil
}

func (s *state) save() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.file.Messages = slices.DeleteFunc(s.file.Messages, func(m *message) bool {
		return m.Shown == m.Wanted && !m.EndedAt.IsZero() && time.Since(m.EndedAt) > keepEnded
	})
	encoded, err := json.MarshalIndent(s.file, "", "  ")
	content := digest.Of(encoded)
	if err != nil || content == s.saved {
		return err
	}
	s.saved = ""
	if err = disk.WriteFile(s.path, append(encoded, '\n'), 0o600); err == nil {
		s.saved = content
	}
	return err
}

// resume returns the receipt to go on after, given the log's latest.
func (s *state) resume(installation string, latest int64) (int64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch f := &s.file; {
	case f.Installation == "":
		f.Installation, f.After = installation, latest
	case f.Installation != installation:
		return 0, fault.New(fault.InvalidArgument, "%s belongs to installation %s, and the server is %s", s.path, f.Installation, installation).
			WithHint("Check --server, or give this bot its own --state-dir.")
	case f.After > latest:
		// The database was restored, so any message may now be wrong.
		f.After = latest
		for _, m := range f.Messages {
			m.Wanted++
		}
		s.changed.Raise()
	}
	return s.file.After, nil
}

// note makes a subject's messages due, and adds one to each of the channels that has none.
func (s *state) note(receipt int64, about subject, channels []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.file.After = max(s.file.After, receipt)
	for _, m := range s.file.Messages {
		if m.Notice == nil && m.subject == about {
			m.Wanted, m.recheck = m.Wanted+1, time.Time{}
			channels = slices.DeleteFunc(channels, func(channel string) bool { return channel == m.Channel })
		}
	}
	for _, channel := range channels {
		s.file.Messages = append(s.file.Messages, &message{subject: about, Channel: channel, Wanted: 1})
	}
	s.changed.Raise()
}

// addNotice makes a notice due in each of the channels. Each receipt is read only once, as After is saved with its notices.
func (s *state) addNotice(receipt int64, n notice, channels []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.file.After = max(s.file.After, receipt)
	for _, channel := range channels {
		s.file.Messages = append(s.file.Messages, &message{Notice: &n, Channel: channel, Wanted: 1, WaitingSince: time.Now()})
	}
	s.changed.Raise()
}

// next returns the due message that has gone longest without a turn, so that neither a busy rollout nor a failing message delays the rest.
// If it is no message's turn, it returns how long until one is to be rechecked.
func (s *state) next(channel string, now time.Time) (_ message, idle time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var first *message
	idle = maxIdle
	oldestNotice := slices.IndexFunc(s.file.Messages, func(m *message) bool { return m.Channel == channel && m.Notice != nil })
	for i, m := range s.file.Messages {
		switch {
		case m.Channel != channel || m.Shown >= m.Wanted || s.file.Installation == "":
		case m.Notice != nil && i != oldestNotice: // or a recovery could overtake its failure
		case m.recheck.After(now):
			idle = min(idle, m.recheck.Sub(now))
		case first == nil || m.tried.Before(first.tried):
			first = m
		}
	}
	if first == nil {
		return message{}, idle
	}
	first.tried, first.recheck = now, time.Time{}
	return *first, 0
}

// settle keeps what became of a message from next. It stays due if it has been wanted again since. A notice is forgotten, unless it is to be tried again.
func (s *state) settle(sent message) error {
	s.mu.Lock()
	isSent := func(m *message) bool {
		return m.subject == sent.subject && m.Notice == sent.Notice && m.Channel == sent.Channel
	}
	if sent.Notice != nil && sent.recheck.IsZero() {
		s.file.Messages = slices.DeleteFunc(s.file.Messages, isSent)
	}
	for _, m := range s.file.Messages {
		if isSent(m) {
			if sent.recheck.IsZero() || sent.Wanted != m.Wanted {
				sent.Shown, sent.recheck = sent.Wanted, time.Time{}
			}
			sent.Wanted = m.Wanted
			*m = sent
		}
	}
	s.mu.Unlock()
	return s.save()
}
