package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"

	"github.com/countersign-deploy/countersign/internal/dev/rig"
	"github.com/countersign-deploy/countersign/internal/dev/testkit"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// acrossMidnight returns a zone in which a time is on another date than in UTC.
func acrossMidnight(t *testing.T, at time.Time) *time.Location {
	t.Helper()
	name := "Pacific/Kiritimati" // 14 hours ahead
	if at.UTC().Hour() < 11 {
		name = "Pacific/Pago_Pago" // 11 hours behind
	}
	zone, err := time.LoadLocation(name)
	testkit.Must(t, err)
	return zone
}

func TestAReaderOfTwoOrgsSeesOneAtATimeAndInTheirOwnDay(t *testing.T) {
	r := shop(t, rig.Options{Nodes: 1})
	r.Ctl("admin", "org", "create", "acme").OK()
	for _, project := range []string{"shop", "rockets"} {
		r.Project(project, "--org", "acme", "--path", "shop", "--all")
	}
	// With its first, the default org's shop has one receipt more than fills a page.
	for range 50 {
		for _, state := range []string{"archive", "restore"} {
			r.Ctl("admin", "project", state, "shop").OK()
		}
	}
	due := time.Now().Add(time.Hour).Truncate(time.Second)
	p := r.Prepare("shop", "--at", due.Format(time.RFC3339))
	r.Approve("reviewer", p).OK()
	prepared := r.Receipts(&deployv1.ReceiptFilter{Kind: "proposal.prepared"})[0].GetTime().AsTime()
	zone, b := acrossMidnight(t, prepared), rig.NewBrowser(t)
	rig.Command(b, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: zone.String()})
	lacks := func(what, text, part string) {
		t.Helper()
		testkit.Equal(t, what+" has "+part, strings.Contains(text, part), false)
	}

	b.Open(r.Server.URL + "/overview?org=acme")
	signIn(b, r, "admin")
	b.Await("#zone", "Times are in "+zone.String())
	testkit.Equal(t, "how the first page came", b.Eval(`performance.getEntriesByType("navigation")[0].type`), "navigate")
	lacks("acme's overview", b.Await("#board", "rockets", "shop"), "approved, and waits")
	b.Press(`.top [href^="/projects"]`)
	b.Await("#list", "rockets", "shop")
	b.Press(`[aria-label=Orgs] a:not([aria-current])`)
	lacks("the default org's list", b.Await("#list", "shop"), "rockets")
	b.Press(`.top [href^="/overview"]`)
	lacks("the default org's overview", b.Await("#board", "shop", "approved, and waits"), "rockets")

	b.Press("#open-shop")
	b.Press("#tab-receipts")
	b.Type("#kind", "project")
	exported := b.Download("#jsonl", "receipts.jsonl")
	testkit.Equal(t, "receipts in the export, with a filter that was only typed", strings.Count(exported, "\n"), 101)
	lacks("the export", exported, "acme")
	b.Press("#filter")
	b.Await("#count", "101 receipts")
	b.Press("#older")
	lacks("the older page", b.Await("#receipts", "101 receipts", "created project shop"), "acme")
	testkit.Equal(t, "rows on the older page", b.Eval(`document.querySelectorAll("#receipts tbody tr").length`), "1")

	local := func(at time.Time) string { return at.In(zone).Format(time.DateTime + " MST") }
	searchDay := func(day time.Time) {
		b.Open(r.Server.URL + "/audit?kind=proposal.prepared")
		b.Type("#since", day.Format(time.DateOnly))
		b.Type("#until", day.Format(time.DateOnly))
		b.Press("#filter")
	}
	searchDay(prepared.In(zone))
	b.Await("#receipts", "1 receipt", local(prepared), "at "+local(due))
	testkit.Contains(t, b.Download("#csv", "receipts.csv"), prepared.Format(time.RFC3339Nano))
	searchDay(prepared.UTC())
	lacks("the day that it was in UTC", b.Await("main"), local(prepared))
	b.Open(r.Server.URL + "/proposals/" + p.ID)
	b.Await("main", "it is scheduled for "+local(due))
	lacks("the proposal", b.Await("main"), "UTC")
}
