package secret

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"io"
	"path"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/countersign-deploy/countersign/internal/base/digest"
)

// masked stands in output wherever a secret stood.
const masked = "***"

const (
	// minPart is the length from which a part of a secret, or a piece of its encoding, is masked by itself.
	minPart = 5
	// maxPending bounds the output that waits to be told from a secret, past the length of the longest.
	maxPending = 64 << 10
)

// Mask hides secrets in text: whole or in pieces, in any case, in base64 and hex, and under up to
// two layers of the escapes of JSON, URLs, shells and Compose. The zero Mask hides nothing.
type Mask struct {
	// mu lets a token be added while output flows.
	mu sync.RWMutex
	// current has the forms of the run's own secrets, and exact has them in their own case.
	current patterns
	exact   map[string]bool
	// others has their pieces, and all that is known of earlier values.
	others patterns
}

// Add makes the mask hide a secret of the run.
func (m *Mask) Add(value string) { m.add(formsOf(value), piecesOf(value)) }

// AddEarlier makes the mask hide a value that the node has had.
func (m *Mask) AddEarlier(past PastValue) {
	if !past.EnvFile {
		m.add(nil, slices.Concat(formsOf(string(past.Value)), piecesOf(string(past.Value))))
		return
	}
	for _, value := range envValues(string(past.Value)) {
		m.AddFound(value)
	}
}

// AddFound makes the mask hide a value that may be a secret, or is made from one. Only a password in it is hidden in pieces too.
func (m *Mask) AddFound(value string) {
	if len(strings.TrimSpace(value)) >= minPassword {
		m.add(nil, slices.Concat(formsOf(value), passwordForms(value)))
	}
}

func (m *Mask) add(current, others []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.exact == nil {
		m.exact = map[string]bool{}
	}
	for _, form := range current {
		if pattern := readAs(plainByte, []byte(form)).text; len(pattern) > 0 {
			m.exact[string(pattern)] = true
		}
	}
	m.current.add(current...)
	m.others.add(others...)
}

// formsOf returns a value as programs print it: whole, line by line, string by string if it is JSON, and encoded.
func formsOf(value string) []string {
	trimmed := strings.TrimSpace(value)
	if trimmed == "" {
		return nil
	}
	forms := []string{
		trimmed, strings.ReplaceAll(trimmed, "'", `'\''`), strings.ReplaceAll(trimmed, "'", `'"'"'`), path.Clean(trimmed), string([]rune(trimmed)),
	}
	// Patterns ignore the case only of ASCII.
	if len(trimmed) != utf8.RuneCountInString(trimmed) {
		forms = append(forms, strings.ToUpper(trimmed), strings.ToLower(trimmed))
	}
	inJSON, _ := json.Marshal(trimmed)
	inPlainJSON, _ := digest.CanonicalJSON(trimmed)
	parts := append(slices.Collect(strings.Lines(trimmed)), stringsIn(trimmed)...)
	for _, whole := range []string{value, trimmed, string(inJSON[1 : len(inJSON)-1]), string(inPlainJSON[1 : len(inPlainJSON)-1])} {
		parts = append(parts, hex.EncodeToString([]byte(whole)), strings.ToUpper(hex.EncodeToString([]byte(whole))))
		for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
			parts = append(parts, base64Forms(encoding, whole)...)
		}
	}
	for _, part := range parts {
		if part = strings.TrimSpace(part); len(part) >= minPart {
			forms = append(forms, part)
		}
	}
	return forms
}

// stringsIn returns the strings among the values of a JSON object or list, which programs print one by one.
func stringsIn(value string) (found []string) {
	var walk func(any)
	walk = func(v any) {
		switch v := v.(type) {
		case string:
			found = slices.AppendSeq(found, strings.Lines(v))
		case []any:
			for _, item := range v {
				walk(item)
			}
		case map[string]any:
			for _, item := range v {
				walk(item)
			}
		}
	}
	var parsed any
	if json.Unmarshal([]byte(value), &parsed) == nil {
		walk(parsed)
	}
	return found
}

