package varmask

import (
	"testing"

	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
)

func TestValuesGiveWayToTheirNames(t *testing.T) {
	var m Mask
	testkit.Equal(t, "with no vars", m.Hide("all is well"), "all is well")
	m.Add("host", "db.internal")
	m.Add("url", "db.internal:5432/orders")
	m.Add("note", "first line\nsays \"so\"")
	m.Add("env", "prod")
	m.AddJSON("pool", []byte(`{"size": 1, "ports": [8080], "on": true, "owner": "payments"}`))
	m.Spare("shop", "prod-1")
	for given, want := range map[string]string{
		"dial db.internal:5432/orders, then db.internal": "dial ‹url›, then ‹host›",
		`exit status 1: first line`:                      `exit status 1: ‹note›`,
		`no file "first line\nsays \"so\""`:              `no file "‹note›"`,
		"failed on prod-1: 8080 is taken by payments":    "failed on prod-1: ‹pool› is taken by ‹pool›",
	} {
		testkit.Equal(t, given, m.Hide(given), want)
	}
	testkit.Equal(t, "a var that is set", m.Summary(ledger.ProjectChanged, `changed vars.new from unset to "x"`, []string{"ref", "vars.new"}), "changed ref, vars.new")
}

func TestANodesReasonIsWithheldIfItsVarsAreNotKnown(t *testing.T) {
	const said = "GET http://db.internal failed"
	testkit.Equal(t, "a failure with no revision", NoRevision().Summary(ledger.HealthFailed, said, nil), unmaskable)
	testkit.Equal(t, "a summary of an unknown revision", UnknownRevision().Summary(ledger.HealthSummary, said, nil), unmaskable)
	testkit.Equal(t, "a summary that quotes no node", NoRevision().Summary(ledger.HealthSummary, "all is well", nil), "all is well")
	testkit.Equal(t, "a refusal", UnknownRevision().Summary(ledger.GateRefused, "not that digest", nil), "not that digest")
}

func TestATrainsReceiptQuotesNothingInAChat(t *testing.T) {
	const more = " (the console has more)"
	for _, c := range []struct {
		kind          ledger.Kind
		summary, want string
	}{
		{ledger.TrainPrepared, "proposed a train of db, then api: region is now eu-west", "proposed a train of db, then api" + more},
		{ledger.TrainHeld, "waiting: api: eu-west is no number", "waiting" + more},
		{ledger.TrainFailed, "api (p-1) is stale: var region is now eu-west; rolled back: db", "api (p-1) is stale" + more},
		{ledger.TrainFailed, "api (p-1) failed in stage 2; rolled back: db", "api (p-1) failed in stage 2; rolled back: db"},
		{ledger.TrainStage, "stage 2 of 3: api, worker", "stage 2 of 3: api, worker"},
	} {
		testkit.Equal(t, c.summary, UnknownRevision().Summary(c.kind, c.summary, nil), c.want)
	}
}
