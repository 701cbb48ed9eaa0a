package console

import (
	"cmp"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/countersign-deploy/countersign/internal/api/client"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/ui/audit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// mostCharted bounds the receipts that one page of charts reads. A deploy that goes well has three of their kinds.
const mostCharted = 50_000

type chartsPage struct {
	Periods []period
	Period  period
	// Project is empty for the org. Partial is set if the visitor may see only some of its projects.
	Project string
	Partial bool
	Since   time.Time
	// Charts is empty if the period has no deploy.
	Charts []chart
	// Projects have had a change in the period.
	Projects []string
}

func (c *console) charts(v *visit) error {
	page := chartsPage{Periods: periods, Project: text.Storable(v.Param("project"), 100)}
	// A mistake in the choice is shown beside it.
	if err := c.api.Explain(c.fillCharts(v, &page)); isBadChoice(err) {
		v.Problem = fault.From(err)
	} else if err != nil {
		return err
	}
	return v.render("charts", "Charts", page)
}

// isBadChoice reports whether a filter may be mistyped. Someone with roles on some projects is denied any other name.
func isBadChoice(err error) bool {
	return fault.Is(err, fault.InvalidArgument) || fault.Is(err, fault.NotFound) || fault.Is(err, fault.PermissionDenied)
}

func (c *console) fillCharts(v *visit, page *chartsPage) (err error) {
	if page.Period, err = findPeriod(cmp.Or(v.Param("period"), defaultPeriod)); err != nil {
		return err
	}
	page.Partial = page.Project == "" && !v.hasRole(policy.Viewer, v.Org, "")
	// A project that is misspelt, or not the visitor's, must not read as one that has never failed.
	if page.Project != "" {
		res, err := c.api.Projects.GetProject(v.ctx, &deployv1.GetProjectRequest{Org: v.Org, Name: page.Project})
		if err != nil {
			return err
		}
		page.Project = res.GetProject().GetName()
	}
	now := v.Now()
	starts := page.Period.starts(now)
	page.Since = starts[0]
	receipts, err := readCharted(func(kinds string, req *deployv1.ListReceiptsRequest) (*deployv1.ListReceiptsResponse, error) {
		req.Filter = &deployv1.ReceiptFilter{Org: v.Org, Project: page.Project, Kind: kinds, Since: timestamppb.New(page.Since)}
		return c.api.Audit.ListReceipts(v.ctx, req)
	})
	if err != nil {
		return err
	}
	if receipts, err = audit.AddSuccesses(v.ctx, c.api.Audit, receipts); err != nil {
		return err
	}
	page.draw(audit.NewReport(receipts, page.Since, now), starts)
	return nil
}

// receiptLister completes a request with the filter for some kinds of receipts.
type receiptLister func(kinds string, req *deployv1.ListReceiptsRequest) (*deployv1.ListReceiptsResponse, error)

// readCharted returns all of the receipts or none, as the figures of some would be wrong.
func readCharted(list receiptLister) ([]*deployv1.Receipt, error) {
	// A count reads no receipt, so a period that is far too large is refused at once.
	counted, err := list(string(ledger.ProposalDispatched), &deployv1.ListReceiptsRequest{PageSize: 1, Count: true})
	if err != nil {
		return nil, err
	}
	if counted.GetMoreThanCount() {
		return nil, errTooMuchToChart(int(counted.GetCount()), "rollouts")
	}
	receipts, more, err := client.Gather(mostCharted, (*deployv1.ListReceiptsResponse).GetReceipts,
		func(token string) (*deployv1.ListReceiptsResponse, error) {
			return list(audit.FigureKinds, &deployv1.ListReceiptsRequest{PageSize: mostListed, PageToken: token})
		})
	if more {
		return nil, errTooMuchToChart(mostCharted, "receipts of rollouts and failed runs")
	}
	return receipts, err
}

func errTooMuchToChart(limit int, what string) error {
	return fault.New(fault.InvalidArgument, "this period has more than %d %s, and the charts read no more", limit, what).
		WithHint("Choose a shorter period or one project, or run deployctl audit report, which has no limit.")
}

func (page *chartsPage) draw(report audit.Report, starts []time.Time) {
	for _, change := range report.Changes {
		page.Projects = append(page.Projects, change.Project)
	}
	slices.Sort(page.Projects)
	page.Projects = slices.Compact(page.Projects)
	if report.Figures.Deploys == 0 {
		return
	}
	parts := report.Split(starts)
	for _, m := range measures {
		page.Charts = append(page.Charts, drawChart(m, report.Figures, starts, parts))
	}
}
