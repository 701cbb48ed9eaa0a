// Package galaxy asks an Ansible Galaxy server what a role or a collection stands for. Only `deployctl lock` does.
package galaxy

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"

	"github.com/countersign-deploy/countersign/internal/app/action"
	"github.com/countersign-deploy/countersign/internal/base/fault"
	"github.com/countersign-deploy/countersign/internal/base/text"
)

const (
	publicServer = "https://galaxy.ansible.com/"
	maxAnswer    = 32 << 20
	maxPages     = 100
)

type server struct {
	client *http.Client
	api    *url.URL
	// versions has the path of each version of the API.
	versions map[string]string
}

// Resolve returns the pin of the newest version that is wanted. A role's is a commit, and a collection's an archive.
func Resolve(ctx context.Context, client *http.Client, wanted action.Wanted) (action.Pin, error) {
	s, err := connect(ctx, client, cmp.Or(wanted.Server, publicServer))
	if err != nil {
		return action.Pin{}, err
	}
	resolve := s.collection
	if wanted.Role != "" {
		resolve = s.role
	}
	pin, err := resolve(ctx, wanted)
	pin.Role, pin.Collection, pin.Server = wanted.Role, wanted.Collection, wanted.Server
	return pin, err
}

// connect finds the API, which is at the server's address or under api/.
func connect(ctx context.Context, client *http.Client, address string) (s server, err error) {
	base, err := url.Parse(address)
	if err != nil {
		return s, fault.New(fault.InvalidApp, "%q is not the address of a Galaxy server", address)
	}
	for _, api := range []*url.URL{base.JoinPath("/"), base.JoinPath("api/")} {
		var root struct {
			Versions map[string]string `json:"available_versions"`
		}
		s = server{client: client, api: api}
		if err = s.get(ctx, api, &root); err == nil && root.Versions != nil {
			s.versions = root.Versions
			return s, nil
		}
		if strings.HasSuffix(api.Path, "/api/") {
			break
		}
	}
	if err == nil {
		err = fault.New(fault.RegistryUnreachable, "%s does not answer as a Galaxy server does", address)
	}
	return s, err
}

func (s server) get(ctx context.Context, address *url.URL, into any) error {
	body, err := action.Get(ctx, s.client, address.String())
	if err != nil {
		return err
	}
	defer body.Close()
	if json.NewDecoder(io.LimitReader(body, maxAnswer)).Decode(into) != nil {
		return fault.New(fault.RegistryUnreachable, "%s does not answer as a Galaxy server does", address)
	}
	return nil
}

func (s server) address(api, query string, parts ...string) *url.URL {
	address := s.api.JoinPath(cmp.Or(s.versions[api], api)).JoinPath(parts...).JoinPath("/")
	address.RawQuery = query
	return address
}

// list returns the versions on all pages of a list, in the form of either API.
func (s server) list(ctx context.Context, address *url.URL) (names []string, err error) {
	for range maxPages {
		type entry struct{ Name, Version string }
		var page struct {
			Data, Results []entry
			Links         struct{ Next string }
			Next          string
			NextLink      string `json:"next_link"`
		}
		if err := s.get(ctx, address, &page); err != nil {
			return nil, err
		}
		for _, e := range slices.Concat(page.Data, page.Results) {
			names = append(names, cmp.Or(e.Name, e.Version))
		}
		next := cmp.Or(page.Links.Next, page.NextLink, page.Next)
		if next == "" {
			return names, nil
		}
		if address, err = address.Parse(next); err != nil {
			break
		}
	}
	return nil, fault.New(fault.RegistryUnreachable, "the list of versions at %s has no end", s.api)
}

// newest passes over a prerelease, unless nothing else will do.
func newest(names []string, inRange string) (best string) {
	var highest *version.Version
	for _, name := range names {
		v, err := version.NewVersion(name)
		if err != nil || !action.InRange(name, inRange) {
			continue
		}
		if highest == nil || cmp.Or(stability(v)-stability(highest), v.Compare(highest)) > 0 {
			highest, best = v, name
		}
	}
	return best
}

func stability(v *version.Version) int {
	if v.Prerelease() == "" {
		return 1
	}
	return 0
}

func (s server) collection(ctx context.Context, wanted action.Wanted) (pin action.Pin, err error) {
	namespace, name, _ := strings.Cut(wanted.Collection, ".")
	names, err := s.list(ctx, s.address("v3", "limit=100", "collections", namespace, name, "versions"))
	if fault.Is(err, fault.NotFound) {
		return pin, fault.New(fault.NotFound, "%s has no collection %s", s.api, wanted.Collection)
	}
	if err != nil {
		return pin, err
	}
	if pin.Ref = newest(names, wanted.Version); pin.Ref == "" {
		return pin, fault.New(fault.UnknownRef, "no version of %s is %s; there are %s", wanted.Collection, wanted.Version, text.List(names))
	}
	var found struct {
		URL      string `json:"download_url"`
		Artifact struct{ SHA256 string }
	}
	address := s.address("v3", "", "collections", namespace, name, "versions", pin.Ref)
	if err := s.get(ctx, address, &found); err != nil {
		return pin, err
	}
	archive, err := address.Parse(found.URL)
	if err != nil || found.URL == "" || !action.IsChecksum(found.Artifact.SHA256) {
		return pin, fault.New(fault.RegistryUnreachable, "%s names no archive with a checksum", address)
	}
	pin.URL, pin.SHA256 = archive.String(), found.Artifact.SHA256
	return pin, nil
}

// role finds the tag on GitHub, since Galaxy keeps no files of a role.
func (s server) role(ctx context.Context, wanted action.Wanted) (pin action.Pin, err error) {
	dot := strings.LastIndex(wanted.Role, ".")
	if dot < 0 {
		return pin, fault.New(fault.InvalidApp, "the role %s is not in the repository, and a role on Galaxy is named OWNER.ROLE", wanted.Role)
	}
	var found struct {
		Results []struct {
			ID     json.Number
			User   string `json:"github_user"`
			Repo   string `json:"github_repo"`
			Branch string `json:"github_branch"`
		}
	}
	query := url.Values{"owner__username": {wanted.Role[:dot]}, "name": {wanted.Role[dot+1:]}}
	if err := s.get(ctx, s.address("v1", query.Encode(), "roles"), &found); err != nil {
		return pin, err
	}
	if len(found.Results) == 0 {
		return pin, fault.New(fault.NotFound, "%s has no role %s", s.api, wanted.Role)
	}
	role, ref := found.Results[0], wanted.Version
	if ref == "" {
		names, err := s.list(ctx, s.address("v1", "page_size=50", "roles", role.ID.String(), "versions"))
		if err != nil {
			return pin, err
		}
		ref = cmp.Or(newest(names, ""), role.Branch, action.Head)
	}
	return action.Resolve(ctx, "https://github.com/"+url.PathEscape(role.User)+"/"+url.PathEscape(role.Repo)+".git", ref)
}
