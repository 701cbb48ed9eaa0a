package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/countersign-deploy/countersign/internal/model/trust"
)

func (a *app) trustCommand() *cobra.Command {
	return group("trust", "Write a trust file from people's keys, and propose it to a pool",
		a.trustWriteCommand(), a.trustProposeCommand())
}

// trustFile shows what a person must check before nodes enforce the file.
func (p *printer) trustFile(file *trust.File) {
	p.field("Pool", normal.of(file.Pool))
	if file.SigningOrigin != "" {
		p.field("Origin", normal.of(string(file.SigningOrigin)))
	}
	p.fields("Rules", file.Rules())
	p.line()
	t := newTable("NAME", "FINGERPRINT", "TYPE")
	for _, key := range file.Listings() {
		t.add(normal.of(strings.Join(key.Names, ",")), normal.of(string(key.Fingerprint)), faint.of(key.Type))
	}
	p.table("", t)
	p.line()
	p.linef("Compare each fingerprint with its owner, and not through the server. The signing page shows a passkey's,")
	p.linef("and ssh-keygen -lf FILE shows an SSH key's.")
}
