package stack

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/countersign-deploy/countersign/internal/host/logs"
	"github.com/countersign-deploy/countersign/internal/model/applog"
)

// ContainerLogs finds and reads the logs of a project's containers.
type ContainerLogs struct {
	node Node
	// api is nil until there is a stack to ask about.
	api *engineAPI
}

// ContainerLogs returns what reads this project's containers, and no others. Close it after use.
func (n Node) ContainerLogs() *ContainerLogs { return &ContainerLogs{node: n} }

// Close hangs up.
func (l *ContainerLogs) Close() {
	if l.api != nil {
		l.api.close()
	}
}

// Sources returns the project's containers in the stacks of these names, whatever their state, if they have ever run.
func (l *ContainerLogs) Sources(ctx context.Context, stacks []string) (sources []logs.Source, err error) {
	for _, name := range stacks {
		if l.api == nil {
			l.api = new(l.node.openLastingAPI(ctx))
		}
		all, err := l.api.ownContainers(ctx, name, l.node.Project)
		if err != nil {
			return sources, fmt.Errorf("cannot list the containers: %w", err)
		}
		for _, service := range servicesOf(all) {
			for _, c := range slices.DeleteFunc(ofService(all, service), container.neverStarted) {
				sources = append(sources, l.source(c))
			}
		}
	}
	return sources, nil
}

func (l *ContainerLogs) source(c container) logs.Source {
	return logs.Source{
		ID: c.ID, Service: c.service(), Replica: c.number(),
		Live: c.State.Status == "running", State: c.State.Status + " " + c.State.StartedAt.String(),
		Read: func(ctx context.Context, span logs.Span, add func(applog.Entry)) (string, error) {
			return l.read(ctx, c, span, add)
		},
	}
}

// read has the time of the latest entry as its cursor, in nanoseconds.
func (l *ContainerLogs) read(ctx context.Context, c container, span logs.Span, add func(applog.Entry)) (cursor string, err error) {
	query := url.Values{
		"stdout": {"true"}, "stderr": {"true"}, "timestamps": {"true"},
		"tail": {strconv.Itoa(span.Last)}, "follow": {strconv.FormatBool(span.Follow)},
	}
	latest, _ := strconv.ParseInt(span.After, 10, 64)
	if latest > 0 {
		next := time.Unix(0, latest+1)
		query.Set("since", fmt.Sprintf("%d.%09d", next.Unix(), next.Nanosecond()))
	}
	answer, err := l.api.call(ctx, http.MethodGet, "/containers/"+c.ID+"/logs?"+query.Encode(), nil)
	if err == nil {
		defer answer.Close()
		err = readEntries(answer, c.Config.Tty, func(e applog.Entry) {
			latest = max(latest, e.Time.UnixNano())
			add(e)
		})
	}
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	} else if err != nil && l.isRemoved(ctx, c) {
		err = nil
	}
	return strconv.FormatInt(latest, 10), err
}

func (l *ContainerLogs) isRemoved(ctx context.Context, c container) bool {
	var now container
	err := l.api.get(ctx, "/containers/"+c.ID+"/json", &now)
	return errors.Is(err, errNotFound) || now.State.Status == "removing"
}
