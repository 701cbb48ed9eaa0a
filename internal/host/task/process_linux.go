package task

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func runGroup(ctx context.Context, kill <-chan struct{}, cmd group, as *account) error {
	// The kernel sends Pdeathsig when the parent thread ends, so keep that thread.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
	if as != nil {
		cmd.SysProcAttr.Credential = &syscall.Credential{Uid: uint32(as.uid), Gid: uint32(as.gid)}
		for _, group := range as.groups {
			cmd.SysProcAttr.Credential.Groups = append(cmd.SysProcAttr.Credential.Groups, uint32(group))
		}
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	all := -cmd.Process.Pid
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	select {
	case err := <-exited:
		if cmd.endsWithLeader {
			_ = syscall.Kill(all, syscall.SIGKILL)
		}
		return err
	case <-ctx.Done():
	}
	cmd.interrupt()
	select {
	case <-exited:
		// What sh put in the background ignores SIGINT.
		killSession(cmd.Process.Pid)
	case <-kill:
		killSession(cmd.Process.Pid)
		<-exited
	}
	// Even an exit status of 0 does not show that an interrupted command did its work.
	return context.Cause(ctx)
}

// killSession kills the leader's group, and then the groups that programs such as timeout have made beside it.
func killSession(leader int) {
	_ = syscall.Kill(-leader, syscall.SIGKILL)
	pids, _ := processes()
	for _, pid := range pids {
		if session, _ := unix.Getsid(pid); session != leader {
			continue
		}
		if group, err := syscall.Getpgid(pid); err == nil {
			_ = syscall.Kill(-group, syscall.SIGKILL)
		}
	}
}

func (g group) interrupt() {
	for _, pid := range g.toInterrupt() {
		_ = syscall.Kill(pid, syscall.SIGINT)
	}
}

// toInterrupt returns process ids, or the negative id of the whole group. It spares
// bubblewrap, which would end at once and take the program with it, before that could clean up.
func (g group) toInterrupt() []int {
	leader := g.Process.Pid
	if !g.sandboxed {
		if g.stopsItsChildren {
			return []int{leader}
		}
		return []int{-leader}
	}
	pids, _ := processes()
	members := slices.DeleteFunc(pids, func(pid int) bool {
		its, _ := syscall.Getpgid(pid)
		return its != leader || pid == leader
	})
	// One of them is the sandbox's own init. If that is all, the program has not started.
	if len(members) < 2 {
		return []int{-leader}
	}
	if i := slices.IndexFunc(members, isSandboxProgram); g.stopsItsChildren && i >= 0 {
		return members[i : i+1]
	}
	return members
}

// isSandboxProgram goes by the id that a process has inside its sandbox: init is 1, and starts the program next.
func isSandboxProgram(pid int) bool {
	status, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/status")
	_, ids, _ := bytes.Cut(status, []byte("\nNSpid:"))
	ids, _, _ = bytes.Cut(ids, []byte("\n"))
	return bytes.HasSuffix(ids, []byte("\t2"))
}

func processes() (pids []int, err error) {
	entries, err := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids, err
}

// KillMarked kills what a task left running when the agent died: every process
// that has the mark in its environment, and its group. Unlike a saved process
// id, a mark cannot have passed to another program.
func KillMarked(ctx context.Context, mark string) error {
	return killMatching(ctx, mark, bytes.Equal)
}

// KillMarkedWithPrefix is KillMarked for every mark that starts so.
func KillMarkedWithPrefix(ctx context.Context, prefix string) error {
	return killMatching(ctx, prefix, bytes.HasPrefix)
}

func killMatching(ctx context.Context, mark string, matches func(found, wanted []byte) bool) error {
	entry := []byte(markVariable + "=" + mark)
	for {
		pids, err := processes()
		if err != nil {
			return err
		}
		found := 0
		for _, pid := range pids {
			environ, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/environ")
			if !slices.ContainsFunc(bytes.Split(environ, []byte{0}), func(e []byte) bool { return matches(e, entry) }) {
				continue
			}
			found = pid
			if group, err := syscall.Getpgid(pid); err == nil && group > 1 && group != syscall.Getpgrp() {
				_ = syscall.Kill(-group, syscall.SIGKILL)
			}
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
		if found == 0 {
			return nil
		}
		// They are not our children, so there is no event to wait for.
		select {
		case <-ctx.Done():
			return fmt.Errorf("process %d is still there after SIGKILL", found)
		case <-time.After(10 * time.Millisecond):
		}
	}
}

// signalContained signals a container's program from the host, and reports whether it could. The id
// is the engine's, and may mean another process here, so that must be in the container's control group.
func signalContained(pid int, container string, sig signalName) bool {
	groups, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/cgroup")
	if leader, _ := syscall.Getpgid(pid); pid <= 1 || leader != pid || !bytes.Contains(groups, []byte(container)) {
		return false
	}
	if sig == interruptSignal {
		return syscall.Kill(-pid, syscall.SIGINT) == nil
	}
	defer killSession(pid)
	return syscall.Kill(-pid, syscall.SIGKILL) == nil
}
