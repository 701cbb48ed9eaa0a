package wire

import (
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/applog"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// ProtocolOfAppLogs is the first in which an agent serves the logs of its apps.
const ProtocolOfAppLogs = 3

// The pace of a reading of app logs, which servers and nodes must agree on.
const (
	// AppLogHeartbeat is the longest that a node leaves an ask unanswered.
	AppLogHeartbeat = 2 * time.Second
	// AppLogLapse is how long a node goes on with a reading that it is not asked about.
	AppLogLapse = 20 * time.Second
	// MaxAppLogBatch is in bytes.
	MaxAppLogBatch = 256 << 10
)

// AppLogQuery describes a query about a project.
func AppLogQuery(org, project string, q applog.Query) *deployv1.AppLogQuery {
	out := &deployv1.AppLogQuery{Org: org, Project: project, Service: q.Service, Since: TimeIfSet(q.Since), Follow: q.Follow}
	if q.Tail != nil {
		out.Tail = new(int32(*q.Tail))
	}
	return out
}

// ReadAppLogQuery refuses a query that is not valid.
func ReadAppLogQuery(m *deployv1.AppLogQuery) (applog.Query, error) {
	q := applog.Query{Service: m.GetService(), Follow: m.GetFollow()}
	if since := m.GetSince(); since != nil {
		if !since.IsValid() {
			return q, fault.New(fault.InvalidArgument, "since is not a valid time")
		}
		q.Since = since.AsTime()
	}
	if m != nil && m.Tail != nil {
		q.Tail = new(int(m.GetTail()))
	}
	return q, q.Check()
}

// AppLogLine describes a line. The server adds its node.
func AppLogLine(l applog.Line) *deployv1.AppLogLine {
	return &deployv1.AppLogLine{
		Time: timestamppb.New(l.Time), Service: l.Service, Replica: int32(l.Replica), Stream: l.Stream, Text: l.Text, Cut: l.Cut,
	}
}

// AppLogNotice describes a notice. The server adds its node.
func AppLogNotice(n applog.Notice) *deployv1.AppLogNotice {
	return &deployv1.AppLogNotice{Service: n.Service, Message: text.Storable(n.Message, maxMessage), Dropped: int64(n.Dropped)}
}

// AppLogFailure is the last batch of a node that cannot go on.
func AppLogFailure(err error) *deployv1.AppLogBatch {
	f := fault.From(err)
	notice := &deployv1.AppLogNotice{
		Reason: f.Reason(), Message: text.Storable(f.Message, maxMessage), Hint: text.Storable(f.Hint, maxMessage),
	}
	if f.Cause == fault.Internal {
		notice.Reason = string(fault.LogsUnreadable)
	}
	return &deployv1.AppLogBatch{Notices: []*deployv1.AppLogNotice{notice}}
}

// FailureIn returns the notice with which a batch ends its node's reading, or nil.
func FailureIn(batch *deployv1.AppLogBatch) *deployv1.AppLogNotice {
	for _, notice := range batch.GetNotices() {
		if notice.GetReason() != "" {
			return notice
		}
	}
	return nil
}
