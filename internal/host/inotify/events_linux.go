package inotify

import (
	"encoding/binary"
	"iter"

	"golang.org/x/sys/unix"
)

// Event is one change to something that is watched.
type Event struct {
	// Watch is the number that unix.InotifyAddWatch returned.
	Watch int
	Mask  uint32
	// Name is of an entry in the watched folder. It is empty if the event is about the watched thing itself.
	Name string
}

// IsOverflow reports whether the event stands for others, which the kernel has dropped.
func (e Event) IsOverflow() bool { return e.Mask&unix.IN_Q_OVERFLOW != 0 }

// Events decodes the bytes of one read. The kernel never splits an event between reads.
func Events(read []byte) iter.Seq[Event] {
	return func(yield func(Event) bool) {
		for rest := read; len(rest) > 0; {
			// The fields of struct inotify_event are wd, mask, cookie, len and name.
			end := unix.SizeofInotifyEvent + binary.NativeEndian.Uint32(rest[12:])
			event := Event{
				Watch: int(int32(binary.NativeEndian.Uint32(rest))),
				Mask:  binary.NativeEndian.Uint32(rest[4:]),
				Name:  unix.ByteSliceToString(rest[unix.SizeofInotifyEvent:end]),
			}
			if !yield(event) {
				return
			}
			rest = rest[end:]
		}
	}
}
