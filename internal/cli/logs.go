package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/countersign-deploy/countersign/internal/present"
	"github.com/countersign-deploy/countersign/internal/text"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// maxLogLine is when a line is printed without waiting for its end.
const maxLogLine = 64 << 10

func (a *app) logsCommand() *cobra.Command {
	req := new(deployv1.StreamLogsRequest)
	cmd := &cobra.Command{
		Use:     "logs ID",
		Short:   "Show what a rollout's tasks printed",
		Example: "  deployctl logs p-4k7mzq2xwd -f --node web-1",
		Args:    cobra.ExactArgs(1),
		RunE: a.online(func(ctx context.Context, args []string) error {
			req.Id = args[0]
			return a.logs(ctx, req)
		}),
	}
	cmd.Flags().BoolVarP(&req.Follow, "follow", "f", false, "keep printing until the rollout ends")
	cmd.Flags().StringVar(&req.Node, "node", "", "only this node's output")
	return cmd
}

func (a *app) logs(ctx context.Context, req *deployv1.StreamLogsRequest) error {
	stream, err := a.api.Proposals.StreamLogs(ctx, req)
	if err != nil {
		return err
	}
	defer stream.Close()
	// Lines are put together first, so that nodes do not interleave within one.
	unfinished := map[string]string{}
	for stream.Receive() {
		node := labelOf(stream.Msg())
		buffered := unfinished[node] + string(stream.Msg().GetData())
		unfinished[node] = ""
		for line := range strings.Lines(buffered) {
			if !strings.HasSuffix(line, "\n") && len(line) < maxLogLine {
				unfinished[node] = line
			} else {
				a.logLine(node, line)
			}
		}
	}
	for _, node := range text.Keys(unfinished) {
		if unfinished[node] != "" {
			a.logLine(node, unfinished[node])
		}
	}
	if stream.Err() == nil && len(unfinished) == 0 && a.format == formatText {
		a.progress.linef("No node has printed anything for %s.", req.GetId())
	}
	return stream.Err()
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

func (a *app) logLine(node, line string) {
	line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r")
	if a.format == formatJSON {
		node, run, _ := strings.Cut(node, " ")
		_ = a.out.json(map[string]string{"node": node, "during": strings.Trim(run, "()"), "line": line}, false)
		return
	}
	a.out.line(accent.of(node+" | "), normal.of(line))
}
