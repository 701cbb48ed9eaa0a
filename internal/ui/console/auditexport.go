package console

import (
	"encoding/json"
	"io"
	"net/http"

	"github.com/countersign-deploy/countersign/internal/api/present"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// export sends all that match, oldest first, as deployctl audit list would.
func (c *console) export(v *visit) error {
	filter, err := readFilter(v)
	if err != nil {
		return c.refuseFilter(v, err)
	}
	req := &deployv1.ListReceiptsRequest{Filter: filter, PageSize: mostListed}
	first, err := c.api.Audit.ListReceipts(v.ctx, req)
	if err != nil {
		return c.refuseFilter(v, err)
	}
	format := jsonLines
	if v.Param("format") == "csv" {
		format = csvRows
	}
	v.w.Header().Set("Content-Type", format.mediaType)
	v.w.Header().Set("Content-Disposition", "attachment; filename="+format.file)
	if err := c.writeReceipts(v, format, req, first); err != nil {
		panic(http.ErrAbortHandler) // a file that was cut short must not look whole
	}
	return nil
}

type exportFormat struct {
	file, mediaType string
	columns         []string
	write           func(io.Writer, *deployv1.Receipt) error
}

var (
	jsonLines = exportFormat{
		file: "receipts.jsonl", mediaType: "application/jsonl",
		write: func(w io.Writer, r *deployv1.Receipt) error {
			return json.NewEncoder(w).Encode(present.Plain(r.ProtoReflect()))
		},
	}
	csvRows = exportFormat{
		file: "receipts.csv", mediaType: "text/csv; charset=utf-8", columns: present.ReceiptColumns,
		write: func(w io.Writer, r *deployv1.Receipt) error { return present.WriteCSV(w, present.ReceiptCells(r)...) },
	}
)

// writeReceipts writes a page that has been read, and those that follow it.
func (c *console) writeReceipts(v *visit, format exportFormat, req *deployv1.ListReceiptsRequest, page *deployv1.ListReceiptsResponse) (err error) {
	if format.columns != nil {
		if err := present.WriteCSV(v.w, format.columns...); err != nil {
			return err
		}
	}
	for {
		for _, r := range page.GetReceipts() {
			if err := format.write(v.w, r); err != nil {
				return err
			}
		}
		if req.PageToken = page.GetNextPageToken(); req.GetPageToken() == "" {
			return nil
		}
		if page, err = c.api.Audit.ListReceipts(v.ctx, req); err != nil {
			return err
		}
	}
}
