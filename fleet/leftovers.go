package fleet

import (
	"context"
	"regexp"

	"github.com/countersign-deploy/countersign/internal/db"
	"github.com/countersign-deploy/countersign/internal/id"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

const maxServices = 1000

var serviceName = regexp.MustCompile(`^[\w.-]{1,255}$`)

// serviceNames leaves out what no Compose service can be called, since the names end up in a command to copy.
func serviceNames(reported []string) (names []string) {
	for _, name := range reported[:min(len(reported), maxServices)] {
		if serviceName.MatchString(name) {
			names = append(names, name)
		}
	}
	return names
}

func (s *nodeService) ReportLeftovers(
	ctx context.Context, req *deployv1.ReportLeftoversRequest,
) (*deployv1.ReportLeftoversResponse, error) {
	if err := id.RunID.Check(req.GetRunId()); err != nil {
		return nil, err
	}
	return &deployv1.ReportLeftoversResponse{}, s.store.Read().NoteLeftovers(ctx, db.NoteLeftoversParams{
		RunID: id.Run(req.GetRunId()), NodeID: caller(ctx),
		Drained: req.GetDrained(), VolumeServices: serviceNames(req.GetVolumeServices()),
	})
}
