package task

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/countersign-deploy/countersign/internal/base/disk"
	"github.com/countersign-deploy/countersign/internal/host/undo"
)

// maxBatch bounds the files that a batch has open, and the steps that a crash makes a run repeat.
const maxBatch = 32

// accountFiles say whom the names of owners and groups stand for. A batch looks names up once, and so ends at one of these.
var accountFiles = []string{"/etc/passwd", "/etc/group", "/etc/nsswitch.conf"}

// Batch is file steps that follow one another, and that wait for the disk together. Each would otherwise wait three
// times: for its line in the undo record, for its content, and for its folder.
//
// The order on the disk is the same as for one step alone, so a power cut at any moment is as safe:
//
//  1. NewBatch has the undo record keep every file that is to change, durably.
//  2. It writes the new files under temporary names, and syncs them all. No path has changed yet, and the record
//     knows where to sweep after a crash.
//  3. Each step has its turn as ever, with its own check, fence and owed restarts. It only renames its file.
//  4. Close syncs the folders. The engine journals none of the steps as ended before that, and begins no other step.
//
// The files are only written ahead. A step that does not find things as NewBatch did writes its file by itself, and
// whatever fails ahead fails again in its own step's turn.
type Batch struct {
	steps  []*Step
	drafts map[*Step]draft
	undo   *undo.Record
	// folders are those in which a draft has been published.
	folders []string
	// ids has the users and groups that have been looked up, by database and name.
	ids map[[2]string]int
}

// draft is a step's new file, with what it was made for.
type draft struct {
	*disk.Draft
	folder string
	old    fs.FileInfo
	attrs  disk.Attributes
}

// change is a step that is to write the file at a real path.
type change struct {
	step *Step
	path string
}

// JoinsBatch reports whether the step only writes one file, as the agent's own user, and runs none of the app's programs.
func (s *Step) JoinsBatch() bool {
	file, isFile := s.doer().(*File)
	return isFile && s.Runs() && s.Phase() == "" && s.Hides == nil && s.become == "" && !file.Absent && file.Validator == nil
}

// NewBatch makes a batch of the first of these steps, which is about to be applied, and of those that can join it.
// It returns nil if there is nothing to gain. h is the first step's host.
func NewBatch(ctx context.Context, steps []*Step, h Host) *Batch {
	if steps = joining(steps); len(steps) < 2 {
		return nil
	}
	b := &Batch{drafts: map[*Step]draft{}, undo: h.Undo, ids: map[[2]string]int{}}
	h.Batch = b
	changes := b.lookAhead(ctx, steps, h)
	if len(changes) < 2 {
		return nil
	}
	var paths []string
	for _, c := range changes {
		paths = append(paths, c.path)
	}
	if b.undo.Save(paths...) != nil {
		return nil
	}
	b.writeDrafts(ctx, changes, h)
	return b
}

// joining returns the steps up to the first that cannot join a batch, less those that do not run.
func joining(steps []*Step) (joined []*Step) {
	for _, s := range steps {
		if !s.Runs() {
			continue
		}
		if !s.JoinsBatch() || len(joined) == maxBatch {
			break
		}
		joined = append(joined, s)
	}
	return joined
}

// lookAhead takes in steps for as long as none depends on an earlier one, and returns the changes that they need.
func (b *Batch) lookAhead(ctx context.Context, steps []*Step, h Host) (changes []change) {
	dirs, taken := disk.RealPaths{}, map[string]bool{}
	for _, s := range steps {
		file, _ := s.doer().(*File)
		path := dirs.Of(h.path(file.Path))
		if _, err := os.Lstat(filepath.Dir(path)); err != nil || taken[path] {
			break
		}
		needed, err := s.Check(ctx, h)
		if err != nil {
			break
		}
		if b.steps, taken[path] = append(b.steps, s), true; needed == "" {
			continue
		}
		if changes = append(changes, change{s, path}); slices.Contains(accountFiles, path) {
			break
		}
	}
	return changes
}

func (b *Batch) writeDrafts(ctx context.Context, changes []change, h Host) {
	var written []*disk.Draft
	for _, c := range changes {
		if c.step.on(ctx, h, func(h *Host) error { return b.writeDraft(ctx, c, h) }) != nil {
			break
		}
		written = append(written, b.drafts[c.step].Draft)
	}
	if disk.SyncDrafts(written) != nil {
		b.discardDrafts()
	}
}

func (b *Batch) writeDraft(ctx context.Context, c change, h *Host) error {
	file, _ := c.step.doer().(*File)
	w := file.wanted(h)
	old, attrs, err := w.replaces(ctx, h)
	if err != nil {
		return err
	}
	written, err := disk.NewDraft(c.path, attrs.Mode, func(f *os.File) error { return w.fill(ctx, h, f, attrs) })
	if err != nil {
		return err
	}
	b.drafts[c.step] = draft{Draft: written, folder: filepath.Dir(c.path), old: old, attrs: attrs}
	return nil
}

// Has reports whether the step is in the batch. A nil Batch has none.
func (b *Batch) Has(s *Step) bool { return b != nil && slices.Contains(b.steps, s) }

// publish puts a step's draft in place. It reports false if there is none for this old file and these attributes.
func (b *Batch) publish(s *Step, old fs.FileInfo, attrs disk.Attributes) (bool, error) {
	if b == nil {
		return false, nil
	}
	d, drafted := b.drafts[s]
	if !drafted || !isSameFile(d.old, old) || !reflect.DeepEqual(d.attrs, attrs) {
		return false, nil
	}
	delete(b.drafts, s)
	if !slices.Contains(b.folders, d.folder) {
		b.folders = append(b.folders, d.folder)
	}
	return true, d.Publish()
}

// isSameFile is true if the undo record has kept what is there now. nil is for nothing there.
func isSameFile(then, now fs.FileInfo) bool {
	if then == nil || now == nil {
		return then == nil && now == nil
	}
	return os.SameFile(then, now) && then.Size() == now.Size() && then.ModTime().Equal(now.ModTime())
}

func (b *Batch) discardDrafts() {
	for _, d := range b.drafts {
		d.Discard()
	}
	clear(b.drafts)
}

// Close makes the changes durable, and deletes the drafts of the steps that have had no turn.
func (b *Batch) Close() error {
	b.discardDrafts()
	return errors.Join(disk.SyncDirs(b.folders...), b.undo.Seal())
}

// idOf is lookUp, once for the whole batch.
func (b *Batch) idOf(database, name string, lookUp func() (int, error)) (int, error) {
	if b == nil {
		return lookUp()
	}
	key := [2]string{database, name}
	if id, known := b.ids[key]; known {
		return id, nil
	}
	id, err := lookUp()
	if err == nil {
		b.ids[key] = id
	}
	return id, err
}
