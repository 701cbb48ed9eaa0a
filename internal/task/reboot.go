package task

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/countersign-deploy/countersign/internal/text"
)

const defaultRebootTimeout = 10 * time.Minute

// Reboot restarts the host if the system asks for that, or restart_on does. The run goes on after the boot.
type Reboot struct {
	Always  bool     `json:"always,omitempty" doc:"Reboots in every run."`
	Timeout Duration `json:"timeout,omitempty" doc:"How long the node may be away before its run is lost. The default is 10m."`
}

// Validate implements Spec.
func (*Reboot) Validate(*Validator) {}

// Summary implements Spec.
func (r *Reboot) Summary() string {
	if r.Always {
		return "always"
	}
	return "if needed"
}

func (r *Reboot) why(ctx context.Context, h *Host) (string, error) {
	switch flag, _ := lstat("/run/reboot-required"); {
	case len(h.Restart) > 0:
		return "reboot, after " + text.List(h.Restart), nil
	case r.Always || h.Rebooted || flag != nil:
		return "reboot", nil
	}
	_, code, err := h.ask(ctx, "needs-restarting", "-r")
	if code == 1 {
		return "reboot", nil
	} else if errors.Is(err, exec.ErrNotFound) {
		return "", nil
	}
	return "", err
}

// Check implements Spec.
func (r *Reboot) Check(ctx context.Context, h *Host) (string, error) {
	change, err := r.why(ctx, h)
	if change != "" && h.BeforeReboot == nil {
		h.Site.Note("a reboot is due, and is left to you")
		return "", nil
	}
	return change, err
}

// Apply implements Spec. It ends with ErrStopping as the host goes down, and succeeds when it is begun again after the boot.
func (r *Reboot) Apply(ctx context.Context, h *Host) error {
	if h.Rebooted {
		return nil
	}
	limit := r.Timeout.or(defaultRebootTimeout)
	if err := h.BeforeReboot(ctx, limit); err != nil {
		return err
	}
	// The shutdown may reach systemctl itself before it has returned.
	if code, _ := exitCode(h.do(ctx, "systemctl", "reboot")); code != 0 {
		return errors.New("systemctl refused to reboot")
	}
	return cmp.Or(h.pause(ctx, limit), errors.New("the host did not go down within "+text.Duration(limit)))
}

// Boot returns text that differs after each boot. A container shares the kernel's boot id, so the start of its init counts too.
func Boot() string {
	const startTime = 19 // of the fields that follow the program's name
	bootID, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	stat, _ := os.ReadFile("/proc/1/stat")
	boot := strings.TrimSpace(string(bootID)) + "/"
	if fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:])); len(fields) > startTime {
		boot += fields[startTime]
	}
	return boot
}
