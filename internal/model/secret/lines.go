package secret

import (
	"bytes"
	"slices"
	"strings"
)

// LineMask masks the lines of one stream and keeps them apart, also where a secret runs on over several.
// Unlike a Writer it holds nothing back, since the last line of a log is the one that is wanted.
type LineMask struct {
	mask *Mask
	// begun is the end of what came before, from the line in which a secret may have begun.
	begun []byte
}

// Lines returns a LineMask, which also hides what is added to m later.
func (m *Mask) Lines() *LineMask { return &LineMask{mask: m} }

// Hide masks the stream's next lines, which contain no line break. If they end in what may be the start of a secret,
// that is masked too.
func (l *LineMask) Hide(lines []string) []string {
	m := l.mask
	m.mu.RLock()
	defer m.mu.RUnlock()
	if len(lines) == 0 || len(m.current.all)+len(m.others.all) == 0 {
		return lines
	}
	raw := slices.Concat(l.begun, []byte(strings.Join(lines, "\n")+"\n"))
	covered, mayBegin := m.coverWithStart(raw)

	hidden, at := make([]string, len(lines)), len(l.begun)
	for i, line := range lines {
		end := at + len(line)
		hidden[i], at = string(replace(raw[at:end], covered[at:end])), end+1
	}
	begun := raw[bytes.LastIndexByte(raw[:mayBegin], '\n')+1:]
	l.begun = bytes.Clone(begun[max(0, len(begun)-maxPending-50*max(m.current.longest, m.others.longest)):])
	return hidden
}

// coverWithStart marks the secrets in raw, and the start of one at its end if that is long enough to tell anything.
// It also returns where a start of any length begins. The caller has locked m.mu.
func (m *Mask) coverWithStart(raw []byte) (covered []bool, mayBegin int) {
	covered, mayBegin = make([]bool, len(raw)), len(raw)
	for _, r := range readingsOf(raw) {
		folded := foldCase(r.text)
		for _, p := range []*patterns{&m.current, &m.others} {
			p.cover(r, folded, covered)
			mayBegin = min(mayBegin, p.startOfPartial(r, folded, 1))
			for at := p.startOfPartial(r, folded, minPart); at < r.undecided; at++ {
				covered[at] = true
			}
		}
	}
	return covered, mayBegin
}
