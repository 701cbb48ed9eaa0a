package evidence

import (
	"bytes"
	"io/fs"
	"maps"
	"os"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"golang.org/x/mod/sumdb/note"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
)

// frozen reads a folder that the first release of format 1 made. Auditors have its like, so it is never edited.
func frozen(t testing.TB) fstest.MapFS {
	dir, files := os.DirFS("testdata/format1"), fstest.MapFS{}
	testkit.Must(t, fs.WalkDir(dir, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(dir, name)
		files[name] = &fstest.MapFile{Data: data}
		return err
	}))
	return files
}

// opened verifies the export, as the command does, and gives its entries to the folder's log.
func opened(t testing.TB, files fstest.MapFS) (*Stored, error) {
	s, err := Open(files)
	if err != nil {
		return nil, err
	}
	head, entries, err := ledger.ReadExport(bytes.NewReader(files[ExportFile].Data))
	testkit.Must(t, err)
	key, err := note.NewVerifier(head.Key)
	testkit.Must(t, err)
	verifier, err := ledger.NewVerifier(key, head.Checkpoint, ledger.Kept{})
	testkit.Must(t, err)
	for e, err := range entries {
		testkit.Must(t, err)
		testkit.Must(t, verifier.Add(e))
		s.Log.Add(e)
	}
	_, err = verifier.Finish()
	return s, err
}

func check(t testing.TB, files fstest.MapFS) (Summary, error) {
	s, err := opened(t, files)
	if err != nil {
		return Summary{}, err
	}
	return s.Check()
}

func TestAFolderOfFormat1StillVerifiesInAnyZone(t *testing.T) {
	defer func(zone *time.Location) { time.Local = zone }(time.Local)
	time.Local = time.FixedZone("far", 13*3600+45*60)
	found, err := check(t, frozen(t))
	testkit.Must(t, err)
	testkit.Equal(t, "the sample", found.Sampled, 7)
	testkit.Equal(t, "the exceptions", found.Exceptions, 2)
}

func TestACheckNamesAnyFileThatWasEditedOrRemoved(t *testing.T) {
	whole := frozen(t)
	for _, name := range text.Keys(whole) {
		files := maps.Clone(whole)
		delete(files, name)
		_, err := check(t, files)
		testkit.Fails(t, err, name+" is missing")
		if name == ExportFile {
			continue // the ledger's verifier has its edits
		}
		files[name] = &fstest.MapFile{Data: append(bytes.Clone(whole[name].Data), ' ')}
		_, err = check(t, files)
		testkit.Fails(t, err, "is not as it was made", name)
	}
}

func TestACheckRefusesWhatWasAddedAndOtherParameters(t *testing.T) {
	whole := frozen(t)
	with := func(old, changed string) *fstest.MapFile {
		return &fstest.MapFile{Data: []byte(strings.Replace(string(whole[manifestFile].Data), old, changed, 1))}
	}
	extra := contentName(digest.Of(nil))
	for _, c := range []struct {
		name string
		file *fstest.MapFile
		want string
	}{
		{"readme.html", new(fstest.MapFile), "readme.html was added"},
		{extra, new(fstest.MapFile), extra + " was added"},
		{"more/index.html", new(fstest.MapFile), "more was added"},
		{pageFile, &fstest.MapFile{Mode: fs.ModeSymlink, Data: []byte("sample.csv")}, "index.html is not a regular file"},
		{manifestFile, with("lucky 7", "lucky 8"), "sample.csv differs"},
		{manifestFile, with(`"sample": 25`, `"sample": 1`), "sample.csv differs"},
		{manifestFile, with(`"project": ""`, `"project": "db"`), "population.csv differs"},
		{manifestFile, with(`"until": "2`, `"until": "3`), "may end before the period does"},
		{manifestFile, with(`"pruned"`, `"approved"`), "evidence.json is not valid"},
		{manifestFile, with(`"left_out": {`, `"note": "fine", "left_out": {`), "evidence.json differs"},
		{manifestFile, with(`"format": 1`, `"format": 2`), "has format 2"},
	} {
		files := maps.Clone(whole)
		files[c.name] = c.file
		_, err := check(t, files)
		testkit.Fails(t, err, c.want)
	}
}

func TestLookingAtAFolderIsNoEdit(t *testing.T) {
	files := frozen(t)
	for _, name := range []string{
		".DS_Store", "content/.DS_Store", "._index.html", "Thumbs.db", "desktop.ini", "~$sample.csv", ".~lock.sample.csv#",
	} {
		files[name] = new(fstest.MapFile)
	}
	_, err := check(t, files)
	testkit.Must(t, err)
}

// Anyone can draw a folder again without some content. All that a check can do is to say so.
func TestContentThatAnEditorTakesOutIsReported(t *testing.T) {
	whole := frozen(t)
	s, err := opened(t, whole)
	testkit.Must(t, err)
	p, err := s.Log.period()
	testkit.Must(t, err)
	hidden := p.changes[len(p.changes)-1]
	s.leftOut[digest.Digest(hidden.Digest)] = seemSecret
	again, err := build(s.Log, s)
	testkit.Must(t, err)
	files := fstest.MapFS{ExportFile: whole[ExportFile]}
	for name, data := range again.Files {
		files[name] = &fstest.MapFile{Data: data}
	}
	found, err := check(t, files)
	testkit.Must(t, err)
	var reported []string
	for _, o := range found.LeftOut {
		reported = append(reported, o.Proposal+" "+o.What)
	}
	testkit.Contains(t, strings.Join(reported, "\n"), hidden.Proposal+" the whole diff")
	testkit.Contains(t, string(again.Files[pageFile]), "The diff is left out")
}
