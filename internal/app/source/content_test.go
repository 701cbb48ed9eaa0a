package source

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/base/credential"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/release"
)

func describe(t *testing.T, s *Snapshot) string {
	t.Helper()
	var files []string
	for _, f := range s.Files {
		content := []byte(f.Target)
		if f.Mode != release.Symlink {
			var err error
			content, err = s.Read(f, 1<<20)
			testkit.Must(t, err)
		}
		files = append(files, fmt.Sprintf("%s %s %s", f.Path, f.Mode, content))
	}
	return strings.Join(files, ", ")
}

func TestModesAndLinksSurviveWithWhatTheyLeadTo(t *testing.T) {
	eachWay(t, func(t *testing.T, repo *testkit.Repo, fetch func(Request) (*Snapshot, error)) {
		repo.Commit("First", testkit.Files{
			"app/run": "#!x", "app/conf": "-> ../current/conf", "current": "-> v2", "v2/conf/a": "1", "v2/other": "1", "app/data": "-> ../later", "extra/b": "2", "unused": "1",
		})
		snapshot, err := fetch(Request{Roots: []string{"app", "extra/b", "absent"}})
		testkit.Must(t, err)
		testkit.Equal(t, "files", describe(t, snapshot),
			"app/conf link ../current/conf, app/data link ../later, app/run 0755 #!x, current link v2, extra/b 0644 2, v2/conf/a 0644 1")

		for _, target := range []string{"/etc/passwd", "../../outside", "../v2/../.."} {
			repo.Commit("Reach out", testkit.Files{"app/out": "-> " + target})
			_, err = fetch(Request{Roots: []string{"app"}})
			testkit.Fails(t, err, "app/out leads out of the repository")
		}
	})
}

// sibling makes another repository that the same server serves.
func sibling(t *testing.T, of *testkit.Repo, name string) *testkit.Repo {
	t.Helper()
	return testkit.NewRepoAt(t, filepath.Join(filepath.Dir(of.Dir), name))
}

func TestSubmodulesComeAtTheirPinnedCommits(t *testing.T) {
	eachWay(t, func(t *testing.T, repo *testkit.Repo, fetch func(Request) (*Snapshot, error)) {
		conf, inner := sibling(t, repo, "conf"), sibling(t, repo, "inner")
		inner.Commit("Inner", testkit.Files{"deep": "nested"})
		conf.Git("submodule", "add", "../inner", "lib")
		conf.Commit("Pinned", testkit.Files{"site": "pinned"})
		repo.Git("submodule", "add", "../conf", "app/conf")
		repo.Commit("Use it", nil)
		conf.Commit("Moved on", testkit.Files{"site": "moved"})

		snapshot, err := fetch(Request{Roots: []string{"app"}})
		testkit.Must(t, err)
		testkit.Contains(t, describe(t, snapshot), "app/conf/lib/deep 0644 nested, app/conf/site 0644 pinned")
		snapshot, err = fetch(Request{Roots: []string{"app/conf/lib"}})
		testkit.Must(t, err)
		testkit.Equal(t, "an app inside a submodule", describe(t, snapshot), "app/conf/lib/deep 0644 nested")

		for _, c := range []struct{ path, want string }{
			{"app/conf", "submodule app/conf: "},
			{"app/a-stray", "submodule app/a-stray: .gitmodules does not say"},
		} {
			repo.Git("update-index", "--add", "--cacheinfo", "160000,"+strings.Repeat("1", 40)+","+c.path)
			repo.Git("commit", "--message", "Pin what was never pushed")
			_, err = fetch(Request{Roots: []string{"app"}})
			testkit.Fails(t, err, c.want)
		}
	})
}

