package upgrade

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/digest"
)

const (
	unitDir     = "/etc/systemd/system"
	runningFile = "/proc/self/exe"
	guardSuffix = "-upgrade.service"
)

// Service is the agent as systemd runs it.
type Service struct {
	Unit    string `json:"unit"`
	Program string `json:"program"`
}

// Running returns the digest of this process's binary, whatever is now in its place.
var Running = sync.OnceValues(func() (digest.Digest, error) { return digest.CopyFile(io.Discard, runningFile) })

// OwnService returns this process's, and refuses unless a restart of that unit would bring this same binary back.
func OwnService(ctx context.Context) (Service, error) {
	s := Service{Unit: ownUnit()}
	if s.Unit == "" {
		return s, errors.New("the agent does not run as a systemd service, so nothing could start it again")
	}
	state, err := s.show(ctx)
	if err != nil {
		return s, err
	}
	if state["MainPID"] != strconv.Itoa(os.Getpid()) {
		return s, fmt.Errorf("the agent is not the main process of %s, so nothing could start it again", s.Unit)
	}
	if s.Program, err = os.Executable(); err != nil {
		return s, err
	}
	running, err := os.Stat(runningFile)
	if err != nil {
		return s, err
	}
	if inPlace, err := os.Stat(s.Program); err != nil || !os.SameFile(running, inPlace) {
		return s, fmt.Errorf("%s was replaced after the agent started, so it is no sure way back: restart %s first", s.Program, s.Unit)
	}
	return s, nil
}

func ownUnit() string {
	cgroups, _ := os.ReadFile("/proc/self/cgroup")
	return unitIn(string(cgroups))
}

// unitIn finds the service in a process's list of control groups, of either version.
func unitIn(cgroups string) string {
	for line := range strings.Lines(cgroups) {
		fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
		if len(fields) < 3 || (fields[1] != "" && fields[1] != "name=systemd") {
			continue
		}
		for _, name := range slices.Backward(strings.Split(fields[2], "/")) {
			if strings.HasSuffix(name, ".service") {
				return name
			}
		}
	}
	return ""
}

func (s Service) beside(ending string) string {
	return filepath.Join(filepath.Dir(s.Program), "."+filepath.Base(s.Program)+ending)
}

// NewFile is where the new binary waits.
func (s Service) NewFile() string   { return s.beside(".new") }
func (s Service) oldFile() string   { return s.beside(".old") }
func (s Service) guardFile() string { return s.beside(".guard") }

// GuardUnit is the name of the guard's unit.
func (s Service) GuardUnit() string {
	return strings.ReplaceAll(strings.TrimSuffix(s.Unit, ".service"), "@", "-") + guardSuffix
}

func (s Service) guardUnitFile() string { return filepath.Join(unitDir, s.GuardUnit()) }

// guardedService is the inverse of GuardUnit and guardFile, for a guard that has no trial to tell it.
func guardedService() (Service, error) {
	guard, err := os.Executable()
	unit, isGuard := strings.CutSuffix(ownUnit(), guardSuffix)
	if !isGuard {
		return Service{}, errors.New("only the agent starts this command, in a unit of its own")
	}
	name := strings.TrimSuffix(strings.TrimPrefix(filepath.Base(guard), "."), ".guard")
	return Service{Unit: unit + ".service", Program: filepath.Join(filepath.Dir(guard), name)}, err
}

func systemctl(ctx context.Context, args ...string) (string, error) {
	out, err := exec.CommandContext(ctx, "systemctl", args...).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("systemctl %s: %s", strings.Join(args, " "), strings.Join(strings.Fields(string(exit.Stderr)), " "))
	}
	return string(out), err
}

// unitState has some of a unit's properties.
type unitState map[string]string

func (s Service) show(ctx context.Context) (unitState, error) {
	out, err := systemctl(ctx, "show", "--property=MainPID,Job,ActiveState,SubState,NRestarts,ExecMainCode,ExecMainStatus", "--", s.Unit)
	state := unitState{}
	for line := range strings.Lines(out) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		state[key] = value
	}
	return state, err
}

// ending says how the process of a unit that was started has ended, or returns "" if it has not.
func (u unitState) ending() string {
	const exited, killed, dumped = "1", "2", "3" // the codes of waitid
	isDown := u["Job"] == "" && (u["ActiveState"] == "inactive" || u["ActiveState"] == "failed")
	if !isDown && !strings.HasPrefix(u["SubState"], "auto-restart") && u["NRestarts"] == "0" {
		return ""
	}
	status, _ := strconv.Atoi(u["ExecMainStatus"])
	switch u["ExecMainCode"] {
	case exited:
		return fmt.Sprintf("exited with status %d", status)
	case killed, dumped:
		return fmt.Sprintf("died of a signal (%s)", syscall.Signal(status))
	}
	return "did not stay up"
}

// stop lets the agent end what it has in hand.
func (s Service) stop(ctx context.Context) error {
	_, err := systemctl(ctx, "stop", "--", s.Unit)
	return err
}

// kill spares what the agent's tasks have left running in its unit, which may be an app.
func (s Service) kill(ctx context.Context) error {
	_, _ = systemctl(ctx, "stop", "--no-block", "--", s.Unit)
	state, err := s.show(ctx)
	if err != nil {
		return err
	}
	pid, _ := strconv.Atoi(state["MainPID"])
	if pid > 0 {
		_, _ = systemctl(ctx, "kill", "--kill-who=main", "--signal=KILL", "--", s.Unit) // it may have ended since
	}
	// A unit that a package has removed or spoilt cannot be stopped, and need not be.
	if err := s.stop(ctx); err != nil && pid > 0 {
		return err
	}
	return nil
}

// start does not wait, since the agent may hang.
func (s Service) start(ctx context.Context) error {
	_, _ = systemctl(ctx, "reset-failed", "--", s.Unit) // or the starts of a broken agent would count against the old one
	_, err := systemctl(ctx, "start", "--no-block", "--", s.Unit)
	return err
}

// printedSince returns what the unit's processes have printed, and systemd's errors in starting them.
// Its warnings are left out: they reach the journal by another socket, so they may come last and pass for last words.
// It is empty on a host with no journal.
func (s Service) printedSince(ctx context.Context, since time.Time) string {
	ctx, cancel := context.WithTimeout(ctx, 20*time.Second)
	defer cancel()
	_ = exec.CommandContext(ctx, "journalctl", "--sync").Run()
	unit := "_SYSTEMD_UNIT=" + s.Unit
	out, _ := exec.CommandContext(ctx, "journalctl", "--quiet", "--output=cat", "--lines=2000",
		fmt.Sprintf("--since=@%d.%06d", since.Unix(), since.Nanosecond()/1000),
		unit, "_TRANSPORT=stdout", "+", unit, "PRIORITY=3").Output()
	return string(out)
}
