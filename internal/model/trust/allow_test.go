package trust

import (
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
)

func TestOnlyWhatAProjectsRuleAllowsNeedsNoSignature(t *testing.T) {
	const signers = "allowed_signers: a <a>\n"
	f, err := parse(signers + "projects: [{match: shop, threshold: 1, allow: [logs]}, {match: db, threshold: 1}]")
	if err != nil {
		t.Fatal(err)
	}
	if err := f.Allows("default/shop", Logs); err != nil {
		t.Error(err)
	}
	testkit.Fails(t, f.Allows("default/shop", Restart), "does not allow restart for default/shop")
	testkit.Fails(t, f.Allows("default/db", Logs), "does not allow logs for default/db")
	testkit.Fails(t, f.Allows("payments/shop", Logs), "payments/shop")

	_, err = parse(signers + "projects: [{match: shop, threshold: 1, allow: [shell]}]")
	testkit.Fails(t, err, `but not "shell"`)
}
