// Package applog says which lines of an app's logs a reader gets, and masks and bounds them. It does no I/O.
package applog

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
)

const (
	// MaxNodes is how many nodes one reading may ask.
	MaxNodes = 50
	// MaxTail is the most earlier lines of one container or unit.
	MaxTail     = 5000
	defaultTail = 100
	// MaxLine is the size at which a line is cut. It is also where Docker splits one.
	MaxLine = 16 << 10

	// A secret may begin just before the first line that is wanted. So this much more is read and masked, and not shown.
	leadInLines = 200
	leadInTime  = time.Minute
	leadInBytes = 32 << 10
)

// Query is what a reader asks of each node.
type Query struct {
	// Service is a Compose service or a unit, and empty for all.
	Service string    `json:"service,omitempty"`
	Since   time.Time `json:"since,omitzero"`
	// Tail is how many earlier lines are wanted of each container and unit, if the reader has said.
	Tail   *int `json:"tail,omitempty"`
	Follow bool `json:"follow,omitempty"`
}

var serviceName = regexp.MustCompile(`^[A-Za-z0-9_.][A-Za-z0-9:_.@\\-]{0,220}$`)

// Check refuses a query that no node could answer.
func (q Query) Check() error {
	switch {
	case q.Service != "" && !serviceName.MatchString(q.Service):
		return fault.New(fault.InvalidArgument, "%.80q is not the name of a Compose service or of a unit", q.Service)
	case q.Tail != nil && (*q.Tail < 0 || *q.Tail > MaxTail):
		return fault.New(fault.InvalidArgument, "the tail must be from 0 to %d lines, and not %d", MaxTail, *q.Tail)
	}
	return nil
}

// Wants reports whether the query is about a service or a unit. A unit's ".service" may be left out.
func (q Query) Wants(service string) bool {
	return q.Service == "" || service == q.Service || service == q.Service+".service"
}

func (q Query) tail() int {
	switch {
	case q.Tail != nil:
		return *q.Tail
	case q.Since.IsZero():
		return defaultTail
	}
	return MaxTail
}

// ToRead is how many of a log's last entries Earlier needs.
func (q Query) ToRead() int { return q.tail() + leadInLines }

// Earlier picks from the last lines of one log those that are wanted, and reports whether a limit has cost the reader
// any. overflowed says that some before these were dropped.
func (q Query) Earlier(lines []Line, overflowed bool) (wanted []Line, limited bool) {
	wanted = Since(lines, q.Since)
	if len(wanted) > q.tail() {
		return wanted[len(wanted)-q.tail():], q.Tail == nil && !q.Since.IsZero()
	}
	return wanted, overflowed && len(wanted) == len(lines) && len(wanted) < q.tail()
}

// Since returns the lines from a time on.
func Since(lines []Line, since time.Time) []Line {
	return slices.DeleteFunc(slices.Clone(lines), func(l Line) bool { return l.Time.Before(since) })
}

// Summary words a reading for its receipt.
func (q Query) Summary(nodes []string) string {
	what, span := "all services", []string{}
	if q.Service != "" {
		what = "service " + q.Service
	}
	if q.Tail != nil || q.Since.IsZero() {
		span = append(span, "the last "+text.Count(q.tail(), "line"))
	}
	if !q.Since.IsZero() {
		span = append(span, "since "+q.Since.UTC().Format(time.RFC3339))
	}
	if q.Follow {
		span = append(span, "and following")
	}
	return fmt.Sprintf("read the logs of %s on %s: %s", what, text.List(nodes), strings.Join(span, " "))
}
