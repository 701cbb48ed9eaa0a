package tfe

import (
	"cmp"
	"encoding/json"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/id"
)

const defaultPageSize, maxPageSize = 20, 100

// kind is a type of resource. Its IDs are a prefix, the org, a dot and our own name or ID, so none has to be stored.
type kind struct{ name, prefix string }

var (
	pools      = kind{"agent-pools", "apool-"}
	tokens     = kind{"authentication-tokens", "at-"}
	agents     = kind{"agents", "agent-"}
	workspaces = kind{"workspaces", "ws-"}
)

func (k kind) ref(org, name string) ref { return ref{k.name, k.prefix + org + "." + name} }

func (k kind) refs(org string, names []string) relationship {
	refs := make([]ref, len(names))
	for i, name := range names {
		refs[i] = k.ref(org, name)
	}
	return relationship{refs}
}

// parse is safe, as no org's name has a dot.
func (k kind) parse(given string) (org, name string, err error) {
	rest, marked := strings.CutPrefix(given, k.prefix)
	if org, name, _ = strings.Cut(rest, "."); !marked || name == "" || id.OrgName.Check(org) != nil {
		return "", "", k.missing(given)
	}
	return org, name, nil
}

func (k kind) missing(given string) error {
	return fault.New(fault.NotFound, "there is no %.140q among the %s", given, k.name)
}

// find returns the resource of a list that has an ID.
func (k kind) find(given string, all []resource, err error) (*document, error) {
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(all, func(r resource) bool { return r.ID == given }); i >= 0 {
		return &document{Data: all[i]}, nil
	}
	return nil, k.missing(given)
}

type (
	ref struct {
		Type string `json:"type"`
		ID   string `json:"id"`
	}
	// relationship contains a ref or a list of them.
	relationship struct {
		Data any `json:"data"`
	}
	resource struct {
		ref
		Attributes    map[string]any          `json:"attributes"`
		Relationships map[string]relationship `json:"relationships,omitempty"`
	}
	// document contains a resource, a list of them, or errors.
	document struct {
		Data     any        `json:"data,omitempty"`
		Included []resource `json:"included,omitempty"`
		Meta     struct {
			Pagination pagination `json:"pagination"`
		} `json:"meta,omitzero"`
		Errors []problem `json:"errors,omitempty"`
	}
	pagination struct {
		Current  int  `json:"current-page"`
		Size     int  `json:"page-size"`
		Previous *int `json:"prev-page"`
		Next     *int `json:"next-page"`
		Count    int  `json:"total-count"`
		Pages    int  `json:"total-pages"`
	}
	problem struct {
		Status string       `json:"status"`
		Code   fault.Reason `json:"code"`
		Title  string       `json:"title"`
		Detail string       `json:"detail,omitempty"`
	}
)

func organization(name string) relationship { return relationship{ref{"organizations", name}} }

// stamp ends in Z, which is all that go-tfe parses.
func stamp(t *timestamppb.Timestamp) *string {
	if t == nil {
		return nil
	}
	return new(t.AsTime().Format(time.RFC3339))
}

// page cuts the page that was asked for out of a whole list. Our own lists have no numbered pages, and no count.
func (c call) page(all []resource) (*document, error) {
	number, numberErr := strconv.ParseUint(cmp.Or(c.FormValue("page[number]"), "0"), 10, 24)
	size, sizeErr := strconv.ParseUint(cmp.Or(c.FormValue("page[size]"), "0"), 10, 24)
	if numberErr != nil || sizeErr != nil {
		return nil, fault.New(fault.InvalidArgument, "page[number] and page[size] must be whole numbers")
	}
	p := pagination{Current: max(int(number), 1), Size: min(cmp.Or(int(size), defaultPageSize), maxPageSize), Count: len(all)}
	if p.Pages = max(1, (p.Count+p.Size-1)/p.Size); p.Current < p.Pages {
		p.Next = new(p.Current + 1)
	}
	if p.Current > 1 {
		p.Previous = new(p.Current - 1)
	}
	from, to := p.bounds()
	doc := &document{Data: append([]resource{}, all[from:to]...)}
	doc.Meta.Pagination = p
	return doc, nil
}

func (p pagination) bounds() (from, to int) {
	return min((p.Current-1)*p.Size, p.Count), min(p.Current*p.Size, p.Count)
}

// given is the resource in a request.
type given[A any] struct {
	Type          string `json:"type"`
	Attributes    A      `json:"attributes"`
	Relationships map[string]struct {
		Data []ref `json:"data"`
	} `json:"relationships"`
}

// read refuses a setting that A lacks, since nobody should believe that it has taken effect.
func read[A any](c call, types ...string) (given[A], error) {
	var loose struct{ Data given[json.RawMessage] }
	var strict given[A]
	body, err := io.ReadAll(c.Body)
	if err != nil {
		return strict, err
	}
	if json.Unmarshal(body, &loose) != nil || !slices.Contains(types, loose.Data.Type) {
		return strict, fault.New(fault.InvalidArgument, "the body must be a JSON:API document with data of the type %s", types[0])
	}
	strict.Relationships = loose.Data.Relationships
	decoder := json.NewDecoder(strings.NewReader(cmp.Or(string(loose.Data.Attributes), "{}")))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&strict.Attributes); err != nil {
		return strict, fault.New(fault.InvalidArgument, "an attribute is not served here, or has the wrong type: %.200s", strings.TrimPrefix(err.Error(), "json: "))
	}
	return strict, nil
}
