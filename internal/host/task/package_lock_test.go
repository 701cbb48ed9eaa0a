package task

import (
	"errors"
	"io"
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

func TestOnlyALockThatAnotherHasIsWaitedFor(t *testing.T) {
	stopping := make(chan struct{})
	close(stopping)
	h, failed := &Host{Output: io.Discard, Stopping: stopping}, errors.New("exit status 100")
	for said, locked := range map[string]bool{
		"Reading package lists...\nE: Could not get lock /var/lib/apt/lists/lock. It is held by process 7 (apt-get)\n": true,
		"metadata already locked by 7\n": true,
		"RPM: error: can't create transaction lock on /var/lib/rpm/.rpm.lock (Resource temporarily unavailable)\n": true,
		"Transaction failed: Failed to obtain rpm transaction lock. Another transaction is in progress.\n":         true,
		"E: Could not open lock file /var/lib/apt/lists/lock - open (13: Permission denied)\n":                     false,
		"RPM: error: can't create transaction lock on /var/lib/rpm/.rpm.lock (Permission denied)\n":                false,
		"Waiting for cache lock: Could not get lock /var/lib/dpkg/lock\nE: Unable to locate package x\n":           false,
	} {
		try := func() (string, error) { return said, failed }
		_, err := h.whenUnlocked(t.Context(), lockPatience, try)
		if !locked {
			testkit.Equal(t, said, errors.Is(err, failed), true)
			continue
		}
		testkit.Equal(t, "the agent's stop ends the wait for "+said, errors.Is(err, ErrStopping), true)
		_, err = h.whenUnlocked(t.Context(), -1, try)
		testkit.Fails(t, err, "is still in use")
	}
}
