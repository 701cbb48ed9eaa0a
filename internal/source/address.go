package source

import (
	"io/fs"
	"net/url"
	"path"
	"path/filepath"
	"strings"

	"github.com/countersign-deploy/countersign/internal/fault"
	"github.com/countersign-deploy/countersign/internal/text"
)

const maxAddress = 1000

// localPath returns the folder that a repository address names, if it names one.
func localPath(address string) (string, bool) {
	folder := strings.TrimPrefix(address, "file://")
	return folder, filepath.IsAbs(folder)
}

// CheckRepository refuses an address that Fetch would not use. Its errors never repeat a password.
func (g Git) CheckRepository(address string) error {
	if len(address) > maxAddress || text.Line(address) != address {
		return fault.New(fault.InvalidArgument, "the repository's address is too long, or has control characters")
	}
	if _, local := localPath(address); local {
		if g.AllowLocal {
			return nil
		}
		return fault.New(fault.InvalidArgument, "this server does not read repositories from its own disk").
			WithHint("Give an https URL, or start deployd with --allow-local-repos.")
	}
	u, err := url.Parse(address)
	switch {
	case err != nil || u.Host == "" || (u.Scheme != "https" && u.Scheme != "http"):
		return fault.New(fault.InvalidArgument, "the repository must be an https or http URL")
	case u.User != nil || u.RawQuery != "":
		return fault.New(fault.InvalidArgument, "the repository's URL must hold no credentials, because it goes into revisions and receipts")
	}
	return nil
}

// CleanDir returns an app's folder in the one form that goes into a revision.
func CleanDir(dir string) (string, error) {
	clean := path.Clean(dir)
	if !fs.ValidPath(clean) || len(clean) > maxAddress {
		return "", fault.New(fault.InvalidArgument, "the path %.200q must be a folder inside the repository, such as apps/shop", dir)
	}
	return clean, nil
}

// CheckRef refuses text that cannot name a commit.
func CheckRef(ref string) error {
	if len(ref) > 255 || text.Line(ref) != ref || strings.Contains(ref, " ") {
		return fault.New(fault.InvalidArgument, "%.80q cannot name a branch, tag or commit", ref)
	}
	return nil
}
