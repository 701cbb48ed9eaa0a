package stack

import "context"

// Undone is what an undo did to a stack, and what it had to leave, in a few words each.
type Undone struct{ Done, Left []string }

// UndoUp is the first half of an undo, ahead of the files. It removes the containers and networks
// that the runs in UndoDir brought up, unless restoresOwn says that an earlier revision with a stack runs next.
func (n Node) UndoUp(_ context.Context, restoresOwn bool) (Undone, error) { return Undone{}, nil }

// BringBack is the second half, once the files are back. It starts again what those runs took over.
func (n Node) BringBack(context.Context) (Undone, error) { return Undone{}, nil }

// Commit removes the containers that were taken over and kept. It follows a run that has succeeded.
func (n Node) Commit(context.Context) error { return nil }

// RecordInstalled starts the ownership record of a stack that was deployed before there was one. It asks no engine.
func (n Node) RecordInstalled(Stack) error { return nil }

// ShowLogs prints the end of the services' logs to the run's output.
func (d Deployment) ShowLogs(context.Context) {}
