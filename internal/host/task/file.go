package task

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/disk"
	"github.com/countersign-deploy/countersign/internal/host/stack"
)

// File writes a file atomically, or removes one.
type File struct {
	Path     string       `json:"path" required:"true" doc:"The file."`
	Content  *string      `json:"content,omitempty" doc:"Its text."`
	Source   *AppFile     `json:"source,omitempty" doc:"A file of the repository, copied byte for byte."`
	Template *AppTemplate `json:"template,omitempty" doc:"A file of the repository, with its expressions evaluated."`
	Absent   bool         `json:"absent,omitempty" doc:"Removes the file instead."`
	Attributes
	Validator *Run `json:"validate,omitempty" doc:"A command that must accept the new file, named $FILE, before it takes the old one's place."`
}

// Validate implements Spec.
func (f *File) Validate(v *Validator) {
	sources := count(f.Content != nil, f.Source != nil, f.Template != nil)
	v.refuse("absent", sources > 1 || (sources == 0 && !f.Absent), "give exactly one of content, source, template and absent")
	v.path("path", f.Path)
	v.refuse("", strings.HasSuffix(f.Path, "/"), "the path %q must end in the file's name", f.Path)
	if f.Validator != nil {
		v.run("validate", *f.Validator)
		v.refuse("validate", !strings.Contains(f.Validator.String(), "$FILE") && !strings.Contains(f.Validator.String(), "${FILE}"), "validate must name the new file as $FILE")
	}
}

// Summary implements Spec.
func (f *File) Summary() string {
	switch {
	case f.Absent:
		return "no " + f.Path
	case f.Source != nil:
		return f.Path + " from " + f.Source.Name
	case f.Template != nil:
		return f.Path + " from " + f.Template.Name
	}
	return f.Path
}

func (f *File) wanted(h *Host) wantedFile {
	var w wantedFile
	switch {
	case f.Source != nil:
		w = wantedFile{digest: f.Source.File.Digest, newMode: f.Source.File.Mode.Perm()}
		w.copyTo = func(to io.Writer) error { return h.copyFile(to, f.Source.File) }
	case f.Template != nil:
		w = wantedText(h, f.Template.Text)
	case f.Content != nil:
		w = wantedText(h, *f.Content)
	}
	w.path, w.attributes, w.validator = h.path(f.Path), f.Attributes, f.Validator
	return w
}

// Check implements Spec.
func (f *File) Check(ctx context.Context, h *Host) (string, error) {
	if !f.Absent {
		return f.wanted(h).check(ctx, h)
	}
	if info, err := existingFile(h, h.path(f.Path)); info == nil {
		return "", err
	}
	return "remove", nil
}

// Apply implements Spec.
func (f *File) Apply(ctx context.Context, h *Host) error {
	if f.Absent {
		return h.removeFile(h.path(f.Path))
	}
	return f.wanted(h).write(ctx, h)
}

func (f *File) claims(h *Host) []Claim {
	return []Claim{{Named: h.path(f.Path), Content: f.content(h), Deletes: f.Absent}}
}

func (f *File) content(h *Host) digest.Digest {
	if f.Absent {
		return ""
	}
	return f.wanted(h).digest
}

func (h *Host) removeFile(path string) error {
	if err := h.save(path); err != nil {
		return err
	}
	return os.Remove(path)
}

// wantedFile is one file as it should be.
type wantedFile struct {
	path       string
	attributes Attributes
	digest     digest.Digest
	copyTo     func(io.Writer) error
	// newMode is for a new file that is given no mode.
	newMode fs.FileMode
	// hasSecret keeps a file that is given no mode to its owner, whatever mode it has had.
	hasSecret bool
	validator *Run
}

func wantedText(h *Host, content string) wantedFile {
	w := wantedFile{digest: digest.Of([]byte(content)), newMode: 0o644, copyTo: func(to io.Writer) error {
		_, err := io.WriteString(to, content)
		return err
	}}
	w.hasSecret = h.hasSecret
	return w
}

// ofOthers are the bits of a mode that let in anyone but the owner. The group's are also the mask of an ACL.
const ofOthers fs.FileMode = 0o077

func (w wantedFile) isPrivate() bool { return w.hasSecret && w.attributes.Mode == nil }

// existingFile returns nil if there is none, and refuses a folder.
func existingFile(h *Host, path string) (fs.FileInfo, error) {
	if err := h.refusePlantedLinks(filepath.Dir(path)); err != nil {
		return nil, err
	}
	info, err := lstat(path)
	if err != nil {
		return nil, err
	}
	if info != nil && info.IsDir() {
		return nil, fmt.Errorf("%s is a folder", path)
	}
	return info, nil
}

func (w wantedFile) check(ctx context.Context, h *Host) (string, error) {
	info, err := existingFile(h, w.path)
	switch {
	case err != nil:
		return "", err
	case info == nil:
		return "create", nil
	case !info.Mode().IsRegular():
		return "replace what is not a regular file", nil
	}
	attrs, err := w.attributes.resolve(ctx, h)
	if err != nil {
		return "", err
	}
	have, err := digest.CopyFile(io.Discard, w.path)
	if err != nil {
		return "", err
	}
	differences := attrs.differences(info)
	if w.isPrivate() && info.Mode()&ofOthers != 0 {
		differences = append(differences, "mode, since it contains a secret")
	}
	if have != w.digest {
		differences = append([]string{"content"}, differences...)
	}
	return strings.Join(differences, ", "), nil
}

// replaces returns what is at the path, or nil, and the attributes of the file that is to take its place.
func (w wantedFile) replaces(ctx context.Context, h *Host) (old fs.FileInfo, attrs disk.Attributes, err error) {
	asked, err := w.attributes.resolve(ctx, h)
	if err != nil {
		return nil, attrs, err
	}
	old, _ = lstat(w.path)
	attrs, err = asked.over(os.OpenFile, w.path, old, w.newMode)
	if w.isPrivate() {
		attrs.Mode &^= ofOthers
	}
	return old, attrs, err
}

func (w wantedFile) write(ctx context.Context, h *Host) error {
	old, attrs, err := w.replaces(ctx, h)
	if err != nil {
		return untouched{err}
	}
	if drafted, err := h.Batch.publish(h.step, old, attrs); drafted {
		return err
	}
	if err := h.save(w.path); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(w.path), 0o755); err != nil {
		return untouched{err}
	}
	return disk.Replace(w.path, attrs.Mode, func(f *os.File) error {
		if err := w.fill(ctx, h, f, attrs); err != nil {
			return untouched{err}
		}
		return nil
	})
}

func (w wantedFile) fill(ctx context.Context, h *Host, f *os.File, attrs disk.Attributes) error {
	if err := w.copyTo(f); err != nil {
		return err
	}
	if err := attrs.Give(f); err != nil {
		return fmt.Errorf("write %s: %w", w.path, err)
	}
	if w.validator == nil {
		return nil
	}
	argv, env, err := w.validator.process(h.Mask)
	if err != nil {
		return err
	}
	for i := 0; i < len(argv) && w.validator.Script == ""; i++ {
		argv[i] = strings.NewReplacer("$FILE", f.Name(), "${FILE}", f.Name()).Replace(argv[i])
	}
	if err := h.run(ctx, stack.Process{Argv: argv, Dir: h.appDir(), Env: append(append(h.environment(), env...), "FILE="+f.Name())}); err != nil {
		return fmt.Errorf("validate refused the new %s: %w", w.path, err)
	}
	return nil
}
