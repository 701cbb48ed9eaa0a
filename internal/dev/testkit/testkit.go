// Package testkit gives tests real git repositories and real PostgreSQL databases.
package testkit

import (
	"cmp"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// Patience is how long a test waits for something that must happen. It measures nothing: it turns a hang into a failure.
const Patience = 2 * time.Minute

// Missing skips a test that lacks a dependency. In CI it fails instead.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatalf("missing dependency: %s", what)
	}
	t.Skipf("missing dependency: %s", what)
}

// Need calls Missing unless the programs are on the PATH.
func Need(t testing.TB, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil {
			Missing(t, program)
		}
	}
}

// MemoryDir returns the folder that scripts/in-memory has made, or else the usual one for temporary files.
func MemoryDir() string { return cmp.Or(os.Getenv("COUNTERSIGN_MEMORY_DIR"), os.TempDir()) }

// BuildFlags are those that the tests were built with, under which go has everything in its cache.
func BuildFlags() []string {
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return append([]string{"-race"}, strings.Fields(os.Getenv("COUNTERSIGN_RACE_FLAGS"))...) // see the Makefile
	}
	return nil
}

// Must fails the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Equal fails the test unless got is want.
func Equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %#v, want %#v", what, got, want)
	}
}

// Contains fails the test unless the text has each of the parts.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("want %q in:\n%s", part, text)
		}
	}
}

// Fails fails the test unless there is an error, and it has each of the parts.
func Fails(t testing.TB, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error; want one with %q", parts)
	}
	Contains(t, err.Error(), parts...)
}

// Eventually polls for a state that raises no event. A check that starts a program would keep a core busy, and slow
// what it waits for, so each pause is twice as long as the check before it.
func Eventually(t testing.TB, what string, reached func() bool) {
	t.Helper()
	const shortestPause, longestPause = 20 * time.Millisecond, 500 * time.Millisecond
	for deadline := time.Now().Add(Patience); ; {
		began := time.Now()
		if reached() {
			return
		}
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
		time.Sleep(min(max(2*time.Since(began), shortestPause), longestPause))
	}
}

// AtScale marks a test that needs a large input, or uses up a limit. make test runs it, and make test-fast does not.
func AtScale(t testing.TB) {
	t.Helper()
	if IsFast() {
		t.Skip("it needs a large input")
	}
}

// IsFast reports whether this is make test-fast. That does not use -short, with which property tests try fewer cases.
func IsFast() bool { return os.Getenv("COUNTERSIGN_FAST") != "" }

// Files maps paths to content. Content that starts with "#!" is executable, and "-> TARGET" is a link.
type Files map[string]string

// WriteTo writes the files under dir.
func (files Files) WriteTo(t testing.TB, dir string) {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(dir, name)
		Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		_ = os.Remove(path)
		switch target, isLink := strings.CutPrefix(content, "-> "); {
		case isLink:
			Must(t, os.Symlink(target, path))
		case strings.HasPrefix(content, "#!"):
			Must(t, os.WriteFile(path, []byte(content), 0o755))
		default:
			Must(t, os.WriteFile(path, []byte(content), 0o644))
		}
	}
}

// Read returns a file's content, or "" if there is no such file.
func Read(path ...string) string {
	content, _ := os.ReadFile(filepath.Join(path...))
	return string(content)
}

// Property tests take the same cases on every run. Pass -rapid.seed=0 for fresh ones.
func init() {
	_ = rapid.Check // linking rapid defines its flags
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.nofailfile", "true")
}
