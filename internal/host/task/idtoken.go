package task

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/disk"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/base/wake"
)

const maxAudience = 256

// IDToken is an OIDC token that says which run has it.
type IDToken struct {
	Value string
	// RenewAt is well before it expires.
	RenewAt time.Time
}

func (a Access) audiences() []string {
	return slices.Compact(slices.Sorted(maps.Values(a.IDTokenFiles)))
}

// Audiences returns those for which the step gets ID tokens.
func (s *Step) Audiences() []string { return s.access().audiences() }

// tokenDir is beside the app's folder, where a user that a task becomes can reach it.
func (h *Host) tokenDir() string { return h.Site.Root + ".tokens" }

// provideIDTokens writes a file for each variable, and keeps it fresh until discard deletes it.
func (h *Host) provideIDTokens(ctx context.Context, audiences map[string]string) (env []string, discard func(), err error) {
	if len(audiences) == 0 {
		return nil, func() {}, nil
	}
	if h.IDToken == nil {
		return nil, nil, errors.New("only a run from a server can get an ID token")
	}
	// A program that is being canceled may need a token to clean up with.
	renewing, stop := context.WithCancel(context.WithoutCancel(ctx))
	var renewers sync.WaitGroup
	discard = func() {
		stop()
		renewers.Wait()
		_ = h.asAgent(func() error { return os.RemoveAll(h.tokenDir()) })
	}
	for _, name := range text.Keys(audiences) {
		file := filepath.Join(h.tokenDir(), name)
		renewAt, err := h.writeIDToken(ctx, file, audiences[name])
		if err != nil {
			discard()
			return nil, nil, fmt.Errorf("cannot get an ID token for %s: %w", audiences[name], err)
		}
		env = append(env, name+"="+file)
		renewers.Go(func() {
			// If the server refuses, the run is over for it, and the token that is there runs out.
			for err == nil && wake.Wait(renewing, nil, time.Until(renewAt)) {
				renewAt, err = h.writeIDToken(renewing, file, audiences[name])
			}
		})
	}
	return env, discard, nil
}

func (h *Host) writeIDToken(ctx context.Context, file, audience string) (renewAt time.Time, err error) {
	token, err := h.IDToken(ctx, audience)
	if err != nil {
		return renewAt, err
	}
	h.Mask.Add(token.Value)
	return token.RenewAt, h.asAgent(func() error {
		if err := os.MkdirAll(filepath.Dir(file), 0o755); err != nil {
			return err
		}
		return disk.Replace(file, 0o400, func(f *os.File) error {
			_, err := f.WriteString(token.Value)
			if a := h.account; a != nil && err == nil {
				err = f.Chown(a.uid, a.gid)
			}
			return err
		})
	})
}