// base64Forms returns the value's encoding by itself, and the part that is its own at each offset within other data.
func base64Forms(encoding *base64.Encoding, value string) []string {
	forms := []string{encoding.EncodeToString([]byte(value))}
	for offset := range 3 {
		encoded := encoding.EncodeToString(append(make([]byte, offset), value...))
		if first, end := (offset*8+5)/6, (offset+len(value))*8/6; first < end {
			forms = append(forms, encoded[first:end])
		}
	}
	return forms
}

// Hide returns the text with its secrets masked.
func (m *Mask) Hide(text string) string {
	out, _ := m.scan([]byte(text), true)
	return string(out)
}

// Finds reports whether the text contains a secret of the run. A piece or an earlier value may be there by chance, and does not count.
func (m *Mask) Finds(text string) bool {
	if m == nil {
		return false
	}
	m.mu.RLock()
	defer m.mu.RUnlock()
	for _, r := range readingsOf([]byte(text)) {
		read := string(r.text)
		for pattern := range m.exact {
			if strings.Contains(read, pattern) {
				return true
			}
		}
	}
	return false
}

// scan masks as much of raw as can be told now. The rest may be the start of a secret, unless nothing more follows.
func (m *Mask) scan(raw []byte, last bool) (out, rest []byte) {
	if m == nil {
		return raw, nil
	}
	m.mu.RLock()
	defer m.mu.RUnlock()
	if len(m.current.all)+len(m.others.all) == 0 {
		return raw, nil
	}
	covered, keepFrom := make([]bool, len(raw)), len(raw)
	readings := readingsOf(raw)
	// The others are so many that almost every line ends in the start of one, and would wait for the next line.
	leastOfOthers := 1
	if bytes.HasSuffix(raw, []byte("\n")) {
		leastOfOthers = keySize
	}
	for _, r := range readings {
		folded := foldCase(r.text)
		m.current.cover(r, folded, covered)
		m.others.cover(r, folded, covered)
		keepFrom = min(keepFrom, m.current.startOfPartial(r, folded, 1), m.others.startOfPartial(r, folded, leastOfOthers))
	}
	if last {
		keepFrom = len(raw)
	}
	// What is buffered is read again, so it must not begin inside a secret or an escape.
	for before := -1; keepFrom < len(raw) && keepFrom != before; {
		for before = keepFrom; keepFrom > 0 && covered[keepFrom] && covered[keepFrom-1]; {
			keepFrom--
		}
		for _, r := range readings {
			keepFrom = r.startOfEscapeAt(keepFrom)
		}
	}
	if len(raw)-keepFrom > maxPending+50*max(m.current.longest, m.others.longest) {
		return append(replace(raw[:keepFrom], covered), masked...), nil
	}
	return replace(raw[:keepFrom], covered), raw[keepFrom:]
}

func replace(raw []byte, covered []bool) (out []byte) {
	for i, b := range raw {
		if !covered[i] {
			out = append(out, b)
		} else if i == 0 || !covered[i-1] {
			out = append(out, masked...)
		}
	}
	return out
}

// Writer masks a stream, wherever its writes happen to be cut.
type Writer struct {
	mask    *Mask
	to      io.Writer
	pending []byte
}

// Writer returns a writer that passes text on to w, masked.
func (m *Mask) Writer(w io.Writer) *Writer { return &Writer{mask: m, to: w} }

func (w *Writer) Write(p []byte) (int, error) { return len(p), w.pass(p, false) }

// Flush writes what was buffered as the possible start of a secret.
func (w *Writer) Flush() error { return w.pass(nil, true) }

func (w *Writer) pass(p []byte, last bool) (err error) {
	var out []byte
	if out, w.pending = w.mask.scan(slices.Concat(w.pending, p), last); len(out) > 0 {
		_, err = w.to.Write(out)
	}
	return err
}
