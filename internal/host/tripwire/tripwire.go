// Package tripwire ends a program before a file that it might run is edited.
//
// Comparing files and then starting a program leaves a gap, which lasts for as long as the program may still open one.
// A wire is set before the files are compared, and closes that gap in two ways. It takes a lease on each file, so the
// kernel keeps whoever opens one for writing waiting until the program is dead. And it watches their folders, since a
// lease does not see another file being moved into the place.
//
// Running the program in a private copy of the files would close the gap too, but a health check would then give wrong
// answers about sockets, mounts and free space.
package tripwire

import (
	"context"
	"errors"
	"sync"
)

// TrippedError says that a file was opened for writing, written or replaced. It may turn out to be unchanged.
type TrippedError struct {
	Path string
}

func (e TrippedError) Error() string {
	return e.Path + " was opened for writing, or replaced, in the middle of the check"
}

// Wire guards a list of files. Once it has tripped, it stays so.
type Wire struct {
	// state ends with a TrippedError, or when the wire is removed.
	state context.Context
	end   context.CancelCauseFunc
	// running is locked for as long as a program may be alive.
	running sync.Mutex
	removed chan struct{}
	folders *folderWatch
}

// Set guards the files, whose folders must be named without links. The caller must Remove the wire.
func Set(paths []string) *Wire {
	w := &Wire{removed: make(chan struct{})}
	w.state, w.end = context.WithCancelCause(context.Background())
	w.folders = watchFolders(paths, w.trip)
	leases := takeLeases(paths)
	go func() {
		defer close(w.removed)
		defer w.folders.close()
		w.awaitWriter(leases)
		w.running.Lock()
		defer w.running.Unlock()
		leases.release()
	}()
	return w
}

func (w *Wire) trip(file string) { w.end(TrippedError{Path: file}) }

// awaitWriter returns once the wire has tripped or is removed.
func (w *Wire) awaitWriter(leases *leases) {
	for {
		select {
		case <-w.state.Done():
			return
		case <-leases.signals:
		}
		if file := leases.firstContested(); file != "" {
			w.trip(file)
		}
	}
}

// Run does work, unless the wire has tripped. When it trips, the context ends and Run returns a TrippedError.
// Work must then kill its programs and wait for them, as whoever edits the file waits for work.
func (w *Wire) Run(ctx context.Context, work func(context.Context) error) error {
	w.running.Lock()
	defer w.running.Unlock()
	w.folders.catchUp()
	if err := context.Cause(w.state); err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(w.state, cancel)()
	err := work(ctx)
	w.folders.catchUp()
	if tripped := context.Cause(w.state); tripped != nil {
		return tripped
	}
	return err
}

// Tripped returns the file that has tripped the wire, or "".
func (w *Wire) Tripped() string {
	tripped, _ := errors.AsType[TrippedError](context.Cause(w.state))
	return tripped.Path
}

// Remove lets go of the files.
func (w *Wire) Remove() {
	w.end(nil)
	<-w.removed
}
