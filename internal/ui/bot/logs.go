package bot

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/slack-go/slack"
	"github.com/spf13/pflag"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/base/program"
	"github.com/countersign-deploy/countersign/internal/base/text"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

const (
	defaultLogTail = 20
	// mostLogLines is more than fit into a message.
	mostLogLines = 200
	maxLogLine   = 500
	mostNotices  = 10
)

// logs answers with the end of an app's logs. Like every answer, it is shown only to who asked.
func (b *bot) logs(ctx context.Context, words []string) ([]slack.Block, error) {
	req, err := parseLogs(words, time.Now())
	if err != nil {
		return nil, err
	}
	stream, err := deployv1.NewAppLogServiceClient(b.api.conn).ReadAppLogs(ctx, req)
	if err != nil {
		return nil, err
	}
	page := logPage{project: joinProject(req.GetOrg(), req.GetProject())}
	for {
		res, err := stream.Recv()
		switch {
		case err == nil:
			page.add(res)
		case errors.Is(err, io.EOF):
			return page.blocks(), nil
		case len(page.notices) > 0:
			// They say why each node has failed.
			page.notices = slices.Insert(page.notices, 0, "❌ "+explain(err).Message)
			return page.blocks(), nil
		default:
			return nil, err
		}
	}
}

func parseLogs(words []string, now time.Time) (*deployv1.ReadAppLogsRequest, error) {
	req := &deployv1.ReadAppLogsRequest{Tail: new(int32)}
	flags := pflag.NewFlagSet("logs", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.StringVar(&req.Service, "service", "", "")
	flags.Var((*program.Names)(&req.Nodes), "node", "")
	flags.Int32VarP(req.Tail, "tail", "n", defaultLogTail, "")
	flags.Bool("app", true, "") // as deployctl has it
	since, follow := flags.String("since", "", ""), flags.BoolP("follow", "f", false, "")
	switch err := flags.Parse(words); {
	case err != nil:
		return nil, misuse("%.200s", program.DescribeFlagError(err))
	case flags.NArg() != 1:
		return nil, misuse("name one project")
	case *follow:
		return nil, misuse("a chat cannot follow logs: use deployctl logs PROJECT --app -f")
	}
	req.Org, req.Project = splitProject(flags.Arg(0))
	if *since == "" {
		return req, nil
	}
	if !flags.Changed("tail") {
		*req.Tail = mostLogLines
	}
	from, err := present.ParsePast("--since", *since, now.UTC())
	req.Since = timestamppb.New(from)
	return req, err
}

// logPage is the end of a reading.
type logPage struct {
	project        string
	nodes, notices []string
	// lines are the last of all that have come, which are so many in total.
	lines []*deployv1.AppLogLine
	total int
}

func (p *logPage) add(res *deployv1.ReadAppLogsResponse) {
	p.nodes, p.total = append(p.nodes, res.GetNodes()...), p.total+len(res.GetLines())
	for _, notice := range res.GetNotices() {
		p.notices = append(p.notices, present.LogNotice(notice))
	}
	p.lines = append(p.lines, res.GetLines()...)
	p.lines = p.lines[max(0, len(p.lines)-mostLogLines):]
}

// blocks leaves out the oldest lines until the message fits.
func (p *logPage) blocks() []slack.Block {
	notices := layout{lists: []list{{title: "⚠️ Mind", items: p.notices, most: mostNotices, least: 1}}}.fit(maxMessage / 3)
	var lines []string
	for _, line := range p.lines {
		words := line.GetTime().AsTime().Format("01-02 15:04:05 ") + present.LogLabel(line) + " | " + present.LogText(line)
		lines = append(lines, text.ForSlack(text.Line(words), maxLogLine))
	}
	for ; ; lines = lines[1:] {
		blocks := slices.Concat([]slack.Block{section(p.heading(len(lines)))}, notices, logSections(lines))
		if len(lines) == 0 || sizeOf(blocks) <= maxMessage {
			return blocks
		}
	}
}

func (p *logPage) heading(shown int) string {
	count := text.Count(p.total, "line")
	if shown < p.total {
		count = fmt.Sprintf("the last %d of %s. For more, run: deployctl logs %s --app", shown, count, p.project)
	}
	return fmt.Sprintf("Logs of %s on %s, shown only to you, with times in UTC: %s", p.project, text.List(p.nodes), count)
}

// logSections packs lines that are escaped already.
func logSections(lines []string) (blocks []slack.Block) {
	for len(lines) > 0 {
		count := 1
		for size := len(lines[0]); count < len(lines) && size+1+len(lines[count]) <= maxSection; count++ {
			size += 1 + len(lines[count])
		}
		words := slack.NewTextBlockObject(slack.PlainTextType, strings.Join(lines[:count], "\n"), false, false)
		blocks, lines = append(blocks, slack.NewSectionBlock(words, nil, nil)), lines[count:]
	}
	return blocks
}
