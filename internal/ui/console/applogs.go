package console

import (
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/model/applog"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// What a page shows of a reading, at most. The oldest lines give way.
const (
	mostLogLines   = 1000
	mostLogBytes   = 512 << 10
	mostLogNotices = 2 * applog.MaxNodes
)

type logsPage struct {
	Head          projectHead
	IsOnCall      bool
	Node, Service picker
	// Reading is nil until the visitor has asked for one.
	Reading *logReading
}

// logReading is the end of what the nodes have sent.
type logReading struct {
	At             time.Time
	Nodes, Notices []string
	Lines          []logLine
	// Total counts the lines that have given way too, and MoreNotices the notices that found no room.
	Total, MoreNotices int
	bytes              int
}

type logLine struct{ Time, From, Text string }

// appLogs reads only for a POST, and is never live: each reading leaves a receipt in the visitor's name, which no link,
// prefetch or timer may do.
func (c *console) appLogs(v *visit) error {
	head, err := c.loadProjectHead(v)
	if err != nil {
		return err
	}
	project := head.GetProject()
	installed, err := c.api.Proposals.GetRunbooks(v.ctx, &deployv1.GetRunbooksRequest{Org: v.Org, Project: project.GetName()})
	if err != nil {
		return err
	}
	var nodes []string
	for _, i := range head.GetInstances() {
		if i.GetAbilities().GetLogs() {
			nodes = append(nodes, i.GetNode())
		}
	}
	page := logsPage{
		Head: head, IsOnCall: v.hasRole(policy.OnCallRole, project.GetOrg(), project.GetName()),
		Node: nodePicker(v.Param("node"), nodes, "All nodes"), Service: servicePicker(v, installed.GetServices()),
	}
	if len(nodes) > applog.MaxNodes {
		page.Node.Empty = "Name a node"
	}
	if v.r.Method == http.MethodPost {
		if page.Reading, err = c.readAppLogs(v, project.GetName()); err != nil {
			v.Problem = fault.From(c.api.Explain(err))
		}
	}
	return v.render("logs", "Logs of "+project.GetName(), page)
}

// readAppLogs may return a reading beside an error: the notices say why each node has failed.
func (c *console) readAppLogs(v *visit, project string) (*logReading, error) {
	req := &deployv1.ReadAppLogsRequest{Org: v.Org, Project: project, Nodes: namedNodes(v), Service: v.Param("service")}
	tail, err := strconv.ParseInt(v.Param("lines"), 10, 32)
	if err != nil || tail < 1 || tail > mostLogLines {
		return nil, fault.New(fault.InvalidArgument, "ask for 1 to %d lines", mostLogLines)
	}
	req.Tail = new(int32(tail))
	if since := v.Param("since"); since != "" {
		from, err := present.ParsePast("since", since, v.Now())
		if err != nil {
			return nil, err
		}
		req.Since = timestamppb.New(from)
	}
	stream, err := c.api.AppLogs.ReadAppLogs(v.ctx, req)
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	reading := &logReading{At: v.Now()}
	for stream.Receive() {
		reading.add(stream.Msg())
	}
	if stream.Err() != nil && len(reading.Nodes) == 0 {
		return nil, stream.Err()
	}
	return reading, stream.Err()
}

func (r *logReading) add(res *deployv1.ReadAppLogsResponse) {
	r.Nodes = append(r.Nodes, res.GetNodes()...)
	for _, notice := range res.GetNotices() {
		if len(r.Notices) == mostLogNotices {
			r.MoreNotices++
			continue
		}
		r.Notices = append(r.Notices, present.LogNotice(notice))
	}
	for _, line := range res.GetLines() {
		shown := logLine{
			Time: line.GetTime().AsTime().In(r.At.Location()).Format(time.DateTime + ".000"),
			From: present.LogLabel(line), Text: strings.TrimSuffix(ansi.Strip(present.LogText(line)), "\r"),
		}
		r.Lines, r.Total, r.bytes = append(r.Lines, shown), r.Total+1, r.bytes+len(shown.Text)
		for len(r.Lines) > mostLogLines || r.bytes > mostLogBytes {
			r.Lines, r.bytes = r.Lines[1:], r.bytes-len(r.Lines[0].Text)
		}
	}
}
