package console

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
	"github.com/countersign-deploy/countersign/internal/ui/diffview"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

// diffPage is a page that follows the review, or one of a single file's diff.
type diffPage struct {
	*deployv1.Proposal
	Diff  *deployv1.ReadDiffResponse
	Diffs diffview.Diffs
	File  string
	// Previous and Next are empty where there is no such page.
	Previous, Next string
}

func (c *console) diffPage(v *visit) error {
	p, err := c.getProposal(v, v.r.PathValue("id"), true)
	if err != nil {
		return err
	}
	v.Org = p.GetOrg()
	page, first := diffPage{Proposal: p, File: text.Storable(v.r.FormValue("file"), maxForm)}, int64(2)
	if page.File != "" {
		first = 1
	}
	number, err := strconv.ParseInt(cmp.Or(v.Param("page"), fmt.Sprint(first)), 10, 32)
	if err != nil || number < first {
		return fault.New(fault.InvalidArgument, "the page must be a number from %d on", first)
	}
	stream, err := c.api.Content.ReadDiff(v.ctx, &deployv1.ReadDiffRequest{Id: p.GetId(), Page: int32(number), Path: page.File})
	if err != nil {
		return err
	}
	defer func() { _ = stream.Close() }()
	if !stream.Receive() {
		return stream.Err()
	}
	if page.Diff = stream.Msg(); page.Diff.GetMore() {
		page.Next = v.With("", "page", fmt.Sprint(number+1))
	}
	page.Diffs = diffview.Show(p, page.Diff.GetFiles(), page.Diff.GetTaskTexts())
	if number > first {
		page.Previous = v.With("", "page", fmt.Sprint(number-1))
	}
	return v.render("diff", p.GetProject()+" "+p.GetId(), page)
}
