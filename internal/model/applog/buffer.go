package applog

import (
	"time"

	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/secret"
)

const (
	// nodeRoom is how much one reading buffers on a node, over all its logs. Each of them gets minRoom at least.
	nodeRoom = 2 << 20
	minRoom  = 64 << 10
	// entryCost is what an entry takes besides its text, so that empty lines count too.
	entryCost = 64
)

// Entry is a line as a log has it, or a piece of a long one. It is not masked.
type Entry struct {
	Time   time.Time
	Stream string
	Text   string
	// Continues is set if the stream's next entry belongs to the same line.
	Continues bool
}

func (e Entry) size() int { return len(e.Text) + entryCost }

// Line is masked, and valid UTF-8.
type Line struct {
	Time    time.Time
	Service string
	// Replica is a container's number within its service.
	Replica int
	Stream  string
	Text    string
	Cut     bool
}

// Notice tells of something that the lines lack.
type Notice struct {
	Service, Message string
	Dropped          int
}

// Buffer has the latest entries of one log until they are taken. Masking waits until then, so that an app which
// floods its log costs no more of that than the reader takes.
type Buffer struct {
	mask    *secret.Mask
	since   time.Time
	room    int
	entries []Entry
	size    int
	// overflowed is set if the entries follow a gap, in which so many lines were dropped.
	overflowed bool
	dropped    int
	streams    map[string]*stream
}

type stream struct {
	mask *secret.LineMask
	// inLine is set if the next entry is not the first of its line.
	inLine bool
}

// NewBuffer returns a buffer for one of so many logs, whose lines are wanted from a time on.
func NewBuffer(mask *secret.Mask, logs int, since time.Time) *Buffer {
	room := max(nodeRoom/max(logs, 1), minRoom) + leadInBytes
	return &Buffer{mask: mask, since: since, room: room, streams: map[string]*stream{}}
}

// IsEmpty reports whether Take has nothing to return.
func (b *Buffer) IsEmpty() bool { return len(b.entries) == 0 && !b.overflowed }

// Add drops the oldest entries if there is no room.
func (b *Buffer) Add(e Entry) {
	if e.Time.Add(leadInTime).Before(b.since) {
		return
	}
	b.entries, b.size = append(b.entries, e), b.size+e.size()
	for b.size > b.room {
		oldest := b.entries[0]
		b.entries[0] = Entry{}
		b.entries, b.size, b.overflowed = b.entries[1:], b.size-oldest.size(), true
		if b.startsLine(oldest) {
			b.dropped++
		}
	}
}

func (b *Buffer) stream(name string) *stream {
	if b.streams[name] == nil {
		b.streams[name] = &stream{mask: b.mask.Lines()}
	}
	return b.streams[name]
}

// startsLine is called once for each entry, in order.
func (b *Buffer) startsLine(e Entry) bool {
	s := b.stream(e.Stream)
	starts := !s.inLine
	s.inLine = e.Continues
	return starts
}

// Take empties the buffer, and returns its lines and how many were dropped before them.
// A long line is cut only once it is masked.
func (b *Buffer) Take() (lines []Line, dropped int) {
	leadIn := 0
	if b.overflowed {
		leadIn = leadInBytes // a secret may have begun in the gap
	}
	for i, hidden := range b.hide() {
		e := b.entries[i]
		switch starts := b.startsLine(e); {
		case starts && leadIn > 0:
			b.dropped++
		case starts:
			lines = append(lines, lineOf(e, hidden))
		}
		leadIn -= e.size()
	}
	dropped = b.dropped
	b.entries, b.size, b.overflowed, b.dropped = nil, 0, false, 0
	return lines, dropped
}

func lineOf(e Entry, hidden string) Line {
	kept := hidden[:min(len(hidden), MaxLine)]
	return Line{Time: e.Time, Stream: e.Stream, Text: text.Storable(kept, MaxLine), Cut: e.Continues || kept != hidden}
}

// hide masks each stream by itself, or a line of another could come between the halves of a secret.
func (b *Buffer) hide() []string {
	byStream := map[string][]string{}
	for _, e := range b.entries {
		byStream[e.Stream] = append(byStream[e.Stream], e.Text)
	}
	for name, texts := range byStream {
		byStream[name] = b.stream(name).mask.Hide(texts)
	}
	hidden := make([]string, len(b.entries))
	for i, e := range b.entries {
		hidden[i], byStream[e.Stream] = byStream[e.Stream][0], byStream[e.Stream][1:]
	}
	return hidden
}
