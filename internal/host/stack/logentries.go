package stack

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"regexp"
	"strings"
	"time"

	"github.com/countersign-deploy/countersign/internal/model/applog"
)

const (
	// frameHeader has the stream in its first byte, and the size in its last four.
	frameHeader = 8
	// errorStream carries the engine's own complaint.
	errorStream = 3
	maxFrame    = 1 << 20
)

var (
	streamNames = map[byte]string{1: "stdout", 2: "stderr"}
	entryStamp  = regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{9}Z `)
)

// readEntries reads a container's log as the engine sends it: each entry after its time, and in a frame unless the
// container has a terminal. A long line comes as several entries, of which only the last has a line break.
func readEntries(log io.Reader, terminal bool, add func(applog.Entry)) error {
	scanner := bufio.NewScanner(log)
	scanner.Buffer(nil, maxFrame)
	if scanner.Split(splitFrames); terminal {
		scanner.Split(splitUnframed)
	}
	for scanner.Scan() {
		entry, stream := scanner.Text(), byte(1)
		if !terminal {
			entry, stream = entry[frameHeader:], entry[0]
		}
		if stream == errorStream {
			return errors.New(strings.TrimSpace(entry))
		}
		stamp, rest, _ := strings.Cut(entry, " ")
		at, err := time.Parse(time.RFC3339Nano, stamp)
		if err != nil {
			return errors.New("the engine has sent a line with no time")
		}
		continues := !strings.HasSuffix(rest, "\n") && len(rest) >= applog.MaxLine
		lines := strings.Split(strings.TrimSuffix(rest, "\n"), "\n")
		for i, line := range lines {
			add(applog.Entry{
				Time: at, Stream: streamNames[stream], Text: strings.TrimSuffix(line, "\r"), Continues: continues && i == len(lines)-1,
			})
		}
	}
	return scanner.Err()
}

func splitFrames(data []byte, atEOF bool) (advance int, frame []byte, err error) {
	if len(data) >= frameHeader {
		if size := frameHeader + int(binary.BigEndian.Uint32(data[4:])); size >= frameHeader && size <= len(data) {
			return size, data[:size], nil
		}
	}
	if atEOF && len(data) > 0 {
		return 0, nil, io.ErrUnexpectedEOF
	}
	return 0, nil, nil
}

// splitUnframed also ends an entry where the next piece of a long line begins. Left in, that piece's time could stand
// in the middle of a secret.
func splitUnframed(data []byte, atEOF bool) (advance int, entry []byte, err error) {
	line, _, isWhole := bytes.Cut(data, []byte("\n"))
	if len(line) > applog.MaxLine {
		if at := entryStamp.FindIndex(line[applog.MaxLine:]); at != nil {
			return applog.MaxLine + at[0], line[:applog.MaxLine+at[0]], nil
		}
	}
	switch {
	case isWhole:
		return len(line) + 1, data[:len(line)+1], nil
	case atEOF && len(data) > 0:
		return len(data), data, nil
	}
	return 0, nil, nil
}
