// Package logs reads and follows the logs of one app on a node, whatever keeps them.
package logs

import (
	"context"

	"github.com/countersign-deploy/countersign/internal/model/applog"
	"github.com/countersign-deploy/countersign/internal/model/secret"
)

// Source is the log of one container or unit.
type Source struct {
	// ID tells it from all others, and from its own successor.
	ID      string
	Service string
	Replica int
	// Live is set while it may print more. If it is not, State changes whenever it may have printed more.
	Live  bool
	State string
	// Read passes on entries, oldest first, and returns the cursor of the last.
	Read func(ctx context.Context, span Span, add func(applog.Entry)) (cursor string, err error)
}

// Span is a part of a log.
type Span struct {
	// After is a cursor. If it is empty, the span is the last entries.
	After string
	Last  int
	// Follow goes on with new entries, for as long as the source is live.
	Follow bool
}

// App is a project on this node.
type App interface {
	// Sources returns what the project has now. With an error, it still returns those that it could find.
	Sources(ctx context.Context) ([]Source, error)
	// Services names the services and units that the project has, or is meant to have.
	Services() []string
	// Permit adds to the mask all secrets that the app may have printed by now, or says why nothing may be shown.
	Permit(ctx context.Context, mask *secret.Mask) error
}
