package checkout

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/app/worktree"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/release"
)

func newCheckout(t *testing.T) Checkout {
	t.Helper()
	return Checkout{Dir: filepath.Join(t.TempDir(), "app"), WorkDir: t.TempDir()}
}

// fetch fills the cache, and returns the release and how many files it had to fetch.
func fetch(t *testing.T, c Checkout, files testkit.Files) (release.Release, int) {
	t.Helper()
	source := t.TempDir()
	files.WriteTo(t, source)
	tree, err := worktree.Read(t.Context(), source)
	testkit.Must(t, err)
	lacking, err := c.Lacking(tree.Release)
	testkit.Must(t, err)
	for _, f := range lacking {
		var content bytes.Buffer
		testkit.Must(t, tree.Copy(&content, f))
		testkit.Must(t, c.Keep(f, &content))
	}
	return tree.Release, len(lacking)
}

func install(t *testing.T, c Checkout, files testkit.Files) error {
	t.Helper()
	r, _ := fetch(t, c, files)
	_, err := c.Install(r, func(f release.File) Claim {
		return map[string]Claim{"state": Leave, "obeyed": SaveAndRestore}[strings.Split(f.Path, "/")[0]]
	}, Hooks{Begin: func() error { return nil }, Added: func() error { return nil }})
	return err
}

func contents(t *testing.T, dir string) string {
	t.Helper()
	var found []string
	testkit.Must(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		name, _ := filepath.Rel(dir, path)
		if target, linkErr := os.Readlink(path); linkErr == nil {
			found = append(found, name+"->"+target)
		} else if info.Mode().IsRegular() {
			found = append(found, fmt.Sprintf("%s=%s,%o", name, testkit.Read(path), info.Mode()))
		}
		return err
	}))
	return strings.Join(found, " ")
}

func TestReleasesComeAndGoAroundTheAppsOwnFiles(t *testing.T) {
	c := newCheckout(t)
	testkit.Must(t, install(t, c, testkit.Files{"same": "1", "gone/x": "1", "data/.keep": "", "was-file": "1", "was-dir/a": "1", "was-link": "-> data", "run": "1"}))
	testkit.Files{"data/db": "precious"}.WriteTo(t, c.Dir)
	untouched, err := os.Stat(filepath.Join(c.Dir, "same"))
	testkit.Must(t, err)

	next := testkit.Files{"same": "1", "was-file/b": "2", "was-dir": "-> same", "was-link/db": "2", "run": "#!2"}
	_, fetched := fetch(t, c, next)
	testkit.Equal(t, "files fetched", fetched, 2)
	testkit.Must(t, install(t, c, next))

	testkit.Equal(t, "the folder", contents(t, c.Dir), "data/db=precious,644 run=#!2,755 same=1,644 was-dir->same was-file/b=2,644 was-link/db=2,644")
	now, err := os.Stat(filepath.Join(c.Dir, "same"))
	testkit.Must(t, err)
	testkit.Equal(t, "an unchanged file is the same file", os.SameFile(untouched, now), true)
}

func TestAConflictWithTheAppsFileChangesNothing(t *testing.T) {
	for _, name := range []string{"data/db", "data", "data/db/below"} {
		c := newCheckout(t)
		testkit.Must(t, install(t, c, testkit.Files{"a": "1"}))
		testkit.Files{"data/db": "precious"}.WriteTo(t, c.Dir)
		testkit.Fails(t, install(t, c, testkit.Files{"a": "2", name: "from git"}), "the app has made something else there")
		testkit.Equal(t, "the folder", contents(t, c.Dir), "a=1,644 data/db=precious,644")
	}
}

func TestALinkThatTheAppMadeLeadsNoWriteOutside(t *testing.T) {
	c, outside := newCheckout(t), t.TempDir()
	testkit.Files{"conf": "-> " + outside}.WriteTo(t, c.Dir)
	testkit.Fails(t, install(t, c, testkit.Files{"conf/x": "1"}), "escapes")
	testkit.Equal(t, "outside", contents(t, outside), "")
}

func TestTheCacheKeepsOnlyWhatMatchesItsDigest(t *testing.T) {
	c := newCheckout(t)
	r, _ := fetch(t, c, testkit.Files{"a": "right"})
	testkit.Fails(t, c.Keep(r.Files[0], strings.NewReader("wrong")), "does not match its digest")
	testkit.Must(t, os.WriteFile(c.cached(r.Files[0]), []byte("rotten"), 0o600))
	_, fetched := fetch(t, c, testkit.Files{"a": "right"})
	testkit.Equal(t, "files fetched again", fetched, 1)
}

func TestWhatTheAppWroteOverAReleasesFileIsNeverLost(t *testing.T) {
	c := newCheckout(t)
	files := testkit.Files{"state/db": "seed", "state/conf": "v1", "state/old": "seed", "obeyed/compose": "v1", "drifted": "v1"}
	testkit.Must(t, install(t, c, files))
	for name := range files {
		testkit.Files{name: "edited"}.WriteTo(t, c.Dir)
	}
	delete(files, "state/old")
	files["state/conf"] = "v2"

	saved := ".saved-" + digest.Of([]byte("edited")).Hex()[:8]
	for range 2 {
		testkit.Must(t, install(t, c, files))
		testkit.Equal(t, "the folder", strings.ReplaceAll(contents(t, c.Dir), ",644", ""),
			"drifted=v1 obeyed/compose=v1 obeyed/compose"+saved+"=edited state/conf=v2 state/conf"+saved+"=edited state/db=edited state/old=edited")
	}
}

func TestFilesOfInstallsThatWereCutShortStayOurs(t *testing.T) {
	c := newCheckout(t)
	testkit.Must(t, install(t, c, testkit.Files{"first": "1"}))
	for _, name := range []string{"second", "third"} {
		r, _ := fetch(t, c, testkit.Files{name: "1"})
		_, err := c.Install(r, func(release.File) Claim { return Restore }, Hooks{Begin: func() error { return nil }, Added: func() error { return fs.ErrClosed }})
		testkit.Fails(t, err)
	}
	testkit.Contains(t, contents(t, c.Dir), "first", "second", "third")
	testkit.Must(t, install(t, c, testkit.Files{"last": "1"}))
	testkit.Equal(t, "what is left", contents(t, c.Dir), "last=1,644")
}
