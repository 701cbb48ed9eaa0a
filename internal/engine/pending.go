package engine

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"

	"github.com/countersign-deploy/countersign/internal/disk"
	"github.com/countersign-deploy/countersign/internal/task"
)

// pending is the restarts that are owed. It outlives runs, since the run that made a change may fail before the restart.
type pending struct {
	// file is empty in a dry run.
	file string
	// causes has, by the key of the step to restart, the keys of those that changed.
	causes map[string][]string
}

func loadPending(workDir string, dryRun bool) (pending, error) {
	file := filepath.Join(workDir, "restarts.json")
	causes, err := disk.ReadJSON[map[string][]string](file)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return pending{}, fmt.Errorf("cannot tell which restarts are owed: %w; restart the app by hand, then delete that file", err)
	}
	if dryRun {
		file = ""
	}
	return pending{file, causes}, nil
}

func (p *pending) snapshot() map[string][]string {
	causes := map[string][]string{}
	maps.Copy(causes, p.causes)
	return causes
}

func (p *pending) save(causes map[string][]string) error {
	if p.file != "" && !maps.EqualFunc(causes, p.causes, slices.Equal) {
		if err := disk.WriteJSON(p.file, causes); err != nil {
			return err
		}
	}
	p.causes = causes
	return nil
}

func (p *pending) add(keys []string, cause string) error {
	causes := p.snapshot()
	for _, key := range keys {
		if !slices.Contains(causes[key], cause) {
			causes[key] = append(slices.Clip(causes[key]), cause)
		}
	}
	return p.save(causes)
}

func (p *pending) settle(key string) error {
	causes := p.snapshot()
	delete(causes, key)
	return p.save(causes)
}

// keepOnly forgets what is owed to steps that have left the plan.
func (p *pending) keepOnly(steps []*task.Step) error {
	causes := p.snapshot()
	maps.DeleteFunc(causes, func(key string, _ []string) bool {
		return !slices.ContainsFunc(steps, func(s *task.Step) bool { return s.Key == key })
	})
	return p.save(causes)
}
