package console

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/applog"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func TestALogLineIsPlainTextInTheReadersZone(t *testing.T) {
	at := time.Date(2031, 3, 4, 23, 12, 7, 114e6, time.UTC)
	r := logReading{At: at.In(time.FixedZone("JST", 9*60*60))}
	r.add(&deployv1.ReadAppLogsResponse{Lines: []*deployv1.AppLogLine{
		{Time: timestamppb.New(at), Node: "web-1", Service: "api", Replica: 2, Text: "\x1b[31mtoo  many\x1b[0m\x1b]0;title\a\r"},
	}})
	testkit.Equal(t, "the line", r.Lines[0], logLine{"2031-03-05 08:12:07.114", "web-1 api#2", "too  many"})
}

func TestAReadingKeepsOnlyItsEnd(t *testing.T) {
	for size, kept := range map[int]int{10: mostLogLines, applog.MaxLine: mostLogBytes / applog.MaxLine} {
		var r logReading
		for n := range 1500 {
			r.add(&deployv1.ReadAppLogsResponse{
				Lines:   []*deployv1.AppLogLine{{Text: fmt.Sprintf("%*d", size, n)}},
				Notices: []*deployv1.AppLogNotice{{Message: "dropped"}},
			})
		}
		testkit.Equal(t, "lines", [2]int{len(r.Lines), r.Total}, [2]int{kept, 1500})
		testkit.Equal(t, "the last", strings.TrimSpace(r.Lines[kept-1].Text), "1499")
		testkit.Equal(t, "notices", [2]int{len(r.Notices), r.MoreNotices}, [2]int{mostLogNotices, 1500 - mostLogNotices})
	}
}
