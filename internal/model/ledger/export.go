package ledger

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"iter"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
)

const (
	exportFormat = 1
	// maxLine fits the receipt of a wave of the largest fleet, many times over.
	maxLine = 64 << 20
)

// exportHead and exportLine are the first and the other lines of an export. docs/reference/formats.md describes them.
type exportHead struct {
	Format     int    `json:"format"`
	Key        string `json:"key"`
	Checkpoint string `json:"checkpoint"`
}

type exportLine struct {
	Number     int64           `json:"number"`
	Hash       []byte          `json:"hash"`
	Checkpoint string          `json:"checkpoint,omitempty"`
	Receipt    json.RawMessage `json:"receipt,omitempty"`
}

// WriteHead starts an export.
func WriteHead(w io.Writer, head Kept) error {
	return json.NewEncoder(w).Encode(exportHead{exportFormat, head.Key, head.Checkpoint})
}

// WriteEntry adds an entry that has been verified. Its body goes in as it is, and is never encoded again.
func WriteEntry(w io.Writer, e Entry) error {
	line, err := json.Marshal(exportLine{Number: e.Number, Hash: e.StoredHash, Checkpoint: e.Checkpoint})
	if err != nil {
		return err
	}
	if len(e.Body) > 0 {
		line = fmt.Appendf(line[:len(line)-1], `,"receipt":%s}`, e.Body)
	}
	_, err = w.Write(append(line, '\n'))
	return err
}

// ReadExport returns what an export claims as its head, and its entries. None of it is checked.
func ReadExport(r io.Reader) (Kept, iter.Seq2[Entry, error], error) {
	lines := bufio.NewScanner(text.FromStream(r))
	lines.Buffer(nil, maxLine)
	lines.Scan()
	var head exportHead
	err := digest.ParseStrictJSON(lines.Bytes(), &head)
	if head.Format > exportFormat {
		return Kept{}, nil, fault.New(fault.InvalidArgument, "the export has format %d, and this version reads only %d", head.Format, exportFormat)
	}
	if err != nil || head.Format != exportFormat {
		return Kept{}, nil, fault.New(fault.InvalidArgument, "the file is not an export").WithHint("Make one with: deployctl audit export FILE")
	}
	return Kept{Key: head.Key, Checkpoint: head.Checkpoint}, func(yield func(Entry, error) bool) {
		for number := 2; lines.Scan(); number++ {
			if len(bytes.TrimSpace(lines.Bytes())) == 0 {
				continue
			}
			e, err := readEntry(lines.Bytes())
			if err != nil {
				err = tampered("line %d of the export is damaged, or was altered", number)
			}
			if !yield(e, err) {
				return
			}
		}
		if lines.Err() != nil {
			yield(Entry{}, fault.New(fault.InvalidArgument, "cannot read the export: %v", lines.Err()))
		}
	}, nil
}

// readEntry takes a line only as WriteEntry writes it. With a key given twice, another reader could find a receipt there that was not checked.
func readEntry(written []byte) (Entry, error) {
	var line exportLine
	err := json.Unmarshal(written, &line)
	e := Entry{Number: line.Number, Body: line.Receipt, StoredHash: line.Hash, Checkpoint: line.Checkpoint}
	if line.Receipt == nil {
		e.WithheldHash = line.Hash
	}
	var again bytes.Buffer
	if err == nil && (WriteEntry(&again, e) != nil || !bytes.Equal(bytes.TrimSpace(again.Bytes()), bytes.TrimSpace(written))) {
		err = fmt.Errorf("line of receipt %d is not as it was written", line.Number)
	}
	return e, err
}
