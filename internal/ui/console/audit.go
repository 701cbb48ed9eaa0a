package console

import (
	"encoding/json"
	"net/http"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/countersign-deploy/countersign/internal/api/present"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// readFilter takes times as UTC, in which the page shows them. With no org it matches all that the visitor may read.
func readFilter(v *visit) (*deployv1.ReceiptFilter, error) {
	f := &deployv1.ReceiptFilter{
		Org: v.Param("org"), Project: v.Param("project"), Actor: v.Param("actor"), Node: v.Param("node"), Kind: v.Param("kind"),
		ProposalId: v.Param("proposal"), Digest: v.Param("digest"), Commit: v.Param("commit"), Version: v.Param("version"),
	}
	bound := func(name string, parse func(what, value string, now time.Time) (time.Time, error)) (*timestamppb.Timestamp, error) {
		if v.Param(name) == "" {
			return nil, nil
		}
		t, err := parse(name, v.Param(name), time.Now().UTC())
		if err != nil {
			return nil, fault.From(err).WithHint("Write 24h or 7d for so long ago, or 2026-01-31 or 2026-01-31 14:05, in UTC.")
		}
		return timestamppb.New(t), nil
	}
	var err error
	if f.Since, err = bound("since", present.ParsePast); err != nil {
		return f, err
	}
	f.Until, err = bound("until", present.ParseUntil)
	return f, err
}

func (c *console) audit(v *visit) error {
	filter, err := readFilter(v)
	res := new(deployv1.ListReceiptsResponse)
	if err == nil {
		res, err = c.api.Audit.ListReceipts(v.ctx, &deployv1.ListReceiptsRequest{Filter: filter, NewestFirst: true, PageToken: v.Param("page")})
	}
	// A mistake in a filter is shown beside it.
	if fault.Is(err, fault.InvalidArgument) {
		v.Problem = fault.From(err)
	} else if err != nil {
		return err
	}
	return v.render("audit", "Audit", struct {
		Receipts []*deployv1.Receipt
		Older    string
		Kinds    []ledger.Kind
	}{res.GetReceipts(), res.GetNextPageToken(), ledger.Kinds})
}

// export sends all that match, oldest first, as deployctl audit list would.
func (c *console) export(v *visit) error {
	filter, err := readFilter(v)
	if err != nil {
		return err
	}
	req := &deployv1.ListReceiptsRequest{Filter: filter, PageSize: mostListed}
	res, err := c.api.Audit.ListReceipts(v.ctx, req)
	if err != nil {
		return err
	}
	name, kind := "receipts.jsonl", "application/jsonl"
	write := func(r *deployv1.Receipt) error { return json.NewEncoder(v.w).Encode(present.Plain(r.ProtoReflect())) }
	isCSV := v.Param("format") == "csv"
	if isCSV {
		name, kind = "receipts.csv", "text/csv; charset=utf-8"
		write = func(r *deployv1.Receipt) error { return present.WriteCSV(v.w, present.ReceiptCells(r)...) }
	}
	v.w.Header().Set("Content-Type", kind)
	if v.w.Header().Set("Content-Disposition", "attachment; filename="+name); isCSV {
		err = present.WriteCSV(v.w, present.ReceiptColumns...)
	}
	for err == nil {
		for _, r := range res.GetReceipts() {
			if err = write(r); err != nil {
				break
			}
		}
		if req.PageToken = res.GetNextPageToken(); err == nil && req.GetPageToken() == "" {
			return nil
		}
		if err == nil {
			res, err = c.api.Audit.ListReceipts(v.ctx, req)
		}
	}
	panic(http.ErrAbortHandler) // a file that was cut short must not look whole
}
