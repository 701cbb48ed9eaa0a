package feed

import (
	"context"

	"connectrpc.com/connect"
	"golang.org/x/mod/sumdb/tlog"
	"golang.org/x/sync/errgroup"

	"github.com/countersign-deploy/countersign/internal/base/panics"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/operator/internal/call"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

const (
	logPage = 2000
	// maxLogMessage keeps a message of ReadLog well within what gRPC clients accept.
	maxLogMessage = 1 << 20
)

// ReadLog sends the whole log up to its latest checkpoint, to be verified.
func (s *Service) ReadLog(
	ctx context.Context, _ *deployv1.ReadLogRequest, stream *connect.ServerStream[deployv1.ReadLogResponse],
) error {
	c := call.CallerOf(ctx)
	if err := c.RequireAnyRole(); err != nil {
		return err
	}
	head, err := s.store.Read().LatestCheckpoint(ctx)
	if err != nil && !store.IsMissing(err) {
		return err
	}
	// The next page is read while this one is sent.
	pages, last := make(chan []store.LogEntry), head.LastReceipt
	reading, ctx := errgroup.WithContext(ctx)
	reading.Go(func() error {
		defer close(pages)
		for after := int64(0); after < last; {
			page, err := panics.CatchValue(func() ([]store.LogEntry, error) {
				return s.store.ReadLog(ctx, after, int32(min(logPage, last-after)))
			})
			if err != nil || len(page) == 0 {
				return err
			}
			select {
			case pages <- page:
				after = page[len(page)-1].Number
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return nil
	})
	message, size := &deployv1.ReadLogResponse{Key: s.store.LogKey(), Checkpoint: head.Note}, 0
	for page := range pages {
		for i := 0; i < len(page) && page[i].Number <= last; i++ {
			message.Entries = append(message.Entries, logEntry(c, page[i]))
			if size += len(page[i].Body) + len(page[i].Checkpoint); size > maxLogMessage {
				if err := stream.Send(message); err != nil {
					return err
				}
				message, size = new(deployv1.ReadLogResponse), 0
			}
		}
	}
	if err := reading.Wait(); err != nil {
		return err
	}
	return stream.Send(message)
}

// logEntry withholds a body that the caller may not read. Its hash is enough to verify the log.
func logEntry(c call.Caller, e store.LogEntry) *deployv1.LogEntry {
	out := &deployv1.LogEntry{
		Number: e.Number, StoredHash: e.StoredHash, Checkpoint: e.Checkpoint, AlteredColumn: e.AlteredColumn,
	}
	at := policy.Scope{Org: e.Org, Project: e.Project}
	if c.Grants.Allow(policy.Admin, policy.Installation) || c.Has(policy.Viewer, at) {
		out.Body = e.Body
	} else {
		hash := tlog.RecordHash(e.Body)
		out.WithheldHash = hash[:]
	}
	return out
}
