package importer

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/countersign-deploy/countersign/internal/app/compose"
	"github.com/countersign-deploy/countersign/internal/app/worktree"
	"github.com/countersign-deploy/countersign/internal/base/disk"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/imports"
	"github.com/countersign-deploy/countersign/internal/model/plan"
)

const (
	ignoreOrCommit = "If it has secrets, add it to .gitignore, and import it. Otherwise commit it."
	keepOnNode     = "Keep it on each node, and name it by its absolute path."
)

// find is compose.Survey's Find.
func (s *surveying) find(ctx context.Context, name string, role compose.Role) (content []byte, found bool, err error) {
	switch role {
	case compose.SeccompProfile:
		return nil, false, nil
	case compose.ComposeFile:
		_, err := os.Stat(s.copy.OnDisk(name))
		return nil, err == nil, nil
	case compose.UnreadEnvFile:
		return readIfRegular(s.copy.OnDisk(name))
	}
	file := s.files[name]
	if file == nil {
		if file, err = s.open(ctx, name, role); file == nil {
			return nil, false, err
		}
		s.files[name] = file
	}
	// Of several uses, the one that reads the most into the file counts.
	if format := role.Format(); format == plan.EnvFile || file.Format == plan.Opaque {
		file.Format = format
	}
	if !role.Format().IsEnv() {
		file.Owner = file.owner // only a container cares
	}
	if role.Format().IsEnv() && bytes.IndexByte(text.Decode(file.Content), 0) >= 0 {
		return nil, false, fault.New(fault.InvalidApp, "%s is used as an env file, and is not text", name)
	}
	return file.Content, true, nil
}

// list is compose.Survey's List. It follows no link to a folder below the one that is named.
func (s *surveying) list(folder string) (names []string, err error) {
	if !isFolder(s.copy.OnDisk(folder)) {
		return nil, nil
	}
	err = fs.WalkDir(os.DirFS(s.copy.OnDisk(folder)), ".", func(below string, entry fs.DirEntry, err error) error {
		switch name := path.Join(folder, below); {
		case err != nil:
			return cannotRead(name, err)
		case entry.IsDir() || isGitsOwn(name):
		case len(names) == imports.MaxFiles:
			return fault.New(fault.InvalidApp, "%s has more than %d files, which is the most that can be imported", folder, imports.MaxFiles).
				WithHint(keepOnNode)
		case s.copy.StandingOf(name) != worktree.Tracked:
			names = append(names, name)
		}
		return nil
	})
	return names, err
}

func isFolder(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.IsDir()
}

func readIfRegular(name string) (content []byte, found bool, err error) {
	if info, _ := os.Stat(name); info == nil || !info.Mode().IsRegular() {
		return nil, false, nil
	}
	if content, err = readAtMost(name, imports.MaxFileSize); err != nil {
		return nil, false, cannotRead(name, err)
	}
	return content, true, nil
}

// open returns nil for what is not there, and for data.
func (s *surveying) open(ctx context.Context, name string, role compose.Role) (*File, error) {
	isMount := role == compose.ReadOnlyMount || role == compose.WritableMount
	source, err := realPath(s.copy.OnDisk(name))
	var info fs.FileInfo
	if err == nil {
		info, err = os.Stat(source)
	}
	switch isLacking := errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR); {
	case isLacking && !isMount:
		return s.assume(ctx, name), nil
	case isLacking:
		return nil, nil
	case err != nil:
		return nil, cannotRead(name, err)
	case !info.Mode().IsRegular(), isMount && (hasDataName(name, role) || info.Size() > imports.MaxFileSize):
		return nil, nil
	case isGitsOwn(name) || isGitsOwn(filepath.ToSlash(source)):
		return nil, fault.New(fault.InvalidApp, "the stack uses %s, which is one of git's own files and is never imported", name)
	}
	content, err := readAtMost(source, imports.MaxFileSize+1)
	switch {
	case err != nil:
		return nil, cannotRead(name, err)
	case isMount && hasDataContent(name, content, role):
		return nil, nil
	case len(content) > imports.MaxFileSize:
		return nil, fault.New(fault.InvalidApp, "%s is larger than %d MiB, which is the most that can be imported", name, imports.MaxFileSize>>20).
			WithHint(keepOnNode)
	case s.copy.StandingOf(name) == worktree.Untracked && s.options.OnlyTracked:
		return nil, fault.New(fault.InvalidApp, "the stack uses %s, which git neither tracks nor ignores", name).WithHint(ignoreOrCommit)
	}
	return &File{
		File:   imports.File{Path: name, Format: plan.Opaque, Executable: info.Mode()&0o100 != 0, Content: content},
		Source: source, IsOutside: !isWithin(s.folder, source), owner: soleReader(info),
	}, nil
}

func isWithin(folder, name string) bool {
	way, err := filepath.Rel(folder, name)
	return err == nil && filepath.IsLocal(way)
}

func soleReader(info fs.FileInfo) *int {
	if uid, _ := disk.Owner(info); info.Mode().Perm()&0o077 == 0 && uid >= 0 {
		return &uid
	}
	return nil
}

// assume makes up a lacking file, if that was asked for and git would ignore it.
func (s *surveying) assume(ctx context.Context, name string) *File {
	if !s.options.AssumeImported || !s.copy.WouldIgnore(ctx, name) {
		return nil
	}
	file := &File{File: imports.File{Path: name, Format: plan.Opaque}, IsAssumed: true}
	for _, variable := range s.assumed {
		file.Content = append(file.Content, variable+"=assumed\n"...)
	}
	return file
}

func isGitsOwn(name string) bool {
	return slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool { return strings.EqualFold(part, ".git") })
}

func readAtMost(name string, limit int64) ([]byte, error) {
	f, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, limit))
}

func cannotRead(name string, err error) error {
	return fault.New(fault.InvalidApp, "the stack uses %s, which cannot be read: %v", name, err)
}
