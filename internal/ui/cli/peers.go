package cli

import (
	"github.com/countersign-deploy/countersign/internal/api/present"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

func (p *printer) peers(groups []*deployv1.PeerGroupChange) {
	if len(groups) > 0 {
		p.heading("Peers")
	}
	for _, g := range groups {
		p.line(normal.of("  "), editMarks[g.GetEdit()], normal.of(" "+g.GetName()), faint.of(" ("+present.PeerGroup(g)+")"))
		for _, line := range present.PeerLines(g) {
			p.line(normal.of("      "), editMarks[line.Edit], normal.of(" "+line.Text))
		}
	}
}
