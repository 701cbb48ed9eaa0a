package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

func TestImportReadsOnlyTheRightCloneAndWhatWasConfirmed(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	elsewhere, err := filepath.EvalSymlinks(t.TempDir())
	testkit.Must(t, err)
	private, dir := filepath.Join(elsewhere, "private.env"), filepath.Join(r.Repo.Dir, "stack")
	testkit.Files{"private.env": "TAG=1\nDB_PASSWORD=hunter2-hunter2\n", "other.env": "TAG=2\n"}.WriteTo(t, elsewhere)
	r.Repo.Commit("Add a stack", testkit.Files{
		".gitignore": "shared.env\n", "stack/.env": "-> " + private,
		"stack/compose.yaml": "services: {web: {image: 'app:$TAG', user: '${WHO:-0}', env_file: ../shared.env, environment: {P: $DB_PASSWORD, E: $EMPTY}}}",
	})
	testkit.Files{"shared.env": "TZ=UTC"}.WriteTo(t, r.Repo.Dir)
	r.Project("stack", "--path", "stack", "--all", "--local-image", "app:*")
	var said []rig.Result
	importing := func(user string, args ...string) rig.Result {
		said = append(said, r.Ctl(user, append([]string{"project", "import", "stack"}, args...)...))
		return said[len(said)-1]
	}

	var validated struct {
		Import struct {
			Needed      bool
			Files       []struct{ Path, Outside string }
			Vars, Empty []string
		}
	}
	said = append(said, r.Ctl("author", "validate", dir, "-o", "json"))
	testkit.Must(t, json.Unmarshal([]byte(said[0].OK()), &validated))
	needs := validated.Import
	testkit.Equal(t, "what validate says", needs.Needed && len(needs.Files) == 2 && needs.Files[1].Outside == private, true)
	testkit.Equal(t, "its variables", strings.Join(append(needs.Vars, needs.Empty...), " "), "TAG EMPTY")
	r.Ctl("author", "prepare", "stack").Exits(2, "leads out of the repository", "deployctl project import")

	importing("admin", elsewhere, "--yes").Exits(2, "cannot tell which files", "Import from a clone")
	importing("admin", filepath.Join(r.Repo.Dir, "shop"), "--yes").Exits(2, `deploys the folder "stack"`)
	importing("admin", dir, "--yes").Exits(2, "2 files outside", "--allow-outside "+private, "shared.env")
	// A folder above the app takes in shared.env. Naming the link confirms nothing, since a commit can move it.
	importing("admin", r.Repo.Dir, "--yes", "--allow-outside", dir+"/.env").Exits(2, "1 file outside")
	allowed := []string{r.Repo.Dir, "--allow-outside", private}
	importing("author", append(allowed, "--yes")...).Exits(4)
	importing("admin", allowed...).Exits(2, "no terminal")
	importing("admin", append(allowed, "--dry-run")...).OK("from "+private, `TAG = "1"`, "nothing sets it", "Nothing was stored")
	importing("admin", append(allowed, "--yes", "--var", "WHO=7", "-o", "json")...).OK(`"stored": true`)
	r.Repo.Git("remote", "add", "origin", "git@git.example.com:acme/blog.git")
	r.Ctl("admin", "project", "set", "stack", "--repo", "https://git.example.com/acme/apps.git").OK()
	importing("admin", allowed...).OK("Nothing to change", `WHO = "7"`, "does not seem to be a clone of")
	r.Project("stack")
	p := r.Prepare("stack")
	testkit.Contains(t, r.Reads(p), "app:1", "stack/.env", "shared.env")

	r.Repo.Commit("Move the link", testkit.Files{"stack/.env": "-> " + elsewhere + "/other.env"})
	importing("admin", append(allowed, "--yes")...).Exits(2, "--allow-outside "+elsewhere+"/other.env")
	testkit.Must(t, os.Remove(dir+"/.env"))
	r.Repo.Commit("Drop the link", nil)
	importing("admin", r.Repo.Dir, "--yes", "--var", "TAG=1").Exits(2, "without that file nothing", "DB_PASSWORD")
	importing("admin", "--clear", "--yes").OK("Stored")
	importing("admin", "--clear").OK("has imported nothing")

	// An import is also what a stack needs that has no ignored file, and reads a variable that nothing sets.
	r.Repo.Commit("Drop the env file", testkit.Files{"stack/compose.yaml": "services: {web: {image: 'app:1', environment: {E: $EMPTY}}}"})
	r.Ctl("author", "validate", dir).OK("valid, once it is imported", "set them to nothing: EMPTY")
	r.Ctl("author", "prepare", "stack").Exits(2, "EMPTY is not set", "deployctl project import")
	testkit.Files{"shared.env": "EMPTY=hunter2-hunter2"}.WriteTo(t, dir)
	importing("admin", dir, "--yes").Exits(2, "stack/shared.env sets EMPTY, which the import would set to nothing", "--env-file")
	testkit.Must(t, os.Remove(dir+"/shared.env"))
	importing("admin", dir, "--yes").OK(`EMPTY = ""`, "Stored")
	r.Prepare("stack")

	for _, result := range said {
		testkit.Equal(t, "a secret is shown", strings.Contains(result.Stdout+result.Stderr, "hunter2"), false)
	}
	r.FindsNowhere("hunter2-hunter2", p)
}
