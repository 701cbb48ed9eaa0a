package review

import (
	"bufio"
	"bytes"
	"hash/crc32"
	"io"
	"unicode/utf8"
)

// A line that is longer than maxLine is compared and shown in parts.
const minPart, maxLine = 256, 4096

// These follow a line of a diff that does not end in a line break.
const (
	// LineGoesOn follows each part of a long line but the last.
	LineGoesOn = "\\ The line goes on\n"
	noNewline  = "\\ No newline at end of file\n"
)

// lineReader keeps only the lines that have been looked at and not yet taken, so a file of any size can be compared.
type lineReader struct {
	scanner *bufio.Scanner
	ahead   []string
}

func newLineReader(r io.Reader) *lineReader {
	scanner := bufio.NewScanner(r)
	scanner.Split(splitLine)
	return &lineReader{scanner: scanner}
}

// has reports whether n more lines are left, and reads them into ahead.
func (r *lineReader) has(n int) bool {
	for len(r.ahead) < n && r.scanner.Scan() {
		r.ahead = append(r.ahead, r.scanner.Text())
	}
	return len(r.ahead) >= n
}

func (r *lineReader) take(n int) (lines []string) {
	lines, r.ahead = r.ahead[:n], r.ahead[n:]
	return lines
}

// splitLine is a bufio.SplitFunc. Each token ends in a line break, after any remark on how the line ends.
func splitLine(data []byte, atEOF bool) (advance int, token []byte, err error) {
	if end := bytes.IndexByte(data[:min(len(data), maxLine)], '\n'); end >= 0 {
		return end + 1, data[:end+1], nil
	}
	switch {
	case len(data) > maxLine:
		end := endOfPart(data)
		return end, append(data[:end:end], "\n"+LineGoesOn...), nil
	case atEOF && len(data) > 0:
		return len(data), append(bytes.Clone(data), "\n"+noNewline...), nil
	}
	return 0, nil, nil
}

// endOfPart goes by content and not by position, so that an insertion does not change all the parts after it.
func endOfPart(line []byte) int {
	for end := minPart; end < maxLine; end++ {
		if bytes.IndexByte([]byte(";,}+"), line[end-1]) >= 0 && crc32.ChecksumIEEE(line[end-16:end])%8 == 0 {
			return end
		}
	}
	if last := bytes.LastIndexAny(line[minPart:maxLine], ";, "); last >= 0 {
		return minPart + last + 1
	}
	end := maxLine
	for end > maxLine-utf8.UTFMax && !utf8.RuneStart(line[end]) {
		end--
	}
	return end
}
