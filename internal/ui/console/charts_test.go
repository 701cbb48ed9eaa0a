package console

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/ui/audit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func timeInZone(t *testing.T, zone, clock string) time.Time {
	t.Helper()
	location, err := time.LoadLocation(zone)
	testkit.Must(t, err)
	at, err := time.ParseInLocation("2006-01-02 15:04", clock, location)
	testkit.Must(t, err)
	return at
}

// chartedDeploy is the receipts of one that ends as it is dispatched, an hour after its commit.
func chartedDeploy(at time.Time, fails bool) []*deployv1.Receipt {
	request := &deployv1.Request{Kind: "apply", CommittedAt: timestamppb.New(at.Add(-time.Hour))}
	receipts := []*deployv1.Receipt{{Kind: "proposal.dispatched", Request: request}, {Kind: "rollout.succeeded"}}
	if fails {
		run := &deployv1.Receipt{Kind: "run.failed", Action: deployv1.Action_ACTION_APPLY, State: deployv1.RunState_RUN_STATE_FAILED}
		receipts = []*deployv1.Receipt{receipts[0], run, {Kind: "rollout.failed"}}
	}
	for _, r := range receipts {
		r.ProposalId, r.Project, r.Time = at.String(), "shop", timestamppb.New(at)
	}
	return receipts
}

func chartsOfAWeek(now time.Time, receipts []*deployv1.Receipt) chartsPage {
	starts := periods[0].starts(now)
	page := chartsPage{Period: periods[0], Since: starts[0]}
	page.draw(audit.NewReport(receipts, starts[0], now), starts)
	return page
}

func TestDaysAndWeeksAreThoseOfTheReadersCalendar(t *testing.T) {
	for _, c := range []struct{ period, zone, now, lastStarts string }{
		{"7d", "Europe/Berlin", "2026-03-30 00:01", "03-28 00:00 +01, 03-29 00:00 +01, 03-30 00:00 +02"},
		{"30d", "Europe/Berlin", "2026-10-26 23:59", "10-24 00:00 +02, 10-25 00:00 +02, 10-26 00:00 +01"},
		{"7d", "America/Santiago", "2026-09-07 12:00", "09-05 00:00 -04, 09-06 01:00 -03, 09-07 00:00 -03"},
		{"13w", "America/New_York", "2026-03-15 23:59", "02-23 00:00 -05, 03-02 00:00 -05, 03-09 00:00 -04"},
		{"52w", "Pacific/Auckland", "2027-01-04 00:00", "12-21 00:00 +13, 12-28 00:00 +13, 01-04 00:00 +13"},
	} {
		p, err := findPeriod(c.period)
		testkit.Must(t, err)
		var got []string
		for _, start := range p.starts(timeInZone(t, c.zone, c.now))[p.bars-3:] {
			got = append(got, start.Format("01-02 15:04 -07"))
		}
		testkit.Equal(t, c.zone, strings.Join(got, ", "), c.lastStarts)
	}
}

func TestADeployCountsOnTheReadersDayAndNoDataIsNotZero(t *testing.T) {
	berlin := func(clock string) time.Time { return timeInZone(t, "Europe/Berlin", clock) }
	// The 25th has 25 hours.
	receipts := slices.Concat(
		chartedDeploy(berlin("2026-10-24 23:59"), true), chartedDeploy(berlin("2026-10-25 00:00"), false),
		chartedDeploy(berlin("2026-10-25 23:59"), false), chartedDeploy(berlin("2026-10-27 00:30"), true))
	now := berlin("2026-10-27 12:00")
	lastDays := func(c chart) string {
		var days []string
		for _, b := range c.Bars[3:] {
			days = append(days, fmt.Sprintf("%s (%.0f px)", b.Words, b.Height))
		}
		return strings.Join(days, "; ")
	}
	page := chartsOfAWeek(now, receipts)
	for i, want := range []string{
		"0 succeeded (2 px); 2 succeeded (120 px); 0 succeeded (2 px); 0 succeeded (2 px)",
		"no data (0 px); median 1h (120 px); no data (0 px); no data (0 px)",
		"100%: 1 of 1 deploy (120 px); 0%: 0 of 2 deploys (2 px); no data (0 px); 100%: 1 of 1 deploy (120 px)",
		"median 1m (120 px); no data (0 px); no data (0 px); - (1 not restored yet) (0 px)",
	} {
		testkit.Equal(t, page.Charts[i].Title, lastDays(page.Charts[i]), want)
	}
	testkit.Contains(t, renderReviewed(t, "charts", page), "Minutes, by day", `class="unmeasured"`,
		"<td>Sun 2026-10-25</td><td>2 succeeded</td>", "Europe/Berlin", "--since 2026-10-21T00:00:00&#43;02:00")
	testkit.Equal(t, "in UTC", lastDays(chartsOfAWeek(now.UTC(), receipts).Charts[0]),
		"1 succeeded (60 px); 1 succeeded (60 px); 0 succeeded (2 px); 0 succeeded (2 px)")
	testkit.Contains(t, renderReviewed(t, "charts", chartsOfAWeek(now, nil)), "No deploys in these 7 days")
}

func TestChartsOfTooLongALogAreRefusedAndNeverCut(t *testing.T) {
	for _, c := range []struct {
		tooMany bool
		calls   int
		refusal string
	}{{true, 1, "more than 10000 rollouts"}, {false, 1 + mostCharted/mostListed, "more than 50000 receipts"}} {
		var calls int
		receipts, err := readCharted(func(_ string, req *deployv1.ListReceiptsRequest) (*deployv1.ListReceiptsResponse, error) {
			calls++
			return &deployv1.ListReceiptsResponse{
				Receipts: make([]*deployv1.Receipt, req.GetPageSize()), NextPageToken: "more", Count: 10_000, MoreThanCount: c.tooMany,
			}, nil
		})
		testkit.Fails(t, err, c.refusal)
		testkit.Equal(t, "receipts", len(receipts), 0)
		testkit.Equal(t, "calls", calls, c.calls)
	}
}
