package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/countersign-deploy/countersign/internal/api/client"
	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/ui/signing"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func (a *app) trainsCommand() *cobra.Command {
	req := &deployv1.ListTrainsRequest{PageSize: pageSize}
	var limit int
	cmd := &cobra.Command{
		Use:     "trains [PROJECT]",
		Short:   "List trains, newest first",
		Example: "  deployctl trains\n  deployctl trains api",
		RunE: a.online(func(ctx context.Context, _ []string) error {
			listed := (*deployv1.ListTrainsResponse).GetTrains
			trains, more, err := client.Gather(limit, listed, func(token string) (*deployv1.ListTrainsResponse, error) {
				req.Org, req.PageToken = a.org, token
				return a.api.Trains.ListTrains(ctx, req)
			})
			if err != nil {
				return err
			}
			defer a.noteMore(more, "trains")
			return results(a, trains, func() {
				a.out.list(trainTable(trains, a.proc.Now()), "No trains. Make one with: deployctl prepare PROJECT PROJECT...")
			})
		}),
	}
	aboutProject(cmd, &req.Project)
	limitFlag(cmd, &limit, 100, "show at most this `many`")
	return cmd
}

func trainTable(trains []*deployv1.Train, now time.Time) table {
	rows := newTable("ID", "STAGES", "STATE", "REQUESTER", "MADE", "WHY")
	for _, t := range trains {
		why, _, _ := strings.Cut(t.GetMessage(), "\n")
		if t.GetDrain() != nil && why != "" {
			why = present.TrainOrigin(t) + ": " + why
		}
		state := present.TrainState(t)
		if held := present.TrainHeld(t); held != "" {
			state = present.Said{Tone: present.Caution, Text: state.Text + "; waiting: " + text.Storable(held, 60)}
		}
		rows.add(normal.of(t.GetId()), normal.of(text.Storable(present.TrainShape(t), 80)), said(state),
			normal.of(t.GetRequester()), normal.of(present.Distance(t.GetCreatedAt(), now)),
			normal.of(text.Storable(cmp.Or(why, present.TrainOrigin(t)), 50)))
	}
	return rows
}

// withTrains puts a column of trains, one for each item, after the table's column of proposals.
// A table with no member of a train stays as it is.
func withTrains[T any](rows table, heading string, items []T, trainOf func(T) string) table {
	if !slices.ContainsFunc(items, func(item T) bool { return trainOf(item) != "" }) {
		return rows
	}
	at := 1 + slices.Index(rows[0], faint.of(heading))
	rows[0] = slices.Insert(rows[0], at, faint.of("TRAIN"))
	for i, item := range items {
		if row := rows[i+1]; len(row) >= at {
			rows[i+1] = slices.Insert(row, at, normal.of(cmp.Or(trainOf(item), "-")))
		}
	}
	return rows
}

// namesTrain tells a train from a project where either may be given. A project's name may look like a train's ID.
func (a *app) namesTrain(ctx context.Context, given string) (bool, error) {
	if !id.IsTrain(given) {
		return false, nil
	}
	if _, err := a.getTrain(ctx, given); !fault.Is(err, fault.NotFound) {
		return true, err
	}
	_, err := a.api.Projects.GetProject(ctx, &deployv1.GetProjectRequest{Org: a.org, Name: given})
	if fault.Is(err, fault.NotFound) {
		return false, fault.New(fault.NotFound, "there is neither a train nor a project %.80q", given).
			WithHint("List the trains with: deployctl trains")
	}
	return false, err
}

func (a *app) getTrain(ctx context.Context, which string) (*deployv1.Train, error) {
	res, err := a.api.Trains.GetTrain(ctx, &deployv1.GetTrainRequest{Id: which})
	return res.GetTrain(), err
}

func (a *app) showTrain(ctx context.Context, which string, pages paging) error {
	if err := pages.checkForTrain(which); err != nil {
		return err
	}
	t, err := signing.ReadTrain(ctx, a.api, which)
	if err != nil {
		return err
	}
	if err := a.result(t, func() { a.out.train(t, true) }); err != nil {
		return err
	}
	for _, m := range present.SeenMembers(t) {
		if !pages.wantsMore() || present.Cut(m.GetReview()) == "" {
			continue
		}
		if a.format == formatText {
			a.out.heading("The rest of %s", present.MemberName(m))
		}
		if err := a.showPages(ctx, m.GetId(), pages); err != nil {
			return err
		}
	}
	return nil
}

func (p paging) checkForTrain(which string) error {
	if p.wantsFirst() {
		return nil
	}
	return fault.New(fault.InvalidArgument, "each member of a train has its own pages and files, so only --page all goes with one").
		WithHint("Name a member in its place. List them with: deployctl show %s", which)
}
