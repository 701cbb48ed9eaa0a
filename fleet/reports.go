package fleet

import (
	"context"
	"regexp"

	"google.golang.org/protobuf/proto"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/digest"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/internal/model/status"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// How much of a report is kept.
const (
	reportsPerMinute       = 120
	maxApps                = 5000
	maxServices            = 1000
	maxDrifted, maxTaskKey = 100, 200
	maxDamage, maxReason   = 10, 500
)

var (
	serviceName = regexp.MustCompile(`^[\w.-]{1,255}$`)
	commitID    = regexp.MustCompile(`^[0-9a-f]{40,64}$`)
)

func (s *nodeService) SendReport(
	ctx context.Context, req *deployv1.SendReportRequest,
) (*deployv1.SendReportResponse, error) {
	if req.GetReport() == nil {
		return nil, fault.New(fault.InvalidArgument, "there is no report")
	}
	return &deployv1.SendReportResponse{}, s.saveWhole(ctx, req.GetReport(), store.OnChange)
}

// saveWhole refuses a report that is too large, since a part of it would read as if the other apps were gone.
func (s *nodeService) saveWhole(ctx context.Context, report *deployv1.Report, occasion store.Occasion) error {
	if len(report.GetApps()) > maxApps {
		return fault.New(fault.InvalidArgument,
			"the node reports %d projects, and the limit is %d", len(report.GetApps()), maxApps)
	}
	if err := s.reporters.Allow(string(caller(ctx))); err != nil {
		return err
	}
	return s.reports.Do(ctx, readReport(ctx, report, occasion), proto.Size(report))
}

// commitReports needs neither quorum nor the current term: what a node has, it has.
func (s *nodeService) commitReports(ctx context.Context, reports []*store.NodeReport) error {
	return s.store.Write(ctx, func(tx *store.Tx) error { return tx.SaveNodeReports(ctx, reports) })
}

// readReport keeps only what can be stored, since one bad report would fail its whole batch.
func readReport(ctx context.Context, given *deployv1.Report, occasion store.Occasion) *store.NodeReport {
	report := &store.NodeReport{
		Node: caller(ctx), Process: peerOf(ctx).process, Occasion: occasion, Missing: given == nil,
		Sequence: given.GetSequence(), Damage: storable(given.GetDamage(), maxDamage, maxReason),
	}
	for _, app := range given.GetApps() {
		if id.OrgName.Check(app.GetOrg()) == nil && id.ProjectName.Check(app.GetProject()) == nil {
			report.Apps = append(report.Apps, store.ReportedApp{
				Org: app.GetOrg(), Project: app.GetProject(), App: readApp(app),
			})
		}
	}
	return report
}

// readApp takes a phase or a health that it does not know as the one that passes for least.
func readApp(given *deployv1.AppReport) status.App {
	app := status.App{
		Phase: status.Unfinished, Generation: given.GetGeneration(), Drained: given.GetDrained(),
		VolumeServices: serviceNames(given.GetVolumeServices()),
		Drift:          storable(given.GetDrift().GetTasks(), maxDrifted, maxTaskKey),
		DriftChecked:   given.GetDrift() != nil,
		HealthReason:   text.Storable(given.GetHealthReason(), maxReason),
		Damage:         storable(given.GetDamage(), maxDamage, maxReason),
	}
	app.Digest, _ = digest.Parse(given.GetDigest())
	if commitID.MatchString(given.GetCommit()) {
		app.Commit = given.GetCommit()
	}
	if revision.CheckVersion(given.GetVersion()) == nil {
		app.Version = given.GetVersion()
	}
	switch phase := status.Phase(wire.Word(given.GetPhase())); phase {
	case status.Absent, status.Applied, status.Stopped:
		app.Phase = phase
	}
	switch health := status.Health(wire.Word(given.GetHealth())); health {
	case "", status.Healthy, status.Unhealthy, status.Unprobed:
		app.Health = health
	default:
		app.Health = status.Unchecked
	}
	return app
}

// storable returns the first few texts, each cut to a length.
func storable(texts []string, few, length int) []string {
	kept := []string{}
	for _, t := range texts[:min(len(texts), few)] {
		kept = append(kept, text.Storable(t, length))
	}
	return kept
}

// serviceNames leaves out what no Compose service can be called, since the names end up in a command to copy.
func serviceNames(reported []string) (names []string) {
	for _, name := range reported[:min(len(reported), maxServices)] {
		if serviceName.MatchString(name) {
			names = append(names, name)
		}
	}
	return names
}
