package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/program"
	"github.com/countersign-deploy/countersign/internal/model/applog"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// logsFlags are those of deployctl logs, for runs and for apps.
type logsFlags struct {
	app, follow    bool
	nodes          []string
	service, since string
	tail           *int32
}

func (f *logsFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&f.app, "app", false, "read the logs of a project's containers and units; needs the on_call role")
	flags.BoolVarP(&f.follow, "follow", "f", false, "keep printing until the rollout ends or, with --app, until you stop it")
	flags.Var((*program.Names)(&f.nodes), "node", "only this node's output; repeatable with --app")
	flags.StringVar(&f.service, "service", "", "with --app, only this Compose service or unit")
	flags.StringVar(&f.since, "since", "", "with --app, from this `time` on: "+present.TimeForms)
	usage := fmt.Sprintf("with --app, the last `N` lines of each container and unit (default 100, or %d with --since)", applog.MaxTail)
	flags.FuncP("tail", "n", usage, func(value string) error {
		n, err := strconv.ParseInt(value, 10, 32)
		if err != nil || n < 0 || n > applog.MaxTail {
			return fmt.Errorf("give a whole number from 0 to %d", applog.MaxTail)
		}
		f.tail = new(int32(n))
		return nil
	})
}

func (f *logsFlags) check(cmd *cobra.Command, _ []string) error {
	if !f.app && (len(f.nodes) > 1 || slices.ContainsFunc([]string{"service", "since", "tail"}, cmd.Flags().Changed)) {
		return fault.New(fault.InvalidArgument, "--service, --since, --tail and a second --node go with --app").
			WithHint("Read a running app's logs with: deployctl logs PROJECT --app")
	}
	return nil
}

// suggestApp helps someone who has named a project where a proposal was expected.
func suggestApp(err error, given string) error {
	if !fault.Is(err, fault.NotFound) || strings.HasPrefix(given, "p-") || id.ProjectName.Check(given) != nil {
		return err
	}
	return fault.From(err).WithHint("List them with deployctl proposals. If that is a project, run: deployctl logs %s --app", given)
}

func (a *app) completeLogs(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	if cmd.Flags().Changed("app") {
		return a.completing(a.projectNames)(cmd, args, typed)
	}
	return a.completing(a.orTrains(a.proposalIDs))(cmd, args, typed)
}

func (a *app) appLogs(ctx context.Context, project string, f logsFlags) error {
	since, _, err := period{since: f.since}.read(a.proc.Now())
	if err != nil {
		return err
	}
	stream, err := a.api.AppLogs.ReadAppLogs(ctx, &deployv1.ReadAppLogsRequest{
		Org: a.org, Project: project, Nodes: f.nodes, Service: f.service, Since: since, Tail: f.tail, Follow: f.follow,
	})
	if err != nil {
		return err
	}
	defer stream.Close()
	printed, caughtUp := false, false
	for stream.Receive() {
		res := stream.Msg()
		a.printAppLogs(res)
		printed, caughtUp = printed || len(res.GetLines()) > 0, caughtUp || res.GetCaughtUp()
		if res.GetCaughtUp() && !printed && !f.follow && a.format == formatText {
			a.progress.linef("No lines.")
		}
	}
	// That is how a follow is meant to end.
	if f.follow && caughtUp && errors.Is(ctx.Err(), context.Canceled) {
		return nil
	}
	return stream.Err()
}

// printAppLogs keeps notices out of the lines, so that no app can forge one.
func (a *app) printAppLogs(res *deployv1.ReadAppLogsResponse) {
	for _, notice := range res.GetNotices() {
		if a.format == formatJSON {
			_ = a.progress.json(map[string]any{"notice": present.Plain(notice.ProtoReflect())}, false)
		} else {
			a.progress.line(caution.of(present.LogNotice(notice)))
		}
	}
	for _, line := range res.GetLines() {
		if a.format == formatJSON {
			_ = a.out.json(present.Plain(line.ProtoReflect()), false) // the sink keeps a failure
			continue
		}
		at := line.GetTime().AsTime().In(a.proc.Now().Location()).Format("2006-01-02 15:04:05.000 ")
		a.out.line(faint.of(at), accent.of(present.LogLabel(line)+" | "), normal.of(present.LogText(line)))
	}
}
