package agent

import (
	"context"
	"fmt"
	"os"
	"time"

	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/base/wake"
	"github.com/countersign-deploy/countersign/internal/model/trust"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// trustInterval is how long a trust file that was edited by hand may go untold.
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

// trustState changes whenever the report may have, and takes no parsing.
func (a *agent) trustState() string {
	content, err := os.ReadFile(a.cfg.trustFileInForce())
	state := fmt.Sprint(string(content), err)
	if accepted, err := os.Stat(a.dir.acceptedFile()); err == nil {
		state += fmt.Sprint(accepted.Size(), accepted.ModTime().UnixNano())
	}
	return state
}

// watchTrust has the server told of each change to the trust file.
func (a *agent) watchTrust(ctx context.Context) {
	for seen := ""; wake.Wait(ctx, nil, trustInterval); {
		if state := a.trustState(); state != seen {
			seen = state
			a.tellTrustIfChanged()
		}
	}
}
