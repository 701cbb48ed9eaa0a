package importer

import (
	"os"
	"path"
	"slices"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/envfile"
	"github.com/countersign-deploy/countersign/internal/model/imports"
)

// findUnread adds to Unread the env files in the app's folder that the stack does not name, and that set a variable
// which it reads as unset. Such a stack is likely started with --env-file.
func (s *surveying) findUnread() {
	for _, name := range s.copy.OthersIn(s.options.AppDir) {
		if path.Dir(name) != path.Clean(s.options.AppDir) || !strings.Contains(path.Base(name), "env") || s.Unread[name] != nil {
			continue
		}
		// No link is followed, since nobody has confirmed where it leads.
		if info, err := os.Lstat(s.copy.OnDisk(name)); err != nil || !info.Mode().IsRegular() || info.Size() > imports.MaxFileSize {
			continue
		}
		content, err := os.ReadFile(s.copy.OnDisk(name))
		if err != nil {
			continue // then the user's own Compose cannot read it either
		}
		for a := range envfile.Assignments(text.FromFile(content)) {
			if a.Written() != "" && slices.Contains(s.Unset, a.Key) && !slices.Contains(s.Unread[name], a.Key) {
				s.Unread[name] = append(s.Unread[name], a.Key)
			}
		}
	}
}
