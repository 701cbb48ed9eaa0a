package feed

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"connectrpc.com/connect"

	"github.com/countersign-deploy/countersign/internal/api/wire"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
	"github.com/countersign-deploy/countersign/internal/base/wake"
	"github.com/countersign-deploy/countersign/internal/model/ledger"
	"github.com/countersign-deploy/countersign/internal/model/policy"
	"github.com/countersign-deploy/countersign/internal/model/revision"
	"github.com/countersign-deploy/countersign/operator/internal/call"
	deployv1 "github.com/countersign-deploy/countersign/proto/deploy/v1"
	"github.com/countersign-deploy/countersign/store"
)

// receiptQuery selects what matches the filter, of what the caller may see.
func receiptQuery(c call.Caller, f *deployv1.ReceiptFilter) (query store.Search, err error) {
	if err := mayReadReceipts(c, f.GetOrg()); err != nil {
		return query, err
	}
	query = store.Search{
		Everything: c.Grants.Allow(policy.Admin, policy.Installation),
		Org:        f.GetOrg(), Project: f.GetProject(), Pool: f.GetPool(), Node: f.GetNode(),
		Actor: f.GetActor(), Proposal: f.GetProposalId(), Run: f.GetRunId(), Version: f.GetVersion(),
	}
	for _, g := range c.Grants {
		for _, name := range append([]string{g.Project}, c.Renames.Of(g.Org, g.Project).FormerNames...) {
			if scope := (policy.Scope{Org: g.Org, Project: name}); !slices.Contains(query.Within, scope) {
				query.Within = append(query.Within, scope)
			}
		}
	}
	if f.GetSince() != nil {
		query.Since = new(f.GetSince().AsTime())
	}
	if f.GetUntil() != nil {
		query.Until = new(f.GetUntil().AsTime())
	}
	kinds := strings.FieldsFunc(f.GetKind(), func(r rune) bool { return r == ',' })
	if query.Kinds, err = ledger.Matching(kinds); err != nil {
		return query, err
	}
	if query.Digest, err = readHex("digest", "sha256:", f.GetDigest()); err != nil {
		return query, err
	}
	if err := revision.CheckVersion(query.Version); err != nil {
		return query, err
	}
	query.Commit, err = readHex("commit", "", f.GetCommit())
	return query, err
}

// mayReadReceipts refuses an org that the caller cannot see, since an empty list would tell an auditor that nothing
// has happened there.
func mayReadReceipts(c call.Caller, org string) error {
	if org == "" {
		return c.RequireAnyRole()
	}
	_, _, err := c.Visible(org)
	return err
}

var hexDigits = regexp.MustCompile(`^[0-9a-f]{7,64}$`)

// readHex returns the start of a digest or a commit id, as it is stored.
func readHex(what, prefix, given string) (string, error) {
	digits := strings.TrimPrefix(strings.ToLower(given), prefix)
	if given == "" {
		return "", nil
	}
	if !hexDigits.MatchString(digits) {
		return "", fault.New(fault.InvalidArgument, "%.80q is not a %s: give 7 or more of its hex digits", given, what)
	}
	return prefix + digits, nil
}

// maxCounted keeps a count from reading the whole log.
const maxCounted = 10_000

// ListReceipts searches the receipts that the caller may see.
func (s *Service) ListReceipts(
	ctx context.Context, req *deployv1.ListReceiptsRequest,
) (*deployv1.ListReceiptsResponse, error) {
	query, err := receiptQuery(call.CallerOf(ctx), req.GetFilter())
	if err != nil {
		return nil, err
	}
	page, last, err := call.ReadNumberedPage(req)
	if err != nil {
		return nil, err
	}
	res := new(deployv1.ListReceiptsResponse)
	query.NewestFirst = req.GetNewestFirst()
	if req.GetCount() {
		query.Limit = maxCounted + 1
		count, err := s.store.CountReceipts(ctx, query)
		if err != nil {
			return nil, err
		}
		res.Count, res.MoreThanCount = min(count, maxCounted), count > maxCounted
	}
	query.Limit, query.After, query.Before = page.Limit(), req.GetAfter(), req.GetBefore()
	if query.NewestFirst {
		query.Before = cmp.Or(last, query.Before)
	} else {
		query.After = max(query.After, last)
	}
	rows, err := s.store.FindReceipts(ctx, query)
	rows, res.NextPageToken = call.Cut(page, rows, func(row store.Found) string { return call.NumberKey(row.Number) })
	for _, row := range rows {
		res.Receipts = append(res.Receipts, wire.StoredReceipt(row.Number, row.Body))
	}
	return res, err
}

// Watch sends the receipts that match, as they are written.
func (s *Service) Watch(
	ctx context.Context, req *deployv1.WatchRequest, stream *connect.ServerStream[deployv1.WatchResponse],
) error {
	for after := req.GetAfter(); ; {
		changed := s.store.ChangedFor(id.Proposal(req.GetFilter().GetProposalId()))
		// Read first: the caller is then checked after every receipt that this round sends was written.
		size, err := s.store.Read().ReceiptCount(ctx)
		if err != nil {
			return err
		}
		c, err := s.refreshCaller(ctx)
		if err != nil {
			return err
		}
		query, err := receiptQuery(c, req.GetFilter())
		if err != nil {
			return err
		}
		var rows []store.Found
		if size > after {
			query.After, query.Before, query.Limit = after, size+1, call.MaxPageSize
			if rows, err = s.store.FindReceipts(ctx, query); err != nil {
				return err
			}
		}
		for _, row := range rows {
			receipt := wire.StoredReceipt(row.Number, row.Body)
			if err := stream.Send(&deployv1.WatchResponse{Receipt: receipt}); err != nil {
				return err
			}
			after = row.Number
		}
		if len(rows) == call.MaxPageSize {
			continue
		}
		if after = max(after, size); !wake.Wait(ctx, changed, 2*time.Second) {
			return ctx.Err()
		}
	}
}
