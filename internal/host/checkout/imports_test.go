package checkout

import (
	"regexp"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/release"
)

// importing takes all files but .env for mounted.
func importing(c Checkout, files testkit.Files) Checkout {
	c.Imports = nil
	for _, name := range text.Keys(files) {
		content := []byte(files[name])
		f := release.File{Path: name, Mode: release.Regular, Size: int64(len(content)), Digest: digest.Of(content)}
		c.Imports = append(c.Imports, Imported{File: f, Content: content, Mounted: name != ".env"})
	}
	return c
}

func TestImportedFilesComeAndGoAndNoOtherVersionIsLost(t *testing.T) {
	app := testkit.Files{"compose.yaml": "1"}
	c := importing(newCheckout(t), testkit.Files{".env": "A=1", "keys/key": "k1", "state/token": "t1"})
	has := func(want string) {
		t.Helper()
		found := contents(t, c.Dir)
		if strings.Contains(found, digest.Of([]byte("mine")).Hex()[:8]) {
			t.Errorf("a name has a hash of the content: %s", found)
		}
		testkit.Equal(t, "the folder", regexp.MustCompile(`saved-\w{8}`).ReplaceAllString(found, "saved"), want)
	}
	testkit.Files{".env": "A=1", "state/token": "mine"}.WriteTo(t, c.Dir)
	testkit.Must(t, install(t, c, app))
	has(".env=A=1,600 compose.yaml=1,644 keys/key=k1,644 state/token=t1,644 state/token.saved=mine,600")

	r, _ := fetch(t, c, app)
	exported := t.TempDir()
	testkit.Must(t, c.Export(r, exported))
	testkit.Equal(t, "an export", contents(t, exported), "compose.yaml=1,644")

	testkit.Must(t, c.Close(nil, Opening{}))
	testkit.Must(t, c.CloseImports(release.Release{}))
	has(".env=A=1,600 compose.yaml=1,644 keys/key=k1,644 state/token=t1,644 state/token.saved=mine,600")
	testkit.Must(t, c.CloseImports(r))
	has(".env=A=1,600 compose.yaml=1,644 keys/key=k1,600 state/token=t1,600 state/token.saved=mine,600")

	// What is installed is no edit, also once a later import is on its way.
	c = importing(c, testkit.Files{".env": "A=2", "state/token": "t1"})
	none := func(release.File) bool { return false }
	edited, err := c.Edited(r, none)
	testkit.Must(t, err)
	testkit.Equal(t, "edited", len(edited), 0)
	testkit.Files{".env": "mine", "state/token": "refreshed"}.WriteTo(t, c.Dir)
	testkit.Must(t, c.WithApproved(r, none, func([]string) error {
		testkit.Equal(t, "the stand-in", testkit.Read(c.Dir, ".env"), "A=2")
		return nil
	}))

	testkit.Must(t, install(t, c, app))
	has(".env=A=2,600 .env.saved=mine,600 compose.yaml=1,644 state/token=refreshed,644 state/token.saved=mine,600")
}
