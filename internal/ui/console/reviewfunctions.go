package console

import (
	"html/template"
	"time"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/ui/diffview"
)

// reviewFunctions word a change, and the votes on it.
func reviewFunctions(zone *time.Location) template.FuncMap {
	return template.FuncMap{
		"trustCautions": present.TrustCautions, "signatureCount": asOfNow(zone, present.SignatureCount),
		"approvals": asOfNow(zone, present.Approvals), "freshSigners": asOfNow(zone, present.FreshSigners),
		"exception": present.Exception, "refNote": present.RefNote, "again": present.Again, "inputs": present.Inputs,
		"warnings": present.WarningsOf, "rankLabel": present.RankLabel, "freshData": present.FreshData,

		"cut": present.Cut, "textNodes": present.TextNodes, "baseline": present.Baseline, "anchorOf": diffview.AnchorOf,
		"importDetail": present.ImportDetail, "peerGroup": present.PeerGroup, "peerLines": present.PeerLines,
		"service": present.Service, "pin": present.Pin, "runbookTerms": present.RunbookTerms,
		"artifacts": wire.ReadArtifacts, "artifactDigest": present.ArtifactDigest, "nodesStopped": present.NodesStopped,
		"plans": present.Plans, "planChange": present.PlanChange,

		"dryRunNote":   func() string { return present.DryRunNote },
		"planningNote": func() string { return present.PlanningNote },
		"restOfPlan":   func() string { return present.RestOfPlan },
	}
}
