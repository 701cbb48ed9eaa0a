// Package docs contains the tests that keep the manual in step with the repository.
package docs

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

const root = ".."

var (
	codeBlock   = regexp.MustCompile("(?s)```.*?```")
	codeSpan    = regexp.MustCompile("`[^`\n]*`")
	link        = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
	pagePath    = regexp.MustCompile(`\bdocs/[\w/-]+\.md(#[\w-]+)?`)
)

// repositoryFiles leaves out what is built, and the fixtures, which are never edited.
func repositoryFiles(t *testing.T) (files []string) {
	t.Helper()
	testkit.Must(t, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && slices.Contains([]string{".git", "bin", "dist", "testdata"}, entry.Name()) {
			return filepath.SkipDir
		}
		if entry.Type().IsRegular() {
			files = append(files, path)
		}
		return nil
	}))
	return files
}

// links returns the targets of a page's relative links.
func links(page string) (targets []string) {
	prose := codeSpan.ReplaceAllString(codeBlock.ReplaceAllString(testkit.Read(page), ""), "")
	for _, match := range link.FindAllStringSubmatch(prose, -1) {
		if !strings.Contains(match[1], "://") {
			targets = append(targets, match[1])
		}
	}
	return targets
}

// anchors returns the names that GitHub gives a page's headings.
func anchors(page string) (names []string) {
	for _, match := range heading.FindAllStringSubmatch(codeBlock.ReplaceAllString(testkit.Read(page), ""), -1) {
		names = append(names, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return names
}

// checkTarget checks a path from dir, with an optional #anchor, that the file from names.
func checkTarget(t *testing.T, from, dir, target string) {
	t.Helper()
	path, anchor, _ := strings.Cut(target, "#")
	file := from
	if path != "" {
		file = filepath.Join(dir, path)
	}
	if _, err := os.Stat(file); err != nil {
		t.Errorf("%s names %s, which does not exist", from, target)
		return
	}
	if anchor != "" && !slices.Contains(anchors(file), anchor) {
		t.Errorf("%s names %s, and that page has no such heading", from, target)
	}
}

func TestEveryLinkLeadsToAFileAndAHeading(t *testing.T) {
	t.Parallel()
	for _, file := range repositoryFiles(t) {
		if filepath.Ext(file) != ".md" {
			continue
		}
		for _, target := range links(file) {
			checkTarget(t, file, filepath.Dir(file), target)
		}
	}
}

func TestEveryPageThatTheSourceNamesExists(t *testing.T) {
	t.Parallel()
	for _, file := range repositoryFiles(t) {
		for _, target := range pagePath.FindAllString(testkit.Read(file), -1) {
			checkTarget(t, file, root, target)
		}
	}
}

func TestTheIndexListsEveryPage(t *testing.T) {
	t.Parallel()
	pages, err := filepath.Glob("*/*.md")
	testkit.Must(t, err)
	testkit.Equal(t, "there are pages", len(pages) > 0, true)
	listed := links("README.md")
	for _, page := range pages {
		testkit.Equal(t, "the index lists "+page, slices.Contains(listed, page), true)
	}
}
