package scenario

import (
	"context"
	"strings"
	"testing"

	"github.com/countersign-deploy/countersign/internal/api/client"
	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// LogFollower follows an app's logs. It takes nothing from the server between its calls.
type LogFollower struct {
	// Seen has each line and notice so far.
	Seen string
	// Leave hangs up.
	Leave func()

	t       *testing.T
	receive func() (*deployv1.ReadAppLogsResponse, error)
}

// FollowLogs returns once the earlier lines have come.
func FollowLogs(t *testing.T, api *client.Client, req *deployv1.ReadAppLogsRequest) *LogFollower {
	t.Helper()
	ctx, leave := context.WithTimeout(t.Context(), 2*testkit.Patience)
	t.Cleanup(leave)
	req.Follow = true
	stream, err := api.AppLogs.ReadAppLogs(ctx, req)
	testkit.Must(t, err)
	f := &LogFollower{t: t, Leave: leave, receive: func() (*deployv1.ReadAppLogsResponse, error) {
		if stream.Receive() {
			return stream.Msg(), nil
		}
		if err := stream.Err(); err != nil {
			return nil, api.Explain(err)
		}
		return nil, fault.New(fault.Internal, "the stream has ended with no error")
	}}
	for caughtUp := false; !caughtUp; {
		caughtUp, err = f.next()
		testkit.Must(t, err)
	}
	return f
}

func (f *LogFollower) next() (caughtUp bool, err error) {
	res, err := f.receive()
	var more strings.Builder
	for _, notice := range res.GetNotices() {
		more.WriteString(present.LogNotice(notice) + "\n")
	}
	for _, line := range res.GetLines() {
		more.WriteString(present.LogLabel(line) + " | " + present.LogText(line) + "\n")
	}
	f.Seen += more.String()
	return res.GetCaughtUp(), err
}

// Await reads on until each part has been seen.
func (f *LogFollower) Await(parts ...string) {
	f.t.Helper()
	for _, part := range parts {
		f.AwaitTimes(1, part)
	}
}

// AwaitTimes reads on until a part has been seen so often.
func (f *LogFollower) AwaitTimes(times int, part string) {
	f.t.Helper()
	for strings.Count(f.Seen, part) < times {
		if _, err := f.next(); err != nil {
			f.t.Fatalf("the logs ended before %q: %v\n%s", part, err, f.Seen[max(0, len(f.Seen)-4000):])
		}
	}
}

// End reads on until the server ends the stream, and returns why it did.
func (f *LogFollower) End() (err error) {
	for err == nil {
		_, err = f.next()
	}
	return err
}
