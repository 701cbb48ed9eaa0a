package console

import (
	"bytes"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/base/text"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// logTail is for each run, so that a rollback's output cannot push out that of the failure.
const logTail = 128 << 10

// runOutput is a run with the end of what it printed.
type runOutput struct {
	present.Run
	RolloutID int64
	IsCut     bool
	kept      []byte
}

func (o *runOutput) add(data []byte) {
	if o.kept = append(o.kept, data...); len(o.kept) > logTail {
		o.kept, o.IsCut = o.kept[len(o.kept)-logTail:], true
	}
}

// Text leaves out the colours that were meant for a terminal.
func (o *runOutput) Text() string {
	kept := o.kept
	if _, rest, _ := bytes.Cut(kept, []byte("\n")); o.IsCut && len(rest) > 0 {
		kept = rest
	}
	return text.Lines(ansi.Strip(strings.ReplaceAll(string(kept), "\r\n", "\n")))
}

// readOutputs fills in the output of the chosen node's runs, with one call for each rollout in which one has started.
func (c *console) readOutputs(v *visit, page rolloutPage) error {
	for _, part := range page.Parts {
		hasStarted := func(o *runOutput) bool { return o.RolloutID == part.GetId() && o.GetStartedAt() != nil }
		if !slices.ContainsFunc(page.Outputs, hasStarted) {
			continue
		}
		req := &deployv1.StreamLogsRequest{Id: page.GetId(), RolloutId: part.GetId(), Node: page.Node}
		if err := c.readOutput(v, req, page.Outputs); err != nil {
			return c.api.Explain(err)
		}
	}
	return nil
}

func (c *console) readOutput(v *visit, req *deployv1.StreamLogsRequest, outputs []*runOutput) error {
	stream, err := c.api.Proposals.StreamLogs(v.ctx, req)
	if err != nil {
		return err
	}
	defer stream.Close()
	for stream.Receive() {
		for _, o := range outputs {
			if piece := stream.Msg(); o.GetId() == piece.GetRunId() {
				o.add(piece.GetData())
			}
		}
	}
	return stream.Err()
}
