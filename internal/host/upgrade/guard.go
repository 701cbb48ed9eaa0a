package upgrade

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/disk"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/base/wake"
)

const maxLastWords, maxLine = 20, 500

// Packages is the host's package manager.
type Packages interface {
	// Install returns what the package manager printed.
	Install(ctx context.Context, p Package, file string) (string, error)
	// Listed returns the version that is installed under the package's name, or "".
	Listed(ctx context.Context, p Package) string
}

type guard struct {
	*Trial
	packages Packages
	log      *slog.Logger
	// printed returns the output of whatever is being tried.
	printed func() string
}

// Guard sees the trial in a folder to its end. If it fails or ctx ends, systemd starts it again, at the latest at the
// next boot. It then undoes the trial, since the new agent may be what took the host down.
func Guard(ctx context.Context, d Dir, packages Packages, log *slog.Logger) error {
	guarded, err := guardedService()
	if err != nil {
		return err
	}
	t, err := d.Latest()
	if err != nil {
		return err
	}
	if t == nil {
		return guarded.retireGuard(ctx)
	}
	g := &guard{Trial: t, packages: packages, log: log, printed: func() string { return "" }}
	if err := g.decide(ctx); err != nil {
		return err
	}
	if err := g.start(ctx); err != nil {
		return err
	}
	return errors.Join(os.RemoveAll(string(g.saved())), os.RemoveAll(g.packageFile()), os.RemoveAll(g.reserveFile()), g.retireGuard(ctx))
}

func (g *guard) decide(ctx context.Context) error {
	if phase := g.Phase(); phase == Kept || phase == Undone {
		return nil
	}
	cause := errors.New("the host or the guard of the upgrade restarted before the new agent had proved itself")
	if g.move(prepared, changing) == nil {
		cause = g.try(ctx)
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if cause != nil {
		g.log.ErrorContext(ctx, "putting the old agent back", "cause", cause)
		return g.undo(ctx, cause)
	}
	g.log.InfoContext(ctx, "the new agent stays")
	return nil
}

// try tries a package's binary before the package manager hears of it. So an agent that is broken never gets listed.
func (g *guard) try(ctx context.Context) error {
	if err := g.stop(ctx); err != nil {
		return err
	}
	if err := g.saved().take(g.files()); err != nil {
		return fmt.Errorf("cannot save the agent's records: %w", err)
	}
	if err := g.putInPlace(g.NewFile()); err != nil {
		return err
	}
	if err := g.awaitPass(ctx); err != nil {
		return err
	}
	if g.Package == nil {
		return g.move(passed, Kept)
	}
	if err := g.install(ctx); err != nil {
		return err
	}
	// The package may have brought another unit, or other settings.
	if err := g.awaitPass(ctx); err != nil {
		return fmt.Errorf("once its package was installed, %w", err)
	}
	return g.move(passed, Kept)
}

func (g *guard) putInPlace(binary string) error {
	if err := os.Rename(binary, g.Program); err != nil {
		return err
	}
	return disk.SyncDir(filepath.Dir(g.Program))
}

func (g *guard) install(ctx context.Context) error {
	if err := g.move(passed, changing); err != nil {
		return err
	}
	limited, cancel := context.WithTimeoutCause(ctx, g.Timeout, errors.New("it took more than "+text.Duration(g.Timeout)))
	defer cancel()
	if said, err := g.packages.Install(limited, *g.Package, g.packageFile()); err != nil {
		g.printed = func() string { return said }
		return fmt.Errorf("its package could not be installed: %w", err)
	}
	return g.kill(ctx)
}

// awaitPass starts the agent, which is stopped, and returns nil once that has passed.
func (g *guard) awaitPass(ctx context.Context) error {
	if err := g.objection(); err != nil {
		return err
	}
	began := time.Now()
	g.printed = func() string { return g.printedSince(ctx, began) }
	if err := g.move(changing, Trying); err != nil {
		return err
	}
	g.log.InfoContext(ctx, "trying the new agent")
	if err := g.start(ctx); err != nil {
		return err
	}
	for wake.Wait(ctx, nil, Poll) {
		state, err := g.show(ctx)
		switch objection := g.objection(); {
		case objection != nil:
			return objection
		case err == nil && state.ending() != "":
			return errors.New("the new agent " + state.ending())
		case g.Phase() == passed:
			return nil
		case time.Since(began) > g.Timeout+g.Settle:
			return errors.New("the new agent did not link and take up the run within " + text.Duration(g.Timeout))
		}
	}
	return context.Cause(ctx)
}

// undo can be repeated, and needs no room on any disk.
func (g *guard) undo(ctx context.Context, cause error) error {
	if err := g.force(undoing); err != nil {
		return err
	}
	if err := g.kill(ctx); err != nil {
		return err
	}
	if exists(g.oldFile()) {
		if err := g.putInPlace(g.oldFile()); err != nil {
			return err
		}
	}
	_ = os.Remove(g.reserveFile()) // an earlier try may have
	verdict, err := disk.ReadJSON[Verdict](g.verdictFile())
	if err != nil {
		verdict = Verdict{Cause: cause.Error(), LastWords: lastWords(g.printed())}
	}
	verdict.Left = g.restore(ctx)
	if err := disk.WriteJSON(g.verdictFile(), verdict); err != nil {
		g.log.ErrorContext(ctx, "cannot note why", "error", err, "left", verdict.Left)
	}
	if _, err := systemctl(ctx, "daemon-reload"); err != nil {
		g.log.ErrorContext(ctx, "cannot reload the old agent's unit", "error", err)
	}
	return g.force(Undone)
}

// restore returns what is not as it was.
func (g *guard) restore(ctx context.Context) (left []string) {
	for _, err := range g.saved().restore(g.files()) {
		left = append(left, err.Error())
	}
	if g.Package == nil {
		return left
	}
	if listed := g.packages.Listed(ctx, *g.Package); listed != g.Listed {
		left = append(left, fmt.Sprintf("%s no longer lists the %s that runs, until a package is installed again", g.Package.Manager, g.Package.Name))
	}
	return left
}

// lastWords picks the lines that tell most. A Go program that crashes says why first, and then prints its stacks.
func lastWords(printed string) (lines []string) {
	for line := range strings.Lines(printed) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, text.Storable(line, maxLine))
		}
	}
	if crash := slices.IndexFunc(lines, isCrash); crash >= 0 {
		return lines[crash:min(len(lines), crash+maxLastWords)]
	}
	return lines[max(0, len(lines)-maxLastWords):]
}

func isCrash(line string) bool {
	return strings.HasPrefix(line, "panic: ") || strings.HasPrefix(line, "fatal error: ")
}

// Headline returns the one line of the last words that tells most, or "".
func (v Verdict) Headline() string {
	for _, line := range slices.Backward(v.LastWords) {
		// A hint follows an error of ours.
		if isCrash(line) || strings.HasPrefix(line, "error: ") {
			return line
		}
	}
	if len(v.LastWords) == 0 {
		return ""
	}
	return v.LastWords[len(v.LastWords)-1]
}
