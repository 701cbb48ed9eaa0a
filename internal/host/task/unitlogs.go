package task

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/disk"
	"github.com/countersign-deploy/countersign/internal/host/logs"
	"github.com/countersign-deploy/countersign/internal/host/ownership"
	"github.com/countersign-deploy/countersign/internal/host/stack"
	"github.com/countersign-deploy/countersign/internal/model/applog"
)

// maxJournalEntry bounds the JSON of one entry. A line of a unit's output is never that long.
const maxJournalEntry = 512 << 10

// LoggedUnits returns the units whose logs are a project's: those of its service tasks, and the services whose unit
// files it writes, such as the job of a timer. A slice is left out, since its log is that of every unit in it.
func LoggedUnits(record ownership.Record) []string {
	units := slices.Clone(record.Units)
	dir := disk.RealDir(unitDir)
	for path := range record.Files {
		if filepath.Dir(path) == dir && filepath.Ext(path) == ".service" {
			units = append(units, filepath.Base(path))
		}
	}
	slices.Sort(units)
	return slices.DeleteFunc(slices.Compact(units), func(name string) bool {
		return !isUnitName(name) || strings.Contains(name, "@.") || filepath.Ext(name) == ".slice"
	})
}

// UnitLog returns the journal of a unit.
func (h *Host) UnitLog(unit string) logs.Source {
	return logs.Source{ID: unit, Service: unit, Live: true,
		Read: func(ctx context.Context, span logs.Span, add func(applog.Entry)) (string, error) {
			return h.readJournal(ctx, journalArgv(unit, span), add)
		},
	}
}

func journalArgv(unit string, span logs.Span) []string {
	argv := []string{
		"journalctl", "--unit=" + unit, "--output=json", "--output-fields=MESSAGE,_TRANSPORT", "--all", "--no-pager", "--quiet",
	}
	if span.Follow {
		argv = append(argv, "--follow")
	}
	if span.After != "" {
		return append(argv, "--after-cursor="+span.After, "--no-tail")
	}
	return append(argv, "--lines="+strconv.Itoa(span.Last))
}

func (h *Host) readJournal(ctx context.Context, argv []string, add func(applog.Entry)) (cursor string, err error) {
	entries, stdout, err := os.Pipe()
	if err != nil {
		return "", err
	}
	defer entries.Close()
	complaint, reader := &bounded{room: 2000}, *h
	reader.Output, reader.Kill = complaint, ctx.Done()
	ended := make(chan error, 1)
	go func() {
		defer stdout.Close()
		ended <- reader.run(ctx, stack.Process{Argv: argv, Env: systemEnvironment(), Stdout: stdout})
	}()
	cursor = readJournalEntries(entries, add)
	if err := <-ended; err != nil {
		return cursor, errors.New(strings.TrimSuffix(fmt.Sprintf("journalctl: %v: %s", err, strings.TrimSpace(string(complaint.data))), ": "))
	}
	return cursor, nil
}

type journalEntry struct {
	Cursor    string         `json:"__CURSOR"`
	Micros    int64          `json:"__REALTIME_TIMESTAMP,string"`
	Transport string         `json:"_TRANSPORT"`
	Message   journalMessage `json:"MESSAGE"`
}

// journalMessage is a string, a list of bytes if it has control characters, or a list of either if the field repeats.
type journalMessage string

func (m *journalMessage) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(m)) == nil {
		return nil
	}
	var raw []byte
	if json.Unmarshal(data, &raw) == nil {
		*m = journalMessage(raw)
		return nil
	}
	var several []journalMessage
	err := json.Unmarshal(data, &several)
	for _, one := range several {
		*m += one + "\n"
	}
	return err
}

// readJournalEntries reads to the end. An entry that it cannot take leaves a line that says so.
func readJournalEntries(journal io.Reader, add func(applog.Entry)) (cursor string) {
	lines, at := bufio.NewReaderSize(journal, maxJournalEntry), time.Now()
	for {
		line, err := lines.ReadSlice('\n')
		var entry journalEntry
		isValid := json.Unmarshal(line, &entry) == nil
		for errors.Is(err, bufio.ErrBufferFull) {
			_, err = lines.ReadSlice('\n')
		}
		if err != nil {
			return cursor
		}
		if !isValid {
			add(applog.Entry{Time: at, Stream: "journal", Text: "(an entry is left out: it is too large, or damaged)"})
			continue
		}
		cursor, at = entry.Cursor, time.UnixMicro(entry.Micros)
		stream := "journal"
		if entry.Transport == "stdout" {
			stream = "stdout"
		}
		for text := range strings.SplitSeq(strings.TrimSuffix(string(entry.Message), "\n"), "\n") {
			add(applog.Entry{Time: at, Stream: stream, Text: text})
		}
	}
}
