package text

import (
	"io"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// FromFile returns a file as if it had been saved with no byte-order mark, and with LF line ends.
// It refuses nothing: bytes that are not text stay, for the file's parser to judge.
func FromFile(raw []byte) string { return lineEnds.Replace(string(Decode(raw))) }

// Decode is FromFile for a caller to whom line ends matter: it leaves them as they are.
func Decode(raw []byte) []byte {
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), raw) // what is not valid UTF-16 is replaced
	return decoded
}

// FromStream is FromFile for what may not fit in memory. It leaves line ends to bufio.Scanner.
func FromStream(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// ReadFile returns a file of keys or certificates as FromFile reads it.
func ReadFile(path string) ([]byte, error) {
	raw, err := os.ReadFile(path)
	return []byte(FromFile(raw)), err
}

// IsText reports whether content is UTF-8 with no NUL.
func IsText(content string) bool {
	return utf8.ValidString(content) && !strings.ContainsRune(content, 0)
}

// FirstBadLine returns the number of the first line that is not text, or 0.
func FirstBadLine(content string) int {
	return 1 + slices.IndexFunc(strings.Split(content, "\n"), func(line string) bool { return !IsText(line) })
}
