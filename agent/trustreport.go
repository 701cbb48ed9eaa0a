package agent

import (
	"context"
	"os"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/base/wake"
	"github.com/countersign-deploy/countersign/internal/model/trust"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// trustInterval is how long a trust file that was edited by hand may go untold. It grows to a quarter of the server's spread.
const trustInterval = 2 * time.Second

// trustReport lets the server foresee what this node will refuse. It is nil if the node cannot tell.
func (a *agent) trustReport() *deployv1.TrustReport {
	file, _, err := loadTrust(a.cfg)
	if err != nil {
		return &deployv1.TrustReport{Damage: text.Storable(err.Error(), 500)}
	}
	if file == nil {
		return new(deployv1.TrustReport)
	}
	content, err := os.ReadFile(a.cfg.trustFileInForce())
	if err != nil || len(content) > trust.MaxReported {
		return nil
	}
	return &deployv1.TrustReport{File: content}
}

// watchTrust has the server told of each change to the trust file. It reads nothing while none of the files changes.
func (a *agent) watchTrust(ctx context.Context) {
	files := []string{a.cfg.trustFile(), a.dir.acceptedFile(), a.dir.pinnedTrustDir()}
	for seen := "not yet"; wake.Wait(ctx, nil, max(trustInterval, time.Duration(a.spread.Load())/4)); {
		if stamp := stampOfFiles(files...); stamp != seen {
			seen = stamp
			a.tellTrustIfChanged()
		}
	}
}
