package cli

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/base/wake"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// maxLogLine is when a line is printed without waiting for its end.
const maxLogLine = 64 << 10

func (a *app) logsCommand() *cobra.Command {
	var f logsFlags
	var rolloutID int64
	cmd := &cobra.Command{
		Use:   "logs ID|PROJECT",
		Short: "Show what the tasks of a proposal or a train printed or, with --app, what a running app prints",
		Example: `  deployctl logs p-4k7mzq2xwd -f --node web-1
  deployctl logs shop --app --service web --since 10m`,
		Args:    cobra.ExactArgs(1),
		PreRunE: f.check,
		RunE: a.online(func(ctx context.Context, args []string) error {
			if f.app {
				return a.appLogs(ctx, args[0], f)
			}
			req := &deployv1.StreamLogsRequest{Id: args[0], Follow: f.follow, RolloutId: rolloutID}
			if len(f.nodes) > 0 {
				req.Node = f.nodes[0]
			}
			if id.IsTrain(req.GetId()) && rolloutID == 0 {
				return a.trainLogs(ctx, req)
			}
			return suggestApp(a.logs(ctx, req), args[0])
		}),
	}
	f.add(cmd)
	cmd.Flags().Int64Var(&rolloutID, "rollout", 0, "only the proposal's rollout with this `ID`, from deployctl history -o json")
	cmd.MarkFlagsMutuallyExclusive("app", "rollout")
	return cmd
}

func (a *app) logs(ctx context.Context, req *deployv1.StreamLogsRequest) error {
	view := a.newLogView("", new(sync.Mutex))
	err := view.print(ctx, req)
	if err == nil && len(view.read) == 0 {
		a.noteNoOutput(req.GetId())
	}
	return err
}

func (a *app) noteNoOutput(which string) {
	if a.format == formatText {
		a.progress.linef("No node has printed anything for %s.", which)
	}
}

// logView puts lines together first, so that nodes do not interleave within one.
type logView struct {
	*app
	// project is set for a member of a train. The members share one lock, since they may print side by side.
	project    string
	printing   *sync.Mutex
	unfinished map[string]string
	// read is how much of each run's output has come, which a second stream repeats.
	read map[string]int64
}

func (a *app) newLogView(project string, printing *sync.Mutex) logView {
	return logView{app: a, project: project, printing: printing, unfinished: map[string]string{}, read: map[string]int64{}}
}

// print outlasts a restart of the server if it follows.
func (v logView) print(ctx context.Context, req *deployv1.StreamLogsRequest) error {
	err := v.stream(ctx, req)
	follows := func() bool { return req.GetFollow() && (len(v.read) > 0 || v.project != "") }
	for lastAnswer := v.proc.Now(); follows() && err != nil && fault.From(err).Cause.ExitCode() == 1; {
		if v.proc.Now().Sub(lastAnswer) > outagePatience || !wake.Wait(ctx, nil, time.Second) {
			break
		}
		if _, err = v.api.Access.WhoAmI(ctx, new(deployv1.WhoAmIRequest)); err == nil {
			err, lastAnswer = v.stream(ctx, req), v.proc.Now()
		}
	}
	for _, node := range text.Keys(v.unfinished) {
		if v.unfinished[node] != "" {
			v.logLine(node, v.unfinished[node])
		}
	}
	clear(v.unfinished)
	return err
}

func (v logView) stream(ctx context.Context, req *deployv1.StreamLogsRequest) error {
	stream, err := v.api.Proposals.StreamLogs(ctx, req)
	if err != nil {
		return v.api.Explain(err)
	}
	defer stream.Close()
	for stream.Receive() {
		piece := stream.Msg()
		node, run, size := labelOf(piece), piece.GetRunId(), int64(len(piece.GetData()))
		buffered := v.unfinished[node] + string(piece.GetData()[min(max(v.read[run]-piece.GetOffset(), 0), size):])
		v.unfinished[node], v.read[run] = "", max(v.read[run], piece.GetOffset()+size)
		for line := range strings.Lines(buffered) {
			if !strings.HasSuffix(line, "\n") && len(line) < maxLogLine {
				v.unfinished[node] = line
			} else {
				v.logLine(node, line)
			}
		}
	}
	return v.api.Explain(stream.Err())
}

// labelOf is the node's name, with what sets the run apart from the dispatch's own.
func labelOf(piece *deployv1.StreamLogsResponse) string {
	switch {
	case piece.GetAction() == deployv1.Action_ACTION_BEFORE:
		return piece.GetNode() + " (before)"
	case piece.GetCause() != deployv1.Cause_CAUSE_DISPATCH:
		return piece.GetNode() + " (" + present.Cause(piece.GetCause()) + ")"
	}
	return piece.GetNode()
}

func (v logView) logLine(node, line string) {
	v.printing.Lock()
	defer v.printing.Unlock()
	line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
	if v.format != formatJSON {
		v.out.line(accent.of(strings.TrimSpace(v.project+" "+node)+" | "), normal.of(line))
		return
	}
	node, run, _ := strings.Cut(node, " ")
	object := map[string]string{"node": node, "during": strings.Trim(run, "()"), "line": line}
	if v.project != "" {
		object["project"] = v.project
	}
	_ = v.out.json(object, false)
}
