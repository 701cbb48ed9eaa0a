package evidence

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"regexp"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
)

// Stored is a folder that someone has handed over. Its Log must get the export's entries before Check.
type Stored struct {
	Log *Log

	dir     fs.FS
	names   map[string]bool
	leftOut map[digest.Digest]Reason
}

func edited(format string, args ...any) error {
	return fault.New(fault.LogTampered, "the folder is not as it was made: "+format, args...).
		WithHint("Do not rely on it. Ask for a new one, and keep your notes and a spreadsheet's copies elsewhere.")
}

// Open lists a folder, and reads what it claims to cover.
func Open(dir fs.FS) (*Stored, error) {
	s := &Stored{dir: dir, names: map[string]bool{}}
	if _, err := fs.Stat(dir, manifestFile); errors.Is(err, fs.ErrNotExist) {
		return nil, fault.New(fault.InvalidArgument, "the folder is no evidence: %s is missing", manifestFile).
			WithHint("Name a folder from deployctl audit evidence, or the file of an export.")
	}
	if err := fs.WalkDir(dir, ".", s.list); err != nil {
		return nil, err
	}
	if !s.names[ExportFile] {
		return nil, edited("%s is missing", ExportFile)
	}
	written, err := s.read(manifestFile)
	if err != nil {
		return nil, err
	}
	var m manifest
	err = json.Unmarshal(written, &m)
	if m.Format > format {
		return nil, fault.New(fault.InvalidArgument, "the folder has format %d, and this version reads only %d",
			m.Format, format).WithHint("Use a later deployctl.")
	}
	if err != nil || m.Format != format || m.Check() != nil {
		return nil, edited("%s is not valid", manifestFile)
	}
	s.Log, s.leftOut = NewLog(m.Params), m.LeftOut
	s.Log.mayWithhold = m.Withheld > 0
	return s, nil
}

// litter is what Finder, Explorer, Excel and LibreOffice leave in a folder that someone has only looked at.
var litter = regexp.MustCompile(`^(\.DS_Store|\._.+|Thumbs\.db|desktop\.ini|~\$\w+\.csv|\.~lock\..+#)$`)

// list refuses a link, whose target could be one thing for the check and another for the reader.
func (s *Stored) list(name string, entry fs.DirEntry, err error) error {
	switch {
	case err != nil:
		return fault.New(fault.InvalidArgument, "%v", err)
	case entry.IsDir() && (name == "." || name == contentDir):
	case entry.IsDir():
		return edited("%s was added", name)
	case !entry.Type().IsRegular():
		return edited("%s is not a regular file", name)
	case !litter.MatchString(entry.Name()):
		s.names[name] = true
	}
	return nil
}

// Check makes the folder again, and names each file that is not the same. The caller has verified the export.
func (s *Stored) Check() (Summary, error) {
	want, err := build(s.Log, s)
	if err != nil {
		return Summary{}, err
	}
	var flaws []string
	for _, name := range text.Keys(want.Files) {
		if !s.names[name] {
			flaws = append(flaws, name+" is missing")
			continue
		}
		found, err := s.read(name)
		if err != nil {
			return Summary{}, err
		}
		if !bytes.Equal(found, want.Files[name]) {
			flaws = append(flaws, name+" differs")
		}
	}
	for _, name := range text.Keys(s.names) {
		if _, belongs := want.Files[name]; !belongs && name != ExportFile {
			flaws = append(flaws, name+" was added")
		}
	}
	if flaws != nil {
		return Summary{}, edited("%s", text.List(flaws))
	}
	return want.Summary, nil
}

func (s *Stored) omits(i item) (Reason, error) {
	reason, listed := s.leftOut[i.digest()]
	if listed && reason.Words() == "" {
		return "", edited("%s is not valid", manifestFile)
	}
	return reason, nil
}

func (s *Stored) read(name string) ([]byte, error) {
	if !s.names[name] {
		return nil, edited("%s is missing", name)
	}
	return fs.ReadFile(s.dir, name)
}

func (s *Stored) wrong(name string) error { return edited("%s does not match its digest", name) }
