package engine

import "github.com/countersign-deploy/countersign/internal/task"

// Journal lets a run go on where an earlier process left it.
type Journal interface {
	// Progress returns the steps that have ended, and the key of one that has begun.
	Progress() (ended []task.Record, inHand string)
	Began(task.Record) error
	Ended(task.Record) error
	// Touching is told before the first change, and Touched reports whether it was.
	Touching() error
	Touched() bool
	// Installed is told once the release is in the app's folder.
	Installed() error
}

// NoJournal is for a run that begins anew each time.
type NoJournal struct{}

// Progress implements Journal.
func (NoJournal) Progress() ([]task.Record, string) { return nil, "" }

// Began implements Journal.
func (NoJournal) Began(task.Record) error { return nil }

// Ended implements Journal.
func (NoJournal) Ended(task.Record) error { return nil }

// Touching implements Journal.
func (NoJournal) Touching() error { return nil }

// Touched implements Journal.
func (NoJournal) Touched() bool { return false }

// Installed implements Journal.
func (NoJournal) Installed() error { return nil }
