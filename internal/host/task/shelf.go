package task

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/disk"
	"github.com/countersign-deploy/countersign/internal/model/plan"
)

// keptPlans is how many saved plans of one project a node keeps.
const keptPlans = 10

// shelf is a project's folder of saved plans, which only the agent can read. Each is the whole workspace that
// it was made in, with its modules and its lock file, and beside that what the node said of it.
type shelf string

func shelfOf(h *Host) shelf { return shelf(filepath.Join(h.Site.WorkDir, "tofu")) }

// workDir is the same for planning and applying, since a plan may contain absolute paths.
func (s shelf) workDir() string { return filepath.Join(string(s), "work") }

func (s shelf) dirOf(p plan.SavedPlan) string {
	return filepath.Join(string(s), "plan-"+p.Digest.Hex())
}

// keep puts the workspace away as the plan's.
func (s shelf) keep(p plan.SavedPlan) error {
	dir := s.dirOf(p)
	if err := errors.Join(os.RemoveAll(dir), os.Rename(s.workDir(), dir), syncFileSystem(dir)); err != nil {
		return err
	}
	if err := disk.WriteJSON(dir+".json", p); err != nil {
		return err
	}
	records, _ := filepath.Glob(filepath.Join(string(s), "plan-*.json"))
	slices.SortFunc(records, func(a, b string) int { return modified(b).Compare(modified(a)) })
	for _, old := range records[min(len(records), keptPlans):] {
		_ = errors.Join(os.RemoveAll(strings.TrimSuffix(old, ".json")), os.Remove(old)) // the next one tries again
	}
	return nil
}

func modified(file string) time.Time {
	if info, err := os.Stat(file); err == nil {
		return info.ModTime()
	}
	return time.Time{}
}

// verify checks the plan file against the approved digest, and the approved words against those that the node gave.
func (s shelf) verify(approved plan.SavedPlan) error {
	const again = "plan again"
	if _, err := digest.Parse(string(approved.Digest)); err != nil {
		return err
	}
	dir := s.dirOf(approved)
	said, recordErr := disk.ReadJSON[plan.SavedPlan](dir + ".json")
	content, fileErr := readWithin(dir, filepath.Join(dir, planFileName))
	switch err := errors.Join(recordErr, fileErr); {
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("the saved plan %s is no longer on this node: applying it was cut short, or %d later ones were saved; %s", approved.Digest.Short(), keptPlans, again)
	case err != nil:
		return err
	case digest.Of(content) != approved.Digest:
		return fmt.Errorf("the saved plan's file has changed since it was made, and was not applied; %s", again)
	case !reflect.DeepEqual(said, approved):
		return fmt.Errorf("the approvers were not shown what this node said of the saved plan, so it was not applied; %s", again)
	}
	return nil
}

// takeOut makes the plan's workspace the one in use.
func (s shelf) takeOut(p plan.SavedPlan) error {
	if err := os.RemoveAll(s.workDir()); err != nil {
		return err
	}
	return os.Rename(s.dirOf(p), s.workDir())
}

// markApplied leaves only a mark of a plan that has been taken out, so that a retry can go on to the tasks after it.
func (s shelf) markApplied(p plan.SavedPlan) error {
	return errors.Join(os.RemoveAll(s.workDir()), disk.WriteFile(s.dirOf(p), nil, 0o600))
}

// wasApplied looks for that mark: a file in the place of the plan's folder.
func (s shelf) wasApplied(p plan.SavedPlan) bool {
	if _, err := digest.Parse(string(p.Digest)); err != nil {
		return false
	}
	info, err := os.Lstat(s.dirOf(p))
	return err == nil && info.Mode().IsRegular()
}

// rescueState moves what the engine could not write to its backend to where nothing deletes it. It returns "" if there is none.
func (s shelf) rescueState(moduleDir string) string {
	content, err := readWithin(s.workDir(), filepath.Join(moduleDir, "errored.tfstate"))
	file := filepath.Join(string(s), "errored-"+digest.Of(content).Hex()[:12]+".tfstate")
	if err != nil || disk.WriteFile(file, content, 0o600) != nil {
		return ""
	}
	return file
}
