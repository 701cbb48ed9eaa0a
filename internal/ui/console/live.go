package console

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"time"

	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
)

const (
	// What leaves no receipt, such as output or a node's link, is fetched at one of these paces.
	busyPace, idlePace = time.Second, 20 * time.Second
	longestWait        = 30 * time.Second
	refreshHeader      = "Countersign-Refresh"
)

// live tells console.js when to fetch the page again: once Changes answers, or after Pace.
// The script swaps the regions that differ, so the server's templates are the only code that renders a page.
type live struct {
	// Changes is empty for a page that follows no receipts.
	Changes string
	Pace    time.Duration
}

// follow makes the page live. Call it before reading what the page shows, or a change in between is missed.
// The page of one proposal or train also says when changes are blocked, since that is where people act.
func (c *console) follow(v *visit, proposal, kinds string) {
	v.Live = &live{Pace: idlePace}
	if proposal != "" {
		c.askIfBlocked(v)
	}
	res, err := c.api.Audit.ListReceipts(v.ctx, &deployv1.ListReceiptsRequest{NewestFirst: true, PageSize: 1})
	if err == nil {
		after := append(res.GetReceipts(), nil)[0].GetNumber()
		v.Live.Changes = link("/changes", nil, []string{"proposal", proposal, "kind", kinds, "after", fmt.Sprint(after)})
	}
}

// askIfBlocked does not wait, because without quorum the answer takes seconds, and so may the rest of the page.
func (c *console) askIfBlocked(v *visit) {
	answer := make(chan string, 1)
	go func() {
		status, _ := c.api.Fleet.GetStatus(v.ctx, new(deployv1.GetStatusRequest))
		answer <- status.GetBlocked()
	}()
	v.blocked = sync.OnceValue(func() string { return <-answer })
}

// ChangesBlocked says why no change can be dispatched now, if the page has asked.
func (v *visit) ChangesBlocked() string {
	if v.blocked == nil {
		return ""
	}
	return v.blocked()
}

// isScript reports whether console.js is asking, and not a person.
func (v *visit) isScript() bool { return v.r.Header.Get(refreshHeader) != "" }

// isRefresh reports whether console.js will keep only the regions that are marked data-live.
func (v *visit) isRefresh() bool { return v.isScript() && v.r.Header.Get(refreshHeader) != "whole" }

// changes answers at the next receipt that matches.
func (c *console) changes(v *visit) error {
	ctx, cancel := context.WithTimeout(v.ctx, longestWait)
	defer cancel()
	after, _ := strconv.ParseInt(v.Param("after"), 10, 64)
	stream, err := c.api.Audit.Watch(ctx, &deployv1.WatchRequest{After: after, Filter: &deployv1.ReceiptFilter{ProposalId: v.Param("proposal"), Kind: v.Param("kind")}})
	if err == nil {
		defer stream.Close()
		if !stream.Receive() && ctx.Err() == nil {
			return stream.Err()
		}
	}
	v.w.WriteHeader(http.StatusNoContent)
	return nil
}
