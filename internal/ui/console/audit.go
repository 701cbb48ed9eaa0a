package console

import (
	"slices"
	"strconv"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/countersign-deploy/countersign/internal/api/client"
	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

type auditPage struct {
	Kinds []ledger.Kind
	// Receipts are newest first.
	Receipts      []*deployv1.Receipt
	Count         int
	MoreThanCount bool
	// Newest, Newer and Older are links, and empty where there is no such page.
	Newest, Newer, Older string

	// Filters are those in use, and Unmatched those of them that no receipt has.
	Filters, Unmatched []client.Term
}

// filterFields are the form's, apart from the org.
var filterFields = []string{"project", "actor", "node", "kind", "since", "until", "proposal", "commit", "version", "digest"}

// readFilter takes times in the reader's zone. With no org it matches all that the visitor may read.
func readFilter(v *visit) (f *deployv1.ReceiptFilter, err error) {
	f = &deployv1.ReceiptFilter{
		Org: v.Param("org"), Project: v.Param("project"), Actor: v.Param("actor"), Node: v.Param("node"), Kind: v.Param("kind"),
		ProposalId: v.Param("proposal"), Digest: v.Param("digest"), Commit: v.Param("commit"), Version: v.Param("version"),
	}
	if f.Since, err = readTime(v, "since", present.ParsePast); err != nil {
		return nil, err
	}
	if f.Until, err = readTime(v, "until", present.ParseUntil); err != nil {
		return nil, err
	}
	switch since := f.GetSince().AsTime(); {
	case f.GetSince() == nil:
	case since.After(v.Now()):
		return nil, fault.New(fault.InvalidArgument, "since is in the future, so nothing can match").
			WithHint("It is now %s.", v.Now().Format("2006-01-02 15:04 MST"))
	case f.GetUntil() != nil && !f.GetUntil().AsTime().After(since):
		return nil, fault.New(fault.InvalidArgument, "until is not after since, so nothing can match").
			WithHint("Since is the earlier time: write since 7d and until 24h.")
	}
	return f, nil
}

func readTime(v *visit, field string, parse func(what, value string, now time.Time) (time.Time, error)) (*timestamppb.Timestamp, error) {
	if v.Param(field) == "" {
		return nil, nil
	}
	t, err := parse(field, v.Param(field), v.Now())
	if err != nil {
		return nil, fault.From(err).WithHint("Write 24h or 7d for so long ago, or 2026-01-31 or 2026-01-31 14:05, in %s.", v.Zone())
	}
	return timestamppb.New(t), nil
}

func (c *console) audit(v *visit) error {
	page, err := c.searchLog(v)
	if err != nil {
		return c.refuseFilter(v, err)
	}
	return v.render("audit", "Audit", page)
}

// refuseFilter shows a mistake in a filter beside it, and passes on any other error.
func (c *console) refuseFilter(v *visit, err error) error {
	isOfOrg := v.Param("org") != "" && fault.Is(err, fault.PermissionDenied)
	if !fault.Is(err, fault.InvalidArgument) && !isOfOrg {
		return err
	}
	v.Problem = fault.From(err)
	return v.render("audit", "Audit", auditPage{Kinds: ledger.Kinds})
}

func (c *console) searchLog(v *visit) (auditPage, error) {
	page := auditPage{Kinds: ledger.Kinds}
	filter, err := readFilter(v)
	if err != nil {
		return page, err
	}
	res, isNewest, err := c.pageOfLog(v, filter)
	if err != nil {
		return page, err
	}
	page.Receipts, page.Count, page.MoreThanCount = res.GetReceipts(), int(res.GetCount()), res.GetMoreThanCount()
	if !isNewest {
		page.Newest = v.With("", "before", "", "after", "")
	}
	if len(page.Receipts) == 0 {
		for _, field := range filterFields {
			if value := v.Param(field); value != "" {
				page.Filters = append(page.Filters, client.Term{Field: field, Value: value})
			}
		}
		page.Unmatched, err = c.api.Unmatched(v.ctx, filter)
		return page, err
	}
	number := func(i int) string { return strconv.FormatInt(page.Receipts[i].GetNumber(), 10) }
	if !isNewest {
		page.Newer = v.With("", "before", "", "after", number(0))
	}
	if res.GetNextPageToken() != "" {
		page.Older = v.With("", "after", "", "before", number(len(page.Receipts)-1))
	}
	return page, nil
}

// pageOfLog returns the receipts just before or just after a number, newest first. It has a next page if there are older ones.
func (c *console) pageOfLog(v *visit, filter *deployv1.ReceiptFilter) (res *deployv1.ListReceiptsResponse, isNewest bool, err error) {
	before, _ := strconv.ParseInt(v.Param("before"), 10, 64)
	if after, _ := strconv.ParseInt(v.Param("after"), 10, 64); after > 0 {
		res, err := c.api.Audit.ListReceipts(v.ctx, &deployv1.ListReceiptsRequest{Filter: filter, After: after, PageSize: pageSize, Count: true})
		// What is left may not fill a page, and the newest page is then shown whole.
		if err != nil || res.GetNextPageToken() != "" {
			slices.Reverse(res.GetReceipts())
			return res, false, err
		}
		before = 0
	}
	req := &deployv1.ListReceiptsRequest{Filter: filter, NewestFirst: true, Before: before, PageSize: pageSize, Count: true}
	res, err = c.api.Audit.ListReceipts(v.ctx, req)
	return res, before <= 0, err
}
