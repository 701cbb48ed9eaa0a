package importer

import (
	"bytes"
	"os"
	"path"
	"regexp"
	"slices"

	"github.com/countersign-deploy/countersign/internal/app/compose"
	"github.com/countersign-deploy/countersign/internal/app/worktree"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/release"
)

// A mounted file is either a config, which is imported, or data, which the app writes and an import would put back as it was.
var (
	databaseName = regexp.MustCompile(`(?i)\.(db3?|sqlite3?|rdb|aof|mmdb|mdb|bolt)(-wal|-shm|-journal)?$`)
	// writtenName has the file in which Traefik keeps its certificates.
	writtenName = regexp.MustCompile(`(?i)\.(log|pid|lock|state|leases)$|^acme.*\.json$`)
	// keyStoreName is that of a config which is not text.
	keyStoreName = regexp.MustCompile(`(?i)\.(p12|pfx|jks|der|key|keytab|gpg)$`)
)

func hasDataName(name string, role compose.Role) bool {
	return databaseName.MatchString(name) || (role == compose.WritableMount && writtenName.MatchString(path.Base(name)))
}

// hasDataContent takes an empty writable file for one that was made only so that the app can fill it.
func hasDataContent(name string, content []byte, role compose.Role) bool {
	if bytes.HasPrefix(content, []byte("SQLite format 3\x00")) {
		return true
	}
	isBinary := bytes.IndexByte(text.Decode(content), 0) >= 0 && !keyStoreName.MatchString(name)
	return role == compose.WritableMount && (len(content) == 0 || isBinary)
}

// data lists what the working copy has at or below the stack's mounts, and a node would lack.
func (s *surveying) data() (names []string) {
	stack := s.app.Plan.Runs()
	for _, source := range slices.Concat(stack.Mounted(true), stack.Mounted(false)) {
		if s.copy.StandingOf(source) == worktree.Tracked {
			names = append(names, s.copy.OthersIn(source)...)
		} else {
			names = append(names, source)
		}
	}
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(names))), func(name string) bool {
		_, isInRelease := s.draft.Lookup(name)
		return isInRelease || s.files[name] != nil || !s.hasUnimported(name)
	})
}

// hasUnimported is false for an empty folder, and for one with only imported files.
func (s *surveying) hasUnimported(name string) bool {
	info, err := os.Stat(s.copy.OnDisk(name))
	if err != nil || !info.IsDir() {
		return err == nil && info.Mode().IsRegular()
	}
	entries, err := os.ReadDir(s.copy.OnDisk(name))
	return err != nil || slices.ContainsFunc(entries, func(e os.DirEntry) bool {
		below := path.Join(name, e.Name())
		hasImport := slices.ContainsFunc(text.Keys(s.files), func(file string) bool { return release.Within(file, []string{below}) })
		return !hasImport || (e.IsDir() && s.hasUnimported(below))
	})
}
