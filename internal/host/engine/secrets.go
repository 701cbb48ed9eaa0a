package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"strings"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/host/task"
	"github.com/countersign-deploy/countersign/internal/model/expr"
	"github.com/countersign-deploy/countersign/internal/model/facts"
	"github.com/countersign-deploy/countersign/internal/model/plan"
	"github.com/countersign-deploy/countersign/internal/model/secret"
)

const secretCommandTimeout = time.Minute

var errNoCode = errors.New("no command may run now")

// bind gives the steps their secrets. All are opened, so that all are masked; only one that a step needs must open.
func (r *Run) bind(ctx context.Context, tasks []plan.Task) error {
	sources, values, failures := r.Host.App.Plan.Secrets, map[string]string{}, map[string]error{}
	var past []secret.PastValue
	for _, name := range text.Keys(sources) {
		value, err := r.open(ctx, sources[name])
		if err == nil && strings.TrimSpace(string(value)) == "" {
			err = errors.New("it is empty")
		}
		if failures[name] = err; err == nil {
			values[name] = string(value)
			r.Host.Mask.Add(values[name])
			past = append(past, secret.PastValue{Name: name, Value: value})
		}
	}
	if err := r.remember(append(past, r.maskImports()...)); err != nil {
		return err
	}
	if err := r.maskHostFiles(); err != nil {
		return err
	}
	r.Host.App.Derived = r.Host.Mask.AddFound
	steps, err := r.Host.App.Bind(ctx, tasks, r.Host.Node, r.Host.Site.Root, values)
	if err != nil {
		return err
	}
	if steps, err = r.narrow(steps); err != nil {
		return err
	}
	for _, s := range steps {
		for _, name := range expr.SecretsAmong(s.Hides) {
			if s.Runs() && !errors.Is(failures[name], errNoCode) {
				return fmt.Errorf("nothing was changed: cannot read the secret %s from %s: %w", name, sources[name], failures[name])
			}
		}
	}
	r.steps = steps
	return nil
}

func (r *Run) open(ctx context.Context, source plan.Secret) ([]byte, error) {
	switch {
	case source.Age != "":
		f, _ := r.Host.App.Files.Lookup(source.Age)
		file, err := r.Host.App.Files.Read(f, secret.MaxFileSize)
		if err != nil {
			return nil, err
		}
		return secret.Decrypt(file, r.Identities)
	case source.File != "":
		return readSmall(source.File)
	case r.Host.Node.Facts.Has(facts.DryRun) || len(source.Command) == 0 || !r.mayRunPrograms():
		return nil, errNoCode
	}
	ctx, cancel := context.WithTimeoutCause(ctx, secretCommandTimeout, errors.New("it took more than "+text.Duration(secretCommandTimeout)))
	defer cancel()
	var value []byte
	capture := func(ctx context.Context, h task.Host) (err error) {
		h.Kill = ctx.Done()
		value, err = h.Capture(ctx, source.Command, secret.MaxSize)
		return err
	}
	err := r.withApproved(func() error { return r.untilEdited(ctx, r.hostFor(ReleaseStep), capture) })
	return value, err
}

func readSmall(path string) ([]byte, error) {
	// Opening a pipe would wait for good.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	content, err := io.ReadAll(io.LimitReader(f, secret.MaxSize+1))
	if len(content) > secret.MaxSize {
		return nil, fmt.Errorf("it is larger than %d MiB", secret.MaxSize>>20)
	}
	return content, err
}

// maskHostFiles hides the values in the env files that services take from the node, since that is where
// secrets are kept out of git. It is called before each step, as an earlier one may have written them.
func (r *Run) maskHostFiles() error {
	files := r.hostFiles()
	if reflect.DeepEqual(files, r.maskedFiles) {
		return nil
	}
	for _, file := range files {
		r.Host.Mask.AddEnvFile(string(file.Value))
	}
	r.maskedFiles = files
	return r.remember(files)
}

func (r *Run) hostFiles() (files []secret.PastValue) {
	s := r.Host.App.Plan.Runs()
	for i := 0; s != nil && i < len(s.Services); i++ {
		for _, path := range s.Services[i].HostFiles {
			// Compose reports a missing one.
			if content, _ := readSmall(path); len(content) > 0 {
				files = append(files, secret.PastValue{Name: path, Value: content, EnvFile: true})
			}
		}
	}
	return files
}
