package call

import (
	"cmp"
	"context"
	"encoding/base64"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/countersign-deploy/countersign/internal/backend/db"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/model/policy"
)

const defaultPageSize = 100

// MaxPageSize is the most rows that one page has.
const MaxPageSize = 1000

type pagedRequest interface {
	GetPageSize() int32
	GetPageToken() string
}

// Page is a request's position in a list: the key of the last item that the caller has.
type Page struct {
	size  int32
	After string
}

var errPageToken = fault.New(fault.InvalidArgument, "the page token is not one that this list gave")

// ReadPage reads the position and the size that a request asks for.
func ReadPage(req pagedRequest) (Page, error) {
	after, err := base64.RawURLEncoding.DecodeString(req.GetPageToken())
	switch {
	case err != nil || !utf8.Valid(after) || strings.ContainsRune(string(after), 0):
		return Page{}, errPageToken
	case req.GetPageSize() < 0:
		return Page{}, fault.New(fault.InvalidArgument, "the page size is negative")
	}
	return Page{size: min(cmp.Or(req.GetPageSize(), defaultPageSize), MaxPageSize), After: string(after)}, nil
}

// ReadNumberedPage is ReadPage for a list whose keys are numbers. The first page is after zero.
func ReadNumberedPage(req pagedRequest) (Page, int64, error) {
	p, err := ReadPage(req)
	if err != nil {
		return Page{}, 0, err
	}
	after, err := strconv.ParseInt(cmp.Or(p.After, "0"), 10, 64)
	if err != nil {
		return Page{}, 0, errPageToken
	}
	return p, after, nil
}

// Limit asks for one row more than fits, to learn whether there is another page.
func (p Page) Limit() int32 { return p.size + 1 }

// Cut returns the rows that fit on the page, and the token of the next one.
func Cut[T any](p Page, rows []T, key func(T) string) ([]T, string) {
	if len(rows) <= int(p.size) {
		return rows, ""
	}
	return rows[:p.size], base64.RawURLEncoding.EncodeToString([]byte(key(rows[p.size-1])))
}

// NumberKey is the key of a row in a numbered list.
func NumberKey(n int64) string { return strconv.FormatInt(n, 10) }

type projectListRequest interface {
	pagedRequest
	GetOrg() string
	GetProject() string
}

// ReadProjectPage reads a request for a list, newest first, of what belongs to the projects that the caller may see.
func ReadProjectPage(ctx context.Context, q db.Reader, req projectListRequest) (Page, db.ListRolloutsParams, error) {
	c, filter := CallerOf(ctx), db.ListRolloutsParams{Org: Org(req), Project: req.GetProject()}
	page, before, err := ReadNumberedPage(req)
	if err != nil {
		return page, filter, err
	}
	filter.Before, filter.PageSize = before, page.Limit()
	if filter.WholeOrg, filter.Visible, err = c.Visible(filter.Org); err != nil {
		return page, filter, err
	}
	if filter.Project != "" {
		var project db.Project
		project, err = c.FindProject(ctx, q, policy.Viewer, filter.Org, filter.Project)
		filter.Project = project.Name
	}
	return page, filter, err
}