func TestASubmodulesAddress(t *testing.T) {
	keys := credential.Set{{Kind: credential.SSH, Host: "keyed.example"}}
	for _, c := range []struct{ outer, given, want string }{
		{"https://h.example/org/app.git", "../lib.git", "https://h.example/org/lib.git"},
		{"git@h.example:org/app.git", "../lib.git", "git@h.example:org/lib.git"},
		{"ssh://git@h.example:2222/org/app", "./lib", "ssh://git@h.example:2222/org/app/lib"},
		{"https://h.example/org/app", "git@h.example:org/lib.git", "https://h.example/org/lib.git"},
		{"git@h.example:org/app", "https://h.example/org/lib", "git@h.example:org/lib"},
		{"https://keyed.example/app", "git@keyed.example:lib", "git@keyed.example:lib"},
		{"https://h.example/app", "https://other.example/lib", "https://other.example/lib"},
		{"https://h.example/app", "/srv/private", ""},
		{"https://h.example/app", "file:///srv/private", ""},
	} {
		outer, err := parseAddress(c.outer)
		testkit.Must(t, err)
		sub, err := outer.submodule(c.given, keys)
		if err != nil {
			sub.text = ""
		}
		testkit.Equal(t, c.given+" from "+c.outer, sub.text, c.want)
	}
}

func TestTooManyFilesAreRefusedWithoutBeingRead(t *testing.T) {
	eachWay(t, func(t *testing.T, repo *testkit.Repo, fetch func(Request) (*Snapshot, error)) {
		repo.Commit("First", testkit.Files{"a": "1"})
		// Ten trees that each contain the last one ten times: ten thousand million files.
		entry := "100644 blob " + repo.Git("rev-parse", "HEAD:a")
		for range 10 {
			var listing strings.Builder
			for i := range 10 {
				fmt.Fprintf(&listing, "%s\t%d\n", entry, i)
			}
			mktree := exec.CommandContext(t.Context(), "git", "-C", repo.Dir, "mktree")
			mktree.Stdin = strings.NewReader(listing.String())
			tree, err := mktree.Output()
			testkit.Must(t, err)
			entry = "040000 tree " + strings.TrimSpace(string(tree))
		}
		repo.Git("update-ref", "HEAD", repo.Git("commit-tree", "-m", "Bomb", strings.TrimPrefix(entry, "040000 tree ")))
		_, err := fetch(Request{})
		testkit.Fails(t, err, "the release has more than 50000 files")
	})
}

func TestOnlyCommitsOnAllowedRefsPass(t *testing.T) {
	eachWay(t, func(t *testing.T, repo *testkit.Repo, fetch func(Request) (*Snapshot, error)) {
		old := repo.Commit("Old", testkit.Files{"a": "1"})
		repo.Commit("New", testkit.Files{"a": "2"})
		repo.Git("checkout", "--quiet", "-b", "feature")
		released := repo.Commit("Released", testkit.Files{"a": "3"})
		repo.Git("tag", "--annotate", "--message", "One", "v1")
		unmerged := repo.Commit("Unmerged", testkit.Files{"a": "4"})
		repo.Git("tag", "main")

		refs, err := CleanRefPatterns([]string{"main", "refs/tags/v*"})
		testkit.Must(t, err)
		for ref, allowed := range map[string]bool{"refs/heads/main": true, old: true, "v1": true, released: true, "feature": false, unmerged: false, "refs/tags/main": false} {
			_, err := fetch(Request{Ref: ref, Policy: Policy{Refs: refs}})
			testkit.Equal(t, ref+" passes", err == nil, allowed)
			testkit.Equal(t, ref+" is refused for that", fault.Is(err, fault.RefNotAllowed), !allowed)
		}
	})
}

func TestASHA256RepositoryIsRefusedClearly(t *testing.T) {
	eachWay(t, func(t *testing.T, repo *testkit.Repo, fetch func(Request) (*Snapshot, error)) {
		repo.Git("init", "--quiet", "--object-format", "sha256", "../repo256")
		repo.Git("-C", "../repo256", "commit", "--allow-empty", "--message", "First")
		_, err := fetch(Request{Repository: "256"})
		testkit.Fails(t, err, "SHA-1")
	})
}
