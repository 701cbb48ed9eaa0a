package review

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"path"
	"regexp"
	"slices"
	"unicode/utf8"

	"filippo.io/age/armor"

	"github.com/countersign-deploy/countersign/internal/base/panics"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/release"
	"github.com/countersign-deploy/countersign/internal/model/secret"
)

const (
	// sniffed is how much of a file decides whether it is binary.
	sniffed = 8 << 10
	// maxDecoded is the largest file that is checked for UTF-16 and for encryption, which takes all of it.
	maxDecoded = 16 << 20
)

// content is one side of a changed file, as it is to be compared.
type content struct {
	io.Reader
	close                    func()
	binary, encrypted, utf16 bool
}

// open reads only as much of the file as its caller goes on to.
func open(tree release.Tree, f release.File) (content, error) {
	if f.Path == "" || f.Mode == release.Symlink {
		return content{Reader: bytes.NewReader(nil), close: func() {}}, nil
	}
	from, to := io.Pipe()
	copied := make(chan struct{})
	go func() {
		defer close(copied)
		to.CloseWithError(panics.Catch(func() error { return tree.Copy(to, f) }))
	}()
	r := bufio.NewReaderSize(from, sniffed)
	c := content{Reader: r, close: func() { _ = from.Close(); <-copied }}
	head, err := r.Peek(sniffed)
	if err != nil && !errors.Is(err, io.EOF) {
		c.close()
		return c, err
	}
	c.binary = isBinary(f, head)
	mayBeAge := bytes.HasPrefix(head, []byte("age-encryption.org/")) || bytes.Contains(head, []byte(armor.Header))
	if f.Size > maxDecoded || (!isUTF16(head) && !mayBeAge) {
		return c, nil
	}
	whole, err := io.ReadAll(r)
	if err != nil {
		c.close()
		return c, err
	}
	if c.encrypted = isEncrypted(f.Path, whole); isUTF16(whole) {
		whole, c.utf16, c.binary = bothReadings(whole), true, false
	}
	c.Reader = bytes.NewReader(whole)
	return c, nil
}

var scriptEndings = []string{".sh", ".bash", ".py", ".pl", ".rb", ".php", ".js", ".lua", ".sql"}

func mayBeScript(f release.File) bool {
	return f.Mode == release.Executable || slices.Contains(scriptEndings, path.Ext(f.Path))
}

// isBinary only decides that a diff waits for a later page. A shell runs a script whatever bytes are in it,
// so nothing is binary that is named or starts like one.
func isBinary(f release.File, head []byte) bool {
	if bytes.HasPrefix(head, []byte("#!")) || (mayBeScript(f) && !bytes.HasPrefix(head, []byte("\x7fELF"))) {
		return false
	}
	first, _, _ := bytes.Cut(head, []byte("\n"))
	if len(first) > 0 && utf8.Valid(first) && countControls(first) == 0 {
		return false
	}
	return countControls(head) > max(16, len(head)/20)
}

func countControls(data []byte) (n int) {
	for _, b := range data {
		if b < ' ' && b != '\t' && b != '\n' && b != '\r' {
			n++
		}
	}
	return n
}

var (
	ageHeader = regexp.MustCompile(`^[\w+/=. >\n-]+$`)
	// readable is too long to come about by chance, in a secret's ciphertext or in UTF-16.
	readable = regexp.MustCompile(`[ -~]{16,}|[ -~]*[a-z]{2} [ -~]{4,}`)
)

// isEncrypted does not go by the header alone, in or under which a script could hide.
func isEncrypted(name string, file []byte) bool {
	header := secret.Header(file)
	if header == nil || secret.IsArmored(file) {
		return header != nil
	}
	payload := bytes.TrimPrefix(file, header)
	return path.Ext(name) == ".age" && ageHeader.Match(header) && !utf8.Valid(payload) && !readable.Match(payload)
}

// isUTF16 finds the files that have two readings: decoded, as our parsers take them, and byte by byte, as a shell
// does. A reviewer must see both.
func isUTF16(head []byte) bool {
	return bytes.HasPrefix(head, []byte("\xff\xfe")) || bytes.HasPrefix(head, []byte("\xfe\xff"))
}

// bothReadings adds to the decoded file any plain text that is among its bytes. Decoded, that text would look like
// Chinese, and a shell would run it. Line ends stay, since a change to them is a change to review.
func bothReadings(file []byte) []byte {
	decoded := text.Decode(file)
	for _, run := range readable.FindAll(file, -1) {
		decoded = append(decoded, "\n(read as bytes, the file also has) "+text.Line(string(run))+"\n"...)
	}
	return decoded
}
