package stack

import (
	"context"
	"slices"
	"strconv"
	"time"
)

const (
	logLines = 40
	// mostLogs is how many containers' logs a failed run shows.
	mostLogs = 10
)

// logHeading also has the last words of a failing health check, which are in no log.
const logHeading = `the last lines of the log of {{slice .Name 1}}` +
	`{{with index .State "Health"}}{{if eq .Status "unhealthy"}}{{$last := ""}}{{range .Log}}{{$last = .Output}}{{end}}` +
	` (its health check says {{json $last}}){{end}}{{end}}:`

// ShowLogs prints the end of the services' logs to the run's output: of those that are not well or, if all are, of all.
func (d Deployment) ShowLogs(ctx context.Context) {
	own, _, _ := d.containers(ctx, d.name()) // docker has said why it cannot
	started := filter(own, func(c container) bool { return !c.neverStarted() })
	shown := filter(started, func(c container) bool {
		service, _ := d.service(c.service())
		waiting, err := judge(c, service, 0, time.Now(), 0)
		return waiting != "" || err != nil
	})
	// A start-first update that failed has shown its new containers, and what is left is not at fault.
	isEarlier := func(c container) bool {
		service := d.Stack.Service(c.service())
		return service.StartFirst != nil && c.Config.Labels[versionLabel] != d.version(service)
	}
	if len(shown) == 0 && !slices.ContainsFunc(started, isEarlier) {
		shown = started
	}
	d.printLogs(ctx, shown)
}

func (d Deployment) printLogs(ctx context.Context, shown []container) {
	for _, c := range shown[:min(len(shown), mostLogs)] {
		_ = d.do(ctx, "docker", "inspect", "--format", logHeading, c.ID)
		_ = d.do(ctx, "docker", "logs", "--tail", strconv.Itoa(logLines), c.ID)
	}
}
